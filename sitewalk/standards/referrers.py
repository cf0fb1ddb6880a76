"""The `Referer` header, by the browsers' default policy: `strict-origin-when-cross-origin`."""

from __future__ import annotations

from sitewalk.standards.urls import origin_of, target_of, without_route

_MAX_REFERRER = 4096


def referrer_for(page: str, target: str) -> str | None:
    """Return what a request for `target` says of the page that led to it."""
    if page.startswith("https:") and not target.startswith("https:"):
        return None
    origin = origin_of(page)
    if origin != origin_of(target) or len(page) > _MAX_REFERRER:
        return origin + "/"
    return origin + target_of(without_route(page))
