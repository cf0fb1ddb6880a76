"""Downloads, streamed."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response, StreamingResponse

from sitewalk.formats.rows import BOM, Csv, Layout, csv_line
from sitewalk.formats.xlsx import require_xlsx
from sitewalk.reports.audit.checks import check_named
from sitewalk.reports.audit.findings import FINDING_COLUMNS, finding_rows
from sitewalk.reports.audit.output import AuditOutput
from sitewalk.reports.diff.output import DiffOutput
from sitewalk.reports.links import link_report
from sitewalk.reports.links.report import LINK_COLUMNS, link_rows
from sitewalk.reports.redirects.building import redirect_map
from sitewalk.reports.redirects.output import MapOutput
from sitewalk.scratch import scratch_folder
from sitewalk.tasks import Record
from sitewalk.web.changes import diff_of
from sitewalk.web.page_table import AUDIT_COLUMNS, audit_row, ordered, records_in_order
from sitewalk.web.params import (
    analyses_of,
    kept_findings,
    page_filter,
    shown_in,
    store_of,
    text,
    verdict_in,
)

_MEDIA_TYPES = {
    ".csv": "text/csv",
    ".json": "application/json",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".zip": "application/zip",
}
_REPORTED_URLS = 100
"""For each finding in the HTML report, as `audit` lists."""


def pages(request: Request) -> Response:
    store = store_of(request)
    query = page_filter(request)
    sort = text(request, "sort")
    site = analyses_of(request).ranked.get(patience=None)
    seqs = ordered(store, query, sort, site) if sort else None
    format = Csv(Layout())

    def line(record: Record) -> str:
        row = audit_row(site, record.seq)
        return _extended(format.row(record), [getattr(row, name, None) for name in AUDIT_COLUMNS])

    records = store.records(query) if seqs is None else records_in_order(store, seqs)
    return csv_download("pages", _extended(format.header(), AUDIT_COLUMNS), map(line, records))


def _extended(line: str, cells: Sequence[Any]) -> str:
    return line.rstrip("\r\n") + "," + csv_line(cells)


def workbook(request: Request) -> Response:
    require_xlsx()
    output = _audit_output(request, examples=None)

    def write(path: Path) -> None:
        with path.open("wb") as file:
            output.write_workbook(file)

    return written("audit.xlsx", write)


def audit_report(request: Request, title: str | None = None, logo: str | None = None) -> Response:
    output = _audit_output(request, examples=_REPORTED_URLS)
    return _report("audit.html", dataclasses.replace(output, title=title, logo=logo).html())


def _audit_output(request: Request, examples: int | None) -> AuditOutput:
    site, audit = analyses_of(request).audit.get(patience=None)
    return AuditOutput(
        audit=replace(audit, findings=kept_findings(request, audit.findings)),
        site=site,
        settings=analyses_of(request).settings,
        changes=None,
        examples=examples,
        fit=False,
        fail_on="error",
        incomplete=[],
    )


def changes_report(request: Request) -> Response:
    return _report("changes.html", _diff_output(request).html())


def changes(request: Request) -> Response:
    output = _diff_output(request, every_line=True)
    return csv_download("changes", csv_line(output.columns), map(csv_line, output.rows()))


def moves(request: Request) -> Response:
    shown = shown_in(request)
    if shown.earlier is None:
        raise HTTPException(404, "there is no earlier crawl")
    output = MapOutput(redirect_map(shown.earlier, shown.store))
    return csv_download("redirect-map", csv_line(output.columns), map(csv_line, output.rows()))


def _diff_output(request: Request, *, every_line: bool = False) -> DiffOutput:
    result = diff_of(request, every_line=every_line, patience=None)
    shown = shown_in(request)
    assert shown.earlier, "there is a diff"
    return DiffOutput(result, shown.earlier.settings, shown.store.settings, fit=False)


def findings(request: Request) -> Response:
    audit = _audit_output(request, examples=None).audit
    name = text(request, "check")
    only = check_named(name).name if name else None
    rows = (
        row
        for finding in audit.findings
        if only in (None, finding.check)
        for row in finding_rows(finding, finding.examples)
    )
    return csv_download("findings", csv_line(FINDING_COLUMNS), map(csv_line, rows))


def links(request: Request) -> Response:
    verdict = verdict_in(request)
    report = link_report(store_of(request))  # with every source, unlike the one that is kept
    rows = (row for row in link_rows(report) if verdict in (None, row[0]))
    return csv_download("links", csv_line(LINK_COLUMNS), map(csv_line, rows))


def csv_download(name: str, header: str, rows: Iterable[str]) -> Response:
    def pieces() -> Iterator[str]:
        lines = chain([BOM, header], rows)
        while piece := "".join(islice(lines, 1000)):
            yield piece

    return StreamingResponse(pieces(), headers=_saved_as(f"{name}.csv"), media_type="text/csv")


def written(name: str, write: Callable[[Path], object]) -> Response:
    """Send a file that `write` makes in a scratch folder, which goes once the file is sent."""

    def pieces() -> Iterator[bytes]:
        with scratch_folder() as folder:
            write(folder / name)
            yield b""
            with (folder / name).open("rb") as file:
                yield from iter(partial(file.read, 1 << 20), b"")

    body = pieces()
    next(body)  # so that a failure to write is a page that says so, and not a cut download
    media_type = _MEDIA_TYPES[Path(name).suffix]
    return StreamingResponse(body, headers=_saved_as(name), media_type=media_type)


def _report(name: str, html: str) -> Response:
    return HTMLResponse(html.encode("utf-8", "replace"), headers=_saved_as(name))


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
