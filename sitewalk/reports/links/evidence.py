"""What a check learns after its crawl."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sitewalk.answers import Answer, classify
from sitewalk.extract.document import Document
from sitewalk.inputs.folders import Fault
from sitewalk.store import Store
from sitewalk.tasks import Record

_READ = (Answer.CONTENT, Answer.SHELL)


class Look(NamedTuple):
    """A page that was fetched for what it holds, at the end of any redirects."""

    store: Store
    record: Record

    def document(self) -> Document | None:
        (record,) = self.store.records_at([self.record.seq], ["html", "charset"])
        html = record.page().html
        return None if html is None else Document(record.url, html)


@dataclass
class Evidence:
    """Answers to what the crawl never asked."""

    checks: list[Store] = field(default_factory=list)
    pages: list[Store] = field(default_factory=list)
    """Pages that were read for their anchors, or to be compared."""
    remembered: Collection[str] = ()
    """Outside URLs that the cache has as good."""
    soft_404s: dict[str, Fault] = field(default_factory=dict)
    """By the URL's key."""

    def look_at(self, url: str) -> Look | None:
        """Return the page that a URL leads to, if a reading of it ended in a 2xx."""
        return next((each for each in self.ends_of(url) if classify(each.record) in _READ), None)

    def ends_of(self, url: str) -> Iterator[Look]:
        """Yield where each reading of a URL ended, well or not."""
        for store in self.pages:
            chain = store.chain(url)
            if chain.end or chain.is_endless:
                yield Look(store, chain.hops[-1])
