"""In a worker: the URLs of a site, from its sitemaps and a short crawl."""

from __future__ import annotations

from functools import partial
from typing import Any
from urllib.parse import unquote

from sitewalk.answers import Answer, classify
from sitewalk.producer.core import Core, Feature
from sitewalk.safetext import counted
from sitewalk.store import Store
from sitewalk.store.coverage import UNFINISHED
from sitewalk.tasks import Record, Skip, Task
from sitewalk.web.api.bounds import Bounds, keywords_of, outside_path_warning
from sitewalk.web.api.errors import ApiError, described
from sitewalk.web.api.params import MAX_MAP_LINKS, CrawlRequest, MapRequest, PageOptions
from sitewalk.web.api.scraping import FirstUrl, Setting, WatchFirstUrl, quick_crawl

MAX_FETCHED = 500
"""Pages that are read for their links. A map that needs more says so."""
_CRAWL_SHARE = 0.8
"""Of the time. The rest is for the answer."""
_READ_FIRST = [r"re:[?&/](page|paged|pagefrom|offset|start)[=/]\w+/?$", "re:^[^?]*$"]
"""The further pages of lists have the most new links, and other URLs with a query the fewest."""
_NO_PAGE_THERE = (Answer.GONE, Answer.REJECTED, Answer.MOVED, Answer.BROKEN_REDIRECT)

Link = dict[str, str]


def map_site(request: MapRequest, setting: Setting) -> dict[str, Any]:
    """Return the `links`, with a `warning` if there may be more. Raise ApiError if none is good."""
    bounds = CrawlRequest(
        url=request.url,
        sitemap=request.sitemap,
        allow_subdomains=request.include_subdomains,
        limit=1 if request.sitemap == "only" else MAX_FETCHED,
    )
    keywords = {
        **PageOptions(location=request.location).keywords([request.url]),
        **keywords_of(bounds),
        "store": ":memory:",
        "prefer": _READ_FIRST,
    }
    setting.seconds *= _CRAWL_SHARE
    first = FirstUrl(request.url)
    links: dict[str, Link] = {}
    with_query: set[str] = set()
    crawl = quick_crawl(
        request.url,
        keywords,
        setting,
        partial(Bounds, request=bounds),
        partial(WatchFirstUrl, first=first),
        partial(_Collect, request=request, links=links, with_query=with_query),
    )
    crawl.run()
    is_first_read = isinstance(first.result, Record) and first.result.ok
    if not is_first_read and len(links) <= 1:
        raise ApiError(first.problem(crawl, setting))

    found = _most_relevant_first(list(links.values()), request.search)
    with crawl.store as store:
        warnings = _warnings(store, request, len(found))
    if len(with_query) > len(found):
        left_out = counted(len(with_query), "URL")
        warnings.append(f"{left_out} with a query were left out, for ignoreQueryParameters")
    answer: dict[str, Any] = {"success": True, "links": found[: request.limit]}
    if warnings:
        answer["warning"] = "; ".join(warnings)
    return answer


class _Collect(Feature):
    """Lists each URL as it is queued, and takes it back if there turns out to be no page."""

    def __init__(
        self, core: Core, request: MapRequest, links: dict[str, Link], with_query: set[str]
    ) -> None:
        super().__init__(core)
        self._request = request
        self._links = links
        self._with_query = with_query
        self._enough = MAX_MAP_LINKS if request.search else request.limit

    def queued(self, task: Task) -> None:
        if not task.is_page:
            return
        if self._request.ignore_query_parameters and "?" in task.url and not task.is_seed:
            self._with_query.add(task.url)
        else:
            self._links[task.url] = {"url": task.url}

    def finished(self, task: Task, result: Record | Skip) -> None:
        if isinstance(result, Skip) or classify(result) in _NO_PAGE_THERE:
            self._links.pop(task.url, None)
        elif result.title and result.ok and task.url in self._links:
            self._links[task.url]["title"] = result.title

    def after_round(self) -> None:
        if len(self._links) > self._enough and self.core.seeds.is_reached:
            self.core.control.stop("max_pages")


def _most_relevant_first(links: list[Link], search: str) -> list[Link]:
    """Order the links by how many of the words are in their URL or title."""
    words = set(search.casefold().split())

    def matches(link: Link) -> int:
        text = f"{unquote(link['url'])} {link.get('title', '')}".casefold()
        return sum(word in text for word in words)

    return sorted(links, key=matches, reverse=True) if words else links


def _warnings(store: Store, request: MapRequest, found: int) -> list[str]:
    coverage = store.coverage
    warnings = described(coverage.gaps_except(UNFINISHED))
    if found > request.limit:
        warnings.append(f"the site has more URLs than the limit of {request.limit:,}")
    elif coverage.was_cut_short and request.sitemap != "only":
        unread = counted(store.stats.queued, "page")
        warnings.append(f"there may be more URLs, since the links on {unread} were not read")
    elif store.stats.stop_reason == "max_time":
        warnings.append("there may be more URLs, since the time ran out")
    if found <= 1:
        warnings += outside_path_warning(store, "map the site's first page")
    return warnings
