"""What `diff` gives back: a row for each page, and the same changes told once each."""

from __future__ import annotations

from typing import Any

import msgspec
from msgspec import Struct

from sitewalk.formats.row_changes import RowChange
from sitewalk.gaps import Gap
from sitewalk.jsonable import as_json
from sitewalk.reports.audit.findings import at_least
from sitewalk.reports.diff.lines import Edit, as_edits
from sitewalk.reports.findings import Finding, Severity
from sitewalk.reports.pairing import Confidence

PAGE_FIELDS = (
    *("indexable", "status", "error", "redirect_to", "canonical", "robots", "hreflang", "title"),
    *("description", "h1", "schema_types", "content_type", "size", "hash"),
)
"""What is compared of a page, the most harmful to change first."""
RESOURCES = ("robots_txt", "sitemaps", "assets")
FIELDS = (*PAGE_FIELDS, "text", "added", "removed", "moved", *RESOURCES, "findings", "rows")
"""What `--fields` chooses from."""


class DiffPage(Struct, frozen=True, gc=False):
    """A page that only one of the crawls has."""

    url: str
    status: int | None
    title: str | None
    blocked: bool = False
    """robots.txt kept the other crawl from it."""


class PageMove(Struct, frozen=True, gc=False):
    """A page that the later crawl has at another URL."""

    old: str
    new: str
    confidence: Confidence
    reason: str
    redirects: bool | None
    """Whether the old URL leads to the new one for good. None if it was not requested."""


class ResourceChange(Struct, frozen=True):
    """A change to what is not a page: a robots.txt, a sitemap, an entry of one, or an asset."""

    kind: str
    """One of RESOURCES."""
    url: str
    field: str
    old: Any
    new: Any


class PageChange(Struct, frozen=True, kw_only=True):
    """A page that both crawls have, and that differs."""

    url: str
    fields: dict[str, tuple[Any, Any]]
    """Old and new, for those of PAGE_FIELDS that differ."""
    lines: list[str]
    """Lines of its text, each starting with `-` or `+`."""
    line_count: int
    """How many lines changed, which may be more than are listed."""
    replaced: list[int] = []
    """The index of each line that was edited in place, and so is followed by its new form."""
    reason: str | None = None
    """Why it is not indexable now, if it is not."""
    dead_end: str | None = None
    """How its redirects now end, if it worked before and they end in a failure."""

    @property
    def edits(self) -> list[Edit]:
        return as_edits(self.lines, self.replaced)


class ChangeGroup(Struct, frozen=True, kw_only=True):
    """One change, however many pages it is on."""

    kind: str
    """One of FIELDS, or `blocked`, or `page` for all that changed on one page alone."""
    summary: str
    urls: list[str]
    details: list[str] = []
    """Fields, as `title: "Old" -> "New"`."""
    lines: list[str] = []
    """Lines of text, each starting with `-` or `+`."""
    line_count: int = 0
    replaced: list[int] = []
    harmful: bool = False
    """It takes pages out of search results, or breaks them."""
    severity: Severity = "notice"
    """`error` if it is harmful, and `warning` if it changes what search engines are told."""

    @property
    def edits(self) -> list[Edit]:
        return as_edits(self.lines, self.replaced)

    @property
    def names_its_page(self) -> bool:
        """Whether the summary says all that `urls` does."""
        return len(self.urls) <= 1 and all(url in self.summary for url in self.urls)


class Diff(Struct, kw_only=True):
    """What changed between two crawls."""

    added: list[DiffPage] = []
    removed: list[DiffPage] = []
    """Pages that nothing links to any more, by a crawl that read all that could."""
    unreached: list[DiffPage] = []
    """The other pages that only the earlier crawl has. They may still be there."""
    moved: list[PageMove] = []
    """They are neither added nor removed. One that also differs is in `changed`, by its new URL."""
    changed: list[PageChange] = []
    """The most harmful first, and then by URL."""
    resources: list[ResourceChange] = []
    unchanged: int = 0
    uncompared: int = 0
    """Pages that one crawl knows and did not read: still queued, imported, or failing as before."""
    old_gaps: list[Gap] = []
    gaps: list[Gap] = []
    """What the later crawl did not see."""
    notes: list[str] = []
    """What limits the comparison, the gaps first."""
    groups: list[ChangeGroup] = []
    """Each change once, the most harmful first."""
    new_findings: list[Finding] = []
    """The audit's findings, each with every URL that only the later crawl has it on."""
    fixed_findings: list[Finding] = []
    rows: list[RowChange] = []
    """The scraped rows, or handlers' items, that are new, changed or gone."""
    uncompared_rows: int = 0
    """Those that may be on pages which the later crawl missed."""

    @property
    def differs(self) -> bool:
        return bool(self.groups or self.new_findings)

    def fails(self, level: str = "error") -> bool:
        """Whether any change or new finding is of this severity, or a worse one."""
        failing = at_least(level)
        severities = [group.severity for group in self.groups]
        severities += [finding.severity for finding in self.new_findings]
        return any(severity in failing for severity in severities)

    @property
    def is_incomplete(self) -> bool:
        """Whether it may have missed a change, other than by a limit that both crawls had."""
        if self.uncompared or self.unreached or self.uncompared_rows:
            return True
        return not all(gap.is_limit for gap in (*self.old_gaps, *self.gaps))

    def to_dict(self) -> dict[str, Any]:
        row: dict[str, Any] = msgspec.json.decode(as_json(self))
        return row
