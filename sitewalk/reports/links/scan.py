"""One pass over a crawl's links, with no request.

Memory holds the faults, a few numbers for each distinct URL, and caches of a fixed size. Most links
repeat from page to page, so most pages are dismissed by one difference of sets.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple, TypeVar
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from sitewalk.errors import UsageError
from sitewalk.extract.assets import INVALID, OUTSIDE, is_stylesheet
from sitewalk.records import Link
from sitewalk.reports.ci.baseline import page_key
from sitewalk.reports.links.evidence import Evidence, Fault
from sitewalk.reports.links.fragments import Anchors, anchor_name, fragment_of_redirects
from sitewalk.reports.links.gaps import crawl_gaps, failed_sitemaps, unread_documents, unread_pages
from sitewalk.reports.links.outside import OutsideLinks
from sitewalk.reports.links.report import LINK_KINDS, LinkReport, LinkRules, LinkSource, LinkTarget
from sitewalk.reports.links.stylesheets import Stylesheets
from sitewalk.reports.links.verdicts import Judge, Judgement
from sitewalk.safetext import counted
from sitewalk.standards.bases import is_stand_in
from sitewalk.standards.urls import origin_of
from sitewalk.store import Store
from sitewalk.store.query import Query
from sitewalk.store.traps import trap_notes
from sitewalk.tasks import Record

T = TypeVar("T")
_CACHE_SIZE = 50_000
_PAGES_AT_ONCE = 100
_BYTES_AT_ONCE = 500_000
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


class _Landing(NamedTuple):
    """The page whose anchors a link is judged by. With no `anchors`, it could not be read."""

    anchors: Anchors | None
    seq: int
    fragment: str | None = None
    """A redirect's, which takes the place of the link's."""


_REFS = msgspec.json.Decoder(set[_Ref])


class LinkScan:
    """Making one reads the store."""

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
        self._store, self._rules, self._unasked = store, rules, unasked
        self._evidence = evidence = evidence or Evidence()
        self.judge = Judge(store, rules, evidence)
        self._folders = self.judge.folders
        sites = [each.base for each in self._folders] or store.settings.seeds
        self._site = "" if not sites else sites[0] if self._folders else origin_of(sites[0]) + "/"
        self._anchors = Anchors(store, is_own=True)
        self._outside_anchors = {each: Anchors(each, is_own=False) for each in evidence.pages}
        self._settled: dict[int, int | _Landing] = {}
        """By the hash of each URL that is no fault: where its anchors are. A number is the seq of
        a page of the crawl, or 0 for none."""
        self._harmless: set[_Ref] = set()
        self._tallied: set[int] = set()
        self._tally: Counter[str] = Counter()
        self._unfinished: Counter[str] = Counter()
        self._targets: dict[tuple[str, str | None], LinkTarget] = {}
        self._pages = 0
        self.outside = OutsideLinks(store, self.judge)
        self.stylesheet_urls: set[str] = set()
        """Those that pages load."""
        self.stylesheets = Stylesheets(self.judge, [store, *evidence.checks])
        self._read_pages()
        for record, _ in self.stylesheets.walk(frozenset(self.stylesheet_urls)):
            self._read([record])
        self._read_listed()

    def report(self) -> LinkReport:
        targets = sorted(self._targets.values(), key=lambda each: (each.external, each.url))
        for target in targets:
            target.sources.sort(key=lambda source: (source.page, source.line or 0))
        return LinkReport(
            pages=self._pages,
            ok=self._tally["ok"],
            ignored=self._tally["ignored"],
            unchecked=self._tally["unasked"] + self._tally["unfinished"],
            broken=[each for each in targets if each.verdict == "broken"],
            unverified=[each for each in targets if each.verdict == "unverified"],
            incomplete=list(self._gaps()),
            notes=[*trap_notes(self._store, "Not checked"), *unread_documents(self._store)],
            site="" if is_stand_in(self._site) else self._site,
            fail_on=self._rules.fail_on,
        )

    def _read_pages(self) -> None:
        """Of a folder, only the files that were named: each has other URLs, and links to more."""
        query = Query("2xx", depth=0 if self._folders else None)
        own = (each for each in self._store.records(query) if self.judge.is_own(each.url))
        for seqs in _small_batches(own):
            records = self._store.records_at(seqs, ["links", "assets"])
            records = [record for record in records if record.links is not None]
            self._pages += sum(x.content_type != "text/plain" or x.links != "[]" for x in records)
            self._read(sorted(records, key=lambda record: record.seq))

    def _read(self, records: list[Record]) -> None:
        held = [self._suspects(record) for record in records]
        suspects = set[_Ref]().union(*held)
        odd = {ref for ref in suspects if ref.marked or ref.url == INVALID}
        valid = suspects - odd
        self.stylesheet_urls.update(
            ref.url
            for ref in valid
            if ref.rel and records[0].kind == "page" and is_stylesheet(ref.kind, ref.rel)
        )
        faults = self._faults(valid) | self._odd_faults(odd)
        for record, refs in zip(records, held, strict=True):
            if urls := {ref.url for ref in refs.intersection(faults)}:
                links = record.link_list() + record.asset_list()
                self._blame(record.url, [link for link in links if link.url in urls], faults)

    def _read_listed(self) -> None:
        """Seeds and what sitemaps list are targets too, though no page may link to them."""
        store = self._store
        for seeds in _batches(store.records(Query(depth=0)), 1000):
            self._faults({_Ref(seed.url) for seed in seeds if seed.parent is None})
        for entries in _batches(store.sitemap_entries(), 1000):
            faults = self._faults({_Ref(entry.url, kind="sitemap") for entry, _ in entries})
            for entry, sitemap in entries if faults else ():
                self._blame(sitemap, [Link(entry.url, kind="sitemap")], faults)
        for target in failed_sitemaps(store, self.judge):
            self._targets.setdefault((store.rules.key(target.url), None), target)

    def _suspects(self, record: Record) -> set[_Ref]:
        assets = _REFS.decode(record.assets or "[]")
        if not self._rules.assets:  # invalid links are kept with the assets
            assets = {ref for ref in assets if ref.kind in LINK_KINDS}
        refs = _REFS.decode(record.links or "[]")
        refs |= assets
        return refs - self._harmless

    def _odd_faults(self, refs: Iterable[_Ref]) -> dict[_Ref, LinkTarget]:
        """Of the links that are invalid, or are marked to be passed over."""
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
        if len(self._harmless) > _CACHE_SIZE:
            self._harmless.clear()
        settled = self._settled
        doubtful = [
            ref
            for ref in refs
            if hash(ref.url) not in settled or (ref.fragment and self._anchor_fault(ref))
        ]
        judged = self.judge.judge({ref.url for ref in doubtful})
        for url, judgement in judged.items():
            if hash(url) not in settled:
                self._note(url, judgement)
        faults = {ref: target for ref in doubtful if (target := self._fault(ref, judged[ref.url]))}
        self._harmless |= refs.difference(faults)
        return faults

    def _note(self, url: str, judgement: Judgement) -> None:
        if self._count(self._store.rules.key(url), judgement):
            self.outside.note(url, judgement)
        if judgement.verdict == "unasked" and self._unasked is not None:
            self._unasked.add(judgement.end)
        if judgement.verdict not in ("broken", "unverified"):
            self._settled[hash(url)] = self._landing(judgement)

    def _count(self, key: str, judgement: Judgement) -> bool:
        """Whether the URL is new."""
        if hash(key) in self._tallied:
            return False
        self._tallied.add(hash(key))
        self._tally[judgement.verdict] += 1
        if judgement.verdict == "unfinished":
            self._unfinished[judgement.reason] += 1
        return True

    def _landing(self, judgement: Judgement) -> int | _Landing:
        """Other sites are judged only on request, as they often make their anchors with scripts."""
        fate, hops = judgement.fate, judgement.redirects
        if judgement.verdict != "ok" or not self._rules.fragments:
            return 0
        if self.judge.is_own(judgement.end):
            if not (fate and fate.seq and fate.store is self._store):
                return 0
            fragment = fragment_of_redirects(self._store, hops) if hops else None
            return fate.seq if fragment is None else _Landing(self._anchors, fate.seq, fragment)
        if not self._rules.external_fragments:
            return 0
        look = self._evidence.look_at(judgement.end)
        if look is None:
            return _Landing(None, 0)
        fragment = fragment_of_redirects(fate.store, hops) if fate else None
        return _Landing(self._outside_anchors[look.store], look.record.seq, fragment)

    def _name(self, ref: _Ref) -> str | None:
        """A folder is never rendered, so nothing else would look at its routes."""
        return anchor_name(ref.fragment, routes_too=bool(self._folders))

    def _anchor_fault(self, ref: _Ref) -> Fault | None:
        landing = self._settled.get(hash(ref.url))
        if not (landing and ref.kind in ("a", "area") and (name := self._name(ref))):
            return None
        fault: Fault | None
        if isinstance(landing, int):
            fault = self._anchors.fault(landing, name)
        elif landing.anchors is None:
            fault = "unverified", "its page was not read, to look for the fragment"
        elif landing.fragment is None:
            fault = landing.anchors.fault(landing.seq, name)
        else:
            instead = anchor_name(landing.fragment)
            fault = landing.anchors.fault(landing.seq, instead) if instead else None
            fault = fault and (fault[0], f"{fault[1]}: it redirects to #{instead}")
        return None if fault and self.judge.ignored.match(f"{ref.url}#{name}") else fault

    def _fault(self, ref: _Ref, judgement: Judgement) -> LinkTarget | None:
        verdict, reason, fate, name = judgement.verdict, judgement.reason, judgement.fate, None
        if ref.fragment and (fault := self._anchor_fault(ref)):
            (verdict, reason), name = fault, self._name(ref)
            if not self.judge.is_own(judgement.end):
                self.outside.with_fragments.add(judgement.end)
        if verdict != "broken" and verdict != "unverified":
            return None
        if ref.kind == "form" and fate and fate.status in _EMPTY_FORM:
            verdict, reason = "unverified", f"{reason} to a form with no fields"
        url, rules = self._store.rules.clean(ref.url), self._store.rules
        shown = self._folders.shown(url)
        key = rules.key(url) if shown == url else shown, name and unquote(name)
        if key not in self._targets:
            self._targets[key] = LinkTarget(
                url=f"{shown}#{name}" if name else shown,
                verdict=verdict,
                reason=reason,
                status=fate.status if fate else None,
                external=not self.judge.is_own(url),
                redirects=[] if shown != url else list(judgement.redirects),
            )
        return self._targets[key]

    def _blame(self, url: str, links: Iterable[Link], faults: dict[_Ref, LinkTarget]) -> None:
        page, file = self._folders.shown(url), self._folders.file_of(url)
        key = page_key(self._site, page)
        for link in dict.fromkeys(links):
            ref = _Ref(link.url, link.fragment, link.kind, link.rel, link.marked)
            if target := faults.get(ref):
                source = LinkSource(page, link.line, link.text, link.kind, file)
                target.add(source, self._rules.max_sources, key)

    def _gaps(self) -> Iterator[str]:
        gaps = list(crawl_gaps(self._store))
        yield from gaps
        yield from unread_pages(self._store, self.judge, self._pages)
        yield from self.stylesheets.gaps()
        yield from self.outside.gaps()
        if self._rules.assets and "assets" not in self._contents:
            yield "the crawl did not keep its pages' images, scripts and styles"
        if count := self._tally["unasked"]:
            yield f"the crawl never requested {counted(count, 'link target')}"
        for reason, count in self._unfinished.most_common():
            if not (gaps and reason == "still queued"):
                yield f"{counted(count, 'link target')} could not be checked: {reason}"
        if not (self._pages or gaps):
            yield "found no HTML page to read links from"


def _batches(values: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(values)
    while batch := list(islice(rest, size)):
        yield batch


def _small_batches(records: Iterable[Record]) -> Iterator[list[int]]:
    """Their seqs."""
    batch: list[int] = []
    size = 0
    for record in records:
        batch.append(record.seq)
        size += record.size or 0
        if len(batch) >= _PAGES_AT_ONCE or size >= _BYTES_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
