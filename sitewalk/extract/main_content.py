"""A page's main content: one pruned copy of its tree, from which text and Markdown both come."""

from __future__ import annotations

from functools import cached_property
from itertools import islice

from turbohtml import Element, Node

from sitewalk.extract.blocks import Layout
from sitewalk.extract.lines import read_lines
from sitewalk.extract.markdown import Outline, to_markdown
from sitewalk.extract.mending import mended
from sitewalk.extract.model import choose
from sitewalk.extract.regions import furniture, main_element
from sitewalk.extract.resolver import Resolver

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
        self._resolve = resolve
        root = mended(body)
        chosen = _by_model(root, body.parent) if by == "model" else None
        self._root = chosen or _without_furniture(main_element(root))
        self.text = "\n".join([line for line, _ in read_lines(self._root, {}, ())])

    @cached_property
    def _written(self) -> tuple[str, Outline]:
        return to_markdown(self._root, self._resolve)

    @property
    def markdown(self) -> str:
        return self._written[0]

    @property
    def outline(self) -> Outline:
        return self._written[1]


def _by_model(root: Element, page: Node | None) -> Element | None:
    """Prune the tree by the model. Return None where the markup is the better guide."""
    head = page.select_one("head") if page else None
    if head and head.select_one(_DOCBOOK):
        return None
    generated = root.select(", ".join(_GENERATED))
    if len(generated) == 1 and generated[0].text.strip():
        return _without_furniture(generated[0].remove(".md-content__button, .md-feedback"))
    if len(list(islice(root.iter_elements("a"), _MIN_LINKS))) < _MIN_LINKS:
        return None
    layout = Layout(root)
    size = sum([len(block.text) for block in layout.blocks])
    if size < _MIN_TEXT or len(layout.blocks) > _MAX_BLOCKS:
        return None
    layout.prune(choose(layout, head))
    return root


def _without_furniture(main: Element) -> Element:
    """Remove the furniture, unless it holds all of the text."""
    found = furniture(main)
    lines = read_lines(main, dict.fromkeys(found, _FURNITURE), ()) if found else []
    if any(not marks & _FURNITURE for _, marks in lines):
        for element in found:
            element.replace_with(Element("div"))
    return main
