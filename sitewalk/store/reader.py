"""Reading a crawl. Every iterator fetches a slice at a time, and holds no lock in between."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any, Self, TypeVar

import msgspec

from sitewalk.captures import SavedFile
from sitewalk.config.options import Options
from sitewalk.config.saved import Settings, saved_options
from sitewalk.records import Page, Stats
from sitewalk.standards.sitemaps import SitemapEntry
from sitewalk.standards.urls import UrlRules, resolve_url, route_of
from sitewalk.store import archive
from sitewalk.store.chain import Chain, follow_redirects
from sitewalk.store.coverage import Coverage
from sitewalk.store.links import LinkUnpacker
from sitewalk.store.notes import (
    CONTENTS,
    SETTINGS,
    STATE,
    STATS,
    Note,
    Topic,
)
from sitewalk.store.protocol import Database, Row
from sitewalk.store.query import Query, StatusFilter
from sitewalk.store.rows import (
    PAGE_COLUMNS,
    PARTS,
    SELECT_ENTRIES,
    Entry,
    chunks,
    marks,
    rows_in,
    short_key,
    to_entry,
    to_record,
)
from sitewalk.tasks import Record, Task, Value

T = TypeVar("T")

EVERYTHING = (*PARTS, "items")
_PAGE_PARTS = ("links", "data", "text", "markdown", "html", "charset", "items")
_PAGES = Query()


class Store:
    """A crawl, open for reading. `open_store` makes one.

    The first group of methods is the public interface. The rest serves the reports.
    """

    def __init__(self, database: Database) -> None:
        self.db = database
        self._unpackers: dict[object, LinkUnpacker] = {}

    def pages(self, *, status: StatusFilter = None, url: str | None = None) -> Iterator[Page]:
        """Yield the pages in the order they were crawled, by status and by text in the URL."""
        return (record.page() for record in self.records(Query(status, url), _PAGE_PARTS))

    def page(self, url: str) -> Page | None:
        record = self.record(url, _PAGE_PARTS)
        return record.page() if record else None

    def items(self, dataset: str | None = "default") -> Iterator[Any]:
        """Yield what handlers pushed to a dataset, or with None to any."""
        condition, parameters = _and_equals("dataset", dataset)
        sql = f"""SELECT seq, position, data FROM items WHERE (seq, position) > (?, ?) {condition}
            ORDER BY seq, position LIMIT 500"""
        after = (-1, 0)
        while rows := self.db.rows(sql, (*after, *parameters)):
            yield from (msgspec.json.decode(row[2]) for row in rows)
            after = rows[-1][:2]

    def datasets(self) -> list[str]:
        return sorted(name for (name,) in self.db.rows("SELECT DISTINCT dataset FROM items"))

    def get_value(self, key: str, default: Any = None) -> Any:
        value = self.value(key)
        return default if value is None else value.decoded()

    def keys(self) -> list[str]:
        return sorted(key for (key,) in self.db.rows("SELECT key FROM key_values"))

    def files(self) -> Iterator[SavedFile]:
        """Yield the files that were downloaded, in that order."""
        return archive.saved_files(self.db)

    @property
    def state(self) -> dict[str, Any]:
        return self.get(STATE) or {}

    @property
    def stats(self) -> Stats:
        return self.get(STATS) or Stats()

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # What the reports read.

    @property
    def name(self) -> str:
        """Its location, with no password in it."""
        return self.db.name

    @name.setter
    def name(self, name: str) -> None:
        self.db.name = name

    def has_writer(self) -> bool:
        """Return whether a crawl is writing it now."""
        return self.db.has_writer()

    @property
    def settings(self) -> Settings:
        return self.get(SETTINGS) or Settings()

    @property
    def options(self) -> Options:
        """How it was crawled. Secrets and functions are never stored, and have their defaults."""
        return saved_options(self.settings)

    @property
    def coverage(self) -> Coverage:
        """What the crawl has not seen, as of now. Keep the result to ask it many questions."""
        return Coverage(self)

    def chain(self, url: str, parts: Collection[str] = (), kind: str = "page") -> Chain[Record]:
        """Follow a URL's redirects through the crawl's records."""
        return follow_redirects(url, lambda hop: self.record(hop, parts, kind))

    @property
    def contents(self) -> frozenset[str]:
        """What the crawl kept of every page, such as `text`, `edges` and `data:seo`."""
        return frozenset(self.get(CONTENTS) or ())

    @property
    def is_archive(self) -> bool:
        """Whether any of it was crawled with --archive."""
        return "responses" in self.contents or self.responses.last_id() > 0

    @property
    def responses(self) -> archive.Responses:
        return archive.Responses(self.db)

    def path_of_file(self, url_id: int) -> str | None:
        return archive.path_of_file(self.db, url_id)

    def known_item_keys(self, keys: Sequence[bytes]) -> set[bytes]:
        return archive.known_item_keys(self.db, keys)

    def skipped_of_kind(self, kind: str) -> list[tuple[str, int, str]]:
        return archive.skipped_of_kind(self.db, kind)

    @cached_property
    def rules(self) -> UrlRules:
        return self.options.url_rules

    def get(self, note: Note[T]) -> T | None:
        value: T | None = self.note(note.topic, note.name, note.type)
        return value

    def all(self, topic: Topic[T]) -> dict[str, T]:
        notes = self.notes(topic.name)
        return {name: msgspec.convert(value, topic.type) for name, value in notes.items()}

    def note(self, topic: str, name: str, type: Any = Any) -> Any:
        sql = "SELECT value FROM notes WHERE topic = ? AND name = ?"
        rows = self.db.rows(sql, (topic, short_key(name)))
        return msgspec.json.decode(rows[0][0], type=type) if rows else None

    def notes(self, topic: str) -> dict[str, Any]:
        rows = self.db.rows("SELECT name, value FROM notes WHERE topic = ? ORDER BY name", (topic,))
        return {name: msgspec.json.decode(value) for name, value in rows}

    def value(self, key: str) -> Value | None:
        rows = self.db.rows("SELECT key, content_type, body FROM key_values WHERE key = ?", (key,))
        return Value(*rows[0]) if rows else None

    def count(self, query: Query = _PAGES) -> int:
        condition, parameters = query.sql()
        return int(
            self.db.rows(f"SELECT count(*) FROM pages p WHERE {condition}", parameters)[0][0]
        )

    def records(
        self, query: Query = _PAGES, parts: Collection[str] = (), after: int = 0
    ) -> Iterator[Record]:
        """Yield records in commit order. `parts` names what else to read, out of EVERYTHING."""
        condition, parameters = query.sql()
        where = f"p.seq > ? AND {condition} ORDER BY p.seq LIMIT {_slice_size(parts)}"
        while records := self.select(where, [after, *parameters], parts):
            yield from records
            after = records[-1].seq

    def record(self, url: str, parts: Collection[str] = (), kind: str = "page") -> Record | None:
        fingerprint = self.fingerprint(url, kind)
        return self.records_of([fingerprint], parts).get(fingerprint)

    def records_of(
        self, fingerprints: Sequence[bytes], parts: Collection[str] = ()
    ) -> dict[bytes, Record]:
        found = {}
        for chunk in chunks(fingerprints):
            sql = f"SELECT id, fingerprint FROM urls WHERE fingerprint IN ({marks(len(chunk))})"
            ids: dict[int, bytes] = dict(self.db.rows(sql, chunk))
            if ids:
                for record in self.select(f"p.url_id IN ({marks(len(ids))})", list(ids), parts):
                    found[ids[record.url_id]] = record
        return found

    def records_at(self, seqs: Sequence[int], parts: Collection[str] = ()) -> list[Record]:
        """Return the records with these numbers. Give at most a few hundred."""
        return self.select(f"p.seq IN ({marks(len(seqs))})", seqs, parts)

    def record_of(self, task: Task, parts: Collection[str] = ()) -> Record | None:
        return next(iter(self.select("p.url_id = ?", [task.id], parts)), None)

    def window(self, query: Query, offset: int, limit: int) -> list[Record]:
        """Return a stretch of the records, in the order of commits."""
        condition, parameters = query.sql()
        where = f"{condition} ORDER BY p.seq LIMIT {limit:d} OFFSET {offset:d}"
        return self.select(where, parameters)

    def select(
        self, where: str, parameters: Sequence[Any], parts: Collection[str] = ()
    ) -> list[Record]:
        """Return records by a condition on `pages p`, which may go on with ORDER BY and LIMIT."""
        wanted = [part for part in PARTS if part in parts]
        columns = [f"p.{name}" for name in PAGE_COLUMNS] + [f"c.{name}" for name in wanted]
        join = "LEFT JOIN page_contents c ON c.seq = p.seq" if wanted else ""
        rows = self.db.rows(
            f"SELECT {', '.join(columns)} FROM pages p {join} WHERE {where}", parameters
        )
        records = [to_record(row, wanted) for row in rows]
        if "links" in parts:
            lists = self.whole_links([record.links for record in records])
            for record, links in zip(records, lists, strict=True):
                record.links = links
        if "items" in parts:
            self._attach_items(records)
        return records

    def whole_links(self, stored: Sequence[str | None]) -> list[str | None]:
        """Return values of `page_contents.links` as JSON of whole links."""
        crawl = self.settings.started_at  # another crawl may have overwritten the ids' meanings
        unpacker = self._unpackers.get(crawl) or LinkUnpacker(self.db)
        self._unpackers = {crawl: unpacker}
        return unpacker.unpack(stored)

    def entry(self, fingerprint: bytes) -> Entry | None:
        return next(iter(self.select_entries("u.fingerprint = ?", [fingerprint])), None)

    def entry_by_id(self, id: int) -> Entry | None:
        return next(iter(self.select_entries("u.id = ?", [id])), None)

    def entries_of(self, fingerprints: Sequence[bytes]) -> dict[bytes, Entry]:
        rows = rows_in(self.db, SELECT_ENTRIES + " WHERE u.fingerprint IN ({})", fingerprints)
        return {entry.task.fingerprint: entry for entry in map(to_entry, rows)}

    def entries(self, state: str | None = None) -> Iterator[Entry]:
        """Yield every URL that was seen, or those that are `queued`, `done` or `skipped`."""
        condition, parameters = _and_equals("u.state", state)
        rows = self.scan(f"{SELECT_ENTRIES} WHERE u.id > ? {condition} ORDER BY u.id", parameters)
        return map(to_entry, rows)

    def select_entries(self, where: str, parameters: Sequence[Any]) -> list[Entry]:
        """Return entries by a condition on `urls u`."""
        return [
            to_entry(row) for row in self.db.rows(f"{SELECT_ENTRIES} WHERE {where}", parameters)
        ]

    def sitemap_entries(self) -> Iterator[tuple[SitemapEntry, str]]:
        """Yield each URL that a sitemap lists, and the first sitemap that listed it."""
        sql = """SELECT id, sitemap, url, lastmod, changefreq, priority FROM sitemap_entries
            WHERE id > ? ORDER BY id"""
        return ((SitemapEntry(*row[2:]), row[1]) for row in self.scan(sql))

    def fingerprint(self, url: str, kind: str = "page") -> bytes:
        """Return a URL's fingerprint by this crawl's rules, or an empty one if it is no URL."""
        resolved = resolve_url(None, url)
        if resolved and (route := route_of(url)):
            routed = self.rules.fingerprint(resolved + route, kind)
            if self.settings.values.get("hash_routes") or self.entry(routed):
                return routed
        return self.rules.fingerprint(resolved, kind) if resolved else b""

    def scan(self, sql: str, parameters: Sequence[Any] = (), size: int = 1000) -> Iterator[Row]:
        """Read a query that is ordered by its first column and starts with `WHERE that > ?`."""
        after = 0
        while rows := self.db.rows(f"{sql} LIMIT {size:d}", [after, *parameters]):
            yield from rows
            after = rows[-1][0]

    def _attach_items(self, records: list[Record]) -> None:
        items = defaultdict(list)
        sql = "SELECT seq, dataset, data FROM items WHERE seq IN ({}) ORDER BY seq, position"
        for seq, dataset, data in rows_in(self.db, sql, [record.seq for record in records]):
            items[seq].append((dataset, data))
        for record in records:
            record.items = items.get(record.seq, [])


def _and_equals(column: str, value: str | None) -> tuple[str, list[str]]:
    """Return a further condition and its parameters, which are empty if there is no value."""
    if value is None:
        return "", []
    return f"AND {column} = ?", [value]


def _slice_size(parts: Collection[str]) -> int:
    """Return how many records to read at once, which is fewer the bulkier they are."""
    if "html" in parts:
        return 20
    return 100 if parts else 1000
