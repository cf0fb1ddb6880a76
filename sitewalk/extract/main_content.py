"""A page's main content: one pruned copy of its tree, from which text and Markdown both come."""

from __future__ import annotations

from functools import cached_property
from itertools import islice

from turbohtml import Element

from sitewalk.extract.blocks import Layout
from sitewalk.extract.lines import read_lines
from sitewalk.extract.markdown import Outline, to_markdown
from sitewalk.extract.markup import Markup
from sitewalk.extract.mending import mended
from sitewalk.extract.model import choose
from sitewalk.extract.regions import furniture, main_element
from sitewalk.extract.resolver import Resolver
from sitewalk.extract.slots import Slots, slots_of

# Documentation tools say exactly where the content is, and an index of links is content there.
_GENERATED = (
    "div.body[role=main]",  # Sphinx
    ".rst-content [itemprop=articleBody]",  # its Read the Docs theme, which MkDocs has too
    "article#furo-main-content, article.bd-article",  # its Furo and PyData themes
    "article.md-content__inner",  # Material for MkDocs
    ".theme-doc-markdown",  # Docusaurus
    "main .vp-doc",  # VitePress
    "#mdbook-content > main, .page-wrapper #content > main",  # mdBook
)
_DOCBOOK = 'meta[name=generator][content^="DocBook"]'
_FURNITURE = 2
"""A mark for `read_lines`."""
_MIN_LINKS = 3
_MIN_TEXT = 400
_MAX_BLOCKS = 20_000
"""Outside these sizes a page is unlike those that the model was trained on."""


class MainContent:
    """What is left of a page's body without its navigation and clutter."""

    def __init__(self, body: Element, *, by: str, resolve: Resolver) -> None:
        self._body = body
        self._resolve = resolve
        self._kept: list[bool] | None = None
        """Which blocks the model chose, if it was asked."""
        root = mended(body)
        head = body.parent.select_one("head") if body.parent else None
        generated = _generated(root, head) if by == "model" else None
        self._is_generated = generated is not None
        if generated is not None:
            self.root = _without_furniture(generated)
        elif by == "model" and (layout := _layout_for_model(root)):
            self._kept = choose(layout, head)
            layout.prune(self._kept)
            self.root = root
        else:
            self.root = _without_furniture(main_element(root))
        self.text = "\n".join([line for line, _ in read_lines(self.root, {}, ())])

    @cached_property
    def _written(self) -> tuple[str, Outline]:
        return to_markdown(self.root, self._resolve)

    @property
    def markdown(self) -> str:
        return self._written[0]

    @property
    def outline(self) -> Outline:
        return self._written[1]

    def slots(self, page: Markup) -> Slots | None:
        """Return its text by slot. A documentation tool's content has no boilerplate to find."""
        if self._is_generated:
            return None
        layout = Layout(mended(self._body))  # the first copy has been pruned
        if not 0 < len(layout.blocks) <= _MAX_BLOCKS:
            return None
        return slots_of(layout, self._kept or _kept_by_markup(layout), self.markdown, page)


def _kept_by_markup(layout: Layout) -> list[bool]:
    """Say which blocks `_without_furniture` leaves of the main element."""
    main = main_element(layout.boxes[0].element)
    in_main = layout.within({main})
    in_furniture = layout.within(set(furniture(main)))
    kept = [inside and not around for inside, around in zip(in_main, in_furniture, strict=True)]
    return kept if any(kept) else in_main


def _generated(root: Element, head: Element | None) -> Element | None:
    """Return the element where a documentation tool put the content, if one made the page."""
    if head and head.select_one(_DOCBOOK):
        return main_element(root)
    generated = root.select(", ".join(_GENERATED))
    if len(generated) == 1 and generated[0].text.strip():
        return generated[0].remove(".md-content__button, .md-feedback")
    return None


def _layout_for_model(root: Element) -> Layout | None:
    """Return the page's blocks, or None where the markup is the better guide."""
    if len(list(islice(root.iter_elements("a"), _MIN_LINKS))) < _MIN_LINKS:
        return None
    layout = Layout(root)
    size = sum([len(block.text) for block in layout.blocks])
    if size < _MIN_TEXT or len(layout.blocks) > _MAX_BLOCKS:
        return None
    return layout


def _without_furniture(main: Element) -> Element:
    """Remove the furniture, unless it holds all of the text."""
    found = furniture(main)
    lines = read_lines(main, dict.fromkeys(found, _FURNITURE), ()) if found else []
    if any(not marks & _FURNITURE for _, marks in lines):
        for element in found:
            element.replace_with(Element("div"))
    return main
