"""Which secrets go with which request. They live in the producer's memory and are never stored."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Mapping
from urllib.parse import unquote

from msgspec.structs import replace

from sitewalk.headers import SECRET_HEADER, merged
from sitewalk.standards.urls import origin_of
from sitewalk.tasks import Extras, Found, Task

_SECRET_FIELD = re.compile(
    rb"""((?<![a-z])pass|passw(?:or)?d|pwd|secret|api_?key)((?:%5D|\])?=[^&]*|"\s*:\s*"(?:[^"\\]|\\.)*+")""",
    re.I,
)
_BODY = "password"


def without_passwords(body: bytes) -> bytes:
    """Remove the passwords from a form or JSON body, so that not even their hash is stored."""
    return _SECRET_FIELD.sub(rb"\1", body)


def basic_auth(credentials: str) -> dict[str, str]:
    return {"Authorization": "Basic " + b64encode(credentials.encode()).decode()}


def userinfo_of(url: str) -> str | None:
    """Return the `user:password` in a resolved URL."""
    userinfo, at, _ = url.split("/", 3)[2].rpartition("@")
    if not at:
        return None
    if ":" not in userinfo:
        userinfo += ":"
    return unquote(userinfo)


class Credentials:
    """Holds secrets in memory, and gives each only to the origin that it is for."""

    def __init__(self, headers: Mapping[str, str], auth: str | None) -> None:
        self._shared = merged(basic_auth(auth) if auth else {}, headers)
        self._by_origin: dict[str, dict[str, str]] = {}
        self._by_request: dict[bytes, Extras] = {}
        self._latest: dict[tuple[str, str], str] = {}

    def trust(self, origin: str, userinfo: str | None = None) -> None:
        """Let a seed's origin have the crawl's headers, and the same host over https too."""
        origins = {origin, origin.replace("http:", "https:", 1)}
        for each in origins:
            if userinfo:
                self._by_origin[each] = merged(self._shared, basic_auth(userinfo))
            elif self._shared:
                self._by_origin.setdefault(each, self._shared)

    def headers_for(self, url: str) -> Mapping[str, str]:
        if not self._by_origin:
            return {}
        return self._by_origin.get(origin_of(url), {})

    def withhold(self, found: Found) -> Found:
        """Keep a request's secrets here, and give back the part that may be stored."""
        extras = found.extras
        if extras is None:
            return found
        names = [name for name in extras.headers if SECRET_HEADER.search(name)]
        has_password = bool(extras.body and _SECRET_FIELD.search(extras.body))
        if not names and not has_password:
            return found
        self._by_request.setdefault(found.fingerprint, extras)
        origin = origin_of(found.url)
        self._latest.update({(origin, name.lower()): extras.headers[name] for name in names})
        headers = {name: value for name, value in extras.headers.items() if name not in names}
        stored = replace(extras, headers=headers, withheld=tuple(names))
        if has_password:
            stored = replace(stored, body=None, withheld=(*names, _BODY))
        return replace(found, extras=stored)

    def restore(self, task: Task) -> Extras | None:
        """Put a request's secrets back. Any that ended with an earlier run stay in `withheld`."""
        extras = task.extras
        if extras is None or not extras.withheld:
            return extras
        if task.fingerprint in self._by_request:
            return self._by_request[task.fingerprint]
        shared = {name.lower(): value for name, value in self.headers_for(task.url).items()}
        origin = origin_of(task.url)
        known = {}
        for name in extras.withheld:
            value = self._latest.get((origin, name.lower())) or shared.get(name.lower())
            if value:
                known[name] = value
        missing = tuple(name for name in extras.withheld if name not in known)
        return replace(extras, headers={**extras.headers, **known}, withheld=missing)

    def forget(self, fingerprint: bytes) -> None:
        self._by_request.pop(fingerprint, None)
