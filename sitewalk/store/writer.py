"""The producer's side of the store: the seen set, the queue, and batches that commit whole."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, TypeVar

from sitewalk.captures import Capture
from sitewalk.standards.sitemaps import SitemapEntry
from sitewalk.store.archive import adding_files, dropping_pageless
from sitewalk.store.chain import MAX_HOPS
from sitewalk.store.links import LinkPacker
from sitewalk.store.notes import LAST_SEQ, Note
from sitewalk.store.protocol import Database, Row, Statement
from sitewalk.store.reader import Store
from sitewalk.store.rows import (
    MAX_KEY,
    PAGE_COLUMNS,
    PARTS,
    URL_COLUMNS,
    Entry,
    contents_row,
    marks,
    page_row,
    rows_in,
    short_key,
    to_entry,
    url_row,
)
from sitewalk.store.words import documents
from sitewalk.tasks import Record, Skip, Task, Value, to_json

T = TypeVar("T")


def _insert(table: str, columns: Sequence[str], ending: str = "") -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks(len(columns))}) {ending}"


_INSERT_URL = _insert("urls", URL_COLUMNS)
_UPDATE_URL = f"UPDATE urls SET {', '.join(f'{name} = ?' for name in URL_COLUMNS[2:])} WHERE id = ?"
_MARK_DONE = "UPDATE urls SET state = 'done' WHERE id = ?"
_INSERT_PAGE = _insert("pages", PAGE_COLUMNS)
_INSERT_CONTENTS = _insert("page_contents", ("seq", *PARTS))
_INSERT_EDGE = _insert("edges", ("target", "seq"))
_INSERT_ITEM = _insert("items", ("seq", "position", "dataset", "data"))
_INSERT_ITEM_KEY = _insert("item_keys", ("fingerprint",))
_INSERT_LISTED = _insert(
    "sitemap_entries",
    ("id", "fingerprint", "url", "sitemap", "lastmod", "changefreq", "priority"),
    "ON CONFLICT DO NOTHING",
)
_SET_VALUE = _insert(
    "key_values",
    ("key", "content_type", "body"),
    "ON CONFLICT (key) DO UPDATE SET content_type = excluded.content_type, body = excluded.body",
)
_SET_NOTE = _insert(
    "notes",
    ("topic", "name", "value"),
    "ON CONFLICT (topic, name) DO UPDATE SET value = excluded.value",
)
# A hop has its parent's depth, and that parent either redirected or is not committed yet.
_REDIRECTS_TO_C = """u.id = c.parent_id AND u.depth = c.depth AND u.kind = 'page'
    AND NOT EXISTS (SELECT 1 FROM pages p WHERE p.url_id = u.id AND p.redirect_to IS NULL)"""
_HOP_BEFORE = f"""u.id = (SELECT parent_id FROM urls WHERE id = ?)
    AND EXISTS (SELECT 1 FROM urls c WHERE c.id = ? AND {_REDIRECTS_TO_C})"""
_DROP_NOTE = "DELETE FROM notes WHERE topic = ? AND name = ?"


class Batch:
    """Changes that are committed together, or not at all."""

    def __init__(self) -> None:
        self.new_urls: list[Row] = []
        self.changed_urls: list[Row] = []
        self.records: list[Record] = []
        self.dropped: list[Record] = []
        """Pages to forget, so that they can be fetched again."""
        self.values: dict[str, Value] = {}
        self.listed: list[tuple[bytes, str, SitemapEntry]] = []
        """A fingerprint, the sitemap's URL, and its entry."""
        self.notes: dict[tuple[str, str], str | None] = {}
        self.pageless: list[int] = []
        """The ids of URLs that are done and have no page, since another crawler handled them."""
        self.loose_items: list[tuple[int, str, str]] = []
        """Imported items, which belong to no page: position, dataset and JSON."""
        self.pageless_responses: dict[bytes, Capture] = {}
        """By key, the archive's responses that have no page."""
        self.item_keys: set[bytes] = set()
        self.finished: dict[bytes, Record] = {}
        """By fingerprint, those of `records` that came through `finish`."""
        self._latest: dict[bytes, tuple[Row, str | None]] = {}

    def __len__(self) -> int:
        return len(self.new_urls) + len(self.changed_urls) + len(self.records) + len(self.notes)

    def add(self, task: Task, skip: Skip | None = None) -> None:
        self.new_urls.append(self._row(task, skip))

    def change(self, task: Task, skip: Skip | None = None) -> None:
        """Rewrite a known URL's row, as skipped or as queued."""
        self.changed_urls.append((*self._row(task, skip)[2:], task.id))

    def finish(self, task: Task, record: Record) -> None:
        record.url_id = task.id
        record.depth = task.depth
        record.parent = task.parent
        self.records.append(record)
        self.finished[task.fingerprint] = record

    def entry(self, fingerprint: bytes, stored: Entry | None) -> Entry | None:
        """Return the store's entry as it will be once this batch is committed."""
        if latest := self._latest.get(fingerprint):
            row, parent = latest
            stored = to_entry((*row[:8], parent, *row[9:], row[8]))  # as SELECT_ENTRIES
        if stored and fingerprint in self.finished:
            return Entry(stored.task, "done")
        return stored

    def set(self, note: Note[T], value: T | None) -> None:
        self.note(note.topic, note.name, value)

    def note(self, topic: str, name: str, value: Any) -> None:
        """Set a note, or remove it with None."""
        self.notes[topic, short_key(name)] = None if value is None else to_json(value)

    def _row(self, task: Task, skip: Skip | None) -> Row:
        row = url_row(task, skip)
        self._latest[task.fingerprint] = row, task.parent
        return row


