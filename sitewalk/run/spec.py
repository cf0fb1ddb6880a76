"""A crawl as it was asked for: its seeds and its options, checked before anything starts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import structs

from sitewalk.config.options import PUBLIC, Options, build_options
from sitewalk.config.seeds import is_path, parse_seed
from sitewalk.config.values import one_or_many, unknown
from sitewalk.errors import UsageError
from sitewalk.features.actions.rules import seed_placeholders
from sitewalk.frontier.candidates import Candidates, extras_of
from sitewalk.headers import SECRET_HEADER
from sitewalk.inputs.config_files import from_file
from sitewalk.inputs.scrapfly import scrapfly_defaults
from sitewalk.inputs.seed_lists import read_seed_list
from sitewalk.producer.control import Control
from sitewalk.records import Request
from sitewalk.sessions.credentials import userinfo_of
from sitewalk.standards.urls import UrlRules, origin_of, target_of
from sitewalk.tasks import KINDS, Found, Kind, Via

if TYPE_CHECKING:
    from sitewalk.producer.core import Core, Feature

Seeds = str | PathLike[str] | Request | Iterable[str | PathLike[str] | Request]


class Seed(NamedTuple):
    """A URL to start from."""

    url: str
    """Resolved. It may still hold a password."""
    via: Via
    request: Request | None = None

    @property
    def has_credentials(self) -> bool:
        if "@" in self.url and userinfo_of(self.url):
            return True
        return self.request is not None and any(map(SECRET_HEADER.search, self.request.headers))

    def found(self, candidates: Candidates, kind: Kind) -> Found:
        if self.request:
            found = candidates.request(self.url, self.request, self.via)
        else:
            found = candidates.url(self.url, self.via, kind)
        if found.url == self.url:
            return found
        # It is requested as typed, tracking parameters and all. Only a password is taken out.
        return structs.replace(found, url=origin_of(self.url) + target_of(self.url))


@dataclass(frozen=True)
class CrawlSpec:
    """A crawl as it was asked for: its seeds and its options."""

    seeds: list[Seed]
    given: dict[str, Any]
    """Parsed values. On a resume they beat the saved ones, which beat `defaults`."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    kind: Kind = "page"
    """What the seeds are. As `sitemap`, what they list is recorded and not crawled."""
    runs_saved_code: bool = False
    """A resume may load the handler and the plug-ins that its store names. No report's does."""
    features: tuple[Callable[[Core], Feature], ...] = ()
    """Each makes a feature of this run alone, which comes after those that the options ask for."""

    @property
    def options(self) -> Options:
        """As they stand before any saved settings are known."""
        return build_options({**self.defaults, **self.given})

    @property
    def has_tokens(self) -> bool:
        return any(seed_placeholders([seed.url]) for seed in self.seeds)

    def store_location(self) -> str:
        """Return the store that was named, or else a temporary one: a new one, unless resuming."""
        options = self.options
        if options.store.store:
            return options.store.store
        if options.scope.single_depth or not KINDS[self.kind].is_page:
            return ":memory:"
        from sitewalk.store.temporary import temporary_location

        candidates = Candidates(UrlRules())
        fingerprints = (seed.found(candidates, "page").fingerprint for seed in self.seeds)
        return temporary_location(fingerprints, options.store.resume)

    def stoppable(self, control: Control) -> CrawlSpec:
        """Copy the spec so that a stop ends any pass over its seeds, which may be millions."""

        class Stoppable(list[Seed]):
            def __iter__(self) -> Iterator[Seed]:
                return control.until_stopped(super().__iter__())

        return replace(self, seeds=Stoppable(self.seeds))


def make_spec(
    urls: Seeds,
    given: Mapping[str, Any],
    defaults: Mapping[str, Any] | None = None,
    kind: Kind = "page",
) -> CrawlSpec:
    """Check a crawl, reading its config file and seed lists. The options are already parsed."""
    configured: dict[str, Any] = {}
    listed: list[str] = []
    if given.get("config"):
        configured, listed = from_file(given["config"])
    given = {**configured, **given}
    defaults = dict(defaults or {})
    if internal := given.keys() - PUBLIC.keys():
        raise unknown("option", min(internal), PUBLIC)
    if given.get("transport") == "scrapfly":
        defaults |= scrapfly_defaults(given)
    words = list(one_or_many(urls))
    may_read_files = kind == "page" and not given.get("untrusted_seeds")
    are_paths = given.get("base") or given.get("root") or any(map(is_path, words))
    if may_read_files and words and are_paths:
        from sitewalk.inputs.path_seeds import path_seeds

        given["folders"], starts, others = path_seeds(words, given.get("base"), given.get("root"))
        seeds = [Seed(url, "list") for url in starts] + [Seed(url, "file") for url in others]
        defaults |= {"scope": "host", "sitemaps": bool(given.get("base"))}
    elif words:
        seeds = list(map(_seed, words))
    else:
        seeds = [Seed(parse_seed(url, route=True), "list") for url in listed]
    if given.get("column") and not given.get("seeds"):
        raise UsageError("--column needs --seeds")
    for path in given.get("seeds", ()):
        seeds += [Seed(url, "list") for url in read_seed_list(path, given.get("column"))]
    spec = CrawlSpec(seeds, given, defaults, kind)
    store = spec.options.store
    if not seeds and not (store.resume and store.store):
        other_way = ", or --store to say which crawl to resume" if store.resume else ""
        raise UsageError(f"give a URL to crawl{other_way}")
    return spec


def _seed(seed: object) -> Seed:
    if isinstance(seed, str):
        return Seed(parse_seed(seed, route=True), "seed")
    if not isinstance(seed, Request) or not isinstance(seed.url, str):
        raise UsageError(f"a seed is a URL or a Request, not {type(seed).__name__}")
    extras_of(seed)
    return Seed(parse_seed(seed.url, route=True), "seed", seed)
