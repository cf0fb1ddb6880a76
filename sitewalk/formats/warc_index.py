"""Looking responses up in anyone's WARC file."""

from __future__ import annotations

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

from sitewalk.captures import Capture, kept_headers, request_key
from sitewalk.errors import FetchError, UsageError, require
from sitewalk.fetch.bodies import Body
from sitewalk.fetch.protocol import FetchRequest, FetchResponse
from sitewalk.headers import Headers
from sitewalk.logs import log
from sitewalk.records import timestamp
from sitewalk.safetext import printable
from sitewalk.sessions.credentials import without_passwords
from sitewalk.standards.urls import UrlRules, resolve_url

_MAX_REQUEST_BODY = 1024**2
_MAX_LINE = 1024**2
_CHUNK = 64 * 1024
_UNREAD = b"?"
"""Stands for the digest of a body until that is read."""


class WarcIndex:
    """Reads the file through once, and keeps only where each response starts."""

    def __init__(self, path: str, most: int, rules: UrlRules | None = None) -> None:
        """Index the file. No more than `most` bytes of a body are read.

        A response also answers for its URL as `rules` clean it, since links are requested so.
        """
        self._warcio = require("warcio", "warc")
        self._path = path
        self._most = most
        self._rules = rules or UrlRules()
        self._file = open(path, "rb")  # noqa: SIM115
        self._places: dict[bytes, list[tuple[str, int, int]]] = defaultdict(list)
        """By key: the method, and the offsets of the record and of the one that has its body."""
        try:
            with self._reading():
                self._index()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._file.close()

    def find(self, key: bytes) -> list[Capture]:
        """Return the responses with this key, the last in the file first."""
        with self._reading():
            found = [self._capture(*place) for place in reversed(self._places.get(key, ()))]
        return [capture for capture in found if capture]

    def load(self, capture: Capture) -> Capture:
        if capture.digest != _UNREAD:
            return capture
        with self._reading():
            try:
                response = self._read_body(capture.url, self._record_at(capture.id))
            except FetchError:  # some tools store the decoded body, and keep its header
                response = self._read_body(capture.url, self._record_at(capture.id), is_coded=False)
        is_cut = capture.truncated or response.truncated or response.incomplete
        loaded = replace(capture, truncated=is_cut)
        loaded.pack(response.body or b"", level=1)
        return loaded

    def _read_body(self, url: str, record: Any, *, is_coded: bool = True) -> FetchResponse:
        """Undo a record's codings as a transport would."""
        from warcio.bufferedreaders import ChunkedDataReader

        headers = Headers(record.http_headers.headers)
        stream = record.raw_stream
        if "chunked" in ",".join(headers.get_all("transfer-encoding")).lower():
            stream = ChunkedDataReader(stream)
        body = Body(FetchRequest(url, max_body=self._most), 200, headers if is_coded else Headers())
        while body.wants_more and (data := stream.read(_CHUNK)):
            body.add(data)
        return body.finish(broke_off=False)

    def _index(self) -> None:
        records = self._records()
        requests: dict[str, tuple[str, bytes]] = {}
        payloads: dict[str, int] = {}
        """The offset of each response, by each of the names that a revisit may know it by."""
        responses: list[tuple[str, tuple[str, str], int, list[str]]] = []
        for record in records:
            field = record.rec_headers.get_header
            ids = field("WARC-Record-ID"), field("WARC-Concurrent-To")
            url = resolve_url(None, field("WARC-Target-URI") or "")
            if not (url and (record.http_headers or record.rec_type == "revisit")):
                continue
            if record.rec_type == "request" and record.http_headers.protocol != "GET":
                asked = record.http_headers.protocol, record.raw_stream.read(_MAX_REQUEST_BODY)
                requests.update(dict.fromkeys(filter(None, ids), asked))
            elif record.rec_type in ("response", "revisit"):
                offset = records.get_record_offset()
                if getattr(record.raw_stream, "limit", 0):
                    log.warning("%s is cut off in the record of %s", self._path, url)
                    break
                if record.rec_type == "response":
                    payloads.update(dict.fromkeys(_own_names(field, url), offset))
                    responses.append((url, ids, offset, []))
                elif names := _original_names(field, url):
                    responses.append((url, ids, offset, names))
        for url, ids, offset, names in responses:
            found = (payloads[name] for name in names if name in payloads)
            payload = next(found, None) if names else offset
            if payload is None:  # it revisits a response of another file
                continue
            method, body = requests.get(ids[0]) or requests.get(ids[1]) or ("GET", b"")
            key = request_key(url, method, without_passwords(body))
            self._places[key].append((method, offset, payload))
            if (clean := self._rules.clean(url)) != url:
                key = request_key(clean, method, without_passwords(body))
                self._places[key].insert(0, (method, offset, payload))  # the exact URL's go first

    def _capture(self, method: str, offset: int, payload: int) -> Capture | None:
        record = self._record_at(offset)
        field = record.rec_headers.get_header
        original = record if payload == offset else self._record_at(payload)
        http = record.http_headers
        if not http or (original is not record and http.get_statuscode() == "304"):
            http = original.http_headers
        status = http.get_statuscode()
        if not (status.isascii() and status.isdigit() and len(status) == 3):
            return None
        headers = Headers(http.headers)
        length = original.payload_length or 0
        declared = original.http_headers.get_header("Content-Length") or ""
        is_short = declared.isdecimal() and 0 <= length < int(declared[:18])
        is_cut = is_short or bool(original.rec_headers.get_header("WARC-Truncated"))
        has_body = method != "HEAD" and not (is_cut and length == 0)
        return Capture(
            resolve_url(None, field("WARC-Target-URI")) or "",
            method,
            int(status),
            kept_headers(headers),
            _moment(field("WARC-Date") or ""),
            digest=_UNREAD if has_body else None,
            size=length if is_cut else None,
            truncated=is_cut and has_body,
            id=payload,
        )

    def _record_at(self, offset: int) -> Any:
        self._file.seek(offset)
        return next(iter(self._records()))

    def _records(self) -> Any:
        """Iterate from where the file stands. By itself, warcio reads a line of any length."""
        records = self._warcio.ArchiveIterator(self._file)
        unbounded = records.reader.readline

        def readline(length: int | None = None) -> bytes:
            most = 64 * _MAX_LINE  # warcio counts each block against this again and again
            line: bytes = unbounded(most if length is None else min(length, most))
            if len(line) > _MAX_LINE:
                raise OSError("it has a header line of more than 1 MiB")
            return line

        records.reader.readline = readline
        return records

    @contextmanager
    def _reading(self) -> Iterator[None]:
        from warcio.exceptions import ArchiveLoadFailed
        from warcio.statusandheaders import StatusAndHeadersParserException

        try:
            yield
        except (
            ArchiveLoadFailed,
            StatusAndHeadersParserException,
            OSError,
            EOFError,
            zlib.error,
            AttributeError,  # warcio, on a record that lacks a required field
        ) as error:
            why = printable(" ".join(str(error).split()))[:200]
            if "non-chunked gzip" in why:
                why = "it was compressed whole, not record by record: gunzip it first"
            raise UsageError(f"cannot read {self._path} as a WARC: {why}") from None


def _own_names(field: Callable[[str], str | None], url: str) -> list[str]:
    names = (field("WARC-Record-ID"), field("WARC-Payload-Digest"), f"{url} {field('WARC-Date')}")
    return [name for name in names if name]


def _original_names(field: Callable[[str], str | None], url: str) -> list[str]:
    """Return how a revisit names the response that has its body (WARC 1.1, 6.7)."""
    target = resolve_url(None, field("WARC-Refers-To-Target-URI") or url)
    dated = f"{target} {field('WARC-Refers-To-Date')}"
    return [name for name in (field("WARC-Refers-To"), dated, field("WARC-Payload-Digest")) if name]


def _moment(date: str) -> str:
    from datetime import UTC, datetime

    try:
        return timestamp(datetime.fromisoformat(date).astimezone(UTC))
    except (ValueError, OverflowError):
        return "1970-01-01T00:00:00.000Z"
