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
    return _without_subpages([page for page in pages if query_names(page.url) in usual])


def _subpage_names(records: Sequence[Page]) -> set[str]:
    """Return the folders that several records have below their own URLs, such as `reviews`."""
    counts: Counter[str] = Counter()
    for page in records:
        own = page.url.rstrip("/") + "/"
        below = (url[len(own) :] for url in page.document.followed_urls if url.startswith(own))
        counts.update({re.split("[/?]", rest)[0] for rest in below})
    return {
        name for name, n in counts.items() if n > max(len(records) / 4, 1) and name[:1].isalpha()
    }


def _in_folders(names: set[str]) -> str:
    """Return a pattern for a path that has one of these folders below its first."""
    return rf"/[^?]+/({'|'.join(map(re.escape, sorted(names)))})(?![^/?])"


def _without_subpages(records: Sequence[Page]) -> list[Page]:
    """Leave out the pages that belong to a record and repeat it, such as its review form."""
    if not (names := _subpage_names(records)):
        return list(records)
    own = [page for page in records if not re.match(_in_folders(names), target_of(page.url))]
    return own if records[0] in own else list(records)


def detail_part(fields: dict[str, Field], records: Sequence[Page], others: Sequence[Page]) -> Part:
    """Return a recipe that reads the pages in `records`, and none of the `others`."""
    part = _detail_part(fields, records, others)
    names = _subpage_names(records)
    if not names or any(re.match(_in_folders(names), target_of(page.url)) for page in records):
        return part
    return replace(part, pages=f"^(?!{_in_folders(names)}){part.pages.removeprefix('^')}")


def _detail_part(fields: dict[str, Field], records: Sequence[Page], others: Sequence[Page]) -> Part:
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
