"""What a link check is asked for, and what it finds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct

LINK_COLUMNS = ("verdict", "url", "reason", "status", "redirects", "page", "line", "text", "kind")


class LinkRules(Struct, frozen=True, kw_only=True):
    """Which links count."""

    external: bool = True
    assets: bool = True
    fragments: bool = True
    ignore: tuple[str, ...] = ()
    max_sources: int | None = None
    """How many places to keep for each target. All of them are counted."""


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


class LinkTarget(Struct, kw_only=True):
    """Something that is linked to, and is not known to work."""

    url: str
    """With its `#fragment`, when that is what is missing. An invalid URL is as it was written."""
    verdict: Literal["broken", "unverified"]
    reason: str
    status: int | None
    """At the end of any redirects."""
    external: bool
    redirects: list[Hop]
    """Every step from `url` to the end, or nothing when it does not redirect."""
    source_count: int = 0
    sources: list[LinkSource] = []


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

    @property
    def passed(self) -> bool:
        return not (self.broken or self.incomplete)

    def to_dict(self) -> dict[str, Any]:
        return {"passed": self.passed, **msgspec.to_builtins(self)}


def link_rows(report: LinkReport) -> Iterator[tuple[Any, ...]]:
    """A row of LINK_COLUMNS for each place that holds a bad link."""
    for each in (*report.broken, *report.unverified):
        chain = " -> ".join(hop.url for hop in each.redirects)
        head = each.verdict, each.url, each.reason, each.status, chain
        for source in each.sources:
            yield *head, source.page, source.line, source.text, source.kind
        if not each.sources:
            yield *head, None, None, None, None
