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


def read_cookie_file(path: str) -> list[SavedCookie]:
    cookies = parse_cookie_file(read_text(path, "cookie file"), path)
    if not cookies:
        raise UsageError(f"the cookie file {path} has no cookies")
    return cookies


def parse_cookie_file(text: str, path: str) -> list[SavedCookie]:
    """Unlike `MozillaCookieJar`, this needs no magic first line, and no error shows a value."""
    cookies: list[SavedCookie] = []
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw.strip().removeprefix("#HttpOnly_")
        if (
            not line
            or line.startswith("#")
            or (not cookies and re.match(r"(domain|host)\s", line, re.I))
        ):
            continue
        # An editor may have turned the tabs into spaces, or lined the fields up with more.
        match = _FIELDS.fullmatch(line) or _FIELDS.fullmatch(
            "\t".join(re.split("[ \t]+", line, maxsplit=6))
        )
        if match is None or re.search(r"[\x00-\x08\x0a-\x1f\x7f]", line):
            raise UsageError(
                f"{path}, line {number}: not a Netscape cookie. Expected seven fields: domain, "
                "subdomains (TRUE or FALSE), path, secure (TRUE or FALSE), expiry, name, value"
            )
        domain, subdomains, folder, secure, expires, name, value = map(str.strip, match.groups(""))
        flags = subdomains.upper() == "TRUE", secure.upper() == "TRUE"
        http_only = raw.lstrip().startswith("#HttpOnly_")
        expiry = max(0, int(expires or 0)) or None
        cookies.append(
            SavedCookie(
                domain.lower().lstrip("."),
                flags[0],
                folder,
                flags[1],
                expiry,
                name,
                value,
                http_only,
            )
        )
    return cookies
