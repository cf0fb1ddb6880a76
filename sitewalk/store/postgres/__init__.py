"""The PostgreSQL back end: a schema for each crawl, and a connection that may drop at any moment.

Invariant: a writer's session holds the crawl's advisory lock, and each commit leaves its own name
in `sitewalk.last_commit`. A new session gets the lock only once the old one has ended, so the name
that it reads settles whether an unanswered COMMIT took effect.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import blake2b
from typing import Any, TypeVar

import psycopg

from sitewalk.errors import StoreError, UsageError
from sitewalk.logs import log
from sitewalk.store.postgres import migrations
from sitewalk.store.postgres.connection import (
    Connection,
    apply,
    connect,
    parse_url,
    select,
    shares_sessions,
)
from sitewalk.store.postgres.tsvector import TsVector
from sitewalk.store.protocol import Index, Mode, Revision, Row, Statement

T = TypeVar("T")

WRITER_PATIENCE = 120.0
READER_PATIENCE = 5.0
"""Seconds spent trying to get a lost connection back."""
LOCK_WAIT = 2.0
"""The session of a writer that was just killed takes a moment to end."""

# The planner would pass over an index while a table grows faster than its statistics, and always
# over the search index: it does not count the cost of unpacking every vector.
_SESSION = 'SET search_path = "{}"; SET enable_seqscan = off; SET jit = off'
# The keepalives free the lock of a writer whose machine is gone. lz4, where the server has it,
# compresses a page's text several times faster than the default does.
_WRITER_SESSION = """SET enable_bitmapscan = off; SET enable_sort = off;
    SET statement_timeout = 0; SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10;
    SET tcp_keepalives_count = 3;
    SELECT set_config(name, 'lz4', false) FROM pg_settings
    WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals);
    SELECT set_config('synchronous_commit', 'local', false)
    WHERE current_setting('synchronous_commit') = 'off'"""


class Postgres:
    """A store in one PostgreSQL schema."""

    index: Index = TsVector()

    def __init__(self, location: str, mode: Mode) -> None:
        self._url = parse_url(location)
        self.name = self._url.name
        self._writes = mode != "read"
        self._lock = threading.RLock()
        self._closed = False
        self._gave_up = False
        self._last_commit = _commit_name()
        self._sent_commit = self._last_commit
        self._holder: Row | None = None
        """The process id and start time of the last session of ours to hold the lock."""
        try:
            self._connection = self._connect(lambda connection: self._open(connection, mode))
        except psycopg.Error as error:
            raise self._failure("open", error) from None

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        return self._with_reconnect("read", lambda: self._select(sql, parameters))

    def write(self, statements: Sequence[Statement]) -> None:
        with self._lock:
            self._sent_commit = _commit_name()
            self._with_reconnect("write", lambda: self._commit(statements))

    def revision(self) -> Revision:
        return Revision(*self.rows("SELECT format, last_commit FROM sitewalk")[0])

    def has_writer(self) -> bool:
        sql = """SELECT 1 FROM pg_locks l JOIN pg_database d ON d.oid = l.database
            WHERE d.datname = current_database() AND l.locktype = 'advisory' AND l.granted
            AND (l.classid::bigint << 32 | l.objid::bigint) = ?"""
        return bool(self.rows(sql, [self._lock_key()]))

    def close(self) -> None:
        with self._lock:
            if self._writes and not self._closed:
                with suppress(psycopg.Error):
                    # Unlock first, since closing does not wait for the session to end.
                    self._connection.execute("SELECT pg_advisory_unlock_all()")
                    self._connection.execute("ANALYZE (SKIP_LOCKED) urls, pages, edges")
            self._closed = True
            self._connection.close()

    def _select(self, sql: str, parameters: Sequence[Any]) -> list[Row]:
        """Run a query. A reader sets nothing on its session, which a pool may share."""
        connection = self._connection
        if self._writes:
            return select(connection, sql, parameters)
        try:
            settings = _SESSION.replace("SET", "SET LOCAL").format(self._url.schema)
            connection.execute(f"BEGIN READ ONLY; {settings}")
            return select(connection, sql, parameters)
        finally:
            with suppress(psycopg.Error):  # a lost connection has raised already
                connection.rollback()

    def _commit(self, statements: Sequence[Statement]) -> None:
        if self._last_commit == self._sent_commit:  # it was only the answer that got lost
            return
        with self._connection.transaction():
            sql = "UPDATE sitewalk SET last_commit = ? WHERE last_commit = ? RETURNING 1"
            if not select(self._connection, sql, [self._sent_commit, self._last_commit]):
                raise self._interrupted()
            for sql, rows in statements:
                apply(self._connection, sql, rows)
        self._last_commit = self._sent_commit

    def _with_reconnect(self, verb: str, action: Callable[[], T]) -> T:
        """Run an action, on a new connection if need be. After one wait in vain, wait no more."""
        patience = WRITER_PATIENCE if self._writes else READER_PATIENCE
        with self._lock:
            if self._closed:
                raise StoreError(f"cannot {verb} the store {self.name}: it is closed")
            deadline = None
            while True:
                try:
                    if self._connection.closed:
                        self._connection = self._connect(self._reopen)
                        self._gave_up = False
                    return action()
                except psycopg.Error as error:
                    if (error.sqlstate or "").startswith("57P"):  # the server is ending the session
                        self._connection.close()
                    if not self._connection.closed:
                        raise self._failure(verb, error) from None
                    if deadline is None:
                        deadline = time.monotonic() + (0 if self._gave_up else patience)
                        self._connection_lost(patience)
                    elif time.monotonic() < deadline:
                        time.sleep(0.25)
                    else:
                        self._gave_up = True
                        raise self._failure(verb, error) from None

    def _connection_lost(self, patience: float) -> None:
        if self._writes and not self._gave_up:
            log.warning("lost the connection to %s; trying for up to %g s", self.name, patience)

    def _connect(self, prepare: Callable[[Connection], None]) -> Connection:
        connection = connect(self._url.settings)
        try:
            if self._writes:
                if shares_sessions(connection, self._url.settings):
                    raise UsageError(
                        f"{self.name} is behind a pool in transaction mode, such as PgBouncer, and "
                        "a crawl needs a session for its lock: connect directly or in session mode"
                    )
                connection.execute(_SESSION.format(self._url.schema))
            prepare(connection)
            if self._writes:
                connection.execute(_WRITER_SESSION)
        except BaseException:
            connection.close()
            raise
        return connection

    def _open(self, connection: Connection, mode: Mode) -> None:
        if mode == "read":
            migrations.stored_format(connection, self._url, mode)
            return
        if not self._take_lock(connection):
            raise UsageError(f"another crawl is writing {self.name}")
        if mode != "reserve":
            self._prepare_schema(connection, mode)

    def _prepare_schema(self, connection: Connection, mode: Mode) -> None:
        with connection.transaction():
            version = migrations.stored_format(connection, self._url, mode)
            migrations.migrate(connection, self._url, version, afresh=mode == "overwrite")
            connection.execute("UPDATE sitewalk SET last_commit = $1", [self._last_commit])

    def _reopen(self, connection: Connection) -> None:
        """Take the lock again, and find out whether the last commit took effect."""
        if not self._holder or not self._writes:
            return
        # The server may not know yet that our last session is dead.
        ending = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE pid = ? AND backend_start = ?"""
        lingers = select(connection, ending, self._holder)
        if not self._take_lock(connection):
            if lingers:
                raise psycopg.OperationalError("its earlier session has not ended")
            raise self._interrupted()
        found = select(connection, "SELECT last_commit FROM sitewalk")
        if found not in ([(self._last_commit,)], [(self._sent_commit,)]):
            raise self._interrupted()
        self._last_commit = found[0][0]

    def _lock_key(self) -> int:
        return int.from_bytes(blake2b(self._url.schema.encode(), digest_size=7).digest())

    def _take_lock(self, connection: Connection) -> bool:
        own = "SELECT pid, backend_start FROM pg_stat_activity WHERE pid = pg_backend_pid()"
        session = select(connection, own)[0]
        try:
            with connection.transaction():
                connection.execute(f"SET LOCAL lock_timeout = {LOCK_WAIT * 1000:.0f}")
                connection.execute(f"SELECT pg_advisory_lock({self._lock_key()})")
        except psycopg.errors.LockNotAvailable:
            return False
        self._holder = session
        return True

    def _interrupted(self) -> StoreError:
        return StoreError(
            f"the store {self.name} changed while the connection was down: another crawl took it "
            "over, or the server lost its last commits"
        )

    def _failure(self, verb: str, error: psycopg.Error) -> StoreError:
        reason = error.diag.message_primary or str(error).strip().partition("\n")[0]
        if "no password supplied" in reason:
            reason += "; give it in PGPASSWORD, ~/.pgpass or the URL"
        return StoreError(f"cannot {verb} the store {self.name}: {reason}")


