"""Where a crawl is kept. `Store` reads it and `Writer` writes it, over any `Database`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from sitewalk import privacy
from sitewalk.errors import UsageError, require
from sitewalk.store import schema
from sitewalk.store.protocol import Database, Mode
from sitewalk.store.reader import Store

__all__ = ["Source", "Store", "open_database", "open_store", "opened"]

STORE_ENDINGS = (".db", ".sqlite", ".sqlite3")
"""A name that ends so is taken for a store, even before the file exists."""

Source = Store | str | os.PathLike[str]
"""An open store, or where one is."""


def is_postgres(location: str) -> bool:
    """Return whether a location is a PostgreSQL URL rather than a file. Refuse what is neither."""
    if location.startswith(("postgresql://", "postgres://")):
        return True
    is_like_url = "://" in location or location.lower().startswith(("postgresql:", "postgres:"))
    if is_like_url or "\0" in location:
        raise UsageError("a store is a file name or a postgresql:// URL")
    return False


def open_database(location: str, mode: Mode) -> Database:
    """Open a store in today's format. An older one is changed only if it is opened to write."""
    database = open_unmigrated(location, mode)
    try:
        if database.revision().format == schema.FORMAT:
            return database
    except BaseException:
        database.close()
        raise
    from sitewalk.store.migrated import MigratedDatabase

    return MigratedDatabase(database)


def open_unmigrated(location: str, mode: Mode) -> Database:
    """Open a store for its lock, or to see that it is there."""
    if is_postgres(location):
        require("psycopg", "postgres")
        from sitewalk.store.postgres import Postgres

        return Postgres(location, mode)
    from sitewalk.store.sqlite import Sqlite

    return Sqlite(location, mode)


def open_store(location: str | os.PathLike[str]) -> Store:
    """Open a crawl to read it. It may still be running."""
    if location == ":memory:":
        raise UsageError('a ":memory:" store is read through its crawl: crawl.store')
    if os.fspath(location).startswith(("http://", "https://")):
        raise UsageError("this reads a store, not a site: crawl the site with --store FILE first")
    store = Store(open_database(os.path.expanduser(location), "read"))
    privacy.note_source(lambda: store.options.has_credentials)
    return store


@contextmanager
def opened(source: Source) -> Iterator[Store]:
    """Give the store, and close it afterwards only if it was opened here."""
    if isinstance(source, Store):
        yield source
    else:
        with open_store(source) as store:
            yield store
