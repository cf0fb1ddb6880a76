"""Base URLs: where a folder is served, or the sub-path that a site lives under."""

from __future__ import annotations

import re
from collections.abc import Container

from sitewalk.standards.urls import host_of, origin_of, resolve_url, target_of, uniform_escapes

_STAND_IN = re.compile(r"https://folder\d*\.invalid/")
_ABOVE = "https://folder.invalid/%00/"


def stand_in(number: int) -> str:
    """Return the base of a folder that was given none. No real host ends in `.invalid`."""
    return f"https://folder{number if number > 1 else ''}.invalid/"


def is_stand_in(url: str) -> bool:
    return bool(_STAND_IN.match(url))


def path_under(base: str, url: str) -> str | None:
    """Return the rest of a URL's path, by either scheme, or None if it is not under the base."""
    if url.startswith(base):
        return url[len(base) :].partition("?")[0]
    if host_of(url) != host_of(base):
        return None
    path = uniform_escapes(target_of(url).partition("?")[0])
    prefix = uniform_escapes(target_of(base).partition("?")[0])
    return path[len(prefix) :] if f"{path}/".startswith(prefix) else None


def climbs_out(url: str, href: str) -> bool:
    """Say whether a relative link has more `..` than its page has folders."""
    if href.count("..") <= url.partition("?")[0].count("/") - 3:
        return False
    if ":" in href.partition("/")[0] or href.lstrip().startswith(("/", "\\")):
        return False
    return not (resolve_url(_ABOVE + target_of(url)[1:], href) or _ABOVE).startswith(_ABOVE)


def sitemap_beside(seed: str) -> str:
    """Return where a site that lives at the seed would keep its sitemap."""
    path = target_of(seed).partition("?")[0]
    folder, _, name = path.rpartition("/")
    is_file = bool(re.search(r"\.[A-Za-z]\w*$", name))
    return f"{origin_of(seed)}{folder if is_file else path.rstrip('/')}/sitemap.xml"


def is_guessed_sitemap(url: str, parent: str | None, beside_seeds: Container[str]) -> bool:
    """Say whether a sitemap was only tried at a site's root or beside a seed, and never listed."""
    return parent is None and (target_of(url) == "/sitemap.xml" or url in beside_seeds)
