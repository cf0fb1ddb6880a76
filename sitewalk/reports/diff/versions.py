"""Differences that come from how an earlier version read a site, and not from the site."""

from __future__ import annotations

from sitewalk.answers import Answer, classify
from sitewalk.extract.links import PAGING_RELS
from sitewalk.reports.diff.crawls import Crawls
from sitewalk.reports.facts import Facts

_SHELL_WORDS = 25
"""Room for a plea to turn on JavaScript."""


def was_read_raw(page: Facts) -> bool:
    """Whether its version kept hidden text, rendered no shell unasked, and passed `rel=next`."""
    return page.meta is not None and _hidden_letters(page) is None


def _hidden_letters(page: Facts) -> int | None:
    return page.html.hidden_letters if page.html else None


def was_unseen_shell(old: Facts, new: Facts) -> bool:
    """Whether an earlier version took for content the empty page that is now known as a shell."""
    if not was_read_raw(old) or old.rendered:
        return False
    is_empty = old.seo is not None and old.seo.article_word_count < _SHELL_WORDS
    return is_empty and (new.rendered or classify(new) is Answer.SHELL)


def lost_only_hidden(old: Facts, new: Facts, before: str, after: str) -> bool:
    """Whether a text is the earlier one, less no more letters than the page now hides."""
    hidden = _hidden_letters(new)
    if hidden is None or not was_read_raw(old):
        return False
    had = "".join(before.split())
    has = "".join(after.split())
    if len(had) - len(has) > hidden:
        return False
    rest = iter(had)
    return all(letter in rest for letter in has)


class UnseenPages:
    """The pages that only the later crawl has, since it follows links that the earlier did not."""

    def __init__(self, crawls: Crawls) -> None:
        self._crawls = crawls
        self.urls: set[str] = set()
        if not any(map(was_read_raw, crawls.old.pages)):
            return
        store = crawls.new.store
        added = (page for page in crawls.new.pages if self._earlier(page) is None)
        for page in sorted(added, key=lambda page: page.seq):  # so a parent comes first
            parent = crawls.new.page(store.records_at([page.seq], [])[0].parent)
            if parent and (parent.url in self.urls or self._had_unseen_link(parent, page)):
                self.urls.add(page.url)

    def _earlier(self, page: Facts) -> Facts | None:
        return self._crawls.old.page(self._crawls.in_old(page.url))

    def _had_unseen_link(self, parent: Facts, page: Facts) -> bool:
        earlier = self._earlier(parent)
        if earlier is None or not was_read_raw(earlier):
            return False
        if was_unseen_shell(earlier, parent):
            return True
        if not self._crawls.have_same_response(earlier, parent):
            return False
        links = self._crawls.new.store.records_at([parent.seq], ["links"])[0].link_list()
        kinds = {link.kind for link in links if link.url == page.url}
        return bool(kinds) and kinds.issubset(PAGING_RELS)
