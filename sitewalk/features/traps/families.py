"""Trap detection: URLs are grouped into families, and each family is judged by what it yields.

A page is fruitless if it has no text and no link out that its family has not had before. A site
is endless only if fruitless pages lead to more of them. So a streak of fruitless pages cuts the
links that such pages have, and spares those of pages that had something to say.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import Enum, auto

from sitewalk.features.traps.evidence import (
    MAX_MARKS,
    Evidence,
    Pair,
    date_form,
    folders_of,
    is_date,
    mark,
    names_a_thing,
    pairs_of,
    repeats_in,
)
from sitewalk.features.traps.marks import Marks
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
_UNWATCHED = 4
"""A family's first pages are not weighed, since most families have no more."""
_TRUSTED_AFTER = 64
_SAMPLE = 16
"""After so many good pages in a row, one page in so many is weighed."""
_TRIES = 3
"""What a set of parameters may waste for each fruitful page that it has had."""
_OFFSET = re.compile("offset|start|skip|from", re.I)

Key = tuple[FamilyKind, str]


class Yield(Enum):
    """What a page has added to its family."""

    NEW = auto()
    THIN = auto()
    """Only its own id, or one piece, such as a count, in a family that is mostly fruitless."""
    NOTHING = auto()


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
        if "?" in url or "path" in self._kinds or "subdomain" in self._kinds:
            return True
        return bool(repeats_in(folders_of(url)) or date_form(url))

    def join(self, task: Task) -> bool:
        """Count a task that is about to be fetched. Whether its page is to be weighed."""
        watched = False
        for key in self._keys(task):
            known = self._families.pop(key) if key in self._families else None
            family = self._families[key] = known or self._new(key, task)  # now the latest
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
        if Yield.NEW in verdicts:
            self._redeem(task)
        elif Yield.THIN in verdicts:
            self.marks.add([mark(f"thin {task.id}")])
        elif Yield.NOTHING in verdicts:
            self.marks.add([mark(f"fruitless {task.id}")])

    def is_stalled(self, task: Task) -> bool:
        """Whether the task should wait until more promising ones are done."""
        return any(self._case(family, task, DEMOTE_AFTER) for family in self._stalled_of(task))

    def cuts(self, task: Task) -> tuple[Family, bool] | None:
        """The family that has enough evidence against the task, and whether it is its first cut."""
        for family in self._stalled_of(task):
            if tallies := self._case(family, task, CUT_AFTER):
                is_first = not family.cut_after
                for tally in tallies:
                    tally.cut_at = tally.streak
                self._touch(family)
                return family, is_first
        return None

    def _stalled_of(self, task: Task) -> Iterator[Family]:
        return (self._families[key] for key in self._keys(task) if key in self._stalled)

    def _keys(self, task: Task) -> Iterator[Key]:
        url = task.url
        if "?" in url:
            yield "query", url.partition("?")[0]
        elif form := date_form(url):
            yield "date", form
        if (url.count("/") > 4 and repeats_in(folders_of(url))) or (
            "path" in self._kinds and self._is_failing(("path", origin_of(url)))
        ):
            yield "path", origin_of(url)
        if task.parent and task.host != host_of(task.parent):
            hostname = hostname_of(url)
            before = hostname_of(task.parent)
            if hostname != before and hostname.count(".") > 1 and _is_sibling(hostname, before):
                yield "subdomain", site_of(hostname)
        elif "subdomain" in self._kinds:
            domain = site_of(hostname_of(url))
            if self._is_failing(("subdomain", domain)):
                yield "subdomain", domain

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

    def _weigh_in(self, family: Family, task: Task, evidence: Evidence | None) -> Yield | None:
        """None if the page says nothing either way."""
        verdict = self._yield_of(family, task, evidence)
        tallies = [family.overall]
        if family.kind == "query":
            pairs = pairs_of(task.url)
            novel = [] if self._viewed(task, family) else self._novel(family, pairs)
            self.marks.add(_value_mark(family, pair) for pair in pairs)
            is_distinct = evidence and self.marks.add([evidence.whole ^ mark(family.name)])
            if verdict is Yield.NOTHING and is_distinct and _is_in_series(task, pairs, novel):
                verdict = Yield.THIN
            if novel:
                tallies = [_tally(family.values, name) for name in dict(novel)]
            elif verdict is Yield.THIN:  # it speaks for its own set of parameters only
                tallies = [_tally(family.shapes, _shape(pairs))]
            else:
                tallies.append(_tally(family.shapes, _shape(pairs)))
        elif family.kind == "subdomain":
            self.marks.add([_host_mark(task)])
        elif family.kind == "path" and verdict is Yield.NOTHING:
            repeated = (name for name, n in Counter(folders_of(task.url)).items() if n > 1)
            family.words = list(dict.fromkeys([*family.words, *repeated]))[:_MAX_WORDS]
        family.good_run = 0 if verdict is Yield.NOTHING else family.good_run + 1
        if verdict is Yield.NOTHING:
            family.fruitless += 1
            for tally in tallies:
                tally.streak += 1
        elif verdict:
            for tally in tallies:
                tally.fruitful = tally.fruitful + 1
                tally.streak = 0
        return verdict

    def _yield_of(self, family: Family, task: Task, evidence: Evidence | None) -> Yield | None:
        if evidence is None:  # such as the CSV of a table: it is as good as the page that offers it
            inherits = self.is_fruitless(task.parent_id) or self._viewed(task, family)
            return Yield.NOTHING if inherits and family.kind == "query" else None
        if family.kind == "path" and not evidence.grows:
            return None
        if len(evidence.marks) > MAX_MARKS:
            return Yield.NEW
        salt = mark(family.name)
        unseen = [each for each in evidence.marks if each ^ salt not in self.marks]
        self.marks.add(each ^ salt for each in unseen)
        if unseen and (source := self._source(task, family)):
            salt = mark(source.name)
            unseen = [each for each in unseen if each ^ salt not in self.marks]
        if not unseen:
            return Yield.NOTHING
        return Yield.THIN if len(unseen) == 1 and _is_wasteful(family, DEMOTE_AFTER) else Yield.NEW

    def _redeem(self, task: Task) -> None:
        """A page that led to something new was a link out after all, and so may be its like."""
        if not (task.parent and self.is_fruitless(task.parent_id)):
            return
        self.marks.add([mark(f"redeemed {task.parent_id}")])
        if family := self._families.get(("date", date_form(task.parent))):
            family.overall.streak = 0
            self._touch(family)
        elif family := self._families.get(("query", task.parent.partition("?")[0])):
            pairs = pairs_of(task.parent)
            tallies = [family.values.get(name) for name, _ in pairs]
            if shape := family.shapes.get(_shape(pairs)):
                tallies += [shape, family.overall]
            for tally in filter(None, tallies):
                tally.fruitful = tally.fruitful + 1
                tally.streak = 0
            self._touch(family)

    def _case(self, family: Family, task: Task, patience: int) -> list[Tally]:
        """The tallies that speak against the task, if they all have so long a streak."""
        if family.kind == "query":
            return self._query_case(family, task, patience)
        if not (task.parent and self.is_fruitless(task.parent_id)):
            return []
        if family.kind == "path":
            goes_on = family.words and len(folders_of(task.url)) >= len(folders_of(task.parent))
        elif family.kind == "date":
            goes_on = True
        else:
            goes_on = host_of(task.parent) != task.host and _host_mark(task) not in self.marks
        return [family.overall] if goes_on and family.overall.streak >= patience else []

    def _query_case(self, family: Family, task: Task, patience: int) -> list[Tally]:
        pairs = pairs_of(task.url)
        viewed = self._viewed(task, family)
        is_unpromising = viewed is not None or self.is_fruitless(task.parent_id)
        if not viewed and (novel := self._novel(family, pairs)):
            tallies = [family.values.get(name) or Tally() for name in dict(novel)]
            return tallies if is_unpromising and min(t.streak for t in tallies) >= patience else []
        shape = family.shapes.get(_shape(pairs)) or Tally()
        tries = _TRIES * shape.fruitful
        if not is_unpromising:
            if not (task.parent and task.parent.startswith(family.root + "?")):
                return []
            before = pairs_of(task.parent)
            if _shape(before) == _shape(pairs) or mark(f"thin {task.parent_id}") not in self.marks:
                if _is_next_page(before, pairs):
                    return []
                tries += _TRIES
        if shape.streak < min(tries, patience):
            return []
        if _is_wasteful(family, CUT_AFTER) or (viewed and _is_wasteful(viewed, CUT_AFTER)):
            patience = DEMOTE_AFTER
        return [family.overall] if family.overall.streak >= patience else []

    def _viewed(self, task: Task, family: Family) -> Family | None:
        """The wasteful family of which this only shows a page again, such as a table's as CSV."""
        source = self._source(task, family)
        pairs = pairs_of(task.url)
        if source is None or not _is_wasteful(source, DEMOTE_AFTER):
            return None
        own = pairs if len(pairs) == 1 else _not_carried(task, self._novel(family, pairs))
        return None if any(names_a_thing(*pair) or is_date(*pair) for pair in own) else source

    def _source(self, task: Task, family: Family) -> Family | None:
        """The family of the page that links to it, if that is another path's query variant."""
        path, _, query = (task.parent or "").partition("?")
        is_other = query and family.kind == "query" and path != family.root
        return self._families.get(("query", path)) if is_other else None

    def _novel(self, family: Family, pairs: list[Pair]) -> list[Pair]:
        """The values that the family has not had. One value alone is never a combination."""
        if len(pairs) == 1:
            return pairs
        return [pair for pair in pairs if _value_mark(family, pair) not in self.marks]

    def is_fruitless(self, id: int | None) -> bool:
        return mark(f"fruitless {id}") in self.marks and mark(f"redeemed {id}") not in self.marks


def _has_stalled(family: Family) -> bool:
    return any(each.streak >= DEMOTE_AFTER for each in (family.overall, *family.values.values()))


def _is_wasteful(family: Family, least: int) -> bool:
    """It has been cut, or at least so many of its pages, and half of them, were fruitless."""
    return family.cut_after > 0 or family.fruitless >= max(least, family.fetched / 2)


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


def _host_mark(task: Task) -> int:
    return mark(f"host {task.host}")


def _not_carried(task: Task, pairs: list[Pair]) -> list[Pair]:
    """Less those whose value was in the URL of the page that links here."""
    carried = {value for _, value in pairs_of(task.parent or "")}
    return [pair for pair in pairs if pair[1] not in carried]


def _is_in_series(task: Task, pairs: list[Pair], novel: list[Pair]) -> bool:
    """Its new value picks one of many, such as an id, and is not a filter added to others."""
    path, _, query = (task.parent or "").partition("?")
    if not any(names_a_thing(*pair) for pair in _not_carried(task, novel)):
        return False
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
