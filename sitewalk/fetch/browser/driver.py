"""Which responses are rendered, and when each gets its turn.

Waiting for a tab does not count against a page's time. The producer's watchdog allows a page's time
and ten seconds of silence, so that is safe only while every tab gives an answer within that: hence
the two allowances below, which add up to less.
"""

from __future__ import annotations

import asyncio
import threading
import time
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from sitewalk.answers import Answer, answer_to
from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import FetchError
from sitewalk.extract.document import Document
from sitewalk.extract.shell import looks_like_shell, scripts_of
from sitewalk.fetch.browser.chromium import Browsers, first_line
from sitewalk.fetch.browser.probes import Probes
from sitewalk.fetch.browser.render import Render
from sitewalk.fetch.browser.resources import Cache, Resources
from sitewalk.fetch.browser.tab import Tab
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.protocol import Done, Driver, FetchRequest, FetchResponse, timed_out
from sitewalk.standards.urls import without_route

if TYPE_CHECKING:
    from sitewalk.fetch.browser.chromium import Chromium

TABS = 4
"""In each consumer's browser, unless the options say."""
_OPEN_TIMEOUT = 6.0
"""Seconds to start the browser and open a tab. Any more come out of the page's time."""
_CLOSE_TIMEOUT = 2.0
"""Seconds that the next page waits for a tab to close."""
_CLEAR_TIMEOUT = 10.0
_STUCK_TIMEOUT = 30.0
_CONDITIONAL_HEADERS = ("if-none-match", "if-modified-since")


class Rendering:
    """The layer that passes fetched pages through a browser."""

    def __init__(self, options: FetchOptions, guard: Guard, plain: Driver) -> None:
        self._options = options
        self._guard = guard
        self._plain = plain
        self._browsers = Browsers(options)
        self._cache = Cache()
        self._probes = Probes()
        self._freeing: set[asyncio.Task[None]] = set()
        self._closed = False
        self._most_tabs = options.tabs or TABS
        self._tabs = asyncio.Semaphore(self._most_tabs)
        self._loop = asyncio.new_event_loop()
        # A closing tab fails whatever was still on its way to it, and nobody needs to hear of that.
        self._loop.set_exception_handler(lambda loop, context: None)
        threading.Thread(target=self._loop.run_forever, name="browser", daemon=True).start()

    def start(self, request: FetchRequest, done: Done) -> None:
        if request.is_page and request.method == "GET":
            # That a shell is unchanged says nothing of what its scripts will put in it.
            headers = {
                k: v for k, v in request.headers.items() if k.lower() not in _CONDITIONAL_HEADERS
            }
            request = replace(request, headers=headers)
            done = partial(self.render, request, done, time.monotonic())
        self._plain.start(replace(request, url=without_route(request.url), visitor=None), done)

    def close(self) -> None:
        """Close the browser, waiting a second at most. It also closes when this process ends."""
        if self._closed:
            return
        self._closed = True
        closing = asyncio.run_coroutine_threadsafe(self._browsers.close(), self._loop)
        closing.add_done_callback(lambda _: self._loop.call_soon_threadsafe(self._loop.stop))
        self._plain.close()
        with suppress(TimeoutError):
            closing.result(1.0)

    def render(
        self, request: FetchRequest, done: Done, started: float, result: FetchResponse | FetchError
    ) -> None:
        """Pass on what the transport fetched, rendered if it needs that."""
        if isinstance(result, FetchError) or result.incomplete:
            done(result)
            return
        if answer_to(result.status) is not Answer.CONTENT:
            done(result)
            return
        result.seconds = result.seconds or time.monotonic() - started
        time_left = request.timeout - (time.monotonic() - started)
        work = self._render_if_needed(request, result, time_left, done)
        asyncio.run_coroutine_threadsafe(work, self._loop)

    async def _render_if_needed(
        self, request: FetchRequest, response: FetchResponse, time_left: float, done: Done
    ) -> None:
        page = Document(request.url, response.body or b"", response.status, response.headers)
        try:
            result = await self._answer(page, request, response, time_left)
        except Exception as error:
            result = FetchError("parse", first_line(error), retry=False)
        done(result)

    async def _answer(
        self, page: Document, request: FetchRequest, response: FetchResponse, time_left: float
    ) -> FetchResponse | FetchError:
        if not (page.body and page.is_html):
            return response
        in_a_tab = partial(self._in_a_tab, page, request, response, time_left)
        if not self._options.render_js_auto or "#" in page.url or looks_like_shell(page):
            return await in_a_tab()
        if not scripts_of(page):
            return response

        evidence = self._probes.evidence_for(page)
        async with evidence.probing:
            if not evidence.needs_browser:
                if not evidence.is_probe_due():
                    return response
                result = await in_a_tab()
                if isinstance(result, FetchResponse):
                    evidence.learn(page, result)
                return result
        return await in_a_tab()

    async def _in_a_tab(
        self, page: Document, request: FetchRequest, response: FetchResponse, time_left: float
    ) -> FetchResponse | FetchError:
        options = self._options
        render = Render(
            options=options,
            request=request,
            response=response,
            encoding=page.encoding,
            is_shell=looks_like_shell(page),
            resources=Resources(options, self._guard, self._plain, self._cache, request),
        )
        await self._tabs.acquire()
        chromium = self._browsers.take()
        tab = chromium.tab_for(render.owner)
        try:
            return await self._render(render, tab, chromium, request, time_left)
        finally:  # the answer does not wait for the tab to be cleared
            freeing = asyncio.create_task(self._free(render, tab, chromium))
            self._freeing.add(freeing)
            freeing.add_done_callback(self._freeing.discard)

    async def _free(self, render: Render, tab: Tab, chromium: Chromium) -> None:
        leaving = asyncio.create_task(self._leave(render, tab, chromium))
        await asyncio.wait([leaving], timeout=_CLOSE_TIMEOUT)
        self._tabs.release()
        await leaving

    async def _render(
        self, render: Render, tab: Tab, chromium: Chromium, request: FetchRequest, time_left: float
    ) -> FetchResponse | FetchError:
        latest = self._loop.time() + _OPEN_TIMEOUT + time_left
        try:
            async with asyncio.timeout_at(latest):
                await render.open(tab, await chromium.ready())
            response = await render.run(min(latest, self._loop.time() + time_left))
            if response.visit:
                response.visit.no_sandbox = chromium.no_sandbox
            return response
        except TimeoutError:
            return timed_out(request)
        except FetchError as error:
            return error
        except Exception as error:  # Playwright raises a bare Exception when its own process dies
            chromium.retire()  # now, since word that the whole browser is gone may come later
            return FetchError("render", f"the browser failed: {first_line(error)}")

    async def _leave(self, render: Render, tab: Tab, chromium: Chromium) -> None:
        is_reusable = False
        with suppress(Exception):
            is_reusable = await asyncio.wait_for(render.leave(), _CLEAR_TIMEOUT)
        try:
            async with asyncio.timeout(_STUCK_TIMEOUT):
                if is_reusable:
                    await chromium.keep(tab, self._most_tabs)
                elif not await tab.close() and chromium.is_up:
                    chromium.retire()  # it could not open a tab in all that time
        except Exception:
            chromium.retire()
        self._browsers.give_back(chromium)
