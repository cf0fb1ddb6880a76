"""Choosing a field's locators, by what each candidate finds in the other records.

One page cannot tell a good locator from a lucky one. A good one finds, in each other record, a
value of the same shape, in the same markup, after the same label, and agrees with the locators of
the other places where the example is written.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from statistics import fmean

from msgspec.structs import asdict
from turbohtml import Element

from sitewalk.recipes.candidates import is_same_label, label_of, locators_for
from sitewalk.recipes.locators import Hit, Scope, locate, matches, text_before
from sitewalk.recipes.recipe import Field, Locator
from sitewalk.recipes.selectors import names_of, step_of, words_of
from sitewalk.recipes.spots import Spot, fold, is_inside, same
from sitewalk.recipes.values import kind_of

_MAX_SPOTS = 8
_MAX_FALLBACKS = 2
_EVIDENCE = 2.0
"""How much the other records count, beside what a locator looks like."""
_CLOSE = 0.25
"""A rival within this much of the winner's score could as well be the right one."""


@dataclass
class Candidate:
    locator: Locator
    spot: Spot
    prior: float
    hits: list[Hit | None]
    fits: list[float] = field(default_factory=list)
    """For each other record, from -1 (surely another field) to 1. It is 0 where there is no hit."""
    score: float = 0.0


@dataclass
class Choice:
    field: Field
    spot: Spot
    doubt: str = ""
    """How a rival that is almost as good disagrees, if one does."""


def choose(
    spots: Sequence[Spot],
    home: Scope,
    others: Sequence[Scope],
    hints: frozenset[str],
    known: Mapping[int, str] | None = None,
    former: Field | None = None,
) -> Choice | None:
    """Return the best way to read, in every record, the value that is at `spots` in `home`.

    `known` has the right values of some of the `others`, and `former` is the field under repair.
    """
    candidates = []
    for spot in sorted(spots, key=lambda each: -_weight(each, hints))[:_MAX_SPOTS]:
        rated = locators_for(spot, home, hints)
        for locator in former.locators if former else ():
            hit = locate(locator, home)
            if hit and hit.node == spot.node and same(spot.value, hit.value):
                rated[locator] = rated.get(locator, 0.3) + 0.6
        for locator, rate in rated.items():
            prior = rate + _weight(spot, hints) + 0.1 * _is_unique(locator, home)
            hits = [locate(locator, scope) for scope in others]
            candidates.append(Candidate(locator, spot, prior, hits))
    if not candidates:
        return None
    _score(candidates, known or {}, len(others) if isinstance(home.root, Element) else 0)
    candidates.sort(key=lambda each: -each.score)
    winner = candidates[0]
    chosen = [winner, *_fallbacks(winner, candidates)]
    if not others:
        chosen += _without_label(winner, candidates, hints)
    otherwise = tuple(each.locator for each in chosen[1:])
    found = Field(**asdict(winner.locator), otherwise=otherwise)
    return Choice(found, winner.spot, _doubt(winner, candidates, others))


def _weight(spot: Spot, hints: frozenset[str]) -> float:
    """Add to a spot's weight if the page's names for it have a word of the field's name."""
    if spot.element is None:
        return spot.weight + 0.3 * bool(hints & {*words_of(spot.data)})
    near = [spot.element, *islice(spot.element.ancestors, 3)]
    names = " ".join(names_of(each) for each in near if isinstance(each, Element))
    return spot.weight + 0.2 * bool(hints & {*words_of(names)})


def _is_unique(locator: Locator, scope: Scope) -> bool:
    return not locator.css or len(list(islice(matches(locator.css, scope.root), 2))) == 1


