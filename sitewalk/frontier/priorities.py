"""The priority of a URL: its request's own, plus what `--prefer` and `priority=` give it."""

from __future__ import annotations

from collections.abc import Sequence

from sitewalk.config.crawling import ScopeOptions
from sitewalk.errors import CrawlError
from sitewalk.ranks import FIRST, as_priority
from sitewalk.records import Link
from sitewalk.standards.patterns import Patterns
from sitewalk.tasks import KINDS, SEEDS, Found, Task


class Priorities:
    """Rates the URLs that are about to be queued."""

    def __init__(self, options: ScopeOptions) -> None:
        self._patterns = Patterns(options.prefer)
        self._worth = {text: n for n, text in enumerate(reversed(options.prefer), 1)}
        self._function = options.priority

    def __bool__(self) -> bool:
        return bool(self._worth or self._function)

    @property
    def reads_links(self) -> bool:
        return self._function is not None

    def preference(self, url: str) -> int:
        """The last pattern is worth 1, and each one before it 1 more."""
        return self._worth.get(self._patterns.match(url) or "", 0)

    def rate(self, found: Found, parent: Task | None, links: Sequence[Link]) -> float:
        """`links` are those to it on the page that it was found on. The best of them counts."""
        if found.kind == "sitemap":  # it may list anything
            return FIRST
        if not KINDS[found.kind].is_page:  # it is part of the page that needs it
            return max(parent.priority, 0.0) if parent else 0.0
        total = found.priority + self.preference(found.url)
        if self._function and found.via not in SEEDS:
            total += max(map(self._ask, links or [Link(found.url)]))
        return as_priority(total)

    def _ask(self, link: Link) -> float:
        assert self._function
        try:
            return as_priority(self._function(link))
        except Exception as error:
            raise CrawlError(
                f"priority= failed on {link.url}: {type(error).__name__}: {error}"
            ) from error
