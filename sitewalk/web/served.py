"""The crawl that the app shows. `--overwrite` may put another in its place at any time."""

from __future__ import annotations

import threading
from collections.abc import Callable

from sitewalk.errors import StoreError, UsageError
from sitewalk.store import Store
from sitewalk.web.analyses import Analyses


class Shown:
    """One crawl, and what has been worked out from it."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.analyses = Analyses(store)
        self.identity = _identity(store)
        self.seed = next(iter(store.settings.seeds), None)


class Served:
    """Gives each request the crawl that is at the location now."""

    def __init__(self, opener: Callable[[], Store]) -> None:
        self._open = opener
        self._lock = threading.Lock()
        self.latest = Shown(opener())
        """For a page that must be shown even though the store cannot be read."""

    def current(self) -> Shown:
        with self._lock:
            try:
                if _identity(self.latest.store) == self.latest.identity:
                    return self.latest
            except StoreError:
                pass  # its file was replaced, or else opening it will say what is wrong
            try:
                old, self.latest = self.latest, Shown(self._open())
            except UsageError as error:
                raise StoreError(str(error)) from None
            old.store.close()
            return self.latest

    def close(self) -> None:
        self.latest.store.close()


def _identity(store: Store) -> object:
    """A resume may change the settings and the format, so that is opened anew as well."""
    return store.settings
