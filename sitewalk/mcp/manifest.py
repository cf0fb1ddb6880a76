"""A manifest as the tools read it, whether its file is a sitewalk store or JSON."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from sitewalk.errors import UsageError
from sitewalk.formats.manifest import Json, details, is_captured
from sitewalk.importers.manifest import Listed, load, parse_manifest
from sitewalk.mcp.folder import Folder, is_sqlite
from sitewalk.reports.audit import Facts, facts_of, page_faults
from sitewalk.reports.facts import PARTS
from sitewalk.store import Store, open_store
from sitewalk.tasks import Record


class Captured(NamedTuple):
    """A page that answered, other than with a redirect."""

    record: Record
    data: Json
    facts: Facts
    faults: dict[str, str]
    """The audit's checks that it fails, by name."""


def entry(page: Facts, **more: object) -> Json:
    """Return a page as an entry of a result's list."""
    return {"url": page.url, "title": page.title, **more}


@dataclass(frozen=True)
class Manifest:
    """The pages or URLs of one saved file."""

    name: str
    source: str
    """`crawl`, `sitemap` or `discovery`."""
    crawl: Store | None = None
    listed: list[Listed] = field(default_factory=list)
    domain: str | None = None

    @property
    def store(self) -> Store:
        if self.crawl is None:
            raise UsageError(f"{self.name} is a {self.source} manifest: give one that crawl saved")
        return self.crawl

    def pages(self, *parts: str) -> Iterator[Captured]:
        for record in self.store.records(parts=(*PARTS, *parts)):
            if is_captured(record):
                facts = facts_of(record, self.store.rules)
                yield Captured(
                    record, details(record), facts, page_faults(facts, judges_noindex=True)
                )

    def require(self, part: str) -> None:
        """Refuse a manifest that lacks a part, so that missing data never reads as a clean site."""
        if part not in self.store.contents:
            raise UsageError(
                f"{self.name} holds no {part.removeprefix('data:')} data: "
                "make a new manifest with the crawl tool"
            )


@contextmanager
def open_manifest(folder: Folder, name: str) -> Iterator[Manifest]:
    path = folder.existing(name)
    if is_sqlite(path):
        with open_store(path) as store:
            store.name = name
            yield Manifest(name, "crawl", store)
        return
    parsed = parse_manifest(folder.read(name), name)
    if parsed.meta.source == "crawl":
        with load(parsed) as store:
            store.name = name
            yield Manifest(name, "crawl", store)
    else:
        listed = parsed.urls + parsed.results
        yield Manifest(name, parsed.meta.source, None, listed, parsed.meta.domain)
