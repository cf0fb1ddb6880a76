"""How a crawl came to a URL, or why it did not."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal

import msgspec
from msgspec import Struct

from sitewalk.config.seeds import parse_seed
from sitewalk.extract.assets import INVALID
from sitewalk.frontier.candidates import Candidates
from sitewalk.frontier.scope import Scope
from sitewalk.gaps import SKIP_REASONS
from sitewalk.records import PageError
from sitewalk.reports.inlinks import Inlinks
from sitewalk.reports.site import sites_of
from sitewalk.safetext import with_detail
from sitewalk.standards.urls import host_of, target_of, without_route
from sitewalk.store import Source, Store, opened
from sitewalk.store.lookups import sitemap_listing
from sitewalk.store.query import Query
from sitewalk.store.rows import Entry
from sitewalk.store.traps import Trap, traps_of
from sitewalk.tasks import KINDS, SEEDS, Record, Skip, Task

MAX_LINKED_FROM = 10


class Step(Struct, frozen=True):
    """A URL on the way, and how the step before it led there."""

    url: str
    via: str
    """`seed`, `link`, `asset`, `redirect`, `sitemap` or `handler`."""
    status: int | None = None
    text: str = ""
    line: int | None = None


class Explanation(Struct, kw_only=True):
    """What became of one URL, and why."""

    url: str
    state: Literal["crawled", "checked", "queued", "skipped", "unseen"]
    summary: str
    status: int | None = None
    error: PageError | None = None
    redirect_to: str | None = None
    rule: str | None = None
    """The rule that kept it from being crawled; for an unseen URL, the one that would have."""
    detail: str | None = None
    """What in that rule decided: the pattern, or the line of robots.txt."""
    path: list[Step] = []
    """From a seed or a sitemap to the URL."""
    linked_from: list[str] = []
    """The first few of the `link_count` pages that link to it."""
    link_count: int = 0
    sitemap: str | None = None
    """A sitemap that lists it."""
    similar: list[str] = []
    """For an unseen URL: other spellings that the crawl did see."""
    trap: Trap | None = None
    """The family in which it was cut, with the evidence."""

    def to_dict(self) -> dict[str, Any]:
        row: dict[str, Any] = msgspec.to_builtins(self)
        return row


def explain(store: Source, url: str) -> Explanation:
    """`url` may be a path such as `/about`, on the first seed's site."""
    with opened(store) as crawled:
        url = _absolute(crawled, url)
        entries = _entries(crawled, url)
        result = _seen(crawled, entries) if entries else _unseen(crawled, url)
        linking = Inlinks(crawled, url).query()
        result.link_count = crawled.count(linking)
        result.linked_from = [
            record.url for record in islice(crawled.records(linking), MAX_LINKED_FROM)
        ]
        if listing := sitemap_listing(crawled, crawled.fingerprint(url)):
            result.sitemap = listing.sitemap
        if result.rule == "trap":
            result.trap = next((x for x in traps_of(crawled) if x.name == result.detail), None)
        if not entries:
            result.summary = _why_unseen(crawled, result)
        return result


def _absolute(store: Store, url: str) -> str:
    if url.startswith("/") and not url.startswith("//") and (seeds := store.settings.seeds):
        reached = next(store.records(Query("2xx", depth=0)), None)  # a seed may have redirected
        seed = reached.url if reached else seeds[0]
        url = seed.removesuffix(target_of(seed)) + url
    page = parse_seed(url, route=True)
    if store.fingerprint(page) == store.fingerprint(without_route(page)):
        page = without_route(page)
    return store.rules.clean(page)


def _entries(store: Store, url: str) -> list[Entry]:
    kinds = ("page", "sitemap", "check")
    return [entry for kind in kinds if (entry := store.entry(store.fingerprint(url, kind)))]


def _seen(store: Store, entries: list[Entry]) -> Explanation:
    """An outside link may have been skipped as a page and still be checked."""
    entry = next((each for each in entries if each.state == "done"), entries[0])
    task = entry.task
    skip = entries[0].skip
    result = Explanation(url=task.url, state="queued", summary="", path=_path(store, task))
    if skip:
        result.rule = skip.reason
        result.detail = skip.detail
    if record := store.record_of(task):
        result.state = "checked" if KINDS[task.kind].is_check else "crawled"
        result.status = record.status
        result.error = record.error
        result.redirect_to = record.redirect_to
        result.summary = _outcome(record)
        if skip:
            result.summary += f"; not crawled: {_in_words(skip)}"
    elif skip:
        result.state = "skipped"
        result.summary = f"skipped: {_in_words(skip)}"
    elif entry.state == "done":
        result.state = "crawled"
        result.summary = "handled by another crawler, before the import"
    else:
        result.summary = "queued, and not fetched"
        if ending := store.coverage.ending:
            result.summary += f": {ending.message}"
    return result


