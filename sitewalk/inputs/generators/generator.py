"""What site generators share: each page gets a route, and links lead to routes or to files.

A *path* names a file inside the checked folder. A *route* is a URL's path inside the built site.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlsplit

from sitewalk.config.seeds import MARKDOWN_ENDINGS
from sitewalk.errors import UsageError
from sitewalk.extract.dialects import GITHUB, Dialect
from sitewalk.inputs import git
from sitewalk.inputs.folders import Folder, Lack, shown_path
from sitewalk.inputs.generators.configs import Settings, parse_settings

_ID = re.compile(r"""\sid=["']([\w:.-]+)["']""")
_MADE_BY_ANY_BUILD = re.compile(r"/(?:404(?:\.html)?|sitemap\.xml|robots\.txt|llms(?:-full)?\.txt)")


class Target(NamedTuple):
    """Where a link leads: to a file, or to the place where one is lacking."""

    path: str
    lack: Lack | None = None


class Generator:
    """One site's sources. A subclass reads its config, and says which routes it makes."""

    name = ""
    dialect: Dialect = GITHUB
    includes: re.Pattern[str] | None = None
    """Syntax with which the build adds text to a page, and so perhaps anchors."""

    def __init__(self, folder: Folder, top: str) -> None:
        self.folder = folder
        self.top = top
        """The folder of the config."""
        self.sources: list[str] = []
        """The folders of the pages."""
        self.statics: list[str] = [] if folder.root is None else [folder.root]
        """The folders whose files are copied to the top of the site."""
        self.templates: list[str] = []
        """The folders of the templates that pages are put into."""
        self.base = "/"
        """The sub-path at which the site is served."""
        self.has_unknown_routes = False
        """Plug-ins or computed settings may make pages that no file stands for."""

    @classmethod
    def at(cls, folder: Folder, top: str) -> Generator | None:
        """Return the site whose config is in `top`, if there is one."""
        raise NotImplementedError

    def find_routes(self) -> Iterator[tuple[str, str]]:
        """Yield each route with its file. A file's first route is its own."""
        raise NotImplementedError

    def file_link(self, page: str, link: str) -> Target | None:
        """Return the file that a Markdown link names, or None if the build takes it for a URL."""
        return None

    def may_build(self, route: str) -> bool:
        """Say whether the build may make a route that no file stands for."""
        return False

    def holds(self, path: str) -> bool:
        return any(below(path, each) is not None for each in (*self.sources, *self.statics))

    def has_more_anchors(self, page: str, text: str) -> bool:
        return self.route_of(page) is None or bool(self.includes and self.includes.search(text))

    @cached_property
    def template_anchors(self) -> list[str]:
        """The ids that the templates write out, any of which a page may get."""
        paths = (path for top in self.templates for path in self.folder.walk(top))
        texts = (self.folder.read(path) for path in paths if path.endswith(".html"))
        return sorted({name for text in texts for name in _ID.findall(text)})

    def route_of(self, page: str) -> str | None:
        """Return a file's route. A draft has none, nor has a part that other pages include."""
        for static in self.statics:
            if page not in self._own_routes and (rest := below(page, static)):
                return f"/{rest}"
        return self._own_routes.get(page)

    def resolve(self, page: str, link: str, *, is_markdown: bool) -> Target:
        """Find where a link on a page leads. `link` is an unescaped path, with no fragment."""
        target = self.file_link(page, link) if is_markdown else None
        if target is None:
            target = self._url_link(page, link)
        if target.lack and (self.route_of(page) is None or self._may_appear(target.path)):
            return Target(target.path, "unknown")
        return target

    def _url_link(self, page: str, link: str) -> Target:
        own = self.route_of(page)
        if own is None and not link.startswith("/"):
            return self.first_file(beside(page, link))
        url = beside(self.base + (own or "/")[1:], link)
        rest = below(url.lstrip("/"), self.base.strip("/"))
        if rest is None or url.startswith("/.."):  # another site of the same host
            return Target(joined(self.sources[0], url.replace("/..", "")), "unknown")
        return self.at_route(f"/{rest}")

    def at_route(self, route: str) -> Target:
        if path := self._files.get(_key(route)) or self._files.get(_key(f"{route}.html")):
            return Target(path)
        for static in self.statics:
            for name in (route, f"{route}.html", f"{route}/index.html"):
                if self.folder.has_file(joined(static, name)):
                    return Target(joined(static, name))
        path = joined(self.sources[0], route)
        if _MADE_BY_ANY_BUILD.fullmatch(route) or self.may_build(route):
            return Target(path, "unknown")
        return Target(path, "no-route")

    def first_file(self, *paths: str) -> Target:
        """Return the first of some files that exists."""
        for path in paths:
            if self.folder.has_file(path):
                return Target(path)
        return Target(paths[0], "no-file")

    def _may_appear(self, path: str) -> bool:
        """Say whether the build may write a file. One that git would ignore is often generated."""
        if self.has_unknown_routes:
            return True
        route = below(path, self.sources[0]) or path
        places = [path, f"{path}.md", *(joined(static, route) for static in self.statics)]
        return self._is_tracked and git.would_ignore(self.folder.path, places)

    @cached_property
    def _is_tracked(self) -> bool:
        return not git.would_ignore(self.folder.path, [joined(self.sources[0], "index.md")])

    @cached_property
    def _routes(self) -> list[tuple[str, str]]:
        return list(self.find_routes())

    @cached_property
    def _own_routes(self) -> dict[str, str]:
        return {path: route for route, path in reversed(self._routes)}

    @cached_property
    def _files(self) -> dict[str, str]:
        return {_key(route): path for route, path in reversed(self._routes)}

    def files_in(self, top: str) -> Iterator[tuple[str, str]]:
        """Yield each file below a folder: its name from there, and its path."""
        for path in self.folder.walk(top):
            yield below(path, top) or "", path


def read_settings(folder: Folder, path: str) -> Settings:
    try:
        return parse_settings(folder.read(path), posixpath.splitext(path)[1])
    except ValueError as error:
        shown = shown_path(f"{folder.path}/{path}")
        raise UsageError(f"cannot read the site's config {shown}: {error}") from None


def first_config(folder: Folder, top: str, names: Iterable[str]) -> str | None:
    return next(filter(folder.has_file, (joined(top, name) for name in names)), None)


def joined(top: str, name: str) -> str:
    """Return the path of a name in a folder. The checked folder itself is the empty path."""
    path = posixpath.normpath(posixpath.join(top, name.lstrip("/")))
    return "" if path == "." else path


def beside(page: str, link: str) -> str:
    """Resolve a link against a path or a route. One that climbs too far starts with `..`."""
    if link.startswith("/"):
        return "/" + joined("", link)
    root = "/" if page.startswith("/") else ""
    return root + joined(posixpath.dirname(page).lstrip("/"), link)


def below(path: str, top: str) -> str | None:
    """Return the rest of a path after a folder, or None if it is not in there."""
    if not top:
        return path
    return path[len(top) + 1 :] if f"{path}/".startswith(f"{top}/") else None


def folders_above(path: str) -> Iterator[str]:
    while path:
        path = posixpath.dirname(path)
        yield path


def base_of(url: str) -> str:
    """Return the sub-path of a site's address, between slashes."""
    try:
        path = urlsplit(url).path.strip("./")
    except ValueError:
        return "/"
    return f"/{path}/" if path else "/"


def is_markdown(name: str) -> bool:
    return name.lower().endswith(MARKDOWN_ENDINGS)


def stem_of(name: str) -> str:
    return posixpath.splitext(name)[0]


def _key(route: str) -> str:
    """Return one spelling for the URLs of a folder's page: `/a`, `/a/` and `/a/index.html`."""
    return route.removesuffix("/index.html").strip("/")
