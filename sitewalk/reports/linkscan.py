"""One pass over a crawl's links, with no request.

Memory holds the faults, a number for each distinct URL, and caches of a fixed size. Most links
repeat from page to page, so most pages are dismissed by one difference of sets.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

import msgspec
from msgspec import Struct

from sitewalk.errors import UsageError
from sitewalk.records import Link
from sitewalk.reports.fragments import Anchors, anchor_name
from sitewalk.reports.linkgaps import crawl_gaps, failed_sitemaps, unread_pages
from sitewalk.reports.linkresults import LinkReport, LinkRules, LinkSource, LinkTarget
from sitewalk.reports.verdicts import Judge, Judgement
from sitewalk.safetext import counted
from sitewalk.store import Store
from sitewalk.store.query import Query
from sitewalk.tasks import Record

T = TypeVar("T")
_CACHE_SIZE = 100_000
_PAGES_AT_ONCE = 100


class _Ref(Struct, frozen=True, gc=False):
    """As much of a `Link` as decides its verdict."""

    url: str
    fragment: str = ""
    kind: str = "a"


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
        self._contents = store.note("crawl", "contents") or ()
        if "links" not in self._contents:
            raise UsageError(f"{store.db.name} was crawled without keeping links: check its URL")
        self._store, self._rules, self._unasked = store, rules, unasked
        self._judge = Judge(store, rules, later)
        self._anchors = Anchors(store)
        self._judged: dict[str, Judgement] = {}
        self._harmless: set[_Ref] = set()
        self._tallied: set[int] = set()
        self._tally: Counter[str] = Counter()
        self._unfinished: Counter[str] = Counter()
        self._targets: dict[tuple[str, str | None], LinkTarget] = {}
        self._pages = 0
        self._read_pages()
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
        parts = ["links", *["assets"] * self._rules.assets]
        own = (
            record
            for record in self._store.records(Query("2xx"), parts)
            if record.links is not None and self._judge.is_own(record.url)
        )
        for records in _batches(own, _PAGES_AT_ONCE):
            self._pages += len(records)
            held = [self._suspects(record) for record in records]
            faults = self._faults(set[_Ref]().union(*held))
            for record, refs in zip(records, held, strict=True):
                if not refs.isdisjoint(faults):
                    self._blame(record.url, record.link_list() + record.asset_list(), faults)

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
        refs = _REFS.decode(record.links or "[]") | _REFS.decode(record.assets or "[]")
        return refs - self._harmless

    def _faults(self, refs: Collection[_Ref]) -> dict[_Ref, LinkTarget]:
        if len(self._judged) > _CACHE_SIZE:
            self._judged.clear()
        if len(self._harmless) > _CACHE_SIZE:
            self._harmless.clear()
        fresh = self._judge.judge({ref.url for ref in refs if ref.url not in self._judged})
        for url, judgement in fresh.items():
            self._count(url, judgement)
        self._judged.update(fresh)
        faults = {}
        for ref in refs:
            if target := self._fault(ref, self._judged[ref.url]):
                faults[ref] = target
            else:
                self._harmless.add(ref)
        return faults

    def _count(self, url: str, judgement: Judgement) -> None:
        number = hash(self._store.rules.key(url))
        if number not in self._tallied:
            self._tallied.add(number)
            self._tally[judgement.verdict] += 1
            if judgement.verdict == "unfinished":
                self._unfinished[judgement.reason] += 1
        if judgement.verdict == "unasked" and self._unasked is not None:
            self._unasked.add(judgement.end)

    def _fault(self, ref: _Ref, judgement: Judgement) -> LinkTarget | None:
        verdict, reason, fate, name = judgement.verdict, judgement.reason, judgement.fate, None
        if verdict == "ok" and fate and (name := self._missing_anchor(ref, judgement)):
            verdict, reason = "broken", "no such fragment"
            if fate.truncated:
                verdict, reason = "unverified", "no such fragment in the part that was read"
        if verdict != "broken" and verdict != "unverified":
            return None
        key = self._store.rules.key(ref.url), name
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

    def _missing_anchor(self, ref: _Ref, judgement: Judgement) -> str | None:
        """Only the site's own pages are judged: others often make their anchors with scripts."""
        fate = judgement.fate
        if not (ref.fragment and self._rules.fragments and ref.kind in ("a", "area")):
            return None
        name = anchor_name(ref.fragment)
        if not (name and fate and fate.seq and fate.store is self._store):
            return None
        missing = self._anchors.lacks(fate.seq, name) and self._judge.is_own(judgement.end)
        return name if missing and not self._judge.ignored.match(f"{ref.url}#{name}") else None

    def _blame(self, page: str, links: Iterable[Link], faults: dict[_Ref, LinkTarget]) -> None:
        most = self._rules.max_sources
        for link in dict.fromkeys(links):
            if target := faults.get(_Ref(link.url, link.fragment, link.kind)):
                target.source_count += 1
                if most is None or len(target.sources) < most:
                    target.sources.append(LinkSource(page, link.line, link.text, link.kind))

    def _gaps(self) -> Iterator[str]:
        gaps = list(crawl_gaps(self._store))
        yield from gaps
        yield from unread_pages(self._store, self._judge, self._pages)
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
