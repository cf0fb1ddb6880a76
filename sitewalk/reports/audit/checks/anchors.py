"""Links within the site. Each finding has a row for the target, and names a page that links."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache

from sitewalk.reports.audit.checks.check import Check, Places
from sitewalk.reports.findings import Affected
from sitewalk.reports.linkwording import is_generic, tracking_in
from sitewalk.reports.site import SiteModel
from sitewalk.store.parts import links_at, scan_links


def _faults(site: SiteModel) -> dict[str, Places]:
    """By check, from one pass over the pages that the graph has picked out."""
    found: dict[str, Places] = defaultdict(Places)
    is_internal = lru_cache(maxsize=10_000)(site.is_internal)
    for seq, links in links_at(site.store, site.graph.misworded):
        if (page := site.at(seq)) is None:
            continue
        for link in links:
            if link.kind != "a" or not is_internal(link.url):
                continue
            if is_generic(link.text) and link.url != page.url:
                found["anchor_generic"].add(link.url, page, f'"{link.text}"')
            if "nofollow" in link.rel and link.url != page.url and page.indexable:
                found["nofollow_internal"].add(link.url, page)
            if "?" in link.url and (tracking := tracking_in(link.url)):
                found["tracking_internal"].add(link.url, page, tracking[1])
    return found


def _found(name: str) -> Callable[[SiteModel], Places]:
    return lambda site: site.kept(_faults)[name]


def nofollow(site: SiteModel) -> Iterator[Affected]:
    """Yield the nofollow links to URLs that could be indexed. One to a login does no harm."""
    for place in site.kept(_faults)["nofollow_internal"]:
        target = site.page(place.url)
        if target and not site.chain(target)[-1].indexable:
            continue
        if target is None and site.coverage.has_missed(place.url):
            continue
        if not site.is_blocked(place.url):
            yield place


def nameless(site: SiteModel) -> Places:
    places = Places()
    for page in site.html_pages:
        if page.html is None:
            continue
        for url in page.html.nameless_links:
            if site.is_internal(url):
                places.add(url, page)
    return places


def script_only(site: SiteModel) -> Places:
    places = Places()
    for page in site.html_pages:
        for url in page.html.script_links if page.html else ():
            if site.is_internal(url):
                places.add(url, page)
    return places


def blocked(site: SiteModel) -> Places:
    places = Places()
    if not site.stats.by_skip_reason.get("robots"):
        return places
    is_blocked = lru_cache(maxsize=50_000)(site.is_blocked)
    for seq, links in scan_links(site.store, "links"):
        page = site.at(seq)
        if page is None or not page.is_html:
            continue
        for link in links:
            if is_blocked(link.url) and site.is_internal(link.url):
                places.add(link.url, page)
    return places


CHECKS = (
    Check(
        "blocked_linked",
        "notice",
        "Links lead to a URL that robots.txt disallows",
        "If it should be found, allow it in robots.txt.",
        blocked,
        ("links", "robots"),
        rows="target",
        why="Search engines cannot read the page, and may list its bare address.",
    ),
    Check(
        "anchor_script_only",
        "warning",
        "Link can be followed only by a script",
        'Write it as <a href="...">, with the real address.',
        script_only,
        ("meta", "latest"),
        rows="target",
        why="Google does not click, so it may never find the page that the link leads to.",
    ),
    Check(
        "anchor_empty",
        "warning",
        "Link has no text, alt or label",
        "Give the link text, or its image an alt, that says where it leads.",
        nameless,
        ("meta", "current"),
        rows="target",
        why="Screen readers and search engines cannot tell where the link leads.",
    ),
    Check(
        "anchor_generic",
        "notice",
        "Link text does not say where it leads",
        'Replace words such as "click here" with the subject of the page.',
        _found("anchor_generic"),
        ("links",),
        rows="target",
        why="Search engines learn what a page is about from the links to it.",
    ),
    Check(
        "nofollow_internal",
        "notice",
        "Link within the site is marked nofollow",
        "Take nofollow off the link, or mark its target noindex.",
        nofollow,
        ("links",),
        rows="working target",
        why="Search engines may not follow the link, or count it for its target.",
    ),
    Check(
        "tracking_internal",
        "warning",
        "Link within the site has tracking parameters",
        "Take them off: they make copies of the page, and hide where the visit came from.",
        _found("tracking_internal"),
        ("links",),
        rows="target",
        why="Analytics credit the visit to the wrong source, and each address is crawled.",
    ),
)
