"""A page's links as the store keeps them: numbers, with each URL and each text in a row of its own.

Most links are a site's menus, which would otherwise be half of the store. A packed list is JSON:
`[[url id, text id, line], …]`. A list of whole links is valid in the same column, and the view
`contents` shows both kinds as whole links.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from operator import attrgetter
from typing import Any

import msgspec

from sitewalk.records import Link
from sitewalk.store.protocol import Database, Row, Statement
from sitewalk.store.rows import marks, rows_in
from sitewalk.tasks import Record, to_json

_TEXT_COLUMNS = ("text", "rel", "kind", "fragment", "marked")
_TEXT_OF = attrgetter(*_TEXT_COLUMNS)
_PACKED = msgspec.json.Decoder(list[tuple[int, int, int | None]])
_REMEMBERED_WHEN_WRITING = 60_000
"""Of URLs, and of texts. One that was forgotten gets a second row, which costs only its room."""
_REMEMBERED_WHEN_READING = 200_000


class _Numbering(dict[Any, int]):
    """Gives each new value the next id of a table, and keeps its row until that is written."""

    def __init__(self, database: Database, table: str, row_of: Callable[[Any], Row]) -> None:
        self.last_id = int(database.rows(f"SELECT max(id) FROM {table}")[0][0] or 0)
        self._row_of = row_of
        self._unwritten: list[Row] = []

    def __missing__(self, value: Hashable) -> int:
        if len(self) >= _REMEMBERED_WHEN_WRITING:
            self.clear()
        self.last_id += 1
        self[value] = self.last_id
        self._unwritten.append((self.last_id, *self._row_of(value)))
        return self.last_id

    def take_rows(self) -> list[Row]:
        rows = self._unwritten
        self._unwritten = []
        return rows


class LinkPacker:
    """Packs the links of a batch. Its `statements` must be committed with the packed lists."""

    def __init__(self, database: Database) -> None:
        self._urls = _Numbering(database, "link_urls", lambda url: (url,))
        self._texts = _Numbering(database, "link_texts", lambda text: (*text[:-1], int(text[-1])))

    def pack(self, record: Record) -> str | None:
        if record.links is None:
            return None
        urls = self._urls
        texts = self._texts
        return to_json([(urls[x.url], texts[_TEXT_OF(x)], x.line) for x in record.link_list()])

    def statements(self) -> list[Statement]:
        columns = ", ".join(_TEXT_COLUMNS)
        return [
            ("INSERT INTO link_urls (id, url) VALUES (?, ?)", self._urls.take_rows()),
            (
                f"INSERT INTO link_texts (id, {columns}) VALUES ({marks(6)})",
                self._texts.take_rows(),
            ),
        ]

    def forget(self) -> None:
        """Call this when a commit has failed, so that no list refers to a row that was lost."""
        for numbering in (self._urls, self._texts):
            numbering.clear()
            numbering.take_rows()


class LinkUnpacker:
    """Turns packed lists into whole links. Threads may share it."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._urls: dict[int, str] = {}
        self._texts: dict[int, Row] = {}

    def unpack(self, stored: Sequence[str | None]) -> list[str | None]:
        """Return the lists as JSON of whole links."""
        lists = list(stored)
        packed = {
            at: _PACKED.decode(each) for at, each in enumerate(lists) if each and each[1] == "["
        }
        urls = self._urls_for({link[0] for links in packed.values() for link in links})
        texts = self._texts_for({link[1] for links in packed.values() for link in links})
        for at, links in packed.items():
            whole = []
            for url_id, text_id, line in links:
                text, rel, kind, fragment, marked = texts[text_id]
                whole.append(Link(urls[url_id], text, rel, kind, fragment, line, marked))
            lists[at] = to_json(whole)
        return lists

    def _urls_for(self, ids: set[int]) -> dict[int, str]:
        if len(self._urls) > _REMEMBERED_WHEN_READING:
            self._urls = {}
        urls = self._urls
        sql = "SELECT id, url FROM link_urls WHERE id IN ({})"
        urls.update(rows_in(self._db, sql, sorted(ids.difference(urls))))
        return urls

    def _texts_for(self, ids: set[int]) -> dict[int, Row]:
        if len(self._texts) > _REMEMBERED_WHEN_READING:
            self._texts = {}
        texts = self._texts
        sql = f"SELECT id, {', '.join(_TEXT_COLUMNS)} FROM link_texts WHERE id IN ({{}})"
        for id, *words, marked in rows_in(self._db, sql, sorted(ids.difference(texts))):
            texts[id] = (*words, bool(marked))
        return texts
