"""Answers that take a pass over the whole store. Each is kept until the crawl has moved on."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from sitewalk.formats.datasets import table_of
from sitewalk.formats.table import Row
from sitewalk.gaps import Gap
from sitewalk.records import Stats
from sitewalk.reports.audit import Audit, SiteModel, audit_site, chosen
from sitewalk.reports.audit.settings import AuditSettings, audit_settings
from sitewalk.reports.diff import diff
from sitewalk.reports.links import link_report
from sitewalk.reports.tables import page_row
from sitewalk.store import Store
from sitewalk.store.listings import skip_counts
from sitewalk.store.lookups import page_counts
from sitewalk.store.query import Query
from sitewalk.store.traps import Trap, traps_of
from sitewalk.web.tree import Tree

_TIMES = {50: "under 50 ms", 200: "50–200 ms", 500: "200–500 ms", 1000: "0.5–1 s", 3000: "1–3 s"}
_SLOWEST = "over 3 s"
NO_ANSWER = "no answer"
DEEPEST = 12
"""Deeper pages share one bar."""


@dataclass(frozen=True)
class Figures:
    """The overview's numbers. Each is counted from the rows that its list shows."""

    pages: int
    """URLs that answered, as in `Stats.pages`."""
    unanswered: int
    failed: int
    by_skip_reason: dict[str, int]
    unlisted_skips: dict[str, int]
    """Those that the crawl counted and kept no row for."""
    gaps: list[Gap]
    """Empty until the crawl has ended."""
    traps: list[Trap]
    by_status: dict[str, int]
    by_depth: dict[str, int]
    by_time: dict[str, int]


def figures_of(store: Store) -> Figures:
    counted = store.stats.by_skip_reason
    skips = skip_counts(store)
    statuses = Counter[str]()
    depths = Counter[int]()
    times = Counter[int]()
    for status, depth, step, count in page_counts(store, DEEPEST, list(_TIMES)):
        statuses[str(status or NO_ANSWER)] += count
        depths[depth] += count
        if status:
            times[step] += count
    unlisted = Counter(counted) - Counter(skips)
    return Figures(
        pages=statuses.total() - statuses[NO_ANSWER],
        unanswered=statuses[NO_ANSWER],
        failed=store.count(Query("failed")),
        by_skip_reason=skips,
        unlisted_skips=dict(unlisted),
        gaps=store.coverage.gaps if store.stats.stop_reason else [],
        traps=traps_of(store),
        by_status=dict(sorted(statuses.items())),
        by_depth={_depth_label(depth): depths[depth] for depth in sorted(depths)},
        by_time={label: times[at] for at, label in enumerate((*_TIMES.values(), _SLOWEST))},
    )


def _depth_label(depth: int) -> str:
    return f"{depth}+" if depth == DEEPEST else str(depth)


T = TypeVar("T")

MAX_SOURCES = 100
"""Places kept for each broken link. All are read only when a link with more is opened."""
PATIENCE = 1.5
"""Seconds that a request waits for the first answer."""
_PATIENCE_FOR_UPDATE = 0.2
_REST = 3
"""While a crawl runs, an answer lasts this many times as long as it took to work out."""


class NotReady(Exception):
    """The first answer is still being worked out."""


class Kept(Generic[T]):
    """An answer that is worked out on a thread. Until a new one is ready, the last is given."""

    def __init__(self, store: Store, work: Callable[[Store], T]) -> None:
        self._store = store
        self._work = work
        self._lock = threading.Lock()
        self._latest: Future[T] | None = None
        self._last_good: Future[T] | None = None
        self._version: object = None
        self._lasts_until = 0.0

    def get(self, patience: float | None = PATIENCE) -> T:
        stats = self._store.stats
        with self._lock:
            latest = self._latest
            if latest is None or (latest.done() and self._is_stale(latest, stats)):
                latest = Future()
                self._latest = latest
                self._version = stats
                threading.Thread(target=self._run, args=(latest,), daemon=True).start()
        if patience and self._last_good:
            patience = _PATIENCE_FOR_UPDATE
        try:
            return latest.result(patience)
        except TimeoutError:
            if self._last_good is None:
                raise NotReady from None
            return self._last_good.result()

    def _is_stale(self, latest: Future[T], stats: Stats) -> bool:
        is_due = stats.stop_reason is not None or time.monotonic() >= self._lasts_until
        return (stats != self._version and is_due) or latest.exception() is not None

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
    """Every kept answer about one store."""

    def __init__(self, store: Store, earlier: Store | None, config: Path | None) -> None:
        self.settings = audit_settings(config)
        self.changes = Kept(store, partial(diff, earlier, config=config)) if earlier else None
        self.all_lines = (
            Kept(store, partial(diff, earlier, config=config, max_lines=None)) if earlier else None
        )
        self.figures = Kept(store, figures_of)
        self.rows = Kept(store, _rows)
        self.tree = Kept(store, Tree)
        self.audit = Kept(store, partial(_audit, self.settings))
        self.ranked = Kept(store, self._ranked)
        self.links = Kept(store, lambda store: link_report(store, max_sources=MAX_SOURCES))
        self.all_places = Kept(store, link_report)

    def _ranked(self, store: Store) -> SiteModel:
        """The audit's model with its PageRank, which only the page table needs."""
        self.audit.get(patience=None)  # one that was under way may be of an earlier moment
        site, _ = self.audit.get(patience=None)
        if site.pages:
            page_row(site, site.pages[0])
        return site


def _audit(settings: AuditSettings, store: Store) -> tuple[SiteModel, Audit]:
    site = SiteModel(store)
    return site, audit_site(site, chosen(settings=settings), None, settings)


def _rows(store: Store) -> tuple[Mapping[str, type], list[Row]]:
    table = table_of(store)
    return table.types, list(table.rows())
