"""mdBook: the chapters that SUMMARY.md lists, each beside its source with `.html` for `.md`."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from sitewalk.extract.dialects import Dialect
from sitewalk.inputs.folders import Folder
from sitewalk.inputs.generators.configs import Settings, table_at, text_at
from sitewalk.inputs.generators.generator import (
    Generator,
    Target,
    base_of,
    beside,
    first_config,
    joined,
    read_settings,
    stem_of,
)

_CHAPTER = re.compile(r"\][(:] *<?([^<>\[\]\n]+?\.md)\b")
_MADE_BY_MDBOOK = re.compile(r"/(?:(?:print|toc)\.html|favicon\.\w+|(?:css|fonts|theme)/.*)")
_ADD_NO_ANCHORS = {"index", "links", "katex", "mermaid", "toc"}


def _slug(heading: str) -> str:
    kept = re.sub(r"[^\w\s-]", "", heading.strip())
    return re.sub(r"\s", "-", kept).lower()


class MdBook(Generator):
    name = "mdBook"
    dialect = Dialect(slug=_slug, has_bare_links=False)
    includes = re.compile(r"^\{\{\s*#include\s+\S+\.md", re.M)

    def __init__(self, folder: Folder, top: str, settings: Settings) -> None:
        super().__init__(folder, top)
        html = table_at(settings, "output", "html")
        self.sources = [joined(top, text_at(table_at(settings, "book"), "src", "src"))]
        self.base = base_of(text_at(html, "site-url"))
        self._summary = joined(self.sources[0], "SUMMARY.md")
        self._redirects = {"/" + joined("", old) for old in table_at(html, "redirect")}
        self._is_preprocessed = not _ADD_NO_ANCHORS.issuperset(table_at(settings, "preprocessor"))

    @classmethod
    def at(cls, folder: Folder, top: str) -> Generator | None:
        config = first_config(folder, top, ["book.toml"])
        return cls(folder, top, read_settings(folder, config)) if config else None

    def find_routes(self) -> Iterator[tuple[str, str]]:
        listed = map(unquote, _CHAPTER.findall(self.folder.read(self._summary)))
        chapters = [beside(self._summary, name) for name in listed]
        is_chapter = set(chapters).__contains__
        for name, path in self.files_in(self.sources[0]):
            if not name.endswith(".md"):
                yield f"/{name}", path
            elif is_chapter(path) and posixpath.basename(name).lower() == "readme.md":
                yield beside(f"/{name}", "index.html"), path
            elif is_chapter(path):
                yield f"/{stem_of(name)}.html", path
        for first in chapters[:1]:
            yield "/", first
        yield "/toc.html", self._summary

    def resolve(self, page: str, link: str, *, is_markdown: bool) -> Target:
        if page == self._summary:
            return self.first_file(beside(page, link.lstrip("/")))
        if not link.endswith(".md") or self.route_of(page) is None:
            return super().resolve(page, link, is_markdown=is_markdown)
        target = super().resolve(page, f"{stem_of(link)}.html", is_markdown=is_markdown)
        if target.lack:
            return target._replace(path=f"{stem_of(target.path)}.md")
        return target

    def may_build(self, route: str) -> bool:
        return route in self._redirects or bool(_MADE_BY_MDBOOK.fullmatch(route))

    def has_more_anchors(self, page: str, text: str) -> bool:
        return self._is_preprocessed or super().has_more_anchors(page, text)
