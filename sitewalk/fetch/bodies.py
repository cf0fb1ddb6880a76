"""Collecting a body as it comes: decompressed, and never much larger than its limit."""

from __future__ import annotations

import importlib
import sys
import tempfile
import threading
import weakref
import zlib
from collections.abc import Callable, Iterator
from functools import partial

import brotli
from msgspec.structs import asdict

from sitewalk.errors import FetchError
from sitewalk.fetch.protocol import FetchRequest, FetchResponse, declared_size
from sitewalk.headers import Headers

ACCEPT_ENCODING = "gzip, deflate, br"
BODILESS_STATUSES = (204, 304)
"""HTTP frames these without a body, whatever their headers say."""
_WORTH_DRAINING = 16 * 1024
"""Reading this much of an unwanted body is cheaper than a new connection."""
_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_PIECE = 256 * 1024
"""About the most that a decoder gives at once."""
_MOST_IN_MEMORY = 1024**2
"""A larger body waits in a temporary file until it is read, so that many can come at once."""
_GZIP_MAGIC = b"\x1f\x8b"


class _Zlib:
    """gzip, in any number of members, or deflate with or without its wrapper."""

    def __init__(self, is_gzip: bool) -> None:
        self._is_gzip = is_gzip
        self._stream = zlib.decompressobj(zlib.MAX_WBITS | 32)
        self._may_be_raw = not is_gzip

    def expand(self, data: bytes) -> Iterator[bytes]:
        if self._may_be_raw:
            self._may_be_raw = False
            if data[0] & 0x0F != zlib.DEFLATED and data[0] != _GZIP_MAGIC[0]:
                self._stream = zlib.decompressobj(-zlib.MAX_WBITS)
        has_more = False
        while data or has_more:
            if self._stream.eof:
                if not (self._is_gzip and _GZIP_MAGIC.startswith(data[:2])):
                    return  # browsers too ignore what trails the stream
                self._stream = zlib.decompressobj(zlib.MAX_WBITS | 32)
            piece = self._stream.decompress(data, _PIECE)
            data = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail
            has_more = len(piece) == _PIECE and not self._stream.eof
            yield piece

    @property
    def is_whole(self) -> bool:
        return self._stream.eof


class _Brotli:
    def __init__(self) -> None:
        self._stream = brotli.Decompressor()

    def expand(self, data: bytes) -> Iterator[bytes]:
        piece: bytes = self._stream.process(data, output_buffer_limit=_PIECE)
        yield piece
        while not self.is_whole and (piece or not self._stream.can_accept_more_data()):
            piece = self._stream.process(b"", output_buffer_limit=_PIECE)
            yield piece

    @property
    def is_whole(self) -> bool:
        return bool(self._stream.is_finished())


class _Zstd:
    """Zstandard, in any number of frames."""

    def __init__(self) -> None:
        self._zstd = importlib.import_module(_ZSTD)
        self._stream = self._zstd.ZstdDecompressor()

    def expand(self, data: bytes) -> Iterator[bytes]:
        while data or not (self._stream.eof or self._stream.needs_input):
            if self._stream.eof:
                self._stream = self._zstd.ZstdDecompressor()
            try:
                piece = self._stream.decompress(data, _PIECE)
            except self._zstd.ZstdError as error:
                raise zlib.error(error) from None
            data = self._stream.unused_data
            yield piece

    @property
    def is_whole(self) -> bool:
        return bool(self._stream.eof)


class _Unreadable:
    """A registered coding that we cannot undo."""

    is_whole = False

    def expand(self, data: bytes) -> Iterator[bytes]:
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


class _Spool:
    """A body in a temporary file that has no name, and so outlives no process."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def write(self, data: bytes) -> None:
        while data:
            data = data[self._file.write(data) :]

    def read(self) -> bytes:
        with self._lock:
            self._file.seek(0)
            return self._file.readall()


class _Spooled(FetchResponse):
    """A response whose body is read from disk whenever it is asked for, so a look keeps nothing."""

    spool: _Spool | None = None

    @property  # type: ignore[misc]
    def body(self) -> bytes | None:
        body: bytes | None = _BODY.__get__(self)
        if body is None and self.spool:
            return self.spool.read()
        return body

    @body.setter
    def body(self, body: bytes | None) -> None:
        self.spool = None
        _BODY.__set__(self, body)


_BODY = vars(FetchResponse)["body"]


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
        self._spool: _Spool | None = None
        self._disk_error: OSError | None = None
        self._size = 0
        self._decoded = [0] * len(self._decoders)
        self._is_corrupt = False
        self._has_data = False
        self.wanted = self._limit > 0
        self.wants_more = self.wanted or request.method == "HEAD" or _is_small(status, headers)

    def add(self, data: bytes) -> None:
        if not self.wanted:
            self._size += len(data)
            self.wants_more = self._size <= _WORTH_DRAINING
            return
        self._has_data = True
        try:
            self._decode(data, 0)
        except (zlib.error, brotli.error):
            self._is_corrupt = True
            self.wants_more = False
        except OSError as error:
            self._disk_error = error
            self.wants_more = False

    def _decode(self, data: bytes, layer: int) -> None:
        """Pass data through the decoders from this one on. None may give far past the limit."""
        if layer == len(self._decoders):
            self._keep(data)
            return
        for piece in self._decoders[layer].expand(data) if data else ():
            self._decoded[layer] += len(piece)
            self._decode(piece, layer + 1)
            if self._decoded[layer] > self._limit + _PIECE:
                self._cut()
            if not self.wants_more:
                return

    def _keep(self, data: bytes) -> None:
        room = self._limit - self._size
        if len(data) > room:
            data = data[:room]
            self._cut()
        self._size += len(data)
        if self._sink:
            self.wants_more &= self._sink.write(data)
            return
        self._chunks.append(data)
        if self._size > _MOST_IN_MEMORY:
            self._spool = self._spool or _Spool()
            self._spool.write(b"".join(self._chunks))
            self._chunks.clear()

    def _cut(self) -> None:
        self._response.truncated = True
        self.wants_more = False

    def finish(self, broke_off: bool) -> FetchResponse:
        response = self._response
        if self._disk_error:
            why = f"cannot write a temporary file: {self._disk_error.strerror}"
            raise FetchError("disk", why, fatal=True)
        if self._is_corrupt and not self._size:
            raise FetchError("protocol", self._decoding_problem(), retry=False)
        if not self.wanted:
            return response
        if self._spool:
            response = _Spooled(**asdict(response), spool=self._spool)
        else:
            response.body = b"".join(self._chunks)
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
