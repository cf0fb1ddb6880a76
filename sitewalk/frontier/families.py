"""Trap detection: URLs are grouped into families, and each family is judged by what it yields.

A page is fruitless if it has no text and no link out that its family has not had before. A site
is endless only if fruitless pages lead to more of them. So a streak of fruitless pages cuts the
links that such pages have, and spares those of pages that had something to say.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from sitewalk.frontier.evidence import (
    MAX_MARKS,
    Evidence,
    Pair,
    folders_of,
    mark,
    names_a_thing,
    pairs_of,
    repeats_in,
)
from sitewalk.frontier.marks import Marks
from sitewalk.standards.domains import site_of
from sitewalk.standards.urls import host_of, hostname_of, origin_of
from sitewalk.tallies import Family, FamilyKind, Tally
from sitewalk.tasks import Task

DEMOTE_AFTER = 10
CUT_AFTER = 50
"""Fruitless pages in a row."""
MAX_FAMILIES = 5000
_MAX_TALLIES = 100
_MAX_WORDS = 20
_UNWATCHED = 8
"""A family's first pages are not weighed, since most families have no more."""
_TRUSTED_AFTER = 64
_SAMPLE = 16
"""After so many good pages in a row, one page in so many is weighed."""
_TRIES = 3
"""What a set of parameters may waste for each fruitful page that it has had."""
_OFFSET = re.compile("offset|start|skip|from", re.I)

Key = tuple[FamilyKind, str]


