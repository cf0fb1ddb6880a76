"""WARC 1.1, through warcio: a response record for each page."""

from __future__ import annotations

import io
import os
from datetime import UTC, datetime
from http.client import responses
from typing import Any
from urllib.parse import quote

from sitewalk.errors import UsageError, require
from sitewalk.formats.destination import writing
from sitewalk.logs import log
from sitewalk.safetext import counted
from sitewalk.store import Store
from sitewalk.store.query import Query
from sitewalk.tasks import Record
from sitewalk.version import __version__

# The store holds bodies decoded, so these would describe other bytes than the record's.
_OF_THE_WIRE = ("content-encoding", "transfer-encoding", "content-length")
_PRINTABLE = bytes(range(0x20, 0x7F))


def write_warc(store: Store, query: Query, path: str | None) -> int:
    if "html" not in store.contents:
        raise UsageError(f"{store.name} holds no HTML: crawl with --bodies html")
    warcio = require("warcio", "warc")
    count = bodiless = 0
    with writing(path) as file:
        gzip = (path or "").lower().endswith(".gz")
        writer = warcio.WARCWriter(file, gzip=gzip, warc_version="1.1")
        about = {"software": f"sitewalk/{__version__}", "format": "WARC File Format 1.1"}
        writer.write_record(writer.create_warcinfo_record(os.path.basename(path or ""), about))
        for record in store.records(query, ["html", "headers"]):
            if record.ok and record.html is None:  # in a replay it would pass for an empty file
                bodiless += 1
            elif record.status is not None:
                writer.write_record(_response(warcio, writer, record))
                count += 1
    if bodiless:
        log.warning("left out %s whose body is not HTML", counted(bodiless, "URL"))
    return count


def _response(warcio: Any, writer: Any, record: Record) -> Any:
    body = record.html or b""
    headers = [
        (f"X-Archive-Orig-{name}" if name.lower() in _OF_THE_WIRE else name, _ascii(value))
        for name, value in record.header_pairs()
    ]
    status = f"{record.status} {responses.get(record.status or 0, 'Unknown')}"
    http = warcio.StatusAndHeaders(
        status, [*headers, ("Content-Length", str(len(body)))], protocol="HTTP/1.1"
    )
    fields = {}
    if record.fetched_at:
        moment = datetime.fromisoformat(record.fetched_at).astimezone(UTC)
        fields["WARC-Date"] = moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    if record.truncated or (record.html is None and record.size != 0):
        fields["WARC-Truncated"] = "length" if record.truncated else "unspecified"
    return writer.create_warc_record(
        record.url,
        "response",
        payload=io.BytesIO(body),
        length=len(body),
        http_headers=http,
        warc_headers_dict=fields,
    )


def _ascii(value: str) -> str:
    """warcio would escape a whole value, slashes and all. Headers were decoded as Latin-1."""
    return quote(value.encode("latin-1", "replace"), safe=_PRINTABLE)
