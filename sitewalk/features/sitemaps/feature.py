"""Sitemaps: finding them, reading them, and queueing what they list."""

from __future__ import annotations

import logging

from msgspec.structs import replace

from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Outcome
from sitewalk.features.sitemaps.page import SITEMAP, ReadSitemap
from sitewalk.logs import log
from sitewalk.producer.core import Core, Feature
from sitewalk.safetext import counted
from sitewalk.standards.bases import is_guessed_sitemap, sitemap_beside
from sitewalk.standards.robots import ParsedRobots
from sitewalk.standards.sitemaps import Sitemap
from sitewalk.standards.urls import origin_of, resolve_url
from sitewalk.tasks import KINDS, Extras, Found, Record, Task, to_json

MAX_SITEMAP_NESTING = 5


class Sitemaps(Feature):
    """Queues sitemaps, and records and queues what they list."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        self._are_sought = core.options.scope.sitemaps
        self._guesses = [sitemap_beside(url) for url in core.setup.seed_urls]
        if self._are_sought:
            core.robots_gate.always_read = core.sites.origins

    def page_hook(self) -> PageHook:
        return ReadSitemap()

    def start(self) -> None:
        core = self.core
        resumed = core.setup.resumed
        if self._are_sought and resumed and not resumed.scope.sitemaps:
            for origin in core.sites.origins:  # otherwise it is read only when a URL is due
                core.frontier.ask_for_robots(origin, core.now)

    def robots_read(self, origin: str, robots: ParsedRobots) -> None:
        if not (self._are_sought and self.core.seeds.has(origin)):
            return
        named = [url for href in robots.sitemaps if (url := resolve_url(origin, href))]
        root = f"{origin}/sitemap.xml"
        beside = [url for url in self._guesses if origin_of(url) == origin and url != root]
        self._queue_sitemaps([*(named or [root]), *beside], None, None)

    def accept(self, task: Task, outcome: Outcome) -> None:
        record = outcome.record
        if sitemap := SITEMAP.get(outcome):
            self._use(task, record, sitemap)
        elif task.kind == "sitemap" and not (record.error or outcome.location):
            is_guess = is_guessed_sitemap(task.url, task.parent, self._guesses)
            level = logging.DEBUG if is_guess else logging.WARNING
            log.log(level, "no sitemap at %s (HTTP %s)", task.url, record.status)

    def _use(self, task: Task, record: Record, sitemap: Sitemap) -> None:
        record.kind = "sitemap"
        record.data = to_json({"format": sitemap.format, "translations": sitemap.translations})
        if sitemap.format is None:
            log.warning("no sitemap at %s (it holds something else)", task.url)
        elif not sitemap.entries:
            log.warning("the sitemap %s lists no URLs", task.url)
        if sitemap.truncated or record.truncated:
            record.truncated = True
            message = "the sitemap %s is too large or cut off; read its first %d URLs"
            log.warning(message, task.url, len(sitemap.entries))
        if sitemap.is_index:
            self._follow_index(task, record, sitemap.urls)
        else:
            self._queue_pages(task, sitemap)

    def _queue_pages(self, task: Task, sitemap: Sitemap) -> None:
        core = self.core
        founds = [core.candidates.url(url, "sitemap") for url in sitemap.urls]
        if core.options.scope.max_depth is not None:
            self._bring_forward(founds, task)
        for found, entry in zip(founds, sitemap.entries, strict=True):
            core.commits.batch.listed.append((found.fingerprint, task.url, entry))
        if KINDS[core.setup.seed_kind].is_page:  # the `sitemap` command only lists them
            core.admission.offer(founds + self._translations(sitemap), task.depth, task)

    def _translations(self, sitemap: Sitemap) -> list[Found]:
        """Return the pages that it names only as hreflang, which search engines fetch too."""
        listed = set(sitemap.urls)
        named = dict.fromkeys(url for group in sitemap.translations for url in group.urls)
        urls = (url for url in named if url not in listed and resolve_url(None, url))
        return [self.core.candidates.url(url, "sitemap") for url in urls]

    def _bring_forward(self, founds: list[Found], sitemap: Task) -> None:
        """Depth is the shortest path, and a link may have queued these for the next level."""
        core = self.core
        for entry in core.commits.entries(list({found.fingerprint for found in founds})):
            task = entry.task
            if entry.state == "queued" and task.depth > core.frontier.level:
                task.depth = sitemap.depth
                task.set_parent(sitemap)
                core.commits.batch.change(task)
                core.frontier.add(task, core.now)

    def _follow_index(self, task: Task, record: Record, urls: list[str]) -> None:
        nesting = (task.extras or Extras()).nesting + 1
        if nesting > MAX_SITEMAP_NESTING:
            record.truncated = True
            log.warning("the sitemap index %s is nested too deep to follow", task.url)
        else:
            self._queue_sitemaps(urls, Extras(nesting=nesting), task)

    def _queue_sitemaps(self, urls: list[str], extras: Extras | None, index: Task | None) -> None:
        core = self.core
        founds = [core.candidates.url(url, "sitemap", "sitemap") for url in urls]
        founds = [replace(found, extras=extras) for found in founds]
        depth = index.depth if index else 1  # what those in robots.txt list is one step from a seed
        skips = core.counters.stats.by_skip_reason
        before = skips.get("scope", 0)
        core.admission.offer(founds, depth, index)
        if outside := skips.get("scope", 0) - before:
            log.warning("not reading %s, out of scope (-v says where)", counted(outside, "sitemap"))
