"""A check's requests: its crawl, then what that did not ask, then the pages that need a look."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from sitewalk.config.crawling import QUICK_RETRIES
from sitewalk.config.options import build_options, parse_options
from sitewalk.errors import UsageError
from sitewalk.logs import log
from sitewalk.reports.links.evidence import Evidence
from sitewalk.reports.links.probe import probe_specs
from sitewalk.reports.links.report import LinkRules
from sitewalk.reports.links.scan import LinkScan
from sitewalk.reports.links.soft404 import Soft404s
from sitewalk.reports.links.stylesheets import Stylesheets
from sitewalk.reports.links.verdicts import Judge
from sitewalk.run.crawl import Crawl
from sitewalk.run.spec import CrawlSpec, make_spec
from sitewalk.safetext import counted
from sitewalk.scratch import scratch_folder
from sitewalk.store import Store, open_store

CRAWL_DEFAULTS = {
    "scope": "host",
    "sitemaps": True,
    "skip_marked": True,
    "outside_files": False,  # they are outside links, which --no-external leaves out
    **QUICK_RETRIES,
}
_FOR_FOLDERS = {"check_external": False, "robots": False, "delay": None, "max_rate": None}
"""The crawl of a folder makes no request. The pace that was given is for the outside links."""


class Checker:
    """Runs a check's crawls. Their stores are files, so a large site does not fill the memory."""

    def __init__(
        self,
        *,
        rules: LinkRules,
        given: Mapping[str, Any],
        run: Callable[[Crawl], object],
        stack: ExitStack,
        evidence: Evidence,
    ) -> None:
        self._rules = rules
        self._given = given
        self._run = run
        self._stack = stack
        self._evidence = evidence
        self._deadline: float | None = None
        if max_time := given.get("max_time"):
            self._deadline = time.monotonic() + max_time
        self._has_crawled = False
        self.gaps: list[str] = []
        self.notes: list[str] = []

    def spec(self, urls: Any, *, outside_too: bool) -> CrawlSpec:
        """Return the first crawl. Unless `outside_too`, it leaves outside links for `complete`."""
        given = {
            **self._given,
            "check_external": self._rules.external and outside_too,
            "check_assets": self._rules.assets,
        }
        if not given.get("store"):
            if given.get("resume"):
                raise UsageError("--resume needs the --store of the check to go on with")
            given.update(store=self._scratch(), extractors={})
        spec = make_spec(urls, given, CRAWL_DEFAULTS)
        if "folders" in spec.given:  # what the files link to is read only for its anchors
            return replace(spec, given={"max_depth": 1, **spec.given, **_FOR_FOLDERS})
        if not self._given.get("store") and build_options(spec.given).fetch.renders:
            extractors = parse_options({"extractors": ["seo"]})  # for what each route shows
            return replace(spec, given={**spec.given, **extractors})
        return spec

    def crawl(self, spec: CrawlSpec) -> Store:
        crawl = Crawl(spec)
        self._run(crawl)
        self._has_crawled = True
        return self._stack.enter_context(crawl.store)

    def complete(self, store: Store) -> LinkScan:
        scan = self._check_the_rest(store)
        if any(each.coverage.was_cut_short for each in self._evidence.checks):
            return scan
        return self._look_at_pages(store, scan)

    def _check_the_rest(self, store: Store) -> LinkScan:
        """Request what the crawl did not. It takes rounds, since each stylesheet names more."""
        rules = self._rules
        evidence = self._evidence
        unasked: set[str] = set()
        scan = LinkScan(store, rules, evidence, unasked)
        unread = scan.stylesheets.unread
        if not (unasked or unread):
            return scan
        asked: set[str] = set()
        read: set[str] = set()
        while (unasked or unread) and self._check(store, unasked, unread):
            asked = asked | unasked
            read = read | unread
            judge = Judge(store, rules, evidence)
            stylesheets = Stylesheets(judge, [store, *evidence.checks])
            named = {url for _, urls in stylesheets.walk(scan.stylesheet_urls) for url in urls}
            judged = judge.judge(named | unasked if judge.folders else named).values()
            unasked = {each.end for each in judged if each.verdict == "unasked"} - asked
            unread = stylesheets.unread - read
        return LinkScan(store, rules, evidence)

    def _check(self, store: Store, urls: set[str], unread: set[str]) -> bool:
        """Request some links. Return whether all the answers came."""
        urls = urls | unread
        specs = list(probe_specs(store, urls, unread, self._given, CRAWL_DEFAULTS))
        whence = "those name" if self._evidence.checks else "the crawl did not request"
        log.info("Checking %s that %s.", counted(len(urls), "link"), whence)
        return all(self._probe(spec, self._evidence.checks) for spec in specs)

    def _look_at_pages(self, store: Store, scan: LinkScan) -> LinkScan:
        """Read outside pages for their anchors, and any page that may be a soft 404."""
        evidence = self._evidence
        wanted = scan.outside.with_fragments
        self._read(store, wanted)
        if self._rules.soft_404:
            soft = Soft404s(
                store,
                judge=scan.judge,
                evidence=evidence,
                outside=scan.outside.pages(),
                is_fresh=self._has_crawled,
            )
            try:
                evidence.soft_404s = soft.find(lambda urls: self._read(store, urls))
            except UsageError:  # a secret that the crawl had, and that nothing else has needed
                self.notes.append("Soft 404s were not looked for: give the crawl's secrets again.")
            self.gaps += soft.gaps
            self.notes += soft.notes
        if wanted or evidence.soft_404s:
            return LinkScan(store, self._rules, evidence)
        return scan

    def _read(self, store: Store, urls: Collection[str]) -> None:
        urls = [url for url in urls if not self._evidence.look_at(url)]
        for spec in probe_specs(store, urls, (), self._given, CRAWL_DEFAULTS, as_pages=True):
            if self.gaps:
                return
            if not self._probe(spec, self._evidence.pages):
                unread = counted(self._evidence.pages[-1].stats.queued, "URL")
                self.gaps.append(f"the reading of pages was stopped, with {unread} queued")

    def _probe(self, spec: CrawlSpec, stores: list[Store]) -> bool:
        """Add the answers to `stores`, and say whether all of them came."""
        left = None
        if self._deadline:
            left = max(self._deadline - time.monotonic(), 0.001)
        location = self._scratch()
        self._run(Crawl(replace(spec, given={**spec.given, "store": location, "max_time": left})))
        stores.append(self._stack.enter_context(open_store(location)))
        return not stores[-1].coverage.was_cut_short

    def _scratch(self) -> str:
        folder = self._stack.enter_context(scratch_folder())
        return os.path.join(folder, "check.db")
