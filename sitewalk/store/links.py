"""A page's links as the store keeps them: numbers, with each URL and each text in a row of its own.

Most links are a site's menus, which would otherwise be half of the store. A packed list is JSON:
`[[url id, text id, line], …]`. A list of whole links is valid in the same column, and the view
`contents` shows both kinds as whole links.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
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
MAX_ROWS = 60_000
"""About the most URLs, and texts, that get a row. Writers and readers hold them in memory.
Looking more up in the store made the reports on a large site several times slower."""


class _Numbering(dict[Any, int]):
    """The ids of a table's values. A new value gets the next id, and a row to be written."""

    def __init__(self, ids: Iterable[tuple[Hashable, int]]) -> None:
        super().__init__(ids)
        self._last_id = max(self.values(), default=0)
        self._unwritten: list[tuple[int, Any]] = []

    def __missing__(self, value: Hashable) -> int:
        self._last_id += 1
        self[value] = self._last_id
        self._unwritten.append((self._last_id, value))
        return self._last_id

    def has_room_for(self, values: Iterable[Hashable]) -> bool:
        return len(self) < MAX_ROWS or all(value in self for value in values)

    def take_unwritten(self) -> list[tuple[int, Any]]:
        unwritten = self._unwritten
        self._unwritten = []
        return unwritten


class LinkPacker:
    """Packs a batch's links. If its `statements` are not committed with them, make a new one."""

    def __init__(self, database: Database) -> None:
        self._urls = _Numbering(database.rows("SELECT url, id FROM link_urls"))
        rows = database.rows(f"SELECT {', '.join(_TEXT_COLUMNS)}, id FROM link_texts")
        self._texts = _Numbering((row[:-1], row[-1]) for row in rows)

    def pack(self, record: Record) -> str | None:
        """Return the record's links as numbers, or whole if the tables have no room for them."""
        urls = self._urls
        texts = self._texts
        links = record.link_list()
        has_room = urls.has_room_for(x.url for x in links)
        if not (links and has_room and texts.has_room_for(map(_TEXT_OF, links))):
            return record.links
        return to_json([(urls[x.url], texts[_TEXT_OF(x)], x.line) for x in links])

    def statements(self) -> list[Statement]:
        columns = ", ".join(_TEXT_COLUMNS)
        texts = [(id, *text[:-1], int(text[-1])) for id, text in self._texts.take_unwritten()]
        return [
            ("INSERT INTO link_urls (id, url) VALUES (?, ?)", self._urls.take_unwritten()),
            (f"INSERT INTO link_texts (id, {columns}) VALUES ({marks(6)})", texts),
        ]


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
        urls = self._urls
        sql = "SELECT id, url FROM link_urls WHERE id IN ({})"
        urls.update(rows_in(self._db, sql, sorted(ids.difference(urls))))
        return urls

    def _texts_for(self, ids: set[int]) -> dict[int, Row]:
        texts = self._texts
        sql = f"SELECT id, {', '.join(_TEXT_COLUMNS)} FROM link_texts WHERE id IN ({{}})"
        for id, *words, marked in rows_in(self._db, sql, sorted(ids.difference(texts))):
            texts[id] = (*words, bool(marked))
        return texts
