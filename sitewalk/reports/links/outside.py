"""What a scan notes of the links that leave the site."""

from __future__ import annotations

from collections.abc import Iterator

from sitewalk.reports.links.verdicts import OUTSIDE_LINK, Judge, Judgement
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.store import Store


class OutsideLinks:
    """Which were good, and whether any could be verified at all."""

    def __init__(self, store: Store, judge: Judge) -> None:
        self._store = store
        self._judge = judge
        self._good: dict[str, Judgement] = {}
        self.with_fragments: set[str] = set()
        """Pages whose anchors are wanted."""
        self.left_out = 0
        self.remembered = 0
        self._unverified = 0
        self._any_verified = False

    def add(self, url: str, judgement: Judgement) -> None:
        fate = judgement.fate
        if self._judge.is_own(judgement.end):
            return
        if judgement.reason == OUTSIDE_LINK:
            self.left_out += 1
        elif fate is None:
            if judgement.verdict == "ok":
                self.remembered += 1
        elif judgement.verdict in ("ok", "broken"):
            self._any_verified |= bool(fate.status)
        elif judgement.verdict == "unverified":
            is_left_alone = fate.skip == "robots" or fate.error == "private_address"
            if not is_left_alone:
                self._unverified += 1
        if fate and judgement.verdict == "ok":
            start = url if not self._judge.is_own(url) else judgement.end
            self._good[self._store.rules.clean(start)] = judgement

    def checked_now(self) -> list[str]:
        """The good ones that were asked for after the crawl, which may itself be old."""
        return [url for url, x in self._good.items() if x.fate and x.fate.store is not self._store]

    def pages(self) -> dict[str, str]:
        """The good ones that gave HTML, each with the URL at which it ends."""
        return {
            url: self._store.rules.clean(each.end)
            for url, each in self._good.items()
            if each.fate and each.fate.content_type in HTML_TYPES
        }

    def gaps(self) -> Iterator[str]:
        """Yield a gap if nothing was verified, as with no network or a proxy that refuses all."""
        if self._unverified and not (self._any_verified or self.remembered):
            yield (
                f"no outside link could be verified, of {self._unverified:,} tried: "
                "--ignore or --no-external leaves them out"
            )
