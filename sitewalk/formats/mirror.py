"""An archive as a folder of files that a browser opens from disk."""

from __future__ import annotations

import json
import mimetypes
import os
import posixpath
from dataclasses import replace
from functools import partial
from html import escape
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from sitewalk.answers import Answer, answer_to
from sitewalk.captures import Capture
from sitewalk.errors import UsageError
from sitewalk.extract.document import Document
from sitewalk.extract.relinking import relinked_css, relinked_html
from sitewalk.formats.destination import refuse_foreign_files, starts_with, writing_folder
from sitewalk.formats.names import Names, folded, safe_path, split_ending, url_parts
from sitewalk.logs import log
from sitewalk.safetext import counted, redact
from sitewalk.standards.charsets import HTML_TYPES, declared_charset, media_type
from sitewalk.standards.css import decode_css
from sitewalk.standards.modules import SCRIPT_TYPES
from sitewalk.standards.urls import resolve_url
from sitewalk.store import Store
from sitewalk.store.chain import follow_redirects
from sitewalk.store.query import Query

# From disk a browser knows a file's type only by its ending.
_ENDINGS = {
    **dict.fromkeys(HTML_TYPES, (".html", ".htm")),
    **dict.fromkeys(("text/javascript", "application/javascript"), (".js", ".mjs")),
    "text/css": (".css",),
    "image/svg+xml": (".svg",),
    "application/pdf": (".pdf",),
}
_LIST = ".sitewalk-files"
_SCRIPT = "sitewalk-mirror.js"
_FRONT_START = '<!doctype html><meta http-equiv="refresh" content="0; url='
_MAX_UNTYPED_PAGE = 32 * 1024**2


def write_mirror(store: Store, query: Query, folder: str | None) -> int:
    """Write the pages that the query chooses, and all the assets."""
    if folder is None:
        raise UsageError("a mirror is a folder: name one with -o")
    if not store.is_archive:
        raise UsageError(f"{store.name} holds no responses: crawl with --archive")
    site = _Layout(store, query, Path(folder))
    front = next(filter(None, map(site.path_of, store.settings.seeds)), None)
    names = [*site.files, "index.html"] if front else list(site.files)
    if site.has_scripts:
        names.append(_SCRIPT)
    earlier = _listed_files(Path(folder))
    refuse_foreign_files((Path(folder, name) for name in names), earlier.__contains__)
    with writing_folder(store, folder) as files:
        # The list comes first, so that an export that was killed can be run again.
        listed = {*names, *(path.relative_to(folder).as_posix() for path in earlier)}
        files.save(_LIST, "".join(f"{name}\n" for name in sorted(listed)).encode())
        for path, capture in sorted(site.files.items(), key=_stylesheets_last):
            pieces = store.responses.pieces(capture)
            if _may_hold_links(capture):
                pieces = iter([_relinked(capture, b"".join(pieces), site, path)])
            files.save(path, pieces)
        if site.has_scripts:
            files.save(_SCRIPT, _script_for(site))
        if front:
            href = escape(quote(front))
            page = f'{_FRONT_START}{href}"><a href="{href}">{href}</a>\n'
            files.save("index.html", page.encode())
    if site.partial:
        log.warning(
            "%s not in the archive whole, such as %s: each broke off, or is too large",
            counted(len(site.partial), "file"),
            site.partial[0],
        )
    return len(names)


def _stylesheets_last(file: tuple[str, Capture]) -> bool:
    return _type_of(file[1]) == "text/css"


def _script_for(site: _Layout) -> bytes:
    """Return mirror.js, called with the path of each file that a script might ask for."""
    source = Path(__file__).with_suffix(".js").read_text("utf-8")
    copies = {
        redact(capture.url): quote(path)
        for path, capture in site.files.items()
        if _type_of(capture) not in HTML_TYPES
    }
    return f"({source})({json.dumps(copies)});\n".encode()


def _listed_files(folder: Path) -> set[Path]:
    """Return the files that earlier mirrors wrote there.

    A mirror that has no list is known by its front page, and owns the folders beside that.
    """
    if (folder / _LIST).is_file():
        names = (folder / _LIST).read_text("utf-8", "replace").splitlines()
        return {folder / name for name in names if not os.path.isabs(name)}
    front = folder / "index.html"
    if front.is_file() and starts_with(front, _FRONT_START.encode()):
        return {front, *folder.glob("*/**/*")}
    return set()


