"""File names made from crawled text, which are safe on every system and stay in their folder."""

from __future__ import annotations

import mimetypes
import os
import re
import unicodedata
from collections.abc import Iterable
from hashlib import blake2b
from pathlib import Path
from urllib.parse import unquote

from sitewalk.safetext import hide_tokens
from sitewalk.standards.urls import host_of, target_of

_MAX_NAME = 80
MAX_FOLDERS = 120
"""Both in bytes. Together they leave room for the user's folder within Windows' 260 characters."""
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³])(?:\.|$)", re.I)
_VAGUE_TYPES = ("application/octet-stream", "binary/octet-stream", "text/plain")
_SCRIPT_ENDINGS = (".php", ".asp", ".aspx", ".ashx", ".jsp", ".cgi", ".cfm", ".do")
_ENDING = re.compile(r"(?<=.)(?:\.tar)?\.[A-Za-z0-9]{1,10}\Z")


def safe_name(text: str) -> str:
    """Return one part of a path, of letters, digits, and `_`, `.` and `-`. It has no `~`."""
    letters = unicodedata.normalize("NFC", text)
    kept = "".join(c if c in ".-" or unicodedata.category(c)[0] in "LNM" else "_" for c in letters)
    name = kept.encode()[:_MAX_NAME].decode(errors="ignore").lstrip(".-").rstrip(".") or "_"
    return f"_{name}" if _DEVICE.match(name) else name


def folded(path: str) -> str:
    """Return a path as a file system that ignores case sees it."""
    return unicodedata.normalize("NFD", path.upper().casefold())


def split_ending(name: str) -> tuple[str, str]:
    match = _ENDING.search(name)
    if match is None:
        return name, ""
    return name[: match.start()], match[0]


def safe_path(parts: Iterable[str]) -> str:
    """Return a relative path that keeps its ending. Folders past the limit are left out."""
    *segments, last = [part for part in parts if part not in ("", ".", "..")] or ["_"]
    folders: list[str] = []
    for name in map(safe_name, segments):
        if len("/".join([*folders, name]).encode()) > MAX_FOLDERS:
            break
        folders.append(name)
    stem, ending = split_ending(last)
    return "/".join([*folders, safe_name(stem) + ending])


def url_parts(url: str) -> list[str]:
    """Return a URL's host, folders and file name. A query goes before the name's ending."""
    path, _, query = hide_tokens(target_of(url)).partition("?")
    *folders, last = map(unquote, path.split("/"))
    stem, ending = split_ending(last if last.strip(".") else "index")
    return [host_of(url), *folders, f"{stem}-{unquote(query)}{ending}" if query else stem + ending]


def download_name(url: str, media: str | None) -> str:
    """Return the name that Chromium gives a download for which its server suggests none.

    A query, or a script's ending, shows that a program made the file, so its type picks the ending.
    """
    path, mark, _ = hide_tokens(target_of(url)).partition("?")
    name = unquote(path.rpartition("/")[2]).strip(". ") or "download"
    stem, ending = split_ending(name)
    if not media or media in _VAGUE_TYPES:
        return name
    if ending and not mark and ending.lower() not in _SCRIPT_ENDINGS:
        return name
    if ending and mimetypes.guess_type(name)[1]:  # such as .gz, which wraps a file of any type
        return name
    if ending.lower() in mimetypes.guess_all_extensions(media):
        return name
    return stem + (mimetypes.guess_extension(media) or ending)


class Names:
    """Gives each file in a folder a path of its own, whatever the case of its letters."""

    def __init__(self, folder: Path, taken: Iterable[str] = ()) -> None:
        self._folder = folder
        self._files: set[str] = set()
        self._folders: set[str] = set()
        for path in taken:
            self._take(path)

    def claim(self, path: str, url: str) -> str:
        """Take a safe path, or if that is taken, one with a mark that comes from the URL."""
        *segments, name = path.split("/")
        place = ""
        for segment in segments:
            place += segment
            while folded(place) in self._files or self._blocks_a_folder(place):
                place += "~"
            place += "/"
        stem, ending = split_ending(name)
        path = place + name
        mark = url.encode()
        while self._is_taken(path):
            mark = blake2b(mark, digest_size=4).digest()
            path = f"{place}{stem}~{mark.hex()}{ending}"
        self._take(path)
        return path

    def _blocks_a_folder(self, place: str) -> bool:
        """Return whether a file stands there, or a link, which could lead out of the folder."""
        path = self._folder / place
        return os.path.islink(path) or (os.path.exists(path) and not os.path.isdir(path))

    def _is_taken(self, path: str) -> bool:
        key = folded(path)
        return key in self._files or key in self._folders or os.path.isdir(self._folder / path)

    def _take(self, path: str) -> None:
        key = folded(path)
        self._files.add(key)
        while key := key.rpartition("/")[0]:
            self._folders.add(key)
