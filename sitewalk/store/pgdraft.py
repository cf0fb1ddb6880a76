"""A PostgreSQL store that is made and filled in one transaction, so it appears whole or never."""

from __future__ import annotations

from contextlib import suppress

import psycopg

from sitewalk.errors import StoreError, UsageError
from sitewalk.store import pgschema
from sitewalk.store.pgsql import Connection
from sitewalk.store.postgres import Postgres
from sitewalk.store.protocol import Mode


class PostgresDraft(Postgres):
    """Each `write` is a savepoint. Closing it before `publish` leaves everything as it was."""

    def __init__(self, location: str, overwrite: bool) -> None:
        self._overwrite, self._publishing = overwrite, False
        super().__init__(location, "overwrite")

    def publish(self) -> None:
        self._publishing = True
        self._insist("write", lambda: self._connection.commit())

    def close(self) -> None:
        with suppress(psycopg.Error):
            self._connection.rollback()
        super().close()

    def _make(self, connection: Connection, mode: Mode) -> None:
        if pgschema.stored_format(connection, self._url, mode) and not self._overwrite:
            raise UsageError(
                f"{self.name} already holds a crawl: give --overwrite or another ?crawl=NAME"
            )
        connection.execute("BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0")
        super()._make(connection, mode)

    def _connection_lost(self, patience: float) -> None:
        """The transaction went with the connection. Only an unanswered COMMIT is worth a wait."""
        if not self._publishing:
            raise self._changed()
        super()._connection_lost(patience)

    def _reopen(self, connection: Connection) -> None:
        try:
            super()._reopen(connection)
        except psycopg.errors.UndefinedTable:
            raise self._changed() from None

    def _changed(self) -> StoreError:
        return StoreError(f"lost the connection to {self.name}; nothing was changed")
