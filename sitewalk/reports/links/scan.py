"""One pass over a crawl's links, with no request.

Memory holds the faults, a few numbers for each distinct URL, and caches of a fixed size. Most links
lead to a URL that is already settled, and are dismissed by one look-up.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import TypeVar
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from sitewalk.errors import UsageError
from sitewalk.extract.assets import INVALID, OUTSIDE, has_imports
from sitewalk.inputs.folders import Fault, Folders
from sitewalk.records import Link
from sitewalk.reports.ci.baseline import page_key
from sitewalk.reports.links.evidence import Evidence
from sitewalk.reports.links.gaps import CrawlGaps, failed_calls, failed_sitemaps
from sitewalk.reports.links.landings import Landing, Landings
from sitewalk.reports.links.outside import OutsideLinks
from sitewalk.reports.links.report import LINK_KINDS, LinkReport, LinkRules, LinkSource, LinkTarget
from sitewalk.reports.links.stylesheets import Stylesheets
from sitewalk.reports.links.verdicts import Judge, Judgement
from sitewalk.safetext import counted
from sitewalk.standards.bases import is_stand_in
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.standards.urls import origin_of
from sitewalk.store import Store
from sitewalk.store.coverage import UNREAD_DOCUMENTS
from sitewalk.store.linklists import LinkList, good_pages, link_lists
from sitewalk.store.query import Query
from sitewalk.tasks import to_json

T = TypeVar("T")
_CACHE_SIZE = 50_000
_PAGES_AT_ONCE = 100
_BYTES_AT_ONCE = 2_000_000
"""Of the pages' HTML. Their links take several times that."""
_EMPTY_FORM = (400, 405, 422)
"""A form's URL may answer these when it is asked with no fields."""
_GITHUB_PAGE = re.compile(
    r"(?:\.\./){2,}(?:actions|commits?|compare|discussions|graphs|issues|labels|milestones?"
    r"|projects|pulls?|releases|security|tags|tree|blob|wiki)(?:[/?#]|$)"
)


class _Ref(Struct, frozen=True, gc=False):
    """As much of a `Link` as decides its verdict."""

    url: str
    fragment: str = ""
    kind: str = "a"
    rel: str = ""
    marked: bool = False


_LINKS = msgspec.json.Decoder(list[Link])
_REFS = msgspec.json.Decoder(list[_Ref])


