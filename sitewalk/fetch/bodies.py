"""Collecting a body as it comes: decompressed, and never much larger than its limit."""

from __future__ import annotations

import zlib

import brotli

from sitewalk.errors import FetchError
from sitewalk.fetch.protocol import FetchRequest, FetchResponse, declared_size
from sitewalk.headers import Headers

ACCEPT_ENCODING = "gzip, deflate, br"
_WORTH_DRAINING = 16 * 1024
"""Reading this much of an unwanted body is cheaper than a new connection."""
_GZIP_MAGIC = b"\x1f\x8b"


class _Zlib:
    """gzip, in any number of members, or deflate with or without its wrapper."""

    def __init__(self, is_gzip: bool) -> None:
        self._is_gzip = is_gzip
        self._stream = zlib.decompressobj(zlib.MAX_WBITS | 32)
        self._may_be_raw = not is_gzip

    def expand(self, data: bytes, most: int) -> bytes:
        if self._may_be_raw:
            self._may_be_raw = False
            if data[0] & 0x0F != zlib.DEFLATED and data[0] != _GZIP_MAGIC[0]:
                self._stream = zlib.decompressobj(-zlib.MAX_WBITS)
        parts = []
        while data and most > 0:
            if self._stream.eof:
                if not (self._is_gzip and _GZIP_MAGIC.startswith(data[:2])):
                    break  # browsers too ignore what trails the stream
                self._stream = zlib.decompressobj(zlib.MAX_WBITS | 32)
            parts.append(self._stream.decompress(data, most))
            data, most = self._stream.unused_data, most - len(parts[-1])
        return b"".join(parts)


class _Brotli:
    def __init__(self) -> None:
        self._stream = brotli.Decompressor()

    def expand(self, data: bytes, most: int) -> bytes:
        expanded: bytes = self._stream.process(data, output_buffer_limit=most)
        return expanded


def _decoders(headers: Headers) -> list[_Zlib | _Brotli]:
    """Outermost first. An unknown coding, such as `utf-8`, is taken for none."""
    codings = ",".join(headers.get_all("content-encoding")).lower().replace(",", " ").split()
    return [
        _Brotli() if coding == "br" else _Zlib(coding != "deflate")
        for coding in reversed(codings[-5:])
        if coding in ("gzip", "x-gzip", "deflate", "br")
    ]


class Body:
    """Make one when the headers have come, `add` to it while it is `hungry`, then `finish` it."""

    def __init__(self, request: FetchRequest, status: int, headers: Headers) -> None:
        self._response = FetchResponse(status, headers)
        self._limit = request.body_limit(headers)
        self._decoders = _decoders(headers) if "content-encoding" in headers else []
        self._chunks: list[bytes] = []
        self._size = 0
        self._is_corrupt = False
        self.wanted = self._limit > 0
        self.hungry = self.wanted or request.method == "HEAD" or _is_small(status, headers)

    def add(self, data: bytes) -> None:
        if not self.wanted:
            self._size += len(data)
            self.hungry = self._size <= _WORTH_DRAINING
            return
        is_cut = False
        try:
            for decoder in self._decoders:
                room = self._limit + 1 - self._size
                data = data and decoder.expand(data, room)
                is_cut = is_cut or len(data) >= room
        except (zlib.error, brotli.error):
            self._is_corrupt, self.hungry = True, False
            return
        self._chunks.append(data)
        self._size += len(data)
        if is_cut or self._size > self._limit:
            self._response.truncated, self.hungry = True, False

    def finish(self, broke_off: bool) -> FetchResponse:
        response = self._response
        if self._is_corrupt and not self._size:
            coding = response.headers.get("content-encoding")
            raise FetchError("protocol", f"the body is not valid {coding}", retry=False)
        if self.wanted:
            response.body = b"".join(self._chunks)[: self._limit]
            response.incomplete = self._is_corrupt or (broke_off and self.hungry)
        return response


def _is_small(status: int, headers: Headers) -> bool:
    size = declared_size(headers)
    return status in (204, 304) or (size is not None and size <= _WORTH_DRAINING)
