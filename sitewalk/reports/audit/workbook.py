"""An audit as a workbook: a summary, every finding, and the site's tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import IO, Any

from sitewalk.formats.xlsx import Heading, workbook
from sitewalk.reports.audit import audit_site
from sitewalk.reports.audit.findings import FINDING_COLUMNS, Audit, finding_rows
from sitewalk.reports.audit.settings import DEFAULTS, AuditSettings
from sitewalk.reports.audit.terminal import gap_lines, limits, passed_titles, site_name, statuses
from sitewalk.reports.site import SiteModel
from sitewalk.reports.tables import TABLES

_WIDTHS = (18, 62, 9, 24, 78, 78)


def write_workbook(
    site: SiteModel,
    file: IO[bytes],
    result: Audit | None = None,
    settings: AuditSettings = DEFAULTS,
) -> None:
    """`result` is the site's audit; by default, that of every check, with every URL."""
    result = result or audit_site(site, examples=None)
    lacks = {name: lack for name, table in TABLES.items() if (lack := table.lack(site))}
    findings = (
        (*row, each.title, each.fix)
        for each in result.findings
        for row in finding_rows(each, each.examples)
    )
    with workbook(file) as book:
        book.add_page("Summary", _summary(result, lacks, settings), _WIDTHS)
        book.add_table("Findings", (*FINDING_COLUMNS, "finding", "fix"), findings)
        for name, table in TABLES.items():
            if name not in lacks:
                book.add_table(name.replace("-", " ").capitalize(), table.columns, table.rows(site))


def _summary(
    result: Audit, lacks: dict[str, str], settings: AuditSettings
) -> Iterator[Sequence[Any]]:
    overview = result.overview
    yield Heading(("Site audit", site_name(result)))
    yield "Crawled", result.crawled_at[:10]
    yield from (("Gap", line) for line in gap_lines(result))
    yield "URLs", overview.urls
    yield from ((f"  {status}", count) for status, count in statuses(result).items())
    yield "HTML pages", overview.html_pages
    yield "  indexable", overview.indexable
    yield ()
    yield Heading(("Severity", "Finding", "URLs", "Check", "Fix", "Why it matters"))
    for each in result.findings:
        yield each.severity, each.title, each.count, each.check, each.fix, each.why
    if not result.findings:
        yield None, "The checks found nothing."
    lines = [*limits(result), *(f"No sheet of {name}, as {why}." for name, why in lacks.items())]
    if any(each.count > len(each.examples) for each in result.findings):
        lines.append("The Findings sheet lists only some of the URLs (--examples).")
    for heading, texts in (
        (("Limits", "What this audit did not look at"), lines),
        (("Checks passed", "None of these faults was found"), passed_titles(result, settings)),
    ):
        if texts:
            yield ()
            yield Heading(heading)
            yield from ((None, text) for text in texts)
