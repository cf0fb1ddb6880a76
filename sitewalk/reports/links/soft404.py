"""Finding soft 404s by asking each host for a URL that was made up."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping

from sitewalk.answers import answer_to
from sitewalk.inputs.folders import Fault
from sitewalk.reports.links.evidence import Evidence
from sitewalk.reports.links.verdicts import Judge
from sitewalk.reports.soft404 import MADE_UP, CatchAll, VisiblePage, error_heading, without_url
from sitewalk.safetext import counted
from sitewalk.standards.bases import sitemap_beside
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.standards.urls import origin_of, target_of
from sitewalk.store import Store
from sitewalk.store.query import Query
from sitewalk.tasks import Record

_HOME = re.compile(r"/(?:(?:index|default|home)(?:\.\w+)?/?)?(?:\?.*)?", re.I)
_NOT_NOW = (408, 429, 502, 503, 504)
"""A 500 or a 403 is not among these: that is how some hosts answer for every missing page."""
_FAULTS: dict[CatchAll, Fault] = {
    CatchAll.ERROR: ("broken", "soft 404: a made-up URL gives the same page"),
    CatchAll.SHELL: ("unverified", "its host gives any URL this page, which needs JavaScript"),
    CatchAll.GATE: ("unverified", "its host gives any URL this page, which lets no crawler past"),
}
_UNANSWERED: Fault = "unverified", "may be a soft 404: a request to find out got no answer"
_LEEWAY = 4096
"""Bytes by which two answers with one page may differ, as it may repeat the URL."""


class Soft404s:
    """Asks each host for one made-up URL. Only if that answers 2xx are its targets read."""

    def __init__(
        self,
        store: Store,
        *,
        judge: Judge,
        evidence: Evidence,
        outside: Mapping[str, str],
        is_fresh: bool,
    ) -> None:
        """`outside` has the outside links that gave an HTML page, each with the URL it ends at.

        Unless the crawl `is_fresh`, its hosts may have gone since, and its verdicts still stand.
        """
        self._store = store
        self._judge = judge
        self._evidence = evidence
        self._is_fresh = is_fresh
        self._seeds = set(store.settings.seeds)
        self._outside: dict[str, list[str]] = defaultdict(list)
        for url, end in outside.items():
            if not self._is_home(url):
                self._outside[origin_of(end) + "/"].append(url)
        self._own = self._own_folders()
        name = MADE_UP + os.urandom(4).hex()
        self._made_up = {folder: folder + name for folder in (*self._outside, *self._own)}
        self.gaps: list[str] = []
        self.notes: list[str] = []

    def find(self, read: Callable[[Collection[str]], object]) -> dict[str, Fault]:
        """`read` fetches pages into the evidence."""
        self._read_twice(read, self._made_up.values())
        suspects: list[tuple[str, VisiblePage]] = []
        faults: dict[str, Fault | None] = {}
        not_asked = []
        for folder, url in self._made_up.items():
            if self._is_out_of_reach(url):
                not_asked.append(folder)
            elif self._is_unanswered(url):
                faults |= dict.fromkeys(self._outside.get(folder, ()), _UNANSWERED)
                if folder in self._own:
                    self.gaps.append(
                        f"{folder} gave no answer for a made-up URL, so its soft 404s are not "
                        "known: --no-soft-404 does without them"
                    )
            elif page := self._page(url):
                suspects += [(each, page) for each in self._outside.get(folder, ())]
                if folder in self._own:
                    suspects += [(each, page) for each in self._own_like(folder, page)]
        if not_asked:
            self.notes.append(
                f"Not checked: soft 404s on {counted(len(not_asked), 'host')}, such as "
                f"{min(not_asked)}, that could not be reached, or whose robots.txt disallows "
                "a made-up URL (--ignore-robots requests it)."
            )
        self._read_twice(read, {url for url, _ in suspects})
        faults |= {url: self._fault(url, missing) for url, missing in suspects}
        faults |= self._rendered_faults()
        return {self._store.rules.key(url): fault for url, fault in faults.items() if fault}

    def _rendered_faults(self) -> dict[str, Fault]:
        """Judge the site's rendered pages by what they show, since an app answers 200 to all."""
        faults: dict[str, Fault] = {}
        if not self._store.options.fetch.renders:
            return faults
        for record in self._store.records(Query("2xx"), ["data"]):
            details = record.details()
            if "render" not in details or not self._judge.is_own(record.url):
                continue
            seo = details.get("seo") or {}
            words = seo.get("article_word_count")
            if heading := error_heading(record.title or "", seo.get("h1", ""), words or 0):
                faults[record.url] = "broken", f"soft 404: {heading}"
            elif words == 0:
                faults[record.url] = "unverified", "the rendered page has no text"
        return faults

    def _read_twice(self, read: Callable[[Collection[str]], object], urls: Collection[str]) -> None:
        """Read URLs, and again those with no answer: one lost answer must not fail a build."""
        read(urls)
        read([url for url in urls if self._is_unanswered(url) and not self._is_out_of_reach(url)])

    def _is_unanswered(self, url: str) -> bool:
        statuses = (end.record.status for end in self._evidence.ends_of(url))
        return all(each is None or each in _NOT_NOW for each in statuses)

    def _is_out_of_reach(self, url: str) -> bool:
        """Return whether a URL may not be requested, or the host of an earlier crawl is gone."""
        errors = [end.record.error for end in self._evidence.ends_of(url)]
        if not self._is_fresh:
            return all(each and answer_to(None, each.kind).describes_host for each in errors)
        entries = (store.entry(store.fingerprint(url)) for store in self._evidence.pages)
        fates = {each.skip.reason if each.skip else each.state for each in entries if each}
        return not errors and fates.isdisjoint(("queued", "robots_unreachable"))

    def _own_folders(self) -> set[str]:
        """Return where on the checked site to ask for a made-up URL.

        A folder's missing files are known, and a rendered page is not what its server gave.
        """
        if self._judge.folders or self._store.options.fetch.renders:
            return set()
        ends = (
            each.end for each in self._judge.judge(self._seeds).values() if each.verdict == "ok"
        )
        own = [url for url in ends if self._judge.is_own(url)]
        self._seeds.update(own)
        if self._store.count(Query("2xx,3xx", kinds=("page", "check"))) <= len(own):
            return set()
        folders: dict[str, str] = {}
        for url in sorted(own, reverse=True):
            beside = sitemap_beside(url).removesuffix("sitemap.xml")
            folders[origin_of(url)] = beside
        return set(folders.values())

    def _own_like(self, folder: str, missing: VisiblePage) -> Iterator[str]:
        """Yield the site's URLs that may be the same page, to be read again for their bodies."""
        for store in (self._store, *self._evidence.checks):
            for record in store.records(Query("2xx,3xx", kinds=("page", "check"))):
                if origin_of(record.url) != origin_of(folder) or self._is_home(record.url):
                    continue
                if _may_be_same(record, missing):
                    yield record.url

    def _fault(self, url: str, missing: VisiblePage) -> Fault | None:
        if self._is_unanswered(url):
            return _UNANSWERED
        page = self._page(url)
        if page is None or not page.looks_like(missing):
            return None
        if url == missing.url or (page.url != missing.url and self._is_home(page.url)):
            return None  # it is, or was moved to, the page that the host falls back on
        return _FAULTS[missing.as_catch_all()]

    def _page(self, url: str) -> VisiblePage | None:
        look = self._evidence.look_at(url)
        if look is None or (document := look.document()) is None:
            return None
        return VisiblePage(look.record.url, look.record.size or 0, document)

    def _is_home(self, url: str) -> bool:
        page = url.partition("?")[0]
        is_seed = not self._seeds.isdisjoint((url, page, re.sub(r"index\.\w+$", "", page)))
        return is_seed or bool(_HOME.fullmatch(target_of(url)))


def _may_be_same(record: Record, missing: VisiblePage) -> bool:
    """Return whether a record could be the page that a made-up URL gave."""
    if record.redirect_to:
        return record.redirect_to == missing.url
    if record.content_type not in HTML_TYPES:
        return False
    if record.size and abs(record.size - missing.size) >= _LEEWAY:
        return False
    return record.kind == "check" or without_url(record.url, record.title or "") == missing.title
