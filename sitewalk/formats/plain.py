"""One URL a line, alone or with the page that led to it."""

from __future__ import annotations

from sitewalk.formats.rows import Layout
from sitewalk.tasks import Record


class Urls:
    def __init__(self, layout: Layout) -> None:
        self._list_links = layout.list_links

    def header(self) -> str:
        return ""

    def row(self, record: Record) -> str:
        if self._list_links:
            return "".join(self._line(record.url, link.url) for link in record.link_list())
        return "" if record.status is None else self._line(record.parent, record.url)

    def _line(self, parent: str | None, url: str) -> str:
        return url + "\n"


class Links(Urls):
    def _line(self, parent: str | None, url: str) -> str:
        return f"{parent} -> {url}\n" if parent else ""
