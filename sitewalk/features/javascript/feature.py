"""What a crawl says of the pages that need JavaScript, and of what rendering did not get."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from sitewalk.answers import SHELL_ERROR
from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Job, Outcome
from sitewalk.features.javascript.page import ONLY_ROUTES, FindNeeds
from sitewalk.fetch.protocol import Visit
from sitewalk.gaps import Gap
from sitewalk.inputs.folders import Folders
from sitewalk.logs import log
from sitewalk.producer.core import Core, Feature
from sitewalk.safetext import and_more, counted, printable
from sitewalk.store.coverage import TOO_MANY_SHELLS
from sitewalk.store.notes import HAS_RENDERED, Note, Notice
from sitewalk.tasks import Task

MOST_SHELLS = 1 / 5
"""A crawl is incomplete if this share of its pages, or a seed, are shells."""
_MAX_SEEDS = 100


class _Shells(Struct):
    """What a crawl keeps of its unrendered shells. Its stats count them."""

    latest: str = ""
    message: str = ""
    seeds: list[str] = []


_SHELLS = Note("shells", _Shells)


class JavaScriptHints(Feature):
    """Says what would get the content of a page that needs a browser."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        options = core.options.fetch
        self._folders = Folders.of(options.folders)
        self._shells = core.store.get(_SHELLS) or _Shells()
        self._has_warned_of_routes = False
        self._has_warned_of_sandbox = False
        self._only_reads = options.renders_shells and core.options.has_credentials
        self._rendered = 0
        self._unmatched_options = {name for name in ("click", "capture") if getattr(options, name)}

    def page_hook(self) -> PageHook:
        return FindNeeds(self.core.options.retry.max_wait)

    def prepare(self, task: Task, job: Job) -> None:
        if job.visitor:  # a browser that nobody asked for must not act in the user's name
            job.visitor.only_reads = self._only_reads

    def accept(self, task: Task, outcome: Outcome) -> None:
        error = outcome.record.error
        if error and error.kind == SHELL_ERROR:
            self._note_shell(task, error.message)
        elif task.url in self._shells.seeds:  # --retry-failed has rendered it
            self._shells.seeds.remove(task.url)
            self.core.commits.set(_SHELLS, self._shells)
        if ONLY_ROUTES.get(outcome) and not self._has_warned_of_routes:
            self._warn_of_routes(task)
        if outcome.visit:
            self._report_visit(task, outcome.visit)

    def gaps(self) -> Iterator[Gap]:
        counters = self.core.counters
        shells = self._shells
        count = counters.stats.by_error.get(SHELL_ERROR, 0)
        if self._folders:  # nothing that the user could install or give would render them
            return
        if not count or (count < counters.counted * MOST_SHELLS and not shells.seeds):
            return
        example = next(iter(shells.seeds), shells.latest)
        which = and_more(example, count - 1)
        message = f"could not read {which}: {shells.message}"
        yield Gap(TOO_MANY_SHELLS, message, count, (example,), "render_js")

    def warn(self) -> None:
        if not self._rendered:
            return
        for option in sorted(self._unmatched_options):
            log.warning("--%s matched nothing, on %s", option, counted(self._rendered, "page"))

    def _note_shell(self, task: Task, message: str) -> None:
        shells = self._shells
        shells.latest = task.url
        shells.message = message
        if task.is_seed:
            self.core.seeds.reached()
        if task.is_seed and len(shells.seeds) < _MAX_SEEDS:
            shells.seeds.append(task.url)
        self.core.commits.set(_SHELLS, shells)

    def _warn_of_routes(self, task: Task) -> None:
        self._has_warned_of_routes = True
        advice = "try --hash-routes"
        if self._folders.holding(task.url):  # a browser cannot render a folder
            advice = f"serve it, and {advice}"
        text = f"{self._folders.shown(task.url)} links only to routes such as #/page: {advice}"
        stopped_a_seed = task.is_seed and not self._folders.holding(task.url)
        self.core.notify("hash_routes", Notice(text, stopped_a_seed))

    def _report_visit(self, task: Task, visit: Visit) -> None:
        self._rendered += 1
        self.core.commits.set(HAS_RENDERED, True)
        if visit.no_sandbox and not self._has_warned_of_sandbox:
            self._has_warned_of_sandbox = True
            log.warning("the browser runs without its sandbox: %s", visit.no_sandbox)
        self._unmatched_options.difference_update(visit.matched)
        for warning in visit.warnings:
            log.warning("%s: %s", task.url, printable(warning))
        frontier = self.core.frontier
        if visit.requests and frontier.politeness.gap(frontier.host(task.host)):
            made = counted(visit.requests, "sub-request")
            log.info("%s made %s, which the delay does not space out", task.url, made)
