"""Cookie files in the Netscape format, as curl, wget and browser extensions write them."""

from __future__ import annotations

import re
from typing import NamedTuple

from sitewalk.config.userfiles import read_text
from sitewalk.errors import UsageError

_LINE = re.compile(
    r"(\S+)\s+(true|false)\s+(\S+)\s+(true|false)\s+(?:(-?\d{1,20})(?:\.\d*)?\s+|(?<=\t\t))"
    r"(\S+)(?:\s+(.*))?",
    re.I,
)


class SavedCookie(NamedTuple):
    domain: str
    subdomains: bool
    path: str
    secure: bool
    expires: int | None
    name: str
    value: str


def read_cookie_file(path: str) -> list[SavedCookie]:
    """Unlike `MozillaCookieJar`, this needs no magic first line, and no error shows a value."""
    cookies: list[SavedCookie] = []
    for number, raw in enumerate(read_text(path, "cookie file").split("\n"), 1):
        line = raw.strip().removeprefix("#HttpOnly_")
        if (
            not line
            or line.startswith("#")
            or (not cookies and re.match(r"(domain|host)\s", line, re.I))
        ):
            continue
        match = _LINE.fullmatch(line)
        if match is None:
            raise UsageError(
                f"{path}, line {number}: not a Netscape cookie. Expected seven fields: domain, "
                "subdomains (TRUE or FALSE), path, secure (TRUE or FALSE), expiry, name, value"
            )
        domain, subdomains, folder, secure, expires, name, value = match.groups("")
        flags = subdomains.upper() == "TRUE", secure.upper() == "TRUE"
        expiry = max(0, int(expires or 0)) or None
        cookies.append(
            SavedCookie(domain.lower().lstrip("."), flags[0], folder, flags[1], expiry, name, value)
        )
    return cookies
