"""Reading scrapfly-crawler's `.state.json`, and the JSON Lines file beside it.

Its files hold the API key, in the URLs of its calls. So only named fields are taken from them, no
such URL is kept, and error messages are cleaned.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, field

from sitewalk.errors import UsageError
from sitewalk.importers.foreign import ForeignCrawl, Visit, parse_json, read_json, utc_time
from sitewalk.inputs.scrapfly import path_pattern
from sitewalk.logs import log
from sitewalk.records import Request
from sitewalk.safetext import counted
from sitewalk.standards.urls import UrlRules, resolve_url

STATE_ENDING = ".state.json"

_CALL = re.compile(r"/scrape(?:/[^\s?]*)?\?(?:\S*?&)?key=([\w.~%+-]+)")
_KEY = re.compile(r"""scp-(?:live|test)-\w+|(?<=key=)[^&\s'"]+|(?<=key': ')[^']+""")


class _Link(Struct):
    status_code: int | None = None
    crawled_at: str | None = None
    error: str | None = None
    final_url: str | None = None


class _State(Struct):
    base_url: str
    status: dict[str, Literal["pending", "in_progress", "completed", "failed"]]
    links: dict[str, _Link] = {}
    exclude_patterns: list[str] | None = None


class _Line(Struct):
    url: str
    final_url: str | None = None
    html: str | None = None
    metadata: _Link = field(default_factory=_Link)


def read_scrapfly(path: Path) -> ForeignCrawl:
    try:
        state = msgspec.convert(read_json(path), _State)
    except msgspec.ValidationError as error:
        problem = _KEY.sub("***", str(error))
        raise UsageError(f"{path} is not a scrapfly-crawler state file: {problem}") from None
    seed = _page_url(state.base_url)
    if seed is None:
        raise UsageError(f"{path}: base_url is not the http or https URL of a site")
    lines = path.with_name(path.name.removesuffix(".json").removesuffix(".state") + ".jsonl")
    patterns = [path_pattern(text) for text in state.exclude_patterns or () if text.strip()]
    return ForeignCrawl(
        [seed], _Visits(state, seed, lines), options={"exclude": patterns}, via="link"
    )


class _Visits:
    """The saved pages, and then the state. The first visit to a URL is the one that stands."""

    def __init__(self, state: _State, seed: str, lines: Path) -> None:
        self._state = state
        self._seed = seed
        self._lines = lines
        self._seed_key = UrlRules().key(seed)
        self._keys = set(_CALL.findall(msgspec.json.encode(state).decode()))
        self._led_to: list[str | None] = []

    def __iter__(self) -> Iterator[Visit]:
        for line in self._saved_pages():
            self._keys.update(_CALL.findall(line.final_url or ""))
            self._led_to.append(_page_url(line.final_url))
            if line.html is not None and (url := _page_url(line.url)):
                visit = self._visit(url, "completed", line.metadata)
                visit.html = line.html
                yield visit
        left_out = 0
        for written, status in self._state.status.items():
            if url := _page_url(written):
                link = self._state.links.get(written, _Link())
                self._led_to.append(_page_url(link.final_url) if status == "completed" else None)
                yield self._visit(url, status, link)
            else:
                left_out += 1
        yield from (Visit(Request(url), 1, handled=True) for url in self._led_to if url)
        yield Visit(Request(self._seed))
        if left_out:
            log.warning("left out %s: invalid, or a call to the API", counted(left_out, "URL"))

    def _visit(self, url: str, status: str, link: _Link) -> Visit:
        """Make a visit. scrapfly-crawler records no depths, so each is one step from the seed."""
        is_seed = UrlRules().key(url) == self._seed_key
        visit = Visit(Request(url), depth=0 if is_seed else 1)
        visit.handled = status in ("completed", "failed")
        visit.fetched_at = utc_time(link.crawled_at)
        if status == "completed":
            visit.status = link.status_code or 200  # it leaves the seed's null
        elif status == "failed":
            visit.error = _KEY.sub("***", link.error or "it failed in scrapfly-crawler")
            for key in self._keys:
                visit.error = visit.error.replace(key, "***")
        return visit

    def _saved_pages(self) -> Iterator[_Line]:
        if not self._lines.is_file():
            log.warning("found no %s, so the pages come without their HTML", self._lines)
            return
        broken = 0
        with self._lines.open(encoding="utf-8-sig", errors="replace") as file:
            for text in filter(str.strip, file):
                try:
                    yield msgspec.convert(parse_json(text, "a line"), _Line)
                except (UsageError, msgspec.ValidationError):  # a kill tears the last line
                    broken += 1
        if broken:
            log.warning("passed over %s in %s", counted(broken, "broken line"), self._lines)


def _page_url(text: str | None) -> str | None:
    if not text or _CALL.search(text):
        return None
    return resolve_url(None, text)
