"""Connecting to PostgreSQL: its URL, and the shared SQL as it takes it. No password is shown."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict

from sitewalk.errors import UsageError
from sitewalk.store.protocol import Row
from sitewalk.store.rows import storable

Connection = psycopg.Connection[Row]

_PLAIN_INSERT = re.compile(r"INSERT INTO (\w+ \([^)]*\)) VALUES \([?, ]*\)\s*")


class _Number(Loader):
    """`sum` and `avg` give an int or a float, as in SQLite, and not a Decimal."""

    def load(self, data: Buffer) -> int | float:
        text = bytes(data)
        return int(text) if text.lstrip(b"-").isdigit() else float(text)


def connect(settings: dict[str, Any]) -> Connection:
    # Nothing is prepared: a plan that was made for an empty table would outlive its emptiness.
    connection = psycopg.connect(
        autocommit=True, prepare_threshold=None, cursor_factory=psycopg.RawCursor, **settings
    )
    connection.adapters.register_loader("numeric", _Number)
    return connection


def shares_sessions(connection: Connection, settings: dict[str, Any]) -> bool:
    """Return whether a pool lends this session to other clients between transactions."""
    ask = "SELECT pg_backend_pid()"
    own = select(connection, ask)
    if own == [(connection.info.backend_pid,)]:  # a pool makes that number up
        return False
    with connect(settings) as other:
        return any(select(other, ask) == own or select(connection, ask) != own for _ in range(20))


def select(connection: Connection, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
    return connection.execute(_numbered(sql), storable(parameters)).fetchall()


def apply(connection: Connection, sql: str, rows: Sequence[Row]) -> None:
    """Run a statement for each row: as one COPY or one `= ANY(…)` where its form allows."""
    rows = [storable(row) for row in rows]
    with connection.cursor() as cursor:
        if insert := _PLAIN_INSERT.fullmatch(sql):
            with cursor.copy(f"COPY {insert[1]} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        elif sql.endswith(" = ?") and sql.count("?") == 1:
            cursor.execute(sql.removesuffix("?") + "ANY($1)", [[value for (value,) in rows]])
        else:
            cursor.executemany(_numbered(sql), rows)


@lru_cache(maxsize=256)
def _numbered(sql: str) -> str:
    """Turn each `?` outside a string into `$1`, `$2` and so on."""
    numbers = itertools.count(1)
    return re.sub(r"'[^']*'|\?", lambda m: f"${next(numbers)}" if m[0] == "?" else m[0], sql)


SCHEMA_PREFIX = "sitewalk_"
_URL = re.compile(r"([a-z]+://)(?:([^:@/?]*)(?::([^@/?]*))?@)?([^@?]*)(?:\?([^@]*))?")
_ESCAPES = "in a user name or password, write @ as %40, / as %2F, ? as %3F, & as %26 and % as %25"
_DEFAULTS = {
    "fallback_application_name": "sitewalk",
    "connect_timeout": 10,
    # A server that vanishes without a word is noticed in about a minute.
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 60_000,
}


@dataclass(frozen=True)
class PostgresUrl:
    """A store's URL, taken apart."""

    name: str
    """The URL without its secrets."""
    crawl: str
    settings: dict[str, Any] = field(repr=False)

    @property
    def schema(self) -> str:
        return SCHEMA_PREFIX + self.crawl


def parse_url(location: str) -> PostgresUrl:
    """Take a URL apart, more strictly than libpq, which may take part of a password for a host."""
    match = _URL.fullmatch(location)
    if match is None or "\0" in location:
        raise UsageError(f"the PostgreSQL URL cannot be read: {_ESCAPES}")
    scheme, user, password, place, query = match.groups()
    pairs = [(unquote(pair.partition("=")[0]), pair) for pair in (query or "").split("&") if pair]
    public = [pair for key, pair in pairs if not re.search("password|secret|_key$", key)]
    ours = [unquote(pair.partition("=")[2]) for key, pair in pairs if key == "crawl"]
    theirs = [pair for key, pair in pairs if key != "crawl"]
    try:
        settings = conninfo_to_dict(_joined(location.partition("?")[0], theirs))
    except (psycopg.Error, UnicodeError) as error:
        has_secret = password or len(public) < len(pairs)
        why = f"check its parameters; {_ESCAPES}" if has_secret else str(error).strip()
        raise UsageError(f"the PostgreSQL URL cannot be read: {why}") from None
    crawl = ours[-1] if ours else "default"
    if not re.fullmatch("[A-Za-z0-9_.-]{1,50}", crawl):
        raise UsageError("a crawl's name is 1 to 50 letters, digits, dots, hyphens or underscores")
    # The user goes last, since the log hides whatever stands before an @.
    if user and "user" not in dict(pairs):
        public.append("user=" + user.replace("&", "%26").replace("=", "%3D"))
    name = _joined(scheme + place, public)
    return PostgresUrl(name, crawl, {**_DEFAULTS, **settings, "client_encoding": "UTF8"})


def _joined(base: str, pairs: list[str]) -> str:
    return f"{base}?{'&'.join(pairs)}" if pairs else base
