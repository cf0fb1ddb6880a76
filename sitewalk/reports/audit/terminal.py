"""An audit in words: for a terminal, and the parts that the HTML report says the same way."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from sitewalk.reports.audit.findings import NO_SUBJECT, Audit
from sitewalk.reports.audit.settings import AuditSettings
from sitewalk.reports.findings import SEVERITIES, Finding, Severity
from sitewalk.reports.formats import Line
from sitewalk.safetext import and_more, counted, printable
from sitewalk.standards.urls import origin_of

NO_ANSWER = "no answer"
MAX_LINES = 80
_MAX_WIDTH = 120
# Lines of examples for an error, a warning and a notice. With none, the heading names one URL.
_ROOM = ((3, 3, 3), (3, 3, 1), (3, 1, 1), (1, 1, 1), (1, 1, 0), (1, 0, 0), (0, 0, 0))


def site_name(result: Audit) -> str:
    origins = list(dict.fromkeys(map(origin_of, result.seeds))) or ["a crawl"]
    return and_more(origins[0], len(origins) - 1)


def shortened(text: str, result: Audit) -> str:
    """Return the text with the URLs of the first seed's origin as paths."""
    if result.seeds:
        text = re.sub(rf"(?<!\S){re.escape(origin_of(result.seeds[0]))}/", "/", text)
    return printable(text)


def statuses(result: Audit) -> dict[str, int]:
    """Count URLs by status. `failed` is renamed, since a crawl's summary means more by it."""
    counts = result.overview.by_status
    return {NO_ANSWER if name == "failed" else name: count for name, count in counts.items()}


def tally(result: Audit) -> Counter[str]:
    return Counter(finding.severity for finding in result.findings)


def reasons_not_run(result: Audit) -> dict[str, list[str]]:
    """The checks that did not run, by reason."""
    reasons = defaultdict(list)
    for name, reason in result.not_run.items():
        reasons[reason].append(name)
    return reasons


def text_lines(result: Audit, *, fit: bool) -> list[Line]:
    """With `fit`, examples give way, the mildest findings first, until it fits two screens."""
    if not fit:
        return _laid_out(result, dict.fromkeys(SEVERITIES))
    layouts = (_laid_out(result, dict(zip(SEVERITIES, each, strict=True))) for each in _ROOM)
    for lines in layouts:
        if len(lines) <= MAX_LINES:
            break
    return lines


def gap_lines(result: Audit) -> list[str]:
    """What the crawl did not see. Every output gives these first."""
    messages = (gap.message.removesuffix(".") for gap in result.gaps)
    return [printable(f"The audit is limited: {message}.") for message in messages]


def closing_lines(result: Audit) -> Iterator[str]:
    counts = ", ".join(counted(tally(result)[severity], severity) for severity in SEVERITIES)
    if result.inconclusive:
        checks = counted(len(result.inconclusive), "check")
        yield f"{counts}; {checks} found nothing in the pages that were read."
    else:
        yield f"{counts}; {counted(len(result.passed), 'check')} passed."
    yield from limits(result)


def limits(result: Audit) -> Iterator[str]:
    """What else the audit did not or could not look at."""
    for reason, names in reasons_not_run(result).items():
        yield printable(f"Not checked, as {reason}: {', '.join(names)}.")
    if result.not_applicable:
        reasons = dict.fromkeys(result.not_applicable.values())
        *some, last = (reason.removeprefix(NO_SUBJECT) for reason in reasons)
        lacking = f"{', '.join(some)} or {last}" if some else last
        checks = counted(len(result.not_applicable), "check")
        yield f"{checks} had nothing to look at: {NO_SUBJECT}{lacking}."
    yield from map(printable, result.notes)


def passed_titles(result: Audit, settings: AuditSettings) -> list[str]:
    return [settings.check(name).title for name in result.passed]


def _laid_out(result: Audit, room: Mapping[Severity, int | None]) -> list[Line]:
    lines = list(_heading(result))
    for finding in result.findings:
        lines += _finding(finding, room[finding.severity], result)
    lines += [("", line) for line in ("", *closing_lines(result))]
    if not all(_is_whole(each, room[each.severity]) for each in result.findings):
        lines.append(("aside", "For every URL and page, add --only CHECK or -o findings.csv."))
    return lines


def _is_whole(finding: Finding, room: int | None) -> bool:
    """Whether the text names every URL of a finding, and every page to edit."""
    shown = finding.examples[:room]
    if room is not None and any(len(each.pages) > 1 for each in shown):
        return False
    return len(shown) == finding.count


def _heading(result: Audit) -> Iterator[Line]:
    overview = result.overview
    answers = ", ".join(f"{count:,} {name}" for name, count in statuses(result).items())
    yield "", printable(f"Audit of {site_name(result)}")
    for line in gap_lines(result):
        yield "warning", line
    pages = f"{counted(overview.html_pages, 'HTML page')}, {overview.indexable:,} indexable"
    yield "", f"{counted(overview.urls, 'URL')} ({answers or 'none fetched'}); {pages}"
    for name, counts in (
        ("Most linked", overview.most_linked),
        ("Structured data", overview.schema_types),
    ):
        if top := [f"{key} ({count:,})" for key, count in list(counts.items())[:3]]:
            yield "", _cut(shortened(f"{name}: {', '.join(top)}", result))
    if result.findings:
        yield "", ""


def _finding(finding: Finding, examples: int | None, result: Audit) -> Iterator[Line]:
    count = counted(finding.count, "URL")
    heading = f"{finding.severity:<8} {finding.title}: {count} [{finding.check}]"
    if examples == 0 and finding.examples:
        heading = _cut(shortened(f"{heading} {finding.examples[0].url}", result))
    yield finding.severity, heading
    for each in finding.examples[:examples]:
        line = shortened(f"{'':9}{each.url}  {each.detail}".rstrip(), result)
        yield "", line if examples is None else _cut(line)
        if examples is None and len(each.pages) > 1:
            yield from (("", shortened(f"{'':11}{page}", result)) for page in each.pages)
    yield "aside", f"{'':9}Fix: {finding.fix}"


def _cut(line: str) -> str:
    return line if len(line) <= _MAX_WIDTH else line[: _MAX_WIDTH - 3] + "..."
