"""One page in one tab, which shares no cookies or storage with any other."""

from __future__ import annotations

import asyncio
import json
import re
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import FetchError
from sitewalk.extract.document import Document
from sitewalk.extract.links import find_urls
from sitewalk.fetch.browser.proxy import GuardingProxy
from sitewalk.fetch.browser.resources import Resources
from sitewalk.fetch.browser.traffic import OF_THE_WIRE, Traffic
from sitewalk.fetch.protocol import FetchRequest, FetchResponse
from sitewalk.headers import Headers
from sitewalk.standards.charsets import media_type
from sitewalk.standards.urls import fingerprint, resolve_url

if TYPE_CHECKING:
    from playwright.async_api import Browser, BrowserContext

QUIET = 0.5
"""A page is done when it has had no request under way for this long."""
MAX_SETTLE = 10.0
"""A page that is never quiet is taken as it stands, after this or half of its time."""
MAX_PICTURE_HEIGHT = 10_000
_POLL = 0.1
_WORLD = {"worldName": "sitewalk"}
_WIDTH, _HEIGHT = 1280, 720


class Tab:
    def __init__(
        self,
        options: FetchOptions,
        request: FetchRequest,
        response: FetchResponse,
        encoding: str,
        resources: Resources,
    ) -> None:
        self._options = options
        self._request = request
        self._response = response
        self._resources = resources
        self._crashed = asyncio.Event()
        document = FetchResponse(200, _retyped(response.headers, encoding), response.body)
        self._traffic = Traffic(resources, document, bool(options.screenshots))
        self._proxy = GuardingProxy(resources.dial)
        self._context: BrowserContext | None = None
        self._missing: str | None = None

    async def open(self, browser: Browser) -> None:
        from playwright.async_api import Error

        self._context = await browser.new_context(
            proxy=await self._proxy.open(),
            user_agent=Headers(self._request.headers).get("user-agent"),
            viewport={"width": _WIDTH, "height": _HEIGHT},
            ignore_https_errors=self._options.insecure,
            service_workers="block",
            accept_downloads=False,
        )
        self._page = await self._context.new_page()
        self._page.on("crash", lambda _: self._crashed.set())
        self._page.on("close", lambda _: self._crashed.set())
        self._session = await self._context.new_cdp_session(self._page)
        await self._traffic.attach(self._session)
        await self._session.send("Page.enable")
        await self._session.send(
            "Page.addScriptToEvaluateOnNewDocument", {"source": _script("stay"), **_WORLD}
        )
        for cookie in self._resources.cookies.lend(self._response.headers):
            with suppress(Error):  # one that Chromium finds malformed costs none of the others
                await self._session.send("Network.setCookie", cookie)
        self._cookies_before = await self._context.cookies()

    async def render(self, deadline: float) -> FetchResponse:
        """Raises TimeoutError at the deadline, and ConnectionError at once if the tab crashes."""
        work = asyncio.create_task(self._render(deadline))
        crash = asyncio.create_task(self._crashed.wait())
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
        return work.result()

    async def close(self) -> bool:
        """Whether it had been opened."""
        self._traffic.close()
        self._proxy.close()
        if self._context:
            await self._context.close()
        return self._context is not None

    async def _render(self, deadline: float) -> FetchResponse:
        opened = await self._session.send("Page.navigate", {"url": self._request.url})
        if opened.get("errorText"):
            raise FetchError("render", f"the browser refused: {opened['errorText']}", retry=False)
        self._frame = opened["frameId"]
        report: dict[str, Any] = {"settled": await self._wait(deadline)}
        destination, limit = await self._destination(), self._request.max_body
        html = await self._evaluate(
            f"({_script('snapshot')})({limit + 1}, {json.dumps(destination)})"
        )
        if destination and self._is_redirect(html, destination):
            cookies = [
                ("Set-Cookie", each) for each in self._response.headers.get_all("set-cookie")
            ]
            pairs = [("Location", destination), *cookies, *await self._new_cookies()]
            return FetchResponse(302, Headers(pairs), seconds=self._response.seconds)
        if self._options.screenshots:
            report["screenshot"] = await self._photograph(Path(self._options.screenshots))
        if self._resources.failures:
            report["failed"] = dict(self._resources.failures)
        body = html.encode()
        return FetchResponse(
            self._response.status,
            Headers(_retyped(self._response.headers, "utf-8").pairs + await self._new_cookies()),
            body[:limit],
            truncated=self._response.truncated or len(body) > limit,
            data={**self._response.data, "render": report},
            seconds=self._response.seconds,
        )

    async def _wait(self, deadline: float) -> bool:
        """Until the page is ready to be read. False if it was still making requests."""
        clock, options = asyncio.get_running_loop().time, self._options
        while not await self._evaluate(
            "location.protocol != 'about:' && document.readyState != 'loading'"
        ):
            await asyncio.sleep(_POLL)
        if options.wait_for:
            await self._wait_for(options.wait_for)
        began = clock()
        enough = began + min(MAX_SETTLE, (deadline - began - options.render_wait) / 2)
        settled = False
        while not settled and clock() < enough:
            await asyncio.sleep(_POLL)
            if self._traffic.quiet_for() >= QUIET and clock() - began >= QUIET:
                # A busy page is not a quiet one: let it finish its work, and look again.
                asked = clock()
                await self._evaluate("0")
                await asyncio.sleep(_POLL)
                settled = self._traffic.quiet_for() >= QUIET + clock() - asked
        end = clock() + options.render_wait
        while clock() < end:
            await asyncio.sleep(_POLL)
        return settled

    async def _wait_for(self, selector: str) -> None:
        self._missing = selector
        test = f"try {{ !!document.querySelector({json.dumps(selector)}) }} catch {{ null }}"
        while not (found := await self._evaluate(test)):
            if found is None:
                raise FetchError(
                    "render", f"--wait-for {selector} is not a CSS selector", fatal=True
                )
            if await self._destination():  # a page that is leaving may never have it
                break
            await asyncio.sleep(_POLL)
        self._missing = None

    async def _destination(self) -> str | None:
        """Where the page last tried to go. A reload counts only with new cookies."""
        tried = self._traffic.destination or await self._evaluate("globalThis.destination")
        url = resolve_url(None, tried) if isinstance(tried, str) else None
        return url if url and (url != self._request.url or await self._new_cookies()) else None

    def _is_redirect(self, html: str, destination: str) -> bool:
        """A page with links of its own stays a page, or they would never be followed."""
        url = self._request.url
        return destination == url or {url, destination}.issuperset(find_urls(Document(url, html)))

    async def _evaluate(self, expression: str) -> Any:
        """In a world apart from the page's scripts, which may have redefined anything."""
        world = await self._session.send(
            "Page.createIsolatedWorld", {"frameId": self._frame, **_WORLD}
        )
        answer = await self._session.send(
            "Runtime.evaluate",
            {
                "expression": expression,
                "contextId": world["executionContextId"],
                "returnByValue": True,
            },
        )
        if "exceptionDetails" in answer:
            reason = answer["result"].get("description", "").partition("\n")[0]
            raise FetchError("render", f"cannot read the rendered page: {reason}", retry=False)
        return answer["result"].get("value")

    async def _new_cookies(self) -> list[tuple[str, str]]:
        now = await self._page.context.cookies()
        lines = self._resources.cookies.changes(self._cookies_before, now)
        return [("Set-Cookie", line) for line in lines]

    async def _photograph(self, folder: Path) -> str:
        url = self._request.url
        words = re.sub(r"[^A-Za-z0-9]+", "-", url.partition("//")[2].partition("?")[0])
        path = folder / f"{words[:80].strip('-')}-{fingerprint(url).hex()[:12]}.png"
        picture = await self._page.screenshot(
            full_page=True,
            clip={"x": 0, "y": 0, "width": _WIDTH, "height": MAX_PICTURE_HEIGHT},
            timeout=0,
        )
        try:
            folder.mkdir(parents=True, exist_ok=True)  # this may be another machine
            path.write_bytes(picture)
        except OSError as error:
            problem = f"cannot save the screenshot {path}: {error.strerror}"
            raise FetchError("render", problem, fatal=True) from None
        return str(path)


def _retyped(headers: Headers, charset: str) -> Headers:
    """The headers of a page that is shown, not saved, and is in this encoding."""
    untrue = (*OF_THE_WIRE, "content-type", "content-disposition")
    media = media_type(headers.get("content-type")) or "text/html"
    kept = [pair for pair in headers.pairs if pair[0].lower() not in untrue]
    return Headers([*kept, ("Content-Type", f"{media}; charset={charset}")])


@cache
def _script(name: str) -> str:
    return files(__package__).joinpath(f"{name}.js").read_text(encoding="utf-8")
