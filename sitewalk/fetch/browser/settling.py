"""When a page is done: at once if nothing is left that could change it, or else once quiet."""

from __future__ import annotations

import asyncio
from enum import Enum, auto

from sitewalk.fetch.browser.tab import Tab

QUIET = 0.5
"""A page that may have work left is done when it has had no request under way for this long."""
QUIET_WITH_TIMER = 1.2
"""The same, while a timer of up to a second is running."""
POLL = 0.1
_PARSED = "document.readyState != 'loading'"


class Ending(Enum):
    """How the wait for a page ended."""

    FINISHED = auto()
    QUIET = auto()
    BUSY = auto()


def clock() -> float:
    return asyncio.get_running_loop().time()


async def until_parsed(tab: Tab) -> Ending | None:
    """Wait until the HTML is parsed. Return FINISHED if the page is already done by then."""
    while True:
        state = await _page_state(tab)
        if state == "finished":
            return Ending.FINISHED
        if state != "loading":
            return None


async def settle(tab: Tab, until: float, *, patiently: bool = False) -> Ending:
    began = clock()
    while clock() < until:
        if not await tab.traffic.until_idle(until):
            break
        # A busy page is not a quiet one, so the quiet counts only if the look after it finds none.
        quiet = min(tab.traffic.quiet_for(), clock() - began)
        events = tab.traffic.events
        state = await _page_state(tab)
        if state == "finished" and not patiently:
            return Ending.FINISHED
        needed = QUIET_WITH_TIMER if state == "timer" else QUIET
        if quiet >= needed and events == tab.traffic.events:
            return Ending.QUIET
        if state == "finished":
            await asyncio.sleep(POLL)
    return Ending.BUSY


async def _page_state(tab: Tab) -> object:
    """Return the page's state. It announces requests before it answers, so none is missed."""
    traffic = tab.traffic
    events = traffic.events
    state = await tab.ask_watcher("look")
    if state is None:
        await asyncio.sleep(POLL)
        return "unsure" if await tab.evaluate(_PARSED) else "loading"
    is_still = events == traffic.events and traffic.is_idle
    return "unsure" if state == "finished" and not is_still else state
