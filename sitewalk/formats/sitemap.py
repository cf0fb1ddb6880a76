"""Writing a sitemap, split and indexed when it is large."""

from __future__ import annotations

import gzip
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote
from xml.sax.saxutils import escape

from sitewalk.errors import UsageError
from sitewalk.formats.destination import refuse_foreign_files, writing
from sitewalk.standards.sitemaps import MAX_SITEMAP_BYTES
from sitewalk.standards.urls import origin_of, target_of

MAX_URLS = 50_000
MAX_URL_LENGTH = 2_047
_ROOM = MAX_SITEMAP_BYTES - 1000
_NOT_IN_A_URI = re.compile(r"[^A-Za-z0-9\-._~!$&'()*+,;=:@/?%]|%(?![0-9A-Fa-f]{2})")


def write_entries(modified: Mapping[str, str | None], path: str | None) -> int:
    """Write each URL with the date of its last change, unless it is too long for the format."""
    escaped = ((_as_uri(url), date) for url, date in modified.items())
    entries = sorted({url: date for url, date in escaped if len(url) <= MAX_URL_LENGTH}.items())
    files = list(_split(_element("url", *entry) for entry in entries))
    if len(files) == 1:
        _write(path, "urlset", files[0])
        return len(entries)
    if path is None:
        raise UsageError(f"{len(entries):,} URLs need several sitemaps: name their index with -o")
    folder, name = os.path.split(path)
    stem, dot, ending = name.partition(".")
    names = [f"{stem}-{number}{dot}{ending}" for number in range(1, len(files) + 1)]
    refuse_foreign_files((Path(folder, each) for each in names), _is_sitemap)
    for each, lines in zip(names, files, strict=True):
        _write(os.path.join(folder, each), "urlset", lines)
    root = origin_of(entries[0][0])
    _write(path, "sitemapindex", [_element("sitemap", f"{root}/{quote(each)}") for each in names])
    return len(entries)


def _is_sitemap(path: Path) -> bool:
    """Return whether a file starts exactly as the sitemaps that are written here do."""
    start = _opening("urlset").encode()
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with suppress(OSError, EOFError, zlib.error), opener(path, "rb") as file:
        return file.read(len(start)) == start
    return False


def _opening(root: str) -> str:
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'
    )


def _as_uri(url: str) -> str:
    return origin_of(url) + _NOT_IN_A_URI.sub(lambda match: quote(match[0]), target_of(url))


def _element(name: str, url: str, modified: str | None = None) -> str:
    loc = escape(url, {"'": "&apos;"})
    lastmod = f"<lastmod>{modified}</lastmod>" if modified else ""
    return f"  <{name}><loc>{loc}</loc>{lastmod}</{name}>\n"


def _split(lines: Iterable[str]) -> Iterator[list[str]]:
    held: list[str] = []
    size = 0
    for line in lines:
        if len(held) == MAX_URLS or size + len(line) > _ROOM:
            yield held
            held = []
            size = 0
        held.append(line)
        size += len(line)
    yield held


def _write(path: str | None, root: str, lines: list[str]) -> None:
    data = f"{_opening(root)}{''.join(lines)}</{root}>\n".encode()
    if path and path.lower().endswith(".gz"):
        data = gzip.compress(data, mtime=0)
    with writing(path) as file:
        file.write(data)
