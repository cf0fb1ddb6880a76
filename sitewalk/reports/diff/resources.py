"""The part of a diff that is about what pages depend on: robots.txt, sitemaps and assets."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from sitewalk.reports.audit.checks.check import is_lost, outcome
from sitewalk.reports.audit.checks.robots import GoogleRules
from sitewalk.reports.audit.coverage import has_whole_sitemaps
from sitewalk.reports.diff.changes import ChangeGroup, Diff, ResourceChange
from sitewalk.reports.diff.crawls import Crawls
from sitewalk.reports.diff.groups import group_of, with_edits
from sitewalk.reports.diff.lines import edits_between
from sitewalk.reports.findings import Severity
from sitewalk.reports.resources import resources
from sitewalk.reports.site import SiteModel, sitemap_fault
from sitewalk.safetext import counted
from sitewalk.standards.urls import origin_of
from sitewalk.store.lookups import count_listed
from sitewalk.store.notes import ROBOTS_FILES

_WORKS = "works"


class _Told(NamedTuple):
    """A change, and the words that it shares with others like it."""

    change: ResourceChange
    noun: str
    gist: str
    severity: Severity


def compare_resources(
    crawls: Crawls, wanted: Collection[str], result: Diff, max_lines: int | None
) -> None:
    """Add the changes to `result`. Their groups go first, as they may be the cause of the rest."""
    told: list[_Told] = []
    if "sitemaps" in wanted:
        told += _sitemap_files(crawls)
        told += _sitemap_entries(crawls, result)
    if "assets" in wanted:
        told += _assets(crawls)
    result.resources += [each.change for each in told]
    result.groups[:0] = _groups(told)
    if "robots_txt" in wanted:
        result.groups[:0] = _robots_files(crawls, result, max_lines)


def _groups(told: list[_Told]) -> Iterator[ChangeGroup]:
    alike = defaultdict(list)
    for change, noun, gist, severity in told:
        alike[change.kind, noun, gist, severity].append(change.url)
    for (kind, noun, gist, severity), urls in alike.items():
        yield group_of(kind, f"{counted(len(urls), noun)}: {gist}", sorted(urls), severity)


def _robots_files(crawls: Crawls, result: Diff, max_lines: int | None) -> Iterator[ChangeGroup]:
    files = crawls.old.store.all(ROBOTS_FILES)
    earlier = {crawls.in_new(f"{origin}/robots.txt"): text for origin, text in files.items()}
    later = crawls.new.store.all(ROBOTS_FILES)
    if bool(earlier) != bool(later):
        result.notes.append("robots.txt is not compared, since only one crawl kept it")
    for origin, text in later.items():
        url = f"{origin}/robots.txt"
        if url not in earlier:
            continue
        before = _directives(earlier[url]).replace(origin_of(crawls.in_old(url)), origin)
        after = _directives(text)
        if edits := edits_between(before, after):
            result.resources.append(ResourceChange("robots_txt", url, "text", before, after))
            yield with_edits(_robots_group(crawls, url), edits, max_lines)


def _directives(robots: str) -> str:
    return "\n".join(line.partition("#")[0].strip() for line in robots.splitlines())


def _robots_group(crawls: Crawls, url: str) -> ChangeGroup:
    """Name the crawled pages that Google has lost. Its rules may not be the crawl's own."""
    before = crawls.old.kept(GoogleRules)
    after = crawls.new.kept(GoogleRules)
    closed = [
        page.url
        for page in crawls.new.pages
        if page.indexable
        and origin_of(page.url) == origin_of(url)
        and after.rule_against(page.url)
        and before.allows(crawls.page_in_old(page.url))
    ]
    if not closed:
        return group_of("robots_txt", f"changed {url}", [url], "warning")
    summary = f"{counted(len(closed), 'page')}: now closed to Google by {url}"
    return group_of("robots_txt", summary, closed, "error")


def _sitemap_files(crawls: Crawls) -> Iterator[_Told]:
    earlier = {crawls.in_new(each.url): sitemap_fault(each) for each in crawls.old.sitemap_files}
    for record in crawls.new.sitemap_files:
        before = earlier.get(record.url)
        fault = sitemap_fault(record)
        if record.url not in earlier or bool(before) == bool(fault):
            continue
        change = ResourceChange("sitemaps", record.url, "state", before or _WORKS, fault or _WORKS)
        if fault:
            yield _Told(change, "sitemap", f"can no longer be read ({fault})", "error")
        else:
            yield _Told(change, "sitemap", "can be read again", "notice")


def _sitemap_entries(crawls: Crawls, result: Diff) -> Iterator[_Told]:
    """Only pages that both crawls have are told. The others are added, removed or moved."""
    old = crawls.old
    new = crawls.new
    if not (count_listed(old.store) or count_listed(new.store)):
        return
    if not (old.sitemap_files and new.sitemap_files):
        result.notes.append("sitemaps are not compared, since only one crawl read any")
        return
    before = {crawls.page_in_new(page.url if page else url) for url, page in old.listed()}
    after = {page.url if page else url for url, page in new.listed()}
    if new.kept(has_whole_sitemaps):
        for url in before - after:
            if (page := new.page(url)) and page.indexable:
                change = ResourceChange("sitemaps", url, "listed", True, False)
                yield _Told(change, "page", "no longer in a sitemap", "warning")
    if old.kept(has_whole_sitemaps):
        for url in after - before:
            if old.page(crawls.page_in_old(url)):
                change = ResourceChange("sitemaps", url, "listed", False, True)
                yield _Told(change, "page", "now in a sitemap", "notice")


def _assets(crawls: Crawls) -> Iterator[_Told]:
    """Compare what both crawls requested. A broken asset of a new name is a new finding."""
    old = crawls.old
    new = crawls.new
    if not (_requested_assets(old) and _requested_assets(new)):
        return
    for url in (each.url for each in new.kept(resources)):
        if new.page(url):
            continue
        before = _asset_state(old, crawls.in_old(url))
        after = _asset_state(new, url)
        change = ResourceChange("assets", url, "state", before, after)
        if after is None:
            continue
        if after != _WORKS and before == _WORKS:
            yield _Told(change, "asset", f"no longer loads ({after})", "error")
        elif after == _WORKS and before not in (None, _WORKS):
            yield _Told(change, "asset", "loads again", "notice")
        elif before == _WORKS and new.is_internal(url):
            sizes = _size(old, crawls.in_old(url)), _size(new, url)
            if None not in sizes and sizes[0] != sizes[1]:
                resized = replace(change, field="size", old=sizes[0], new=sizes[1])
                yield _Told(resized, "asset", "size changed", "notice")


def _requested_assets(site: SiteModel) -> bool:
    return bool(site.stats.checked or site.store.options.scope.check_assets)


def _asset_state(site: SiteModel, url: str) -> str | None:
    """Return _WORKS, or what is wrong, or None if the crawl has no evidence of either."""
    answer = site.last_answer(url)
    if answer is None:
        entry = site.store.entry(site.store.fingerprint(url, "check"))
        is_blocked = entry and entry.skip and entry.skip.reason == "robots"
        return "disallowed by robots.txt" if is_blocked else None
    if answer.ok:
        return _WORKS
    return outcome(answer) if is_lost(site, answer) else None


def _size(site: SiteModel, url: str) -> int | None:
    answer = site.last_answer(url)
    return answer.size if answer else None
