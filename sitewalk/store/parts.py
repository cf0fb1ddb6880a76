"""The links, the assets or the details of every page, for a pass that needs nothing else of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Literal

import msgspec

from sitewalk.records import Link
from sitewalk.store.protocol import Row
from sitewalk.store.reader import Store
from sitewalk.store.rows import chunks, marks

Part = Literal["links", "assets"]

_FIRST_ROWS = 4
_FEW_ROWS = 20
_MOST_ROWS = 200
_BATCH = 2_000_000
"""About how many characters are read at once: one page's links may take a million."""
_LINKS = msgspec.json.Decoder(list[Link])


def part_batches(store: Store, part: Part) -> Iterator[list[tuple[int, str]]]:
    """Yield batches of the seq and the JSON of each record whose list is not empty."""
    sql = f"SELECT seq, {part} FROM page_contents WHERE seq > ? AND {part} <> '[]' ORDER BY seq"
    after = 0
    count = _FIRST_ROWS
    while rows := store.db.rows(f"{sql} LIMIT {count:d}", [after]):
        if part == "links":
            rows = _with_whole_links(store, rows)
        yield rows
        after = rows[-1][0]
        longest = max([len(text) for _, text in rows])
        count = max(1, min(2 * count, _MOST_ROWS, _BATCH // longest))


def scan_details(store: Store) -> Iterator[Row]:
    """Yield the seq, the data and the headers of each record that has contents."""
    return store.scan(
        "SELECT seq, data, headers FROM contents WHERE seq > ? ORDER BY seq", size=100
    )


def links_at(store: Store, seqs: Sequence[int]) -> Iterator[tuple[int, list[Link]]]:
    for some in chunks(seqs, _FEW_ROWS):
        sql = f"SELECT seq, links FROM page_contents WHERE seq IN ({marks(len(some))}) ORDER BY seq"
        rows = _with_whole_links(store, store.db.rows(sql, some))
        yield from ((seq, _LINKS.decode(text)) for seq, text in rows)


def scan_links(
    store: Store, part: Part, may_matter: Callable[[str], object] = bool
) -> Iterator[tuple[int, list[Link]]]:
    """Yield each record's seq and links, but decode only the JSON that `may_matter`."""
    rows = chain.from_iterable(part_batches(store, part))
    return ((seq, _LINKS.decode(text)) for seq, text in rows if may_matter(text))


def _with_whole_links(store: Store, rows: list[Row]) -> list[Row]:
    lists = store.whole_links([links for _, links in rows])
    return [(seq, links) for (seq, _), links in zip(rows, lists, strict=True)]
