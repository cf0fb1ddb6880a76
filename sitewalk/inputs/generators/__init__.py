"""Docs sources, with their links as the site's generator will resolve them.

A source is turned into HTML in which each link leads to the file that the build would serve for
it. The rest of a check then treats it as any other page of a folder.
"""

from __future__ import annotations

import re
from html import escape, unescape
from urllib.parse import quote, unquote

from sitewalk.extract.commonmark import is_past_the_limits, to_html
from sitewalk.extract.dialects import GITHUB, MDX, MORE_ANCHORS
from sitewalk.inputs.folders import Folder
from sitewalk.inputs.generators.docusaurus import Docusaurus
from sitewalk.inputs.generators.generator import (
    Generator,
    Target,
    folders_above,
    is_markdown,
    joined,
)
from sitewalk.inputs.generators.hugo import Hugo
from sitewalk.inputs.generators.mdbook import MdBook
from sitewalk.inputs.generators.mkdocs import MkDocs
from sitewalk.inputs.generators.vitepress import VitePress

_GENERATORS = (Docusaurus, MkDocs, MdBook, Hugo, VitePress)
_BESIDE_THE_DOCS = "website"
"""Where a Docusaurus site often stands, with `../docs` as its sources."""
_TAG = re.compile(r"<[a-zA-Z][^<>]*>")
_URL_ATTRIBUTE = re.compile(
    r"""(\s(href|src|poster|srcset)\s*=\s*)("[^"]*"|'[^']*'|[^\s"'>]+)""", re.I
)
_HAS_HOST_OR_SCHEME = re.compile(r"//|[A-Za-z][A-Za-z0-9+.-]*:")
_TEMPLATE = re.compile(r"\{[{%]")


class Generators:
    """The generated sites in one folder of sources."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._by_top: dict[str, list[Generator]] = {}

    def at(self, top: str) -> list[Generator]:
        """Return the sites whose configs are in a folder."""
        if top not in self._by_top:
            found = (each.at(self._folder, top) for each in _GENERATORS)
            self._by_top[top] = [each for each in found if each]
        return self._by_top[top]

    def of(self, path: str) -> Generator | None:
        """Return the site that a file belongs to. The nearest config counts."""
        for top in folders_above(path):
            for site in (*self.at(top), *self.at(joined(top, _BESIDE_THE_DOCS))):
                if site.holds(path):
                    return site
        return None

    def as_html(self, path: str, text: str) -> str | None:
        """Return a page with its links resolved, or None if they are read as GitHub does."""
        site = self.of(path)
        if site is None and self._folder.root is not None:
            site = _Rooted(self._folder, self._folder.root)
        if site is None or is_past_the_limits(text):
            return None

        def in_markdown(href: str) -> str:
            return _resolved(site, path, href, is_markdown=True)

        def in_html(html: str) -> str:
            return _TAG.sub(lambda tag: _URL_ATTRIBUTE.sub(in_attribute, tag[0]), html)

        def in_attribute(found: re.Match[str]) -> str:
            value = unescape(found[3].strip("\"'"))
            if found[2].lower() == "srcset":
                value = re.sub(r"(?:^|(?<=[\s,]))(?!\d[\d.]*[wx]\b)[^\s,]+", in_set, value)
            else:
                value = _resolved(site, path, value, is_markdown=False)
            return f'{found[1]}"{escape(value)}"'

        def in_set(found: re.Match[str]) -> str:
            if found.string.startswith("data:"):
                return found[0]
            return _resolved(site, path, found[0], is_markdown=False)

        if not is_markdown(path):
            return in_html(text)
        dialect = MDX if site.dialect is GITHUB and path.endswith(".mdx") else site.dialect
        html = to_html(text, dialect, relink=in_markdown, relink_html=in_html)
        anchors = list(site.template_anchors)
        if site.has_more_anchors(path, text):
            anchors.append(MORE_ANCHORS)
        spans = "".join(f'<span id="{name}"></span>' for name in anchors)
        return html.replace("<main>", f"{spans}<main>", 1)


class _Rooted(Generator):
    """Sources with no known generator, whose absolute paths start at `--root`."""

    def resolve(self, page: str, link: str, *, is_markdown: bool) -> Target:
        path = joined(self.top, link)
        if self.folder.names_in(path):
            return self._index_of(path)
        return self.first_file(path, f"{path}.md", f"{path}.mdx", f"{path}.html")

    def _index_of(self, path: str) -> Target:
        index = self.first_file(f"{path}/index.md", f"{path}/index.mdx")
        return Target(path) if index.lack else index

    def has_more_anchors(self, page: str, text: str) -> bool:
        return False


def _resolved(site: Generator, page: str, href: str, *, is_markdown: bool) -> str:
    """Return a link as the URL of the file that it leads to."""
    href = href.strip()
    if _HAS_HOST_OR_SCHEME.match(href) or (isinstance(site, _Rooted) and href[:1] != "/"):
        return href
    if _TEMPLATE.search(unquote(href)):
        return ""
    link, mark, fragment = href.partition("#")
    link = unquote(link.partition("?")[0])
    if not link:
        return mark + fragment
    path, lack = site.resolve(page, link, is_markdown=is_markdown)
    if path.startswith("../"):
        return "../" * (page.count("/") + 1) + quote(path.removeprefix("../"))
    return site.folder.url_of(path, lack) + mark + fragment
