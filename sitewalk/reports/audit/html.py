"""An audit as one HTML page that needs no other file, no script and no network."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from html import escape
from importlib.resources import files

from sitewalk.reports.audit.checks import CHECKS
from sitewalk.reports.audit.findings import SEVERITIES, Audit, Finding
from sitewalk.reports.audit.terminal import reasons_not_run, shortened, site_name, tally
from sitewalk.reports.charts import STATUS_TONES, bar_chart
from sitewalk.safetext import counted, printable
from sitewalk.version import __version__

_FIRST_ROWS = 3
_MEANINGS = {
    "error": "Broken for visitors or search engines. Fix these first.",
    "warning": "Likely to cost visits or ranking.",
    "notice": "Worth a look. Some may be just as intended.",
}
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Site audit: {site}</title>
<style>{style}</style>
<header>
<p class="kicker">Site audit</p>
<h1>{site}</h1>
<p class="quiet">{scope}</p>
</header>
<main>
{sections}
</main>
<footer class="quiet">Made with sitewalk {version}</footer>
</html>
"""


def to_html(result: Audit) -> str:
    overview = result.overview
    scope = (
        f"{counted(overview.urls, 'URL')} crawled on {result.crawled_at[:10]} · "
        f"{counted(overview.html_pages, 'HTML page')} · {overview.indexable:,} indexable"
    )
    sections = (
        *(_tiles(result), _limits(result), _summary(result), _charts(result)),
        *(_findings(result, severity) for severity in SEVERITIES),
        _passed(result),
    )
    return _PAGE.format(
        site=_text(site_name(result)),
        style=files(__package__).joinpath("report.css").read_text("utf-8"),
        scope=_text(scope),
        sections="\n".join(filter(None, sections)),
        version=__version__,
    )


def _text(text: str) -> str:
    return escape(printable(text))


def _each(tag: str, contents: Iterable[str]) -> str:
    return "".join(f"<{tag}>{content}</{tag}>" for content in contents)


def _link(url: str, result: Audit) -> str:
    label = escape(shortened(url, result))
    return f'<a href="{_text(url)}">{label}</a>' if url.startswith("http") else label


def _tiles(result: Audit) -> str:
    tiles: list[tuple[str, int, str, str]] = [
        (name, tally(result)[name], name, "") for name in SEVERITIES
    ]
    tiles.append(("good", len(result.passed), "check", " passed"))
    made = "".join(
        f'<a class="tile {tone}" href="#{tone}"><b>{count}</b> {noun}{"s" * (count != 1)}{rest}</a>'
        if count
        else f'<span class="tile"><b>0</b> {noun}s{rest}</span>'
        for tone, count, noun, rest in tiles
    )
    return f'<nav class="tiles" aria-label="Totals">{made}</nav>'


def _limits(result: Audit) -> str:
    lines = [*result.notes]
    for reason, names in reasons_not_run(result).items():
        lines.append(f"Not checked, as {reason}: {', '.join(names)}.")
    items = _each("li", map(_text, lines))
    return items and f'<aside class="card"><h2>Limits of this audit</h2><ul>{items}</ul></aside>'


def _summary(result: Audit) -> str:
    if not result.findings:
        return '<section><h2>Findings</h2><p class="card">The checks found nothing.</p></section>'
    most = max(result.overview.urls, *(finding.count for finding in result.findings))
    rows = (
        f'<td><span class="badge {each.severity}">{each.severity}</span></td>'
        f'<td><a href="#{each.check}">{_text(each.title)}</a></td>'
        f'<td class="number">{each.count:,}</td>'
        f'<td class="share {each.severity}"><span><i style="width:{each.count / most:.1%}"></i>'
        "</span></td>"
        for each in result.findings
    )
    head = '<th>Severity<th>Finding<th class="number">URLs<th class="share">Share of the site'
    table = f'<table class="summary"><thead><tr>{head}</thead>{_each("tr", rows)}</table>'
    return f'<section><h2>Findings</h2><div class="card">{table}</div></section>'


def _charts(result: Audit) -> str:
    overview = result.overview
    charts: dict[str, tuple[Mapping[str, int], Mapping[str, str]]] = {
        "URLs by status": (overview.by_status, STATUS_TONES),
        "Pages by words of main content": (overview.by_words, {}),
        "Pages by JSON-LD type": (dict(list(overview.schema_types.items())[:10]), {}),
        "Pages by clicks from the start": (overview.by_depth, {"no path": "warning"}),
    }
    cards = {title: bar_chart(title, *chart) for title, chart in charts.items()}
    rows = (
        f'<td>{_link(url, result)}</td><td class="number">{count:,}</td>'
        for url, count in overview.most_linked.items()
    )
    linked = _each("tr", rows)
    cards["Pages with the most links to them"] = linked and f"<table>{linked}</table>"
    made = "".join(
        f'<figure class="card"><figcaption>{title}</figcaption>{body}</figure>'
        for title, body in cards.items()
        if body
    )
    return f'<section><h2>The site</h2><div class="charts">{made}</div></section>'


def _findings(result: Audit, severity: str) -> str:
    cards = "\n".join(
        _finding(each, result) for each in result.findings if each.severity == severity
    )
    heading = f'<h2>{severity.title()}s</h2><p class="quiet">{_MEANINGS[severity]}</p>'
    return cards and f'<section id="{severity}">{heading}{cards}</section>'


def _finding(finding: Finding, result: Audit) -> str:
    rows = [
        f"{_link(each.url, result)} <span>{escape(shortened(each.detail, result))}</span>"
        for each in finding.examples
    ]
    first, rest = rows[:_FIRST_ROWS], rows[_FIRST_ROWS:]
    body = f'<ul class="urls">{_each("li", first)}</ul>' if first else ""
    if rest:
        label = f"{len(rest):,} more"
        label += f" (the first {len(rows):,} of {finding.count:,})" * (finding.count > len(rows))
        more = f'<ul class="urls">{_each("li", rest)}</ul>'
        body += f"<details><summary>{label}</summary>{more}</details>"
    return (
        f'<article class="card finding {finding.severity}" id="{finding.check}">'
        f'<h3>{_text(finding.title)} <span class="badge">{counted(finding.count, "URL")}</span>'
        f"<code>{finding.check}</code></h3>"
        f"<p><b>Fix:</b> {_text(finding.fix)}</p>{body}</article>"
    )


def _passed(result: Audit) -> str:
    items = _each("li", (_text(CHECKS[name].title) for name in result.passed))
    heading = '<h2>Checks passed</h2><p class="quiet">None of these faults was found.</p>'
    return items and f'<section id="good">{heading}<ul class="card passed">{items}</ul></section>'
