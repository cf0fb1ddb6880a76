"""Answering tasks from stored responses, and keeping new ones: the cache and the archive.

The producer looks a response up and sends it with the job, so consumers need no access to the file,
and a task that needs no request waits for no host.
"""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Protocol

import msgspec

from sitewalk.captures import LOGIN, RENDERED, Capture, conditions_for, request_key
from sitewalk.config.options import DECLARED, Options
from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.messages import Job, Outcome
from sitewalk.consumer.wanted import body_limit
from sitewalk.frontier.robots_gate import RULES_LIFETIME
from sitewalk.logs import log
from sitewalk.producer.commits import Commits
from sitewalk.producer.counters import Counters
from sitewalk.records import timestamp
from sitewalk.sessions.credentials import Credentials, without_passwords
from sitewalk.sessions.login import LOOKS_LIKE_LOGIN
from sitewalk.standards.urls import fingerprint
from sitewalk.tasks import KINDS, NOT_CACHED, Task, to_json

_NO_ANSWERS = (206, 304, 401, 403, 407, 408, 429)
"""With the 5xx: statuses that say how one request went, and not what is at the URL."""
_CONDITIONS = ("if-none-match", "if-modified-since")
_OF_FETCHING = ("user_agent", "asp", "country")
_OF_RENDERING = (
    *("render_js_auto", "wait_for", "render_wait", "scroll", "click", "interact", "capture"),
    "screenshots",
)
"""Both name the options that change what comes back."""
_MISSES_NAMED = 10
_MAX_HELD = 200


class Stored(Protocol):
    """Somewhere to look responses up."""

    def find(self, key: bytes) -> list[Capture]:
        """The newest first."""

    def load(self, capture: Capture) -> Capture:
        """With its body."""


class Cache(Stored, Protocol):
    """What `--cache` names. It finds only what it held when it was opened."""

    def add(self, capture: Capture) -> None: ...

    def commit(self) -> None: ...


