"""Getting more out of a page before it is read: scrolling, clicking and the user's function."""

from __future__ import annotations

import asyncio
import json
from typing import Any

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import FetchError
from sitewalk.fetch.browser.chromium import first_line
from sitewalk.fetch.browser.resources import Resources
from sitewalk.fetch.browser.settling import POLL, Ending, clock, settle
from sitewalk.fetch.browser.tab import Tab, script
from sitewalk.safetext import counted

MAX_ROUNDS = 500
MAX_STEP = 10.0
"""Seconds to wait for what one click or scroll brings."""
MAX_UNSEEN_STEPS = 3
"""Clicks in a row that bring only a new API answer. A page that polls has no end of those."""
SCREENS_BACK = 10
"""What loads more may lie above a tall footer, out of sight of the page's end."""


class Script:
    """An `interact` of sitewalk's own. What it returns is kept as `script` in `data.render`."""

    needs_pictures = False

    async def __call__(self, page: Any) -> dict[str, Any]:
        raise NotImplementedError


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
        self._unseen_steps = 0
        self._followed_link = False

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
                result = await self._options.interact(self._tab.page)
            if isinstance(self._options.interact, Script):
                self.report["script"] = result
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
        restored = await evaluate("more.restore()")
        self.report |= {name: count for name, count in restored.items() if count}
        if self._scrolls and restored["restored_links"] and not self._clicks:
            self.warnings.append(
                "it took content away as it was scrolled; of that, only the links could be kept, "
                "and --capture keeps the API's answers"
            )

    async def _round(self) -> bool:
        """Scroll or click once, and return whether another round may bring more."""
        options = self._options
        evaluate = self._tab.evaluate
        if options.scroll and await self._scroll(0):
            return True
        if options.click and await self._click(options.click):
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
        """Click the next match and wait for what it brings. Return whether there was one."""
        tab = self._tab
        answers = len(self._resources.answers)
        await tab.ask_watcher("mark")
        result = await self._press(selector)
        if result == "none" and self._followed_link:  # its router may be on the way back
            await self._brought_more()
            result = await self._press(selector)
        self._followed_link = result == "link"
        if result == "none":
            return False
        self._clicks += 1
        if result == "link":
            return True

        brought_more = await self._brought_more()
        self._unseen_steps = 0 if brought_more else self._unseen_steps + 1
        if len(self._resources.answers) > answers and self._unseen_steps <= MAX_UNSEEN_STEPS:
            brought_more = True
        if await tab.evaluate(f"more.endClick({json.dumps(brought_more)})"):
            await self._brought_more()
        return True

    async def _press(self, selector: str) -> str:
        result = await self._tab.evaluate(f"more.click({json.dumps(selector)})")
        if result is None:
            raise FetchError("render", f"--click {selector} is not a CSS selector", fatal=True)
        return str(result)

    async def _brought_more(self, *, patiently: bool = False) -> bool:
        """Wait for the page, and for a slow timer that a click has set if nothing comes sooner."""
        until = self._step_end()
        while True:
            is_awaited = await self._tab.ask_watcher("awaitsTimer")
            await settle(self._tab, until, patiently=patiently)
            if await self._tab.evaluate("more.grew()"):
                return True
            if not is_awaited or clock() >= until:
                return False
            await asyncio.sleep(POLL)

    def _step_end(self) -> float:
        return min(self._until, clock() + MAX_STEP)

    def _mark_truncated(self, why: str) -> None:
        self.report["truncated"] = why
        self.warnings.append(why)
