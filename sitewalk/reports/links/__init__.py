"""The link check. `check` crawls a site or completes a crawl; `link_report` only reads one."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from msgspec.structs import replace

from sitewalk.config.options import DECLARED, flag_of, parse_options
from sitewalk.config.seeds import HTML_ENDINGS, MARKDOWN_ENDINGS, path_hint
from sitewalk.errors import UsageError
from sitewalk.producer.control import NothingToRead
from sitewalk.reports.links.checker import Checker
from sitewalk.reports.links.evidence import Evidence
from sitewalk.reports.links.gate import LinkBaseline
from sitewalk.reports.links.remembered import LinkCache
from sitewalk.reports.links.report import (
    Failing,
    Hop,
    LinkReport,
    LinkRules,
    LinkSource,
    LinkTarget,
)
from sitewalk.reports.links.scan import LinkScan
from sitewalk.run.crawl import Crawl
from sitewalk.safetext import counted
from sitewalk.store import STORE_ENDINGS, Source, Store, opened
from sitewalk.store.locations import same_file

__all__ = ["Hop", "LinkReport", "LinkSource", "LinkTarget", "check", "link_report", "run_check"]

Target = Source | Sequence[str | os.PathLike[str]]

CHECKS_OWN = ("cache", "cache_age", "offline")
"""A crawl's options that mean something else to a check, and never reach its crawls."""


def check(
    url_or_store: Target,
    /,
    *,
    external: bool = True,
    assets: bool = True,
    fragments: bool = True,
    ignore: str | Iterable[str] = (),
    max_sources: int | None = None,
    offline: bool = False,
    external_fragments: bool = False,
    soft_404: bool = True,
    fail_on: Failing = "broken",
    baseline: str | os.PathLike[str] | None = None,
    **options: Any,
) -> LinkReport:
    """Find the broken links of a site, given URLs, or folders and files, or a store.

    Links that a store's crawl never requested are checked now, unless `offline`. The store is
    never changed. The other keywords are those of `crawl`.
    """
    rules = link_rules(
        external,
        assets,
        fragments,
        ignore,
        max_sources,
        external_fragments=external_fragments,
        soft_404=soft_404,
        fail_on=fail_on,
    )
    given = parse_options(options)
    return run_check(url_or_store, rules, given, offline=offline, baseline=baseline)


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
    *,
    external_fragments: bool = False,
    soft_404: bool = True,
    fail_on: Failing = "broken",
) -> LinkRules:
    if fail_on not in ("broken", "unverified"):
        raise UsageError(f"--fail-on takes broken or unverified, not {fail_on!r}")
    if external_fragments and not (external and fragments):
        raise UsageError("--external-fragments cannot go with --no-external or --no-fragments")
    if max_sources is not None and max_sources < 0:
        raise UsageError(f"--max-sources takes a whole number from 0, not {max_sources}")
    listed = ignore if isinstance(ignore, str) else list(ignore)
    return LinkRules(
        external=external,
        assets=assets,
        fragments=fragments,
        ignore=parse_options({"exclude": listed}, lambda _: "--ignore")["exclude"],
        max_sources=max_sources,
        external_fragments=external_fragments,
        soft_404=soft_404,
        fail_on=fail_on,
    )


def run_check(
    target: Target,
    rules: LinkRules,
    given: Mapping[str, Any],
    *,
    offline: bool = False,
    baseline: str | os.PathLike[str] | None = None,
    run: Callable[[Crawl], object] = Crawl.run,
) -> LinkReport:
    """`given` holds parsed options. `run` runs each crawl, and may watch or stop it."""
    earlier = None if baseline is None else LinkBaseline.read(baseline)
    cache = _open_cache(given)
    given = {name: value for name, value in given.items() if name not in CHECKS_OWN}
    if rules.ignore:
        given["exclude"] = (*given.get("exclude", ()), *rules.ignore)
    if offline and not _store_in(target):
        rules = replace(rules, external=False, external_fragments=False)
    try:
        return _report(target, rules, given, earlier, offline=offline, cache=cache, run=run)
    except NothingToRead as why:
        return LinkReport(
            pages=0, ok=0, ignored=0, unchecked=0, broken=[], unverified=[], incomplete=[str(why)]
        )


def _open_cache(given: Mapping[str, Any]) -> LinkCache | None:
    path = given.get("cache")
    if not path:
        if given.get("cache_age") is not None:
            raise UsageError("--cache-age needs --cache")
        return None
    if given.get("store") and same_file(path, given["store"]):
        raise UsageError(f"--cache and --store must be two files, and both are {path}")
    return LinkCache(path, given.get("cache_age"), time.time())


def _report(
    target: Target,
    rules: LinkRules,
    given: Mapping[str, Any],
    baseline: LinkBaseline | None,
    *,
    offline: bool,
    cache: LinkCache | None,
    run: Callable[[Crawl], object],
) -> LinkReport:
    shown = rules
    if baseline:  # it is compared with every place
        rules = replace(rules, max_sources=None)
    evidence = Evidence(remembered=cache.good if cache else ())
    words = target if isinstance(target, list) else [target]
    with ExitStack() as stack:
        checker = Checker(rules=rules, given=given, run=run, stack=stack, evidence=evidence)
        if source := _store_in(target):
            if name := next((name for name in given if DECLARED[name].recheck == "refused"), None):
                raise UsageError(f"{flag_of(name)} applies to checking a URL, not a store")
            store = stack.enter_context(opened(source))
            may_ask = not offline
        else:
            spec = checker.spec(target, outside_too=cache is None)
            if offline and "folders" not in spec.given:
                hint = path_hint(words)
                raise UsageError(
                    f"--offline applies to checking a store or a folder, not a URL{hint}"
                )
            store = checker.crawl(spec)
            may_ask = not store.coverage.was_cut_short
        scan = checker.complete(store) if may_ask else LinkScan(store, rules, evidence)
        report = scan.report()
        report.incomplete += checker.gaps
        report.notes += checker.notes
        if offline and (count := scan.outside.left_out):
            report.notes.append(f"Not checked, with --offline: {counted(count, 'outside link')}.")
        if count := scan.outside.remembered:
            report.notes.append(f"Good according to --cache: {counted(count, 'outside link')}.")
        if cache and not offline:
            report.notes += cache.save(() if checker.gaps else scan.outside.checked_now())
        if baseline:
            baseline.apply(report, shown, scan)
    if report.incomplete and not report.pages:
        report.incomplete[0] += path_hint(words)
    return report


def _store_in(target: Target) -> Source | None:
    if isinstance(target, Store):
        return target
    if not isinstance(target, str | os.PathLike):
        if isinstance(target, list | tuple) and any(map(_store_in, target)):
            raise UsageError("give one store alone, or only URLs, or only folders and pages")
        return None
    name = os.fspath(target)
    if "://" in name:
        return target if name.startswith("postgres") else None
    if os.path.isdir(name) or name.lower().endswith(HTML_ENDINGS + MARKDOWN_ENDINGS):
        return None
    is_store = os.path.isfile(name) or name.lower().endswith(STORE_ENDINGS)
    return target if is_store or not isinstance(target, str) else None
