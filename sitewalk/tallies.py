"""What trap detection keeps of each family of URLs. The frontier counts, and the store saves."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct, field

FamilyKind = Literal["query", "path", "date", "subdomain"]


class Tally(Struct, array_like=True, gc=False):
    """What some of a family's pages have yielded."""

    fruitful: int = 0
    streak: int = 0
    """The latest pages in a row that had nothing new."""
    cut_at: int = 0
    """The streak when it last had a URL skipped."""


class Family(Struct, omit_defaults=True):
    """One path's query variants or dates, an origin's growing paths, or a domain's subdomains."""

    kind: FamilyKind
    root: str
    """The URL less its query, the URL with `{year}/{month}` in it, the origin, or the domain."""
    fetched: int = 0
    fruitless: int = 0
    good_run: int = 0
    """Pages that were weighed since the last fruitless one."""
    overall: Tally = field(default_factory=Tally)
    """For a query, the URLs that only combine values which were fetched before."""
    values: dict[str, Tally] = {}
    """By parameter, the URLs that bring a new value of it."""
    shapes: dict[str, Tally] = {}
    """The combinations again, by the names that they have."""
    words: list[str] = []
    """The folders that a path grows by, or the host that first led to the subdomains."""

    @property
    def name(self) -> str:
        return family_name(self.kind, self.root)

    @property
    def cut_after(self) -> int:
        """0 if nothing was cut."""
        return max(tally.cut_at for tally in (self.overall, *self.values.values()))


def family_name(kind: FamilyKind, root: str) -> str:
    names = {"query": "{}?*", "path": "{}/*/*/…", "date": "{}", "subdomain": "*.{}"}
    return names[kind].format(root)
