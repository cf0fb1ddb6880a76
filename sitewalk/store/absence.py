"""Whether a page that one crawl has, and a later one lacks, is gone or was only not seen."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from sitewalk.answers import Answer, classify
from sitewalk.store.coverage import (
    OUTDATED,
    UNANSWERED,
    UNREAD_DOCUMENTS,
    is_sent_to_login,
    was_seen,
)
from sitewalk.store.query import Query
from sitewalk.store.reader import Store
from sitewalk.tasks import Record

_KINDS_WITH_LINKS = ("page", "sitemap")


class Absence:
    """A page is gone if its own answer says so, or if nothing that could link to it went unread.

    Where the earlier crawl found the page is no guide, since a link may have moved to any page.
    """

    def __init__(
        self,
        *,
        old: Store,
        new: Store,
        in_new: Callable[[str], str] = str,
        in_old: Callable[[str], str] = str,
    ) -> None:
        """`in_new` and `in_old` give a URL as the other crawl knows it, if the site has moved."""
        self._old = old
        self._new = new
        self._in_new = in_new
        self._in_old = in_old
        self._coverage = new.coverage

    def may_be_live(self, url: str) -> bool:
        """Return whether what the earlier crawl read at a URL may still be part of the site."""
        later = self._in_new(url)
        if self._new.entry(self._new.fingerprint(later)):
            return not self._coverage.saw(later)
        return self.may_have_missed_links and not self.is_gone(url)

    def is_gone(self, url: str) -> bool:
        """Return whether a URL, fetched or only checked, now says itself that it is gone."""
        ends = (self._new.chain(self._in_new(url), kind=kind).end for kind in ("page", "check"))
        end = next(filter(None, ends), None)
        return end is not None and classify(end) is Answer.GONE

    @cached_property
    def may_have_missed_links(self) -> bool:
        if self._coverage.gaps_except(OUTDATED, UNREAD_DOCUMENTS, UNANSWERED):
            return True
        if self._coverage.within(self.is_compared).unanswered:
            return True
        return any(map(self._is_lost, self._old.records(Query(kinds=_KINDS_WITH_LINKS))))

    def is_compared(self, url: str) -> bool:
        """Return False for a page that was private in both crawls, such as /admin."""
        records = (self._old.record(self._in_old(url)), self._new.record(self._in_new(url)))
        return not all(record and _is_private(record) for record in records)

    def _is_lost(self, earlier: Record) -> bool:
        """Return whether the earlier crawl followed a URL's links, and the later one could not."""
        if not (earlier.ok or earlier.redirect_to):
            return False
        url = self._in_new(earlier.url)
        later = self._new.record(url, kind=earlier.kind)
        if later is None:
            was_skipped = self._new.entry(self._new.fingerprint(url, earlier.kind)) is not None
            return was_skipped or self._was_a_start(earlier)
        if is_sent_to_login(later.url, later.redirect_to):
            return not is_sent_to_login(earlier.url, earlier.redirect_to)
        if later.content_type == "text/html":
            return False  # the gaps would have named it
        return _was_read(self._old, earlier) and not _was_read(self._new, later)

    def _was_a_start(self, earlier: Record) -> bool:
        """Return whether it was a seed or a sitemap that the later crawl was not asked to read.

        A list or a folder says what the site is, so a URL that has left one is gone.
        """
        if earlier.parent is not None:
            return False
        if earlier.kind == "sitemap":
            return not self._new.options.scope.sitemaps
        entry = self._old.entry_by_id(earlier.url_id)
        return entry is not None and entry.task.via == "seed"


def _is_private(record: Record) -> bool:
    """A wall or a lost login is an error, and hides a page that the crawl was meant to see."""
    return record.error is None and classify(record).is_refusal


def _was_read(store: Store, record: Record) -> bool:
    (whole,) = store.records_at([record.seq], ["data"])
    return was_seen(whole)
