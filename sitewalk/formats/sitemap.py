"""A sitemap of the pages that search engines should index, split and indexed when it is large."""

from __future__ import annotations

import gzip
import os
import re
from collections.abc import Iterable, Iterator
from email.utils import parsedate_to_datetime
from urllib.parse import quote
from xml.sax.saxutils import escape

from sitewalk.errors import UsageError
from sitewalk.formats.destination import writing
from sitewalk.headers import Headers
from sitewalk.logs import log
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.standards.sitemaps import MAX_SITEMAP_BYTES
from sitewalk.standards.urls import origin_of, resolve_url, target_of
from sitewalk.store import Store
from sitewalk.store.notes import ORIGINS
from sitewalk.store.query import Query
from sitewalk.tasks import Record

MAX_URLS = 50_000
MAX_URL_LENGTH = 2_047
_ROOM = MAX_SITEMAP_BYTES - 1000
_NOT_IN_A_URI = re.compile(r"[^A-Za-z0-9\-._~!$&'()*+,;=:@/?%]|%(?![0-9A-Fa-f]{2})")


def write_sitemap(store: Store, query: Query, path: str | None) -> int:
    if "data:meta" not in store.contents:
        log.warning("%s lacks the meta extractor: noindex pages are listed too", store.name)
    entries = sorted(dict(_entries(store, query)).items())
    if not entries:
        raise UsageError(f"{store.name} has no indexable page, and a sitemap cannot be empty")
    files = list(_split(_element("url", *entry) for entry in entries))
    if len(files) == 1:
        _write(path, "urlset", files[0])
        return len(entries)
    if path is None:
        raise UsageError(f"{len(entries):,} URLs need several sitemaps: name their index with -o")
    folder, name = os.path.split(path)
    stem, dot, ending = name.partition(".")
    names = [f"{stem}-{number}{dot}{ending}" for number in range(1, len(files) + 1)]
    for each, lines in zip(names, files, strict=True):
        _write(os.path.join(folder, each), "urlset", lines)
    root = origin_of(entries[0][0])
    _write(path, "sitemapindex", [_element("sitemap", f"{root}/{quote(each)}") for each in names])
    return len(entries)


def _entries(store: Store, query: Query) -> Iterator[tuple[str, str | None]]:
    """A sitemap may list only its own site, so without a filter by URL that is the seeds'."""
    origins = store.all(ORIGINS)
    for record in store.records(query, ["data", "headers"]):
        if (query.url or origin_of(record.url) in origins) and _is_indexable(store, record):
            target = _NOT_IN_A_URI.sub(lambda match: quote(match[0]), target_of(record.url))
            if len(url := origin_of(record.url) + target) <= MAX_URL_LENGTH:
                yield url, _modified(record)


def _is_indexable(store: Store, record: Record) -> bool:
    if not record.ok or record.content_type not in HTML_TYPES:
        return False
    meta = record.details().get("meta")
    meta = meta if isinstance(meta, dict) else {}
    if meta.get("robots", {}).get("noindex"):
        return False
    if canonical := resolve_url(None, meta.get("canonical") or ""):
        named = store.record(canonical)
        if named and named.ok:
            return named.seq == record.seq
        # A staging site names the same path in production, and is not a copy of something else.
        if named is None and target_of(canonical) != target_of(record.url):
            return False
    return record.duplicate_of is None


def _modified(record: Record) -> str | None:
    try:
        header = Headers(record.header_pairs()).get("last-modified") or ""
        return parsedate_to_datetime(header).date().isoformat()
    except (ValueError, OverflowError, IndexError):
        return None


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
            held, size = [], 0
        held.append(line)
        size += len(line)
    yield held


def _write(path: str | None, root: str, lines: list[str]) -> None:
    data = (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n{"".join(lines)}</{root}>\n'
    ).encode()
    with writing(path) as file:
        file.write(gzip.compress(data, mtime=0) if (path or "").lower().endswith(".gz") else data)
