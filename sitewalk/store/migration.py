"""What a step of a migration is given to work with, on any back end."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from sitewalk.store.protocol import Index, Row
from sitewalk.store.words import documents
from sitewalk.tasks import Record, to_json

_SEARCHED_PAGES = """SELECT p.seq, p.url, p.title, c.text, c.data, c.anchors
    FROM pages p JOIN contents c ON c.seq = p.seq
    WHERE p.seq > ? AND p.kind = 'page' AND p.error_kind IS NULL ORDER BY p.seq"""


class Migration(ABC):
    """A store on its way from the format `start` to today's, inside one transaction.

    Steps use SQL and plain JSON, since `Store` and its types fit only the finished format.
    """

    dialect: Mapping[str, str]
    index: Index

    def __init__(self, start: int) -> None:
        self.start = start

    @abstractmethod
    def execute(self, sql: str) -> None:
        """Run a statement that has no parameters."""

    @abstractmethod
    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]: ...

    @abstractmethod
    def write(self, sql: str, rows: Sequence[Row]) -> None:
        """Run a statement once for each row."""

    def slices(self, sql: str) -> Iterator[list[Row]]:
        """Read a query that is ordered by its first column and starts with `WHERE that > ?`."""
        after = 0
        while rows := self.rows(f"{sql} LIMIT 100", [after]):
            yield rows
            after = rows[-1][0]

    def note(self, topic: str, name: str) -> Any:
        rows = self.rows("SELECT value FROM notes WHERE topic = ? AND name = ?", [topic, name])
        return msgspec.json.decode(rows[0][0]) if rows else None

    def set_note(self, topic: str, name: str, value: object) -> None:
        self.drop_note(topic, name)
        sql = "INSERT INTO notes (topic, name, value) VALUES (?, ?, ?)"
        self.write(sql, [(topic, name, to_json(value))])

    def drop_note(self, topic: str, name: str) -> None:
        self.write("DELETE FROM notes WHERE topic = ? AND name = ?", [(topic, name)])

    def rebuild_search_index(self) -> None:
        self.execute(self.index.clearing)
        for rows in self.searched_pages():
            self.write(*self.index.adding(documents(rows)))

    def searched_pages(self) -> Iterator[list[Record]]:
        """Read, a slice at a time, all that the search index is made from."""
        for rows in self.slices(_SEARCHED_PAGES):
            yield [
                Record(url, seq=seq, title=title, text=text, data=data, anchors=anchors)
                for seq, url, title, text, data, anchors in rows
            ]