def _commit_name() -> str:
    return os.urandom(12).hex()


class PostgresDraft(Postgres):
    """Each `write` is a savepoint. Closing it before `publish` leaves everything as it was."""

    def __init__(self, location: str, overwrite: bool) -> None:
        self._overwrite = overwrite
        self._publishing = False
        super().__init__(location, "overwrite")

    def publish(self) -> None:
        self._publishing = True
        self._with_reconnect("write", lambda: self._connection.commit())

    def close(self) -> None:
        with suppress(psycopg.Error):
            self._connection.rollback()
        super().close()

    def _prepare_schema(self, connection: Connection, mode: Mode) -> None:
        if migrations.stored_format(connection, self._url, mode) and not self._overwrite:
            raise UsageError(
                f"{self.name} already holds a crawl: give --overwrite or another ?crawl=NAME"
            )
        connection.execute("BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0")
        super()._prepare_schema(connection, mode)

    def _connection_lost(self, patience: float) -> None:
        """Fail at once, as the transaction is lost too, unless its COMMIT went unanswered."""
        if not self._publishing:
            raise self._interrupted()
        super()._connection_lost(patience)

    def _reopen(self, connection: Connection) -> None:
        try:
            super()._reopen(connection)
        except psycopg.errors.UndefinedTable:
            raise self._interrupted() from None

    def _interrupted(self) -> StoreError:
        return StoreError(f"lost the connection to {self.name}; nothing was changed")
