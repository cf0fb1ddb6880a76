"""The families of URLs that trap detection cut."""

from __future__ import annotations

import shlex

from msgspec import Struct

from sitewalk.safetext import printable
from sitewalk.store.notes import Topic
from sitewalk.store.reader import Store

_MAX_SHOWN = 8


class Cut(Struct, frozen=True):
    """How a family stood when a URL of it was last skipped."""

    fetched: int
    fruitless: int
    flags: list[str]


CUTS = Topic("trap_cuts", Cut)
"""By the family's name."""


class Trap(Struct, frozen=True, kw_only=True):
    """A family of URLs that was cut because it had stopped yielding."""

    name: str
    """Such as `example.com/list?sort=*`. It is the `detail` of the URLs that were skipped."""
    fetched: int
    fruitless: int
    """Fetched pages that showed nothing new."""
    skipped: int
    flags: list[str]
    """Command-line words that would keep the family out of another crawl."""
    evidence: str = "the site had used up its tries for such URLs, and more may lie behind them"

    def __str__(self) -> str:
        return printable(
            f"{self.name}: {self.fetched:,} fetched, {self.fruitless:,} with nothing new, "
            f"{self.skipped:,} not followed; to leave it out: {shlex.join(self.flags)}"
        )


def traps_of(store: Store) -> list[Trap]:
    """Return the families that have skipped URLs, the largest first."""
    if not store.stats.by_skip_reason.get("trap"):
        return []
    sql = """SELECT detail, count(*) FROM urls WHERE state = 'skipped' AND reason = 'trap'
        GROUP BY detail ORDER BY 2 DESC, 1"""
    cuts = store.all(CUTS)
    return [
        Trap(name=name, fetched=cut.fetched, fruitless=cut.fruitless, skipped=n, flags=cut.flags)
        for name, n in store.db.rows(sql)
        if (cut := cuts.get(name))
    ]


def trap_notes(store: Store, undone: str) -> list[str]:
    """Return a report's sentence for each family. `undone` is such as `Not checked`."""
    traps = traps_of(store)
    notes = [f"{undone}, as endless (--follow-traps fetches it): {trap}" for trap in traps]
    if len(notes) > _MAX_SHOWN:
        notes[_MAX_SHOWN:] = [f"{undone}: {len(notes) - _MAX_SHOWN:,} more endless families."]
    return notes


def trap_lines(traps: list[Trap]) -> list[str]:
    """Return the lines for the end of a crawl's summary."""
    if not traps:
        return []
    lines = [f"  {trap}" for trap in traps[:_MAX_SHOWN]]
    if len(traps) > _MAX_SHOWN:
        lines.append(f"  and {len(traps) - _MAX_SHOWN:,} more")
    heading = "Cut as endless, and more may lie behind them (--follow-traps fetches them):"
    return [heading, *lines]
