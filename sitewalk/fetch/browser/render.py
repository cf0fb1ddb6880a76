"""One page in a tab: opening it, waiting for it, and reading it."""

from __future__ import annotations

import asyncio
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import FetchError
from sitewalk.extract.document import Document
from sitewalk.extract.links import find_urls, links_only_to_routes
from sitewalk.fetch.browser.interaction import Interaction, Script
from sitewalk.fetch.browser.resources import Resources
from sitewalk.fetch.browser.settling import POLL, Ending, clock, settle, until_parsed
from sitewalk.fetch.browser.tab import WIDTH, Owner, Tab, script
from sitewalk.fetch.browser.traffic import OF_THE_WIRE
from sitewalk.fetch.protocol import FetchRequest, FetchResponse, Visit, Visitor
from sitewalk.headers import Headers
from sitewalk.privacy import open_to_write
from sitewalk.standards.charsets import media_type
from sitewalk.standards.urls import fingerprint, origin_of, resolve_url, without_route

if TYPE_CHECKING:
    from playwright.async_api import Browser

MAX_SETTLE = 10.0
"""A page that is never quiet is taken as it stands, after this or half of its time."""
MAX_SCREENSHOT_HEIGHT = 10_000
_INTERACTION_SHARE = 0.8
"""Of the time that a page has left. The rest is for reading what came."""
_VALIDATORS = ("etag", "last-modified")
"""They say nothing of what scripts put in a page, so no later request may rest on them."""


