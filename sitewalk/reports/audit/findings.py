"""What an audit gives back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from sitewalk.errors import UsageError
from sitewalk.gaps import Gap
from sitewalk.reports.findings import SEVERITIES, Affected, Finding, Severity

NO_SUBJECT = "the site has no "
"""How each reason in `not_applicable` starts."""
FINDING_COLUMNS = ("severity", "check", "url", "detail", "page")


def at_least(level: str) -> tuple[Severity, ...]:
    """Return a severity and the worse ones."""
    if level not in SEVERITIES:
        raise UsageError(f"{level!r} is not a severity: expected {', '.join(SEVERITIES)}")
    return SEVERITIES[: SEVERITIES.index(level) + 1]


def finding_rows(finding: Finding, urls: Iterable[Affected]) -> Iterator[tuple[str, ...]]:
    """Yield a row of FINDING_COLUMNS for each URL, and each page to edit for it."""
    for each in urls:
        for page in each.to_edit:
            yield finding.severity, finding.check, each.url, each.detail, page


class Overview(Struct, frozen=True, kw_only=True):
    """The site in figures. Each mapping counts URLs, and is in the order to show."""

    urls: int
    html_pages: int
    """2xx HTML: the pages that the on-page checks read."""
    indexable: int
    by_status: dict[str, int]
    """`2xx` to `5xx`, and `failed` where no answer came."""
    by_depth: dict[str, int]
    """HTML pages by clicks from a seed."""
    by_words: dict[str, int]
    """HTML pages by the words in their main content."""
    schema_types: dict[str, int]
    most_linked: dict[str, int]
    """Up to ten URLs, each with the number of pages that link to it."""


class Audit(Struct, frozen=True, kw_only=True):
    """The findings of one crawl, its overview, and the checks that could not run."""

    seeds: list[str]
    crawled_at: str
    overview: Overview
    findings: list[Finding]
    """The worst first, and then the most common."""
    passed: list[str]
    """The checks that ran and found nothing, in a crawl that read every page."""
    not_run: dict[str, str]
    """The checks that this crawl cannot answer, each with the reason."""
    notes: list[str]
    """Whatever else limits the audit, in sentences."""
    gaps: list[Gap] = []
    """What the crawl did not see."""
    inconclusive: list[str] = []
    """The checks that found nothing, in a crawl whose gaps may hide something."""
    not_applicable: dict[str, str] = {}
    """The checks that had nothing to look at, each with what the site has none of."""
    thresholds: dict[str, float] = {}
    """By check, those that the user set."""

    def fails(self, level: str = "error") -> bool:
        """Whether any finding is of this severity, or a worse one."""
        failing = at_least(level)
        return any(finding.severity in failing for finding in self.findings)

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return plain