class Replay:
    """Gives each job the stored response that answers it, and keeps the responses that come."""

    def __init__(
        self,
        *,
        options: Options,
        config: ConsumerConfig,
        cache: Cache | None,
        earlier: Stored | None,
        commits: Commits,
        counters: Counters,
        credentials: Credentials,
    ) -> None:
        """`earlier` is the archive that `--since` names."""
        self._config, self._cache = config, cache
        self._earlier, self._commits, self._counters = earlier, commits, counters
        self._credentials = credentials
        self._archives, self._offline = options.archive.archive, options.archive.offline
        self._identity = _identity(options)
        self._rendering = [RENDERED, *_changed(options, _OF_RENDERING)]
        self._oldest = _ago(options.archive.cache_age)
        self._new: list[Capture] = []
        self._misses = 0
        self._has_warned = False
        if cache:
            commits.before.append(lambda _: cache.commit())

    def holds(self, task: Task) -> bool:
        """Whether the task needs no request. The answer stands until its outcome has come."""
        if task.cached is None:
            task.cached = self._offline or any(self._fresh(task))
        return task.cached

    def prepare(self, task: Task, job: Job) -> None:
        if self._archives and job.method == "HEAD" and KINDS[task.kind].head_first:
            job.method, task.head_failed = "GET", True
        if self._cache and self.holds(task):
            if found := next(self._fresh(task), None):
                job.stored = self._cache.load(found)
                self._warn_of_stand_in(task, found)
            return
        kind = KINDS[task.kind]
        if task.attempts or kind.is_login or kind.is_probe or job.method not in ("GET", "HEAD"):
            return
        for source in filter(None, (self._cache_for(task), self._earlier)):
            for found in self._usable(source, task):
                if found.status == 200 and (asks := conditions_for(found.response_headers())):
                    job.stored, job.revalidate = source.load(found), True
                    own = {k: v for k, v in job.headers.items() if k.lower() not in _CONDITIONS}
                    job.headers = own | asks
                    return

    def missed(self, task: Task, outcome: Outcome) -> bool:
        """Whether the task is to be skipped, since an offline crawl has no response for it."""
        error = outcome.record.error
        if not (self._offline and error):
            return False
        outcome.retry, outcome.steer = False, None  # another try would get the same
        if error.kind != NOT_CACHED:
            return False
        self._misses += 1
        if self._misses <= _MISSES_NAMED:
            log.warning("%s is not in the cache", task.url)
        elif self._misses == _MISSES_NAMED + 1:
            log.warning("more URLs are not in the cache: -v names them all")
        return True

    def turns_down(self, task: Task, outcome: Outcome) -> bool:
        """Whether the cache gave a page that says "logged out", which is then to be fetched."""
        is_bad = outcome.was_cached and outcome.logged_out and not self._offline
        task.attempts += is_bad
        return is_bad

    def fill_cache(self, *, is_in_doubt: bool) -> None:
        """After a login that may have failed, a visitor's pages must not pass for a member's."""
        if is_in_doubt:
            del self._new[:-_MAX_HELD]
        elif self._cache:
            for capture in self._new:
                self._cache.add(capture)
            self._new.clear()

    def keep(self, task: Task, outcome: Outcome) -> None:
        """The response that ends a task or a hop."""
        kind, capture = KINDS[task.kind], outcome.record.response
        outcome.record.response = None
        if outcome.was_cached and not kind.is_permission:
            self._counters.stats.cached += 1
        if capture is None or kind.is_login:
            return
        if not outcome.was_cached:
            if _asks_for_login(outcome) and "credentials" in self._variant(task):
                capture.variant = LOGIN  # they may have expired, and the next run's may be good
            self._describe_request(task, capture)
            cache = self._cache_for(task)
            error = outcome.record.error
            is_doubtful = outcome.retry or outcome.steer or (error and error.kind == "login")
            if cache and self._is_answer(capture) and not is_doubtful:
                self._new.append(msgspec.structs.replace(capture))
        capture.key = self._key(task)
        if self._archives and kind.is_permission:
            self._commits.batch.pageless_responses[capture.key] = capture
        elif self._archives:
            outcome.record.response = capture

    def _cache_for(self, task: Task) -> Cache | None:
        if KINDS[task.kind].is_login or KINDS[task.kind].is_probe:
            return None
        return self._cache

    def _fresh(self, task: Task) -> Iterator[Capture]:
        cache = self._cache_for(task)
        if cache is None or (task.attempts and not self._offline):
            return
        oldest = self._oldest
        if KINDS[task.kind].is_permission:  # old rules must not let new requests through
            oldest = max(oldest, _ago(RULES_LIFETIME))
        yield from (c for c in self._usable(cache, task) if self._offline or c.fetched_at > oldest)

    def _usable(self, source: Stored, task: Task) -> list[Capture]:
        """Offline, a response to another variant of the request is better than none."""
        wanted = self._variant(task)
        found = [each for each in source.find(self._key(task)) if self._suits(each, task)]
        if self._offline:
            return sorted(found, key=lambda each: len(wanted ^ set(each.variant.split()) - {LOGIN}))
        return [c for c in found if set(c.variant.split()) == wanted and LOGIN not in wanted]

    def _suits(self, capture: Capture, task: Task) -> bool:
        """Whether it has all of the body that the task would read."""
        if not self._is_answer(capture):
            return False
        kind, method = KINDS[task.kind], task.extras.method if task.extras else "GET"
        if method == "HEAD" or (kind.body == "none" and not self._archives):
            return True
        if capture.method == "HEAD":
            return False
        if capture.status >= 300 and not self._config.handle_status:
            return True
        limit = body_limit(self._config, task, capture.response_headers())
        if capture.digest is None:
            return limit == 0 or (self._offline and kind.is_check)
        return not capture.truncated or (capture.size or 0) >= limit

    def _is_answer(self, capture: Capture) -> bool:
        if capture.status >= 400 and capture.method == "HEAD":  # only a GET may call a link broken
            return False
        return 200 <= capture.status < 500 and capture.status not in _NO_ANSWERS

    def _key(self, task: Task) -> bytes:
        extras = self._credentials.restore(task)
        if extras is None:
            return request_key(task.url)
        return request_key(task.url, extras.method, without_passwords(extras.body or b""))

    def _variant(self, task: Task) -> set[str]:
        words, extras = set(self._identity), task.extras
        if self._config.fetch.renders and KINDS[task.kind].is_page:
            words.update(self._rendering)
        if extras and extras.withheld:
            words.add(LOGIN if extras.body is None and extras.method == "POST" else "credentials")
        if extras and (own := {k.lower(): v for k, v in extras.headers.items()}).keys() - {
            "referer"
        }:
            own.pop("referer", None)
            words.add(_mark("request", sorted(own.items())))
        return words

    def _describe_request(self, task: Task, capture: Capture) -> None:
        """The task's own extras are those that may be stored."""
        capture.key = self._key(task)
        capture.variant = " ".join(sorted({*self._variant(task), *capture.variant.split()}))
        if task.extras:
            sent = dict(msgspec.json.decode(capture.request_headers)) | task.extras.headers
            capture.request_headers = to_json(list(sent.items()))
            capture.request_body = task.extras.body

    def _warn_of_stand_in(self, task: Task, found: Capture) -> None:
        lacking = self._variant(task) - set(found.variant.split())
        if lacking and KINDS[task.kind].is_page and not self._has_warned:
            self._has_warned = True
            what = "rendering" if RENDERED in lacking else "this crawl's options or credentials"
            log.warning(
                "the cache has %s, and maybe more, only as fetched without %s", task.url, what
            )


def _asks_for_login(outcome: Outcome) -> bool:
    return outcome.has_password or bool(LOOKS_LIKE_LOGIN.search(outcome.location or ""))


def _identity(options: Options) -> list[str]:
    """What in the options changes a response. No secret goes into it, not even as a hash."""
    identity, words = options.identity, _changed(options, _OF_FETCHING)
    if identity.auth or identity.cookies or options.login.has_account:
        words.append("credentials")
    if identity.header:
        names = {name.lower(): value for name, value in identity.header.items()}
        shown = [(k, v if k.startswith("accept") else "") for k, v in sorted(names.items())]
        words.append(_mark("headers", shown))
    return words


def _changed(options: Options, names: tuple[str, ...]) -> list[str]:
    """A word for each that is not at its default. A function is known only by its name."""
    values = ((name, getattr(options.fetch, name)) for name in names)
    return [
        _mark(name, getattr(value, "__qualname__", "") if callable(value) else value)
        for name, value in values
        if value != DECLARED[name].default
    ]


def _mark(name: str, value: object) -> str:
    return f"{name}:{fingerprint(to_json(value))[:8].hex()}"


def _ago(seconds: float | None) -> str:
    """A timestamp, which sorts as its time does. For None, one before all others."""
    return "" if seconds is None else timestamp(datetime.now(UTC) - timedelta(seconds=seconds))
