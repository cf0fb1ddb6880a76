"""Docusaurus: docs, a blog and pages, each under a route of its own, and `static/` at the root."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from sitewalk.extract.dialects import MDX
from sitewalk.inputs.folders import Folder
from sitewalk.inputs.generators.configs import (
    COMPUTED,
    Settings,
    front_matter,
    list_at,
    script_objects,
    table_at,
    text_at,
)
from sitewalk.inputs.generators.generator import (
    Generator,
    Target,
    base_of,
    below,
    beside,
    first_config,
    is_markdown,
    joined,
    stem_of,
)

_CONFIGS = [f"docusaurus.config.{ending}" for ending in ("ts", "mts", "cts", "js", "mjs", "cjs")]
_NUMBER_PREFIX = re.compile(r"^(?!\d+[-_.]\d)\d+\s*[-_.]+\s*(?=[^-_.\s])")
_DATED = re.compile(r"(.*?)(\d{4})[-/](\d\d?)[-/](\d\d?)[-/]?(.*)")
_LISTINGS = re.compile(
    r"(?:.*/)?(?:category/.*|tags(?:/.*)?|authors(?:/.*)?|archive|page/\d+|search"
    r"|(?:rss|atom)\.xml|feed\.json)"
)
_MAKE_NO_PAGES = re.compile(
    r"(?:content-(?:docs|blog|pages)|client-redirects|ideal-image|sitemap|pwa|sass|svgr"
    r"|google-[\w-]+|vercel-analytics|image-zoom)$"
)


class _Content(NamedTuple):
    """A folder of docs, posts or pages, and the route that it is under."""

    kind: str
    path: str
    route: str


class Docusaurus(Generator):
    name = "Docusaurus"
    dialect = MDX
    includes = re.compile(r"""^import\s.*\sfrom\s+["'](?!@theme/|@docusaurus/)""", re.M)

    def __init__(self, folder: Folder, top: str, objects: list[Settings]) -> None:
        super().__init__(folder, top)
        settings = next((each for each in objects if "baseUrl" in each), {})
        self.base = base_of(text_at(settings, "baseUrl"))
        self._adds_slashes = settings.get("trailingSlash") is True
        statics = list_at(settings, "staticDirectories") or ["static"]
        self.statics += [joined(top, each) for each in statics]
        self._redirects = {old.rstrip("/") for each in objects for old in list_at(each, "from")}
        self._locales = list_at(table_at(settings, "i18n"), "locales")
        self.has_unknown_routes = any("createRedirects" in each for each in objects)
        self._has_plugins = False
        self._contents = [*self._of_preset(objects), *self._of_plugins(settings.get("plugins"))]
        self.sources = [top, *(each.path for each in self._contents)]

    @classmethod
    def at(cls, folder: Folder, top: str) -> Generator | None:
        config = first_config(folder, top, _CONFIGS)
        return cls(folder, top, script_objects(folder.read(config))) if config else None

    def _of_preset(self, objects: list[Settings]) -> Iterator[_Content]:
        kinds = ("docs", "blog", "pages")
        presets = (each for each in objects if "theme" in each and each.keys() & kinds)
        others = (each for each in objects if "sidebarPath" in table_at(each, "docs"))
        fallback = (each for each in objects if table_at(each, "docs") and "navbar" not in each)
        preset = next(presets, None) or next(others, None) or next(fallback, {})
        for kind in kinds:
            if preset.get(kind) is not False:
                yield from self._contents_of(kind, table_at(preset, kind))

    def _of_plugins(self, plugins: object) -> Iterator[_Content]:
        if not isinstance(plugins, list):
            self._has_plugins = plugins is not None
            return
        for plugin in plugins:
            parts = plugin if isinstance(plugin, list) else [plugin]
            name, options, *_ = [*parts, None, None]
            if not (isinstance(name, str) and _MAKE_NO_PAGES.search(name)):
                self._has_plugins = True
            elif "content-" in name:
                yield from self._contents_of(name.rpartition("-")[2], table_at(options))

    def _contents_of(self, kind: str, options: Settings) -> Iterator[_Content]:
        """Yield a plug-in's folder, and those of its versions and translations."""
        if COMPUTED in (options.get("path"), options.get("routeBasePath")):
            self.has_unknown_routes = True
        is_pages = kind == "pages"
        path = joined(self.top, text_at(options, "path", "src/pages" if is_pages else kind))
        route = base_of(text_at(options, "routeBasePath", "" if is_pages else kind))
        yield _Content(kind, path, route)
        instance = text_at(options, "id", "default")
        prefix = "" if instance == "default" else f"{instance}_"
        versions = joined(self.top, f"{prefix}versioned_docs")
        for version in self.folder.names_in(versions) if kind == "docs" else ():
            yield _Content(kind, joined(versions, version), route)

    def holds(self, path: str) -> bool:
        folders = [*self.sources[1:], *self.statics, joined(self.top, "i18n")]
        return any(below(path, each) is not None for each in folders)

    def find_routes(self) -> Iterator[tuple[str, str]]:
        for content in self._contents:
            if content.kind == "blog" and self.folder.names_in(content.path):
                yield content.route, content.path
            for name, path in self.files_in(content.path):
                if "/_" not in f"/{name}" and (route := self._route(content.kind, name, path)):
                    route = content.route + route.lstrip("/")
                    yield route.rstrip("/") + "/" if self._adds_slashes else route, path

    def _route(self, kind: str, name: str, path: str) -> str | None:
        if not is_markdown(name):
            is_page = kind == "pages" and name.endswith((".js", ".jsx", ".ts", ".tsx"))
            return re.sub(r"/index$", "/", f"/{stem_of(name)}") if is_page else None
        matter = front_matter(self.folder.read(path))
        slug = text_at(matter, "slug")
        if kind == "docs":
            return _doc_route(name, slug, text_at(matter, "id"))
        stem = re.sub(r"/index$", "/", f"/{stem_of(name)}")
        if kind == "blog" and (dated := _DATED.fullmatch(stem[1:].rstrip("/"))):
            stem = dated.expand(r"/\2/\3/\4/\1\5")
        return slug or stem

    def resolve(self, page: str, link: str, *, is_markdown: bool) -> Target:
        if link.startswith("@site/"):
            return self.first_file(joined(self.top, link.removeprefix("@site/")))
        if link.startswith("/") and not link.startswith(self.base):
            link = self.base + link[1:]
        target = super().resolve(page, link, is_markdown=is_markdown)
        return self._in_same_version(page, link, target)

    def _in_same_version(self, page: str, link: str, target: Target) -> Target:
        """All versions share their routes here, and a relative link stays in its own."""
        own = self._content_of(page)
        other = self._content_of(target.path)
        if target.lack or link.startswith("/") or not (own and other) or own.route != other.route:
            return target
        twin = joined(own.path, below(target.path, other.path) or "")
        return Target(twin) if self.folder.has_file(twin) else target

    def _content_of(self, path: str) -> _Content | None:
        return next((each for each in self._contents if below(path, each.path) is not None), None)

    def file_link(self, page: str, link: str) -> Target | None:
        content = self._content_of(page)
        if link.startswith("/"):
            link = "/" + link.removeprefix(self.base)
        paths = [] if link.startswith("/") else [beside(page, link)]
        if not link.startswith(("./", "../")):
            paths += [joined(content.path if content else self.top, link), joined(self.top, link)]
        target = self.first_file(*paths)
        return target if is_markdown(link) or not target.lack else None

    def may_build(self, route: str) -> bool:
        first = route.split("/")[1]
        if route in self._redirects or first in self._locales or _LISTINGS.fullmatch(route):
            return True
        homes = [each for each in self._contents if route.startswith(each.route)]
        if len({each.path for each in homes if each.kind == "docs"}) > 1:
            version = route.removeprefix(homes[0].route).partition("/")[0]
            if re.match(r"next$|v?\d", version):
                return True
        if self._has_plugins and not any(each.route != "/" for each in homes):
            return not any(known.startswith(f"/{first}/") for known, _ in self._routes)
        return self._is_named_by_a_category(route)

    def _is_named_by_a_category(self, route: str) -> bool:
        """Say whether a sidebar gives this route to a generated index, as its `slug`."""
        files = [joined(self.top, name) for name in self.folder.names_in(self.top)]
        files += [path for each in self._contents for path in self.folder.walk(each.path)]
        name = re.escape(posixpath.basename(route))
        named = re.compile(rf"""slug["']?\s*:\s*["']?[\w/.-]*?{name}\b""")
        return any(
            named.search(self.folder.read(path))
            for path in files
            if posixpath.basename(path).startswith(("sidebars", "_category_"))
        )


def _doc_route(name: str, slug: str, own_id: str) -> str:
    if slug.startswith("/"):
        return slug
    *folders, stem = stem_of(name).split("/")
    is_index = stem.lower() in ("index", "readme", *(each.lower() for each in folders[-1:]))
    folder = "".join(f"/{_NUMBER_PREFIX.sub('', each)}" for each in folders) + "/"
    if is_index and not slug:
        return folder
    return beside(folder, slug or own_id or _NUMBER_PREFIX.sub("", stem))
