"""A request's actions and screenshots, carried out on the live page."""

from __future__ import annotations

import secrets
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from sitewalk.fetch.browser.chromium import first_line
from sitewalk.fetch.browser.interaction import Script
from sitewalk.fetch.browser.render import MAX_SCREENSHOT_HEIGHT
from sitewalk.privacy import open_to_write
from sitewalk.web.api import params
from sitewalk.web.api.formats import ADS
from sitewalk.web.api.params import PageOptions

if TYPE_CHECKING:
    from playwright.async_api import Page, Request

MAX_RESULTS = 32 * 1024**2
"""Bytes that the actions on one page may return, as many as its body may have."""
_ACTION_SHARE = 1 / 4
"""Of the timeout: how long an action waits for its element."""
_JAVASCRIPT_TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}
_HEIGHT = "document.documentElement.scrollHeight"
_SCROLL = """([selector, sign]) => {
    const box = selector ? document.querySelector(selector) : window;
    box.scrollBy(0, sign * (box.clientHeight ?? innerHeight));
}"""


class Album(NamedTuple):
    """Where screenshots are saved, and the URL at which that folder is served."""

    folder: str
    url: str


class Actions(Script):
    """Returns the document's `actions` and `screenshot`, or the `error` that stopped them."""

    def __init__(self, options: PageOptions, album: Album) -> None:
        self._actions = options.actions
        self._screenshot = options.screenshot()
        self._patience = options.timeout * _ACTION_SHARE
        self._album = album
        self._style = f"{ADS} {{ display: none !important }}" if options.block_ads else None
        steps = [*self._actions, self._screenshot]
        screenshots = [each for each in steps if isinstance(each, params.Screenshot)]
        self.needs_pictures = bool(screenshots)
        self._wants_whole_page = any(each.full_page for each in screenshots)

    async def __call__(self, page: Page) -> dict[str, Any]:
        from playwright.async_api import Error

        results: dict[str, list[Any]] = {"screenshots": [], "scrapes": [], "javascriptReturns": []}
        left_for: list[str] = []

        def note_navigation(request: Request) -> None:
            if request.is_navigation_request() and request.frame == page.main_frame:
                left_for.append(request.url)

        page.on("request", note_navigation)
        page.set_default_timeout(self._patience)
        for number, action in enumerate(self._actions, 1):
            try:
                await self._act(page, action, results)
                await page.wait_for_timeout(50)  # for a navigation that it began to show itself
            except Error as error:
                return {"error": f"action {number} failed: {first_line(error)}"}
            if len(msgspec.json.encode(results, enc_hook=str)) > MAX_RESULTS:
                return {"error": f"the actions return more than {MAX_RESULTS // 1024**2} MiB"}
            if left_for:
                return {"error": f"action {number} leaves the page, for {left_for[0]}: scrape that"}

        fields: dict[str, Any] = {"actions": results} if self._actions else {}
        if self._screenshot:
            fields["screenshot"] = await self._photograph(page, self._screenshot)
        if self._wants_whole_page and await page.evaluate(_HEIGHT) > MAX_SCREENSHOT_HEIGHT:
            fields["warning"] = f"the screenshot ends after {MAX_SCREENSHOT_HEIGHT:,} pixels"
        return fields

    async def _act(self, page: Page, action: params.Action, results: dict[str, list[Any]]) -> None:
        match action:
            case params.Wait():
                if action.selector:
                    await page.wait_for_selector(f"css={action.selector}")
                await page.wait_for_timeout(action.milliseconds)
            case params.Click():
                matches = page.locator(f"css={action.selector}")
                for each in await matches.element_handles() if action.all else [matches.first]:
                    await each.click(no_wait_after=True)
            case params.Write():
                await page.keyboard.type(action.text)
            case params.Press():
                await page.keyboard.press(action.key)
            case params.Scroll():
                sign = 1 if action.direction == "down" else -1
                await page.evaluate(_SCROLL, [action.selector, sign])
            case params.Screenshot():
                results["screenshots"].append(await self._photograph(page, action))
            case params.Scrape():
                results["scrapes"].append({"url": page.url, "html": await page.content()})
            case params.ExecuteJavascript():
                value = await page.evaluate(action.script)
                kind = _JAVASCRIPT_TYPES.get(type(value), "object")
                results["javascriptReturns"].append({"type": kind, "value": value})

    async def _photograph(self, page: Page, wanted: params.Screenshot) -> str:
        """Save a screenshot under a name that cannot be guessed, and return its URL."""
        if viewport := wanted.viewport:
            await page.set_viewport_size({"width": viewport.width, "height": viewport.height})
        assert page.viewport_size
        width = page.viewport_size["width"]
        picture = await page.screenshot(
            full_page=wanted.full_page,
            clip={"x": 0, "y": 0, "width": width, "height": MAX_SCREENSHOT_HEIGHT},
            type="jpeg" if wanted.quality else "png",
            quality=wanted.quality,
            style=self._style,
        )
        name = secrets.token_hex(16) + (".jpg" if wanted.quality else ".png")
        folder = Path(self._album.folder)
        folder.mkdir(parents=True, exist_ok=True)
        with open_to_write(folder / name, private=True) as file:
            file.write(picture)
        return f"{self._album.url}/{name}"
