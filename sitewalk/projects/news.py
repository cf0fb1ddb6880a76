"""Choosing, from what diff and audit found in a run, what a person has not been told.

Two things are carried from one complete run to the next. What is `known` is not told again until
it has stayed away for some runs. What a run could not read is `held`: it is compared, once it can
be read again, with the last run that did read it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from sitewalk.formats.datasets import is_scrape
from sitewalk.formats.row_changes import RowChange
from sitewalk.projects.completeness import pages_of_closed_hosts
from sitewalk.projects.project import Project
from sitewalk.projects.row_news import name_of, sort_rows
from sitewalk.projects.runs import Run
from sitewalk.projects.state_files import read_state
from sitewalk.reports.audit import SiteModel, chosen
from sitewalk.reports.audit.settings import AuditSettings
from sitewalk.reports.diff import FIELDS, ChangeGroup, Diff, diff
from sitewalk.reports.facts import PARTS, facts_of
from sitewalk.reports.findings import Finding, worst_first
from sitewalk.safetext import counted
from sitewalk.standards.urls import origin_of
from sitewalk.store import Store, open_store
from sitewalk.store.absence import Absence

QUIET_RUNS = 3
"""A fault that comes back within so many complete runs is flapping, and is no news."""
_MAX_OLDER_BASES = 3
"""Each costs a diff in every run, and a page may fail for ever."""
_MAX_LINES = 6
_KIND_OF_SEVERITY = {"error": "errors", "warning": "warnings"}
_PAGE_KINDS = ("page", "status", "indexable", "redirect_to")
"""Groups of these kinds may all be about one loss, which the page's own reason names."""


class Memory(Struct):
    known: dict[str, int] = {}
    """By `CHECK URL`, `change:CAUSE URL` or `host URL`, the runs in a row that found it gone."""
    held: dict[str, int] = {}
    """By a page's URL or a row's name, the last run that read it."""
    checks: list[str] = []
    """Those whose every finding is among the `known`."""

    @classmethod
    def of(cls, run: Run) -> Memory:
        return read_state(run.memory_path, cls) or cls()

    def older_bases(self) -> list[int]:
        return sorted(set(self.held.values()))[-_MAX_OLDER_BASES:]


@dataclass
class Change:
    """A group of a diff, and those of its URLs that are news."""

    group: ChangeGroup
    urls: list[str]


@dataclass
class News:
    harmful: list[Change] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    rows: list[RowChange] = field(default_factory=list)
    other: list[Change] = field(default_factory=list)


