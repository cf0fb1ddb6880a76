"""Whether two names mean one store or file, so that nothing is written over what is being read."""

from __future__ import annotations

import os

from sitewalk.errors import UsageError
from sitewalk.store import Store, is_postgres, open_store

_OBJECT_IDS = """SELECT oid, 'sitewalk'::regclass::oid FROM pg_database
    WHERE datname = current_database()"""


def is_at(store: Store, location: str) -> bool:
    """Whether `location` is this open store, however either was spelled."""
    if is_postgres(location) != is_postgres(store.db.name):
        return False
    if not is_postgres(location):
        return same_file(store.db.name, location)
    try:
        other = open_store(location)
    except UsageError:  # no crawl that can be read is there, and this one can be
        return False
    with other:
        return _marks(store) == _marks(other)


def same_file(first: str | os.PathLike[str], second: str | os.PathLike[str]) -> bool:
    """Through hard and symbolic links, and whether or not the file exists yet."""
    try:
        return os.path.samefile(first, second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)


def _marks(store: Store) -> object:
    """A standby shares them with its primary, as it does its fate. A restored dump has other ids,
    and on another server, where the ids may happen to be equal, the crawl began at another time."""
    return store.db.rows(_OBJECT_IDS), store.settings.started_at
