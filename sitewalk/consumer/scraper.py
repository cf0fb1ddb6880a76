"""In a consumer: parse a page once, extract what the config asks for, and run the handler."""

from __future__ import annotations

import os
import sys
import traceback
from hashlib import sha256
from math import inf
from types import TracebackType
from typing import Any, NoReturn

import msgspec

from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.context import Context, Steering, Writes
from sitewalk.consumer.hooks import overriding
from sitewalk.consumer.messages import Job, Outcome, page_error
from sitewalk.consumer.outlinks import Outlinks
from sitewalk.consumer.timelimit import OutOfTime, TimeLimit
from sitewalk.errors import Unread
from sitewalk.extract.assets import find_anchors, find_assets, stylesheet_assets
from sitewalk.extract.content import main_content, main_markdown, page_text, slots
from sitewalk.extract.document import Document
from sitewalk.extract.links import find_urls
from sitewalk.extract.media import as_html, obstacle
from sitewalk.extract.registry import extractor_named, run_extractors
from sitewalk.fetch.protocol import FetchResponse
from sitewalk.frontier.candidates import Candidates
from sitewalk.jsonable import encoded
from sitewalk.records import Link
from sitewalk.safetext import printable
from sitewalk.tasks import SLOTS, Found, Record, to_json

_SENT_SIZE = 50_000
_BODIES = ("text", "markdown", "html", "charset")
_NO_DEBUGGER = "a debugger cannot run in a consumer: give --in-process (in_process=True)"


