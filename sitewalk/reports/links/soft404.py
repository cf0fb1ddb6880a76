"""Error pages that answer 200: they are what a host also gives for a URL that was made up."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from urllib.parse import unquote

from sitewalk.answers import answer_to
from sitewalk.extract.content import page_text
from sitewalk.extract.document import Document
from sitewalk.extract.shell import looks_like_shell
from sitewalk.reports.links.evidence import Evidence, Fault, Look
from sitewalk.reports.links.verdicts import Judge
from sitewalk.safetext import counted
from sitewalk.standards.bases import sitemap_beside
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.standards.urls import origin_of, target_of
from sitewalk.store import Store
from sitewalk.store.query import Query

MADE_UP = "sitewalk-no-such-page-"
_HOME = re.compile(r"/(?:(?:index|default|home)(?:\.\w+)?/?)?(?:\?.*)?", re.I)
_GATE = re.compile(r"log-?[io]n|sign-?_?in|auth|sso|consent|captcha|challenge", re.I)
_NOT_NOW = (408, 429, 502, 503, 504)
"""These say nothing of the URL."""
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
        suspects: list[tuple[str, _Page]] = []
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
                own = self._own_like(folder, page) if folder in self._own else ()
                suspects += [(each, page) for each in (*self._outside.get(folder, ()), *own)]
        if not_asked:
            self.notes.append(
                f"Not checked: soft 404s on {counted(len(not_asked), 'host')}, such as "
                f"{min(not_asked)}, that could not be reached, or whose robots.txt disallows "
                "a made-up URL (--ignore-robots requests it)."
            )
        self._read_twice(read, {url for url, _ in suspects})
        faults |= {url: self._fault(url, missing) for url, missing in suspects}
        return {self._store.rules.key(url): fault for url, fault in faults.items() if fault}

    def _read_twice(self, read: Callable[[Collection[str]], object], urls: Collection[str]) -> None:
        """One lost answer must not fail a build."""
        read(urls)
        read([url for url in urls if self._is_unanswered(url) and not self._is_out_of_reach(url)])

    def _is_unanswered(self, url: str) -> bool:
        statuses = (end.record.status for end in self._evidence.ends_of(url))
        return all(each is None or each in _NOT_NOW for each in statuses)

    def _is_out_of_reach(self, url: str) -> bool:
        """It or its redirect may not be requested, or the host of an earlier crawl is gone."""
        errors = [end.record.error for end in self._evidence.ends_of(url)]
        if not self._is_fresh:
            return all(each and answer_to(None, each.kind).describes_host for each in errors)
        entries = (store.entry(store.fingerprint(url)) for store in self._evidence.pages)
        fates = {each.skip.reason if each.skip else each.state for each in entries if each}
        return not errors and fates.isdisjoint(("queued", "robots_unreachable"))

    def _own_folders(self) -> set[str]:
        """A folder's missing files are known, and a rendered page is not what its server gave."""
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

    def _own_like(self, folder: str, missing: _Page) -> Iterator[str]:
        """The crawl kept no bodies, so those that may be the same page are read again."""
        for store in (self._store, *self._evidence.checks):
            for record in store.records(Query("2xx,3xx", kinds=("page", "check"))):
                if origin_of(record.url) != origin_of(folder) or self._is_home(record.url):
                    continue
                if record.redirect_to:
                    may_be = record.redirect_to == missing.end
                else:
                    title = _without(record.url, record.title or "")
                    may_be = (
                        record.content_type in HTML_TYPES
                        and abs((record.size or missing.size) - missing.size) < _LEEWAY
                        and (record.kind == "check" or title == missing.title)
                    )
                if may_be:
                    yield record.url

    def _fault(self, url: str, missing: _Page) -> Fault | None:
        if self._is_unanswered(url):
            return _UNANSWERED
        page = self._page(url)
        if page is None or (page.title, page.text) != (missing.title, missing.text):
            return None
        if url == missing.end or (page.end != missing.end and self._is_home(page.end)):
            return None  # it is, or was moved to, the page that the host falls back on
        if missing.is_shell:
            return "unverified", "its host gives any URL this page, which needs JavaScript"
        if missing.is_gate:
            return "unverified", "its host gives any URL this page, which lets no crawler past"
        return "broken", "soft 404: a made-up URL gives the same page"

    def _page(self, url: str) -> _Page | None:
        look = self._evidence.look_at(url)
        document = look.document() if look else None
        return _Page(look, document) if look and document else None

    def _is_home(self, url: str) -> bool:
        page = url.partition("?")[0]
        is_seed = not self._seeds.isdisjoint((url, page, re.sub(r"index\.\w+$", "", page)))
        return is_seed or bool(_HOME.fullmatch(target_of(url)))


class _Page:
    """What a visitor sees of a page, less its own URL."""

    def __init__(self, look: Look, document: Document) -> None:
        self.end = look.record.url
        self.size = look.record.size or 0
        self.title = _without(self.end, document.title or "")
        self.text = _without(self.end, page_text(document))
        self.is_shell = looks_like_shell(document)
        moved = MADE_UP not in self.end.partition("?")[0]
        self.is_gate = bool(
            (moved and _GATE.search(self.end.partition("?")[0]))
            or _GATE.search(self.title)
            or (len(self.text) < 1000 and document.doc.select_one("input[type=password]"))
        )


def _without(url: str, text: str) -> str:
    """An error page often repeats the URL, its path, or the last part of that."""
    target = target_of(url)
    path = target.partition("?")[0]
    for part in (url, target, path, path.strip("/"), path.rstrip("/").rpartition("/")[2]):
        for spelling in {part, unquote(part)} - {"", "/"}:
            text = re.sub(rf"(?<![\w-]){re.escape(spelling)}(?![\w-])", "", text, count=3)
    return " ".join(text.split())
