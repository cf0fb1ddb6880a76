"""A scrape's rows: one page of them, and the whole table as a file."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from sitewalk.jsonable import as_text
from sitewalk.reports.export import export
from sitewalk.standards.urls import origin_of
from sitewalk.web.downloads import written
from sitewalk.web.params import Paging, paging, shown_in
from sitewalk.web.rendering import render
from sitewalk.web.served import Shown

_FORMATS = ("csv", "xlsx", "json")


@dataclass(frozen=True)
class Rows:
    """One page of a table, as text."""

    columns: dict[str, bool]
    """Whether each holds figures."""
    shown: list[dict[str, str]]
    total: int
    at: Paging
    origin: str
    """A URL there is shown as its path."""


def rows_of(request: Request, shown: Shown) -> Rows:
    _require_rows(shown)
    types, rows = shown.analyses.rows.get()
    at = paging(request, 50).within(len(rows))
    texts = [
        {name: "" if row.get(name) is None else as_text(row[name]) for name in types}
        for row in rows[at.slice]
    ]
    url_last = sorted(types, key=lambda name: name == "url")
    columns = {name: types[name] in (int, Decimal) for name in url_last}
    return Rows(columns, texts, len(rows), at, origin_of(shown.seed) if shown.seed else "")


def page(request: Request) -> Response:
    return render(request, "rows.html", rows=rows_of(request, shown_in(request)))


def download(request: Request) -> Response:
    return file_of(shown_in(request), request.path_params["format"])


def file_of(shown: Shown, format: str) -> Response:
    _require_rows(shown)
    if format not in _FORMATS:
        raise HTTPException(404, f"rows come as {', '.join(_FORMATS)}")
    return written(f"rows.{format}", lambda path: export(shown.store, path, format=format))


def _require_rows(shown: Shown) -> None:
    if not shown.has_rows:
        raise HTTPException(404, "this crawl did not read a table")