class Render:
    """Turns one fetched page into what a visitor would see."""

    def __init__(
        self,
        *,
        options: FetchOptions,
        request: FetchRequest,
        response: FetchResponse,
        encoding: str,
        is_shell: bool,
        resources: Resources,
    ) -> None:
        self._options = options
        self._request = request
        self._response = response
        self._resources = resources
        self._is_shell = is_shell
        self._url = without_route(request.url)
        self._document = FetchResponse(200, _retyped(response.headers, encoding), response.body)
        self._missing: str | None = None
        self._ending = Ending.BUSY
        self._is_read = False

    @property
    def owner(self) -> Owner:
        request = self._request
        visitor = request.visitor or Visitor()
        headers = Headers(request.headers)
        given = frozenset(
            pair for pair in headers.pairs if pair[0].lower() not in ("cookie", "referer")
        )
        return Owner(
            origin_of(request.url),
            headers.get("user-agent"),
            self._options.insecure,
            tuple(visitor.storage.items()),
            (visitor.session, request.proxy, given, tuple(self._resources.cookies.given)),
        )

    async def open(self, tab: Tab, browser: Browser) -> None:
        self._tab = tab
        await tab.open(browser)
        self._cookies_before = await tab.lend(self._resources.cookies.lend(self._response.headers))

    async def run(self, deadline: float) -> FetchResponse:
        """Render the page. Raise TimeoutError at the deadline, or ConnectionError on a crash."""
        work = asyncio.create_task(self._run(deadline))
        crash = asyncio.create_task(self._tab.crashed.wait())
        try:
            async with asyncio.timeout_at(deadline):
                await asyncio.wait([work, crash], return_when=asyncio.FIRST_COMPLETED)
        except TimeoutError:
            if self._missing is None:
                raise
            problem = f"nothing matched --wait-for {self._missing} in {self._request.timeout:g}s"
            raise FetchError("render", problem) from None
        finally:
            work.cancel()
            crash.cancel()
        if not work.done():
            raise ConnectionError("it crashed on this page")
        response = work.result()
        self._is_read = True
        return response

    async def leave(self) -> bool:
        """Clear the tab, and return whether it can take another page. Not after `interact`."""
        options = self._options
        if not self._is_read or options.interact or not self._tab.pages_left:
            return False
        is_finished = self._ending is Ending.FINISHED
        await self._tab.clear(is_finished=is_finished)
        return True

    async def _run(self, deadline: float) -> FetchResponse:
        options = self._options
        resources = self._resources
        tab = self._tab
        needs_pictures = isinstance(options.interact, Script) and options.interact.needs_pictures
        pictures = needs_pictures or bool(options.screenshots)
        tab.traffic.begin(self._url, self._document, resources, pictures=pictures)
        await tab.go(self._request.url)
        await self._wait(deadline)
        report: dict[str, Any] = {}
        visit = Visit(was_shell=self._is_shell)
        left_by_itself = await self._destination()
        destination = left_by_itself
        faults = dict(resources.faults)  # an interaction clears them
        if options.scroll or options.click or options.interact:
            until = clock() + (deadline - clock()) * _INTERACTION_SHARE
            interaction = Interaction(options, tab, resources, until)
            self._ending = await interaction.run()
            report = interaction.report
            visit.warnings = interaction.warnings
            destination = left_by_itself or await self._destination()
        if self._request.inspection:
            report["inspection"] = await tab.evaluate(self._request.inspection)
        limit = self._request.max_body
        html, (cookies, visit.cookies) = await asyncio.gather(
            tab.evaluate(f"({script('snapshot')})({limit + 1}, {json.dumps(destination)})"),
            self._new_cookies(),
        )
        visit.requests = resources.requests
        visit.failed_calls = list((faults | resources.faults).values())
        visit.answered = list(resources.answered)
        if self._ending is Ending.BUSY:
            visit.pending_calls = list(resources.pending.values())
        if visit.failure:
            report["unanswered"] = visit.failure
        visit.unauthorized = list(resources.unauthorized)
        visit.warnings += resources.warnings()
        used = {"click": report.get("clicks"), "capture": resources.capture.has_matched}
        visit.matched = [name for name, is_used in used.items() if is_used]
        visit.loaded = list(resources.loaded)
        if self._has_routes(html):
            report["routes"] = True
        seconds = self._response.seconds
        if left_by_itself and self._is_redirect(html, left_by_itself):
            first = [("Set-Cookie", each) for each in self._response.headers.get_all("set-cookie")]
            headers = Headers([("Location", left_by_itself), *first, *cookies])
            return FetchResponse(302, headers, seconds=seconds, visit=visit)
        body = html.encode()
        retyped = _retyped(self._response.headers, "utf-8")
        kept = [pair for pair in retyped.pairs if pair[0].lower() not in _VALIDATORS]
        return FetchResponse(
            self._response.status,
            Headers(kept + cookies),
            body[:limit],
            truncated=self._response.truncated or len(body) > limit or "truncated" in report,
            data=await self._data(report),
            seconds=seconds,
            visit=visit,
        )

    async def _data(self, interaction: dict[str, Any]) -> dict[str, Any]:
        resources = self._resources
        report = {"settled": self._ending is not Ending.BUSY, "requests": resources.requests}
        report |= interaction
        data: dict[str, Any] = {**self._response.data, "render": report}
        if self._options.screenshots:
            data["render"]["screenshot"] = await self._take_screenshot(
                Path(self._options.screenshots)
            )
        if resources.failures:
            data["render"]["failed"] = dict(resources.failures)
        if self._options.capture:
            data["responses"] = list(resources.capture.kept)
        return data

    async def _wait(self, deadline: float) -> None:
        """Wait until the page is ready to be read."""
        options = self._options
        ending = await until_parsed(self._tab)
        if options.wait_for:
            ending = None
            await self._wait_for(options.wait_for)
        enough = clock() + min(MAX_SETTLE, (deadline - clock() - options.render_wait) / 2)
        self._ending = ending or await settle(self._tab, enough)
        if options.render_wait:
            await asyncio.sleep(options.render_wait)
            if self._ending is Ending.FINISHED:  # it may have begun more since
                self._ending = Ending.QUIET

    async def _wait_for(self, selector: str) -> None:
        self._missing = selector
        test = f"try {{ !!document.querySelector({json.dumps(selector)}) }} catch {{ null }}"
        while not (found := await self._tab.evaluate(test)):
            if found is None:
                raise FetchError(
                    "render", f"--wait-for {selector} is not a CSS selector", fatal=True
                )
            if await self._destination():  # a page that is leaving may never have it
                break
            await asyncio.sleep(POLL)
        self._missing = None

    async def _destination(self) -> str | None:
        """Return where the page last tried to go. A reload counts only with new cookies."""
        tab = self._tab
        tried = tab.traffic.destination or await tab.evaluate("globalThis.destination")
        url = resolve_url(None, tried) if isinstance(tried, str) else None
        if url != self._url:
            return url
        own_cookies, _ = await self._new_cookies()
        return url if own_cookies else None

    def _has_routes(self, html: str) -> bool:
        """Return whether it is a route, or a shell that shows no link to its site but routes."""
        if "#" in self._request.url:
            return True
        has_hint = self._is_shell and ("#/" in html or "#!/" in html)  # spares a parse
        return has_hint and links_only_to_routes(Document(self._url, html))

    def _is_redirect(self, html: str, destination: str) -> bool:
        """Return whether the page only leads away. One with other links stays a page."""
        page = Document(self._url, html)
        page.hash_routes = self._options.hash_routes or self._has_routes(html)
        return destination == self._url or {self._url, destination}.issuperset(find_urls(page))

    async def _new_cookies(self) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
        """Return headers for the page's own host, and lines for the site's other hosts."""
        now = await self._tab.cookies()
        own, others = self._resources.cookies.changes(self._cookies_before, now)
        return [("Set-Cookie", line) for line in own], others

    async def _take_screenshot(self, folder: Path) -> str:
        url = self._request.url
        words = re.sub(r"[^A-Za-z0-9]+", "-", url.partition("//")[2].partition("?")[0])
        path = folder / f"{words[:80].strip('-')}-{fingerprint(url).hex()[:12]}.png"
        picture = await self._tab.page.screenshot(
            full_page=True,
            clip={"x": 0, "y": 0, "width": WIDTH, "height": MAX_SCREENSHOT_HEIGHT},
            timeout=0,
        )
        try:
            folder.mkdir(parents=True, exist_ok=True)  # this may be another machine
            with open_to_write(path, private=self._options.private_files) as file:
                file.write(picture)
        except OSError as error:
            problem = f"cannot save the screenshot {path}: {error.strerror}"
            raise FetchError("render", problem, fatal=True) from None
        return str(path)


def _retyped(headers: Headers, charset: str) -> Headers:
    """Return the headers of a page that is shown, not saved, and is in this encoding."""
    untrue = (*OF_THE_WIRE, "content-type", "content-disposition")
    media = media_type(headers.get("content-type")) or "text/html"
    kept = [pair for pair in headers.pairs if pair[0].lower() not in untrue]
    return Headers([*kept, ("Content-Type", f"{media}; charset={charset}")])
