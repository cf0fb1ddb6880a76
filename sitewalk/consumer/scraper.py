"""In a consumer: parse a page once, extract what the config asks for, and run the handler."""

from __future__ import annotations

import os
import sys
import traceback
from functools import partial
from hashlib import sha256
from math import inf
from types import TracebackType
from typing import NoReturn

import msgspec

from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.context import Context, Steering, Writes
from sitewalk.consumer.documents import readable_page
from sitewalk.consumer.evidence import page_evidence
from sitewalk.consumer.messages import Job, Outcome, page_error
from sitewalk.consumer.outlinks import Outlinks
from sitewalk.consumer.timelimit import OutOfTime, TimeLimit
from sitewalk.extract.assets import INVALID, find_anchors, find_assets, stylesheet_assets
from sitewalk.extract.content import main_content, main_markdown, page_text
from sitewalk.extract.document import Document
from sitewalk.extract.links import find_urls
from sitewalk.extract.registry import built_in, run_extractors
from sitewalk.extract.routes import links_only_to_routes
from sitewalk.extract.shell import looks_like_shell, refreshes_elsewhere
from sitewalk.fetch.protocol import FetchResponse
from sitewalk.frontier.candidates import Candidates
from sitewalk.jsonable import encoded
from sitewalk.records import Link
from sitewalk.safetext import printable
from sitewalk.tasks import KINDS, Found, Record, to_json

_SENT_SIZE = 50_000
_BODIES = ("text", "markdown", "html", "charset")
_NO_DEBUGGER = "a debugger cannot run in a consumer: give --in-process (in_process=True)"


