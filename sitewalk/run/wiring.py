"""Setting a run's engine up: its features, its seeds and its queue."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice

from sitewalk.errors import UsageError
from sitewalk.features.order import FEATURES
from sitewalk.gaps import SKIP_REASONS
from sitewalk.logs import log
from sitewalk.producer.core import Core
from sitewalk.run.spec import CrawlSpec, Seed
from sitewalk.safetext import redact
from sitewalk.standards.urls import without_route
from sitewalk.store.notes import SEEDING
from sitewalk.tasks import Skip

_SEED_BATCH = 20_000


def add_seed_sites(core: Core, spec: CrawlSpec) -> None:
    if not spec.seeds and core.store.get(SEEDING):
        raise UsageError("this crawl stopped while it was queueing seeds: give them again")
    for seed in spec.seeds:
        core.seeds.add(seed.url)
    if (missing := core.seeds.missing_logins()) and not core.options.identity.auth:
        raise UsageError(
            f"give the password for {', '.join(missing)} again to resume: it is never stored"
        )


def add_features(core: Core, spec: CrawlSpec) -> None:
    for feature in FEATURES:
        if feature.is_wanted(core):
            core.add(feature(core))
    for make_feature in spec.features:
        core.add(make_feature(core))


def load_queue(core: Core, spec: CrawlSpec) -> None:
    """Start the features, queue the seeds, and let the frontier know what the store has queued."""
    frontier = core.frontier
    options = core.options
    for feature in core.features["start"]:
        feature.start()
    _queue_seeds(core, spec)
    if options.pace.max_pages is not None and not options.scope.single_depth:
        frontier.pages_left = options.pace.max_pages - core.counters.counted
    core.now = core.control.clock.now()  # the seeds took time
    core.hosts.restore(core.now)
    if core.admission.goes_by_level:  # the producer opens one level at a time
        return
    frontier.level = math.inf
    for name in core.commits.writer.queued_hosts():
        if core.control.stop_reason:
            break
        frontier.reopen(name, core.now)


def _queue_seeds(core: Core, spec: CrawlSpec) -> None:
    """Queue them in batches. While the store has only some of them, a note says so."""
    commits = core.commits
    seeds = iter(spec.seeds)
    if not core.options.fetch.hash_routes:
        seeds = _without_routes(seeds)
    while batch := list(islice(seeds, _SEED_BATCH)):
        founds = [seed.found(core.candidates, spec.kind) for seed in batch]
        core.admission.recall(founds, 0, None)
        for found in founds:
            result = core.admission.admit(found, 0, None)
            if isinstance(result, Skip):
                core.seeds.failed(f"{found.url} is {SKIP_REASONS[result.reason]}")
        if len(batch) == _SEED_BATCH:
            if commits.batch.new_urls:
                commits.set(SEEDING, True)
            commits.commit()
    commits.set(SEEDING, None)
    commits.commit()


def _without_routes(seeds: Iterator[Seed]) -> Iterator[Seed]:
    has_warned = False
    for seed in seeds:
        if "#" not in seed.url:
            yield seed
            continue
        if not has_warned:
            has_warned = True
            log.warning("the route of %s is ignored without --hash-routes", redact(seed.url))
        yield seed._replace(url=without_route(seed.url))
