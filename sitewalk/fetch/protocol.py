"""What a transport is: something that makes one request, and follows no redirect."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, Protocol

from msgspec import Struct, field

from sitewalk.errors import FetchError
from sitewalk.extract.media import is_readable
from sitewalk.headers import Headers
from sitewalk.standards.charsets import HTML_TYPES, media_type
from sitewalk.standards.set_cookie import SavedCookie
from sitewalk.standards.sitemaps import MAX_SITEMAP_BYTES

Want = Literal["html", "content", "all", "none"]
"""Which bodies are worth downloading. `html` is the media types that have a reader, and `content`
is all but the binaries that are known to be too large."""

_TEXT_MARKS = ("text/", "json", "xml", "javascript")
_SITEMAP_MARKS = ("text/plain", "xml", "gzip", "octet-stream")


class Visitor(Struct, array_like=True):
    """What a browser holds for a page's session as it opens the page."""

    session: int | None = None
    cookies: list[SavedCookie] = []
    """All those of the page's registered domain."""
    storage: dict[str, str] = {}
    """The localStorage of the page's origin."""
    forbidden: list[str] = []
    """The APIs that answer 401 even when the session is logged in."""
    only_reads: bool = False
    """The page's scripts may send nothing but GET, HEAD and OPTIONS."""


class FailedCall(Struct, array_like=True):
    """A page's request to its own site, which another try might mend."""

    url: str
    """Less its query, which may hold a token."""
    endpoint: str
    """The same for the calls that other pages make for the same purpose."""
    reason: str
    status: int | None = None
    wait: float | None = None
    """What its Retry-After asks for."""

    def __str__(self) -> str:
        return f"{self.url} failed ({self.reason})"


class Visit(Struct, array_like=True):
    """What came of a page's time in a browser, besides its HTML."""

    requests: int = 0
    cookies: list[tuple[str, str]] = []
    """Set-Cookie lines for the site's other hosts, each after the URL that it holds for."""
    warnings: list[str] = []
    unauthorized: list[str] = []
    """The APIs on the page's site that answered 401, less their queries."""
    failed_calls: list[FailedCall] = []
    pending_calls: list[FailedCall] = []
    """Those that had no answer yet when the page was read."""
    answered: list[str] = []
    """The endpoints on the page's site that gave it data."""
    was_shell: bool = False
    matched: list[str] = []
    """Those of the options `click` and `capture` that matched something."""
    no_sandbox: str | None = None
    """Why the browser ran without its sandbox, if it did."""
    loaded: list[str] = []
    """The URLs that the page asked for with a GET, and got."""

    @property
    def failure(self) -> str | None:
        return str(self.failed_calls[0]) if self.failed_calls else None


class Sink(Protocol):
    """Takes a body as it comes, in place of `FetchResponse.body`."""

    def limit(self, status: int, headers: Headers) -> int:
        """Return the most bytes to read, as `FetchRequest.body_limit` does."""

    def takes_coded(self, headers: Headers) -> bool:
        """Return whether it wants the bytes as they were sent, with any Content-Encoding."""

    def write(self, data: bytes) -> bool:
        """Take some of the body, and return whether it wants more."""


class FetchRequest(Struct, gc=False):
    """One request, and how much of its answer to read."""

    url: str
    """Already escaped: its path and query are sent byte for byte."""
    method: str = "GET"
    headers: dict[str, str] = field(default_factory=dict)
    """Cookies and credentials included. A transport keeps no cookies of its own."""
    body: bytes | None = None
    proxy: str | None = None
    timeout: float = 30.0
    """For the whole fetch, from the name lookup to the last byte."""
    max_body: int = 32 * 1024**2
    want: Want = "all"
    allow_private: bool = False
    maybe_sitemap: bool = False
    is_page: bool = True
    """False for robots.txt, sitemaps and link checks, which are never rendered."""
    visitor: Visitor | None = None
    sink: Sink | None = None
    """Only the built-in transports that use `Body` are given one."""
    inspection: str | None = None
    """Internal: JavaScript to run in the rendered page. Its value goes in `data["render"]`."""

    def body_limit(self, headers: Headers) -> int:
        """Return the most bytes to read, once decompressed, or 0 if the body is not wanted."""
        if self.want == "none" or self.method == "HEAD":
            return 0
        media = media_type(headers.get("content-type"))
        if media is None or media in HTML_TYPES:
            return self.max_body
        size = declared_size(headers) or 0
        has_sitemap_type = any(mark in media for mark in _SITEMAP_MARKS)
        if self.maybe_sitemap and has_sitemap_type and size <= MAX_SITEMAP_BYTES:
            return max(self.max_body, MAX_SITEMAP_BYTES)
        if self.want == "all" or is_readable(media, self.url, fits=size <= self.max_body):
            return self.max_body
        if self.want == "html":
            return 0
        is_text = any(mark in media for mark in _TEXT_MARKS)
        return self.max_body if is_text or size <= self.max_body else 0


class FetchResponse(Struct):
    """One answer, with as much of its body as was wanted."""

    status: int
    headers: Headers = field(default_factory=Headers)
    """A plain mapping or a list of pairs will do."""
    body: bytes | None = None
    """Decompressed. None when it was not downloaded."""
    truncated: bool = False
    """The body reached the limit, and the rest was left."""
    incomplete: bool = False
    """The body broke off. The fetch is retried, and the last try is kept."""
    data: dict[str, Any] = field(default_factory=dict)
    """Anything that the transport wants in the page's `data`."""
    seconds: float | None = None
    """How long the server took, if the fetch also did other work, such as rendering."""
    visit: Visit | None = None
    is_shell: bool | None = None
    """Whether it was empty as it came, if a layer has looked."""
    unrendered: str | None = None
    """For a shell: what keeps a browser from rendering it."""

    def __post_init__(self) -> None:
        if not isinstance(self.headers, Headers):
            self.headers = Headers(self.headers)

    @property
    def has_routes(self) -> bool:
        """Whether rendering showed an app whose pages are routes such as `#/a`."""
        render = self.data.get("render")
        return isinstance(render, dict) and bool(render.get("routes"))


class Transport(Protocol):
    """Makes one request. Pass one as `transport=`, or register it in a plug-in.

    Each consumer gets a copy, and calls it from many threads at once.
    A `close()` method, if there is one, is called when the consumer ends.
    """

    def fetch(self, request: FetchRequest) -> FetchResponse:
        """Return whatever the server answered, or raise FetchError if it did not."""


Done = Callable[[FetchResponse | FetchError], None]
Start = Callable[[FetchRequest, Done], None]


class Driver(Protocol):
    """Runs many fetches at once for a consumer. `Threaded` makes one of any transport."""

    def start(self, request: FetchRequest, done: Done) -> None:
        """Return at once, and call `done` exactly once, from any thread."""

    def close(self) -> None: ...


def declared_size(headers: Headers) -> int | None:
    length = headers.get("content-length") or ""
    if length.isascii() and length.isdigit() and len(length) < 19:
        return int(length)
    return None


def timed_out(request: FetchRequest) -> FetchError:
    return FetchError("timeout", f"no complete answer within {request.timeout:g}s")
