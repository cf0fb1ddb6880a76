"""Collecting a body as it comes: decompressed, and never much larger than its limit."""

from __future__ import annotations

import importlib
import sys
import zlib
from collections.abc import Callable
from functools import partial

import brotli

from sitewalk.errors import FetchError
from sitewalk.fetch.protocol import FetchRequest, FetchResponse, declared_size
from sitewalk.headers import Headers

ACCEPT_ENCODING = "gzip, deflate, br"
BODILESS_STATUSES = (204, 304)
"""HTTP frames these without a body, whatever their headers say."""
_WORTH_DRAINING = 16 * 1024
"""Reading this much of an unwanted body is cheaper than a new connection."""
_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_SLICE = 1024
_MOST_FROM_A_SLICE = 48 * 1024**2
"""A sink's limit is too large to bound memory, so its body is decoded a slice at a time."""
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
            data = self._stream.unused_data
            most -= len(parts[-1])
        return b"".join(parts)

    @property
    def is_whole(self) -> bool:
        return self._stream.eof


class _Brotli:
    def __init__(self) -> None:
        self._stream = brotli.Decompressor()

    def expand(self, data: bytes, most: int) -> bytes:
        expanded: bytes = self._stream.process(data, output_buffer_limit=most)
        return expanded

    @property
    def is_whole(self) -> bool:
        return bool(self._stream.is_finished())


class _Zstd:
    """Zstandard, in any number of frames."""

    def __init__(self) -> None:
        self._zstd = importlib.import_module(_ZSTD)
        self._stream = self._zstd.ZstdDecompressor()

    def expand(self, data: bytes, most: int) -> bytes:
        parts = []
        while data and most > 0:
            if self._stream.eof:
                self._stream = self._zstd.ZstdDecompressor()
            try:
                parts.append(self._stream.decompress(data, most))
            except self._zstd.ZstdError as error:
                raise zlib.error(error) from None
            data = self._stream.unused_data
            most -= len(parts[-1])
        return b"".join(parts)

    @property
    def is_whole(self) -> bool:
        return bool(self._stream.eof)


class _Unreadable:
    """A registered coding that we cannot undo."""

    is_whole = False

    def expand(self, data: bytes, most: int) -> bytes:
        raise zlib.error


_Decoder = _Zlib | _Brotli | _Zstd | _Unreadable
_CODINGS: dict[str, Callable[[], _Decoder]] = {
    **dict.fromkeys(("gzip", "x-gzip"), partial(_Zlib, is_gzip=True)),
    "deflate": partial(_Zlib, is_gzip=False),
    "br": _Brotli,
    "zstd": _Zstd,
    **dict.fromkeys(
        ("compress", "x-compress", "aes128gcm", "dcb", "dcz", "exi", "pack200-gzip"), _Unreadable
    ),
}


def _decoders(headers: Headers) -> list[_Decoder]:
    """Return the decoders, outermost first. An unknown coding, such as `utf-8`, is ignored."""
    codings = ",".join(headers.get_all("content-encoding")).lower().replace(",", " ").split()
    return [_CODINGS[coding]() for coding in reversed(codings[-5:]) if coding in _CODINGS]


class Body:
    """One response's body.

    Make it when the headers have come, `add` to it while it `wants_more`, then `finish` it.
    """

    def __init__(self, request: FetchRequest, status: int, headers: Headers) -> None:
        self._response = FetchResponse(status, headers)
        sink = request.sink
        self._sink = sink
        self._limit = sink.limit(status, headers) if sink else request.body_limit(headers)
        self._decoders = _decoders(headers) if "content-encoding" in headers else []
        if sink and sink.takes_coded(headers):
            self._decoders = []
        self._chunks: list[bytes] = []
        self._size = 0
        self._is_corrupt = False
        self._has_data = False
        self.wanted = self._limit > 0
        self.wants_more = self.wanted or request.method == "HEAD" or _is_small(status, headers)

    def add(self, data: bytes) -> None:
        if not (self._sink or self._decoders) and self._size + len(data) <= self._limit:
            self._chunks.append(data)
            self._size += len(data)
        elif self._sink and self._decoders:
            for at in range(0, len(data), _SLICE):
                if self.wants_more:
                    self._decode_and_keep(data[at : at + _SLICE])
        else:
            self._decode_and_keep(data)

    def _decode_and_keep(self, data: bytes) -> None:
        if not self.wanted:
            self._size += len(data)
            self.wants_more = self._size <= _WORTH_DRAINING
            return
        is_cut = False
        self._has_data = True
        try:
            for decoder in self._decoders:
                room = self._limit + 1 - self._size
                if self._sink:
                    room = min(room, _MOST_FROM_A_SLICE)
                if data:
                    data = decoder.expand(data, room)
                if len(data) >= room:
                    is_cut = True
        except (zlib.error, brotli.error):
            self._is_corrupt = True
            self.wants_more = False
            return
        if self._sink is None:
            self._chunks.append(data)
        elif not self._sink.write(data):
            self.wants_more = False
        self._size += len(data)
        if is_cut or self._size > self._limit:
            self._response.truncated = True
            self.wants_more = False

    def finish(self, broke_off: bool) -> FetchResponse:
        response = self._response
        if self._is_corrupt and not self._size:
            raise FetchError("protocol", self._decoding_problem(), retry=False)
        if not self.wanted:
            return response
        response.body = b"".join(self._chunks)[: self._limit]
        # With no length, only the coding can tell that the connection closed too soon.
        if self._has_data and not all(each.is_whole for each in self._decoders):
            broke_off = True
        response.incomplete = self._is_corrupt or (broke_off and self.wants_more)
        return response

    def _decoding_problem(self) -> str:
        coding = self._response.headers.get("content-encoding")
        if any(isinstance(each, _Unreadable) for each in self._decoders):
            return f"cannot decode {coding}"
        return f"the body is not valid {coding}"


def _is_small(status: int, headers: Headers) -> bool:
    if status in BODILESS_STATUSES:
        return True
    size = declared_size(headers)
    return size is not None and size <= _WORTH_DRAINING
