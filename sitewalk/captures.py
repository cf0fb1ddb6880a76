"""A response as an archive or a cache keeps it, and the record of a downloaded file."""

from __future__ import annotations

import zlib
from hashlib import blake2b, sha256
from typing import Protocol

import msgspec
from msgspec import Struct

from sitewalk.errors import StoreError
from sitewalk.headers import Headers
from sitewalk.standards.urls import UrlRules

_NEVER_KEPT = ("set-cookie", "set-cookie2", "authorization", "proxy-authorization")
_OF_THE_BODY = ("content-length", "content-encoding", "transfer-encoding", "content-range")
_VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_LARGE = 1024**2
_AS_WRITTEN = UrlRules(keep_params=True)

RENDERED = "rendered"
LOGIN = "login"
"""Words of a capture's `variant`. `login` is a step of logging in, which gives out cookies."""


class Capture(Struct, array_like=True, gc=False):
    """One response, and the request for it, with no credentials."""

    url: str
    method: str
    status: int
    headers: str
    """JSON pairs, as `request_headers` is."""
    fetched_at: str
    elapsed_ms: int = 0
    digest: bytes | None = None
    """The SHA-256 of the body, or None if that was not kept."""
    size: int | None = None
    truncated: bool = False
    data: str | None = None
    """JSON: what the transport added to the page's `data`."""
    variant: str = ""
    """Words for what shaped the response besides its key, such as rendering."""
    request_headers: str = "[]"
    request_body: bytes | None = None
    key: bytes = b""
    id: int = 0
    packed: bytes | None = None
    """The body, compressed. It is read from a store only when it is needed."""
    path: str | None = None
    """The file that holds a large body, on its way into an archive."""

    def keep_file(self, path: str, file: SavedFile) -> None:
        self.digest = bytes.fromhex(file.sha256)
        self.size = file.size
        self.path = path

    def pack(self, body: bytes, level: int = 6) -> None:
        self.digest = sha256(body).digest()
        self.size = len(body)
        if len(body) > _LARGE and not _compresses(body):
            level = 0
        self.packed = zlib.compress(body, level)

    def body(self) -> bytes | None:
        if self.packed is None:
            return None
        try:
            return zlib.decompress(self.packed)
        except zlib.error:
            raise StoreError(f"the stored body of {self.url} is damaged") from None

    def response_headers(self) -> Headers:
        return Headers(msgspec.json.decode(self.headers, type=list[tuple[str, str]]))


def _compresses(body: bytes) -> bool:
    """Judge by a sample. Compressing a photo or a zip costs seconds, and saves nothing."""
    middle = len(body) // 2
    sample = body[middle : middle + 64 * 1024]
    return len(zlib.compress(sample, 1)) < 0.95 * len(sample)


class ResponseSource(Protocol):
    """Somewhere to look responses up."""

    def find(self, key: bytes) -> list[Capture]:
        """Return the responses to a request, the newest first, without their bodies."""

    def load(self, capture: Capture) -> Capture:
        """Return the response with its body."""


class ResponseCache(ResponseSource, Protocol):
    """What `--cache` names. It finds only what it held when it was opened."""

    def add(self, capture: Capture) -> None: ...

    def commit(self) -> None: ...


class SavedFile(Struct, frozen=True, gc=False):
    """A file that a crawl downloaded."""

    url: str
    path: str
    """Relative to the `files` folder, with forward slashes."""
    size: int
    sha256: str


def request_key(url: str, method: str = "GET", body: bytes = b"") -> bytes:
    """Compute the key of a response. A GET can answer a HEAD, so the two share one."""
    if method == "HEAD":
        method = "GET"
    line = f"{method} {_AS_WRITTEN.key(url)}\n"
    return blake2b(line.encode() + body, digest_size=16).digest()


def kept_headers(headers: Headers) -> str:
    """Encode headers as JSON pairs, less the credentials."""
    pairs = [pair for pair in headers.pairs if pair[0].lower() not in _NEVER_KEPT]
    return msgspec.json.encode(pairs).decode()


def conditions_for(headers: Headers) -> dict[str, str]:
    """Build the request headers that ask whether a response has changed."""
    values = {ask: headers.get(name) for name, ask in _VALIDATORS.items()}
    return {
        ask: value
        for ask, value in values.items()
        if value and value.isascii() and value.isprintable()
    }


def renewed(stored: Headers, not_modified: Headers) -> Headers:
    """Update stored headers from a 304 (RFC 9111, 3.2). Those that describe the bytes stay."""
    fixed = (*_OF_THE_BODY, "content-type")  # some servers put their default type on every 304
    new = Headers(pair for pair in not_modified.pairs if pair[0].lower() not in fixed)
    return Headers([pair for pair in stored.pairs if pair[0] not in new] + new.pairs)
