"""Which pages link to which. A link costs four bytes, so that millions of them fit."""

from __future__ import annotations

from array import array
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping

from sitewalk.reports.audit.facts import Facts
from sitewalk.store import Store

_EDGES = """SELECT target, seq FROM edges WHERE (target, seq) > (?, ?)
    ORDER BY target, seq LIMIT 20000"""


class LinkGraph:
    """Links from the site's 2xx HTML pages to its crawled URLs.

    A link to a redirect counts for the URL where the redirect ends, and as an in-link of the
    redirect too. Two links between the same pages count once, and a link to itself not at all.
    """

    def __init__(
        self,
        store: Store,
        pages: Mapping[bytes, Facts],
        starts: Iterable[Facts],
        end_of: Callable[[Facts], Facts],
    ) -> None:
        self._in: Counter[int] = Counter()
        self._first: dict[int, Facts] = {}
        self._out = {page.seq: array("I") for page in pages.values() if page.is_html}
        by_seq = {page.seq: page for page in pages.values()}
        ends = {page.seq: end_of(page).seq for page in pages.values() if page.redirect_to}
        self._read(store, pages)
        for source, targets in self._out.items():
            direct = set(targets)
            hops = {seq for seq in direct if seq in ends}
            reached = (direct - hops | {ends[seq] for seq in hops}) - {source}
            counted = reached | hops
            self._in.update(counted)
            self._first.update(dict.fromkeys(counted.difference(self._first), by_seq[source]))
            self._out[source] = array("I", reached)
        self._depths = self._walk({end_of(page).seq for page in starts})

    def in_links(self, page: Facts) -> int:
        return self._in[page.seq]

    def out_links(self, page: Facts) -> int:
        return len(self._out.get(page.seq, ()))

    def first_source(self, page: Facts) -> Facts | None:
        """The first page to be crawled of those that link to it."""
        return self._first.get(page.seq)

    def depth(self, page: Facts) -> int | None:
        """The fewest clicks from a seed, or None if no links lead to it from one."""
        return self._depths.get(page.seq)

    def _read(self, store: Store, pages: Mapping[bytes, Facts]) -> None:
        out, after = self._out, (b"", 0)
        while rows := store.db.rows(_EDGES, after):
            for target, source in rows:
                if (page := pages.get(target)) is not None and source in out:
                    out[source].append(page.seq)
            after = rows[-1]

    def _walk(self, starts: set[int]) -> dict[int, int]:
        """A crawl's own depths will not do: they count sitemaps, and the first path found."""
        depths, queue = dict.fromkeys(starts, 0), deque(starts)
        while queue:
            source = queue.popleft()
            for target in self._out.get(source, ()):
                if target not in depths:
                    depths[target] = depths[source] + 1
                    queue.append(target)
        return depths
