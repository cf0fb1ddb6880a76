"""An audit as one HTML page that needs no other file, no script and no network."""

from __future__ import annotations

from collections.abc import Mapping

from sitewalk.reports.audit.findings import SEVERITIES, Audit, Finding
from sitewalk.reports.audit.terminal import (
    NO_ANSWER,
    limits,
    passed_titles,
    site_name,
    statuses,
    tally,
)
from sitewalk.reports.charts import STATUS_TONES, bar_chart
from sitewalk.reports.htmlpage import html_page, link, linked, tagged, text, tiles, url_list
from sitewalk.safetext import counted
from sitewalk.standards.urls import origin_of

_MEANINGS = {
    "error": "Broken for visitors or search engines. Fix these first.",
    "warning": "Likely to cost visits or ranking.",
    "notice": "Worth a look. Some may be just as intended.",
}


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
    return html_page("Site audit", site_name(result), scope, sections)


def _origin(result: Audit) -> str:
    return origin_of(result.seeds[0]) if result.seeds else ""


def _tiles(result: Audit) -> str:
    counts: list[tuple[str, int, str, str]] = [
        (name, count, name if count == 1 else f"{name}s", name)
        for name in SEVERITIES
        for count in [tally(result)[name]]
    ]
    passed = len(result.passed)
    return tiles([*counts, ("good", passed, f"check{'' if passed == 1 else 's'} passed", "good")])


def _limits(result: Audit) -> str:
    items = tagged("li", (linked(line, _origin(result)) for line in limits(result)))
    return items and f'<aside class="card"><h2>Limits of this audit</h2><ul>{items}</ul></aside>'


def _summary(result: Audit) -> str:
    if not result.findings:
        return '<section><h2>Findings</h2><p class="card">The checks found nothing.</p></section>'
    most = max(result.overview.urls, *(finding.count for finding in result.findings))
    rows = (
        f'<td><span class="badge {each.severity}">{each.severity}</span></td>'
        f'<td><a href="#{each.check}">{text(each.title)}</a></td>'
        f'<td class="number">{each.count:,}</td>'
        f'<td class="share {each.severity}"><span><i style="width:{each.count / most:.1%}"></i>'
        "</span></td>"
        for each in result.findings
    )
    head = '<th>Severity<th>Finding<th class="number">URLs<th class="share">Share of the site'
    table = f'<table class="summary"><thead><tr>{head}</thead>{tagged("tr", rows)}</table>'
    return f'<section><h2>Findings</h2><div class="card">{table}</div></section>'


def _charts(result: Audit) -> str:
    overview = result.overview
    charts: dict[str, tuple[Mapping[str, int], Mapping[str, str]]] = {
        "URLs by status": (statuses(result), {**STATUS_TONES, NO_ANSWER: "error"}),
        "Pages by words of main content": (overview.by_words, {}),
        "Pages by JSON-LD type": (dict(list(overview.schema_types.items())[:10]), {}),
        "Pages by clicks from the start": (overview.by_depth, {"no path": "warning"}),
    }
    cards = {title: bar_chart(title, *chart) for title, chart in charts.items()}
    rows = (
        f'<td>{link(url, _origin(result))}</td><td class="number">{count:,}</td>'
        for url, count in overview.most_linked.items()
    )
    table = tagged("tr", rows)
    cards["Pages with the most links to them"] = table and f"<table>{table}</table>"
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
    urls = [(each.url, each.detail) for each in finding.examples]
    body = url_list(urls, finding.count, _origin(result))
    return (
        f'<article class="card finding {finding.severity}" id="{finding.check}">'
        f'<h3>{text(finding.title)} <span class="badge">{counted(finding.count, "URL")}</span>'
        f"<code>{finding.check}</code></h3>"
        f"<p><b>Fix:</b> {text(finding.fix)}</p>{body}</article>"
    )


def _passed(result: Audit) -> str:
    items = tagged("li", map(text, passed_titles(result)))
    heading = '<h2>Checks passed</h2><p class="quiet">None of these faults was found.</p>'
    return items and f'<section id="good">{heading}<ul class="card passed">{items}</ul></section>'
