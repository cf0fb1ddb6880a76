"""What tells the pages of records from a site's other pages."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from posixpath import commonpath, dirname
from urllib.parse import parse_qsl, unquote, urlsplit

from msgspec.structs import replace
from turbohtml import Node

from sitewalk.extract.template import Templates, signature
from sitewalk.recipes.listings import with_required
from sitewalk.recipes.locators import Scope
from sitewalk.recipes.recipe import Field, Part
from sitewalk.recipes.records import read_detail, read_fields
from sitewalk.recipes.selectors import ancestors_within, simple_selectors
from sitewalk.recipes.spots import Page, common_ancestor
from sitewalk.standards.urls import target_of


def peers_of(page: Page, pages: Sequence[Page]) -> list[Page]:
    """Return the other pages that have a page's template."""
    own = signature(page.document)
    return [each for each in pages if each is not page and _is_alike(own, each)]


def _is_alike(own: str, page: Page) -> bool:
    templates = Templates()
    return templates.of(own) == templates.of(signature(page.document))


def query_names(url: str) -> frozenset[str]:
    return frozenset(name for name, _ in parse_qsl(urlsplit(url).query, keep_blank_values=True))


def without_views(pages: Sequence[Page]) -> list[Page]:
    """Leave out pages whose URLs add rare parameters, as those of print views and revisions do."""
    counts = Counter(query_names(page.url) for page in pages)
    first = query_names(pages[0].url)
    usual = {names for names, n in counts.items() if n > len(pages) / 2 or names <= first}
    return [page for page in pages if query_names(page.url) in usual]


def detail_part(fields: dict[str, Field], records: Sequence[Page], others: Sequence[Page]) -> Part:
    """Return a recipe that reads the pages in `records`, and none of the `others`."""
    part = Part(fields=fields)
    if not others:
        return part
    part = replace(part, pages=_query_pattern(records, others))
    part = replace(part, when=_marker(part, records, others))
    strays = [page for page in others if read_detail(part, page.document)]
    scopes = [Scope.of(page.document) for page in records]
    fields = with_required(fields, scopes, [Scope.of(page.document) for page in strays])
    part = replace(part, fields=fields)
    strays = [page for page in strays if read_detail(part, page.document)]
    folder = _folder(records)
    if len(records) > 2 and any(not re.match(folder, target_of(page.url)) for page in strays):
        part = replace(part, pages=folder + part.pages.removeprefix("^"))
    return part


def _query_pattern(records: Sequence[Page], others: Sequence[Page]) -> str:
    """Allow only the records' own parameters, if the site has views of them with others."""
    names = {name for page in records for name in query_names(page.url)}
    linked = {url for page in [*records, *others] for url in page.document.followed_urls}
    ends = {_last_segment(page.url) for page in records}
    if not any(_is_view(url, ends) for url in linked if not query_names(url) <= names):
        return ""
    if not names:
        return "^[^?]*$"
    allowed = "|".join(map(re.escape, sorted(names)))
    is_optional = not all(query_names(page.url) for page in records)
    return rf"^[^?]*([?&]({allowed})(=[^&]*)?){'*' if is_optional else '+'}$"


def _last_segment(url: str) -> str:
    return unquote(urlsplit(url).path).rstrip("/").rpartition("/")[2]


def _is_view(url: str, ends: set[str]) -> bool:
    """Say whether a URL names a record, by the end of its path or in a parameter."""
    values = [value for _, value in parse_qsl(urlsplit(url).query)]
    return not ends.isdisjoint([_last_segment(url), *values])


def _folder(records: Sequence[Page]) -> str:
    """Return a pattern for the folder that all the records are in."""
    paths = [re.sub(r"\d+", "0", urlsplit(page.url).path.rstrip("/")) for page in records]
    folder = commonpath([dirname(path) or "/" for path in paths]).rstrip("/")
    return "^" + re.escape(folder).replace("0", r"\d+") + "/"


def _marker(part: Part, records: Sequence[Page], others: Sequence[Page]) -> str:
    """Return CSS around the fields that every record has, and that the fewest other pages have."""
    home = records[0]
    hits = read_fields(part, Scope.of(home.document)).values()
    elements: list[Node] = [each for hit in hits if (each := hit.element) and each.closest("body")]
    if not elements:
        return ""
    top = common_ancestor(elements)
    around = [top, *ancestors_within(top, home.doc)]
    inner = [each for element in elements for each in ancestors_within(element, top)]
    rated: dict[str, float] = {}
    for n, element in enumerate(dict.fromkeys([*around, *inner])):
        for css, rate in simple_selectors(element).items():
            if rate > 0.5 and all(page.doc.select_one(css) for page in records):
                rated.setdefault(css, rate - 0.02 * n - 0.3 * (element not in around))
    risky = {page for page in others if read_detail(part, page.document)}

    def cost(css: str) -> float:
        passing = [page for page in others if page.doc.select_one(css)]
        return sum(2 if page in risky else 0.1 for page in passing) - rated[css]

    return min(rated, key=cost, default="")
