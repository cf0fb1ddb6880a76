"""The links between a site's pages: how many lead in and out, clicks from the start, PageRank."""

from __future__ import annotations

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any

import msgspec

from sitewalk.store.parts import scan_part

if TYPE_CHECKING:
    from sitewalk.reports.facts import Facts
    from sitewalk.reports.site import SiteModel

_DAMPING = 0.85
_MAX_ROUNDS = 100
_SETTLED = 1e-4
"""The mean change of a page's rank in a round, below which the ranks stand."""


class _Target(msgspec.Struct, gc=False):
    """The one field of a link that the graph reads."""

    url: str


_TARGETS = msgspec.json.Decoder(list[_Target])


class LinkGraph:
    """Links from the site's 2xx HTML pages to its URLs.

    A link to a redirect counts for the URL where the redirect ends, and as an in-link of the
    redirect too. Two links between the same pages count once, and a link to itself not at all.
    """

    def __init__(self, site: SiteModel) -> None:
        self._site = site
        self._in: Counter[int] = Counter()
        self._first: dict[int, Facts] = {}
        self._out: dict[int, array[int]] = {}
        self._out_uncrawled: dict[int, int] = {}
        self._ends = {page.seq: site.chain(page)[-1].seq for page in site.pages if page.redirect_to}
        self._linked_directly: set[int] = set()
        self._read()
        self._clicks = self._walk(self._ends.get(page.seq, page.seq) for page in site.starts)

    def in_links(self, page: Facts) -> int:
        return self._in[page.seq]

    def out_links(self, page: Facts) -> int:
        """The other URLs of the site that it links to, crawled or not."""
        return len(self._out.get(page.seq, ())) + self._out_uncrawled.get(page.seq, 0)

    def first_source(self, page: Facts) -> Facts | None:
        """The first page to be crawled of those that link to it."""
        return self._first.get(page.seq)

    def clicks(self, page: Facts) -> int | None:
        """The fewest from a seed, or None if no links lead to it from one."""
        return self._clicks.get(page.seq)

    def linked_redirects_to(self, page: Facts) -> list[Facts]:
        """The redirects that end at it, and that pages link to."""
        return self._redirects.get(page.seq, [])

    def is_linked_directly(self, page: Facts) -> bool:
        """Whether some link names the page itself, and not a redirect to it."""
        if page.seq in self._redirects:
            return page.seq in self._linked_directly
        return page.seq in self._in

    def pagerank(self, page: Facts) -> float | None:
        """Its share of the site's links, scaled so that the mean is 1. A redirect has none."""
        return self._ranks.get(page.seq)

    def _read(self) -> None:
        """Each step works on a page's links as a set, since there may be millions in all."""
        site, ends = self._site, self._ends
        seq_of = {page.url: page.seq for page in site.pages}
        identify = lru_cache(maxsize=50_000)(self._identify)
        redirects, redirected_to = set(ends), set(ends.values())
        for source, links in scan_part(site.store, "links"):
            if (page := site.at(source)) is None or not page.is_html:
                continue
            urls = [link.url for link in _TARGETS.decode(links)]
            reached: set[Any] = set(map(seq_of.get, urls))
            if None in reached:
                others = set(map(identify, set(urls).difference(seq_of)))
                reached.update(each for each in others if isinstance(each, int))
                self._out_uncrawled[source] = sum(isinstance(each, bytes) for each in others)
                reached.discard(None)
            reached.discard(source)
            self._linked_directly |= reached & redirected_to
            if hops := reached & redirects:
                reached = (reached - hops | {ends[seq] for seq in hops}) - {source}
            self._out[source] = array("I", list(reached))
            reached |= hops
            self._in.update(reached)
            if len(self._in) > len(self._first):
                self._first.update(dict.fromkeys(reached.difference(self._first), page))

    def _identify(self, url: str) -> int | bytes | None:
        """A page's seq, the fingerprint of a URL of the site with no page, or else None."""
        if not self._site.is_internal(url):
            return None
        fingerprint = self._site.store.fingerprint(url)
        page = self._site.by_fingerprint.get(fingerprint)
        return page.seq if page else fingerprint

    def _walk(self, starts: Iterable[int]) -> dict[int, int]:
        """A crawl's own depths will not do: they count sitemaps, and the first path found."""
        clicks = dict.fromkeys(starts, 0)
        level, unreached, count = set(clicks), self._in.keys() - clicks, 0
        while level and unreached:
            count += 1
            level = unreached.intersection(chain.from_iterable(self._out.get(x, ()) for x in level))
            unreached -= level
            clicks.update(dict.fromkeys(level, count))
        return clicks

    @cached_property
    def _redirects(self) -> dict[int, list[Facts]]:
        ending_at = defaultdict(list)
        for seq, end in self._ends.items():
            if seq != end and self._in[seq] and (redirect := self._site.at(seq)):
                ending_at[end].append(redirect)
        return dict(ending_at)

    @cached_property
    def _ranks(self) -> dict[int, float]:
        """What a page with no links, or a link to an unfinished redirect, holds is shared out."""
        seqs = [page.seq for page in self._site.pages if not page.redirect_to]
        place = {seq: at for at, seq in enumerate(seqs)}
        sources = [array("I") for _ in seqs]
        for source, targets in self._out.items():
            for target in targets:
                if target in place:
                    sources[place[target]].append(place[source])
        fanouts = [len(self._out.get(seq, ())) or 1 for seq in seqs]
        ranks = [1.0] * len(seqs)
        for _ in range(_MAX_ROUNDS if seqs else 0):
            shares = [_DAMPING * rank / out for rank, out in zip(ranks, fanouts, strict=True)]
            passed = [sum(map(shares.__getitem__, each)) for each in sources]
            rest = 1 - sum(passed) / len(seqs)
            last, ranks = ranks, [rest + each for each in passed]
            if sum(abs(a - b) for a, b in zip(last, ranks, strict=True)) < _SETTLED * len(seqs):
                break
        return dict(zip(seqs, ranks, strict=True))
