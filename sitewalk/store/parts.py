"""The links or the assets of every page, for a pass that needs nothing else of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Literal

import msgspec

from sitewalk.records import Link
from sitewalk.store.reader import Store

Part = Literal["links", "assets"]

_LINKS = msgspec.json.Decoder(list[Link])


def scan_part(store: Store, part: Part) -> Iterator[tuple[int, str]]:
    """The seq and the JSON of each record whose list is not empty."""
    sql = f"SELECT seq, {part} FROM contents WHERE seq > ? AND {part} <> '[]' ORDER BY seq"
    after = 0
    while rows := store.db.rows(f"{sql} LIMIT 200", [after]):
        yield from rows
        after = rows[-1][0]


def scan_links(
    store: Store, part: Part, may_matter: Callable[[str], object] = bool
) -> Iterator[tuple[int, list[Link]]]:
    """`may_matter` looks at the JSON, which is far cheaper than decoding it."""
    return ((seq, _LINKS.decode(text)) for seq, text in scan_part(store, part) if may_matter(text))
