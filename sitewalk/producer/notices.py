"""Warnings that a crawl is not seeing what its user expects, each with the flag that would."""

from __future__ import annotations

from collections import Counter

from sitewalk.config.folders import Folders
from sitewalk.config.options import Options
from sitewalk.consumer.messages import Outcome
from sitewalk.fetch.protocol import Visit
from sitewalk.frontier.frontier import Frontier
from sitewalk.logs import log
from sitewalk.producer.commits import Commits
from sitewalk.safetext import counted, printable
from sitewalk.sessions.login import LOOKS_LIKE_LOGIN, bare
from sitewalk.standards.urls import origin_of, target_of
from sitewalk.store import Store
from sitewalk.store.notes import NOTICES, SEED_IS_SHELL, Notice
from sitewalk.tasks import SEEDS, Record, Task

MANY_PAGES = 3
_MAX_TARGETS = 1000
_MANY_LINKS = 10
"""A page with so many into its site is a page with a login box, unless its URL says otherwise."""


class Notices:
    """Watches the pages that are accepted, and says what stands between them and their content."""

    def __init__(
        self, *, options: Options, frontier: Frontier, store: Store, commits: Commits
    ) -> None:
        self._options = options
        self._frontier = frontier
        self._commits = commits
        self._folders = Folders.of(options.fetch.folders)
        self._redirected: Counter[str] = Counter()
        self._with_password: dict[str, bool] = {}
        """Whether each is there only for its login."""
        self._seeds_led_to: set[str] = set()
        self._said_login = options.login.login is not None
        self._said_routes = self._said_failure = False
        self._stopped = {name for name, said in store.all(NOTICES).items() if said.stopped_a_seed}
        """The options whose notice stays on record, whatever is seen later or after a resume."""
        self._rendered = 0
        self._unused = {name for name in ("click", "capture") if getattr(options.fetch, name)}
        self.problem: str | None = None
        """Why the crawl is incomplete: it was lent a session, and met a login all the same."""

    def see(self, task: Task, outcome: Outcome) -> None:
        if not self._said_login and (outcome.location or outcome.has_password):
            self._watch_for_login(task, outcome)
        if outcome.is_shell:
            self._see_shell(task.url, outcome.record)
        if outcome.only_routes and not self._said_routes:
            self._said_routes = True
            text = self._advice(task.url, "links only to routes such as #/page", "--hash-routes")
            is_served = not self._folders.holding(task.url)
            self._say("hash_routes", Notice(text, is_served and task.via in SEEDS))
        if outcome.visit:
            self._see_visit(task, outcome.visit)

    def warn_at_the_end(self) -> None:
        for name in sorted(self._unused) if self._rendered else ():
            log.warning("--%s matched nothing, on %s", name, counted(self._rendered, "page"))

    def _advice(self, url: str, trouble: str, flag: str) -> str:
        """A browser cannot render a folder."""
        if file := self._folders.file_of(url):
            return f"{file} {trouble}: serve it, and try {flag}"
        return f"{url} {trouble}: try {flag}"

    def _say(self, option: str, notice: Notice) -> None:
        log.warning("%s", notice.text)
        if option not in self._stopped:
            self._commits.set(NOTICES[option], notice)
        if notice.stopped_a_seed:
            self._stopped.add(option)

    def _see_shell(self, url: str, record: Record) -> None:
        self._commits.set(SEED_IS_SHELL, True)
        text = self._advice(url, "looks empty without JavaScript", "--render-js")
        leads_on = self._folders.holding(url) or _links_into_site(url, record)
        self._say("render_js", Notice(text, not leads_on))

    def _see_visit(self, task: Task, visit: Visit) -> None:
        self._rendered += 1
        self._unused.difference_update(visit.matched)
        for warning in visit.warnings:
            log.warning("%s: %s", task.url, printable(warning))
        if visit.failure and not self._said_failure:
            self._said_failure = True
            log.warning(
                "%s may lack content: %s; data.render.failed has each page's failed requests",
                task.url,
                printable(visit.failure),
            )
        frontier = self._frontier
        if visit.requests and frontier.politeness.gap(frontier.host(task.host)):
            made = counted(visit.requests, "sub-request")
            log.info("%s made %s, which the delay does not space out", task.url, made)

    def _watch_for_login(self, task: Task, outcome: Outcome) -> None:
        target = bare(outcome.location or task.url)
        if len(self._redirected) + len(self._with_password) > _MAX_TARGETS:
            self._redirected = Counter(dict(self._redirected.most_common(10)))
            known = self._with_password.items()
            self._with_password = {url: only for url, only in known if url in self._redirected}
            self._seeds_led_to &= self._redirected.keys()
        if outcome.location is None:
            is_named = bool(LOOKS_LIKE_LOGIN.search(target_of(task.url)))
            is_bare = _links_into_site(task.url, outcome.record) < _MANY_LINKS
            self._with_password[target] = is_named or is_bare
        elif target.rstrip("/").partition(":")[2] != bare(task.url).rstrip("/").partition(":")[2]:
            self._redirected[target] += MANY_PAGES if task.via in SEEDS else 1
            if task.via in SEEDS:
                self._seeds_led_to.add(target)
        if self._redirected[target] >= MANY_PAGES and target in self._with_password:
            seen = f"pages redirect to {target}, which asks for a password"
            stopped_a_seed = target in self._seeds_led_to and self._with_password[target]
            self._say_login(seen, target, "them", stopped_a_seed=stopped_a_seed)
        elif outcome.is_only_login and self._options.login.storage_state:
            self._say_login(f"{target} asks for a password", target, "it", stopped_a_seed=True)

    def _say_login(self, seen: str, url: str, pages: str, *, stopped_a_seed: bool) -> None:
        self._said_login = True
        advice = f"try --login {url}"
        if self._options.login.storage_state:
            advice = f"save a new --storage-state, or {advice}"
            self.problem = f"{seen}: the --storage-state has expired, or does not open {pages}"
        self._say("login", Notice(f"{seen}: {advice}", stopped_a_seed))


def _links_into_site(url: str, record: Record) -> int:
    return len({link.url for link in record.link_list() if origin_of(link.url) == origin_of(url)})