class _Answer(NamedTuple):
    """What the mirror has for a URL: a file, or a redirect."""

    path: str | None = None
    redirect_to: str | None = None


class _Layout:
    """Which file stands for each URL, through any redirects."""

    def __init__(self, store: Store, query: Query, folder: Path) -> None:
        self._key = store.rules.key
        self._paths: dict[str, str] = {}
        self._redirects: dict[str, str] = {}
        self.files: dict[str, Capture] = {}
        self.partial: list[str] = []
        self.legacy_encoding = "utf-8"
        """That of the pages, for stylesheets that name none. So stylesheets are written last."""
        names = Names(folder, ["index.html", _SCRIPT])
        first = dict[tuple[str, bytes | None], str]()
        for capture in sorted(self._with_bodies(store, query), key=_precedence):
            if (key := self._key(capture.url)) in self._paths:
                continue
            wanted = _wanted_path(capture)
            twin = folded(wanted), capture.digest
            if twin not in first:  # as / and /index.html are
                first[twin] = names.claim(wanted, capture.url)
                self.files[first[twin]] = capture
            self._paths[key] = first[twin]
        self.has_scripts = any(_type_of(each) in SCRIPT_TYPES for each in self.files.values())

    def path_of(self, url: str) -> str | None:
        end = follow_redirects(url, self._answer).end
        return end.path if end else None

    def _answer(self, url: str) -> _Answer | None:
        key = self._key(url)
        if key in self._paths:
            return _Answer(path=self._paths[key])
        if key in self._redirects:
            return _Answer(redirect_to=self._redirects[key])
        return None

    def href(self, holder: str, url: str) -> str | None:
        """Return a link to a URL from the file at `holder`, or None if the mirror lacks it."""
        path = self.path_of(url)
        return path and quote(posixpath.relpath(f"/{path}", posixpath.dirname(f"/{holder}")))

    def _with_bodies(self, store: Store, query: Query) -> list[Capture]:
        found = []
        chosen = (replace(query, kinds=("page",)), Query(kinds=("check", "download")))
        for capture in (each for one in chosen for each in store.responses.in_order(one)):
            if capture.method != "GET":
                continue
            location = capture.response_headers().get("location")
            answer = answer_to(capture.status)
            if answer is Answer.MOVED and (target := resolve_url(capture.url, location or "")):
                self._redirects[self._key(capture.url)] = target
            elif answer is Answer.CONTENT:
                if capture.truncated or not capture.digest:
                    self.partial.append(capture.url)
                # Part of a page can be read. Part of another file would pass for the whole.
                if capture.digest and (not capture.truncated or _type_of(capture) in HTML_TYPES):
                    found.append(capture)
        return found


def _precedence(capture: Capture) -> tuple[bool, str]:
    """Sort URLs that are plain file names first. Scripts may ask for them by that name."""
    return "?" in capture.url or capture.url.endswith("/"), capture.url


def _type_of(capture: Capture) -> str:
    return media_type(capture.response_headers().get("content-type")) or ""


def _wanted_path(capture: Capture) -> str:
    *folders, name = url_parts(capture.url)
    media = _type_of(capture)
    ending = split_ending(name)[1].lower()
    if media in _ENDINGS and ending not in _ENDINGS[media]:
        name += _ENDINGS[media][0]
    elif not ending and media != "application/octet-stream":
        name += mimetypes.guess_extension(media) or ""
    return safe_path([*folders, name])


def _may_hold_links(capture: Capture) -> bool:
    """A body with no type may be a page. A large one is a file, and is copied in pieces."""
    media = _type_of(capture)
    is_small = (capture.size or 0) <= _MAX_UNTYPED_PAGE
    return media in (*HTML_TYPES, "text/css") or (not media and is_small)


def _relinked(capture: Capture, body: bytes, site: _Layout, path: str) -> bytes:
    headers = capture.response_headers()
    local = partial(site.href, path)
    document = Document(capture.url, body, capture.status, headers)
    if document.is_html:
        if not document.encoding.lower().startswith("utf-"):
            site.legacy_encoding = document.encoding
        script = "../" * path.count("/") + _SCRIPT if site.has_scripts else None
        return relinked_html(document, local, script)
    if document.content_type == "text/css":
        css = decode_css(body, declared_charset(headers["content-type"]), site.legacy_encoding)
        return relinked_css(capture.url, css, local)
    return body
