"""The files that a site's pages and stylesheets load, and what each answered."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

import msgspec
from msgspec import Struct

from sitewalk.extract.assets import BLOCKING, INVALID, is_loaded, is_stylesheet
from sitewalk.records import Link
from sitewalk.reports.facts import Facts
from sitewalk.reports.site import SiteModel
from sitewalk.store.parts import part_batches

STYLESHEET = "stylesheet"
SCRIPT = "script"
IMAGE = "image"
"""That of an `img`."""
EMBED = "embed"
OTHER = "other"
"""Such as a font, an icon, a video or a background."""
_KINDS = (STYLESHEET, SCRIPT, IMAGE, EMBED, OTHER)
"""A file with several uses is of the first of these, as a preloaded image is an image."""


class Resource(Struct, gc=False):
    """One file, however many pages load it."""

    url: str
    kind: str
    holders: list[str]
    """The URLs of the pages, stylesheets and modules that load it."""
    answer: Facts | None
    """At the end of its redirects. None if it was not requested."""
    blocks: list[str] | None = None
    """Those of `holders` that show nothing until this script has run."""


class _Asset(Struct, frozen=True, gc=False):
    """The fields of a stored asset that matter here."""

    url: str
    kind: str = "a"
    rel: str = ""
    marked: bool = False


_ASSETS = msgspec.json.Decoder(set[_Asset])


def resources(site: SiteModel) -> list[Resource]:
    """Return each file, those with the most holders first. Ask it through `site.kept`."""
    uses: dict[_Asset, list[str]] = {}
    for holder, assets in _assets_by_holder(site):
        for asset in assets:
            if holders := uses.get(asset):
                holders.append(holder)
            elif _kind_of(asset.kind, asset.rel) and not asset.marked and asset.url != INVALID:
                uses[asset] = [holder]
    by_url: dict[str, Resource] = {}
    for asset, holders in uses.items():
        kind = _kind_of(asset.kind, asset.rel) or OTHER
        resource = by_url.get(asset.url)
        if resource is None:
            resource = Resource(asset.url, kind, holders, site.last_answer(asset.url))
            by_url[asset.url] = resource
        else:
            resource.holders = list({*resource.holders, *holders})
            resource.kind = min(resource.kind, kind, key=_KINDS.index)
        if asset.rel == BLOCKING:
            resource.blocks = holders
    return sorted(by_url.values(), key=lambda each: (-len(each.holders), each.url))


def _assets_by_holder(site: SiteModel) -> Iterator[tuple[str, set[_Asset]]]:
    for seq, text in chain.from_iterable(part_batches(site.store, "assets")):
        holder = site.at(seq) or site.checked_at(seq)
        if holder and site.is_internal(holder.url):
            yield holder.url, _ASSETS.decode(text)


@lru_cache(maxsize=256)
def _kind_of(tag: str, rel: str) -> str | None:
    """Return None for what no browser loads, such as a canonical."""
    if not is_loaded(Link("", rel=rel, kind=tag)):
        return None
    if is_stylesheet(tag, rel):
        return STYLESHEET
    if tag == "script" or "modulepreload" in rel:
        return SCRIPT
    if tag in ("embed", "object"):
        return EMBED
    return IMAGE if tag == "img" else OTHER
