"""Answering tasks from stored responses, and keeping new ones: the cache and the archive.

The producer looks a response up and sends it with the job, so consumers need no access to the file,
and a task that needs no request waits for no host.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from sitewalk.answers import SHELL_ERROR, Answer, answer_to, classify
from sitewalk.captures import LOGIN, RENDERED, Capture, ResponseSource, conditions_for, request_key
from sitewalk.config.fetching import FetchOptions
from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Job, Outcome
from sitewalk.errors import StoreError
from sitewalk.features.cache.replay import STORED, Replay, Stored
from sitewalk.features.cache.variants import (
    UNKNOWN_ACCOUNT,
    account_mark,
    accounts_in,
    changed_options,
    mark,
    may_differ,
    secret_mark,
    varies_by,
    words_of_crawl,
)
from sitewalk.features.login.rules import LOOKS_LIKE_LOGIN
from sitewalk.features.login.signs import signs_of
from sitewalk.frontier.robots_gate import RULES_LIFETIME
from sitewalk.logs import log
from sitewalk.producer.core import Core, Feature
from sitewalk.producer.ending import warn_of_skipped
from sitewalk.producer.hooks import Retry, Verdict
from sitewalk.records import timestamp
from sitewalk.safetext import PLACEHOLDER, hide_tokens
from sitewalk.sessions.credentials import without_passwords
from sitewalk.store.notes import HANDLER_ACCOUNT
from sitewalk.store.writer import Batch
from sitewalk.tasks import KINDS, NOT_CACHED, Extras, Record, Skip, Task, to_json

_CONDITIONS = ("if-none-match", "if-modified-since")
_OF_RENDERING = (
    *("render_js_auto", "wait_for", "render_wait", "scroll", "click", "interact", "capture"),
    "screenshots",
)
"""The options that change what a browser gives back."""
_RENDERED_SHELL = "rendered_shell"
"""In a variant: the page was rendered unasked, since it was a shell."""
_DEFAULT_AGE = 86400.0
_MISSES_NAMED = 10
_MAX_HELD = 200


class Cache(Feature):
    """Gives each job the stored response that answers it, and keeps the responses that come."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        options = core.options
        self._config = core.setup.config
        self._cache = core.setup.cache
        self._earlier_archive = _earlier_archive(core)
        self._archives = options.archive.archive
        self._offline = options.archive.offline
        age = options.archive.cache_age
        self._oldest_fresh = _ago(_DEFAULT_AGE if age is None else age)
        self._identity = words_of_crawl(core)
        self._handler_account = core.store.get(HANDLER_ACCOUNT)
        self._sent_as: dict[int, set[str]] = {}
        """By task id, the variant of each request in flight. A login may come before its answer."""
        self._sent_cookies: dict[int, str] = {}
        """By task id, the mark of the site's own cookies that went with a request in flight."""
        self._hides_tokens = options.login.hides_tokens
        self._rendering = [RENDERED, *changed_options(options, _OF_RENDERING)]
        self._shell_words = _shell_words(options.fetch)
        self._to_add: list[Capture] = []
        self._rejected: set[int] = set()
        """The ids of tasks for which the cache had only a page that says "logged out"."""
        self._misses = 0
        self._has_warned_of_variant = False

    @classmethod
    def is_wanted(cls, core: Core) -> bool:
        return bool(core.setup.cache or core.options.archive.archive or _earlier_archive(core))

    def page_hook(self) -> PageHook:
        return Replay(fills_cache=self._cache is not None)

    def has_answer(self, task: Task) -> bool:
        return self._offline or any(self._fresh(task))

    def prepare(self, task: Task, job: Job) -> None:
        if self._archives and task.uses_head:  # an archive needs the body
            job.method = "GET"
            task.head_failed = True
        if self._cache and task.cached:
            if capture := next(self._fresh(task), None):
                STORED.put(job, Stored(self._cache.load(capture), is_fresh=True))
                self._warn_of_other_variant(task, capture)
        elif job.method in ("GET", "HEAD") and not self._needs_new_answer(task):
            self._ask_if_changed(task, job)
        self._sent_as[task.id] = self._variant(task)
        self._sent_cookies[task.id] = self._cookie_mark(task, task.session)
        self._notice_login(task, job)

    def decide(self, task: Task, outcome: Outcome) -> Verdict | None:
        error = outcome.record.error
        if self._cache and outcome.traceback:
            outcome.retry = False  # the user's code would fail on the same page again
        if self._offline and error:
            outcome.retry = False
            outcome.steer = None
            if error.kind == NOT_CACHED:
                self._warn_of_miss(task)
                return Skip(NOT_CACHED)
        if outcome.was_cached and signs_of(outcome).logged_out and not self._offline:
            self._rejected.add(task.id)
            return Retry()
        return None

    def amend(self, task: Task, outcome: Outcome) -> None:
        """Keep the response that ends a task or a hop."""
        capture = outcome.record.response
        outcome.record.response = None
        words = self._sent_as.pop(task.id, set())
        cookies = self._sent_cookies.pop(task.id, "")
        if outcome.was_cached and task.kind != "robots":
            self.core.counters.stats.cached += 1
        if capture is None:
            return
        capture.key = self._keys(task)[0]
        if not outcome.was_cached:
            _describe_request(task, outcome, capture, words)
            if cookies and "cookie" in varies_by(capture.response_headers()):
                capture.request_headers = to_json([*_sent(capture).items(), ("Cookie", cookies)])
            if self._cache and _is_answer(capture) and not _is_doubtful(outcome):
                self._to_add.append(msgspec.structs.replace(capture))
        if self._archives and task.kind == "robots":
            self.core.commits.batch.pageless_responses[capture.key] = capture
        elif self._archives:
            outcome.record.response = capture

    def finished(self, task: Task, result: Record | Skip) -> None:
        self._sent_as.pop(task.id, None)
        self._sent_cookies.pop(task.id, None)

    def before_commit(self, batch: Batch) -> None:
        if self._cache is None:
            return
        if self.core.sessions.are_in_doubt:  # a visitor's pages must not pass for a member's
            del self._to_add[:-_MAX_HELD]
            return
        for capture in self._to_add:
            self._cache.add(capture)
        self._to_add.clear()
        self._cache.commit()

    def warn(self) -> None:
        if self._archives:
            warn_of_skipped(self.core.store, "check", "asset", "archived", "--check-external")

    def _notice_login(self, task: Task, job: Job) -> None:
        """Once a handler has sent a password, the session's cookies stand for that account."""
        if job.extras and _sends_password(task) and not KINDS[task.kind].is_own:
            self._handler_account = account_mark(job.extras.body)
            self.core.commits.set(HANDLER_ACCOUNT, self._handler_account)

    def _ask_if_changed(self, task: Task, job: Job) -> None:
        """Make the request conditional on a stale response, or on an earlier archive's."""
        for source in filter(None, (self._cache, self._earlier_archive)):
            for capture in self._usable(source, task):
                conditions = conditions_for(capture.response_headers())
                if capture.status != 200 or not conditions:
                    continue
                capture = source.load(capture)
                if self._hides_tokens and _has_hidden_links(capture):
                    return
                STORED.put(job, Stored(capture, is_fresh=False))
                others = {k: v for k, v in job.headers.items() if k.lower() not in _CONDITIONS}
                job.headers = others | conditions
                return

    def _needs_new_answer(self, task: Task) -> bool:
        """A retry is fetched in full, since the stored response may be what failed."""
        return bool(task.attempts) or task.id in self._rejected or KINDS[task.kind].is_own

    def _fresh(self, task: Task) -> Iterator[Capture]:
        """Yield the cache's responses that can answer the task with no request."""
        if self._cache is None or KINDS[task.kind].is_own:
            return
        if self._offline:
            yield from self._usable(self._cache, task)
            return
        if self._needs_new_answer(task):
            return
        oldest = self._oldest_fresh
        if task.kind == "robots":  # old rules must not let new requests through
            oldest = max(oldest, _ago(RULES_LIFETIME))
        yield from (each for each in self._usable(self._cache, task) if each.fetched_at > oldest)

    def _usable(self, source: ResponseSource, task: Task) -> list[Capture]:
        wanted = self._variant(task)
        stored = (each for key in self._keys(task) for each in source.find(key))
        found = [each for each in stored if self._suits(each, task)]
        of_shell = wanted | self._shell_words
        if self._offline:
            return _nearest_first(found, of_shell)
        if LOGIN in wanted or UNKNOWN_ACCOUNT in wanted:
            return []
        found = [each for each in found if not self._has_other_cookies(each, task)]
        return [
            each for each in found if _has_variant(each, wanted) or _has_variant(each, of_shell)
        ]

    def _suits(self, capture: Capture, task: Task) -> bool:
        """Return whether a response has all of the body that the task would read."""
        replays_failures = self._offline and task.kind != "robots"
        if not (_is_answer(capture) or (replays_failures and _is_failure(capture))):
            return False
        if task.method == "HEAD" or (KINDS[task.kind].body == "none" and not self._archives):
            return True
        if capture.method == "HEAD":
            return False
        if capture.status >= 300 and not self._config.handle_status:
            return True
        request = self._config.request_for(task.url, task.kind, is_seed=task.is_seed)
        limit = request.body_limit(capture.response_headers())
        if capture.digest is None:
            return limit == 0 or (self._offline and task.is_check)
        return not capture.truncated or (capture.size or 0) >= limit

    def _keys(self, task: Task) -> list[bytes]:
        """Return a request's keys. The first hides its tokens, as a stored page's links do."""
        urls = [hide_tokens(task.url), task.url] if self._hides_tokens else [task.url]
        extras = self.core.credentials.restore(task) or Extras()
        body = without_passwords(extras.body or b"")
        return [request_key(url, extras.method, body) for url in dict.fromkeys(urls)]

    def _cookie_mark(self, task: Task, session_id: int | None) -> str:
        """Return what stands for a session's cookies. A login's are known by its account."""
        session = self.core.sessions.get(session_id)
        if session is None or self._handler_account or self.core.options.login.login:
            return ""
        header = session.cookies.header(task.url)
        return "***" + secret_mark(sorted(header.split("; "))) if header else ""

    def _has_other_cookies(self, capture: Capture, task: Task) -> bool:
        """A run that has no cookies takes any entry, since the pages that it replays set none."""
        if "cookie" not in varies_by(capture.response_headers()):
            return False
        ours = {self._cookie_mark(task, each) for each in self.core.sessions.ids} - {""}
        return bool(ours) and _sent(capture).get("Cookie") not in ours

    def _variant(self, task: Task) -> set[str]:
        """Return words for all that shapes the task's response, besides its key."""
        words = set(self._identity)
        if self._handler_account and task.kind != "robots" and not _sends_password(task):
            words.add(self._handler_account)
        if self._config.fetch.renders and task.is_page:
            words.update(self._rendering)
        extras = task.extras
        if extras is None:
            return words
        if _sends_password(task):
            words.add(LOGIN)
        elif extras.withheld:
            secrets = self.core.credentials.restore(task) or extras
            words |= {"credentials", account_mark(sorted(secrets.headers.items()))}
        headers = {name.lower(): value for name, value in extras.headers.items()}
        headers.pop("referer", None)
        if headers:
            words.add(mark("request", sorted(headers.items())))
        return words

    def _warn_of_miss(self, task: Task) -> None:
        self._misses += 1
        if self._misses <= _MISSES_NAMED:
            log.warning("%s is not in the cache", task.url)
        elif self._misses == _MISSES_NAMED + 1:
            log.warning("more URLs are not in the cache: -v names them all")

    def _warn_of_other_variant(self, task: Task, capture: Capture) -> None:
        lacking = self._variant(task) - set(capture.variant.split())
        if not lacking or not task.is_page or self._has_warned_of_variant:
            return
        self._has_warned_of_variant = True
        what = "rendering" if RENDERED in lacking else "this crawl's options or credentials"
        log.warning("the cache has %s, and maybe more, only as fetched without %s", task.url, what)


