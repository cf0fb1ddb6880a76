"""`llms.txt`, a site's index for language models (llmstxt.org), and `llms-full.txt`, its text."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from sitewalk.errors import UsageError
from sitewalk.formats.corpus import Corpus, Text
from sitewalk.formats.destination import refuse_foreign_files, writing_folder
from sitewalk.formats.repeats import meta_of
from sitewalk.safetext import printable
from sitewalk.store import Store
from sitewalk.store.query import Query
from sitewalk.tasks import Record

_INDEX = "llms.txt"
_FULL = "llms-full.txt"
_MARK = "<!-- Written by sitewalk export -->"
"""Tells an earlier export, which may be replaced, from a file that somebody wrote."""
_HEAD = 16 * 1024
"""Bytes that hold the longest title and summary, and so the mark."""
_MAX_NOTE = 300
_MARKUP = re.compile(r"[\\`*_\[\]<>#&]")


class _Page(NamedTuple):
    url: str
    title: str
    summary: str
    """Its description."""


def write_llms(store: Store, query: Query, folder: str | None) -> int:
    """Write both files, and return how many pages they hold."""
    if folder is None:
        raise UsageError(f"llms is two files, {_INDEX} and {_FULL}: name a folder with -o")
    refuse_foreign_files((Path(folder, name) for name in (_INDEX, _FULL)), _is_ours)
    corpus = Corpus(store, query, without=_unlisted(store, query))
    corpus.log_views()
    texts = (text for text in corpus if text.body.text.strip())
    first = next(texts, None)
    if first is None:
        raise UsageError(f"{store.name} has no page to list in {_INDEX}")
    head = _head(_page_of(_home(store, query) or first.record))
    pages: list[_Page] = []

    def full_text() -> Iterator[str]:
        yield head
        for text in chain([first], texts):
            pages.append(_page_of(text.record))
            yield _article(pages[-1], text)

    with writing_folder(store, folder) as files:
        files.save(_FULL, map(_encoded, full_text()))
        files.save(_INDEX, map(_encoded, chain([head], _index(pages))))
    return len(pages)


def _home(store: Store, query: Query) -> Record | None:
    """Return the page that speaks for the site: the nearest to a seed, with the shortest URL."""
    pages = (each for each in store.records(query) if each.ok and each.title)
    home = min(pages, key=lambda each: (each.depth, len(each.url), each.url), default=None)
    return home and store.records_at([home.seq], ["data"])[0]


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARK.encode() in file.read(_HEAD)


def _unlisted(store: Store, query: Query) -> set[str]:
    """Return the site's own two files, and its noindex pages unless all are so, as in staging."""
    own_files = set()
    noindex = set()
    has_indexable = False
    for record in store.records(query, ["data"]):
        if urlsplit(record.url).path.rpartition("/")[2] in (_INDEX, _FULL):
            own_files.add(record.url)
        elif meta_of(record).robots.noindex:
            noindex.add(record.url)
        elif record.ok and record.title is not None:
            has_indexable = True
    return own_files | noindex if has_indexable else own_files


def _page_of(record: Record) -> _Page:
    seo = record.details().get("seo")
    note = str(seo.get("description") or "") if isinstance(seo, dict) else ""
    if len(note) > _MAX_NOTE:
        note = note[:_MAX_NOTE].rpartition(" ")[0] + "…"
    url = quote(record.url, safe="%/:?#[]@!$&'*+,;=~")
    return _Page(url, _plain(record.title or "") or _plain(record.url), _plain(note))


def _plain(text: str) -> str:
    """Return crawled text as one line in which Markdown finds no markup."""
    return _MARKUP.sub(r"\\\g<0>", printable(" ".join(text.split())))


def _head(home: _Page) -> str:
    summary = f"> {home.summary}\n\n" if home.summary else ""
    return f"# {home.title}\n\n{summary}{_MARK}\n"


def _article(page: _Page, text: Text) -> str:
    body = text.body.text.strip("\n")
    heading = f"# {page.title}"
    if text.body.is_markdown and body.startswith("# "):
        heading, _, body = body.partition("\n")
    parts = (heading, f"Source: {page.url}", body.strip("\n"))
    return "\n---\n\n" + "\n\n".join(filter(None, parts)) + "\n"


def _index(pages: list[_Page]) -> Iterator[str]:
    """Yield a section for each folder. A description that many pages share says nothing."""
    notes = Counter(page.summary for page in pages)
    for name, listed in _sections(pages).items():
        yield f"\n## {name}\n\n"
        for page in listed:
            note = f": {page.summary}" if page.summary and notes[page.summary] == 1 else ""
            yield f"- [{page.title}]({page.url}){note}\n"


def _sections(pages: list[_Page]) -> dict[str, list[_Page]]:
    """Group pages by their first host or folder that not all of them share."""
    folders = {page: page.url.partition("?")[0].split("/")[2:-1] for page in pages}
    shared = 0
    while len({tuple(each[: shared + 1]) for each in folders.values()}) == 1:
        if shared == len(folders[pages[0]]):
            break
        shared += 1
    sections: dict[str, list[_Page]] = defaultdict(list, {"Pages": []})
    for page in sorted(pages):
        name = _plain(unquote("".join(folders[page][shared : shared + 1])))
        if name.lower() == "optional":  # a reader may skip the section of that name
            name += "/"
        sections[name or "Pages"].append(page)
    return {name: listed for name, listed in sections.items() if listed}


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "replace")
