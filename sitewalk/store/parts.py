"""The links or the assets of every page, for a pass that needs nothing else of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Literal

import msgspec

from sitewalk.records import Link
from sitewalk.store.reader import Store

Part = Literal["links", "assets"]

_FIRST_ROWS, _MOST_ROWS = 4, 200
_BATCH = 2_000_000
"""About how many characters are read at once: one page's links may take a million."""
_LINKS = msgspec.json.Decoder(list[Link])


def scan_part(store: Store, part: Part) -> Iterator[tuple[int, str]]:
    """The seq and the JSON of each record whose list is not empty."""
    sql = f"SELECT seq, {part} FROM contents WHERE seq > ? AND {part} <> '[]' ORDER BY seq"
    after, count = 0, _FIRST_ROWS
    while rows := store.db.rows(f"{sql} LIMIT {count:d}", [after]):
        yield from rows
        after, longest = rows[-1][0], max(len(text) for _, text in rows)
        count = max(1, min(2 * count, _MOST_ROWS, _BATCH // longest))


def scan_links(
    store: Store, part: Part, may_matter: Callable[[str], object] = bool
) -> Iterator[tuple[int, list[Link]]]:
    """`may_matter` looks at the JSON, which is far cheaper than decoding it."""
    return ((seq, _LINKS.decode(text)) for seq, text in scan_part(store, part) if may_matter(text))
