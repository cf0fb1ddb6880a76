"""The crawl that the app shows. `--overwrite` may put another in its place at any time."""

from __future__ import annotations

import threading
import weakref
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from sitewalk.errors import StoreError, UsageError
from sitewalk.formats.datasets import is_scrape
from sitewalk.reports.findings import Finding
from sitewalk.store import open_store
from sitewalk.web.analyses import Analyses


class Shown:
    """One crawl, the earlier one that it is compared with, and what is worked out from them.

    The stores are closed by `close`, or once no request uses them.
    """

    def __init__(self, location: str, since: str | None, config: Path | None) -> None:
        with ExitStack() as stack:
            self.store = stack.enter_context(open_store(location))
            self.earlier = stack.enter_context(open_store(since)) if since else None
            self._opened_as = self._identity()
            self.seed = next(iter(self.store.settings.seeds), None)
            self.has_rows = is_scrape(self.store)
            self.close = weakref.finalize(self, stack.pop_all().close)
        self.analyses = Analyses(self.store, self.earlier, config)

    def is_current(self) -> bool:
        try:
            return self._identity() == self._opened_as
        except StoreError:  # a file was replaced, or else opening it will say what is wrong
            return False

    def knows(self, url: str) -> bool:
        """Return whether either crawl met a URL, spelled exactly so."""
        for store in filter(None, [self.store, self.earlier]):
            for kind in ("page", "check"):
                entry = store.entry(store.fingerprint(url, kind))
                if entry and entry.task.url == url:
                    return True
        return False

    def _identity(self) -> object:
        """The settings hold the time at which a crawl began."""
        return self.store.settings, self.earlier and self.earlier.settings


class Served:
    """Gives each request the crawl that is at the location now."""

    def __init__(
        self, location: str, *, since: str | None = None, config: Path | None = None
    ) -> None:
        self._open = partial(Shown, location, since, config)
        self._lock = threading.Lock()
        self.latest = self._open()
        """For a page that must be shown even though the store cannot be read."""

    def current(self) -> Shown:
        with self._lock:
            if not self.latest.is_current():
                try:
                    old = self.latest
                    self.latest = self._open()
                except UsageError as error:  # not the request's fault
                    raise StoreError(str(error)) from None
                old.close()
            return self.latest

    def close(self) -> None:
        self.latest.close()


class Place:
    """Where the app shows a crawl. A store that is served alone is at the root."""

    def __init__(self, served: Served, prefix: str = "") -> None:
        self.served = served
        self.prefix = prefix

    def without_dismissed(self, findings: list[Finding]) -> list[Finding]:
        """Leave out what the user has put aside."""
        return findings

    def advice(self, sentence: str) -> str:
        """Word a sentence of the library's for the readers of this place."""
        return sentence

    def values(self) -> dict[str, Any]:
        """Return what templates know of the place."""
        return {"run": None}
