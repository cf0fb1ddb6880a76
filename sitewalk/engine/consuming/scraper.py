"""In a consumer: parse a page once, extract what the plan asks for, and run the handler."""

from __future__ import annotations

import traceback
from hashlib import sha256
from types import TracebackType

import msgspec

from sitewalk.engine.consuming.context import Context, Steering, Writes
from sitewalk.engine.consuming.timelimit import OutOfTime, TimeLimit
from sitewalk.engine.messages import Job, Outcome, page_error
from sitewalk.engine.plan import Plan
from sitewalk.extract.assets import find_anchors, find_assets
from sitewalk.extract.content import main_markdown, page_text
from sitewalk.extract.links import find_urls
from sitewalk.extract.registry import built_in, run_extractors
from sitewalk.extract.shell import looks_like_shell
from sitewalk.extract.stylesheets import asset_checks, stylesheet_assets
from sitewalk.fetch.protocol import FetchResponse
from sitewalk.frontier.finder import Finder
from sitewalk.jsonable import encoded
from sitewalk.records import Link
from sitewalk.safetext import printable
from sitewalk.tasks import Found, Record, to_json

_SENT_SIZE = 50_000


class Scraper:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._finder = Finder(plan.rules)
        self._extractors = {
            name: built_in(each) if isinstance(each, str) else each
            for name, each in plan.extractors.items()
        }
        self._limit = TimeLimit(plan.time_limit) if plan.runs_user_code else None
        fetch = plan.fetch
        self._renders = fetch.render_js or fetch.render_js_auto or fetch.transport == "browser"
        self._sent: set[bytes] = set()

    def scrape(self, job: Job, response: FetchResponse, outcome: Outcome) -> None:
        """Fill in the outcome. If the handler fails, only the title and the error stay."""
        writes = Writes()
        ctx = Context(job, response, self._finder, writes, self._plan.obey_nofollow)
        bare = msgspec.structs.replace(outcome.record)
        try:
            if self._limit:
                self._limit.run(lambda: self._work(job, ctx, response, outcome, writes))
            else:
                self._work(job, ctx, response, outcome, writes)
        except BaseException as error:  # a handler may even call sys.exit()
            bare.title = outcome.record.title
            outcome.record, outcome.links_cut = bare, 0
            self._blame(outcome, error)
        else:
            outcome.record.items, outcome.values = writes.items, writes.values
            outcome.found = self._unsent(writes.found)
        outcome.wait = outcome.wait if writes.wait is None else writes.wait
        outcome.status_message = writes.status and printable(writes.status[:500])

    def read_stylesheet(
        self, job: Job, response: FetchResponse, outcome: Outcome, nesting: int
    ) -> None:
        plan, record = self._plan, outcome.record
        content_type = response.headers.get("content-type")
        assets = stylesheet_assets(job.url, response.body or b"", content_type)
        record.truncated = record.truncated or len(assets) > plan.max_links
        del assets[plan.max_links :]
        if plan.check_assets:
            outcome.found = asset_checks(self._finder.checks, job.url, assets, nesting + 1)
        if "assets" in plan.parts:
            record.assets = to_json(assets)

    def _work(
        self, job: Job, ctx: Context, response: FetchResponse, outcome: Outcome, writes: Writes
    ) -> None:
        record, data = outcome.record, dict(response.data)
        if ctx.body and not record.truncated and record.ok:
            record.digest = sha256(ctx.body).digest()[:16]
        if response.body is not None and ctx.is_html:
            record.title = ctx.title
            if job.is_seed and record.ok and not self._renders:
                outcome.is_shell = looks_like_shell(ctx)
            if self._plan.parser == "soup":
                from sitewalk.extract.soup import find_links_with_soup

                ctx.links = find_links_with_soup(ctx)
            self._find(ctx, outcome, writes)
            self._keep_bodies(ctx, record)
            data.update(run_extractors(ctx, self._extractors, _encoded))
        record.data = to_json(data) if data else None
        if self._plan.handler:
            outcome.handled = True
            self._plan.handler(ctx)

    def _find(self, ctx: Context, outcome: Outcome, writes: Writes) -> None:
        plan, record = self._plan, outcome.record
        detailed = "links" in plan.parts or plan.parser == "soup"
        if detailed or not plan.handler:
            urls = list(
                dict.fromkeys([link.url for link in ctx.links] if detailed else find_urls(ctx))
            )
            outcome.links_cut = max(0, len(urls) - plan.max_links)
            del urls[plan.max_links :]
            founds = self._finder.links(urls, ctx.followed_urls if plan.obey_nofollow else None)
            if not plan.handler:
                writes.found += founds
            if "edges" in plan.parts:
                record.targets = list({found.fingerprint for found in founds})
            if "links" in plan.parts:
                record.links = to_json(_at_most(ctx.links, plan.max_links)[0])
        if "assets" in plan.parts or plan.check_assets:
            assets, cut = _at_most(find_assets(ctx), plan.max_links)
            outcome.links_cut += cut
            if plan.check_assets:
                writes.found += asset_checks(self._finder.checks, ctx.url, assets)
            if "assets" in plan.parts:
                record.assets, record.anchors = to_json(assets), to_json(find_anchors(ctx))

    def _keep_bodies(self, ctx: Context, record: Record) -> None:
        parts = self._plan.parts
        if "text" in parts:
            record.text = page_text(ctx)
        if "markdown" in parts:
            record.markdown = main_markdown(ctx)
        if "html" in parts:
            record.html, record.charset = ctx.body, ctx.encoding

    def _unsent(self, founds: list[Found]) -> list[Found]:
        """The producer applies every link of a page that was scraped, so once is enough."""
        if len(self._sent) > _SENT_SIZE:
            self._sent.clear()
        unsent = []
        for found in founds:
            if found.via != "link" or found.anywhere:
                unsent.append(found)
            elif found.fingerprint not in self._sent:
                unsent.append(found)
                if not found.nofollow:
                    self._sent.add(found.fingerprint)
        return unsent

    def _blame(self, outcome: Outcome, error: BaseException) -> None:
        if isinstance(error, Steering):
            kind, message, outcome.retry = error.kind, str(error), error.retry
            outcome.steer = error.steer
        elif isinstance(error, OutOfTime):
            kind, message = "handler_timeout", f"the handler ran past {self._plan.time_limit:g}s"
            outcome.retry, outcome.traceback = True, _traceback(error, message)
        else:
            kind = "handler" if outcome.handled else "parse"
            message = traceback.format_exception_only(error)[-1].strip()
            outcome.retry, outcome.traceback = outcome.handled, _traceback(error, message)
        outcome.record.error = page_error(kind, message)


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
