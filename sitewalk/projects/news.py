"""Choosing, from what diff and audit found in a run, what a person has not been told.

A fault that is `known` is not told again until it has stayed away for some runs. One that comes
back sooner may be flapping, and is told only if the next run has it too. What a run could not read
is `held`: it is compared, once it can be read again, with the last run that did read it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from sitewalk.formats.datasets import is_scrape
from sitewalk.formats.row_changes import RowChange, RowComparison
from sitewalk.projects.completeness import pages_of_closed_hosts
from sitewalk.projects.memory import CHANGE, Memory
from sitewalk.projects.project import Project
from sitewalk.projects.runs import Run
from sitewalk.reports.audit import SiteModel, chosen
from sitewalk.reports.audit.settings import AuditSettings
from sitewalk.reports.diff import FIELDS, ChangeGroup, Diff, PageMove, diff
from sitewalk.reports.facts import PARTS, facts_of
from sitewalk.reports.findings import Finding, worst_first
from sitewalk.safetext import counted
from sitewalk.standards.urls import origin_of
from sitewalk.store import Store, open_store
from sitewalk.store.absence import Absence

QUIET_RUNS = 3
"""A fault is forgotten after so many complete runs without it."""
_MAX_LINES = 6
_KIND_OF_SEVERITY = {"error": "errors", "warning": "warnings"}
_PAGE_KINDS = ("page", "status", "indexable", "redirect_to")
"""Groups of these kinds may all be about one loss, which the page's own reason names."""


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
        self._base = 0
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
        self._base = base.number
        self._note_closed_hosts()
        for older in self._project.runs_with_stores(self._before.older_bases()):
            with open_store(older.store_path) as old:
                self._compare(old, older.number)
        with open_store(base.store_path) as old:
            result = self._compare(old, base.number)
            self._age_known(result, Absence(old=old, new=self._site.store))
        if base.request == self._request:
            self._new_places.update(self._places_of_remembered_checks(result))
        self.news.findings = sorted(self._new_findings(), key=worst_first)
        return result

    def _is_due(self, number: int, subject: str) -> bool:
        """Return whether that run is the last to have read a page or a row."""
        return self._before.held.get(subject, self._base) == number

    def _compare(self, old: Store, number: int) -> Diff:
        new = self._site.store
        is_due = partial(self._is_due, number)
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

        told: set[str] = set()
        for group in self._removals(old, result):
            self._note_harm(group, group.urls, number)
            told.update(group.urls)
        broken = [move for move in result.moved if self._breaks_links(move)]
        self._note_harm(_unredirected(broken), [move.old for move in broken], number)
        moved_badly = {move.new for move in broken}
        for group in result.groups:
            urls = [url for url in group.urls if url not in unread]
            due = list(filter(is_due, urls))
            if group.kind == "moved":
                due = [url for url in due if url not in moved_badly]
            if group.harmful:
                self._note_harm(group, urls, number)
            elif not told.issuperset(due) and self._wants(group):
                self.news.other.append(Change(group, due))
        if is_scrape(old) and is_scrape(new):
            self._compare_rows(old, number)
        return result

    def _removals(self, old: Store, result: Diff) -> Iterator[ChangeGroup]:
        """Yield the indexable pages that have left the site, which a diff does not call harmful."""
        absence = Absence(old=old, new=self._site.store)
        lost = [page.url for page in result.removed if _was_indexable(old, page.url)]
        deleted = [url for url in lost if absence.is_gone(url)]
        unlinked = [url for url in lost if not absence.is_gone(url)]
        for urls, gist in [
            (deleted, "deleted, with no redirect"),
            (unlinked, "no longer linked to, or in a sitemap"),
        ]:
            summary = f"{counted(len(urls), 'page')}: {gist}"
            yield ChangeGroup(kind="removed", summary=summary, urls=urls)

    def _breaks_links(self, move: PageMove) -> bool:
        """Return whether a page's old URL, to which nothing links now, has stopped working."""
        return move.redirects is None and not self._loads(move.old)

    def _note_harm(self, group: ChangeGroup, urls: list[str], number: int) -> None:
        """Remember and tell a harmful change that the diff against that run shows."""
        fresh = []
        for url in urls:
            key = f"{CHANGE}{self._cause(group, url)} {url}"
            is_due = self._is_due(number, url) or self._before.returned.get(key) == number
            if not is_due or key in self.memory.known:
                continue
            self.memory.known[key] = 0
            if self._is_news(key, number) and url not in self._explained:
                fresh.append(url)
        self._tell_harm(group, fresh)

    def _is_news(self, key: str, number: int) -> bool:
        """Return whether to tell of a fault that that run lacked. One that is back must wait."""
        if key in self._before.returned or key not in self._before.known:
            return True
        self.memory.returned[key] = number
        return False

    def _is_lasting(self, key: str) -> bool:
        """Return whether a fault has been there ever since it was told, or the first run had it."""
        return self._before.known.get(key) == 0 and key not in self._before.returned

    def _note_closed_hosts(self) -> None:
        keys = {origin: f"host {origin}" for origin in self._closed_hosts}
        fresh = [
            origin
            for origin, key in keys.items()
            if not self._is_lasting(key) and self._is_news(key, self._base)
        ]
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

    def _compare_rows(self, old: Store, number: int) -> None:
        is_due = partial(self._is_due, number)
        comparison = RowComparison(old=old, new=self._site.store)
        if not {"rows", "changes"}.isdisjoint(self._alert_on):
            self.news.rows += [row for row in comparison.changes if is_due(_name_of(row))]
        unread = map(_name_of, [*comparison.unseen_rows, *comparison.partly_read_rows])
        self.memory.held |= dict.fromkeys(filter(is_due, unread), number)

    def _age_known(self, result: Diff, absence: Absence) -> None:
        """Count a quiet run for each known fault that this run has shown to be gone."""
        fixed = set(_places(result.fixed_findings))
        for key, quiet in self._before.known.items():
            if key in self.memory.known:
                continue
            name, _, url = key.partition(" ")
            if name.startswith(CHANGE):
                quiet = 0 if self._is_still_lost(name, url) else quiet + 1
            elif name == "host" or key in fixed or not absence.may_be_live(url):
                quiet += 1
            if quiet < QUIET_RUNS:
                self.memory.known[key] = quiet
            if quiet == 0 and key in self._before.returned:  # this run could not tell
                self.memory.returned[key] = self._before.returned[key]

    def _is_still_lost(self, name: str, url: str) -> bool:
        """Return whether a harmful change lasts. A diff shows it only in the run that it came."""
        answer = self._site.last_answer(url)
        if answer is None:
            return name in (f"{CHANGE}removed", f"{CHANGE}blocked")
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
        candidates = self._new_places | self._before.returned.keys()
        fresh = {
            key
            for key in candidates.intersection(_places(self._findings))
            if not self._is_lasting(key) and self._is_news(key, self._base)
        }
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


def _unredirected(moves: list[PageMove]) -> ChangeGroup:
    return ChangeGroup(
        kind="removed",
        summary=f"{counted(len(moves), 'page')}: moved, with no working redirect from the old URL",
        urls=[move.old for move in moves],
        details=[f"{move.old} -> {move.new}" for move in moves[:_MAX_LINES]],
    )


def _name_of(row: RowChange) -> str:
    return f"row {row.key or row.label}"


def _was_indexable(store: Store, url: str) -> bool:
    record = store.record(url, PARTS)
    return record is not None and facts_of(record, store.rules).indexable
