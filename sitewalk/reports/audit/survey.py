"""One pass over a store, which leaves all that the checks ask about."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from heapq import nlargest

from sitewalk.reports.audit.facts import Facts, facts_of
from sitewalk.reports.audit.graph import LinkGraph
from sitewalk.reports.coverage import handled_before_import
from sitewalk.standards.domains import site_of
from sitewalk.standards.urls import hostname_of, target_of
from sitewalk.store import Store
from sitewalk.store.query import Query
from sitewalk.tasks import SEEDS, Record

_PAGE_URLS = """SELECT p.seq, u.fingerprint, u.via, p.url
    FROM pages p JOIN urls u ON u.id = p.url_id
    WHERE p.seq > ? AND p.kind = 'page' ORDER BY p.seq"""
_LISTED = "SELECT id, fingerprint, url FROM sitemap_entries WHERE id > ? ORDER BY id"
_MAX_HOPS = 30

_site_of = lru_cache(maxsize=4096)(site_of)


class Survey:
    """The seeds' sites as they stood when the survey was made. The store must stay open."""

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
        for seq, fingerprint, via, url in self.store.scan(_PAGE_URLS):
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
                (record,) = self.store.select("p.seq = ?", [page.seq], ("links",))
                urls = {link.url for link in record.link_list() if self.is_internal(link.url)}
                if all(self.page(url) is page for url in urls):
                    yield page

    def most_linked(self, count: int) -> list[Facts]:
        linked = (page for page in self.pages if page.is_html and self.graph.in_links(page))
        return nlargest(count, linked, key=self.graph.in_links)

    # Sitemaps.

    def listed(self) -> Iterator[tuple[str, Facts | None]]:
        """Each URL in the sitemaps, with its page if it was crawled."""
        return (
            (url, self._by_fingerprint.get(fingerprint))
            for _, fingerprint, url in self.store.scan(_LISTED)
        )

    def unlisted(self) -> list[Facts]:
        """Crawled URLs of any status that no sitemap lists."""
        listed = {page.seq for _, page in self.listed() if page}
        return [page for page in self.pages if page.seq not in listed]

    @cached_property
    def sitemap_files(self) -> list[Record]:
        return list(self.store.records(Query(kinds=("sitemap",)), ("data",)))