def _earlier_archive(core: Core) -> ResponseSource | None:
    """Return the responses of the crawl that `--since` names, if it kept them."""
    earlier = core.setup.earlier
    return earlier.responses if earlier and earlier.is_archive else None


def _is_answer(capture: Capture) -> bool:
    """Return whether a response may stand for its URL later."""
    if capture.status >= 400 and capture.method == "HEAD":  # only a GET may call a link broken
        return False
    return answer_to(capture.status).describes_url and capture.status != 206


def _is_failure(capture: Capture) -> bool:
    return capture.status >= 400 and capture.method != "HEAD"


def _shell_words(options: FetchOptions) -> set[str]:
    """Return what this crawl would add to the variant of a page that turns out to be a shell."""
    if options.renders:
        return set()
    return {_RENDERED_SHELL if options.renders_shells else SHELL_ERROR}


def _has_variant(capture: Capture, wanted: set[str]) -> bool:
    if set(capture.variant.split()) != wanted:
        return False
    is_ours = capture.request_headers != "[]"  # a WARC's requests are not known
    return not may_differ(capture.response_headers(), is_same_request=is_ours)


def _nearest_first(captures: list[Capture], wanted: set[str]) -> list[Capture]:
    """Sort by variant, since the nearest is better than none. Another account's is left out."""
    ours = accounts_in(wanted)
    variants = [(set(each.variant.split()) - {LOGIN}, each) for each in captures]
    variants.sort(key=lambda pair: len(wanted ^ pair[0]))
    return [each for words, each in variants if not ours or accounts_in(words) <= ours]