def _score(candidates: list[Candidate], known: Mapping[int, str], rows: int) -> None:
    """`rows` is how many other records there are, if they are the rows of a listing."""
    by_spot: dict[Spot, list[Candidate]] = {}
    for candidate in candidates:
        by_spot.setdefault(candidate.spot, []).append(candidate)
    for spot, group in by_spot.items():
        likeness = _Likeness(spot, [hit for each in group for hit in each.hits if hit], rows)
        for each in group:
            each.fits = [likeness.of(hit) if hit else 0.0 for hit in each.hits]
    votes = _votes(by_spot)
    for each in candidates:
        for n, hit in enumerate(each.hits):
            if hit and n in known:
                each.fits[n] = 1.0 if same(known[n], hit.value) else -1.0
            elif hit:
                voters = votes[n].get(fold(hit.value), [])
                support = sum(not _overlap(each.spot, spot) for spot in voters)
                each.fits[n] += 0.35 * support / (support + 0.7)
        each.score = each.prior
        if each.fits:
            values = {fold(hit.value) for hit, fit in _paired(each) if fit > 0}
            varies = bool(values - {fold(each.spot.value)})
            each.score += _EVIDENCE * fmean(each.fits) + 0.3 * varies * min(len(values), 3)


def _paired(candidate: Candidate) -> list[tuple[Hit, float]]:
    return [(hit, fit) for hit, fit in zip(candidate.hits, candidate.fits, strict=True) if hit]


def _votes(by_spot: dict[Spot, list[Candidate]]) -> list[dict[str, list[Spot]]]:
    """Return, for each other record, the spots whose best locator gives each value."""
    leaders = [
        max(group, key=lambda each: each.prior + sum(each.fits)) for group in by_spot.values()
    ]
    votes: list[dict[str, list[Spot]]] = [{} for _ in leaders[0].hits]
    for leader in leaders:
        for n, hit in enumerate(leader.hits):
            if hit and leader.fits[n] > 0:
                voters = votes[n].setdefault(fold(hit.value), [])
                if not any(_overlap(leader.spot, spot) for spot in voters):
                    voters.append(leader.spot)
    return votes


def _overlap(one: Spot, other: Spot) -> bool:
    if one.element is None or other.element is None:
        return one == other
    return is_inside(one.element, other.element) or is_inside(other.element, one.element)


class _Likeness:
    """Rates how much a hit in another record is like the example's spot."""

    def __init__(self, spot: Spot, hits: list[Hit], rows: int) -> None:
        self.spot = spot
        self.steps = _steps(spot.element)
        self.label, self.is_marked = label_of(spot.node) if spot.node else ("", False)
        self.labels = {hit.node: label_of(hit.node) for hit in set(hits) if hit.node}
        self.recurs = any(label == self.label for label, _ in self.labels.values() if label)
        marked = {text_before(node): label for node, (label, ok) in self.labels.items() if ok}
        counts = Counter(marked.values())
        # Where no label recurs, what looks like one is a value, such as the name in a `dt`.
        self.has_labels = self.recurs or len(counts) < 3 or max(counts.values()) > 1
        # A name also recurs where its record is listed again, but a label is on many of the rows.
        if len(counts) > rows / 2 and max(counts.values()) < rows / 4:
            self.has_labels = False
        self.outline = _shape(spot.value)[1]
        alike = {hit.value for hit in hits if _shape(hit.value)[1] == self.outline}
        self.is_formatted = "9" in self.outline and len(alike) > 2
        self.rates: dict[Hit, float] = {}

    def of(self, hit: Hit) -> float:
        if hit not in self.rates:
            shape = shape_likeness(self.spot.value, hit.value)
            if self.is_formatted and shape < 0.75:
                shape /= 2
            if hit.value == self.spot.value:  # text that every page has is no evidence
                shape = 0.7
            self.rates[hit] = 0.8 * shape + 0.5 * self._markup(hit) + self._label(hit) - 0.55
        return self.rates[hit]

    def _markup(self, hit: Hit) -> float:
        steps = _steps(hit.element)
        if not self.steps:
            return 1.0
        shared = sum((Counter(steps) & Counter(self.steps)).values())
        return 0.3 * (steps[:1] == self.steps[:1]) + 0.7 * shared / len(self.steps)

    def _label(self, hit: Hit) -> float:
        if hit.node is None or self.spot.before.strip() or not self.has_labels:
            return 0.1
        label, is_marked = self.labels[hit.node]
        if is_same_label(label, self.label):
            return 0.3 if self.is_marked else 0.15
        if self.is_marked:
            return -1.0 if is_marked else -0.4
        return -0.1 * self.recurs - 0.3 * is_marked


