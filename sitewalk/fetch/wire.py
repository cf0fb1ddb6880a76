"""A request's headers as they are sent, and the errors that read the same on every transport."""

from __future__ import annotations

from contextlib import suppress

from sitewalk.errors import FetchError
from sitewalk.fetch.bodies import ACCEPT_ENCODING
from sitewalk.fetch.protocol import FetchRequest
from sitewalk.safetext import redact
from sitewalk.standards.urls import host_of

MAX_HEADER_BYTES = 256 * 1024


def request_headers(request: FetchRequest) -> dict[str, bytes]:
    """The request's own, with what we can decompress and the true length of its body."""
    headers = {"Accept-Encoding": ACCEPT_ENCODING.encode()}
    for name, value in request.headers.items():
        lower = name.lower()
        if lower == "accept-encoding":
            headers.pop("Accept-Encoding", None)
        if lower not in ("content-length", "transfer-encoding"):
            headers[name] = value.encode() if value.isascii() else _encoded(lower, value)
    if request.body is not None or request.method in ("POST", "PUT", "PATCH"):
        headers["Content-Length"] = b"%d" % len(request.body or b"")
    return headers


def _encoded(name: str, value: str) -> bytes:
    """A cookie goes back as the bytes that came. What a user typed goes as UTF-8."""
    with suppress(UnicodeEncodeError):
        if name == "cookie":
            return value.encode("latin-1")
    return value.encode("utf-8", "replace")


def unreachable(request: FetchRequest, reason: str) -> FetchError:
    if request.proxy:
        return FetchError("proxy", f"cannot connect through {redact(request.proxy)}: {reason}")
    return FetchError("connect", f"cannot connect to {host_of(request.url)}: {reason}")


def tunnel_refused(proxy: str, answer: str) -> FetchError:
    """`answer` starts with the proxy's status."""
    return FetchError("proxy", f"{redact(proxy)} answered {answer}", retry=answer[:1] != "4")


def headers_too_large() -> FetchError:
    return FetchError("protocol", "the headers are larger than 256 KiB", retry=False)


def headers_cut_short() -> FetchError:
    return FetchError("connection", "the connection closed in the middle of the headers")