def _outcome(record: Record) -> str:
    done = {"check": "checked", "sitemap": "read as a sitemap"}.get(record.kind)
    answer = record.error.message if record.error else f"HTTP {record.status}"
    summary = f"{done or f'crawled at depth {record.depth}'}: {answer}"
    if record.redirect_to and not record.error:
        summary += f", to {record.redirect_to}"
    if record.duplicate_of:
        summary += f", a duplicate of {record.duplicate_of}"
    return summary


def _in_words(skip: Skip) -> str:
    return with_detail(SKIP_REASONS.get(skip.reason, skip.reason), skip.detail)


def _path(store: Store, task: Task) -> list[Step]:
    tasks = {task.id: task}
    while task.parent_id is not None and task.parent_id not in tasks:
        entry = store.entry_by_id(task.parent_id)
        if entry is None:
            break
        task = entry.task
        tasks[task.id] = task
    steps = []
    parent = None
    for task in reversed(tasks.values()):
        record = store.record_of(task, ["links", "assets"])
        steps.append(_step(store, parent, task, record.status if record else None))
        parent = record
    return steps


def _step(store: Store, parent: Record | None, task: Task, status: int | None) -> Step:
    if parent and parent.redirect_to:
        return Step(task.url, "redirect", status)
    if parent and task.via in ("link", "handler"):
        key = store.rules.key(task.url)
        assets = [each for each in parent.asset_list() if each.url != INVALID]
        for via, links in (("link", parent.link_list()), ("asset", assets)):
            if link := next((each for each in links if store.rules.key(each.url) == key), None):
                return Step(task.url, via, status, link.text, link.line)
    return Step(task.url, "seed" if task.via in SEEDS else task.via, status)


def _unseen(store: Store, url: str) -> Explanation:
    scope = Scope(store.options.scope, sites_of(store))
    skip = scope.judge(Candidates(store.rules).url(url, "link"), 0)
    similar = (entry.task.url for other in _spellings(url) for entry in _entries(store, other))
    return Explanation(
        url=url,
        state="unseen",
        summary="",
        rule=skip.reason if skip else None,
        detail=skip.detail if skip else None,
        similar=list(dict.fromkeys(similar)),
    )


def _why_unseen(store: Store, result: Explanation) -> str:
    why = _why_never_queued(store, result)
    if result.rule:
        why += f"; it would be skipped: {_in_words(Skip(result.rule, result.detail))}"
    elif ending := store.coverage.ending:
        why += f"; {ending.message}"
    return f"never seen: {why}"


def _why_never_queued(store: Store, result: Explanation) -> str:
    if result.link_count:
        return _why_not_followed(store, result)
    if result.sitemap:
        return "a sitemap lists it, but it was not queued"
    if "edges" not in store.contents:
        return "nothing queued it"
    return "no crawled page links to it"


def _why_not_followed(store: Store, result: Explanation) -> str:
    """Say why a URL that pages name never reached the queue."""
    if not store.count(Query(links_to=store.fingerprint(result.url))):
        why = "pages name it only as an asset"
        if not store.options.scope.check_assets:
            why += ", and the crawl had no --check-assets"
        return why
    if store.options.scope.max_pages_per_domain:
        return "pages link to it, but its domain had enough for --max-pages-per-domain"
    return "pages link to it, but the handler did not enqueue it"


def _spellings(url: str) -> Iterator[str]:
    host = host_of(url).removeprefix("www.")
    target = target_of(url)
    path = target.partition("?")[0]
    bare = path.removesuffix("index.html").rstrip("/")
    paths = (target, path, path.lower(), bare, f"{bare}/", f"{bare}/index.html", f"{bare}.html")
    for start in ("https://", "http://", "https://www.", "http://www."):
        yield from (start + host + each for each in dict.fromkeys(paths))