class Families:
    """Keeps each family's tallies, and says which URLs they speak against."""

    def __init__(self, saved: Iterable[Family] = (), marks: Marks | None = None) -> None:
        self.marks = Marks() if marks is None else marks
        self.changed: dict[Key, Family] = {}
        self.forgotten: list[Family] = []
        self._families = {(each.kind, each.root): each for each in saved}
        self._stalled = {key for key, each in self._families.items() if _has_stalled(each)}
        self._kinds = {kind for kind, _ in self._families}

    @property
    def any_stalled(self) -> bool:
        return bool(self._stalled)

    def may_hold(self, url: str) -> bool:
        """Whether a link to this could be cut, now or when its family has grown."""
        return "?" in url or bool(self._kinds - {"query"} or repeats_in(folders_of(url)))

    def join(self, task: Task) -> bool:
        """Count a task that is about to be fetched. Whether its page is to be weighed."""
        watched = False
        for key in self._keys(task):
            family = self._families[key] = self._families.pop(key, None) or self._new(key, task)
            if not task.attempts:
                family.fetched += 1
            if family.good_run >= _TRUSTED_AFTER:
                watched = watched or family.fetched % _SAMPLE == 0
            elif family.kind == "path" or family.fetched > _UNWATCHED:
                watched = True
        return watched

    def weigh(self, task: Task, evidence: Evidence | None) -> None:
        """Learn from a 2xx. With no evidence, its body was not read."""
        verdicts = set()
        for key in self._keys(task):
            if family := self._families.get(key):
                verdicts.add(self._weigh_in(family, task, evidence))
                self._touch(family)
        if "new" in verdicts:
            self._redeem(task)
        elif "distinct" in verdicts:
            self.marks.add([mark(f"thin {task.id}")])
        elif "fruitless" in verdicts:
            self.marks.add([mark(f"fruitless {task.id}")])

    def against(self, task: Task, patience: int) -> tuple[Family, list[Tally]] | None:
        """The family in which so many like this task were fruitless in a row, with its tallies."""
        for key in self._keys(task):
            if key in self._stalled:
                family = self._families[key]
                needed = DEMOTE_AFTER if self._comes_from_a_trap(task, family) else patience
                tallies = self._accusing(family, task, needed)
                if tallies and all(each.streak >= needed for each in tallies):
                    return family, tallies
        return None

    def cut(self, family: Family, tallies: list[Tally]) -> None:
        for tally in tallies:
            tally.cut_at = tally.streak
        self._touch(family)

    def _keys(self, task: Task) -> Iterator[Key]:
        url = task.url
        if "?" in url:
            yield "query", url.partition("?")[0]
        if url.count("/") > 4 and repeats_in(folders_of(url)):
            yield "path", origin_of(url)
        elif "path" in self._kinds and self._is_failing(key := ("path", origin_of(url))):
            yield key
        if task.parent and task.host != host_of(task.parent):
            hostname, before = hostname_of(url), hostname_of(task.parent)
            if hostname != before and hostname.count(".") > 1 and _is_sibling(hostname, before):
                yield "subdomain", site_of(hostname)
        elif "subdomain" in self._kinds and self._is_failing(
            key := ("subdomain", site_of(hostname_of(url)))
        ):
            yield key

    def _is_failing(self, key: Key) -> bool:
        """Then the pages that lead from one of its members to the next are weighed too."""
        family = self._families.get(key)
        return family is not None and family.fruitless > 0 and family.good_run < _TRUSTED_AFTER

    def _new(self, key: Key, task: Task) -> Family:
        if len(self._families) >= MAX_FAMILIES:
            oldest = next(iter(self._families))
            self._stalled.discard(oldest)
            self.changed.pop(oldest, None)
            family = self._families.pop(oldest)
            if family.good_run or family.fruitless:  # otherwise it was never saved
                self.forgotten.append(family)
        self._kinds.add(key[0])
        words = [hostname_of(task.parent)] if key[0] == "subdomain" and task.parent else []
        return Family(*key, words=words)

    def _touch(self, family: Family) -> None:
        key = family.kind, family.root
        self.changed[key] = family
        (self._stalled.add if _has_stalled(family) else self._stalled.discard)(key)

    def _weigh_in(self, family: Family, task: Task, evidence: Evidence | None) -> str | None:
        """`new`, `distinct` (it differs only by naming its new value), `fruitless`, or None."""
        verdict = self._verdict(family, task, evidence)
        tallies = [family.overall]
        if family.kind == "query":
            pairs = pairs_of(task.url)
            if novel := self._novel(family, pairs):
                tallies = [_tally(family.values, name) for name in dict(novel)]
            else:
                tallies.append(_tally(family.shapes, _shape(pairs)))
            self.marks.add(_value_mark(family, pair) for pair in pairs)
            is_distinct = evidence and self.marks.add([evidence.whole ^ mark(family.name)])
            if verdict == "fruitless" and is_distinct and _is_in_series(task, pairs, novel):
                verdict = "distinct"
        elif family.kind == "subdomain":
            self.marks.add([mark(f"host {task.host}")])
        elif verdict == "fruitless":
            repeated = (name for name, n in Counter(folders_of(task.url)).items() if n > 1)
            family.words = list(dict.fromkeys([*family.words, *repeated]))[:_MAX_WORDS]
        family.good_run = 0 if verdict == "fruitless" else family.good_run + 1
        if verdict == "fruitless":
            family.fruitless += 1
            for tally in tallies:
                tally.streak += 1
        elif verdict:
            for tally in tallies:
                tally.fruitful, tally.streak = tally.fruitful + 1, 0
        return verdict

    def _verdict(self, family: Family, task: Task, evidence: Evidence | None) -> str | None:
        if evidence is None:  # such as the CSV of a table: it is as good as the page that offers it
            inherits = family.kind == "query" and self._is_fruitless(task.parent_id)
            return "fruitless" if inherits else None
        if family.kind == "path" and not evidence.grows:
            return None
        salt = mark(family.name)
        if len(evidence.marks) > MAX_MARKS or self.marks.add(m ^ salt for m in evidence.marks):
            return "new"
        return "fruitless"

    def _redeem(self, task: Task) -> None:
        """A page that led to something new was a link out after all, and so may be its like."""
        if not (task.parent and self._is_fruitless(task.parent_id)):
            return
        self.marks.add([mark(f"redeemed {task.parent_id}")])
        if family := self._families.get(("query", task.parent.partition("?")[0])):
            pairs = pairs_of(task.parent)
            tallies = [family.values.get(name) for name, _ in pairs]
            if shape := family.shapes.get(_shape(pairs)):
                tallies += [shape, family.overall]
            for tally in filter(None, tallies):
                tally.fruitful, tally.streak = tally.fruitful + 1, 0
            self._touch(family)

    def _accusing(self, family: Family, task: Task, patience: int) -> list[Tally]:
        """The tallies that decide on this task. There are none if it is spared."""
        from_fruitless = self._is_fruitless(task.parent_id)
        if family.kind == "path":
            is_below = task.parent and len(folders_of(task.url)) >= len(folders_of(task.parent))
            return [family.overall] if from_fruitless and is_below and family.words else []
        if family.kind == "subdomain":
            is_new_host = task.parent and host_of(task.parent) != task.host
            is_new_host = is_new_host and mark(f"host {task.host}") not in self.marks
            return [family.overall] if from_fruitless and is_new_host else []
        pairs = pairs_of(task.url)
        if novel := self._novel(family, pairs):
            tallies = [family.values.get(name) or Tally() for name in dict(novel)]
            return tallies if from_fruitless else []
        shape = family.shapes.get(_shape(pairs)) or Tally()
        tries = _TRIES * shape.fruitful
        if not from_fruitless:
            if not (task.parent and task.parent.startswith(family.root + "?")):
                return []
            is_thin = mark(f"thin {task.parent_id}") in self.marks
            if not is_thin and _is_next_page(pairs_of(task.parent), pairs):
                return []
            tries += _TRIES
        return [family.overall] if shape.streak >= min(tries, patience) else []

    def _comes_from_a_trap(self, task: Task, family: Family) -> bool:
        """The evidence against a table counts against its exports, which then need less."""
        source = self._families.get(("query", (task.parent or "").partition("?")[0]))
        if source is None or source is family or family.kind != "query":
            return False
        return source.cut_after > 0 or source.overall.streak >= CUT_AFTER

    def _novel(self, family: Family, pairs: list[Pair]) -> list[Pair]:
        """The values that the family has not had. One value alone is never a combination."""
        if len(pairs) == 1:
            return pairs
        return [pair for pair in pairs if _value_mark(family, pair) not in self.marks]

    def _is_fruitless(self, id: int | None) -> bool:
        return mark(f"fruitless {id}") in self.marks and mark(f"redeemed {id}") not in self.marks


