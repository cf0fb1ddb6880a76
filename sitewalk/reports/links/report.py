"""What a link check is asked for, and what it finds."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sitewalk.extract.links import LINK_ATTRIBUTES, PAGING_RELS
from sitewalk.gaps import Gap
from sitewalk.reports.ci.baseline import page_key
from sitewalk.reports.ci.formats import Rule
from sitewalk.reports.findings import Comparison, Severity
from sitewalk.store.coverage import OUTDATED

LINK_COLUMNS = (
    *("verdict", "url", "reason", "status", "redirects", "page", "line", "text", "kind"),
    *("file", "known"),
)
LINK_KINDS = (*LINK_ATTRIBUTES, *PAGING_RELS, "refresh", "sitemap")
"""The other kinds are assets."""

Failing = Literal["broken", "unverified"]
RULES = {
    "broken": Rule("broken_link", "Broken link", "Change the link, or bring back its target."),
    "unverified": Rule("unverified_link", "Unverified link", "Open the link in a browser."),
}


class LinkRules(Struct, frozen=True, kw_only=True):
    """Which links count."""

    external: bool = True
    assets: bool = True
    fragments: bool = True
    ignore: tuple[str, ...] = ()
    max_sources: int | None = None
    """How many places to keep for each target. All of them are counted."""
    external_fragments: bool = False
    soft_404: bool = True
    fail_on: Failing = "broken"

    def looks_at(self, target: LinkTarget) -> bool:
        """Whether a check by these rules would find a target of an earlier one."""
        if target.external and not self.external:
            return False
        is_asset = target.sources and all(each.kind not in LINK_KINDS for each in target.sources)
        if is_asset and not self.assets:
            return False
        if "#" in target.url:
            return self.fragments and (self.external_fragments or not target.external)
        return True


class Hop(Struct, frozen=True, gc=False):
    url: str
    status: int | None


class LinkSource(Struct, frozen=True, gc=False):
    """A place that holds a link."""

    page: str
    line: int | None
    text: str
    kind: str
    """The element, such as `a` or `img`; or `css` or `sitemap`."""
    file: str | None = None
    """The page's path, if it was read from a folder."""
    known: bool = False
    """The baseline has this target on this page."""


class LinkTarget(Struct, kw_only=True):
    """Something that is linked to, and is not known to work."""

    url: str
    """With its `#fragment`, when that is what is missing. An invalid URL is as it was written."""
    verdict: Failing
    reason: str
    status: int | None
    """At the end of any redirects."""
    external: bool
    redirects: list[Hop]
    """Every step from `url` to the end, or nothing when it does not redirect."""
    source_count: int = 0
    sources: list[LinkSource] = []
    unlisted: list[str] = []
    """A key for each page that `max_sources` left out, so that the report can be a baseline."""
    known: bool = False
    """The baseline has it, on all of its pages."""

    def add(self, source: LinkSource, most: int | None, key: str) -> None:
        self.source_count += 1
        if most is None or len(self.sources) < most:
            self.sources.append(source)
        elif self.unlisted[-1:] != [key]:
            self.unlisted.append(key)

    def mark_known(self, new_pages: Collection[str], most: int | None, site: str) -> None:
        """Mark the sources on other pages as known. The new ones are the first to be kept."""
        marked = [replace(each, known=each.page not in new_pages) for each in self.sources]
        self.known = not new_pages
        self.source_count = 0
        self.sources = []
        for source in sorted(marked, key=lambda each: each.known):
            self.add(source, most, page_key(site, source.page))


class LinkReport(Struct, kw_only=True):
    """The numbers count distinct URLs."""

    pages: int
    """Pages whose links were read."""
    ok: int
    ignored: int
    unchecked: int
    """Never requested. There is an entry in `incomplete` whenever there are any."""
    broken: list[LinkTarget]
    unverified: list[LinkTarget]
    incomplete: list[str]
    """Why there may be broken links that are not listed."""
    notes: list[str] = []
    gaps: list[Gap] = []
    """What the crawl did not see of the site. `incomplete` and `notes` word them."""
    site: str = ""
    """The first seed's origin, or a folder's base. A baseline's pages are relative to it."""
    fail_on: Failing = "broken"
    baseline: Comparison | None = None

    @property
    def targets(self) -> list[LinkTarget]:
        return [*self.broken, *self.unverified]

    @property
    def failures(self) -> list[LinkTarget]:
        """The targets that fail the check."""
        return [each for each in self.targets if self.fails_on(each) and not each.known]

    @property
    def passed(self) -> bool:
        return not (self.failures or self.incomplete)

    @property
    def verdict(self) -> str:
        """`Passed`, `Failed`, or `Passed in part` if the links on some pages were not read."""
        if not self.passed:
            return "Failed"
        is_whole = all(gap.code == OUTDATED for gap in self.gaps)
        return "Passed" if is_whole else "Passed in part"

    def fails_on(self, target: LinkTarget) -> bool:
        return target.verdict in ("broken", self.fail_on)

    def severity_of(self, target: LinkTarget) -> Severity:
        return "error" if self.fails_on(target) else "warning"

    def to_dict(self) -> dict[str, Any]:
        return {"passed": self.passed, **msgspec.json.decode(msgspec.json.encode(self))}


def link_rows(report: LinkReport) -> Iterator[tuple[Any, ...]]:
    """A row of LINK_COLUMNS for each place that holds a bad link."""
    for each in report.targets:
        chain = " -> ".join(hop.url for hop in each.redirects)
        head = each.verdict, each.url, each.reason, each.status, chain
        for source in each.sources:
            yield (
                *head,
                source.page,
                source.line,
                source.text,
                source.kind,
                source.file,
                source.known,
            )
        if not each.sources:
            yield *head, None, None, None, None, None, each.known
