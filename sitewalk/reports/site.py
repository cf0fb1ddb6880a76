"""The one model of a crawled site: what links here, what is indexable, and how many clicks deep."""

from __future__ import annotations

import mimetypes
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Set
from functools import cached_property, lru_cache
from heapq import nlargest
from itertools import takewhile
from operator import attrgetter, itemgetter
from typing import Any, TypeVar

import msgspec

from sitewalk.answers import Answer, classify, is_wall
from sitewalk.frontier.scope import Sites
from sitewalk.records import PageError
from sitewalk.reports.facts import Facts, bare_facts, complete, facts_of, share
from sitewalk.reports.graph import LinkGraph
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.standards.domains import site_of
from sitewalk.standards.urls import hostname_of, target_of
from sitewalk.store import Store
from sitewalk.store.chain import follow_redirects
from sitewalk.store.coverage import is_telling
from sitewalk.store.lookups import listed_keys, page_answers
from sitewalk.store.notes import ORIGINS
from sitewalk.store.parts import scan_details
from sitewalk.store.query import Query
from sitewalk.tasks import SEEDS, Record

T = TypeVar("T")

_USERS_BOUNDS = ("exclude", "include", "nofollow")
"""Visitors reach these pages, though the user told the crawl to leave them out."""

_site_of = lru_cache(maxsize=4096)(site_of)
_ERROR_PAGE = "/404.html"
"""What static hosts answer a missing URL with. A folder has it, but it is no page of the site."""


