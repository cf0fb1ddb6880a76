"""The pages' main content as JSON Lines of chunks, for search indexes and language models."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import quote

import msgspec
from markdown_it import MarkdownIt

from sitewalk.errors import UsageError
from sitewalk.formats.bodies import Body
from sitewalk.formats.changes import Changes
from sitewalk.formats.corpus import Corpus, Text, sha
from sitewalk.formats.cutting import Block, blocks_of, cut, is_heading
from sitewalk.formats.destination import writing
from sitewalk.formats.rows import json_line
from sitewalk.store import Store
from sitewalk.store.query import Query
from sitewalk.tasks import Record

DEFAULT_SIZE = 2000
MIN_SIZE = 50
_INLINE = MarkdownIt("commonmark").enable("strikethrough")


class Chunk(msgspec.Struct):
    """One row of the output."""

    id: str
    url: str
    title: str
    headings: list[str]
    text: str
    hash: str


@dataclass
class _Section:
    """What lies under one heading, on one page of a PDF."""

    headings: list[str]
    anchor: str | None
    blocks: list[Block] = field(default_factory=list)


def write_chunks(
    store: Store,
    query: Query,
    path: str | None,
    *,
    chunk_size: int = DEFAULT_SIZE,
    changes: Changes | None = None,
) -> int:
    """Write the chunks, or with `changes` those that differ, and return how many rows."""
    if type(chunk_size) is not int or chunk_size < MIN_SIZE:
        raise UsageError(f"--chunk-size takes a number of characters, at least {MIN_SIZE}")
    corpus = Corpus(store, query)
    corpus.log_views()
    same: set[bytes] = set()
    before: dict[str, tuple[str, bytes]] = {}
    if changes:  # cutting is the costly part, so pages that have not changed are not cut
        current = {page.digest for page in corpus}
        for page in Corpus(changes.old, query):
            if page.digest in current:
                same.add(page.digest)
            else:
                url = page.record.url
                before |= {each.id: (url, _digest(each)) for each in chunks_of(page, chunk_size)}
    count = 0
    with writing(path) as file:
        for page in corpus:
            if page.digest in same:
                continue
            for chunk in chunks_of(page, chunk_size):
                if before.pop(chunk.id, None) != (page.record.url, _digest(chunk)):
                    file.write(json_line(msgspec.structs.asdict(chunk)).encode("utf-8", "replace"))
                    count += 1
        for id, (url, _) in before.items():
            if changes and not changes.spares(url):
                file.write(json_line({"id": id, "deleted": True}).encode())
                count += 1
    return count


def chunks_of(page: Text, size: int) -> Iterator[Chunk]:
    """Cut one page into chunks of at most `size` characters."""
    record, body, request, _ = page
    repeats = Counter[str]()
    blocks = blocks_of(body.text) if body.is_markdown else _plain_blocks(record, body.text)
    for section in _sections(blocks, body):
        url = record.url
        if section.anchor:
            url += "#" + quote(section.anchor, safe="!$&'()*+,/:;=?@~")
        name = repr((record.url, request, section.headings))
        repeats[name] += 1
        for piece in cut(section.blocks, size):
            id = sha(f"{name} {repeats[name]} {piece.name}")[:16].hex()
            text = piece.text
            yield Chunk(id, url, record.title or "", section.headings, text, sha(text).hex())


def _plain_blocks(record: Record, text: str) -> list[Block]:
    """Make each line a block, and a heading if it is the next one that `headings` found."""
    found = record.details().get("headings")
    waiting = list(found.get("headings", ())) if isinstance(found, dict) else []
    blocks = []
    for number, line in enumerate(text.split("\n")):
        at = next((at for at, each in enumerate(waiting[:20]) if each.get("text") == line), None)
        kind = "line"
        if at is not None:
            kind = f"h{waiting[at]['level']}"
            del waiting[: at + 1]
        blocks.append(Block(kind, number, line + "\n"))
    return blocks if text.strip() else []


def _sections(blocks: list[Block], body: Body) -> Iterator[_Section]:
    """Group blocks by heading. A heading with no text joins the section under it."""
    path: list[tuple[str, str, str | None]] = []
    section = _Section([], None)
    page = None
    for block in blocks:
        anchor = body.anchors.get(block.line)
        is_new_page = anchor is not None and re.fullmatch(r"page=\d+", anchor) is not None
        if is_new_page:
            page = anchor
        if is_new_page or is_heading(block):
            goes_deeper = not path or block.kind > path[-1][0]
            carried = []
            if goes_deeper and not is_new_page and all(map(is_heading, section.blocks)):
                carried = section.blocks
            else:
                yield section
            if is_heading(block):
                path = [each for each in path if each[0] < block.kind]
                words = _words(block.text) if body.is_markdown else block.text.strip()
                path.append((block.kind, words, anchor))
            nearest = next((name for _, _, name in reversed(path) if name), None)
            section = _Section([words for _, words, _ in path], page or nearest, carried)
        section.blocks.append(block)
    yield section


def _words(heading: str) -> str:
    (line,) = _INLINE.parseInline(heading.strip().lstrip("#").strip())
    shown = (each for each in line.children or () if each.type in ("text", "code_inline"))
    return " ".join("".join(each.content for each in shown).split())


def _digest(chunk: Chunk) -> bytes:
    return sha(repr((chunk.url, chunk.title, chunk.hash)))[:16]