def _sends_password(task: Task) -> bool:
    extras = task.extras
    return bool(extras and extras.withheld and extras.body is None and extras.method == "POST")


def _describe_request(task: Task, outcome: Outcome, capture: Capture, words: set[str]) -> None:
    """Fill in the request's side of a new response, from the extras that may be stored."""
    words = words | set(capture.variant.split())
    if "credentials" in words and _asks_for_login(outcome):
        words.add(LOGIN)  # they may have expired, and the next run's may be good
    if classify(outcome.record) is Answer.SHELL:
        words.add(SHELL_ERROR)
    elif outcome.visit and RENDERED not in words:
        words.add(_RENDERED_SHELL)
    capture.variant = " ".join(sorted(words))
    if task.extras:
        sent = _sent(capture) | task.extras.headers
        capture.request_headers = to_json(list(sent.items()))
        capture.request_body = task.extras.body


def _sent(capture: Capture) -> dict[str, str]:
    return dict(msgspec.json.decode(capture.request_headers))


def _has_hidden_links(capture: Capture) -> bool:
    """Return whether a body lacks its links' tokens, which a 304 would not bring back."""
    with suppress(StoreError):  # replaying it reports this
        return PLACEHOLDER.search((capture.body() or b"").decode("latin-1")) is not None
    return False


def _is_doubtful(outcome: Outcome) -> bool:
    error = outcome.record.error
    return bool(outcome.retry or outcome.steer or (error and error.kind == "login"))


def _asks_for_login(outcome: Outcome) -> bool:
    return signs_of(outcome).has_password or bool(LOOKS_LIKE_LOGIN.search(outcome.location or ""))


def _ago(seconds: float) -> str:
    """Return a timestamp, which sorts as its time does."""
    return timestamp(datetime.fromtimestamp(max(time.time() - seconds, 0), UTC))
