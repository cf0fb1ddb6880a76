"""Checking the links that a crawl never requested, in scratch stores: its own is never written.

Seeds are trusted with credentials and private addresses, and these URLs came from pages. So they
go in up to three crawls, each trusted no further than the first crawl would have trusted it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from sitewalk.config import parse_options
from sitewalk.config.options import flag_of
from sitewalk.engine.order import Order, Seed
from sitewalk.errors import UsageError
from sitewalk.extract.stylesheets import as_stylesheet
from sitewalk.frontier.finder import Finder
from sitewalk.reports.coverage import sites_of
from sitewalk.standards.urls import hostname_of, origin_of
from sitewalk.store import Store
from sitewalk.tasks import Found, Kind

_INHERITED = (
    *("workers", "robots", "ignore_robots", "robots_agent", "concurrency", "per_host", "delay"),
    *("jitter", "max_rate", "timeout", "user_agent", "ca_file", "insecure", "resolve", "proxy"),
    *("max_retries", "base_delay", "max_wait", "max_redirects", "allow_private"),
    *("untrusted_seeds", "exclude", "keep_params"),
)
_CREDENTIALS = ("header", "auth")
_GIVEN_ONLY = (
    *("cookies", "transport", "max_body", "max_links"),
    *("verbose", "silent", "log_level", "log_format"),
)


class _Stylesheet(Seed):
    def found(self, finder: Finder, kind: Kind) -> Found:
        return as_stylesheet(super().found(finder, kind), self.url)


def probe_orders(
    store: Store,
    urls: Iterable[str],
    stylesheets: Collection[str],
    given: Mapping[str, Any],
    defaults: Mapping[str, Any],
) -> Iterator[Order]:
    """The orders lack a store. Options that are `given` beat those of the first crawl.

    Those of the URLs that are `stylesheets` are read, but what they name is not requested.
    """
    settings = store.settings
    saved = parse_options({k: v for k, v in settings.values.items() if k in _INHERITED})
    if given.get("robots") or given.get("ignore_robots"):
        saved.update(robots=False, ignore_robots=False)
    values = {**saved, **{k: v for k, v in given.items() if k in (*_INHERITED, *_GIVEN_ONLY)}}
    values.update(scope="all", sitemaps=False, extractors={})
    values["exclude"] = (*saved.get("exclude", ()), *given.get("exclude", ()))
    for trust, group in _by_trust(store, urls).items():
        needed = ("proxy", *(_CREDENTIALS if trust == "seed" else ()))
        for name in needed:
            if name in settings.withheld and name not in given:
                raise UsageError(
                    f"give {flag_of(name)} again to check what the crawl never requested, "
                    "or --offline: secrets are never stored"
                )
        own = {name: given[name] for name in needed if name in given}
        if trust == "stranger":
            own["untrusted_seeds"] = True
        seeds = [(_Stylesheet if url in stylesheets else Seed)(url, "list") for url in group]
        seeds.sort(key=lambda seed: seed.url not in stylesheets)  # the first spelling is kept
        yield Order(seeds, {**values, **own}, defaults, "check")


def _by_trust(store: Store, urls: Iterable[str]) -> dict[str, list[str]]:
    sites = sites_of(store)
    trusted = {origin for origin, facts in store.notes("origins").items() if facts.get("trusted")}
    groups: dict[str, list[str]] = {}
    for url in sorted(map(store.rules.clean, urls)):
        near = "neighbour" if sites.may_be_private(hostname_of(url)) else "stranger"
        groups.setdefault("seed" if origin_of(url) in trusted else near, []).append(url)
    return groups