def _has_stalled(family: Family) -> bool:
    return any(each.streak >= DEMOTE_AFTER for each in (family.overall, *family.values.values()))


def _is_sibling(hostname: str, other: str) -> bool:
    """The first test is cheap, and spares most crawls the list of public suffixes."""
    same_ending = hostname.split(".")[-2:] == other.split(".")[-2:]
    is_twin = hostname == f"www.{other}"
    return same_ending and not is_twin and site_of(hostname) == site_of(other)


def _tally(tallies: dict[str, Tally], name: str) -> Tally:
    """When the table is full, the oldest entry that never cut makes room."""
    if name not in tallies and len(tallies) >= _MAX_TALLIES:
        del tallies[min(tallies, key=lambda each: (tallies[each].cut_at, tallies[each].fruitful))]
    return tallies.setdefault(name, Tally())


def _shape(pairs: list[Pair]) -> str:
    return f"{mark('&'.join(sorted({name for name, _ in pairs}))):x}"


def _value_mark(family: Family, pair: Pair) -> int:
    return mark(f"{family.root}?{pair[0]}={pair[1]}")


def _is_in_series(task: Task, pairs: list[Pair], novel: list[Pair]) -> bool:
    """Its new value picks one of many, such as an id, and is not a filter added to others."""
    if not any(names_a_thing(*pair) for pair in novel):
        return False
    path, _, query = (task.parent or "").partition("?")
    if len(pairs) == 1 or not query or path != task.url.partition("?")[0]:
        return True
    return _shape(pairs_of(f"?{query}")) == _shape(pairs)


def _is_next_page(before: list[Pair], after: list[Pair]) -> bool:
    changed = set(after) - set(before)
    if len(changed) != 1:
        return False
    name, value = changed.pop()
    last = dict(before).get(name, "")
    if not all(re.fullmatch("[0-9]{1,18}", each) for each in (value, last or "0")):
        return False
    if _OFFSET.search(name):
        return int(value) > int(last or 0)
    return int(value) == int(last) + 1 if last else int(value) <= 2
