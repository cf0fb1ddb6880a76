"""A Markdown file for each page, in folders that mirror the site."""

from __future__ import annotations

import re
import unicodedata
from pathlib import Path
from urllib.parse import unquote

from sitewalk.errors import StoreError, UsageError
from sitewalk.extract.content import main_markdown
from sitewalk.extract.document import Document
from sitewalk.formats.rows import json_line
from sitewalk.logs import log
from sitewalk.standards.charsets import HTML_TYPES, decode
from sitewalk.standards.urls import host_of, target_of
from sitewalk.store import Store
from sitewalk.store.lookups import stored_fingerprints
from sitewalk.store.query import Query
from sitewalk.tasks import Record

_MAX_NAME = 80
_MAX_FOLDERS = 120
"""Both in bytes. Together they leave room for the user's folder within Windows' 260 characters."""
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³])(?:\.|$)", re.I)
_PAGE_ENDING = re.compile(r"\.(?:x?html?|php|aspx?|jsp|md)$", re.I)


def write_markdown(store: Store, query: Query, folder: str | None) -> int:
    if folder is None:
        raise UsageError("markdown is a file for each page: name a folder with -o")
    part = _best_part(store)
    owners = _owners(store, query)
    count = 0
    for record in store.records(query, [part, "charset"]):
        if record.ok and (body := _body(record)) is not None:
            name = file_stem(record.url)
            _, seq = owners.get(_folded(name), (record.url, record.seq))
            if seq != record.seq:  # no stem holds a `~`
                name += "~" + _tag(store, record)
            _save(Path(folder, name + ".md"), _front_matter(record) + body.strip("\n") + "\n")
            count += 1
    return count


def file_stem(url: str) -> str:
    """A relative path, less its ending, that is safe on every system. Two URLs may share one."""
    path, _, query = target_of(url).partition("?")
    *segments, last = path.split("/")
    folders = [_folder_name(host_of(url))]
    for segment in filter(None, segments):
        if len("/".join([*folders, name := _folder_name(segment)]).encode()) > _MAX_FOLDERS:
            break
        folders.append(name)
    name = (_PAGE_ENDING.sub("", last) or "index") + f"-{query}" * bool(query)
    return "/".join([*folders, _safe(name)])


def _folder_name(segment: str) -> str:
    """It never ends in `.md`, so no folder has the name of a file."""
    return re.sub(r"(?i)\.(md)$", r"_\1", _safe(segment))


def _safe(text: str) -> str:
    letters = unicodedata.normalize("NFC", unquote(text))
    kept = "".join(c if c in ".-" or unicodedata.category(c)[0] in "LNM" else "_" for c in letters)
    name = kept.encode()[:_MAX_NAME].decode(errors="ignore").lstrip(".-").rstrip(".") or "_"
    return f"_{name}" if _DEVICE.match(name) else name


def _folded(stem: str) -> str:
    """As a file system that ignores case sees it."""
    return unicodedata.normalize("NFD", stem.upper().casefold())


def _owners(store: Store, query: Query) -> dict[str, tuple[str, int]]:
    """The least URL gets a shared stem as it is, so names do not depend on the order of a crawl."""
    owners: dict[str, tuple[str, int]] = {}
    for record in store.records(query):
        if record.content_type in (None, *HTML_TYPES) and record.ok:
            stem, claim = _folded(file_stem(record.url)), (record.url, record.seq)
            owners[stem] = min(owners.get(stem, claim), claim)
    return owners


def _tag(store: Store, record: Record) -> str:
    """From the fingerprint, which also tells apart several requests to one URL."""
    return stored_fingerprints(store, [record])[0][:8].hex()


def _best_part(store: Store) -> str:
    part = next((part for part in ("markdown", "html", "text") if part in store.contents), None)
    if part is None:
        raise UsageError(f"{store.name} holds no content: crawl with --bodies markdown")
    if part == "text":
        log.warning(
            "%s holds plain text only; crawl with --bodies markdown for headings and links",
            store.name,
        )
    return part


def _body(record: Record) -> str | None:
    if record.html is None:
        return record.text if record.markdown is None else record.markdown
    return main_markdown(Document(record.url, decode(record.html, record.charset or "utf-8")))


def _front_matter(record: Record) -> str:
    """A JSON string is a YAML string too."""
    return f"---\nurl: {json_line(record.url)}title: {json_line(record.title or '')}---\n\n"


def _save(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode("utf-8", "replace"))
    except (FileExistsError, NotADirectoryError):
        raise UsageError(f"cannot write {path}: a file stands where its folder should") from None
    except OSError as error:
        raise StoreError(f"cannot write {path}: {error.strerror}") from None
