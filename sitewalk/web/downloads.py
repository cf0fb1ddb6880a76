"""Downloads, streamed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import Any

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from sitewalk.formats.rows import BOM, Csv, Layout, csv_line
from sitewalk.formats.xlsx import require_xlsx
from sitewalk.reports.audit import affected
from sitewalk.reports.audit.checks import check_named
from sitewalk.reports.audit.findings import FINDING_COLUMNS, finding_rows
from sitewalk.reports.audit.workbook import write_workbook
from sitewalk.reports.links import link_report
from sitewalk.reports.links.report import LINK_COLUMNS, link_rows
from sitewalk.tasks import Record
from sitewalk.web.page_table import AUDIT_COLUMNS, audit_row, ordered, records_in_order
from sitewalk.web.params import analyses_of, page_filter, store_of, text, verdict_in

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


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
    return _download("pages", _extended(format.header(), AUDIT_COLUMNS), map(line, records))


def _extended(line: str, cells: Sequence[Any]) -> str:
    return line.rstrip("\r\n") + "," + csv_line(cells)


def workbook(request: Request) -> Response:
    require_xlsx()
    site, _ = analyses_of(request).audit.get(patience=None)

    def pieces() -> Iterator[bytes]:
        with TemporaryFile() as file:
            write_workbook(site, file)
            file.seek(0)
            yield from iter(partial(file.read, 1 << 20), b"")

    disposition = {"Content-Disposition": 'attachment; filename="audit.xlsx"'}
    return StreamingResponse(pieces(), headers=disposition, media_type=_XLSX)


def findings(request: Request) -> Response:
    site, audit = analyses_of(request).audit.get(patience=None)
    name = text(request, "check")
    only = check_named(name).name if name else None
    rows = (
        row
        for finding in audit.findings
        if only in (None, finding.check)
        for row in finding_rows(finding, affected(site, finding.check))
    )
    return _download("findings", csv_line(FINDING_COLUMNS), map(csv_line, rows))


def links(request: Request) -> Response:
    verdict = verdict_in(request)
    report = link_report(store_of(request))  # with every source, unlike the one that is kept
    rows = (row for row in link_rows(report) if verdict in (None, row[0]))
    return _download("links", csv_line(LINK_COLUMNS), map(csv_line, rows))


def _download(name: str, header: str, rows: Iterable[str]) -> Response:
    def pieces() -> Iterator[str]:
        lines = chain([BOM, header], rows)
        while piece := "".join(islice(lines, 1000)):
            yield piece

    disposition = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return StreamingResponse(pieces(), headers=disposition, media_type="text/csv")
