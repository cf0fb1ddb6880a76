"""The pages' links for a pass over all of them, without the cost of whole records."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import Struct

from sitewalk.store.protocol import Row
from sitewalk.store.reader import Store
from sitewalk.store.rows import marks


class LinkList(Struct, gc=False):
    """A page or a stylesheet, with what it names as JSON."""

    url: str
    content_type: str | None
    links: str
    assets: str | None


def good_pages(store: Store) -> Iterator[Row]:
    """Yield the seq, URL, depth and size of each 2xx page, and whether it is plain.

    A plain page is what a link to its URL gets. The answer to a handler's own request is not,
    and one with an error may not be: a wall can answer 200.
    """
    sql = """SELECT p.seq, p.url, p.depth, p.size, u.request IS NULL AND p.error_kind IS NULL
        FROM pages p JOIN urls u ON u.id = p.url_id
        WHERE p.seq > ? AND p.kind = 'page' AND p.status BETWEEN 200 AND 299 ORDER BY p.seq"""
    return store.scan(sql)


def link_lists(store: Store, seqs: Sequence[int]) -> list[LinkList]:
    """Return the lists of those of these pages that were read for links."""
    sql = f"""SELECT p.url, p.content_type, c.links, c.assets
        FROM pages p JOIN page_contents c ON c.seq = p.seq
        WHERE p.seq IN ({marks(len(seqs))}) AND c.links IS NOT NULL ORDER BY p.seq"""
    lists = [LinkList(*row) for row in store.db.rows(sql, seqs)]
    for each, links in zip(lists, store.whole_links([x.links for x in lists]), strict=True):
        each.links = links or "[]"
    return lists
