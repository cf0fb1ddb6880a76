"""Replacing a store whole or not at all, and telling whether two names mean one store."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager

from sitewalk.errors import StoreError, UsageError, require
from sitewalk.locks import FileLock
from sitewalk.store import Store, is_postgres, open_database, open_store
from sitewalk.store.protocol import Database
from sitewalk.store.sqlite import is_vacant, remove_files


def drafted(location: str, *, overwrite: bool) -> AbstractContextManager[Database]:
    """Give an empty store, which takes its place at `location` if the block raises nothing."""
    if is_postgres(location):
        return _in_a_transaction(location, overwrite)
    return _in_a_file_beside(location, overwrite)


@contextmanager
def _in_a_transaction(location: str, overwrite: bool) -> Iterator[Database]:
    require("psycopg", "postgres")
    from sitewalk.store.postgres import PostgresDraft

    with closing(PostgresDraft(location, overwrite)) as draft:
        yield draft
        draft.publish()


@contextmanager
def _in_a_file_beside(store: str, overwrite: bool) -> Iterator[Database]:
    if store in ("", "-", ":memory:"):
        raise UsageError("give a file name or a postgresql:// URL for the store")
    path = os.path.realpath(store)
    if not os.path.isdir(os.path.dirname(path)):
        raise UsageError(f"cannot use the store {store}: its folder does not exist")
    draft = path + "-sitewalk-draft"
    try:
        with ExitStack() as stack:
            if not is_vacant(path):
                open_store(store).close()  # it refuses what is not a store
                if not overwrite:
                    raise UsageError(f"{store} already holds a crawl: give --overwrite")
            lock = FileLock(path + "-lock", f"another crawl is writing {store}")
            stack.callback(lock.release)
            with closing(open_database(draft, "overwrite")) as database:
                stack.callback(remove_files, draft)
                yield database
            remove_files(path)
            os.replace(draft, path)
    except (OSError, sqlite3.Error) as error:
        reason = getattr(error, "strerror", None) or error
        raise StoreError(f"cannot write the store {store}: {reason}") from None


_OBJECT_IDS = """SELECT oid, 'sitewalk'::regclass::oid FROM pg_database
    WHERE datname = current_database()"""


def is_at(store: Store, location: str) -> bool:
    """Return whether `location` is this open store, however either was spelled."""
    if is_postgres(location) != is_postgres(store.name):
        return False
    if not is_postgres(location):
        return same_file(store.name, location)
    try:
        other = open_store(location)
    except UsageError:  # no crawl that can be read is there, and this one can be
        return False
    with other:
        return _identity(store) == _identity(other)


def same_file(first: str | os.PathLike[str], second: str | os.PathLike[str]) -> bool:
    """Return whether two names mean one file, through links, even before it exists."""
    try:
        return os.path.samefile(first, second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)


def _identity(store: Store) -> object:
    """Return what tells one PostgreSQL store from another.

    A standby has its primary's object ids, and counts as the same store. A restored dump has other
    ids. On another server the ids may happen to be equal, but the crawl began at another time.
    """
    return store.db.rows(_OBJECT_IDS), store.settings.started_at
