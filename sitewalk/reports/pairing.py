"""Which page of a later crawl is each page of an earlier one, when their URLs differ.

The redirect map and `diff` both ask here. A page is compared only with the few that share a rare
word or much of their text with it, so the time grows with the number of pages and not its square.
"""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from heapq import nlargest, nsmallest
from itertools import chain
from operator import attrgetter
from sys import intern
from typing import Literal, NamedTuple
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from sitewalk.extract.minhash import bands_of, bins_of, shared_phrases
from sitewalk.extract.seo import spaced
from sitewalk.reports.facts import Facts
from sitewalk.reports.site import SiteModel
from sitewalk.reports.soft404 import error_heading
from sitewalk.standards.urls import target_of
from sitewalk.store.rows import chunks

Confidence = Literal["high", "medium"]

# Scores are from 0 to 1 for the title and text together, and the path may add _PATH_WEIGHT.
_PATH_WEIGHT = 0.3
_LEAST_SCORE = 0.45
"""A title of its own that was kept is just enough, and so is the text alone."""
_SURE_SCORE = 0.8
_SURE_LEAD = 0.15
"""How far ahead of every rival a pair must be, for high confidence."""
_LEAST_LEAD = 0.01
_SAME = 0.97
_SIMILAR = 0.5

_MAX_HOLDERS = 40
"""A clue that more pages have picks none of them out."""
_CLUE_WORDS = 4
_MAX_CANDIDATES = 6
_SAMPLE = 1000
"""Further pages that are read to learn which words the whole site repeats."""

_WORD = re.compile(r"[^\W_]+")
_PATH_WORD = re.compile(r"[^\W\d_]+|[1-9]\d*|0\b")
_PAGE_ENDING = re.compile(r"(?:/(?:index|default))?\.(?:s?html?|php|aspx?|jsp|cfm)$")
_FIELDS = ("title", "text", "path")


class Pair(NamedTuple):
    """The later page that an earlier one became."""

    page: Facts
    confidence: Confidence
    reason: str


def is_destination(site: SiteModel, page: Facts) -> bool:
    """Whether a page has content of its own, and does not only stand for another.

    A canonical is believed only if the crawl read it, and it has the same title. A staging site's
    all name the live site, and a faulty template's may all name the home page.
    """
    if not page.ok or page.is_stub or is_error_page(page):
        return False
    named = site.page(page.canonical)
    if named is None or named is page or not named.ok or named.title != page.title:
        return True
    return site.page(named.canonical) not in (None, named)


def is_error_page(page: Facts) -> bool:
    seo = page.seo
    return bool(seo and error_heading(page.title, seo.h1, seo.article_word_count))


def pair_pages(
    old: SiteModel,
    new: SiteModel,
    *,
    gone: Sequence[Facts],
    candidates: Sequence[Facts],
    stayed: Iterable[tuple[Facts, Facts]] = (),
) -> dict[Facts, Pair]:
    """Pair each `gone` page with one of the `candidates`, unless none is clearly the best.

    `stayed` has the pairs that are already known. Several pages pair with one only if they fit
    it equally well, so a deleted page is not given to its nearest neighbour.
    """
    if not (gone and candidates):
        return {}
    in_play = set(candidates)
    earlier = {now: was for was, now in stayed if now in in_play}
    before = _Side(old, [*gone, *earlier.values()])
    after = _Side(new, candidates)
    pairs = dict(_unchanged(gone, before, after))
    rest = [page for page in gone if page not in pairs]
    if rest:
        earlier |= {pair.page: page for page, pair in pairs.items()}
        pairs |= _Matcher(before, after, earlier).pairs(rest)
    return pairs


class _Opening(Struct, gc=False):
    excerpt: str = ""


class _Details(Struct, gc=False):
    seo: _Opening


