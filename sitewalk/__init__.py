"""sitewalk: a web crawler that loses nothing.

    for page in crawl("https://example.com", max_depth=2):
        print(page.status, page.url, page.title)

Each name is imported when it is first used, so that the command line starts quickly.
"""

from __future__ import annotations

import importlib
from typing import Any

from sitewalk.version import __version__

# The public names, by the module that each lives in. Nothing else is promised to last.
HOMES = {
    "run.crawl": ("crawl", "Crawl"),
    "run.scrape": ("scrape", "Scrape"),
    "recipes": ("UnsureError",),
    "run.api_walk": ("walk_api",),
    "run.one_page": ("run_handler", "HandlerResult", "fetch_page"),
    "captures": ("SavedFile",),
    "consumer.context": ("Context",),
    "consumer.router": ("Router",),
    "errors": (
        "SitewalkError",
        "UsageError",
        "StoreError",
        "CrawlError",
        "FetchError",
        "PluginError",
    ),
    "extract.document": ("Document", "extract_links"),
    "fetch.protocol": ("Transport", "FetchRequest", "FetchResponse"),
    "headers": ("Headers",),
    "records": ("Page", "PageError", "Link", "Request", "Failure", "Stats", "Load"),
    "reports.links": ("check",),
    "reports.audit": ("audit",),
    "reports.audit.checks.page_check": ("page_check",),
    "reports.search": ("search",),
    "reports.embed": ("embed",),
    "reports.diff": ("diff",),
    "reports.redirects": ("redirects",),
    "reports.redirects.building": ("redirect_map",),
    "reports.explain": ("explain",),
    "reports.export": ("export", "Export"),
    "registry": ("Registry",),
    "importers": ("import_crawl",),
    "standards.domains": ("registered_domain",),
    "standards.robots": ("Robots",),
    "standards.sitemaps": ("parse_sitemap", "Sitemap", "SitemapEntry"),
    "standards.urls": ("resolve_url", "normalize_url"),
    "store": ("open_store", "Store"),
}


_HOME_OF = {name: module for module, names in HOMES.items() for name in names}
__all__ = ["__version__", *_HOME_OF]


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'sitewalk' has no attribute {name!r}")
    module = importlib.import_module(f"sitewalk.{_HOME_OF[name]}")
    value = getattr(module, name)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
