"""The links between a site's pages: how many lead in and out, clicks from the start, PageRank."""

from __future__ import annotations

from array import array
from collections import defaultdict, deque
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any

import msgspec

from sitewalk.reports.linkwording import may_be_misworded
from sitewalk.store.parts import part_batches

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
        size = max((page.seq for page in site.pages), default=0) + 1
        self._in = [0] * size
        """By seq, as the arrays are: with millions of links, dicts would take twice the time."""
        self._first = array("I", self._in)
        self._targets = array("I")
        """Those of each page in turn, from its place in `_starts`, and as many as in `_out`."""
        self._starts = array("Q", self._in)
        self._out = array("I", self._in)
        self.misworded: list[int] = []
        """The seqs of the pages for the checks of links to read, which saves those a pass."""
        self._out_uncrawled: dict[int, int] = {}
        self._ends = {page.seq: site.chain(page)[-1].seq for page in site.pages if page.redirect_to}
        self._redirecting = set(self._ends)
        self._redirected_to = set(self._ends.values())
        self._linked_directly: set[int] = set()
        self._without_content = {page.seq for page in site.pages if not page.ok}
        self._sources: dict[int, array[int]] = defaultdict(lambda: array("I"))
        self._read()
        self._clicks = self._walk(self._ends.get(page.seq, page.seq) for page in site.starts)

    def in_links(self, page: Facts) -> int:
        return self._in[page.seq]

    def out_links(self, page: Facts) -> int:
        """The other URLs of the site that it links to, crawled or not."""
        return self._out[page.seq] + self._out_uncrawled.get(page.seq, 0)

    def first_source(self, page: Facts) -> Facts | None:
        """The first page to be crawled of those that link to it."""
        return self._site.at(self._first[page.seq])

    def sources(self, page: Facts) -> list[Facts]:
        """The pages that link to a redirect or to a URL that failed. Others have none here."""
        return list(filter(None, map(self._site.at, self._sources.get(page.seq, ()))))

    def clicks(self, page: Facts) -> int | None:
        """The fewest from a seed, or None if no links lead to it from one."""
        clicks = self._clicks[page.seq]
        return None if clicks < 0 else clicks

    def linked_redirects_to(self, page: Facts) -> list[Facts]:
        """The redirects that end at it, and that pages link to."""
        return self._redirects.get(page.seq, [])

    def is_linked_directly(self, page: Facts) -> bool:
        """Whether some link names the page itself, and not a redirect to it."""
        if page.seq in self._redirects:
            return page.seq in self._linked_directly
        return self._in[page.seq] > 0

    def pagerank(self, page: Facts) -> float | None:
        """Its share of the site's links, scaled so that the mean is 1. A redirect has none."""
        return self._ranks.get(page.seq)

    def _read(self) -> None:
        site = self._site
        identify = lru_cache(maxsize=50_000)(self._identify)
        seq_of = {page.url: page.seq for page in site.pages}
        sources = {page.seq for page in site.pages if page.is_html}
        for source, links in chain.from_iterable(part_batches(site.store, "links")):
            if source not in sources:
                continue
            if may_be_misworded(links):
                self.misworded.append(source)
            urls = [link.url for link in _TARGETS.decode(links)]
            linked: set[Any] = set(map(seq_of.get, urls))
            if None in linked:
                others = {identify(url) for url in urls if url not in seq_of}
                self._out_uncrawled[source] = sum(isinstance(each, bytes) for each in others)
                linked.update(each for each in others if isinstance(each, int))
                linked.remove(None)
            self._add(source, linked)

    def _add(self, source: int, linked: set[int]) -> None:
        """Record the links of one page."""
        linked.discard(source)
        self._linked_directly |= linked & self._redirected_to
        redirects = linked & self._redirecting
        landings = linked
        if redirects:
            landings = (linked - redirects) | {self._ends[seq] for seq in redirects}
            landings.discard(source)
            linked = landings | redirects

        self._starts[source] = len(self._targets)
        self._out[source] = len(landings)
        self._targets.fromlist(list(landings))
        for seq in linked & self._without_content:
            self._sources[seq].append(source)
        counts = self._in
        for seq in linked:
            if not counts[seq]:
                self._first[seq] = source
            counts[seq] += 1

    def _identify(self, url: str) -> int | bytes | None:
        """A page's seq, the fingerprint of a URL of the site with no page, or else None."""
        if not self._site.is_internal(url):
            return None
        fingerprint = self._site.store.fingerprint(url)
        page = self._site.by_fingerprint.get(fingerprint)
        return page.seq if page else fingerprint

    def _targets_of(self, seq: int) -> array[int]:
        start = self._starts[seq]
        return self._targets[start : start + self._out[seq]]

    def _walk(self, starts: Iterable[int]) -> list[int]:
        """Return the fewest clicks from a start to each seq, or -1.

        The crawl's own depths will not do: they count sitemaps, and the first path found.
        """
        clicks = [-1] * len(self._in)
        queue = deque(starts)
        for seq in queue:
            clicks[seq] = 0
        while queue:
            source = queue.popleft()
            for seq in self._targets_of(source):
                if clicks[seq] < 0:
                    clicks[seq] = clicks[source] + 1
                    queue.append(seq)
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
        """PageRank by seq. The rank that leads to no page is shared out among them all."""
        seqs = [page.seq for page in self._site.pages if not page.redirect_to]
        if not seqs:
            return {}
        place = {seq: at for at, seq in enumerate(seqs)}
        sources = [array("I") for _ in seqs]
        for source in seqs:
            for target in self._targets_of(source):
                if target in place:
                    sources[place[target]].append(place[source])
        fanouts = [self._out[seq] or 1 for seq in seqs]
        ranks = [1.0] * len(seqs)
        for _ in range(_MAX_ROUNDS):
            shares = [_DAMPING * rank / out for rank, out in zip(ranks, fanouts, strict=True)]
            passed = [sum(map(shares.__getitem__, each)) for each in sources]
            rest = 1 - sum(passed) / len(seqs)
            last = ranks
            ranks = [rest + each for each in passed]
            if sum(abs(a - b) for a, b in zip(last, ranks, strict=True)) < _SETTLED * len(seqs):
                break
        return dict(zip(seqs, ranks, strict=True))
