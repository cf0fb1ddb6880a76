"""The layer that answers the URLs under a folder's base from its files."""

from __future__ import annotations

import mimetypes
import os
import re

from sitewalk.config.fetching import FetchOptions
from sitewalk.config.seeds import MARKDOWN_ENDINGS
from sitewalk.errors import FetchError, UsageError
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.protocol import Done, Driver, FetchRequest, FetchResponse
from sitewalk.headers import Headers
from sitewalk.inputs.folders import Folder, Folders
from sitewalk.inputs.generators import Generators
from sitewalk.inputs.text import decode_text
from sitewalk.standards.robots import PUBLISHED, robots_text
from sitewalk.standards.urls import host_of, origin_of, target_of

_TYPES = {
    **dict.fromkeys(MARKDOWN_ENDINGS, "text/markdown"),
    ".mjs": "text/javascript",
    ".xhtml": "application/xhtml+xml",
    ".gz": "application/gzip",
}
_SITEMAP_LINE = re.compile(rb"^[ \t]*sitemap[ \t]*:[^\r\n]*", re.I | re.M)


def check(options: FetchOptions) -> None:
    if options.renders:
        raise UsageError("a browser cannot render a folder: serve it, and give its URL")
    for folder in Folders.of(options.folders):
        if not os.path.isdir(folder.path):
            raise UsageError(f"the folder {folder.path} is gone")


def wrap(inner: Driver, options: FetchOptions, guard: Guard) -> Driver:
    return FolderLayer(inner, Folders.of(options.folders))


class FolderLayer:
    """Reads files in place of requests. Any other URL goes to the transport."""

    def __init__(self, inner: Driver, folders: Folders) -> None:
        self._inner = inner
        self._folders = folders
        self._by_host = {host_of(folder.base): folder for folder in folders}
        self._generators = {folder: Generators(folder) for folder in folders}
        self._types = mimetypes.MimeTypes().types_map[True]  # Python's own, not the system's

    def start(self, request: FetchRequest, done: Done) -> None:
        folder = self._by_host.get(host_of(request.url))
        if folder and _is_for_robots_txt(request):
            done(self._robots(folder))
        elif folder and folder.holds(request.url):
            done(self._answer(folder, request))
        else:
            self._inner.start(request, done)

    def close(self) -> None:
        self._inner.close()

    def _robots(self, folder: Folder) -> FetchResponse:
        """Return a robots.txt that only names sitemaps, since there is no server to spare.

        The one that will be published goes with it. Only a folder at its host's root has that.
        """
        own = self._answer(folder, FetchRequest(folder.base + "robots.txt"))
        body = (own.body or b"") if isinstance(own, FetchResponse) else b""
        lines = [*_SITEMAP_LINE.findall(body), f"Sitemap: {folder.base}sitemap.xml".encode()]
        is_known = isinstance(own, FetchResponse) and target_of(folder.base) == "/"
        data = {PUBLISHED: robots_text(body) if is_known else None}
        headers = Headers({"Content-Type": "text/plain"})
        return FetchResponse(200, headers, b"\n".join(lines), data=data)

    def _answer(self, folder: Folder, request: FetchRequest) -> FetchResponse | FetchError:
        url = origin_of(folder.base) + target_of(request.url)
        kind, path = folder.find(url)
        if not os.path.isdir(folder.path):  # as on another machine of a cluster
            return FetchError("transport", f"there is no folder {folder.path}", fatal=True)
        if kind == "missing":
            return FetchResponse(404)
        if kind == "outside":
            return FetchError("outside", "a symbolic link out of the folder", retry=False)
        page, mark, query = url.partition("?")
        if kind == "folder" and not page.endswith("/"):
            url = f"{page}/{mark}{query}"
        if url != request.url:
            return FetchResponse(301, Headers({"Location": url}))
        if kind == "folder":
            return FetchResponse(200, Headers({"Content-Type": "inode/directory"}))
        try:
            return self._read(folder, path, request)
        except OSError as error:
            return FetchError("transport", f"cannot read {path}: {error.strerror}", retry=False)
        except UsageError as error:  # the config of a site whose pages were not named
            return FetchError("transport", str(error), retry=False)

    def _read(self, folder: Folder, name: str, request: FetchRequest) -> FetchResponse:
        path = os.path.join(folder.path, name)
        ending = os.path.splitext(path)[1].lower()
        media = _TYPES.get(ending) or self._types.get(ending, "application/octet-stream")
        size = os.path.getsize(path)
        headers = Headers({"Content-Type": media, "Content-Length": str(size)})
        if not (limit := request.body_limit(headers)):
            return FetchResponse(200, headers)
        with open(path, "rb") as file:
            body = file.read(min(size, limit))
        is_source = media == "text/markdown" or (media == "text/html" and not folder.is_build)
        if is_source and size <= limit:
            return self._source(folder, name, media, body)
        return FetchResponse(200, headers, body, truncated=size > limit)

    def _source(self, folder: Folder, name: str, media: str, body: bytes) -> FetchResponse:
        """Answer with a page that a person saved, and that a site generator may have rules for."""
        text = decode_text(body)
        html = None if folder.is_build else self._generators[folder].as_html(name, text)
        if html is not None:
            media = "text/html; charset=utf-8"
            body = html.encode("utf-8", "replace")
        elif media == "text/markdown":
            media += "; charset=utf-8"
            body = text.encode("utf-8", "replace")
        headers = Headers({"Content-Type": media, "Content-Length": str(len(body))})
        return FetchResponse(200, headers, body)


def _is_for_robots_txt(request: FetchRequest) -> bool:
    return target_of(request.url) == "/robots.txt" and request.want == "all"