class Scraper:
    """Reads one page into its record, and runs the user's code on it."""

    def __init__(self, config: ConsumerConfig) -> None:
        self._config = config
        self._candidates = Candidates(config.rules, config.download)
        self._outlinks = Outlinks(config, self._candidates)
        self._extractors = {
            name: built_in(each) if isinstance(each, str) else each
            for name, each in config.extractors.items()
        }
        if config.format_1_fingerprints and config.extractors.get("seo") == "seo":
            from sitewalk.extract.minhash import format_1_fingerprint
            from sitewalk.extract.seo import seo

            self._extractors["seo"] = partial(seo, recipe=format_1_fingerprint)
        self._limit: TimeLimit | None = None
        if config.runs_user_code and not config.in_process:
            self._limit = TimeLimit(config.time_limit)
            advise_on_breakpoints()
        self._sent: dict[bytes, int] = {}
        """The least depth at which each link was sent."""

    def scrape(self, job: Job, response: FetchResponse, outcome: Outcome) -> None:
        """Fill in the outcome. If the handler fails, only the title, bodies and error stay."""
        writes = Writes(has_folder=self._config.parts_folder is not None)
        ctx = Context(job, response, self._candidates, writes, self._config.obey_nofollow)
        ctx.hash_routes = self._config.fetch.hash_routes
        bare = msgspec.structs.replace(outcome.record)
        try:
            if self._limit:
                self._limit.run(lambda: self._work(job, ctx, response, outcome, writes))
            else:
                self._work(job, ctx, response, outcome, writes)
        except BaseException as error:  # a handler may even call sys.exit()
            if self._config.in_process and isinstance(error, KeyboardInterrupt):
                raise
            for name in ("title", *_BODIES):
                setattr(bare, name, getattr(outcome.record, name))
            outcome.record, outcome.links_cut = bare, 0
            self._blame(outcome, error)
        else:
            outcome.record.items, outcome.values = writes.items, writes.values
            outcome.item_keys = writes.item_keys
            outcome.found = self._unsent(writes.found, job)
        outcome.wait = outcome.wait if writes.wait is None else writes.wait
        outcome.status_message = writes.status and printable(writes.status[:500])

    def read_stylesheet(self, job: Job, response: FetchResponse, outcome: Outcome) -> None:
        config, record = self._config, outcome.record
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
        record, data = outcome.record, dict(response.data)
        if ctx.body and not record.truncated and record.ok:
            record.digest = sha256(ctx.body).digest()[:16]
        ctx.content_by, limit = self._config.content_by, self._config.fetch.max_body
        has_body = response.body is not None
        if page := readable_page(ctx, record, data, has_body=has_body, max_body=limit):
            record.title = page.title
            if job.is_seed and page is ctx and record.ok and not self._config.fetch.renders:
                outcome.is_shell = looks_like_shell(page) and not refreshes_elsewhere(page)
            if not page.hash_routes and (job.is_seed or response.visit):
                outcome.only_routes = links_only_to_routes(page)
            if self._config.parser == "soup" and not page.hash_routes:
                from sitewalk.extract.soup import find_links_with_soup

                page.links = find_links_with_soup(page)
            self._find(page, outcome, writes)
            if job.watched:
                outcome.evidence = page_evidence(page)
            self._keep_bodies(page, record, is_converted=page is not ctx)
            if record.markdown and self._config.kept and (outline := main_content(page).outline):
                data["outline"] = outline
            data.update(run_extractors(page, self._extractors, _encoded))
        record.data = to_json(data) if data else None
        if self._config.handler:
            outcome.handled = True
            self._config.handler(ctx)

    def _find(self, page: Document, outcome: Outcome, writes: Writes) -> None:
        config, record = self._config, outcome.record
        detailed = "links" in config.parts or config.parser == "soup" or config.skip_marked
        if detailed or not config.handler:
            urls = self._outlinks.urls_of(page.links) if detailed else find_urls(page)
            founds = self._outlinks.of_links(outcome, urls, lambda: page.followed_urls)
            if not config.handler:
                writes.found += founds
            if "links" in config.parts:
                record.links = to_json(_at_most(page.links, config.max_links)[0])
        if config.download:
            writes.found += self._find_files(page)
        if "assets" in config.parts or config.check_assets:
            assets, cut = _at_most(find_assets(page), config.max_links)
            outcome.links_cut += cut
            writes.found += self._outlinks.of_assets(page.url, assets)
            if "assets" in config.parts:
                record.assets, record.anchors = to_json(assets), to_json(find_anchors(page))

    def _find_files(self, page: Document) -> list[Found]:
        """Those that --download names, whether or not a handler follows the links."""
        urls = [
            *find_urls(page),
            *(asset.url for asset in find_assets(page) if asset.url != INVALID),
        ]
        founds = self._candidates.links(
            dict.fromkeys(urls),
            page.followed_urls | set(urls).difference(find_urls(page))
            if self._config.obey_nofollow
            else None,
        )
        return [found for found in founds if KINDS[found.kind].is_file][: self._config.max_links]

    def _keep_bodies(self, page: Document, record: Record, *, is_converted: bool) -> None:
        """A PDF or text file has no HTML of its own, so Markdown is kept in its place."""
        parts = self._config.parts
        if "text" in parts:
            record.text = page_text(page)
        if "markdown" in parts or ("html" in parts and is_converted):
            record.markdown = main_markdown(page)
        if "html" in parts and not is_converted:
            record.html, record.charset = page.body, page.encoding

    def _unsent(self, founds: list[Found], job: Job) -> list[Found]:
        """The producer applies every link of a page that was scraped, so once is enough."""
        sent, depth, unsent = self._sent, job.depth, []
        if len(sent) > _SENT_SIZE:
            sent.clear()
        for found in founds:
            if found.via != "link" or found.anywhere:
                unsent.append(found)
            elif sent.get(found.fingerprint, inf) > depth:
                unsent.append(found)
                if not (found.nofollow or job.watched):  # a better page may yet link to it
                    sent[found.fingerprint] = depth
        return unsent

    def _blame(self, outcome: Outcome, error: BaseException) -> None:
        if type(error).__name__ == "BdbQuit":
            reason = "the debugger was quit" if self._config.in_process else _NO_DEBUGGER
            error = Steering("aborted", reason, retry=False, steer="abort")
        if isinstance(error, Steering):
            kind, message, outcome.retry = error.kind, str(error), error.retry
            outcome.steer = error.steer
        elif isinstance(error, OutOfTime):
            kind, message = "handler_timeout", f"the handler ran past {self._config.time_limit:g}s"
            outcome.retry, outcome.traceback = True, _traceback(error, message)
        else:
            kind = "handler" if outcome.handled else "parse"
            message = traceback.format_exception_only(error)[-1].strip()
            outcome.retry, outcome.traceback = outcome.handled, _traceback(error, message)
        if self._config.cache and not isinstance(error, Steering):
            outcome.retry = False  # it would get the same page again
        outcome.record.error = page_error(kind, message)


def advise_on_breakpoints() -> None:
    """For a consumer process, which has no terminal. A debugger of the user's choice is left be."""

    def advise(*_: object, **__: object) -> NoReturn:
        raise Steering("aborted", _NO_DEBUGGER, retry=False, steer="abort")

    if not os.environ.get("PYTHONBREAKPOINT"):
        sys.breakpointhook = advise


def _at_most(links: list[Link], most: int) -> tuple[list[Link], int]:
    """Those with the first so many URLs, and how many other URLs there were."""
    if len(links) <= most:
        return links, 0
    urls = list(dict.fromkeys(link.url for link in links))
    kept = set(urls[:most])
    return [link for link in links if link.url in kept], len(urls) - len(kept)


def _encoded(value: object) -> msgspec.Raw:
    return msgspec.Raw(encoded(value))


def _traceback(error: BaseException, message: str) -> str:
    """From the user's first frame on, where there is one."""
    frame: TracebackType | None = error.__traceback__
    while frame and frame.tb_frame.f_globals.get("__name__", "").startswith("sitewalk."):
        frame = frame.tb_next
    lines = traceback.format_exception(type(error), error, frame or error.__traceback__)
    if isinstance(error, OutOfTime):
        lines[-2:] = [message]
    return "\n".join(map(printable, "".join(lines)[-10_000:].rstrip().split("\n")))
