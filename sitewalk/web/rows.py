"""A scrape's rows: one page of them, and the whole table as a file."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from sitewalk.jsonable import as_text
from sitewalk.reports.export import export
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


def rows_of(request: Request, shown: Shown) -> Rows:
    types, rows = shown.analyses.rows.get()
    at = paging(request, 50).within(len(rows))
    texts = [
        {name: "" if row.get(name) is None else as_text(row[name]) for name in types}
        for row in rows[at.slice]
    ]
    columns = {name: kind in (int, Decimal) for name, kind in types.items()}
    return Rows(columns, texts, len(rows), at)


def page(request: Request) -> Response:
    return render(request, "rows.html", rows=rows_of(request, _scrape_in(request)))


def download(request: Request) -> Response:
    store = _scrape_in(request).store
    format = request.path_params["format"]
    if format not in _FORMATS:
        raise HTTPException(404, f"rows come as {', '.join(_FORMATS)}")
    return written(f"rows.{format}", lambda path: export(store, path, format=format))


def _scrape_in(request: Request) -> Shown:
    shown = shown_in(request)
    if not shown.has_rows:
        raise HTTPException(404, "this crawl did not read a table")
    return shown
