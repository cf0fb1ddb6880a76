"""Getting more out of a page before it is read: scrolling, clicking and the user's function."""

from __future__ import annotations

import asyncio
import json
from typing import Any

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import FetchError
from sitewalk.fetch.browser.chromium import first_line
from sitewalk.fetch.browser.resources import Resources
from sitewalk.fetch.browser.settling import Ending, clock, settle
from sitewalk.fetch.browser.tab import Tab, script
from sitewalk.safetext import counted

MAX_ROUNDS = 500
MAX_STEP = 10.0
"""Seconds to wait for what one click or scroll brings."""
SCREENS_BACK = 10
"""What loads more may lie above a tall footer, out of sight of the page's end."""


class Interaction:
    """Works one page until it gives no more, or until a time. `warnings` say what it left."""

    def __init__(self, options: FetchOptions, tab: Tab, resources: Resources, until: float) -> None:
        self.report: dict[str, Any] = {}
        self.warnings: list[str] = []
        self._options = options
        self._tab = tab
        self._resources = resources
        self._until = until
        self._clicks = 0
        self._scrolls = 0

    async def run(self) -> Ending:
        options = self._options
        if options.interact:
            await self._run_users_function()
        if options.scroll or options.click:
            await self._load_more()
        return await settle(self._tab, max(self._step_end(), clock() + 0.1))

    async def _run_users_function(self) -> None:
        try:
            async with asyncio.timeout_at(self._until) as limit:
                await self._options.interact(self._tab.page)
        except (Exception, SystemExit) as error:
            if self._tab.crashed.is_set():
                raise ConnectionError("the tab was closed or crashed") from None
            if not limit.expired():
                problem = f"interact raised {type(error).__name__}: {first_line(error)}"
                raise FetchError("handler", problem) from None
            advice = "raise --timeout, unless it waits for something that this page lacks"
            self._mark_truncated(f"interact was stopped, for want of time: {advice}")
        await settle(self._tab, self._step_end())

    async def _load_more(self) -> None:
        options = self._options
        evaluate = self._tab.evaluate
        flags = " and ".join(f"--{name}" for name in ("scroll", "click") if getattr(options, name))
        await evaluate(f"{script('more')}; more.grew()")
        self._resources.faults.clear()  # only those that follow can have ended the list
        for rounds in range(MAX_ROUNDS):
            if clock() >= self._until:
                done = counted(rounds, "round")
                self._mark_truncated(
                    f"{flags} stopped after {done}, with more to load: raise --timeout"
                )
                break
            if not await self._round() and clock() < self._until:
                if fault := self._resources.last_fault():
                    self._mark_truncated(f"{flags} may have stopped early: {fault}")
                break
        else:
            self._mark_truncated(
                f"{flags} stopped at the limit of {MAX_ROUNDS} rounds, with more to load"
            )
        self.report |= {"scrolls": self._scrolls, "clicks": self._clicks}
        if gone := await evaluate("more.restore()"):
            self.report["restored_links"] = gone
            self.warnings.append(
                f"it took content away as more came; of that, {counted(gone, 'link')} "
                "could be kept, and --capture keeps the API's answers"
            )

    async def _round(self) -> bool:
        """Scroll or click once, and return whether another round may bring more."""
        options = self._options
        evaluate = self._tab.evaluate
        if options.scroll and await self._scroll(0):
            return True
        if options.click and await self._click(options.click):
            self._clicks += 1
            await self._brought_more()
            return True  # if it brought nothing, it is passed over for the next that matches
        if options.scroll and (self._scrolls or self._clicks) and await self._scroll(SCREENS_BACK):
            return True
        if (options.scroll or self._clicks) and await self._brought_more(patiently=True):
            await evaluate("more.forgive()")
            return True
        return False

    async def _scroll(self, screens_back: int) -> bool:
        at_the_end = await self._tab.evaluate(f"more.scroll({screens_back})")
        has_grown = await self._brought_more()
        if at_the_end and not has_grown:
            return False
        self._scrolls += 1
        return True

    async def _click(self, selector: str) -> bool:
        found = await self._tab.evaluate(
            f"try {{ more.click({json.dumps(selector)}) }} catch {{ null }}"
        )
        if found is None:
            raise FetchError("render", f"--click {selector} is not a CSS selector", fatal=True)
        return bool(found)

    async def _brought_more(self, *, patiently: bool = False) -> bool:
        await settle(self._tab, self._step_end(), patiently=patiently)
        return bool(await self._tab.evaluate("more.grew()"))

    def _step_end(self) -> float:
        return min(self._until, clock() + MAX_STEP)

    def _mark_truncated(self, why: str) -> None:
        self.report["truncated"] = why
        self.warnings.append(why)
