"""What a listing's recipe needs besides its fields: its rows on all pages, and their link."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace
from turbohtml import Element

from sitewalk.extract.lines import text_of
from sitewalk.recipes.groups import Group, spread
from sitewalk.recipes.locators import Scope, cells_of, matches, read_field
from sitewalk.recipes.recipe import Field, Part
from sitewalk.recipes.records import link_of
from sitewalk.recipes.selectors import selectors_for
from sitewalk.recipes.spots import Page

_MAX_ROWS = 40
_LINK = "a[href]"


class Listing:
    """A group's rows, with the like rows of the other sample pages."""

    def __init__(self, group: Group, pages: Sequence[Page]) -> None:
        self.group = group
        self.pages = pages
        self.css = _rows_css(group, pages)

    @cached_property
    def _matched(self) -> list[tuple[Page, Element]]:
        pages = dict.fromkeys([self.group.page, *self.pages])
        found = {page: page.doc.select(self.css) for page in pages}
        # A page with one such row is usually that record's own page.
        return [
            (page, row) for page, rows in found.items() if rows[1:] for row in spread(rows, 100)
        ]

    @cached_property
    def rows(self) -> list[tuple[Page, Element]]:
        """The rows of all the sample pages, each record once."""
        headers = cells_of(self.group.rows[-1]).keys()
        own = set(self.group.rows)
        distinct: dict[str, tuple[Page, Element]] = {}
        for page, row in self._matched:
            if row in own or (self.group.is_like(row) and headers <= cells_of(row).keys()):
                texts = (" ".join(each.stripped_strings) for each in self.group.elements(row))
                distinct.setdefault(" ".join(texts), (page, row))
        return list(distinct.values())

    @cached_property
    def sample(self) -> list[tuple[Page, Element]]:
        return self.rows[:: len(self.rows) // _MAX_ROWS + 1]

    @cached_property
    def scopes(self) -> list[Scope]:
        return [Scope(page.document, row) for page, row in self.sample]

    @cached_property
    def link(self) -> str:
        """The CSS of the link that is each row's own, or nothing."""
        rated: dict[str, float] = {}
        for _, row in self.sample[:3]:
            for element in self.group.elements(row):
                for anchor in list(element.iter_elements("a", True))[:12]:
                    rated = selectors_for(anchor, row) | rated
        merits = {css: self._merit(css) for css in rated}
        usable = [css for css in rated if merits[css] > 0]
        return max(usable, key=lambda css: merits[css] + 0.3 * rated[css], default="")

    def _merit(self, css: str) -> float:
        """Rate a link by how surely it leads to the row's own page. It never is another row's."""
        links = {scope: link for scope in self.scopes if (link := link_of(css, scope))}
        links = {scope: link for scope, link in links.items() if link != scope.document.url}
        on_page = Counter((scope.document, link) for scope, link in links.items())
        if len(links) < 0.8 * len(self.scopes) or max(on_page.values()) > 1:
            return 0.0
        if len(set(links.values())) < 0.4 * len(links):
            return 0.0
        merit = 0.0
        for scope, link in links.items():
            anchor = next(matches(css, scope.root))
            twins = sum(each.attr("href") == anchor.attr("href") for each in scope.root.select("a"))
            merit += 1 + min(len(text_of(anchor)), 40) / 40 + 0.4 * min(twins, 3)
            merit += anchor.matches(":is(h1, h2, h3, h4) a, :has(h1, h2, h3, h4)")
            merit -= 0.3 * link.count("&")
        return max(merit / len(self.scopes), 0.01)

    @cached_property
    def links(self) -> set[str]:
        return {link_of(self.link, Scope(page.document, row)) for page, row in self.rows} - {""}

    def part(self, fields: dict[str, Field]) -> Part:
        """Return the listing's recipe. A field is required if that keeps out other kinds of row."""
        strays = [
            Scope(page.document, row)
            for page, row in self._matched
            if not self.group.is_like(row) or cells_of(row).keys() != self._headers
        ]
        fields = with_required(fields, self.scopes, strays)
        return Part(rows=self.css, link=self.link, fields=fields)

    @cached_property
    def _headers(self) -> set[str]:
        return set(cells_of(self.group.rows[-1]))


def _rows_css(group: Group, pages: Sequence[Page]) -> str:
    """Return the CSS of the rows. Plain ones are told from other lists' by having links."""
    css = group.selector(pages)
    if len(group.usual_slots) > 2 or not all(row.select_one(_LINK) for row in group.rows):
        return css
    linked = f"{css}:has({_LINK})"
    has_rivals = any(page.doc.select(css)[1:] and not page.doc.select_one(linked) for page in pages)
    return linked if has_rivals else css


def with_required(
    fields: dict[str, Field], records: Sequence[Scope], strays: Sequence[Scope]
) -> dict[str, Field]:
    """Require the fewest fields that all `records` have and that `strays` lack."""
    fields = dict(fields)
    found = [{name for name in fields if read_field(fields[name], each)} for each in strays]
    found = [names for names in found if names]
    usual = [name for name in fields if all(read_field(fields[name], each) for each in records)]
    while found and usual:
        name = min(usual, key=lambda each: sum(each in names for names in found))
        if all(name in names for names in found):
            break
        fields[name] = replace(fields[name], required=True)
        found = [names for names in found if name in names]
    return fields
