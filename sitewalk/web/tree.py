"""A crawl's URLs as folders."""

from __future__ import annotations

from bisect import bisect_left
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import unquote

from sitewalk.store import Store
from sitewalk.store.lookups import page_statuses
from sitewalk.web.collation import SortKey, as_people_sort


class Branch(NamedTuple):
    url: str
    name: str
    """The part of the URL below its folder. The folder's own page has none."""
    status: int | None = None
    pages: int = 0
    """For a folder, how many pages are under it; for a page, 0."""
    faults: int = 0


class Tree:
    """A folder is a range of the sorted URLs, so listing one never walks what lies deeper."""

    def __init__(self, store: Store) -> None:
        rows = sorted(page_statuses(store), key=lambda row: str(row[0]))
        self._urls: list[str] = [url for url, _, _ in rows]
        self._statuses: list[int | None] = [status for _, status, _ in rows]
        faulty = (bool(error) or (status or 0) >= 400 for _, status, error in rows)
        self._faults_before = list(accumulate(faulty, initial=0))

    def branches(self, folder: str) -> list[Branch]:
        """The folders and then the pages in a folder. The folder `""` holds the origins."""
        folders = []
        pages = []
        at, end = self._range(folder)
        while at < end:
            url = self._urls[at]
            slash = url.partition("?")[0].find("/", len(folder) or len("https://"))
            if slash < 0:
                pages.append(Branch(url, url[len(folder) :], self._statuses[at]))
                at += 1
            else:
                inner = url[: slash + 1]
                start, at = self._range(inner)
                faults = self._faults_before[at] - self._faults_before[start]
                folders.append(Branch(inner, inner[len(folder) :], None, at - start, faults))
        return sorted(folders, key=_by_name) + sorted(pages, key=_by_name)

    def _range(self, folder: str) -> tuple[int, int]:
        return bisect_left(self._urls, folder), bisect_left(self._urls, folder + "\U0010ffff")


def _by_name(branch: Branch) -> SortKey:
    return as_people_sort(unquote(branch.name))
