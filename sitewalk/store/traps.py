"""The families of URLs that trap detection watched, and those that it cut."""

from __future__ import annotations

import re
import shlex

from msgspec import Struct

from sitewalk.safetext import counted, printable
from sitewalk.standards.urls import target_of
from sitewalk.store.notes import Topic
from sitewalk.store.reader import Store
from sitewalk.tallies import Family, FamilyKind

FAMILIES = Topic("trap_families", Family)
MARKS = Topic("trap_marks", list[int])
_MAX_SHOWN = 20


class Trap(Struct, frozen=True, kw_only=True):
    """A family of URLs that was cut because it had stopped yielding."""

    name: str
    """Such as `https://example.com/list?*`. It is the `detail` of the URLs that were skipped."""
    kind: FamilyKind
    fetched: int
    fruitless: int
    """Fetched pages with no new text and no new link out of the family."""
    skipped: int
    evidence: str
    flags: list[str]
    """Command-line words that would keep the family out of another crawl."""

    def __str__(self) -> str:
        return printable(
            f"{self.name}: {self.fetched:,} fetched, {self.fruitless:,} with nothing new, "
            f"{self.skipped:,} skipped; to leave it out: {shlex.join(self.flags)}"
        )


def traps_of(store: Store) -> list[Trap]:
    """Return the families that have skipped URLs, the largest first."""
    if not store.stats.by_skip_reason.get("trap"):
        return []
    sql = """SELECT detail, count(*) FROM urls WHERE state = 'skipped' AND reason = 'trap'
        GROUP BY detail ORDER BY 2 DESC, 1"""
    traps = []
    for name, skipped in store.db.rows(sql):
        if family := store.get(FAMILIES[name]):
            traps.append(describe(family, skipped))
    return traps


def describe(family: Family, skipped: int) -> Trap:
    return Trap(
        name=family.name,
        kind=family.kind,
        fetched=family.fetched,
        fruitless=family.fruitless,
        skipped=skipped,
        evidence=evidence_in_words(family),
        flags=_flags(family),
    )


def evidence_in_words(family: Family) -> str:
    which = {
        "query": "that only combine known values",
        "path": "whose links make the path repeat itself",
        "date": "with a new date in the path",
        "subdomain": "on its subdomains",
    }[family.kind]
    tallies = {which: family.overall}
    for name, each in family.values.items():
        tallies[f"with a new value of {name}" if name else "with a new query"] = each
    runs = [
        f"{counted(tally.cut_at, 'page')} in a row {what}"
        for what, tally in tallies.items()
        if tally.cut_at
    ]
    return f"{', and '.join(runs)} had no new text and no new link out of the family"


def _flags(family: Family) -> list[str]:
    words = "|".join(map(re.escape, family.words))
    if family.kind == "path":
        return ["--exclude", f"re:/({words})/({words})/"]
    if family.kind == "date":
        parts = re.split(r"\{(?:year|month|day)\}", family.root)
        return ["--exclude", "re:^" + r"\d+".join(map(re.escape, parts)) + "$"]
    if family.kind == "subdomain":
        return ["--exclude", rf"re:^https?://(?!({words})[:/])[^/]+\.{re.escape(family.root)}[:/]"]
    path = target_of(family.root)
    flags = []
    if family.overall.cut_at:
        plain = re.sub(r"[\[*]", r"[\g<0>]", path)
        flags += ["--exclude", f"glob:{plain}[?]*&*"]
    for name, tally in family.values.items():
        if not tally.cut_at:
            continue
        if not name:
            flags += ["--exclude", f"{family.root}?"]
        elif tally.fruitful <= 1 and not name.startswith("-"):
            flags += ["--ignore-param", name]
        else:
            flags += ["--exclude", rf"re:{re.escape(path)}\?(.*&)?{re.escape(name)}="]
    return flags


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
    return ["Cut as endless (--follow-traps fetches them):", *lines]
