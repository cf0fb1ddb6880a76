"""Cookie files in the Netscape format, as curl, wget and browser extensions write them."""

from __future__ import annotations

import re

from sitewalk.errors import UsageError
from sitewalk.inputs.text import read_text
from sitewalk.standards.set_cookie import SavedCookie

_FIELDS = re.compile(
    r"(\S+?)(?::\d+)?\t(true|false)\t([^\t]+)\t(true|false)\t(?:(-?\d{1,20})(?:\.\d*)?)?"
    r"\t([^\t]+)(?:\t(.*))?",
    re.I,
)
"""wget writes a port after the domain, though cookies are shared by all of a host's ports."""
_HEADER_ROW = re.compile(r"(domain|host)\s", re.I)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_HTTP_ONLY = "#HttpOnly_"


def read_cookie_file(path: str) -> list[SavedCookie]:
    cookies = parse_cookie_file(read_text(path, "cookie file"), path)
    if not cookies:
        raise UsageError(f"the cookie file {path} has no cookies")
    return cookies


def parse_cookie_file(text: str, path: str) -> list[SavedCookie]:
    """Parse the cookies. Unlike `MozillaCookieJar`, it needs no first line and shows no value."""
    cookies: list[SavedCookie] = []
    for number, raw in enumerate(text.split("\n"), 1):
        http_only = raw.lstrip().startswith(_HTTP_ONLY)
        line = raw.strip().removeprefix(_HTTP_ONLY)
        if not line or line.startswith("#"):
            continue
        if not cookies and _HEADER_ROW.match(line):
            continue
        cookie = _parse_line(line, http_only)
        if cookie is None:
            raise UsageError(
                f"{path}, line {number}: not a Netscape cookie. Expected seven fields: domain, "
                "subdomains (TRUE or FALSE), path, secure (TRUE or FALSE), expiry, name, value"
            )
        cookies.append(cookie)
    return cookies


def _parse_line(line: str, http_only: bool) -> SavedCookie | None:
    if _CONTROL.search(line):
        return None
    # An editor may have turned the tabs into spaces, or lined the fields up with more.
    with_tabs = "\t".join(re.split("[ \t]+", line, maxsplit=6))
    match = _FIELDS.fullmatch(line) or _FIELDS.fullmatch(with_tabs)
    if match is None:
        return None
    domain, subdomains, path, secure, expires, name, value = map(str.strip, match.groups(""))
    expiry = int(expires or 0)
    return SavedCookie(
        domain=domain.lower().lstrip("."),
        subdomains=subdomains.upper() == "TRUE",
        path=path,
        secure=secure.upper() == "TRUE",
        expires=expiry if expiry > 0 else None,
        name=name,
        value=value,
        http_only=http_only,
    )