def _steps(element: Element | None) -> list[str]:
    line = [element, *islice(element.ancestors, 5)] if element is not None else []
    return [step_of(each) for each in line if isinstance(each, Element)]


def shape_likeness(one: str, other: str) -> float:
    """Rate from 0 to 1 how likely two values are to be of one field, by their looks alone."""
    kind, outline, digits = _shape(one)
    other_kind, other_outline, other_digits = _shape(other)
    if kind == other_kind != "text":
        return 1.0
    short, long = sorted((len(one) + 5, len(other) + 5))
    likeness = 0.45 * min(2 * short / long, 1) + 0.35 * (1 - abs(digits - other_digits))
    likeness += 0.2 if outline == other_outline else 0.1 * (outline[:1] == other_outline[:1])
    return likeness if kind == other_kind else likeness * 0.4


@lru_cache(maxsize=4096)
def _shape(value: str) -> tuple[str, str, float]:
    """Return a value's type, its outline such as `(9) 9-9`, and the share of digits in it."""
    outline = re.sub(r"\d+", "9", re.sub(r"[^\W\d]+(?: [^\W\d]+)*", "a", value[:80]))
    return kind_of(value), outline, sum(map(str.isdigit, value)) / max(len(value), 1)


def _fallbacks(winner: Candidate, candidates: list[Candidate]) -> list[Candidate]:
    """Return locators for the records where the winner finds nothing. They never contradict it."""
    hits = list(winner.hits)
    chosen: list[Candidate] = []
    while len(chosen) < _MAX_FALLBACKS and None in hits:
        gains = {n: _gain(each, hits) for n, each in enumerate(candidates)}
        n = max(gains, key=gains.__getitem__)
        if gains[n] <= 0:
            break
        chosen.append(candidates[n])
        hits = [hit or other for hit, other in zip(hits, candidates[n].hits, strict=True)]
    return chosen


def _without_label(
    winner: Candidate, candidates: list[Candidate], hints: frozenset[str]
) -> list[Candidate]:
    """Return a fallback whose CSS names the field. One page cannot show that a label stays."""
    named = (
        each
        for each in candidates
        if each.spot == winner.spot and not each.locator.label and ":nth" not in each.locator.css
        if hints & {*words_of(each.locator.css)}
    )
    return list(islice(named, 1)) if winner.locator.label else []


def _gain(candidate: Candidate, hits: list[Hit | None]) -> float:
    gain = 0.0
    values = set()
    for hit, other, fit in zip(hits, candidate.hits, candidate.fits, strict=True):
        if other and not hit:
            gain += fit - 0.4
        elif other and hit and not same(hit.value, other.value):
            gain -= 0.5
        if other:
            values.add(fold(other.value))
    if values == {fold(candidate.spot.value)} and candidate.spot.weight < -0.2:
        return 0.0  # text that every page has
    return gain + 0.1 * candidate.prior if gain > 0 else 0.0


def _doubt(winner: Candidate, candidates: list[Candidate], others: Sequence[Scope]) -> str:
    for rival in candidates:
        if rival.score < winner.score - _CLOSE:
            break
        if rival.spot.weight < winner.spot.weight - _CLOSE * 2:
            continue
        for scope, hit, other in zip(others, winner.hits, rival.hits, strict=True):
            if hit and other and not same(hit.value, other.value):
                return f"on {scope.document.url} it is {hit.value[:60]!r} or {other.value[:60]!r}"
    return ""