class _Side:
    """The pages of one crawl that are in play, and the start of each one's main content."""

    def __init__(self, site: SiteModel, pages: Sequence[Facts]) -> None:
        self.pages = pages
        sample = site.pages[:: len(site.pages) // _SAMPLE + 1]
        self.excerpts = dict.fromkeys(chain(pages, (page for page in sample if page.ok)), "")
        with_text = {page.seq: page for page in self.excerpts if page.seo}
        for seqs in chunks(list(with_text), 200):
            for record in site.store.records_at(seqs, ["data"]):
                details = msgspec.json.decode(record.data or "", type=_Details)
                self.excerpts[with_text[record.seq]] = details.seo.excerpt

    def content(self, page: Facts) -> Hashable | None:
        """Return what is equal for pages that say the same, if there is anything to go by."""
        if page.seo and (excerpt := self.excerpts[page]):
            return page.title, excerpt, page.seo.article_word_count, page.seo.fingerprint
        return page.digest if page.size else None


def _unchanged(gone: Sequence[Facts], old: _Side, new: _Side) -> Iterator[tuple[Facts, Pair]]:
    """Pair the pages whose content is in just one later page. Most are, and this is quick."""
    holders = defaultdict(list)
    for page in new.pages:
        holders[new.content(page)].append(page)
    holders.pop(None, None)
    for page in gone:
        found = holders.get(old.content(page), [])
        if len(found) == 1:
            reason = "same title and text" if page.is_html else "same file"
            yield page, Pair(found[0], "high", reason)


class _Words(Struct, gc=False):
    """The distinct words of a page, for each of _FIELDS."""

    title: tuple[str, ...]
    text: tuple[str, ...]
    path: tuple[str, ...]
    bins: bytes | None
    """The fingerprint of all its main content."""


def _words_of(page: Facts, excerpt: str) -> _Words:
    path, _, query = unquote(target_of(page.url)).casefold().partition("?")
    in_path = _PATH_WORD.findall(f"{_PAGE_ENDING.sub('', path)} {query}")
    seo = page.seo
    return _Words(
        title=_distinct(f"{page.title} {seo.h1}" if seo else page.title),
        text=_distinct(f"{seo.description} {excerpt}" if seo else ""),
        path=tuple(map(intern, dict.fromkeys(in_path))),
        bins=bins_of(seo.fingerprint) if seo and seo.fingerprint else None,
    )


def _distinct(text: str) -> tuple[str, ...]:
    words = _WORD.findall(spaced(text).decode().casefold())
    return tuple(map(intern, dict.fromkeys(words)))


class _Match(NamedTuple):
    """How alike two pages are. A part is None where neither page has anything of its own."""

    page: Facts
    score: float
    content: float
    title: float | None
    text: float | None
    path: float | None

    @property
    def has_same_path(self) -> bool:
        """Whether the paths have the same words, as `/de/a/` and `/de/a.html` do."""
        return self.path == 1

    @property
    def reason(self) -> str:
        parts = {name: getattr(self, name) or 0 for name in _FIELDS}
        alike = [
            f"{'same' if value >= _SAME else 'similar'} {name}"
            for name, value in parts.items()
            if value >= _SIMILAR
        ]
        return ", ".join(alike) or "partly the same words"


class _Matcher:
    """Compares pages by their words. The more pages have a word, the less it counts."""

    def __init__(self, old: _Side, new: _Side, earlier: dict[Facts, Facts]) -> None:
        """`earlier` gives the earlier page of each later one that already has its pair."""
        self._earlier = earlier
        excerpts = chain(old.excerpts.items(), new.excerpts.items())
        self._words = {page: _words_of(page, excerpt) for page, excerpt in excerpts}
        size = max(len(old.excerpts), len(new.excerpts)) + 1
        self._telling = math.log(size) / 2
        """The weight that a title, text or path needs, to say which page it is."""
        self._weights = {}
        for field in _FIELDS:
            counts = self._counts(old, field) | self._counts(new, field)
            self._weights[field] = {word: math.log(size / n) for word, n in counts.items()}
        self._holders: dict[int, list[Facts]] = defaultdict(list)
        for page in new.pages:
            for clue in self._clues(page):
                self._holders[clue].append(page)

    def pairs(self, pages: Sequence[Facts]) -> dict[Facts, Pair]:
        ranked = {page: self._best_matches(page) for page in pages}
        suitors = defaultdict(list)
        for page, matches in ranked.items():
            if matches:
                suitors[matches[0].page].append((page, matches[0]))
        pairs = {}
        for target, claims in suitors.items():
            if owner := self._earlier.get(target):
                claims.append((owner, self._match(owner, target)))
            strongest = nlargest(2, claims, key=lambda claim: claim[1].score)
            for page, _ in claims:
                rival = next((match for other, match in strongest if other is not page), None)
                if page is not owner and (pair := _judged(ranked[page], rival, owner is not None)):
                    pairs[page] = pair
        return pairs

    def _counts(self, side: _Side, field: str) -> Counter[str]:
        words = attrgetter(field)
        return Counter(chain.from_iterable(words(self._words[page]) for page in side.excerpts))

    def _clues(self, page: Facts) -> Iterator[int]:
        """Yield a hash of each thing by which its counterpart may be looked up."""
        words = self._words[page]
        for field in _FIELDS:
            own = getattr(words, field)
            weights = self._weights[field]
            if own:
                yield hash((field, frozenset(own)))
            rarest = nlargest(_CLUE_WORDS, sorted(own), key=weights.__getitem__)
            yield from (hash((field, word)) for word in rarest)
        if words.bins:
            yield from map(hash, bands_of(words.bins))
        if page.digest:
            yield hash(page.digest)

    def _best_matches(self, page: Facts) -> list[_Match]:
        """Return the best match, if it is good enough, and then the runner-up."""
        votes: dict[Facts, float] = defaultdict(float)
        for clue in self._clues(page):
            holders = self._holders.get(clue, ())
            if len(holders) <= _MAX_HOLDERS:
                for holder in holders:
                    votes[holder] += 1 / len(holders)
        same_kind = (other for other in votes if _kind(other) == _kind(page))
        likeliest = nlargest(_MAX_CANDIDATES, same_kind, key=votes.__getitem__)
        matches = [self._match(page, other) for other in likeliest]
        best = nsmallest(2, matches, key=lambda match: (-match.score, len(match.page.url)))
        return best if best and best[0].score >= _LEAST_SCORE else []

    def _match(self, old: Facts, new: Facts) -> _Match:
        before = self._words[old]
        after = self._words[new]
        title = self._likeness("title", before.title, after.title)
        text = self._likeness("text", before.text, after.text)
        path = self._likeness("path", before.path, after.path)
        if before.bins and after.bins and text is not None:
            text = (text + shared_phrases(before.bins, after.bins)) / 2
        if old.digest and old.digest == new.digest:
            text = 1.0
        known = [part for part in (title, text) if part is not None]
        if known:  # one part alone is never sure
            content = sum(known) / (2 if len(known) == 2 else 1.4)
        else:
            content = _LEAST_SCORE if _file_name(old) == _file_name(new) else 0
        return _Match(new, content + _PATH_WEIGHT * (path or 0), content, title, text, path)

    def _likeness(self, field: str, one: tuple[str, ...], other: tuple[str, ...]) -> float | None:
        """Return the share of their words' weight that two pages have in common."""
        weight = self._weights[field].__getitem__
        total = math.fsum(map(weight, one + other))
        if total < self._telling:
            return None
        return 2 * math.fsum(map(weight, set(one).intersection(other))) / total


def _judged(matches: list[_Match], rival: _Match | None, is_taken: bool) -> Pair | None:
    """`rival` is the strongest other claim to the best match, which may be a settled one."""
    best = matches[0]
    lead = best.score - matches[1].score if len(matches) > 1 else best.score
    if lead < _LEAST_LEAD and best.content < _SAME:
        return None
    if is_taken and best.content < _SURE_SCORE:
        return None
    if rival:
        is_a_copy = best.content >= max(rival.content - _LEAST_LEAD, _SURE_SCORE)
        if best.score - rival.score < _LEAST_LEAD and not is_a_copy:
            return None
        lead = min(lead, best.score - rival.score)
    others = [*matches[1:], *filter(None, [rival])]
    alone_kept_its_path = best.has_same_path and not any(each.has_same_path for each in others)
    is_ahead = lead >= _SURE_LEAD or (alone_kept_its_path and lead >= _LEAST_LEAD)
    is_sure = best.content >= _SURE_SCORE and is_ahead and not is_taken
    return Pair(best.page, "high" if is_sure else "medium", best.reason)


def _kind(page: Facts) -> str | None:
    return "html" if page.is_html else page.content_type


def _file_name(page: Facts) -> str:
    return unquote(target_of(page.url)).rstrip("/").rpartition("/")[2].casefold()
