"""The jobs' stores that are open, each with what has been worked out from it."""

from __future__ import annotations

import threading
from pathlib import Path

from cachetools import TTLCache

from sitewalk.projects.jobs import Job
from sitewalk.web.served import Served

_MOST_OPEN = 6
_SECONDS_KEPT = 1800


class OpenStores:
    """Keeps the few that were looked at last."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: TTLCache[object, Served] = TTLCache(_MOST_OPEN, _SECONDS_KEPT)

    def served(self, job: Job, since: Job | None = None, config: Path | None = None) -> Served:
        """`config` has the `[audit]` table, which a person may edit at any time."""
        location = str(job.store_path)
        earlier = str(since.store_path) if since else None
        key = (location, earlier, config and config.read_bytes())
        with self._lock:
            served = self._open.get(key) or Served(location, since=earlier, config=config)
            self._open[key] = served
            return served

    def forget_all(self) -> None:
        with self._lock:
            self._open.clear()
