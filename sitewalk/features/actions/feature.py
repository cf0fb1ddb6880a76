"""A crawl with credentials requests no link that would change the site."""

from __future__ import annotations

from cachetools import LRUCache

from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Outcome
from sitewalk.features.actions.page import ACTING_LINKS, WEAK_SIGNS, FindActions
from sitewalk.features.actions.rules import seed_placeholders, token_in, verb_in
from sitewalk.producer.core import Core, Feature
from sitewalk.store.rows import Entry
from sitewalk.tasks import KINDS, Found, Skip, Task

ACTION = "action"
_REMEMBERED = 100_000


class Actions(Feature):
    """Skips the URLs that act, by their own look or by the markup of a link to them.

    A marked link is stored as skipped at once, which a resume, `--since` and `check` then read.
    """

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        self._seed_tokens = seed_placeholders([*core.setup.seed_urls, *core.store.settings.seeds])
        self._marked: LRUCache[bytes, str] = LRUCache(_REMEMBERED)
        """What shows that each acts, by its fingerprint as a page."""

    @classmethod
    def is_wanted(cls, core: Core) -> bool:
        return core.options.has_credentials and not core.options.login.follow_actions

    def page_hook(self) -> PageHook:
        return FindActions(self._seed_tokens)

    def admit(self, found: Found, depth: int) -> Skip | None:
        if _is_named_by_user(found):
            return None
        return self._judge(found) or self._stored_skip(found)

    def before_fetch(self, task: Task) -> Skip | None:
        """Judge again what was queued before a link marked it, or before there were credentials."""
        kind = KINDS[task.kind]
        if kind.is_own or kind.skips_robots or (_is_named_by_user(task) and not task.hops):
            return None
        if task.method != "GET" or task.url in self.core.setup.seed_urls:
            return None
        return self._judge(task)

    def observe(self, task: Task, outcome: Outcome) -> None:
        acting: dict[str, str] = ACTING_LINKS.get(outcome) or {}
        marked = {self._page_key(url): sign for url, sign in acting.items()}
        for found in outcome.found:
            is_plain_link = found.via == "link" and found.fingerprint not in marked
            if is_plain_link and self._marked.get(found.fingerprint) in WEAK_SIGNS:
                self._reopen(found)
        for key, sign in marked.items():
            if sign not in WEAK_SIGNS or self.core.commits.entry(key) is None:
                self._marked[key] = sign
        if acting:
            self.core.admission.offer(self._still_marked(acting), task.depth + 1, task)

    def _still_marked(self, acting: dict[str, str]) -> list[Found]:
        founds = (self.core.candidates.url(url, "link") for url in acting)
        return [found for found in founds if self._page_key(found.url) in self._marked]

    def _reopen(self, found: Found) -> None:
        """Queue a page that only a weak sign had kept out, now that a plain link leads to it."""
        core = self.core
        del self._marked[found.fingerprint]
        entry = core.commits.entry(found.fingerprint)
        if entry is None or _action_skip(entry) is None:
            return
        skip = core.scope.judge(found, entry.task.depth)
        core.seen.move(entry.task, entry.skip, skip)
        if skip is None:
            core.frontier.add(entry.task, core.now)

    def _judge(self, request: Found | Task) -> Skip | None:
        url = request.url
        sign = verb_in(url)
        if self._marked and not sign:
            sign = self._marked.get(self._page_key(url))
        if not sign and not _may_have_token(request):
            sign = token_in(url, self._seed_tokens)
        return Skip(ACTION, sign) if sign else None

    def _stored_skip(self, found: Found) -> Skip | None:
        """Return what a page that this run has not parsed showed of a URL."""
        core = self.core
        may_be_stored = core.setup.resumed and found.kind != "page"
        if may_be_stored and (skip := _action_skip(core.commits.entry(self._page_key(found.url)))):
            return skip
        if earlier := core.setup.earlier:
            return _action_skip(earlier.entry(earlier.fingerprint(found.url)))
        return None

    def _page_key(self, url: str) -> bytes:
        return self.core.candidates.rules.fingerprint(url)


def _is_named_by_user(request: Found | Task) -> bool:
    """It is an argument, or a `Request` with a method, a body or a key of its own."""
    return request.via == "seed" or bool(request.extras and request.extras.own_key)


def _may_have_token(request: Found | Task) -> bool:
    """The user listed it, or a handler built it: a page's own links are judged before that."""
    is_hop = isinstance(request, Task) and request.hops > 0
    return request.via in ("list", "handler") and request.kind == "page" and not is_hop


def _action_skip(entry: Entry | None) -> Skip | None:
    if entry and entry.skip and entry.skip.reason == ACTION:
        return entry.skip
    return None
