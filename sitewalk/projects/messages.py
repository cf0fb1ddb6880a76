"""The words of an alert: what happened, where, and what to do about it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from sitewalk.formats.row_changes import RowChange
from sitewalk.projects.history import Alert, Summary
from sitewalk.projects.news import Change, News
from sitewalk.reports.findings import Finding
from sitewalk.safetext import counted, printable, redact, with_detail

_MAX_SECTIONS = 20
_MAX_EXAMPLES = 10
_MAX_LINE = 400
_CHAT_MARKUP = re.compile(
    r"""
      (?<=@) (?=everyone|here|channel|all)
    | (?<=(?<![\w/=])@) (?=\w)     # a person, but no address or URL
    | (?<=<) (?=[!@\#])             # Slack's and Discord's mentions
    | (?<=\]) (?=\(|:\D)            # Markdown's links and images
    """,
    re.IGNORECASE | re.VERBOSE,
)
"""The places where a space undoes it. Discord and Mattermost read Markdown even in plain text."""

_Section = list[str]
"""A heading, and the lines under it."""


def alert_for(project: str, now: Summary, last: Summary | None, news: News) -> Alert | None:
    """Word what a run has to tell, if anything. `last` is the run before it."""
    was_complete = last is None or last.complete
    if not now.complete:
        return (
            _alert(project, now, ["the run is incomplete"], [_outage(now)])
            if was_complete
            else None
        )
    headlines = list(_headlines(news))
    sections = list(_sections(news))
    if not was_complete:
        headlines.insert(0, "runs are complete again")
        sections.insert(
            0, [f"Runs are complete again. This one read {counted(now.pages, 'page')}."]
        )
    return _alert(project, now, headlines, sections) if sections else None


def _alert(project: str, run: Summary, headlines: list[str], sections: list[_Section]) -> Alert:
    shown = sections[:_MAX_SECTIONS]
    if len(sections) > len(shown):
        shown.append([f"And {len(sections) - len(shown):,} more, which a diff of the runs shows."])
    started = run.started_at[:16].replace("T", " ")
    compared = f", compared with run {run.base}" if run.base else ""
    shown.append([f"Run {run.run} of {project}, {started} UTC{compared}."])
    body = "\n\n".join("\n  ".join(map(_line, section)) for section in shown)
    return Alert(_line(f"{project}: {', '.join(headlines)}"), body)


def _line(text: str) -> str:
    """Keep crawled text to one line, which can call nobody in a chat, and disguise no link."""
    line = _CHAT_MARKUP.sub(" ", printable(redact(text)))
    return line if len(line) <= _MAX_LINE else line[: _MAX_LINE - 1] + "…"


def _outage(run: Summary) -> _Section:
    return [
        "The run is incomplete, so nothing was compared:",
        run.problem or "",
        "The next alert comes when a run is complete again.",
    ]


def _headlines(news: News) -> Iterator[str]:
    if news.harmful:
        yield counted(len(news.harmful), "harmful change")
    for severity in ("error", "warning"):
        if count := sum(each.count for each in news.findings if each.severity == severity):
            yield counted(count, f"new {severity}")
    if news.rows:
        yield f"{counted(len(news.rows), 'row')} changed"
    if news.other:
        yield counted(len(news.other), "change")


def _sections(news: News) -> Iterator[_Section]:
    yield from map(_change, sorted(news.harmful, key=lambda change: -len(change.urls)))
    yield from map(_finding, news.findings)
    for change in ("changed", "new", "gone"):
        if rows := [row for row in news.rows if row.change == change]:
            yield [f"{counted(len(rows), 'row')} {change}", *_some(list(map(_row, rows)))]
    yield from map(_change, news.other)


def _change(change: Change) -> _Section:
    group = change.group
    heading = " ".join(group.summary.split())
    lines = [heading[0].upper() + heading[1:]]
    if not group.names_its_page:
        lines += _some(change.urls)
    if left_out := len(group.urls) - len(change.urls):
        lines.append(f"and {left_out:,} told elsewhere or before")
    return [*lines, *group.details, *map(str, group.edits)]


def _finding(finding: Finding) -> _Section:
    places = [with_detail(row.url, row.detail) for row in finding.examples]
    return [f"New {finding.severity}: {finding.title}", *_some(places), f"To fix: {finding.fix}"]


def _row(row: RowChange) -> str:
    return ": ".join(filter(None, [row.label, row.changes]))


def _some(lines: Sequence[str]) -> list[str]:
    shown = list(lines[:_MAX_EXAMPLES])
    if len(lines) > len(shown):
        shown.append(f"and {len(lines) - len(shown):,} more")
    return shown