class SiteModel:
    """The seeds' sites as they stood when it was made. The store must stay open."""

    def __init__(
        self, store: Store, *, every_site: bool = False, like: SiteModel | None = None
    ) -> None:
        """Read the store. Values that equal those of `like`, another crawl, are shared with it."""
        self.store = store
        self._every_site = every_site
        self.stats = store.stats
        self.contents = store.contents
        self.coverage = store.coverage.within(self.is_internal)
        self._hosts = set(map(hostname_of, store.settings.seeds))
        self.by_fingerprint: dict[bytes, Facts] = {}
        self._seeds: list[Facts] = []
        self.elsewhere = 0
        """Pages of other sites, which are left out."""
        self._read_answers()
        self.pages = list(self.by_fingerprint.values())
        """Every URL that was fetched, in URL order."""
        self._by_seq = {page.seq: page for page in self.pages}
        self._read_contents(like)
        self._kept: dict[object, Any] = {}

    def _read_answers(self) -> None:
        """Make the facts of each page, in URL order."""
        rows = sorted(page_answers(self.store), key=itemgetter(1))
        self._hosts.update([hostname_of(row[1]) for row in rows if row[3] in SEEDS])
        for row in rows:
            seq, url, key, via, status, kind, why, to, cut, title, digest, media, size, ms = row
            if not self.is_internal(url):
                self.elsewhere += 1
                continue
            if via == "file" and url.endswith(_ERROR_PAGE):
                continue
            record = Record(
                url=url,
                seq=seq,
                status=status,
                error=kind and PageError(kind, why),
                redirect_to=to,
                truncated=bool(cut),
                title=title,
                digest=digest,
                content_type=media,
                size=size,
                elapsed_ms=ms,
            )
            page = bare_facts(record)
            self.by_fingerprint[key] = page
            if via in SEEDS:
                self._seeds.append(page)
        self._seeds.sort(key=attrgetter("seq"))

    def _read_contents(self, like: SiteModel | None) -> None:
        rules = self.store.rules
        unread = dict(self._by_seq)
        for seq, data, headers in scan_details(self.store):
            if page := unread.pop(seq, None):
                complete(page, data, headers, rules)
                if like and (other := like._by_url.get(page.url)):
                    share(page, other)
        for page in unread.values():
            complete(page, None, None, rules)

    @cached_property
    def _by_url(self) -> dict[str, Facts]:
        return {page.url: page for page in self.pages}

    def is_internal(self, url: str) -> bool:
        if self._every_site or not self._hosts:
            return True
        host = hostname_of(url)
        return host in self._hosts or _site_of(host) in self._sites

    @cached_property
    def _sites(self) -> set[str]:
        """The seeds' registered domains. They are lazy, as the list of suffixes is slow to load."""
        return set(map(_site_of, self._hosts))

    def page(self, url: str | None) -> Facts | None:
        if url is None:
            return None
        return self._by_url.get(url) or self.by_fingerprint.get(self.store.fingerprint(url))

    def at(self, seq: int) -> Facts | None:
        return self._by_seq.get(seq)

    def checked_at(self, seq: int) -> Facts | None:
        """Return a URL that is no page of the site, such as a stylesheet."""
        return self._others_by_seq.get(seq)

    @cached_property
    def _others_by_seq(self) -> dict[int, Facts]:
        return {each.seq: each for each in self._others.values()}

    def answer(self, url: str) -> Facts | None:
        """What any URL answered, whether it was crawled, or checked as an asset or outside link."""
        if found := self._by_url.get(url):
            return found
        if self._others and (checked := self._others.get(self.store.fingerprint(url))):
            return checked
        return self.page(url)

    @cached_property
    def _others(self) -> dict[bytes, Facts]:
        """By fingerprint, the checked URLs and the pages of other sites."""
        store = self.store
        kinds = ("check", "page") if self.elsewhere else ("check",)
        records = store.records(Query(kinds=kinds))
        return {
            store.fingerprint(record.url): facts_of(record, store.rules)
            for record in records
            if record.seq not in self._by_seq
        }

    def is_blocked(self, url: str) -> bool:
        """Whether robots.txt kept the crawl from it."""
        if url in self._by_url or not self._blocked:
            return False
        return self.store.fingerprint(url) in self._blocked

    @cached_property
    def _blocked(self) -> set[bytes]:
        if "robots" not in self.stats.by_skip_reason:
            return set()
        return {
            self.store.fingerprint(entry.task.url)
            for entry in self.store.entries("skipped")
            if entry.skip and entry.skip.reason == "robots"
        }

    def chain(self, page: Facts) -> list[Facts]:
        """Return the page, and then each crawled URL that its redirects pass through."""
        if not page.redirect_to:
            return [page]
        onward = follow_redirects(page.redirect_to, self.page).hops
        return [page, *takewhile(lambda hop: hop is not page, onward)]

    def last_answer(self, url: str) -> Facts | None:
        """Return `answer` for the last fetched URL of a URL's redirects."""
        hops = follow_redirects(url, self.answer).hops
        return hops[-1] if hops else None

    def kept(self, work: Callable[[SiteModel], T]) -> T:
        """`work(site)`, worked out once: for a pass over the store that several questions share."""
        if work not in self._kept:
            self._kept[work] = work(self)
        result: T = self._kept[work]
        return result

    @cached_property
    def copies(self) -> list[tuple[Facts, ...]]:
        """HTML pages, grouped by equal bytes. Each group starts with the one that stands for it."""
        groups: dict[bytes | int, list[Facts]] = defaultdict(list)
        for page in self.pages:
            if page.is_html:
                groups[page.digest or page.seq].append(page)
        return [tuple(sorted(group, key=_best_first)) for group in groups.values()]

    @cached_property
    def html_pages(self) -> list[Facts]:
        """What on-page checks read: whole 2xx HTML that is no stub for a meta refresh.

        A copy that gives way to another URL of the same bytes is left out.
        """
        pages = (page for group in self.copies for page in _distinct(group))
        return [page for page in pages if not (page.truncated or page.is_stub)]

    @cached_property
    def search_pages(self) -> list[Facts]:
        """Those of `html_pages` that do not say noindex. If all do, it is a preview: then all."""
        return [page for page in self.html_pages if not page.noindex] or self.html_pages

    @cached_property
    def html_urls(self) -> Set[str]:
        return {page.url for page in self.pages if page.is_html}

    @cached_property
    def indexable_pages(self) -> list[Facts]:
        """Indexable HTML, with one page for each set of copies."""
        return [group[0] for group in self.copies if group[0].indexable]

    @property
    def is_complete(self) -> bool:
        """Whether no limit kept the crawl from pages that may hold more links."""
        return self.coverage.asked_for_everything

    # Links.

    @cached_property
    def starts(self) -> list[Facts]:
        """The seeds. For a crawl that began at a sitemap, the home pages."""
        return self._seeds or [page for page in self.pages if target_of(page.url) == "/"]

    @cached_property
    def graph(self) -> LinkGraph:
        return LinkGraph(self)

    @cached_property
    def unread_pages(self) -> list[str]:
        """The public pages that failed or were not read whole, and so may link anywhere."""
        return [page.url for page in self.pages if _hides_links(page)]

    @cached_property
    def excluded_pages(self) -> list[str]:
        """The pages that the user's own options left out. They too may link anywhere."""
        urls: list[str] = []
        if self.stats.by_skip_reason.keys().isdisjoint(_USERS_BOUNDS):
            return urls
        for entry in self.store.entries("skipped"):
            url = entry.task.url
            is_left_out = entry.task.is_page and entry.skip and entry.skip.reason in _USERS_BOUNDS
            if is_left_out and self.is_internal(url) and _may_be_html(url):
                urls.append(url)
        return urls

    def orphans(self) -> list[Facts]:
        """HTML pages, other than the seeds, that no crawled page links to."""
        graph = self.graph
        return [
            page
            for page in self.pages
            if page.is_html and not graph.in_links(page) and graph.clicks(page) != 0
        ]

    def dead_ends(self) -> Iterator[Facts]:
        """HTML pages with no link to another URL of the site, crawled or not."""
        return (page for page in self.search_pages if not self.graph.out_links(page))

    def uncrawled_targets(self) -> set[str]:
        """The URLs of the site that its pages link to, and that were not fetched."""
        records = (each for each in self.store.records(parts=["links"]) if self.at(each.seq))
        urls = {link.url for record in records for link in record.link_list()}
        return {url for url in urls if self.is_internal(url) and not self.page(url)}

    def single_paths(self) -> Iterator[tuple[Facts, Facts]]:
        """Each page, other than the seeds, that only one page links to, and that page."""
        graph = self.graph
        for page in self.pages:
            source = graph.first_source(page)
            if source and graph.in_links(page) == 1 and graph.clicks(page) != 0:
                yield page, source

    def most_linked(self, count: int) -> list[Facts]:
        linked = (page for page in self.pages if page.is_html and self.graph.in_links(page))
        return nlargest(count, linked, key=self.graph.in_links)

    # Sitemaps.

    def listed(self) -> Iterator[tuple[str, Facts | None]]:
        """Each URL in the sitemaps, with its page if it was crawled."""
        return (
            (url, self.by_fingerprint.get(fingerprint))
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


def _hides_links(page: Facts) -> bool:
    answer = classify(page)
    if is_telling(answer):
        return page.is_html and page.truncated
    if answer.is_refusal:  # a visitor is refused too, unless it is by a wall
        return is_wall(page)
    return answer is not Answer.BROKEN_REDIRECT and _may_be_html(page.url)


def _may_be_html(url: str) -> bool:
    """Judge by the name. Some systems give `.php` and its like a type that starts with `x-`."""
    media, _ = mimetypes.guess_type(target_of(url).partition("?")[0])
    return media is None or media in HTML_TYPES or "/x-" in media


def _best_first(page: Facts) -> tuple[bool, int]:
    return not page.indexable, len(page.url)


def _distinct(copies: Sequence[Facts]) -> Iterator[Facts]:
    """Yield the copies that are indexable, and those that tell search engines something new."""
    seen: set[Hashable] = set()
    for page in copies:
        if page.indexable or page.likeness not in seen:
            yield page
        seen.add(page.likeness)


class _SitemapFormat(msgspec.Struct):
    format: str | None = None


def sitemap_fault(record: Record) -> str | None:
    """Why a sitemap could not be read. For a redirect, that is asked of where it ends."""
    if record.error:
        return record.error.message
    if record.redirect_to:
        return None
    if not record.ok:
        return f"HTTP {record.status}"
    return (
        None
        if msgspec.json.decode(record.data or "{}", type=_SitemapFormat).format
        else "not a sitemap"
    )


def sites_of(store: Store) -> Sites:
    """The seeds' sites, as the crawl knew them."""
    sites = Sites()
    for origin, facts in store.all(ORIGINS).items():
        sites.add(origin + "/")
        if facts.private is not None:
            sites.resolved(hostname_of(origin + "/"), facts.private)
    return sites