class Review:
    """Compares a complete run with the earlier ones, and fills `news` and `memory`."""

    def __init__(
        self, run: Run, site: SiteModel, findings: list[Finding], audit: AuditSettings
    ) -> None:
        """`findings` are all of the run's, each with every URL."""
        project = Project(run.project_folder)
        self._project = project
        self._request = run.request
        self._site = site
        self._audit = audit
        self._alert_on = project.settings().alert_on
        self._findings = [each for each in findings if each.severity in _KIND_OF_SEVERITY]
        self._before = Memory()
        self._new_places: set[str] = set()
        self._explained = self._explained_urls()
        self._unrequested = pages_of_closed_hosts(site.store)
        self._closed_hosts = sorted({origin_of(url) for url in self._unrequested})
        self.news = News()
        self.memory = Memory(dict.fromkeys(_places(self._findings), 0), checks=self._checks_run())
        self.memory.known |= {f"host {origin}": 0 for origin in self._closed_hosts}

    def compare_with(self, base: Run) -> Diff:
        """Return the diff against the last complete run, having also looked at what it held."""
        self._before = Memory.of(base)
        held = self._before.held

        def is_due(number: int, subject: str) -> bool:
            return held.get(subject, base.number) == number

        self._note_closed_hosts()
        with open_store(base.store_path) as old:
            result = self._compare(old, base.number, partial(is_due, base.number))
            self._age_known(result, Absence(old=old, new=self._site.store))
        for number in self._before.older_bases():
            older = self._project.run(str(number))
            if older and older.has_store:
                with open_store(older.store_path) as old:
                    self._compare(old, number, partial(is_due, number))
        if base.request == self._request:
            self._new_places.update(self._places_of_remembered_checks(result))
        self.news.findings = sorted(self._new_findings(), key=worst_first)
        return result

    def _compare(self, old: Store, number: int, is_due: Callable[[str], bool]) -> Diff:
        new = self._site.store
        result = diff(
            old,
            new,
            max_lines=_MAX_LINES,
            fields=[name for name in FIELDS if name != "rows"],
            config=self._project.audit_config(),
            plugins=self._request.options.get("plugins"),
        )
        unread = {page.url for page in result.unreached if not page.blocked}
        unread.update(page.url for page in result.changed if not new.coverage.saw(page.url))
        unread.update(url for url in self._unrequested if old.record(url))
        self.memory.held |= dict.fromkeys(filter(is_due, unread), number)
        self._new_places.update(_places(result.new_findings))

        # A page that is deleted with its links gives no 404, so diff cannot call that harmful.
        removed = [page for page in result.removed if is_due(page.url)]
        lost = [page.url for page in removed if _was_indexable(old, page.url)]
        summary = f"{counted(len(lost), 'page')}: no longer linked to, or in a sitemap"
        self._note_harm(ChangeGroup(kind="removed", summary=summary, urls=lost), lost)
        told = set(lost)
        unredirected = {move.new for move in result.moved if not move.redirects}
        for group in result.groups:
            urls = [url for url in group.urls if is_due(url) and url not in unread]
            if group.harmful or (group.kind == "moved" and unredirected.issuperset(group.urls)):
                self._note_harm(group, urls)
            elif not told.issuperset(urls) and self._wants(group):
                self.news.other.append(Change(group, urls))
        if is_scrape(old) and is_scrape(new):
            self._compare_rows(old, number, is_due)
        return result

    def _note_harm(self, group: ChangeGroup, urls: list[str]) -> None:
        fresh = []
        for url in urls:
            key = f"change:{self._cause(group, url)} {url}"
            is_known = key in self._before.known or key in self.memory.known
            self.memory.known[key] = 0
            if not is_known and url not in self._explained:
                fresh.append(url)
        self._tell_harm(group, fresh)

    def _note_closed_hosts(self) -> None:
        fresh = [each for each in self._closed_hosts if f"host {each}" not in self._before.known]
        summary = f"{counted(len(fresh), 'host')}: down, or its robots.txt is, so not crawled"
        self._tell_harm(ChangeGroup(kind="host", summary=summary, urls=fresh), fresh)

    def _tell_harm(self, group: ChangeGroup, urls: list[str]) -> None:
        if urls and not {"harmful", "changes"}.isdisjoint(self._alert_on):
            self.news.harmful.append(Change(group, urls))

    def _cause(self, group: ChangeGroup, url: str) -> str:
        page = self._site.page(url)
        cause = page.reason if page and group.kind in _PAGE_KINDS else None
        return (cause or group.kind).replace(" ", "_")

    def _wants(self, group: ChangeGroup) -> bool:
        is_warning = group.severity == "warning" and "warnings" in self._alert_on
        return is_warning or "changes" in self._alert_on

    def _compare_rows(self, old: Store, number: int, is_due: Callable[[str], bool]) -> None:
        changed, unread = sort_rows(old, self._site.store)
        if not {"rows", "changes"}.isdisjoint(self._alert_on):
            self.news.rows += [row for row in changed if is_due(name_of(row))]
        self.memory.held |= dict.fromkeys(filter(is_due, unread), number)

    def _age_known(self, result: Diff, absence: Absence) -> None:
        """Count a quiet run for each known fault that this run has shown to be gone."""
        fixed = set(_places(result.fixed_findings))
        for key, quiet in self._before.known.items():
            if key in self.memory.known:
                continue
            name, _, url = key.partition(" ")
            if name.startswith("change:"):
                quiet = 0 if self._is_still_lost(name, url) else quiet + 1
            elif name == "host" or key in fixed or not absence.may_be_live(url):
                quiet += 1
            if quiet < QUIET_RUNS:
                self.memory.known[key] = quiet

    def _is_still_lost(self, name: str, url: str) -> bool:
        """Return whether a harmful change lasts. A diff shows it only in the run that it came."""
        answer = self._site.last_answer(url)
        if answer is None:
            return name in ("change:removed", "change:blocked")
        return not answer.ok or (answer.is_html and not answer.indexable)

    def _loads(self, url: str) -> bool:
        answer = self._site.last_answer(url)
        return answer is not None and answer.ok

    def _checks_run(self) -> list[str]:
        checks = map(self._audit.check, chosen(settings=self._audit))
        return [
            check.name
            for check in checks
            if check.steady
            and check.severity in _KIND_OF_SEVERITY
            and not check.obstacle(self._site)
        ]

    def _places_of_remembered_checks(self, result: Diff) -> Iterator[str]:
        """Yield the places that are news unless they are known.

        A diff calls nothing new that the earlier crawl may have missed, by a limit or for one image
        that gave no answer. That a person has not been told of it is enough here.
        """
        moved = {move.new for move in result.moved}
        remembered = [each for each in self._findings if each.check in self._before.checks]
        return (key for key in _places(remembered) if key.partition(" ")[2] not in moved)

    def _new_findings(self) -> Iterator[Finding]:
        fresh = self._new_places - self._before.known.keys()
        for finding in self._alerting_findings():
            rows = [row for row in finding.examples if f"{finding.check} {row.url}" in fresh]
            if rows:
                yield replace(finding, count=len(rows), examples=rows)

    def _alerting_findings(self) -> list[Finding]:
        kinds = self._alert_on
        wanted = (each for each in self._findings if _KIND_OF_SEVERITY[each.severity] in kinds)
        return self._project.without_dismissed(wanted)

    def _explained_urls(self) -> set[str]:
        """Return the broken URLs that an error names, with the pages that lead to them."""
        return {
            row.url
            for finding in self._alerting_findings()
            if finding.severity == "error"
            and self._audit.check(finding.check).rows in ("answer", "target", "working target")
            for row in finding.examples
            if not self._loads(row.url)
        }


def _places(findings: Collection[Finding]) -> Iterator[str]:
    return (f"{finding.check} {row.url}" for finding in findings for row in finding.examples)


def _was_indexable(store: Store, url: str) -> bool:
    record = store.record(url, PARTS)
    return record is not None and facts_of(record, store.rules).indexable
