"""From the stylesheets that pages load to those that they import, with no request."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from sitewalk.extract.assets import split_stylesheets
from sitewalk.reports.links.verdicts import Judge
from sitewalk.reports.site import sites_of
from sitewalk.safetext import and_more
from sitewalk.store import Store
from sitewalk.tasks import MAX_STYLESHEET_NESTING, Record


class Stylesheets:
    """The site's own: those on a seed's domain, where any redirects end."""

    def __init__(self, judge: Judge, stores: Sequence[Store]) -> None:
        self._judge = judge
        self._stores = stores
        self._sites = sites_of(stores[0])
        self.unread: set[str] = set()
        """Never requested, or only checked."""
        self._faults: dict[str, str] = {}

    def walk(self, urls: Collection[str]) -> Iterator[tuple[Record, list[str]]]:
        """Each once, with the URLs that it names. The other members are filled on the way."""
        seen: set[str] = set()
        for nesting in range(1, MAX_STYLESHEET_NESTING + 2):
            imported: set[str] = set()
            for judgement in self._judge.judge(sorted(urls)).values():
                url = self._stores[0].rules.clean(judgement.end)
                key = self._stores[0].rules.key(url)
                if key in seen or judgement.verdict not in ("ok", "unasked"):
                    continue
                seen.add(key)
                if record := self._read(url, nesting, judgement.verdict == "ok"):
                    sheets, others = split_stylesheets(record.asset_list())
                    imported.update(sheets)
                    yield record, sheets + others
            urls = imported

    def gaps(self) -> Iterator[str]:
        if self._faults:
            url, why = min(self._faults.items())
            yield and_more(f"could not read all of {url} ({why})", len(self._faults) - 1)

    def _read(self, url: str, nesting: int, exists: bool) -> Record | None:
        if not (self._sites.contains(url, "host") or self._sites.contains(url, "domain")):
            return None
        if nesting > MAX_STYLESHEET_NESTING:
            self._faults[url] = f"imported through {MAX_STYLESHEET_NESTING} other stylesheets"
            return None
        for store in self._stores:
            record = store.record(url, ["assets"], "check")
            if record and record.assets is not None:
                if record.truncated:
                    self._faults[url] = "cut off, or too large"
                return record
        self.unread.add(url)
        if exists:
            self._faults[url] = "a stylesheet that was only checked"
        return None