class Writer:
    """Commits batches to a store, and reads the seen set and the queue from it."""

    def __init__(self, database: Database) -> None:
        self.db = database
        self.store = Store(database)
        self.last_url_id = self._largest("id", "urls")
        self.last_seq = max(self._largest("seq", "pages"), self.store.get(LAST_SEQ) or 0)
        self.before_write: Callable[[Batch], None] | None = None
        """Has the last word on each batch."""
        self._links: LinkPacker | None = None
        self._last_inherited = self.last_url_id
        self._last_listed = self._largest("id", "sitemap_entries")

    def next_url_id(self) -> int:
        self.last_url_id += 1
        return self.last_url_id

    def close(self) -> None:
        self.db.close()

    def seen(self, fingerprints: Sequence[bytes]) -> list[tuple[bytes, int, str | None]]:
        """Return those that the store has, each with its id and its reason if it was skipped."""
        sql = "SELECT fingerprint, id, reason FROM urls WHERE fingerprint IN ({})"
        return list(rows_in(self.db, sql, fingerprints))

    def queued(self, host: str, limit: int, deepest: int | None) -> list[Task]:
        """Return the head of a host's queue."""
        depth = "" if deepest is None else f"AND u.depth <= {deepest:d}"
        where = f"u.state = 'queued' AND u.host = ? {depth} ORDER BY u.rank LIMIT {limit:d}"
        tasks = [entry.task for entry in self.store.select_entries(where, [short_key(host)])]
        self._trace_hops({task.id: task for task in tasks if task.id <= self._last_inherited})
        return tasks

    def queued_hosts(self) -> list[str]:
        """Return the hosts that have queued URLs, with one seek for each."""
        sql = """WITH RECURSIVE hosts (name) AS (
                SELECT min(host) FROM urls WHERE state = 'queued'
                UNION ALL
                SELECT (SELECT min(host) FROM urls WHERE state = 'queued' AND host > name)
                FROM hosts WHERE name IS NOT NULL)
            SELECT name FROM hosts WHERE name IS NOT NULL"""
        return [
            self._host_for(name) if len(name) > MAX_KEY else name for (name,) in self.db.rows(sql)
        ]

    def next_level(self, after: int) -> int | None:
        sql = "SELECT min(depth) FROM urls WHERE state = 'queued' AND depth > ?"
        level: int | None = self.db.rows(sql, [after])[0][0]
        return level

    def commit(self, batch: Batch) -> None:
        """Number the batch's records, mark their duplicates, and write it all."""
        if self.before_write:
            self.before_write(batch)
        records = batch.records
        for seq, record in enumerate(records, self.last_seq + 1):
            record.seq = seq
        self._mark_duplicates(records)
        if batch.dropped:  # a number is never used twice, since readers keep their place by it
            batch.set(LAST_SEQ, self.last_seq)
        try:
            self.db.write(self._statements(batch))
        except BaseException:
            self._links = None
            raise
        self.last_seq += len(records)
        self._last_listed += len(batch.listed)

    def _statements(self, batch: Batch) -> list[Statement]:
        values = [(each.key, each.content_type, each.body) for each in batch.values.values()]
        statements = [
            (_INSERT_URL, batch.new_urls),
            (_UPDATE_URL, batch.changed_urls),
            *self._drop_statements(batch.dropped),
            *self._page_statements(batch.records),
            *self._archive_statements(batch),
            (_MARK_DONE, [(id,) for id in batch.pageless]),
            (_INSERT_ITEM, [(0, *item) for item in batch.loose_items]),
            (_INSERT_LISTED, self._sitemap_rows(batch.listed)),
            (_SET_VALUE, values),
            (_SET_NOTE, [(*key, value) for key, value in batch.notes.items() if value is not None]),
            (_DROP_NOTE, [key for key, value in batch.notes.items() if value is None]),
        ]
        return [(sql, rows) for sql, rows in statements if rows]

    def _trace_hops(self, tasks: dict[int, Task]) -> None:
        """Tell each redirect hop that an earlier run queued where its chain began."""
        sql = f"SELECT c.id FROM urls c JOIN urls u ON {_REDIRECTS_TO_C} WHERE c.id IN ({{}})"
        for (id,) in rows_in(self.db, sql, list(tasks)):
            first = self._start_of_chain(tasks[id])
            tasks[id].first = first.url, first.extras

    def _start_of_chain(self, hop: Task) -> Task:
        for _ in range(MAX_HOPS):
            earlier = self.store.select_entries(_HOP_BEFORE, [hop.id, hop.id])
            if not earlier:
                break
            hop = earlier[0].task
        return hop

    def _page_statements(self, records: list[Record]) -> list[Statement]:
        if not records:
            return []
        links = self._links = self._links or LinkPacker(self.db)
        contents = [contents_row(each, links.pack(each)) for each in records]
        edges = [(target, each.seq) for each in records for target in each.targets]
        items = [(each.seq, at, *item) for each in records for at, item in enumerate(each.items)]
        return [
            (_MARK_DONE, [(record.url_id,) for record in records]),
            (_INSERT_PAGE, [page_row(record) for record in records]),
            (_INSERT_CONTENTS, [row for row in contents if row]),
            *links.statements(),
            self.db.index.adding(documents(records)),
            (_INSERT_EDGE, sorted(edges, key=itemgetter(0))),  # the order of its index
            (_INSERT_ITEM, items),
        ]

    def _archive_statements(self, batch: Batch) -> list[Statement]:
        records = batch.records
        pageless = list(batch.pageless_responses.values())
        captures = [(0, each) for each in pageless]
        captures += [(each.seq, each.response) for each in records if each.response]
        return [
            dropping_pageless(pageless),
            *self.store.responses.adding(captures),
            adding_files([(each.seq, each.url_id, each.file) for each in records if each.file]),
            (_INSERT_ITEM_KEY, [(key,) for key in batch.item_keys]),
        ]

    def _drop_statements(self, records: list[Record]) -> list[Statement]:
        """Forget failed pages and queue them again. They have no edges, items, files or words."""
        seqs = [(record.seq,) for record in records]
        return [
            ("UPDATE urls SET state = 'queued' WHERE id = ?", [(each.url_id,) for each in records]),
            ("DELETE FROM pages WHERE seq = ?", seqs),
            ("DELETE FROM page_contents WHERE seq = ?", seqs),
            ("DELETE FROM responses WHERE seq = ?", seqs),
        ]

    def _sitemap_rows(self, listed: list[tuple[bytes, str, SitemapEntry]]) -> list[Row]:
        return [
            (id, fingerprint, entry.url, sitemap, entry.lastmod, entry.changefreq, entry.priority)
            for id, (fingerprint, sitemap, entry) in enumerate(listed, self._last_listed + 1)
        ]

    def _mark_duplicates(self, records: list[Record]) -> None:
        sql = """SELECT digest, url FROM pages
            WHERE digest IN ({}) AND digest IS NOT NULL AND duplicate_of IS NULL"""
        digests = [record.digest for record in records if record.digest]
        first: dict[bytes, str] = dict(rows_in(self.db, sql, digests))
        for record in records:
            if record.digest:
                record.duplicate_of = first.get(record.digest)
                first.setdefault(record.digest, record.url)

    def _host_for(self, key: str) -> str:
        where = "u.state = 'queued' AND u.host = ? LIMIT 1"
        return self.store.select_entries(where, [key])[0].task.host

    def _largest(self, column: str, table: str) -> int:
        return int(self.db.rows(f"SELECT max({column}) FROM {table}")[0][0] or 0)
