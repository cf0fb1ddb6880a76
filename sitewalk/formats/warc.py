"""WARC 1.1, through warcio: an archive's requests and responses, or else a store's pages."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from http.client import responses
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from urllib.parse import quote

import msgspec

from sitewalk.answers import Answer, answer_to
from sitewalk.captures import Capture
from sitewalk.errors import UsageError, require
from sitewalk.formats.destination import writing
from sitewalk.logs import log
from sitewalk.safetext import counted
from sitewalk.standards.urls import host_of, target_of, without_route
from sitewalk.store import Store
from sitewalk.store.query import ROWS, Query
from sitewalk.version import __version__

# The store holds bodies decoded, so these would describe other bytes than the record's.
_OF_THE_WIRE = ("content-encoding", "transfer-encoding", "content-length")
_MOST_IN_MEMORY = 32 * 1024**2
_PRINTABLE = bytes(range(0x20, 0x7F))


def write_warc(store: Store, query: Query, path: str | None) -> int:
    if not (store.is_archive or "html" in store.contents):
        raise UsageError(
            f"{store.name} holds no bodies: crawl with --bodies html, or with --archive for all"
        )
    warcio = require("warcio", "warc")
    count = 0
    bodiless = 0
    with writing(path) as file:
        gzip = (path or "").lower().endswith(".gz")
        writer = warcio.WARCWriter(file, gzip=gzip, warc_version="1.1")
        about = {"software": f"sitewalk/{__version__}", "format": "WARC File Format 1.1"}
        writer.write_record(writer.create_warcinfo_record(os.path.basename(path or ""), about))
        is_archive = store.is_archive
        read = _archived if is_archive else _pages
        for capture, body in read(store, query):
            is_content = answer_to(capture.status) is Answer.CONTENT
            if body is None and is_content and capture.method != "HEAD":
                bodiless += 1  # in a replay it would pass for an empty file
                continue
            response = _response(warcio, writer, capture, body)
            if is_archive:
                writer.write_request_response_pair(_request(warcio, writer, capture), response)
            else:
                writer.write_record(response)
            count += 1
    if bodiless:
        why = "was too large to keep" if is_archive else "is not HTML; --archive keeps those"
        log.warning("left out %s whose body %s", counted(bodiless, "URL"), why)
    return count


def _archived(store: Store, query: Query) -> Iterator[tuple[Capture, IO[bytes] | None]]:
    """Yield the archive's responses. With no filter, that includes those with no page."""
    chosen = None if query == Query() else replace(query, kinds=(*ROWS.kinds, "sitemap"))
    for capture in store.responses.in_order(chosen):
        with SpooledTemporaryFile(_MOST_IN_MEMORY) as body:
            for piece in store.responses.pieces(capture):
                body.write(piece)
            yield capture, body if capture.digest else None


def _pages(store: Store, query: Query) -> Iterator[tuple[Capture, IO[bytes] | None]]:
    """Yield what a store with no archive knows of its responses."""
    for record in store.records(query, ["html", "headers"]):
        if record.status is not None:
            headers = record.headers or "[]"
            capture = Capture(record.url, "GET", record.status, headers, record.fetched_at)
            capture.truncated = record.truncated
            capture.size = record.size
            yield capture, None if record.html is None else io.BytesIO(record.html)


def _response(warcio: Any, writer: Any, capture: Capture, body: IO[bytes] | None) -> Any:
    headers = [
        (f"X-Archive-Orig-{name}" if name.lower() in _OF_THE_WIRE else name, value)
        for name, value in capture.response_headers().pairs
    ]
    status = f"{capture.status} {responses.get(capture.status, 'Unknown')}"
    headers.append(("Content-Length", str(body.seek(0, os.SEEK_END) if body else 0)))
    http = warcio.StatusAndHeaders(status, _ascii(headers), protocol="HTTP/1.1")
    fields = {}
    if capture.truncated or (body is None and capture.size != 0):
        fields["WARC-Truncated"] = "length" if capture.truncated else "unspecified"
    return _record(writer, "response", capture, http, body or io.BytesIO(), fields)


def _request(warcio: Any, writer: Any, capture: Capture) -> Any:
    headers = [("Host", host_of(capture.url)), *msgspec.json.decode(capture.request_headers)]
    if body := capture.request_body or b"":
        headers.append(("Content-Length", str(len(body))))
    line = f"{capture.method} {target_of(without_route(capture.url))} HTTP/1.1"
    http = warcio.StatusAndHeaders(line, _ascii(headers), is_http_request=True)
    return _record(writer, "request", capture, http, io.BytesIO(body), {})


def _record(
    writer: Any, kind: str, capture: Capture, http: Any, body: IO[bytes], fields: dict[str, str]
) -> Any:
    if capture.fetched_at:
        moment = datetime.fromisoformat(capture.fetched_at).astimezone(UTC)
        fields["WARC-Date"] = moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    length = body.seek(0, os.SEEK_END)
    body.seek(0)
    return writer.create_warc_record(
        capture.url,
        kind,
        payload=body,
        length=length,
        http_headers=http,
        warc_headers_dict=fields,
    )


def _ascii(headers: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Escape the bytes of headers that are not ASCII. warcio would escape slashes too."""
    return [
        (name, quote(value.encode("latin-1", "replace"), safe=_PRINTABLE))
        for name, value in headers
    ]
