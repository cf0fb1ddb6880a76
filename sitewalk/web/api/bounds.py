"""Which pages belong to a crawl or a map, as the API's options say."""

from __future__ import annotations

import re

from sitewalk.consumer.messages import Job, Outcome
from sitewalk.consumer.timelimit import OutOfTime, TimeLimit
from sitewalk.producer.core import Core, Feature
from sitewalk.standards.bases import path_under
from sitewalk.standards.urls import host_of, is_twin, origin_of, target_of
from sitewalk.store import Store
from sitewalk.store.notes import Note
from sitewalk.tasks import KINDS, SEEDS, Found, Skip, Task
from sitewalk.web.api.params import CrawlRequest

_OUTSIDE_PATH = Note("api_outside_path", str)
"""A page of the site that was left out only since it is not under the first URL."""
_BASES = Note("api_bases", list[str])
_MATCH_SECONDS = 5.0


def keywords_of(request: CrawlRequest) -> dict[str, object]:
    """Return the keywords of `crawl` that go with `Bounds`."""
    return {
        "scope": "all" if request.allow_external_links else "domain",
        "sitemaps": request.sitemap != "skip",
        "max_pages": request.limit,
        "max_depth": request.max_discovery_depth,
        "ignore_param": ["*"] if request.ignore_query_parameters else None,
        "delay": request.delay or None,
    }


class Bounds(Feature):
    """Keeps a crawl under its first URL, and within its patterns."""

    def __init__(self, core: Core, request: CrawlRequest) -> None:
        super().__init__(core)
        self._request = request
        self._include = list(map(re.compile, request.include_paths))
        self._exclude = list(map(re.compile, request.exclude_paths))
        self._bases = core.store.get(_BASES) or list(map(_base_of, core.setup.seed_urls))
        self._has_noted_path = False
        self._limit = TimeLimit(_MATCH_SECONDS)
        self._is_too_slow = False

    def admit(self, found: Found, depth: int) -> Skip | None:
        url = found.url
        if found.via in SEEDS or not KINDS[found.kind].is_page:
            return None
        if not self._is_on_site(url):
            return None if self._request.allow_external_links else Skip("scope", "another site")
        if (self._include or self._exclude) and (skip := self._match_in_time(url)):
            return skip
        if self._request.crawl_entire_domain or self._is_under_a_base(url):
            return None
        if not self._has_noted_path:
            self._has_noted_path = True
            self.core.commits.set(_OUTSIDE_PATH, url)
        return Skip("scope", "not under the first URL")

    def prepare(self, task: Task, job: Job) -> None:
        if not self._is_on_site(task.url):
            job.repeats_links = True

    def accept(self, task: Task, outcome: Outcome) -> None:
        if task.is_seed and outcome.location:  # the site is wherever the first URL leads
            self.core.seeds.add_twin(outcome.location)
        elif task.is_seed and task.hops:
            self._bases.append(_base_of(task.url))
            self.core.commits.set(_BASES, self._bases)
        if self._request.sitemap == "only" or not self._is_on_site(task.url):
            outcome.found = []

    def _match_in_time(self, url: str) -> Skip | None:
        """A caller's expression may backtrack for ever, and would hold its job's slot."""
        skips: list[Skip | None] = []
        try:
            if not self._is_too_slow:
                self._limit.run(lambda: skips.append(self._match(url)))
        except OutOfTime:
            self._is_too_slow = True
            self.core.control.stop("aborted", f"includePaths or excludePaths is too slow on {url}")
        return skips[0] if skips else Skip("exclude", "its patterns are too slow")

    def _match(self, url: str) -> Skip | None:
        subject = url if self._request.regex_on_full_url else target_of(url).partition("?")[0]
        if any(pattern.search(subject) for pattern in self._exclude):
            return Skip("exclude", "excludePaths")
        if self._include and not any(pattern.search(subject) for pattern in self._include):
            return Skip("include", "includePaths")
        return None

    def _is_on_site(self, url: str) -> bool:
        sites = self.core.sites
        if not sites.contains(url, "domain"):
            return False
        return self._request.allow_subdomains or sites.contains(url, "host")

    def _is_under_a_base(self, url: str) -> bool:
        """A subdomain is taken whole. A base holds on its own host, and on its `www.` twin."""
        if not self.core.sites.contains(url, "host"):
            return True
        origin = origin_of(url)
        own = (base for base in self._bases if host_of(base) == host_of(url) or is_twin(base, url))
        return any(path_under(origin + target_of(base), url) is not None for base in own)


def _base_of(url: str) -> str:
    """Return the URL of `/docs/` for `/docs`, for `/docs/` and for `/docs/index.html`."""
    folder, _, name = target_of(url).partition("?")[0].rpartition("/")
    if name and not re.search(r"\.[A-Za-z]{2,5}$", name):
        folder = f"{folder}/{name}"
    return f"{origin_of(url)}{folder}/"


def outside_path_warning(store: Store, advice: str) -> list[str]:
    """Explain a result of one page, where that comes of the rule about paths."""
    url = store.get(_OUTSIDE_PATH)
    return [f"pages such as {url} are not under the first URL: {advice}"] if url else []