class Scraper:
    """Reads one page into its record, and runs the user's code on it."""

    def __init__(self, config: ConsumerConfig) -> None:
        self._config = config
        self._candidates = Candidates(config.rules, config.download)
        self._outlinks = Outlinks(config, self._candidates)
        self._hooks = overriding(config.hooks, "inspect_page")
        registry = config.fetch.plugins.registry
        self._extractors = {
            name: extractor_named(registry, each) if isinstance(each, str) else each
            for name, each in config.extractors.items()
        }
        self._limit: TimeLimit | None = None
        if config.runs_user_code and not config.in_process:
            self._limit = TimeLimit(config.time_limit)
            advise_on_breakpoints()
        self._sent: dict[bytes, int] = {}
        """The least depth at which each link was sent."""

    def scrape(self, job: Job, response: FetchResponse, outcome: Outcome) -> None:
        """Fill in the outcome. If the handler fails, only the title, bodies and error stay."""
        writes = Writes(has_folder=self._config.saves_files)
        ctx = Context(job, response, self._candidates, writes, self._config.obey_nofollow)
        ctx.hash_routes = self._config.fetch.hash_routes or response.has_routes
        unscraped = msgspec.structs.replace(outcome.record)
        try:
            if self._limit:
                self._limit.run(lambda: self._work(job, ctx, response, outcome, writes))
            else:
                self._work(job, ctx, response, outcome, writes)
        except BaseException as error:  # a handler may even call sys.exit()
            if self._config.in_process and isinstance(error, KeyboardInterrupt):
                raise
            for name in ("title", *_BODIES):
                setattr(unscraped, name, getattr(outcome.record, name))
            outcome.record = unscraped
            outcome.found = []
            outcome.links_cut = 0
            self._record_error(outcome, error)
        else:
            outcome.record.items = writes.items
            outcome.values = writes.values
            outcome.item_keys = writes.item_keys
            outcome.item_types = writes.item_types
            outcome.link_selectors = writes.link_selectors
            outcome.found = self._unsent(outcome.found + writes.found, job)
        if writes.wait is not None:
            outcome.wait = writes.wait
        outcome.status_message = writes.status and printable(writes.status[:500])

    def read_stylesheet(self, job: Job, response: FetchResponse, outcome: Outcome) -> None:
        config = self._config
        record = outcome.record
        content_type = response.headers.get("content-type")
        assets = stylesheet_assets(job.url, response.body or b"", content_type)
        record.truncated = record.truncated or len(assets) > config.max_links
        del assets[config.max_links :]
        nesting = job.extras.nesting if job.extras else 1
        outcome.found = self._outlinks.of_assets(job.url, assets, nesting + 1)
        if "assets" in config.parts:
            record.assets = to_json(assets)

    def _work(
        self, job: Job, ctx: Context, response: FetchResponse, outcome: Outcome, writes: Writes
    ) -> None:
        record = outcome.record
        data = dict(response.data)
        if ctx.body and not record.truncated and record.ok:
            record.digest = sha256(ctx.body).digest()[:16]
        ctx.content_by = self._config.content_by
        if page := self._readable_page(ctx, response, record, data):
            record.title = page.title
            self._find_links(page, outcome)
            self._find_assets(page, outcome)
            for hook in self._hooks:
                hook.inspect_page(job, page, outcome)
            self._keep_bodies(page, record, is_converted=page is not ctx)
            if record.markdown and self._config.kept and (outline := main_content(page).outline):
                data["outline"] = outline
            if record.markdown and self._config.kept and page is ctx and (found := slots(page)):
                data[SLOTS] = _encoded(msgspec.to_builtins(found))
            data.update(run_extractors(page, self._extractors, _encoded))
        record.data = to_json(data) if data else None
        if self._config.handler:
            outcome.handled = True
            self._config.handler(ctx)

    def _readable_page(
        self, ctx: Context, response: FetchResponse, record: Record, data: dict[str, Any]
    ) -> Document | None:
        """Return the body as HTML. What cannot be read is noted, and is no failure of its URL."""
        try:
            page = self._as_html(ctx, response, record)
        except Unread as error:
            page = None
            unread: Unread | None = error
        else:
            unread = page.unread if page else None
        if unread and record.ok:
            data["unread"] = {"reason": unread.reason, "message": str(unread)}
        return page

    def _as_html(self, ctx: Context, response: FetchResponse, record: Record) -> Document | None:
        size = record.size or 0
        max_body = self._config.fetch.max_body
        if response.body is None:  # it was not worth downloading, or the request was a HEAD
            if reason := obstacle(ctx.content_type, ctx.url, fits=size <= max_body):
                raise Unread(reason)
            return None
        try:
            return as_html(ctx, is_whole=not record.truncated)
        except Unread as error:
            if record.truncated and size < max_body:
                raise Unread("damaged", "its body broke off") from error
            raise

    def _find_links(self, page: Document, outcome: Outcome) -> None:
        config = self._config
        if config.parser == "soup" and not page.hash_routes:
            from sitewalk.extract.soup import find_links_with_soup

            page.links = find_links_with_soup(page)
        needs_details = "links" in config.parts or config.parser == "soup" or config.skip_marked
        if config.handler and not needs_details:
            return
        urls = self._outlinks.urls_of(page.links) if needs_details else find_urls(page)
        founds = self._outlinks.of_links(outcome, urls, lambda: page.followed_urls)
        if not config.handler:  # a handler follows only what it enqueues
            outcome.found += founds
        if "links" in config.parts:
            outcome.record.links = to_json(_at_most(page.links, config.max_links)[0])

    def _find_assets(self, page: Document, outcome: Outcome) -> None:
        config = self._config
        if not ("assets" in config.parts or config.check_assets):
            return
        assets = find_assets(page)
        if outcome.visit and config.archive:
            named = {asset.url for asset in assets}
            assets += [Link(url, kind="script") for url in outcome.visit.loaded if url not in named]
        assets, cut = _at_most(assets, config.max_links)
        outcome.links_cut += cut
        outcome.found += self._outlinks.of_assets(page.url, assets)
        if "assets" in config.parts:
            outcome.record.assets = to_json(assets)
            outcome.record.anchors = to_json(find_anchors(page))

    def _keep_bodies(self, page: Document, record: Record, *, is_converted: bool) -> None:
        """A PDF or text file has no HTML of its own, so Markdown is kept in its place."""
        parts = self._config.parts
        if "text" in parts:
            record.text = page_text(page)
        if "markdown" in parts or ("html" in parts and is_converted):
            record.markdown = main_markdown(page)
        if "html" in parts and not is_converted:
            record.html = page.body
            record.charset = page.encoding

    def _unsent(self, founds: list[Found], job: Job) -> list[Found]:
        """Drop the links that were sent before: the producer has applied them all."""
        sent = self._sent
        depth = job.depth
        unsent = []
        if len(sent) > _SENT_SIZE:
            sent.clear()
        for found in founds:
            if found.via != "link" or found.anywhere:
                unsent.append(found)
            elif sent.get(found.fingerprint, inf) > depth:
                unsent.append(found)
                if not (found.nofollow or job.repeats_links):  # a better page may link to it
                    sent[found.fingerprint] = depth
        return unsent

    def _record_error(self, outcome: Outcome, error: BaseException) -> None:
        if type(error).__name__ == "BdbQuit":
            reason = "the debugger was quit" if self._config.in_process else _NO_DEBUGGER
            error = Steering("aborted", reason, retry=False, steer="abort")
        if isinstance(error, Steering):
            kind = error.kind
            message = str(error)
            outcome.retry = error.retry
            outcome.steer = error.steer
        elif isinstance(error, OutOfTime):
            kind = "handler_timeout"
            message = f"the handler ran past {self._config.time_limit:g}s"
            outcome.retry = True
            outcome.traceback = _traceback(error, message)
        else:
            kind = "handler" if outcome.handled else "parse"
            message = traceback.format_exception_only(error)[-1].strip()
            outcome.retry = outcome.handled
            outcome.traceback = _traceback(error, message)
        outcome.record.error = page_error(kind, message)


def advise_on_breakpoints() -> None:
    """Make `breakpoint()` explain that a consumer has no terminal, unless a debugger is set."""

    def advise(*_: object, **__: object) -> NoReturn:
        raise Steering("aborted", _NO_DEBUGGER, retry=False, steer="abort")

    if not os.environ.get("PYTHONBREAKPOINT"):
        sys.breakpointhook = advise


def _at_most(links: list[Link], most: int) -> tuple[list[Link], int]:
    """Return the links with the first so many URLs, and how many other URLs there were."""
    if len(links) <= most:
        return links, 0
    urls = list(dict.fromkeys(link.url for link in links))
    kept = set(urls[:most])
    return [link for link in links if link.url in kept], len(urls) - len(kept)


def _encoded(value: object) -> msgspec.Raw:
    return msgspec.Raw(encoded(value))


def _traceback(error: BaseException, message: str) -> str:
    """Format a traceback from the user's first frame on, where there is one."""
    frame: TracebackType | None = error.__traceback__
    while frame and frame.tb_frame.f_globals.get("__name__", "").startswith("sitewalk."):
        frame = frame.tb_next
    lines = traceback.format_exception(type(error), error, frame or error.__traceback__)
    if isinstance(error, OutOfTime):
        lines[-2:] = [message]
    return "\n".join(map(printable, "".join(lines)[-10_000:].rstrip().split("\n")))
