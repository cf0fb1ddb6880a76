"""The one model of a crawled site: what links here, what is indexable, and how many clicks deep.

It also says how much the crawl covered: a report must not pass what its crawl never saw.
"""

from __future__ import annotations

from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from heapq import nlargest

from sitewalk.frontier.sites import Sites
from sitewalk.reports.facts import Facts, facts_of
from sitewalk.safetext import counted
from sitewalk.standards.domains import site_of
from sitewalk.standards.urls import hostname_of, target_of
from sitewalk.store import Store
from sitewalk.store.lookups import count_pageless, edge_slices, listed_keys, page_keys
from sitewalk.store.notes import ORIGINS
from sitewalk.store.query import Query
from sitewalk.tasks import SEEDS, Record

_MAX_HOPS = 30

_site_of = lru_cache(maxsize=4096)(site_of)


class SiteModel:
    """The seeds' sites as they stood when it was made. The store must stay open."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.stats = store.stats
        self.contents = store.contents
        self.imported = handled_before_import(store)
        self._sites = {_site_of(hostname_of(url)) for url in store.settings.seeds}
        self._by_fingerprint: dict[bytes, Facts] = {}
        self._seeds: list[Facts] = []
        self.elsewhere = 0
        """Pages of other sites, which are left out."""
        self.pages = self._read()
        """Every URL that was fetched, in URL order."""
        self._by_url = {page.url: page for page in self.pages}

    def _read(self) -> list[Facts]:
        fingerprints, seeds = {}, set()
        for seq, fingerprint, via, url in page_keys(self.store):
            fingerprints[seq] = fingerprint
            if via in SEEDS:
                seeds.add(seq)
                self._sites.add(_site_of(hostname_of(url)))
        for record in self.store.records(Query(), ("data",)):
            if record.seq not in fingerprints:  # the crawl is still running
                break
            if not self.is_internal(record.url):
                self.elsewhere += 1
                continue
            page = facts_of(record, self.store.rules)
            self._by_fingerprint[fingerprints[record.seq]] = page
            if record.seq in seeds:
                self._seeds.append(page)
        return sorted(self._by_fingerprint.values(), key=lambda page: page.url)

    def is_internal(self, url: str) -> bool:
        return not self._sites or _site_of(hostname_of(url)) in self._sites

    def page(self, url: str | None) -> Facts | None:
        if url is None:
            return None
        return self._by_url.get(url) or self._by_fingerprint.get(self.store.fingerprint(url))

    def chain(self, page: Facts) -> list[Facts]:
        """The page, and then each crawled URL that its redirects pass through."""
        hops = [page]
        while len(hops) <= _MAX_HOPS and (hop := self.page(hops[-1].redirect_to)):
            if hop in hops:
                break
            hops.append(hop)
        return hops

    @cached_property
    def copies(self) -> list[list[Facts]]:
        """HTML pages, grouped by equal bytes. Each group starts with the one that stands for it."""
        groups: dict[bytes | int, list[Facts]] = defaultdict(list)
        for page in self.pages:
            if page.is_html:
                groups[page.digest or page.seq].append(page)
        for group in groups.values():
            group.sort(key=lambda page: (not page.indexable, len(page.url)))
        return list(groups.values())

    @cached_property
    def html_pages(self) -> list[Facts]:
        """What on-page checks read: whole 2xx HTML, with one page for each set of copies."""
        return [group[0] for group in self.copies if not group[0].truncated]

    @property
    def is_complete(self) -> bool:
        """Whether no limit kept the crawl from pages that may hold more links."""
        cut = ("depth", "single_depth", "max_links")
        skipped = any(self.stats.by_skip_reason.get(reason) for reason in cut)
        unseen = self.stats.queued or skipped or self.imported
        return self.stats.stop_reason is not None and not unseen

    # Links.

    @cached_property
    def starts(self) -> list[Facts]:
        """The seeds. For a crawl that began at a sitemap, the home pages."""
        return self._seeds or [page for page in self.pages if target_of(page.url) == "/"]

    @cached_property
    def graph(self) -> LinkGraph:
        return LinkGraph(
            self.store, self._by_fingerprint, self.starts, lambda page: self.chain(page)[-1]
        )

    def orphans(self) -> list[Facts]:
        """HTML pages, other than the seeds, that no page links to."""
        graph = self.graph
        return [
            page
            for page in self.pages
            if page.is_html and not graph.in_links(page) and graph.depth(page) != 0
        ]

    def dead_ends(self) -> Iterator[Facts]:
        """HTML pages with no link to another URL of the site, crawled or not."""
        for page in self.html_pages:
            if not self.graph.out_links(page):
                (record,) = self.store.records_at([page.seq], ["links"])
                if not self.targets_of(page, record):
                    yield page

    def targets_of(self, page: Facts, record: Record) -> set[str]:
        """The other URLs of the site that a page links to. `record` has its links."""
        urls = {link.url for link in record.link_list()}
        return {url for url in urls if self.is_internal(url) and self.page(url) is not page}

    def targets(self) -> dict[Facts, set[str]]:
        """`targets_of` each HTML page that is no duplicate."""
        return {
            page: self.targets_of(page, record)
            for record in self.store.records(parts=["links"])
            if not record.duplicate_of and (page := self.page(record.url)) and page.is_html
        }

    def single_paths(self) -> Iterator[tuple[Facts, Facts]]:
        """Each page, other than the seeds, that only one page links to, and that page."""
        graph = self.graph
        for page in self.pages:
            source = graph.first_source(page)
            if source and graph.in_links(page) == 1 and graph.depth(page) != 0:
                yield page, source

    def most_linked(self, count: int) -> list[Facts]:
        linked = (page for page in self.pages if page.is_html and self.graph.in_links(page))
        return nlargest(count, linked, key=self.graph.in_links)

    # Sitemaps.

    def listed(self) -> Iterator[tuple[str, Facts | None]]:
        """Each URL in the sitemaps, with its page if it was crawled."""
        return (
            (url, self._by_fingerprint.get(fingerprint))
            for fingerprint, url in listed_keys(self.store)
        )

    def unlisted(self, urls: Iterable[str] | None = None) -> list[Facts]:
        """Crawled URLs of any status that no sitemap lists, or that are not among `urls`."""
        pages = (page for _, page in self.listed()) if urls is None else map(self.page, urls)
        listed = {page.seq for page in pages if page}
        return [page for page in self.pages if page.seq not in listed]

    @cached_property
    def sitemap_files(self) -> list[Record]:
        return list(self.store.records(Query(kinds=("sitemap",)), ("data",)))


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
        out = self._out
        for rows in edge_slices(store):
            for target, source in rows:
                if (page := pages.get(target)) is not None and source in out:
                    out[source].append(page.seq)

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


_STOPS = {
    None: "is still running, or was killed",
    "max_pages": "stopped at --max-pages",
    "max_time": "stopped at --max-time",
    "interrupted": "was interrupted",
}


def cut_short(store: Store) -> str | None:
    """How the crawl ended before its queue did. Giving up on a host is judged link by link."""
    stats = store.stats
    if stats.stop_reason in ("done", "host_given_up"):
        return None
    how = _STOPS.get(stats.stop_reason, "was stopped")
    return f"{how}, with {counted(stats.queued, 'URL')} queued"


def handled_before_import(store: Store) -> str | None:
    """An import marks as done what another crawler fetched, and has no page for any of it."""
    count = count_pageless(store)
    return f"{counted(count, 'URL')} that another crawler handled" if count else None


def sitemap_fault(record: Record) -> str | None:
    """Why a sitemap could not be read. For a redirect, that is asked of where it ends."""
    if record.error:
        return record.error.message
    if not record.ok:
        return None if record.redirect_to else f"HTTP {record.status}"
    return None if record.details().get("format") else "not a sitemap"


def sites_of(store: Store) -> Sites:
    """The seeds' sites, as the crawl knew them."""
    sites = Sites()
    for origin, facts in store.all(ORIGINS).items():
        sites.add(origin + "/")
        if facts.private is not None:
            sites.resolved(hostname_of(origin + "/"), facts.private)
    return sites


def linking_to(store: Store, url: str) -> Query:
    """The pages that link to one URL, for a caller that cannot wait for the whole model."""
    return Query(links_to=store.fingerprint(url))
