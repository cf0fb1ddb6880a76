"""Checking the links that a crawl never requested, in scratch stores: its own is never written.

Seeds are trusted with credentials and private addresses, and these URLs came from pages. So they
go in separate crawls, each trusted no further than the first crawl would have trusted it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from sitewalk.config.options import DECLARED, flag_of, parse_options
from sitewalk.errors import UsageError
from sitewalk.frontier.candidates import Candidates
from sitewalk.inputs.folders import Folders
from sitewalk.inputs.scrapfly import scrapfly_defaults
from sitewalk.reports.site import sites_of
from sitewalk.run.spec import CrawlSpec, Seed
from sitewalk.standards.urls import hostname_of, origin_of
from sitewalk.store import Store
from sitewalk.store.notes import ORIGINS
from sitewalk.tasks import Found, Kind, Via


class _Stylesheet(Seed):
    def found(self, candidates: Candidates, kind: Kind) -> Found:
        return candidates.stylesheet(self.url, self.via, self.url)


def probe_specs(
    store: Store,
    urls: Iterable[str],
    stylesheets: Collection[str],
    given: Mapping[str, Any],
    defaults: Mapping[str, Any],
    *,
    as_pages: bool = False,
) -> Iterator[CrawlSpec]:
    """The specs lack a store. Options that are `given` beat those of the first crawl.

    Those of the URLs that are `stylesheets` are read, but what they name is not requested.
    `as_pages` keeps each body, and follows no link.
    """
    settings = store.settings
    saved = parse_options(_rechecked(settings.values, "saved"))
    if given.get("robots") or given.get("ignore_robots"):
        saved.update(robots=False, ignore_robots=False)
    values = {**saved, **_rechecked(given, "saved", "given")}
    if values.get("transport") == "scrapfly":
        defaults = {**defaults, **scrapfly_defaults(values)}
    values.update(scope="all", sitemaps=False, extractors={})
    values["in_process"] = bool(given.get("in_process"))
    if as_pages:
        values.update(max_depth=0, bodies=("html",), max_retries=0)
    values["exclude"] = (*saved.get("exclude", ()), *given.get("exclude", ()))
    for trust, group in _by_trust(store, urls).items():
        needed = ("proxy", *(_rechecked(DECLARED, "secret") if trust == "seed" else ()))
        if trust == "seed" and store.options.fetch.plugin_credentials and "plugins" not in given:
            raise UsageError(
                "give --plugin again to check what the crawl never requested, or --offline: "
                "code that a store names is not run"
            )
        for name in needed:
            if name in settings.withheld and name not in given:
                raise UsageError(
                    f"give {flag_of(name)} again to check what the crawl never requested, "
                    "or --offline: secrets are never stored"
                )
        own = {name: given[name] for name in needed if name in given}
        if "login_field" in own:  # the page with the form is no secret, and was saved
            own = {**parse_options(_rechecked(settings.values, "secret")), **own}
        if trust == "stranger":
            own["untrusted_seeds"] = True
        if trust == "folder":
            own["folders"] = store.options.fetch.folders
        via: Via = "handler" if as_pages else "list"  # a seed's body may be taken for a sitemap
        seeds = [(_Stylesheet if url in stylesheets else Seed)(url, via) for url in group]
        seeds.sort(key=lambda seed: seed.url not in stylesheets)  # the first spelling is kept
        yield CrawlSpec(seeds, {**values, **own}, defaults, "page" if as_pages else "check")


def _rechecked(values: Mapping[str, Any], *how: str) -> dict[str, Any]:
    return {name: value for name, value in values.items() if DECLARED[name].recheck in how}


def _by_trust(store: Store, urls: Iterable[str]) -> dict[str, list[str]]:
    sites = sites_of(store)
    trusted = {origin for origin, facts in store.all(ORIGINS).items() if facts.trusted}
    folders = Folders.of(store.options.fetch.folders)
    groups: dict[str, list[str]] = {}
    for url in sorted(map(store.rules.clean, urls)):
        if folders.holding(url):
            trust = "folder"
        elif origin_of(url) in trusted:
            trust = "seed"
        elif sites.may_be_private(hostname_of(url)):
            trust = "neighbour"
        else:
            trust = "stranger"
        groups.setdefault(trust, []).append(url)
    return groups