class LinkScan:
    """Reads every link of a store, and collects the targets that are not known to work."""

    def __init__(
        self,
        store: Store,
        rules: LinkRules,
        evidence: Evidence | None = None,
        unasked: set[str] | None = None,
    ) -> None:
        """`unasked` is filled with the URLs that are linked to and were never requested."""
        self._contents = store.contents
        if "links" not in self._contents:
            raise UsageError(f"{store.name} was crawled without keeping links: check its URL")
        self._store = store
        self._rules = rules
        self._unasked = unasked
        evidence = evidence or Evidence()
        self._evidence = evidence
        self.judge = Judge(store, rules, evidence)
        self._folders = self.judge.folders
        self._shown = lru_cache(maxsize=1000)(self._folders.shown)
        self._site = _site_of(store, self._folders)
        self._landings = Landings(store, rules=rules, judge=self.judge, evidence=evidence)
        self._settled: set[int] = set()
        """The hash of each URL that a link has led to, and that is no fault."""
        self._good: dict[int, int] = {}
        """By its URL's hash, the seq of each 2xx page."""
        self._anchored: dict[int, int | Landing] = {}
        """By the hash of any other settled URL: where its anchors are, if they can be judged."""
        self._harmless: set[_Ref] = set()
        self._faulty: dict[_Ref, LinkTarget] = {}
        self._tallied: set[int] = set()
        self._tally: Counter[str] = Counter()
        self._unfinished: Counter[str] = Counter()
        self._targets: dict[tuple[str, str | None], LinkTarget] = {}
        self._pages = 0
        self.read_keys: set[str] = set()
        """The key of each page, stylesheet and sitemap whose links were read."""
        self.outside = OutsideLinks(store, self.judge)
        self.stylesheet_urls: set[str] = set()
        """Those that pages load."""
        self.stylesheets = Stylesheets(self.judge, [store, *evidence.checks])
        self._read_pages()
        for record, _ in self.stylesheets.walk(frozenset(self.stylesheet_urls)):
            self._read([LinkList(record.url, None, "[]", record.assets)], are_pages=False)
        self._read_listed()
        self._read_calls()

    def report(self) -> LinkReport:
        targets = sorted(self._targets.values(), key=lambda each: (each.external, each.url))
        for target in targets:
            target.sources.sort(key=lambda source: (source.page, source.line or 0))
        crawl_gaps = CrawlGaps(self._store, self.judge)
        return LinkReport(
            pages=self._pages,
            ok=self._tally["ok"],
            ignored=self._tally["ignored"],
            unchecked=self._tally["unasked"] + self._tally["unfinished"],
            broken=[each for each in targets if each.verdict == "broken"],
            unverified=[each for each in targets if each.verdict == "unverified"],
            incomplete=list(self._gaps(list(crawl_gaps.failing()))),
            notes=list(crawl_gaps.notes()),
            gaps=crawl_gaps.gaps,
            site="" if is_stand_in(self._site) else self._site,
            fail_on=self._rules.fail_on,
        )

    def _read_pages(self) -> None:
        """Read the links of the site's pages. In a folder, those are the files that were named."""
        is_own = self.judge.is_own
        is_ignored = self.judge.ignored.match
        named = []
        is_sure = not self._evidence.soft_404s
        is_folder = bool(self._folders)
        for seq, url, depth, size, is_plain in good_pages(self._store):
            if not is_own(url):
                continue
            if is_plain and is_sure and not is_ignored(url):
                self._good[hash(url)] = seq
            if not (is_folder and depth):
                named.append((seq, size or 0))
        for seqs in _small_batches(named):
            pages = link_lists(self._store, seqs)
            self._pages += sum(x.content_type != "text/plain" or x.links != "[]" for x in pages)
            self._read(pages, are_pages=True)

    def _read(self, holders: list[LinkList], *, are_pages: bool) -> None:
        self._note_read(holder.url for holder in holders)
        held = list(map(self._suspects, holders))
        suspects = set[_Ref]().union(*held)
        odd = {ref for ref in suspects if ref.marked or ref.url == INVALID}
        valid = suspects - odd
        if are_pages:
            self.stylesheet_urls.update(
                [ref.url for ref in valid if ref.rel and has_imports(ref.kind, ref.rel)]
            )
        faults = self._faults(valid) | self._odd_faults(odd)
        faulty = set(faults)
        for holder, refs in zip(holders, held, strict=True):
            if not faulty.isdisjoint(refs):
                urls = {ref.url for ref in refs & faulty}
                links = [*_links_to(urls, holder.links), *_links_to(urls, holder.assets or "")]
                self._add_sources(holder.url, links, faults)

    def _note_read(self, urls: Iterable[str]) -> None:
        self.read_keys.update(page_key(self._site, self._shown(url)) for url in urls)

    def _read_listed(self) -> None:
        """Seeds and what sitemaps list are targets too, though no page may link to them."""
        store = self._store
        for seeds in _batches(store.records(Query(depth=0)), 1000):
            self._faults({_Ref(seed.url) for seed in seeds if seed.parent is None})
        for entries in _batches(store.sitemap_entries(), 1000):
            self._note_read({sitemap for _, sitemap in entries})
            faults = self._faults({_Ref(entry.url, kind="sitemap") for entry, _ in entries})
            if not faults:
                continue
            for entry, sitemap in entries:
                self._add_sources(sitemap, [Link(entry.url, kind="sitemap")], faults)
        for target in failed_sitemaps(store, self.judge):
            self._targets.setdefault((store.rules.key(target.url), None), target)

    def _read_calls(self) -> None:
        """Report the failed calls of rendered pages as unverified: an app may expect them."""
        linked = {target.url.partition("?")[0] for target in self._targets.values()}
        for page, url, reason in failed_calls(self._store, self.judge):
            if url not in linked and self._rules.assets:
                target = LinkTarget(
                    url=url,
                    verdict="unverified",
                    reason=f"{reason}, when the rendered page asked for it",
                    status=None,
                    external=False,
                    redirects=[],
                )
                source = LinkSource(page, None, "", "script")
                target = self._targets.setdefault((url, None), target)
                target.add(source, self._rules.max_sources, page_key(self._site, page))

    def _suspects(self, holder: LinkList) -> set[_Ref]:
        """Return the links of a page that are not yet known to be harmless."""
        settled = self._settled
        links = _REFS.decode(holder.links)
        refs = {x for x in links if x.fragment or x.marked or hash(x.url) not in settled}
        if holder.assets and holder.assets != "[]":
            assets = _REFS.decode(holder.assets)
            if not self._rules.assets:  # invalid links are kept with the assets
                assets = [ref for ref in assets if ref.kind in LINK_KINDS]
            refs.update(assets)
        return refs - self._harmless

    def _odd_faults(self, refs: Iterable[_Ref]) -> dict[_Ref, LinkTarget]:
        """Judge the links that are invalid, or are marked to be passed over."""
        faults = {}
        for ref in refs:
            written = ref.fragment if ref.url == INVALID else ref.url
            if ref.marked or self.judge.ignored.match(written):
                self._count(f"passed over {written}", Judgement("ignored", "", written))
                continue
            fault: Fault = "broken", "not a valid URL"
            if ref.rel == OUTSIDE and _GITHUB_PAGE.match(written):
                fault = "unverified", "leads out of the folder, as to a page of GitHub"
            elif ref.rel == OUTSIDE:
                fault = "broken", "leads out of the folder"
            target = LinkTarget(
                url=written,
                verdict=fault[0],
                reason=fault[1],
                status=None,
                external=False,
                redirects=[],
            )
            faults[ref] = self._targets.setdefault((INVALID, written), target)
        return faults

    def _faults(self, refs: set[_Ref]) -> dict[_Ref, LinkTarget]:
        if len(self._harmless) + len(self._faulty) > _CACHE_SIZE:
            self._harmless.clear()
            self._faulty.clear()
        known = {ref: self._faulty[ref] for ref in self._faulty.keys() & refs}
        refs = refs.difference(known)
        settled = self._settled
        self._settle_good({hash(ref.url) for ref in refs})
        doubtful = [
            ref
            for ref in refs
            if hash(ref.url) not in settled or (ref.fragment and self._anchor_fault(ref))
        ]
        judged = self.judge.judge({ref.url for ref in doubtful})
        if self._store.options.fetch.renders:  # no made-up URL has tested its server
            self._fail_pages_as_images(doubtful, judged)
        for url, judgement in judged.items():
            if hash(url) not in settled:
                self._note(url, judgement)
        faults = {ref: target for ref in doubtful if (target := self._fault(ref, judged[ref.url]))}
        self._harmless.update([x for x in refs.difference(faults) if x.fragment or x.kind != "a"])
        self._faulty |= faults
        return faults | known

    def _fail_pages_as_images(self, refs: list[_Ref], judged: dict[str, Judgement]) -> None:
        """An app's server often answers a missing image with the app's own page."""
        for url in {ref.url for ref in refs if ref.kind == "img" and self.judge.is_own(ref.url)}:
            found = judged[url]
            if found.verdict == "ok" and found.fate and found.fate.content_type in HTML_TYPES:
                judged[url] = found._replace(verdict="broken", reason="a page, and not an image")

    def _settle_good(self, hashes: set[int]) -> None:
        """Count the links to 2xx pages of the crawl as good, without asking the judge."""
        good = self._good.keys() & (hashes - self._settled)
        seqs = set(map(self._good.__getitem__, good)) - self._tallied
        self._settled |= good
        self._tallied |= seqs
        self._tally["ok"] += len(seqs)

    def _note(self, url: str, judgement: Judgement) -> None:
        fate = judgement.fate
        seq = None
        if fate and fate.store is self._store and not judgement.redirects:
            seq = fate.seq
        if self._count(seq or self._store.rules.key(url), judgement):
            self.outside.add(url, judgement)
        if judgement.verdict == "unasked" and self._unasked is not None:
            self._unasked.add(judgement.end)
        if judgement.verdict not in ("broken", "unverified"):
            self._settled.add(hash(url))
            if landing := self._landings.of(judgement):
                self._anchored[hash(url)] = landing

    def _count(self, key: str | int, judgement: Judgement) -> bool:
        """Count a verdict once, by its URL's key or its answer's seq. Return whether it is new."""
        if hash(key) in self._tallied:
            return False
        self._tallied.add(hash(key))
        self._tally[judgement.verdict] += 1
        if judgement.verdict == "unfinished":
            self._unfinished[judgement.reason] += 1
        return True

    def _anchor_fault(self, ref: _Ref) -> Fault | None:
        landing = self._good.get(hash(ref.url)) or self._anchored.get(hash(ref.url))
        if landing and self._rules.fragments and ref.kind in ("a", "area"):
            return self._landings.fault(landing, ref.url, ref.fragment)
        return None

    def _fault(self, ref: _Ref, judgement: Judgement) -> LinkTarget | None:
        verdict = judgement.verdict
        reason = judgement.reason
        fate = judgement.fate
        name = None
        if ref.fragment and (fault := self._anchor_fault(ref)):
            verdict, reason = fault
            name = self._landings.name(ref.fragment)
            if not self.judge.is_own(judgement.end):
                self.outside.with_fragments.add(judgement.end)
        if verdict != "broken" and verdict != "unverified":
            return None
        if ref.kind == "form" and fate and fate.status in _EMPTY_FORM:
            verdict = "unverified"
            reason = f"{reason} to a form with no fields"
        url = self._store.rules.clean(ref.url)
        shown = self._shown(url)
        is_file = shown != url
        place = f"{verdict} {shown}" if is_file else self._store.rules.key(url)
        key = place, name and unquote(name)
        if key not in self._targets:
            self._targets[key] = LinkTarget(
                url=f"{shown}#{name}" if name else shown,
                verdict=verdict,
                reason=reason,
                status=fate.status if fate else None,
                external=not self.judge.is_own(url),
                redirects=[] if is_file else list(judgement.redirects),
            )
        return self._targets[key]

    def _add_sources(self, url: str, links: Iterable[Link], faults: dict[_Ref, LinkTarget]) -> None:
        page = self._shown(url)
        file = self._folders.file_of(url)
        key = page_key(self._site, page)
        for link in dict.fromkeys(links):
            ref = _Ref(link.url, link.fragment, link.kind, link.rel, link.marked)
            if target := faults.get(ref):
                source = LinkSource(page, link.line, link.text, link.kind, file)
                target.add(source, self._rules.max_sources, key)

    def _gaps(self, crawl_gaps: list[str]) -> Iterator[str]:
        yield from crawl_gaps
        yield from self.stylesheets.gaps()
        yield from self.outside.gaps()
        if self._rules.assets and "assets" not in self._contents:
            yield "the crawl did not keep its pages' images, scripts and styles"
        if count := self._tally["unasked"]:
            yield f"the crawl never requested {counted(count, 'link target')}"
        for reason, count in self._unfinished.most_common():
            if not (crawl_gaps and reason == "still queued"):
                yield f"{counted(count, 'link target')} could not be checked: {reason}"
        if not (self._pages or crawl_gaps):
            unread = self._store.coverage.gap(UNREAD_DOCUMENTS)
            yield unread.message if unread else "found no HTML page to read links from"


def _site_of(store: Store, folders: Folders) -> str:
    """Return the first folder's base, or else the first seed's origin."""
    for folder in folders:
        return folder.base
    seeds = store.settings.seeds
    return origin_of(seeds[0]) + "/" if seeds else ""


def _links_to(urls: set[str], links: str) -> list[Link]:
    """Return the links to some URLs. The JSON is searched first, as that is quicker."""
    if not any(to_json(url) in links for url in urls):
        return []
    return [link for link in _LINKS.decode(links) if link.url in urls]


def _batches(values: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(values)
    while batch := list(islice(rest, size)):
        yield batch


def _small_batches(pages: Iterable[tuple[int, int]]) -> Iterator[list[int]]:
    """From each page's seq and size, the seqs to read at once."""
    batch: list[int] = []
    total = 0
    for seq, size in pages:
        batch.append(seq)
        total += size
        if len(batch) >= _PAGES_AT_ONCE or total >= _BYTES_AT_ONCE:
            yield batch
            batch = []
            total = 0
    if batch:
        yield batch
