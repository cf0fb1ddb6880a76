"""Stylesheets: the one kind of asset whose body is read, for the assets that it names in turn.

A stylesheet is an ordinary check whose extras say so. They stay with it through redirects and
resumes, and name the site that loads it: another site's stylesheet is checked, not read.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from sitewalk.extract.assets import INVALID, css_assets
from sitewalk.extract.resolver import Resolver
from sitewalk.records import Link
from sitewalk.standards.charsets import declared_charset, media_type
from sitewalk.standards.css import css_urls, decode_css
from sitewalk.standards.domains import site_of
from sitewalk.standards.urls import hostname_of
from sitewalk.tasks import Extras, Found

MAX_NESTING = 8
"""The longest chain of stylesheets that is read, the page's own included."""


def is_stylesheet(kind: str, rel: str) -> bool:
    return kind in ("link", "css") and "stylesheet" in rel.split()


def as_stylesheet(check: Found, holder: str, nesting: int = 1) -> Found:
    """`holder` is the URL of what loads it."""
    mark = {"stylesheet_of": hostname_of(holder), "nesting": nesting}
    return replace(check, extras=Extras(user_data=mark))


def nesting_of(url: str, extras: Extras | None) -> int:
    """Of a check: 1 for a page's stylesheet, 2 for what that imports, and 0 if it is not read."""
    mark = extras.user_data if extras else {}
    holder, hostname = mark.get("stylesheet_of"), hostname_of(url)
    is_own = holder and (holder == hostname or site_of(holder) == site_of(hostname))
    return mark["nesting"] if is_own and mark["nesting"] <= MAX_NESTING else 0


def asset_checks(
    checks: Callable[[Iterable[str]], list[Found]],
    holder: str,
    assets: Sequence[Link],
    nesting: int = 1,
) -> list[Found]:
    """The stylesheets come first, since of two checks of one URL the first is kept."""
    valid = [each for each in assets if each.url != INVALID]
    sheets = checks(each.url for each in valid if is_stylesheet(each.kind, each.rel))
    others = checks(each.url for each in valid if not is_stylesheet(each.kind, each.rel))
    return [as_stylesheet(each, holder, nesting) for each in sheets] + others


def stylesheet_assets(url: str, body: bytes, content_type: str | None) -> list[Link]:
    """Browsers apply nothing that has another type, such as an error page that answers 200."""
    if media_type(content_type) not in (None, "text/css"):
        return []
    css = decode_css(body, declared_charset(content_type))
    return list(css_assets(css_urls(css), Resolver(url)))
