"""Warnings about pages that need JavaScript, and about what rendering did not get."""

from __future__ import annotations

from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Outcome
from sitewalk.features.javascript.page import NEEDS, FindNeeds
from sitewalk.fetch.protocol import Visit
from sitewalk.inputs.folders import Folders
from sitewalk.logs import log
from sitewalk.producer.core import Core, Feature
from sitewalk.safetext import counted, printable
from sitewalk.standards.urls import origin_of
from sitewalk.store.notes import Notice
from sitewalk.tasks import Record, Task


class JavaScriptHints(Feature):
    """Names the flag that would get the content of a page that needs a browser."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        options = core.options.fetch
        self._folders = Folders.of(options.folders)
        self._has_warned_of_routes = False
        self._has_warned_of_failure = False
        self._rendered = 0
        self._unmatched_options = {name for name in ("click", "capture") if getattr(options, name)}

    def page_hook(self) -> PageHook:
        return FindNeeds()

    def accept(self, task: Task, outcome: Outcome) -> None:
        needs = NEEDS.get(outcome)
        if needs and needs.is_shell:
            self._warn_of_shell(task.url, outcome.record)
        if needs and needs.only_routes and not self._has_warned_of_routes:
            self._has_warned_of_routes = True
            text = self._advice(task.url, "links only to routes such as #/page", "--hash-routes")
            stopped_a_seed = task.is_seed and not self._folders.holding(task.url)
            self.core.notify("hash_routes", Notice(text, stopped_a_seed))
        if outcome.visit:
            self._report_visit(task, outcome.visit)

    def warn(self) -> None:
        if not self._rendered:
            return
        for option in sorted(self._unmatched_options):
            log.warning("--%s matched nothing, on %s", option, counted(self._rendered, "page"))

    def _advice(self, url: str, trouble: str, flag: str) -> str:
        if file := self._folders.file_of(url):  # a browser cannot render a folder
            return f"{file} {trouble}: serve it, and try {flag}"
        return f"{url} {trouble}: try {flag}"

    def _warn_of_shell(self, url: str, record: Record) -> None:
        text = self._advice(url, "looks empty without JavaScript", "--render-js")
        links_into_site = any(origin_of(link.url) == origin_of(url) for link in record.link_list())
        stopped_a_seed = not (links_into_site or self._folders.holding(url))
        self.core.notify("render_js", Notice(text, stopped_a_seed))

    def _report_visit(self, task: Task, visit: Visit) -> None:
        self._rendered += 1
        self._unmatched_options.difference_update(visit.matched)
        for warning in visit.warnings:
            log.warning("%s: %s", task.url, printable(warning))
        if visit.failure and not self._has_warned_of_failure:
            self._has_warned_of_failure = True
            log.warning(
                "%s may lack content: %s; data.render.failed has each page's failed requests",
                task.url,
                printable(visit.failure),
            )
        frontier = self.core.frontier
        if visit.requests and frontier.politeness.gap(frontier.host(task.host)):
            made = counted(visit.requests, "sub-request")
            log.info("%s made %s, which the delay does not space out", task.url, made)
