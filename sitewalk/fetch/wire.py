"""What the transports share: request headers, trusted certificates and the wording of errors."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import FetchError, UsageError
from sitewalk.fetch.bodies import ACCEPT_ENCODING
from sitewalk.fetch.protocol import FetchRequest
from sitewalk.safetext import redact
from sitewalk.standards.urls import host_of

if TYPE_CHECKING:
    import ssl

MAX_HEADER_BYTES = 256 * 1024


def request_headers(request: FetchRequest) -> dict[str, bytes]:
    """Return the headers to send: the request's, Accept-Encoding and its body's true length."""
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
    """Encode a header's value: a cookie as the bytes that came, and anything else as UTF-8."""
    if name == "cookie":
        with suppress(UnicodeEncodeError):
            return value.encode("latin-1")
    return value.encode("utf-8", "replace")


def unreachable(request: FetchRequest, reason: str) -> FetchError:
    if request.proxy:
        return FetchError("proxy", f"cannot connect through {redact(request.proxy)}: {reason}")
    return FetchError("connect", f"cannot connect to {host_of(request.url)}: {reason}")


def tunnel_refused(proxy: str, answer: str) -> FetchError:
    """Return the error for a refused CONNECT. `answer` starts with the proxy's status."""
    return FetchError("proxy", f"{redact(proxy)} answered {answer}", retry=answer[:1] != "4")


def headers_too_large() -> FetchError:
    return FetchError("protocol", "the headers are larger than 256 KiB", retry=False)


def headers_cut_short() -> FetchError:
    return FetchError("connection", "the connection closed in the middle of the headers")


def ca_bundle(options: FetchOptions) -> str:
    """Return the file of trusted authorities: `--ca-file`, a usual variable's, or certifi's."""
    if options.ca_file:
        return options.ca_file
    for variable in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"):
        path = os.environ.get(variable)
        if path and os.path.isfile(path):
            return path
    import certifi

    return certifi.where()


def tls_context(options: FetchOptions) -> ssl.SSLContext:
    """Return the context of these options. Callers share it, so they must not change it."""
    if options.insecure:
        return _tls_context(None, None)
    path = ca_bundle(options)
    modified_at = os.path.getmtime(path) if os.path.isfile(path) else None
    return _tls_context(path, modified_at)


@lru_cache(maxsize=4)
def _tls_context(path: str | None, modified_at: float | None) -> ssl.SSLContext:
    """Load the authorities once in a process, since that takes longer than a whole small crawl."""
    import ssl  # slow to import, and curl has its own

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if path is None:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        return context
    try:
        context.load_verify_locations(path)
    except OSError as error:
        reason = error.strerror
        if isinstance(error, ssl.SSLError):
            reason = "it holds no PEM certificate"
        raise UsageError(f"cannot use the CA file {path}: {reason}") from None
    return context


def untrusted(reason: str) -> FetchError:
    advice = "trust it with --ca-file, or skip the check with --insecure"
    return FetchError(
        "tls", f"certificate not trusted: {reason.rstrip('.')}; {advice}", retry=False
    )
