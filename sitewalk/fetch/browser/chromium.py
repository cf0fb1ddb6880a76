"""A consumer's browser: started on demand, shared by its tabs, and replaced when old or broken.

Nothing outlives the consumer, however it ends. Playwright's process closes the browser and leaves
when its pipe to us closes, and the browser leaves when its pipe to Playwright does.
"""

from __future__ import annotations

import asyncio
import os
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import FetchError, UsageError
from sitewalk.fetch.browser import find_chromium
from sitewalk.fetch.browser.proxy import GuardingProxy
from sitewalk.fetch.browser.tab import Owner, Tab
from sitewalk.fetch.browser.temporary import browser_folder, is_root, temporary_files_in

if TYPE_CHECKING:
    from playwright.async_api import Browser, Playwright

PAGES_PER_BROWSER = 1000
_FEATURES_OFF = (
    # A second --disable-features replaces Playwright's, so those of its own that matter are here.
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades",
    "HttpsFirstBalancedModeAutoEnable,LensOverlay,MediaRouter,PaintHolding,OptimizationHints",
    "ThirdPartyStoragePartitioning,AvoidCorsURLLoaderRestartOnRedirect,AimEnabled,Translate",
    "NetworkTimeServiceQuerying,PreconnectToSearch,GlobalMediaControls",
    # It would describe each page's forms to Google, through the tab's own proxy.
    "AutofillServerCommunication",
    # Even without a screen, each window would render its address bar's menus as web pages.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI",
    "PreloadTopChromeWebUI",
    # These build a new frame, and keep a process ready, for each page.
    "RenderDocument,SpareRendererForSitePerProcess,BackForwardCache",
)
_FLAGS = (
    f"--disable-features={','.join(_FEATURES_OFF)}",
    # These would go around the proxy. The headless shell spells the WebRTC flag its own way.
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # Their requests belong to no tab, so no tab could answer them.
    "--disable-shared-workers",
    "--block-new-web-contents",
)


class Chromium:
    """One run of the browser, with a Playwright process of its own: both grow as they work."""

    def __init__(self, options: FetchOptions) -> None:
        self.tabs = 0
        """How many are in use."""
        self.pages_left = PAGES_PER_BROWSER
        self.no_sandbox: str | None = None
        """Why it runs without its sandbox, if it does."""
        self._idle: list[Tab] = []
        self._options = options
        self._parts = AsyncExitStack()
        self._starting = asyncio.create_task(self._start())

    @property
    def is_up(self) -> bool:
        return self._starting.done()

    async def ready(self) -> Browser:
        """Wait for the browser. A page that gives up leaves it starting, for the next one."""
        return await asyncio.shield(self._starting)

    def tab_for(self, owner: Owner) -> Tab:
        """Return an idle tab of this owner, or else a new one that is not yet open."""
        for tab in reversed(self._idle):
            if tab.owner == owner and not tab.crashed.is_set():
                self._idle.remove(tab)
                return tab
        return Tab(owner)

    async def keep(self, tab: Tab, most: int) -> None:
        self._idle.append(tab)
        if len(self._idle) > most:
            await self._idle.pop(0).close()

    def retire(self) -> None:
        self.pages_left = 0

    async def quit(self) -> None:
        """End Playwright, which closes the browser, and kills one that takes half a minute.

        Closing the browser first would be worse: if we ended meanwhile, its files would stay.
        """
        for tab in self._idle:
            tab.abandon()
        with suppress(Exception):
            await self._starting
        with suppress(Exception):
            await self._parts.aclose()

    async def _start(self) -> Browser:
        from playwright.async_api import TimeoutError as TooSlow
        from playwright.async_api import async_playwright

        try:
            async with temporary_files_in(self._parts.enter_context(browser_folder())):
                playwright = await self._parts.enter_async_context(async_playwright())
            browser = await self._launch(playwright)
        except Exception as error:
            self.retire()
            fatal = not isinstance(error, TooSlow)
            advice = "" if isinstance(error, UsageError) else "; --chromium names another"
            problem = f"cannot start the browser: {first_line(error)}{advice}"
            raise FetchError("render", problem, fatal=fatal) from None
        browser.on("disconnected", lambda _: self.retire())
        return browser

    async def _launch(self, playwright: Playwright) -> Browser:
        from playwright.async_api import Error

        # Each tab has its own proxy. This one refuses what the browser asks for on its own account.
        dead_end = GuardingProxy(None)
        self._parts.callback(dead_end.close)
        proxy = await dead_end.open()

        launch = partial(
            playwright.chromium.launch,
            args=_FLAGS,
            ignore_default_args=["--disable-popup-blocking"],
            proxy=proxy,
            handle_sigint=False,
        )
        program = find_chromium(self._options.chromium)
        try:
            return await launch(chromium_sandbox=True, **_unprivileged(program))
        except Error as error:
            why = _why_no_sandbox(error)
            if why is None:
                raise
        if not self._options.renders:
            raise UsageError(f"its sandbox failed ({why}); --render-js goes on without it")
        self.no_sandbox = why
        return await launch(chromium_sandbox=False, executable_path=program)


class Browsers:
    """One browser takes new pages. One that is retired quits when its last tab has closed."""

    def __init__(self, options: FetchOptions) -> None:
        self._options = options
        self._current: Chromium | None = None
        self._running: set[Chromium] = set()
        self._quitting: set[asyncio.Task[None]] = set()

    def take(self) -> Chromium:
        if self._current is None or self._current.pages_left <= 0:
            self._quit_retired()
            self._current = Chromium(self._options)
            self._running.add(self._current)
        self._current.pages_left -= 1
        self._current.tabs += 1
        return self._current

    def give_back(self, chromium: Chromium) -> None:
        chromium.tabs -= 1
        self._quit_retired()

    async def close(self) -> None:
        await asyncio.gather(*self._quitting, *(each.quit() for each in self._running))

    def _quit_retired(self) -> None:
        for chromium in [each for each in self._running if each.pages_left <= 0 and not each.tabs]:
            self._running.remove(chromium)
            task = asyncio.create_task(chromium.quit())
            self._quitting.add(task)
            task.add_done_callback(self._quitting.discard)


def _unprivileged(program: str) -> dict[str, Any]:
    """Return the arguments that launch a browser as a user other than root."""
    if not is_root():
        return {"executable_path": program}
    return {
        "executable_path": Path(__file__).with_name("unprivileged.sh"),
        "env": {**os.environ, "SITEWALK_BROWSER": os.path.abspath(program)},
    }


def _why_no_sandbox(error: Exception) -> str | None:
    """Return why a launch with the sandbox failed, if one without it may do better."""
    from playwright.async_api import TimeoutError as TooSlow

    if isinstance(error, TooSlow):
        return None
    if "sandbox" in str(error).lower():
        return "this system forbids the namespaces that it needs"
    if is_root():
        return "the user nobody could not run the browser"
    return None


def first_line(error: BaseException) -> str:
    """Return an error's first line. Playwright's go on with the browser's whole log."""
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__
