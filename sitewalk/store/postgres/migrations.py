"""A crawl's schema in PostgreSQL: whose it is, and making or migrating it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sitewalk.errors import UsageError
from sitewalk.store import schema
from sitewalk.store.migration import Migration
from sitewalk.store.postgres.connection import SCHEMA_PREFIX, Connection, PostgresUrl, apply, select
from sitewalk.store.postgres.tsvector import TsVector
from sitewalk.store.protocol import Index, Mode, Row

# One row. It marks the schema as ours, and names the last commit that was made.
_MARKER = "CREATE TABLE sitewalk (format INTEGER NOT NULL, last_commit TEXT NOT NULL)"
_COLUMNS = """SELECT n.nspname, c.relname, a.attname FROM pg_namespace n
    JOIN pg_class c ON c.relnamespace = n.oid LEFT JOIN pg_attribute a ON a.attrelid = c.oid"""


def stored_format(connection: Connection, url: PostgresUrl, mode: Mode) -> int:
    """Return the format, or 0 if there is no crawl. Refuse what this mode may not use."""
    encoding = connection.info.parameter_status("server_encoding")
    if encoding != "UTF8":
        raise UsageError(f"{url.name} is in the encoding {encoding}: make it with createdb -E UTF8")
    columns = {row[1:] for row in select(connection, f"{_COLUMNS} WHERE nspname = ?", [url.schema])}
    if not columns:
        if mode == "read":
            raise UsageError(f"there is no store at {url.name}{_other_crawls(connection)}")
        return 0
    version = _marked_format(connection, url) if ("sitewalk", "format") in columns else 0
    if version < 1:
        raise UsageError(
            f"the schema {url.schema} at {url.name} is not a sitewalk store; it was left untouched"
        )
    schema.refuse_newer(url.name, version)
    if mode == "create":
        raise UsageError(
            f"{url.name} already holds a crawl: give --resume, --overwrite or another ?crawl=NAME"
        )
    missing = set(schema.tables(version)) - {table for table, _ in columns}
    if missing and mode != "overwrite":
        raise UsageError(
            f"the store {url.name} is damaged (it has no table {min(missing)}); "
            "it was left untouched"
        )
    return version


def migrate(connection: Connection, url: PostgresUrl, version: int, *, afresh: bool) -> None:
    """Bring the schema to today's format. The caller holds the lock, and is in a transaction."""
    if version and afresh:  # without CASCADE, so that what the user built on them is never lost
        for view in schema.views(version):
            connection.execute(f"DROP VIEW IF EXISTS {view}")
        connection.execute(f"DROP TABLE IF EXISTS sitewalk, {', '.join(schema.tables(version))}")
        version = 0
    if not version:
        # IF NOT EXISTS would need the right to make schemas, even where one was made for the user.
        if not select(connection, "SELECT 1 FROM pg_namespace WHERE nspname = ?", [url.schema]):
            connection.execute(f'CREATE SCHEMA "{url.schema}"')
        connection.execute(f"{_MARKER}; INSERT INTO sitewalk VALUES (0, '')")
    if version < schema.FORMAT:
        connection.execute("SET LOCAL statement_timeout = 0")
        schema.migrate(_PostgresMigration(connection, version))
        connection.execute(f"UPDATE sitewalk SET format = {schema.FORMAT}")


class _PostgresMigration(Migration):
    dialect = schema.POSTGRESQL
    index: Index = TsVector()

    def __init__(self, connection: Connection, start: int) -> None:
        super().__init__(start)
        self._connection = connection

    def execute(self, sql: str) -> None:
        self._connection.execute(sql)

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        return select(self._connection, sql, parameters)

    def write(self, sql: str, rows: Sequence[Row]) -> None:
        apply(self._connection, sql, rows)


def _marked_format(connection: Connection, url: PostgresUrl) -> int:
    """Return the number in the table `sitewalk`, or 0 if that table is not as ours is."""
    match select(connection, f'SELECT format FROM "{url.schema}".sitewalk'):
        case [(int(version),)]:
            return version
    return 0


def _other_crawls(connection: Connection) -> str:
    """Return the end of a message, which names the crawls that the database does have."""
    where = "relname = 'sitewalk' AND attname = 'format' AND starts_with(nspname, ?)"
    rows = select(connection, f"{_COLUMNS} WHERE {where} ORDER BY 1 LIMIT 20", [SCHEMA_PREFIX])
    names = ", ".join(row[0].removeprefix(SCHEMA_PREFIX) for row in rows)
    return names and f"; for ?crawl=NAME that database has {names}"
