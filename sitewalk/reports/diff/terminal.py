"""A diff for people: as lines for a terminal, and as one HTML page to send."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape

from sitewalk.config.saved import Settings
from sitewalk.reports.audit.findings import Finding
from sitewalk.reports.diff.changes import ChangeGroup, Diff
from sitewalk.reports.htmlpage import html_page, linked, tagged, text, tiles, url_list
from sitewalk.safetext import and_more, counted, printable
from sitewalk.standards.urls import origin_of, target_of

Line = tuple[str, str]
"""A tone, and the text."""

_SCREEN_LINES = 45
_SCREEN_WIDTH = 120
_ROOMS = (None, 12, 6, 4, 2)
"""Lines of text for each change."""
_EXAMPLES = 3
_HTML_URLS = 100
_HTML_GROUPS = 500


def totals(result: Diff) -> str:
    words = ("added", "removed", "changed")
    counts = ", ".join(f"{len(getattr(result, word)):,} {word}" for word in words)
    return f"{counts}, {result.unchanged:,} unchanged."


def text_lines(result: Diff, *, fit: bool) -> list[Line]:
    """With `fit`, lines of text give way until it fits a screen. No change is ever left out."""
    for room in _ROOMS if fit else (None,):
        lines = list(_laid_out(result, room))
        if sum(len(line) // _SCREEN_WIDTH + 1 for _, line in lines) <= _SCREEN_LINES:
            break
    return [(tone, printable(line)) for tone, line in lines]


def _laid_out(result: Diff, room: int | None) -> Iterator[Line]:
    for group in result.groups:
        yield from _group(group, room)
    findings = [
        *(("New", finding) for finding in result.new_findings),
        *(("Fixed", finding) for finding in result.fixed_findings),
    ]
    if findings and result.groups:
        yield "", ""
    for word, finding in findings:
        tone = "+" if word == "Fixed" else "harmful" if finding.severity == "error" else "changed"
        count = counted(finding.count, "URL")
        first = finding.examples[0].url
        yield tone, f"{word} {finding.severity}: {finding.title}: {count} [{finding.check}] {first}"
    if findings or result.groups:
        yield "", ""
    if any(len(x.urls) > _EXAMPLES or x.line_count > len(x.lines[:room]) for x in result.groups):
        yield "aside", "For more pages and lines, add -o report.html or -f csv."
    yield "total", totals(result)


def _group(group: ChangeGroup, room: int | None) -> Iterator[Line]:
    tone = group.kind if group.kind in ("added", "removed") else "changed"
    yield "harmful" if group.harmful else tone, group.summary
    if group.urls[0] not in group.summary or len(group.urls) > 1:
        first, *others = group.urls[:_EXAMPLES]
        shown = [first, *(target_of(x) if origin_of(x) == origin_of(first) else x for x in others)]
        rest = len(group.urls) - len(shown)
        yield "aside", and_more(f"  {', '.join(shown)}", rest)
    yield from (("", f"  {detail}") for detail in group.details)
    lines = group.lines[:room]
    yield from ((line[0], f"  {line[0]} {line[1:]}") for line in lines)
    if rest := group.line_count - len(lines):
        yield "aside", f"  ({counted(rest, 'changed line')} not shown)"


def to_html(result: Diff, old: Settings, new: Settings) -> str:
    origin = origin_of(new.seeds[0]) if new.seeds else ""
    harmed = len({url for group in result.groups if group.harmful for url in group.urls})
    counts = (
        ("error", harmed, f"{'page' if harmed == 1 else 'pages'} lost from search", "changes"),
        ("warning", len(result.changed), "changed", "changes"),
        ("notice", len(result.removed), "removed", "changes"),
        ("good", len(result.added), "added", "changes"),
    )
    notes = tagged("li", (linked(note, origin) for note in result.notes))
    cards = [_card(group, origin) for group in result.groups[:_HTML_GROUPS]]
    if rest := len(result.groups) - len(cards):
        cards.append(f"<p>{counted(rest, 'milder change')} not shown. The CSV has every one.</p>")
    changes = "".join(cards) or '<p class="card">No page changed.</p>'
    sections = (
        tiles(counts),
        notes and f'<aside class="card"><h2>Limits of this comparison</h2><ul>{notes}</ul></aside>',
        f'<section id="changes"><h2>Changes, the most harmful first</h2>{changes}</section>',
        _findings("New findings", result.new_findings, origin, None),
        _findings("Fixed findings", result.fixed_findings, origin, "good"),
    )
    dates = (each.started_at[:16].replace("T", " ") for each in (old, new))
    scope = "From {} to {} UTC".format(*dates) + f" · {totals(result)}"
    return html_page("Site changes", origin or "a crawl", scope, sections)


def _card(group: ChangeGroup, origin: str) -> str:
    tone = "error" if group.harmful else {"added": "good", "text": "notice"}.get(group.kind)
    body = "".join(f"<p>{linked(detail, origin)}</p>" for detail in group.details)
    lines = [
        f'<li class="{"good" if line[0] == "+" else "error"}">{line[0]} {text(line[1:])}</li>'
        for line in group.lines
    ]
    if rest := group.line_count - len(lines):
        lines.append(f'<li class="quiet">{counted(rest, "changed line")} not shown</li>')
    if lines:
        body += f'<ul class="lines">{"".join(lines)}</ul>'
    if group.urls[0] not in group.summary or len(group.urls) > 1:
        body += url_list([(url, "") for url in group.urls[:_HTML_URLS]], len(group.urls), origin)
    heading = f"<h3><span>{linked(group.summary, origin)}</span></h3>"
    return f'<article class="card finding {tone or "warning"}">{heading}{body}</article>'


def _findings(heading: str, findings: list[Finding], origin: str, tone: str | None) -> str:
    cards = "".join(
        f'<article class="card finding {tone or one.severity}"><h3>{text(one.title)} '
        f'<span class="badge">{one.severity}, {counted(one.count, "URL")}</span>'
        f"<code>{escape(one.check)}</code></h3>"
        + ("" if tone else f"<p><b>Fix:</b> {text(one.fix)}</p>")
        + url_list([(x.url, x.detail) for x in one.examples[:_HTML_URLS]], one.count, origin)
        + "</article>"
        for one in findings
    )
    return cards and f"<section><h2>{heading}</h2>{cards}</section>"
