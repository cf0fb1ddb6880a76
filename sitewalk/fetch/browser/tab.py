"""A tab, in a context of its own. It shows one page after another, all for the same visitor."""

from __future__ import annotations

import asyncio
import json
import socket
from collections.abc import Hashable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any, NamedTuple

from sitewalk.errors import FetchError
from sitewalk.fetch.browser.cookies import BrowserCookie
from sitewalk.fetch.browser.proxy import GuardingProxy
from sitewalk.fetch.browser.traffic import Traffic

if TYPE_CHECKING:
    from playwright.async_api import Browser, BrowserContext

PAGES_PER_TAB = 200
WIDTH = 1280
HEIGHT = 720
_WORLD = {"worldName": "sitewalk"}
_STORAGE = "indexeddb,cache_storage,file_systems"


class Owner(NamedTuple):
    """Whom a tab is for. Pages that differ in any of this never share one."""

    origin: str
    user_agent: str | None
    insecure: bool
    storage: tuple[tuple[str, str], ...]
    identity: Hashable
    """The session, its proxy and its credentials."""


class Tab:
    """Opens each page with the cookies and storage that it is given, and nothing else."""

    def __init__(self, owner: Owner) -> None:
        self.owner = owner
        self.pages_left = PAGES_PER_TAB
        self.crashed = asyncio.Event()
        self.traffic = Traffic()
        self._proxy = GuardingProxy(self._dial)
        self._context: BrowserContext | None = None
        self._world: int | None = None
        self._lent: list[BrowserCookie] | None = []
        """None once a page has changed them."""
        self._cookies: list[BrowserCookie] = []

    async def open(self, browser: Browser) -> None:
        if self._context:
            return
        self._context = await browser.new_context(
            proxy=await self._proxy.open(),
            user_agent=self.owner.user_agent,
            viewport={"width": WIDTH, "height": HEIGHT},
            ignore_https_errors=self.owner.insecure,
            service_workers="block",
            accept_downloads=False,
        )
        self.page = await self._context.new_page()
        self.page.on("crash", lambda _: self.crashed.set())
        self.page.on("close", lambda _: self.crashed.set())
        self._session = await self._context.new_cdp_session(self.page)
        fresh = f"({script('fresh')})({json.dumps(self.owner.storage)});"
        add = "Page.addScriptToEvaluateOnNewDocument"
        await asyncio.gather(
            self.traffic.attach(self._session),
            self._hide_toolbar(),
            self._session.send("Page.enable"),
            self._session.send(add, {"source": script("stay") + fresh, **_WORLD}),
            self._session.send(add, {"source": script("watch")}),
        )

    async def lend(self, cookies: list[BrowserCookie]) -> list[BrowserCookie]:
        """Replace the tab's cookies with these, and return them as the browser holds them."""
        from playwright.async_api import Error

        async def put(cookie: BrowserCookie) -> None:
            with suppress(Error):  # one that Chromium finds malformed costs none of the others
                await self._session.send("Network.setCookie", dict(cookie))

        if cookies != self._lent:
            await self._session.send("Network.clearBrowserCookies")
            await asyncio.gather(*map(put, cookies))
            self._lent = cookies
            self._cookies = list(await self.page.context.cookies())
        return self._cookies

    async def cookies(self) -> list[BrowserCookie]:
        now: list[BrowserCookie] = list(await self.page.context.cookies())
        if now != self._cookies:
            self._lent = None
        return now

    async def go(self, url: str) -> None:
        self.pages_left -= 1
        self._world = None
        opened = await self._session.send("Page.navigate", {"url": url})
        if error := opened.get("errorText"):
            is_first = self.pages_left == PAGES_PER_TAB - 1  # or the page before may be the cause
            raise FetchError("render", f"the browser refused: {error}", retry=not is_first)
        self._frame = opened["frameId"]

    async def evaluate(self, expression: str) -> Any:
        """Evaluate JavaScript apart from the page's scripts, which may have redefined anything."""
        if self._world is None:
            world = await self._session.send(
                "Page.createIsolatedWorld", {"frameId": self._frame, **_WORLD}
            )
            self._world = world["executionContextId"]
        answer = await self._run(expression, contextId=self._world)
        if "exceptionDetails" in answer:
            reason = answer["result"].get("description", "").partition("\n")[0]
            raise FetchError("render", f"cannot read the rendered page: {reason}", retry=False)
        return answer["result"].get("value")

    async def ask_watcher(self, name: str) -> Any:
        """Call a function of watch.js. None where that did not run, or the page has broken it."""
        answer = await self._run(f"window[Symbol.for('sitewalk')].{name}()")
        return None if "exceptionDetails" in answer else answer["result"].get("value")

    async def clear(self, *, is_finished: bool) -> None:
        """Get ready for another page. One that may still be at work is unloaded, which is slow."""
        self.traffic.end()
        self._proxy.hang_up()
        if is_finished and await self.ask_watcher("stop"):
            # To go from one route to another is not to load a page, so the address is changed.
            move = "history.replaceState(null, '', location.origin + '/;idle')"
            await self.evaluate(f"stop(); {move}")
        else:
            await self._session.send("Page.navigate", {"url": "about:blank"})
            await self._session.send(
                "Storage.clearDataForOrigin",
                {"origin": self.owner.origin, "storageTypes": _STORAGE},
            )
            self._lent = None
        await self._session.send("Page.resetNavigationHistory")

    def abandon(self) -> None:
        """Stop the tab's requests and its proxy, without waiting for the browser."""
        self.traffic.end()
        self._proxy.close()

    async def close(self) -> bool:
        """Close the tab, and return whether it had been opened."""
        self.abandon()
        if self._context:
            await self._context.close()
        return self._context is not None

    async def _hide_toolbar(self) -> None:
        """Go full screen. Even with no screen, the toolbar is a sixth of a small page's work."""
        from playwright.async_api import Error

        with suppress(Error):
            window = await self._session.send("Browser.getWindowForTarget")
            asked = {"windowId": window["windowId"], "bounds": {"windowState": "fullscreen"}}
            await self._session.send("Browser.setWindowBounds", asked)

    async def _run(self, expression: str, **where: int | None) -> dict[str, Any]:
        asked = {"expression": expression, "returnByValue": True, "awaitPromise": True}
        return await self._session.send("Runtime.evaluate", asked | where)

    def _dial(self, url: str) -> socket.socket:
        if resources := self.traffic.resources:
            return resources.dial(url)
        raise ConnectionRefusedError


@cache
def script(name: str) -> str:
    return files(__package__).joinpath(f"{name}.js").read_text(encoding="utf-8")
