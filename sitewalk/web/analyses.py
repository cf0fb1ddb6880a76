"""Answers that take a pass over the whole store. Each is kept until the crawl has moved on."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Generic, TypeVar

from sitewalk.reports.audit import Audit, SiteModel, audit_site
from sitewalk.reports.links import link_report
from sitewalk.store import Store
from sitewalk.store.lookups import page_counts
from sitewalk.web.tree import Tree

_TIMES = {50: "under 50 ms", 200: "50–200 ms", 500: "200–500 ms", 1000: "0.5–1 s", 3000: "1–3 s"}
_SLOWEST = "over 3 s"
DEEPEST = 12
"""Deeper pages share one bar."""


@dataclass(frozen=True)
class Figures:
    by_status: dict[str, int]
    by_depth: dict[str, int]
    by_time: dict[str, int]


def figures_of(store: Store) -> Figures:

    statuses, depths, times = Counter[str](), Counter[int](), Counter[int]()
    for status, depth, step, count in page_counts(store, DEEPEST, list(_TIMES)):
        statuses[str(status or "failed")] += count
        depths[depth] += count
        times[step] += count if status else 0
    return Figures(
        dict(sorted(statuses.items())),
        {f"{depth}{'+' * (depth == DEEPEST)}": depths[depth] for depth in sorted(depths)},
        {label: times[at] for at, label in enumerate((*_TIMES.values(), _SLOWEST))},
    )


T = TypeVar("T")

MAX_SOURCES = 100
"""Places kept for each broken link. The page view has the rest."""
_PATIENCE = 1.5
_REST = 3
"""While a crawl runs, an answer lasts this many times as long as it took to work out."""


class NotReady(Exception):
    """The first answer is still being worked out."""


class Kept(Generic[T]):
    """Worked out on a thread of its own. Until a new answer is ready, the last one is given."""

    def __init__(self, store: Store, work: Callable[[Store], T]) -> None:
        self._store, self._work = store, work
        self._lock = threading.Lock()
        self._latest: Future[T] | None = None
        self._last_good: Future[T] | None = None
        self._version: object = None
        self._lasts_until = 0.0

    def get(self, patience: float | None = _PATIENCE) -> T:
        stats = self._store.stats
        version = stats.pages, stats.failed, stats.checked, stats.queued, stats.stop_reason
        with self._lock:
            latest = self._latest
            if latest is None or (latest.done() and self._is_stale(latest, version)):
                latest = self._latest = Future()
                self._version = version
                threading.Thread(target=self._run, args=(latest,), daemon=True).start()
        try:
            return latest.result(0.2 if self._last_good and patience else patience)
        except TimeoutError:
            if self._last_good is None:
                raise NotReady from None
            return self._last_good.result()

    def _is_stale(self, latest: Future[T], version: object) -> bool:
        moved_on = version != self._version and time.monotonic() >= self._lasts_until
        return moved_on or latest.exception() is not None

    def _run(self, future: Future[T]) -> None:
        started = time.monotonic()
        try:
            answer = self._work(self._store)
        except Exception as error:
            future.set_exception(error)
        else:
            self._lasts_until = time.monotonic() + _REST * (time.monotonic() - started)
            future.set_result(answer)
            self._last_good = future


class Analyses:
    def __init__(self, store: Store) -> None:
        self.figures = Kept(store, figures_of)
        self.tree = Kept(store, Tree)
        self.audit = Kept(store, _audit)
        self.links = Kept(store, lambda store: link_report(store, max_sources=MAX_SOURCES))


def _audit(store: Store) -> tuple[SiteModel, Audit]:
    site = SiteModel(store)
    return site, audit_site(site, examples=3)
