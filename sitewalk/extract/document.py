"""A page as extractors and handlers see it."""

from __future__ import annotations

from functools import cached_property

from sitewalk.extract.directives import robots_directives
from sitewalk.extract.links import find_links, followed_urls
from sitewalk.extract.markup import Markup
from sitewalk.records import Link


class Document(Markup):
    """What an extractor receives."""

    is_paged = False
    """It was made from a PDF, and has a `section` for each page."""

    @cached_property
    def links(self) -> list[Link]:
        """The links that a crawl follows, in page order."""
        return find_links(self)

    @cached_property
    def followed_urls(self) -> set[str]:
        """The URLs that the page does not mark as nofollow."""
        return followed_urls(self.links, robots_directives(self).nofollow)


def extract_links(html: str | bytes, base_url: str) -> list[Link]:
    """The http(s) links of a page, in page order: `a`, `area`, `frame`, `iframe`, meta refresh."""
    return Document(base_url, html).links
