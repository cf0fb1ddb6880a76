"""`--overwrite`: a new crawl that is kept aside until it deserves the place of the old one."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from typing import Any

from sitewalk.errors import StoreError, UsageError
from sitewalk.store import Store, open_database, open_unmigrated, schema
from sitewalk.store.protocol import Database, Index, Revision, Row, Statement
from sitewalk.store.query import Query
from sitewalk.store.rows import PARTS, marks
from sitewalk.store.sqlite import NAMELESS, Sqlite
from sitewalk.store.words import documents


def holds_a_crawl(location: str) -> bool:
    """Return whether there is a store that can be read, and so is worth keeping."""
    if location == ":memory:":
        return False
    try:
        open_unmigrated(location, "read").close()
    except (UsageError, StoreError):
        return False
    return True


class Replacement:
    """An empty store. It holds the lock of the one at `location`, and replaces it on `publish`.

    Until then it is a nameless file, so a failure or a kill changes nothing, and readers still get
    the old crawl. One that was never published can be read even after it is closed.
    """

    def __init__(self, location: str) -> None:
        self._location = location
        self._old = open_unmigrated(location, "reserve")
        self._new: Database = Sqlite(NAMELESS, "create")
        self.name = self._old.name
        self.is_published = False

    def publish(self) -> None:
        """Replace the old crawl with what has been written. Later writes go there too."""
        self._old.close()
        target = open_database(self._location, "overwrite")
        with closing(self._new) as draft:
            self._new = target
            self.is_published = True
            target.write(_copying(draft, target.index))

    @property
    def index(self) -> Index:
        return self._new.index

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        return self._new.rows(sql, parameters)

    def write(self, statements: Sequence[Statement]) -> None:
        self._new.write(statements)

    def revision(self) -> Revision:
        return self._new.revision()

    def has_writer(self) -> bool:
        return self._new.has_writer()

    def close(self) -> None:
        if self.is_published:
            self._new.close()
        else:
            self._old.close()


def _copying(draft: Database, index: Index) -> list[Statement]:
    """Return the statements that copy a store. The search index differs between back ends."""
    pages = list(Store(draft).records(Query(), PARTS))
    statements = [index.adding(documents(pages))]
    for table in schema.tables(schema.FORMAT):
        if table == "search":
            continue
        columns = [name for (name,) in draft.rows("SELECT name FROM pragma_table_info(?)", [table])]
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks(len(columns))})"
        statements.append((sql, draft.rows(f"SELECT * FROM {table}")))
    return [(sql, rows) for sql, rows in statements if rows]
