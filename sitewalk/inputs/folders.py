"""A folder that stands for a site: which of its files answers a URL."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple
from urllib.parse import quote, unquote

from sitewalk.standards.bases import is_stand_in, path_under
from sitewalk.standards.urls import host_of

Kind = Literal["file", "folder", "outside", "missing"]
"""`outside` is a symbolic link that leads out of the folder."""

INDEXES = ("index.html", "index.htm")
_READMES = ("README.md", "readme.md", "Readme.md")


class Entry(NamedTuple):
    """What is at a URL, and its path inside the folder."""

    kind: Kind
    path: str


class Folder:
    """A build is served as static hosts do it. Sources are served as GitHub shows them.

    Names are looked for in listings, so letter case counts on every system, and `..` is no name.
    """

    def __init__(self, base: str, path: str, is_build: bool) -> None:
        self.base = base
        self.path = path
        self.is_build = is_build
        self._listings: dict[str, dict[str, Kind]] = {}
        self._host = host_of(base)
        self._here = os.path.realpath(os.getcwd())

    def holds(self, url: str) -> bool:
        if url.startswith(self.base):
            return True
        return self._host in url and path_under(self.base, url) is not None

    def url_of(self, path: str) -> str:
        return self.base + quote(os.fsencode(path), safe="/!$&'()*+,=:@")

    def find(self, url: str) -> Entry:
        """A `folder` is one whose URL lacks its slash, or one of sources that has no README."""
        names = self._names(url)
        path = "/".join(names)
        entry = self._at(names)
        if not url.partition("?")[0].endswith("/"):
            if self.is_build and names and entry.kind in ("folder", "missing"):
                page = self._at([*names[:-1], names[-1] + ".html"])
                return page if page.kind in ("file", "outside") else entry
            return entry
        if entry.kind != "folder":
            return Entry("missing", f"{path}/") if entry.kind == "file" else entry
        for name in INDEXES if self.is_build else (*_READMES, *INDEXES):
            if (index := self._at([*names, name])).kind in ("file", "outside"):
                return index
        return Entry("missing", "/".join([*names, INDEXES[0]])) if self.is_build else entry

    def file_of(self, url: str) -> str:
        """The path to show: from the working folder, if it is in there."""
        return shown_path(os.path.join(self.path, self.find(url).path), self._here)

    def other_case(self, url: str) -> str | None:
        """The path of a file that differs from a missing one only in letter case."""
        found: list[str] = []
        for name in self._names(url):
            listing = self._listing("/".join(found))
            spellings = (each for each in listing if each.casefold() == name.casefold())
            spelling = name if name in listing else next(spellings, None)
            if spelling is None or listing[spelling] == "outside":
                return None
            found.append(spelling)
        return None if found == self._names(url) else "/".join(found)

    def _names(self, url: str) -> list[str]:
        parts = (path_under(self.base, url) or "").split("/")
        return [unquote(part, errors="surrogateescape") for part in parts if part]

    def _at(self, names: list[str]) -> Entry:
        kind: Kind = "folder"
        for at, name in enumerate(names):
            if kind != "folder":
                kind = "outside" if kind == "outside" else "missing"
                break
            kind = self._listing("/".join(names[:at])).get(name, "missing")
        return Entry(kind, "/".join(names))

    def _listing(self, path: str) -> dict[str, Kind]:
        if path not in self._listings:
            try:
                with os.scandir(os.path.join(self.path, path)) as entries:
                    self._listings[path] = {each.name: self._kind(each) for each in entries}
            except OSError:
                self._listings[path] = {}
        return self._listings[path]

    def _kind(self, entry: os.DirEntry[str]) -> Kind:
        if entry.is_symlink() and not is_inside(os.path.realpath(entry.path), self.path):
            return "outside"
        try:
            return "folder" if entry.is_dir() else "file" if entry.is_file() else "missing"
        except OSError:  # links in a loop
            return "missing"


class Folders(list[Folder]):
    """The folders of one crawl."""

    @classmethod
    def of(cls, option: Mapping[str, Mapping[str, Any]] | None) -> Folders:
        return cls(Folder(base, **each) for base, each in (option or {}).items())

    def holding(self, url: str) -> Folder | None:
        for folder in self:
            if folder.holds(url):
                return folder
        return None

    def file_of(self, url: str) -> str | None:
        folder = self.holding(url)
        return folder.file_of(url) if folder else None

    def shown(self, url: str) -> str:
        """A path in place of a URL that is only a stand-in."""
        page, mark, fragment = url.partition("#")
        file = self.file_of(page) if is_stand_in(page) else None
        return file + mark + fragment if file else url


def is_inside(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def shown_path(path: str, here: str | None = None) -> str:
    here = here or os.path.realpath(os.getcwd())
    path = path[len(here) :].lstrip(os.sep) or "." if is_inside(path, here) else path
    return os.fsencode(path).decode("utf-8", "replace").replace(os.sep, "/")
