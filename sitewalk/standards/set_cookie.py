"""The Set-Cookie header as browsers read it: RFC 6265bis, sections 5.1, 5.6 and 5.7."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sitewalk.standards.addresses import is_address
from sitewalk.standards.domains import site_of
from sitewalk.standards.urls import hostname_of, target_of

MAX_COOKIE_BYTES = 4096
_MAX_ATTRIBUTE = 1024
_LONGEST_LIFE = 400 * 86400
_BLANKS = " \t"  # and not the no-break space, which is the last byte of `à` in UTF-8
_CONTROLS = re.compile("[\x00-\x08\x0a-\x1f\x7f]")
_DATE_TOKEN = re.compile("[^\t -/;-@[-`{-~]+")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE_PARTS = {
    "time": re.compile(r"(\d\d?):(\d\d?):(\d\d?)(?!\d)", re.A),
    "day": re.compile(r"\d\d?(?!\d)", re.A),
    "month": re.compile("|".join(_MONTHS), re.I | re.A),
    "year": re.compile(r"\d{2,4}(?!\d)", re.A),
}


class SavedCookie(NamedTuple):
    """A cookie, with the fields of a Netscape cookie file."""

    domain: str
    subdomains: bool
    path: str
    secure: bool
    expires: int | None
    name: str
    value: str
    http_only: bool = False


def parse_set_cookie(line: str, url: str, now: float) -> SavedCookie | None:
    """Return the cookie, or None if a browser ignores it. One that deletes has expired."""
    pair, *rest = line.split(";")
    name, value = pair.split("=", 1) if "=" in pair else ("", pair)
    name = name.strip(_BLANKS)
    value = value.strip(_BLANKS)
    if _CONTROLS.search(line) or not 0 < len(name) + len(value) <= MAX_COOKIE_BYTES:
        return None
    attributes = _attributes(rest, now)
    host = hostname_of(url)
    domain = attributes.get("domain", "")
    if domain and not (domain_matches(host, domain) and site_of(domain) == site_of(host)):
        return None
    path = attributes.get("path", "")
    if not path.startswith("/"):
        path = target_of(url).partition("?")[0].rpartition("/")[0] or "/"
    expires = attributes.get("max-age", attributes.get("expires"))
    if expires is not None:
        expires = int(min(expires, now + _LONGEST_LIFE))
    secure = "secure" in attributes
    subdomains = bool(domain) and not is_address(host)
    prefix = (name or value).lower()
    if secure and not is_secure(url):
        return None
    if prefix.startswith(("__secure-", "__host-")) and not (name and secure):
        return None
    if prefix.startswith("__host-") and (domain or attributes.get("path") != "/"):
        return None
    return SavedCookie(
        domain or host, subdomains, path, secure, expires, name, value, "httponly" in attributes
    )


def domain_matches(host: str, domain: str) -> bool:
    return host == domain or (host.endswith("." + domain) and not is_address(host))


def path_matches(path: str, prefix: str) -> bool:
    return path == prefix or path.startswith(prefix.removesuffix("/") + "/")


def is_secure(url: str) -> bool:
    """Say whether a URL may have secure cookies. As in browsers, loopback may."""
    host = hostname_of(url)
    is_loopback = host == "::1" or (host.startswith("127.") and is_address(host))
    return url.startswith("https:") or is_loopback or domain_matches(host, "localhost")


def _attributes(parts: list[str], now: float) -> dict[str, Any]:
    """Return the last valid value of each, with both kinds of expiry as Unix times."""
    attributes: dict[str, Any] = {}
    for part in parts:
        name, _, value = (each.strip(_BLANKS) for each in part.partition("="))
        name = name.lower()
        if len(value) > _MAX_ATTRIBUTE:
            continue
        if name == "max-age":
            if re.fullmatch("-?[0-9]+", value):
                attributes[name] = int(now) + int(value)
        elif name == "expires":
            if (moment := _date(value)) is not None:
                attributes[name] = moment
        elif name == "domain":
            attributes[name] = value.removeprefix(".").lower()
        else:
            attributes[name] = value
    return attributes


def _date(text: str) -> float | None:
    found: dict[str, re.Match[str]] = {}
    for token in _DATE_TOKEN.findall(text):
        for part, pattern in _DATE_PARTS.items():
            if part not in found and (match := pattern.match(token)):
                found[part] = match
                break
    try:
        year = int(found["year"][0])
        month = _MONTHS.index(found["month"][0].lower()) + 1
        if year < 70:
            year += 2000
        elif year < 100:
            year += 1900
        hour, minute, second = map(int, found["time"].groups())
        moment = datetime(year, month, int(found["day"][0]), hour, minute, second, tzinfo=UTC)
    except (KeyError, ValueError):
        return None
    return moment.timestamp() if year > 1600 else None
