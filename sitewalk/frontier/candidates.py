"""Turning links and requests into what the frontier takes: a URL to fetch and its fingerprint."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from hashlib import blake2b

from msgspec.structs import replace

from sitewalk.errors import UsageError
from sitewalk.extract.assets import is_loaded, split_stylesheets
from sitewalk.headers import TOKEN, checked_header
from sitewalk.jsonable import plain
from sitewalk.ranks import as_priority
from sitewalk.records import Link, Request
from sitewalk.sessions.credentials import without_passwords
from sitewalk.standards.patterns import Patterns
from sitewalk.standards.urls import UrlRules, fingerprint, hostname_of
from sitewalk.tasks import KINDS, Extras, Found, Kind, Via, kind_of_check

_CACHE_SIZE = 16384
_MAX_CACHED_URL = 512
_PLAIN = Extras()
_ASSET = Extras(any_host=True)


class Candidates:
    """Cleans URLs and takes their fingerprints."""

    def __init__(self, rules: UrlRules, download: Sequence[str] = ()) -> None:
        """A page whose URL matches a `download` pattern is a file instead."""
        self.rules = rules
        self._is_file = Patterns(download).match if download else None
        self._links: dict[str, Found] = {}

    def links(self, urls: Iterable[str], followed: Container[str] | None = None) -> list[Found]:
        """Links to pages. With `followed`, those that are not in it are marked nofollow."""
        if followed is None:
            known = self._links.get
            return [known(url) or self._link(url) for url in urls]
        return [replace(self.links([url])[0], nofollow=url not in followed) for url in urls]

    def checks(self, urls: Iterable[str]) -> list[Found]:
        return [self.url(url, "link", "check") for url in dict.fromkeys(urls)]

    def stylesheet(self, url: str, via: Via, holder: str, nesting: int = 1) -> Found:
        """`holder` is the URL of what loads it."""
        extras = Extras(loaded_by=hostname_of(holder), nesting=nesting, any_host=True)
        return replace(self.url(url, via, kind_of_check(url, extras)), extras=extras)

    def assets(self, holder: str, assets: Sequence[Link], nesting: int = 1) -> list[Found]:
        """The stylesheets come first, since of two checks of one URL the first is kept."""
        sheets, others = split_stylesheets(assets)
        founds = [self.stylesheet(url, "link", holder, nesting) for url in sheets]
        files = {each.url for each in assets if is_loaded(each) or each.kind == "meta"}
        for url, found in zip(others, self.checks(others), strict=True):
            founds.append(replace(found, extras=_ASSET) if url in files else found)
        return founds

    def _link(self, url: str) -> Found:
        """Most links repeat from page to page, so they are cached."""
        found = self.url(url, "link")
        if len(self._links) >= _CACHE_SIZE:
            self._links.clear()
        if len(url) <= _MAX_CACHED_URL:
            self._links[url] = found
        return found

    def url(self, url: str, via: Via, kind: Kind = "page") -> Found:
        if self._is_file and kind == "page" and self._is_file(url):
            kind = "download"
        key = self.rules.fingerprint(url, KINDS[kind].stored_as)
        return Found(key, self.rules.clean(url), via, kind)

    def request(self, url: str, request: Request, via: Via) -> Found:
        """`url` is the request's own, resolved."""
        extras = extras_of(request)
        priority = as_priority(request.priority)
        if request.key is not None:
            key = f"key {request.key}"
        elif extras and (extras.method != "GET" or extras.body):
            body = blake2b(without_passwords(extras.body or b"")).hexdigest()
            key = f"{extras.method} {self.rules.key(url)} {body}"
        else:
            return replace(self.url(url, via), extras=extras, priority=priority)
        return Found(
            fingerprint(key), self.rules.clean(url), via, "page", extras, priority=priority
        )


def extras_of(request: Request) -> Extras | None:
    """The request's fields, checked now, while the traceback still points at whoever made it."""
    if not isinstance(request.method, str) or not TOKEN.fullmatch(request.method):
        raise UsageError(f"{request.method!r} is not an HTTP method")
    if not isinstance(request.body, bytes | str | None):
        raise UsageError("a request's body is bytes or text: see Request.form and Request.json")
    if not isinstance(request.label, str | None):
        raise UsageError(f"a label is text, not {type(request.label).__name__}")
    try:
        user_data = plain(dict(request.user_data or {}))
    except (TypeError, ValueError) as error:
        raise UsageError(f"user_data must be a mapping that JSON can hold: {error}") from None
    try:
        as_priority(request.priority)
    except ValueError as error:
        raise UsageError(str(error)) from None
    method = request.method.upper()
    extras = Extras(
        method,
        dict(checked_header(*pair) for pair in (request.headers or {}).items()),
        request.body.encode() if isinstance(request.body, str) else request.body,
        plain(request.label),
        user_data,
        bool(request.front),
        request.key is not None or method != "GET" or bool(request.body),
    )
    return None if extras == _PLAIN else extras
