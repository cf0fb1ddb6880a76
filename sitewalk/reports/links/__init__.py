"""The link check. `check` crawls a site or completes a crawl; `link_report` only reads one."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any

from sitewalk.config import parse_options
from sitewalk.config.options import DECLARED, flag_of
from sitewalk.errors import UsageError
from sitewalk.logs import log
from sitewalk.producer.control import NothingToRead
from sitewalk.reports.links.probe import probe_specs
from sitewalk.reports.links.report import Hop, LinkReport, LinkRules, LinkSource, LinkTarget
from sitewalk.reports.links.scan import LinkScan
from sitewalk.reports.links.stylesheets import Stylesheets
from sitewalk.reports.links.verdicts import Judge
from sitewalk.reports.site import cut_short
from sitewalk.run.crawl import Crawl
from sitewalk.run.spec import make_spec
from sitewalk.safetext import counted
from sitewalk.store import STORE_ENDINGS, Source, Store, open_store, opened

__all__ = ["Hop", "LinkReport", "LinkSource", "LinkTarget", "check", "link_report", "run_check"]

CRAWL_DEFAULTS = {
    "scope": "host",
    "sitemaps": True,
    "max_body": 32 * 1024**2,  # a page that is cut off fails the check
    # One dead or unwilling site must not hold up a build for minutes.
    "max_retries": 2,
    "base_delay": 1.0,
    "max_wait": 30.0,
}


def check(
    url_or_store: Source | Sequence[str],
    /,
    *,
    external: bool = True,
    assets: bool = True,
    fragments: bool = True,
    ignore: str | Iterable[str] = (),
    max_sources: int | None = None,
    offline: bool = False,
    **options: Any,
) -> LinkReport:
    """Find the broken links of a site, given one URL or several, or a store.

    Links that a store's crawl never requested are checked now, unless `offline`. The store is
    never changed. The other keywords are those of `crawl`.
    """
    rules = link_rules(external, assets, fragments, ignore, max_sources)
    return run_check(url_or_store, rules, parse_options(options), offline=offline)


def link_report(
    store: Source,
    *,
    external: bool = True,
    assets: bool = True,
    fragments: bool = True,
    ignore: str | Iterable[str] = (),
    max_sources: int | None = None,
) -> LinkReport:
    """What a store alone says of its links. It makes no request."""
    rules = link_rules(external, assets, fragments, ignore, max_sources)
    with opened(store) as crawled:
        return LinkScan(crawled, rules).report()


def link_rules(
    external: bool = True,
    assets: bool = True,
    fragments: bool = True,
    ignore: str | Iterable[str] = (),
    max_sources: int | None = None,
) -> LinkRules:
    if max_sources is not None and max_sources < 0:
        raise UsageError(f"--max-sources takes a whole number from 0, not {max_sources}")
    listed = ignore if isinstance(ignore, str) else list(ignore)
    return LinkRules(
        external=external,
        assets=assets,
        fragments=fragments,
        ignore=parse_options({"exclude": listed}, lambda _: "--ignore")["exclude"],
        max_sources=max_sources,
    )


def run_check(
    target: Source | Sequence[str],
    rules: LinkRules,
    given: Mapping[str, Any],
    *,
    offline: bool = False,
    run: Callable[[Crawl], object] = Crawl.run,
) -> LinkReport:
    """`given` holds parsed options. `run` runs each crawl, and may watch or stop it."""
    if rules.ignore:
        given = {**given, "exclude": (*given.get("exclude", ()), *rules.ignore)}
    with ExitStack() as stack:
        checker = _Checker(rules, given, run, stack)
        if source := _store_in(target):
            if name := next((name for name in given if DECLARED[name].recheck == "refused"), None):
                raise UsageError(f"{flag_of(name)} applies to checking a URL, not a store")
            store = stack.enter_context(opened(source))
        elif offline:
            raise UsageError("--offline applies to checking a store, not a URL")
        else:
            try:
                store = checker.crawl(target)
            except NothingToRead as why:
                return LinkReport(
                    pages=0,
                    ok=0,
                    ignored=0,
                    unchecked=0,
                    broken=[],
                    unverified=[],
                    incomplete=[str(why)],
                )
            offline = cut_short(store) is not None
        return LinkScan(store, rules).report() if offline else checker.complete(store)


def _store_in(target: Source | Sequence[str]) -> Source | None:
    if isinstance(target, Store | os.PathLike):
        return target
    if not isinstance(target, str):
        if isinstance(target, list | tuple) and any(map(_store_in, target)):
            raise UsageError("give one store alone, or only URLs")
        return None
    if "://" in target:
        return target if target.startswith("postgres") else None
    return target if os.path.isfile(target) or target.lower().endswith(STORE_ENDINGS) else None


class _Checker:
    """Runs a check's crawls. Their stores are files, so a large site does not fill the memory."""

    def __init__(
        self,
        rules: LinkRules,
        given: Mapping[str, Any],
        run: Callable[[Crawl], object],
        stack: ExitStack,
    ) -> None:
        self._rules, self._given, self._run, self._stack = rules, given, run, stack
        self._deadline = given.get("max_time") and time.monotonic() + given["max_time"]

    def crawl(self, urls: Any) -> Store:
        given = {
            **self._given,
            "check_external": self._rules.external,
            "check_assets": self._rules.assets,
        }
        if not given.get("store"):
            if given.get("resume"):
                raise UsageError("--resume needs the --store of the check to go on with")
            given.update(store=self._scratch(), extractors={})
        crawl = Crawl(make_spec(urls, given, CRAWL_DEFAULTS))
        self._run(crawl)
        return self._stack.enter_context(crawl.store)

    def complete(self, store: Store) -> LinkReport:
        """In rounds, since a stylesheet that is read in one names more for the next."""
        unasked: set[str] = set()
        scan = LinkScan(store, self._rules, unasked=unasked)
        unread = scan.stylesheets.unread
        if not (unasked or unread):
            return scan.report()
        later: list[Store] = []
        asked: set[str] = set()
        read: set[str] = set()
        while (unasked or unread) and self._probe(store, unasked, unread, later):
            asked, read = asked | unasked, read | unread
            judge = Judge(store, self._rules, later)
            stylesheets = Stylesheets(judge, [store, *later])
            named = {url for _, urls in stylesheets.walk(scan.stylesheet_urls) for url in urls}
            unasked = {x.end for x in judge.judge(named).values() if x.verdict == "unasked"} - asked
            unread = stylesheets.unread - read
        return LinkScan(store, self._rules, later).report()

    def _probe(self, store: Store, urls: set[str], unread: set[str], later: list[Store]) -> bool:
        """Add the answers to `later`, and say whether all of them came."""
        urls = urls | unread
        specs = list(probe_specs(store, urls, unread, self._given, CRAWL_DEFAULTS))
        whence = "stylesheets name" if later else "the crawl did not request"
        log.info("Checking %s that %s.", counted(len(urls), "link"), whence)
        for spec in specs:
            left = self._deadline and max(self._deadline - time.monotonic(), 0.001)
            location = self._scratch()
            self._run(
                Crawl(replace(spec, given={**spec.given, "store": location, "max_time": left}))
            )
            later.append(self._stack.enter_context(open_store(location)))
            if cut_short(later[-1]):
                return False
        return True

    def _scratch(self) -> str:
        folder = self._stack.enter_context(TemporaryDirectory(prefix="sitewalk-check-"))
        return os.path.join(folder, "check.db")
