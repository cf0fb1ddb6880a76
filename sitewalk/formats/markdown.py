"""A Markdown file for each page, in folders that mirror the site."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote

from sitewalk.errors import StoreError, UsageError
from sitewalk.extract.media import reader_of
from sitewalk.formats.bodies import Bodies
from sitewalk.formats.changes import Changes
from sitewalk.formats.destination import refuse_foreign_files, starts_with, writing_folder
from sitewalk.formats.names import MAX_FOLDERS, folded, safe_name
from sitewalk.formats.rows import json_line
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.standards.urls import host_of, target_of
from sitewalk.store import Store
from sitewalk.store.lookups import stored_fingerprints
from sitewalk.store.query import Query
from sitewalk.tasks import Record

_PAGE_ENDING = re.compile(r"\.(?:x?html?|php|aspx?|jsp|md)$", re.I)


def write_markdown(
    store: Store, query: Query, folder: str | None, *, changes: Changes | None = None
) -> int:
    if folder is None:
        raise UsageError("markdown is a file for each page: name a folder with -o")
    before: dict[str, tuple[str, bytes]] = {}
    if changes:
        for name, url, content in _files(changes.old, query):
            before[name] = url, sha256(content).digest()
    if os.path.isdir(folder) and os.listdir(folder):
        paths = (Path(folder, name) for name, _, _ in _files(store, query))
        refuse_foreign_files(paths, lambda path: starts_with(path, b'---\nurl: "http'))
    count = 0
    with writing_folder(store, folder) as files:
        for name, url, content in _files(store, query):
            if before.pop(name, None) != (url, sha256(content).digest()):
                files.save(name, content)
                count += 1
    for name, (url, _) in before.items():
        if changes and not changes.spares(url):
            _remove(Path(folder), name, url)
    return count


def _files(store: Store, query: Query) -> Iterator[tuple[str, str, bytes]]:
    """Yield each file's name, its page's URL and its content."""
    bodies = Bodies(store)
    owners = _owners(store, query)
    for record in store.records(query, bodies.parts):
        if body := bodies.of(record):
            name = file_stem(record.url)
            _, seq = owners.get(folded(name), (record.url, record.seq))
            if seq != record.seq:  # no stem holds a `~`
                name += "~" + _tag(store, record)
            text = _front_matter(record) + body.text.strip("\n") + "\n"
            yield name + ".md", record.url, text.encode("utf-8", "replace")


def file_stem(url: str) -> str:
    """Return a safe relative path, less its ending. Two URLs may share one."""
    path, _, query = target_of(url).partition("?")
    *segments, last = path.split("/")
    folders = [_folder_name(host_of(url))]
    for segment in filter(None, segments):
        name = _folder_name(segment)
        if len("/".join([*folders, name]).encode()) > MAX_FOLDERS:
            break
        folders.append(name)
    name = _PAGE_ENDING.sub("", last) or "index"
    if query:
        name += f"-{query}"
    return "/".join([*folders, safe_name(unquote(name))])


def _folder_name(segment: str) -> str:
    """Return a safe name that never ends in `.md`, so that no file can have it too."""
    return re.sub(r"(?i)\.(md)$", r"_\1", safe_name(unquote(segment)))


def _owners(store: Store, query: Query) -> dict[str, tuple[str, int]]:
    """Return the page that gets each stem unmarked: the least URL, in any order of crawl."""
    owners: dict[str, tuple[str, int]] = {}
    for record in store.records(query):
        media = record.content_type
        if record.ok and (media in (None, *HTML_TYPES) or reader_of(media, record.url)):
            stem = folded(file_stem(record.url))
            claim = (record.url, record.seq)
            owners[stem] = min(owners.get(stem, claim), claim)
    return owners


def _tag(store: Store, record: Record) -> str:
    """Return a mark from the fingerprint, which also tells apart several requests to one URL."""
    return stored_fingerprints(store, [record])[0][:8].hex()


def _front_matter(record: Record) -> str:
    """Return the YAML front matter. A JSON string is a YAML string too."""
    return f"---\nurl: {json_line(record.url)}title: {json_line(record.title or '')}---\n\n"


def _remove(folder: Path, name: str, url: str) -> None:
    """Remove a file if its front matter names this page, and then any folders left empty."""
    path = folder / name
    start = f"---\nurl: {json_line(url)}".encode()
    try:
        if not path.is_file() or not starts_with(path, start):
            return
        path.unlink()
    except OSError as error:
        raise StoreError(f"cannot remove {path}: {error.strerror}") from None
    with suppress(OSError):
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()
