"""An audit as one HTML page. Its layout is in `report.html`."""

from __future__ import annotations

from itertools import islice

from sitewalk.reports.audit.findings import Audit
from sitewalk.reports.audit.settings import AuditSettings
from sitewalk.reports.audit.terminal import (
    NO_ANSWER,
    gap_lines,
    limits,
    passed_titles,
    site_name,
    statuses,
    tally,
)
from sitewalk.reports.charts import STATUS_TONES, bar_chart
from sitewalk.reports.htmlpage import render
from sitewalk.standards.urls import origin_of

_SCHEMA_TYPES = 10


def to_html(audit: Audit, settings: AuditSettings) -> str:
    return render(
        "audit/report.html",
        audit=audit,
        site_name=site_name(audit),
        origin=origin_of(audit.seeds[0]) if audit.seeds else "",
        tally=tally(audit),
        limits=[*gap_lines(audit), *limits(audit)],
        charts=_charts(audit),
        passed=passed_titles(audit, settings),
    )


def _charts(audit: Audit) -> dict[str, str]:
    """Return each chart that has something to show, by its title."""
    overview = audit.overview
    schema_types = dict(islice(overview.schema_types.items(), _SCHEMA_TYPES))
    charts = (
        ("URLs by status", statuses(audit), {**STATUS_TONES, NO_ANSWER: "error"}),
        ("Pages by words of main content", overview.by_words, None),
        ("Pages by JSON-LD type", schema_types, None),
        ("Pages by clicks from the start", overview.by_depth, {"no path": "warning"}),
    )
    return {title: bar_chart(title, counts, tones) for title, counts, tones in charts if counts}
