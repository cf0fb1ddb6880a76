"""A folder that stands for a site: which of its files answers a URL."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Literal, NamedTuple
from urllib.parse import quote, unquote

from sitewalk.inputs.text import decode_text
from sitewalk.standards.bases import is_stand_in, path_under
from sitewalk.standards.urls import host_of

Fault = tuple[Literal["broken", "unverified"], str]
"""A verdict, and its reason."""

Kind = Literal["file", "folder", "outside", "missing"]
"""`outside` is a symbolic link that leads out of the folder."""

Lack = Literal["no-file", "no-route", "unknown"]
"""Why a link among a generator's sources leads to no file. It is the query of the link's URL."""

_FAULTS: dict[str, Fault] = {
    "no-route": ("broken", "the site's build makes no such page"),
    "unknown": ("unverified", "only the site's build can know this address"),
}
_MAX_SOURCE = 4 * 1024**2
_FOUND = ("file", "outside")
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

    def __init__(
        self,
        base: str,
        path: str,
        is_build: bool,
        root: str | None = None,
        ignored: Iterable[str] = (),
    ) -> None:
        self.base = base
        self.path = path
        self.is_build = is_build
        self.root = root
        """The folder inside this one at which the absolute paths of sources start."""
        self._ignored = frozenset(ignored)
        """The paths that git ignores, and that GitHub therefore lacks."""
        self._listings: dict[str, dict[str, Kind]] = {}
        self._host = host_of(base)
        self._here = os.path.realpath(os.getcwd())

    def holds(self, url: str) -> bool:
        if url.startswith(self.base):
            return True
        return self._host in url and path_under(self.base, url) is not None

    def url_of(self, path: str, lack: Lack | None = None) -> str:
        url = self.base + quote(os.fsencode(path), safe="/!$&'()*+,=:@")
        return f"{url}?{lack}" if lack in _FAULTS else url

    def has_file(self, path: str) -> bool:
        return self._entry_at(path.split("/")).kind in _FOUND

    def names_in(self, path: str) -> list[str]:
        """List a folder inside this one. Anything else holds nothing."""
        if path and self._entry_at(path.split("/")).kind != "folder":
            return []
        return sorted(self._listing(path))

    def walk(self, path: str) -> Iterator[str]:
        """Yield the files below a path, apart from hidden ones and installed packages."""
        for name in self.names_in(path):
            inner = f"{path}/{name}" if path else name
            if name.startswith(".") or name == "node_modules":
                continue
            if self.has_file(inner):
                yield inner
            elif not self._is_in_a_loop(inner):
                yield from self.walk(inner)

    def _is_in_a_loop(self, path: str) -> bool:
        """Say whether a folder is a symbolic link to one that was passed on the way to it."""
        real = os.path.realpath(os.path.join(self.path, path))
        while path:
            path = os.path.dirname(path)
            if os.path.realpath(os.path.join(self.path, path)) == real:
                return True
        return False

    def read(self, path: str) -> str:
        """Return the text of a config or a source. One that cannot be read is empty."""
        if self._entry_at(path.split("/")).kind != "file":
            return ""
        with suppress(OSError), open(os.path.join(self.path, path), "rb") as file:
            return decode_text(file.read(_MAX_SOURCE))
        return ""

    def find(self, url: str) -> Entry:
        """Find what answers a URL.

        The result is a `folder` if the URL lacks its slash, or if sources have no README there.
        """
        names = self._names(url)
        if url.partition("?")[2] in _FAULTS and not self.is_build:
            return Entry("missing", "/".join(names))
        if url.partition("?")[0].endswith("/"):
            return self._find_index(names)
        entry = self._entry_at(names)
        if not self.is_build or not names or entry.kind in _FOUND:
            return entry
        page = self._entry_at([*names[:-1], names[-1] + ".html"])
        return page if page.kind in _FOUND else entry

    def _find_index(self, names: list[str]) -> Entry:
        entry = self._entry_at(names)
        if entry.kind == "file":
            return Entry("missing", f"{entry.path}/")
        if entry.kind != "folder":
            return entry
        index_names = INDEXES if self.is_build else (*_READMES, *INDEXES)
        for name in index_names:
            index = self._entry_at([*names, name])
            if index.kind in _FOUND:
                return index
        if self.is_build:
            return Entry("missing", "/".join([*names, INDEXES[0]]))
        return entry

    def file_of(self, url: str) -> str:
        """Return the path of a URL's file, as `shown_path` writes it."""
        return shown_path(os.path.join(self.path, self.find(url).path), self._here)

    def fault(self, url: str) -> Fault:
        """Say why nothing answers a URL."""
        lack = None if self.is_build else _FAULTS.get(url.partition("?")[2])
        if lack:
            return lack
        names = self._names(url)
        if any("/".join(names[: end + 1]) in self._ignored for end in range(len(names))):
            return "broken", "git ignores this file"
        if other := self._other_case(url):
            return "broken", f"no such file: {other} differs in case"
        return "broken", "no such file"

    def _other_case(self, url: str) -> str | None:
        """Find a file whose path differs from a missing one only in letter case."""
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

    def _entry_at(self, names: list[str]) -> Entry:
        path = "/".join(names)
        kind: Kind = "folder"
        for depth, name in enumerate(names):
            if kind == "outside":
                break
            if kind != "folder":
                return Entry("missing", path)
            kind = self._listing("/".join(names[:depth])).get(name, "missing")
        return Entry(kind, path)

    def _listing(self, path: str) -> dict[str, Kind]:
        if path not in self._listings:
            try:
                with os.scandir(os.path.join(self.path, path)) as entries:
                    self._listings[path] = {
                        each.name: self._kind(each)
                        for each in entries
                        if f"{path}/{each.name}".lstrip("/") not in self._ignored
                    }
            except OSError:
                self._listings[path] = {}
        return self._listings[path]

    def _kind(self, entry: os.DirEntry[str]) -> Kind:
        if entry.is_symlink() and not is_inside(os.path.realpath(entry.path), self.path):
            return "outside"
        with suppress(OSError):  # links in a loop
            if entry.is_dir():
                return "folder"
            if entry.is_file():
                return "file"
        return "missing"


class Folders(list[Folder]):
    """The folders of one crawl."""

    @classmethod
    def of(cls, option: Mapping[str, Mapping[str, Any]] | None) -> Folders:
        return cls(Folder(base, **each) for base, each in (option or {}).items())

    def holding(self, url: str) -> Folder | None:
        """Find the folder that answers a URL."""
        for folder in self:
            if folder.holds(url):
                return folder
        return None

    def file_of(self, url: str) -> str | None:
        folder = self.holding(url)
        return folder.file_of(url) if folder else None

    def shown(self, url: str) -> str:
        """Return the URL, or its file's path if the URL is only a stand-in."""
        page, mark, fragment = url.partition("#")
        if not is_stand_in(page):
            bare, _, query = page.partition("?")
            return bare + mark + fragment if query in _FAULTS and self.holding(url) else url
        file = self.file_of(page)
        return file + mark + fragment if file else url


def is_inside(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def shown_path(path: str, here: str | None = None) -> str:
    """Write a path for users: relative to the working folder, if it is in there."""
    here = here or os.path.realpath(os.getcwd())
    if is_inside(path, here):
        path = path[len(here) :].lstrip(os.sep) or "."
    return os.fsencode(path).decode("utf-8", "replace").replace(os.sep, "/")
