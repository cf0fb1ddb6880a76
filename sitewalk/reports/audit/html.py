"""An audit as one HTML page for a client. Its layout is in `report.html`.

Its reader has no command line, so its prose names no flag and no check's id.
"""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Iterator
from datetime import date
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from sitewalk.errors import UsageError
from sitewalk.reports.audit.findings import Audit
from sitewalk.reports.audit.settings import AuditSettings
from sitewalk.reports.audit.terminal import (
    NO_ANSWER,
    passed_titles,
    reasons_not_run,
    site_name,
    statuses,
    tally,
)
from sitewalk.reports.breakdown import Breakdown
from sitewalk.reports.charts import STATUS_TONES, bar_chart
from sitewalk.reports.findings import Finding, worst_first
from sitewalk.reports.htmlpage import render
from sitewalk.reports.wording import describe, without_flags
from sitewalk.standards.urls import origin_of

_SCHEMA_TYPES = 10
_FIX_FIRST = 3
_MAX_LOGO_BYTES = 2 * 1024**2
_IMAGE_TYPES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8",
    "image/webp": rb"RIFF....WEBP",
    "image/svg+xml": rb".{0,2000}?<svg[\s>]",
}
"""How a file of each type starts. In an `img`, an SVG runs no script and loads nothing."""
_COMMAND_ADVICE = re.compile(r" \((?:see sitewalk|crawl) [^()]*\)")


def to_html(
    audit: Audit,
    settings: AuditSettings,
    *,
    breakdown: Breakdown,
    is_against_baseline: bool = False,
    title: str | None = None,
    logo: str | None = None,
) -> str:
    """`logo` is what `read_logo` gave."""
    audit = replace(audit, findings=sorted(audit.findings, key=_widest_first))
    origin = origin_of(audit.seeds[0]) if audit.seeds else ""
    serious = [finding for finding in audit.findings if finding.severity != "notice"]
    return render(
        "audit/report.html",
        audit=audit,
        title=title,
        logo=logo,
        site_name=site_name(audit),
        origin=origin,
        crawled_on=_day(audit.crawled_at),
        is_against_baseline=is_against_baseline,
        tally=tally(audit),
        whole=breakdown.whole(),
        fix_first=(serious or audit.findings)[:_FIX_FIRST],
        breakdowns={"Folder": breakdown.by_folder(origin), "Language": breakdown.by_language()},
        gaps=[_sentence(describe(gap)) for gap in audit.gaps],
        limits=list(_limits(audit, settings)),
        charts=_charts(audit),
        passed=passed_titles(audit, settings),
    )


def read_logo(path: str) -> str:
    """Return an image file as a `data:` URL, so that the report needs no other file."""
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(_MAX_LOGO_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read the logo {path}: {error.strerror}") from None
    if len(data) > _MAX_LOGO_BYTES:
        raise UsageError(f"the logo {path} is over {_MAX_LOGO_BYTES // 1024**2} MiB")
    for media_type, start in _IMAGE_TYPES.items():
        if re.match(start, data, re.S):
            return f"data:{media_type};base64,{b64encode(data).decode()}"
    raise UsageError(f"the logo {path} is not a PNG, JPEG, GIF, WebP or SVG image")


def _widest_first(finding: Finding) -> tuple[int, ...]:
    """Sort as elsewhere, but count pages: one dead stylesheet is on all of them."""
    return *worst_first(finding)[:-1], -(finding.page_count or finding.count)


def _day(timestamp: str) -> str:
    if not timestamp:
        return "an unknown day"
    day = date.fromisoformat(timestamp[:10])
    return f"{day.day} {day:%B %Y}"


def _limits(audit: Audit, settings: AuditSettings) -> Iterator[tuple[str, list[str]]]:
    """Yield what else the audit could not look at, each with the titles of its checks."""
    for reason, names in reasons_not_run(audit).items():
        yield _sentence(f"not checked, as {reason}"), [settings.check(x).title for x in names]
    for note in audit.notes:
        name, _, rest = note.partition(" ")
        if name in settings.checks:
            note = f"“{settings.check(name).title}” {rest}"
        yield _sentence(note), []


def _sentence(message: str) -> str:
    plain = _COMMAND_ADVICE.sub("", without_flags(message.removesuffix(".")))
    return f"{plain[:1].upper()}{plain[1:]}."


def _charts(audit: Audit) -> dict[str, str]:
    """Return each chart that has something to show, by its title."""
    overview = audit.overview
    schema_types = dict(islice(overview.schema_types.items(), _SCHEMA_TYPES))
    charts = (
        ("URLs by status", statuses(audit), {**STATUS_TONES, NO_ANSWER: "error"}),
        ("Pages by words of main content", overview.by_words, None),
        ("Pages by type of structured data", schema_types, None),
        ("Pages by clicks from the start", overview.by_depth, {"no path": "warning"}),
    )
    return {title: bar_chart(title, counts, tones) for title, counts, tones in charts if counts}
