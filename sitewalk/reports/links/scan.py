"""One pass over a crawl's links, with no request.

Memory holds the faults, a few numbers for each distinct URL, and caches of a fixed size. Most links
repeat from page to page, so most pages are dismissed by one difference of sets.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from sitewalk.errors import UsageError
from sitewalk.extract.assets import INVALID, is_stylesheet
from sitewalk.extract.links import LINK_ATTRIBUTES
from sitewalk.records import Link
from sitewalk.reports.links.fragments import Anchors, anchor_name
from sitewalk.reports.links.gaps import crawl_gaps, failed_sitemaps, unread_pages
from sitewalk.reports.links.report import LinkReport, LinkRules, LinkSource, LinkTarget
from sitewalk.reports.links.stylesheets import Stylesheets
from sitewalk.reports.links.verdicts import Judge, Judgement
from sitewalk.safetext import counted
from sitewalk.store import Store
from sitewalk.store.query import Query
from sitewalk.tasks import Record

T = TypeVar("T")
_CACHE_SIZE = 100_000
_PAGES_AT_ONCE = 100
_LINK_KINDS = (*LINK_ATTRIBUTES, "refresh")


class _Ref(Struct, frozen=True, gc=False):
    """As much of a `Link` as decides its verdict."""

    url: str
    fragment: str = ""
    kind: str = "a"
    rel: str = ""


_REFS = msgspec.json.Decoder(set[_Ref])


class LinkScan:
    """Making one reads the store."""

    def __init__(
        self,
        store: Store,
        rules: LinkRules,
        later: Sequence[Store] = (),
        unasked: set[str] | None = None,
    ) -> None:
        """`unasked` is filled with the URLs that are linked to and were never requested."""
        self._contents = store.contents
        if "links" not in self._contents:
            raise UsageError(f"{store.name} was crawled without keeping links: check its URL")
        self._store, self._rules, self._unasked = store, rules, unasked
        self._judge = Judge(store, rules, later)
        self._anchors = Anchors(store)
        self._settled: dict[int, int] = {}
        """By the hash of each URL that is no fault: the page that has its anchors, or 0."""
        self._harmless: set[_Ref] = set()
        self._tallied: set[int] = set()
        self._tally: Counter[str] = Counter()
        self._unfinished: Counter[str] = Counter()
        self._targets: dict[tuple[str, str | None], LinkTarget] = {}
        self._pages = 0
        self.stylesheet_urls: set[str] = set()
        """Those that pages load."""
        self.stylesheets = Stylesheets(self._judge, [store, *later])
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
        )

    def _read_pages(self) -> None:
        own = (
            record
            for record in self._store.records(Query("2xx"), ["links", "assets"])
            if record.links is not None and self._judge.is_own(record.url)
        )
        for records in _batches(own, _PAGES_AT_ONCE):
            self._pages += len(records)
            self._read(records)

    def _read(self, records: list[Record]) -> None:
        held = [self._suspects(record) for record in records]
        suspects = set[_Ref]().union(*held)
        valid = {ref for ref in suspects if ref.url != INVALID}
        self.stylesheet_urls.update(
            ref.url
            for ref in valid
            if records[0].kind == "page" and is_stylesheet(ref.kind, ref.rel)
        )
        faults = self._faults(valid) | self._invalid(suspects - valid)
        for record, refs in zip(records, held, strict=True):
            if urls := {ref.url for ref in refs if ref in faults}:
                links = record.link_list() + record.asset_list()
                self._blame(record.url, [link for link in links if link.url in urls], faults)

    def _read_listed(self) -> None:
        """Seeds and what sitemaps list are targets too, though no page may link to them."""
        store = self._store
        for seeds in _batches(store.records(Query(depth=0)), 1000):
            self._faults({_Ref(seed.url) for seed in seeds if seed.parent is None})
        for entries in _batches(store.sitemap_entries(), 1000):
            faults = self._faults({_Ref(entry.url, kind="sitemap") for entry, _ in entries})
            for entry, sitemap in entries:
                self._blame(sitemap, [Link(entry.url, kind="sitemap")], faults)
        for target in failed_sitemaps(store, self._judge):
            self._targets.setdefault((store.rules.key(target.url), None), target)

    def _suspects(self, record: Record) -> set[_Ref]:
        assets = _REFS.decode(record.assets or "[]")
        if not self._rules.assets:  # invalid links are kept with the assets
            assets = {ref for ref in assets if ref.kind in _LINK_KINDS}
        return (_REFS.decode(record.links or "[]") | assets) - self._harmless

    def _invalid(self, refs: Iterable[_Ref]) -> dict[_Ref, LinkTarget]:
        faults = {}
        for ref in refs:
            written = ref.fragment
            if self._judge.ignored.match(written):
                self._note(written, Judgement("ignored", "", written), written)
                continue
            target = LinkTarget(
                url=written,
                verdict="broken",
                reason="not a valid URL",
                status=None,
                external=False,
                redirects=[],
            )
            faults[ref] = self._targets.setdefault((INVALID, written), target)
        return faults

    def _faults(self, refs: Collection[_Ref]) -> dict[_Ref, LinkTarget]:
        if len(self._harmless) > _CACHE_SIZE:
            self._harmless.clear()
        doubtful = [ref for ref in refs if not self._is_settled(ref)]
        judged = self._judge.judge({ref.url for ref in doubtful})
        for url, judgement in judged.items():
            if hash(url) not in self._settled:
                self._note(url, judgement, self._store.rules.key(url))
        faults = {ref: target for ref in doubtful if (target := self._fault(ref, judged[ref.url]))}
        self._harmless.update(ref for ref in refs if ref not in faults)
        return faults

    def _is_settled(self, ref: _Ref) -> bool:
        seq = self._settled.get(hash(ref.url))
        return seq is not None and not self._missing_anchor(ref, seq)

    def _note(self, url: str, judgement: Judgement, key: str) -> None:
        number = hash(key)
        if number not in self._tallied:
            self._tallied.add(number)
            self._tally[judgement.verdict] += 1
            if judgement.verdict == "unfinished":
                self._unfinished[judgement.reason] += 1
        if judgement.verdict == "unasked" and self._unasked is not None:
            self._unasked.add(judgement.end)
        if judgement.verdict not in ("broken", "unverified"):
            self._settled[hash(url)] = self._anchor_page(judgement)

    def _anchor_page(self, judgement: Judgement) -> int:
        """Only the site's own pages are judged: others often make their anchors with scripts."""
        fate = judgement.fate
        if judgement.verdict == "ok" and self._rules.fragments and fate and fate.seq:
            return fate.seq * (fate.store is self._store and self._judge.is_own(judgement.end))
        return 0

    def _fault(self, ref: _Ref, judgement: Judgement) -> LinkTarget | None:
        verdict, reason, fate, name = judgement.verdict, judgement.reason, judgement.fate, None
        seq = self._settled.get(hash(ref.url), 0)
        if fate and (name := self._missing_anchor(ref, seq)):
            verdict, reason = "broken", "no such fragment"
            if fate.truncated:
                verdict, reason = "unverified", "no such fragment in the part that was read"
            elif self._anchors.forwards(seq):
                verdict, reason = "unverified", "no such fragment on a page with a meta refresh"
        if verdict != "broken" and verdict != "unverified":
            return None
        key = self._store.rules.key(ref.url), name and unquote(name)
        if key not in self._targets:
            url = self._store.rules.clean(ref.url)
            self._targets[key] = LinkTarget(
                url=f"{url}#{name}" if name else url,
                verdict=verdict,
                reason=reason,
                status=fate.status if fate else None,
                external=not self._judge.is_own(url),
                redirects=list(judgement.redirects),
            )
        return self._targets[key]

    def _missing_anchor(self, ref: _Ref, seq: int) -> str | None:
        if not (seq and ref.fragment and ref.kind in ("a", "area")):
            return None
        name = anchor_name(ref.fragment)
        missing = name and self._anchors.lacks(seq, name)
        return name if missing and not self._judge.ignored.match(f"{ref.url}#{name}") else None

    def _blame(self, page: str, links: Iterable[Link], faults: dict[_Ref, LinkTarget]) -> None:
        most = self._rules.max_sources
        for link in dict.fromkeys(links):
            if target := faults.get(_Ref(link.url, link.fragment, link.kind, link.rel)):
                target.source_count += 1
                if most is None or len(target.sources) < most:
                    target.sources.append(LinkSource(page, link.line, link.text, link.kind))

    def _gaps(self) -> Iterator[str]:
        gaps = list(crawl_gaps(self._store))
        yield from gaps
        yield from unread_pages(self._store, self._judge, self._pages)
        yield from self.stylesheets.gaps()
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
