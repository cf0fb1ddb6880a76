"""Which consumer gets a job: the least busy, or one that can spare the job a TLS handshake."""

from __future__ import annotations

from cachetools import LRUCache

from sitewalk.consumer.messages import Job
from sitewalk.standards.urls import origin_of

_MOST_ORIGINS = 20_000


class Placement:
    """Remembers which consumer last finished with each HTTPS origin, and so is connected to it."""

    def __init__(self) -> None:
        self._connected: LRUCache[str, int] = LRUCache(_MOST_ORIGINS)

    def finished(self, job: Job, consumer: int) -> None:
        if job.url.startswith("https:"):
            self._connected[origin_of(job.url)] = consumer

    def choose(self, job: Job, loads: dict[int, int], most: int) -> int:
        """`loads` is how many jobs each consumer holds, and `most` is how many one can.

        The connected one is passed over when it has more than twice the least load.
        """
        least = min(loads, key=loads.__getitem__)
        if not self._connected:
            return least
        connected = self._connected.pop(origin_of(job.url), least)
        return connected if loads.get(connected, most) < min(2 * loads[least] + 1, most) else least
