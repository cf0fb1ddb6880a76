"""MkDocs: a link names a file, and one that does not is left as the URL that it is."""

from __future__ import annotations

import posixpath
import re
import unicodedata
from collections.abc import Iterator

from sitewalk.extract.dialects import Dialect, github_slug, replace_outside_code
from sitewalk.inputs.folders import Folder
from sitewalk.inputs.generators.configs import Settings, is_true, table_at, text_at
from sitewalk.inputs.generators.generator import (
    Generator,
    Target,
    base_of,
    below,
    beside,
    first_config,
    is_markdown,
    joined,
    read_settings,
    stem_of,
)

_OPENS_A_BLOCK = re.compile(r" *(?:!!!|\?\?\?\+?|===[+!]*|:) +\S")
"""An admonition, a tab or a definition, whose text is indented by four spaces."""
_MADE_BY_THEMES = re.compile(r"/(?:search\b.*|assets/(?:javascripts|stylesheets)/.*|objects\.inv)")
_MAKE_NO_PAGES = re.compile(
    r"(?:material/|mkdocs-)?(?:search|autorefs|mkdocstrings|redirects|minify|macros|glightbox"
    r"|social|privacy|offline|optimize|typeset|meta|tags|exclude|exclude-search|section-index"
    r"|awesome-(?:pages|nav)|literate-nav|include-markdown|markdownextradata|mermaid2|mike"
    r"|git[-_].*|pymdownx.*)"
)


def _slug(heading: str) -> str:
    plain = unicodedata.normalize("NFKD", heading).encode("ascii", "ignore").decode()
    plain = re.sub(r":[a-z][\w+]*(?:-[\w+]+)+:", "", plain)  # an icon, such as :material-check:
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", plain).strip().lower())


def _as_commonmark(text: str) -> str:
    """Unindent the text of admonitions and tabs, which CommonMark would take for code."""
    lines = []
    indents: list[int] = []
    for line in text.expandtabs(4).split("\n"):
        indent = len(line) - len(line.lstrip())
        while indents and line.strip() and indent < indents[-1]:
            indents.pop()
        unindented = line[4 * len(indents) :]
        if _OPENS_A_BLOCK.match(line):
            indents.append(indent + 4)
        lines.append(unindented)
    return replace_outside_code(r"^#{1,6}(?=[^#\s])", lambda x: f"{x[0]} ", "\n".join(lines))


def _by_name(listed: object) -> Settings:
    """Return plug-ins or extensions as a table. A list holds names, and tables of one name."""
    if not isinstance(listed, list):
        return table_at(listed)
    named: Settings = {}
    for each in listed:
        named |= {each: {}} if isinstance(each, str) else table_at(each)
    return named


class MkDocs(Generator):
    name = "MkDocs"
    dialect = Dialect(_slug, "_", _as_commonmark, has_bare_links=False)
    includes = re.compile(r"^\s*(?:-+8<-+|::: \w|\{[!%{])", re.M)

    def __init__(self, folder: Folder, top: str, settings: Settings) -> None:
        super().__init__(folder, top)
        self.sources = [joined(top, text_at(settings, "docs_dir", "docs"))]
        self.base = base_of(text_at(settings, "site_url"))
        if overrides := text_at(table_at(settings, "theme"), "custom_dir"):
            self.statics.append(joined(top, overrides))
            self.templates.append(joined(top, overrides))
        self._has_folder_urls = is_true(settings.get("use_directory_urls", True))
        plugins = _by_name(settings.get("plugins"))
        self._redirects = table_at(plugins, "redirects", "redirect_maps")
        self.has_unknown_routes = not all(map(_MAKE_NO_PAGES.fullmatch, plugins))
        self._has_hooks = "hooks" in settings
        if "slugify" in table_at(_by_name(settings.get("markdown_extensions")), "toc"):
            self.dialect = self.dialect._replace(slug=lambda text: github_slug(text.strip()))

    @classmethod
    def at(cls, folder: Folder, top: str) -> Generator | None:
        config = first_config(folder, top, ["mkdocs.yml", "mkdocs.yaml"])
        if config is None:
            return None
        settings = read_settings(folder, config)
        if parent := text_at(settings, "INHERIT"):
            settings = read_settings(folder, joined(top, parent)) | settings
        return cls(folder, top, settings)

    def find_routes(self) -> Iterator[tuple[str, str]]:
        for name, path in self.files_in(self.sources[0]):
            yield self._route(name), path

    def _route(self, name: str) -> str:
        if not is_markdown(name):
            return f"/{name}"
        folder, stem = posixpath.split(stem_of(name))
        if stem in ("index", "README"):
            return posixpath.join("/", folder, "")
        return f"/{stem_of(name)}" + ("/" if self._has_folder_urls else ".html")

    def file_link(self, page: str, link: str) -> Target | None:
        path = joined(self.sources[0], link) if link.startswith("/") else beside(page, link)
        is_built = below(path, self.sources[0]) is not None
        if is_built and self.folder.has_file(path):
            return Target(path)
        if not is_markdown(link):
            return None
        if below(path, self.sources[0]) in self._redirects:
            return Target(path, "unknown")
        return Target(path, "no-file" if is_built else "no-route")

    def may_build(self, route: str) -> bool:
        is_redirect = any(self._route(old).rstrip("/") == route for old in self._redirects)
        return is_redirect or bool(_MADE_BY_THEMES.fullmatch(route))

    def has_more_anchors(self, page: str, text: str) -> bool:
        return self._has_hooks or super().has_more_anchors(page, text)
