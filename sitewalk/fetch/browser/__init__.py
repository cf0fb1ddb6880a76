"""JavaScript rendering, as a layer over any transport.

Chromium runs the scripts, but the transport makes the requests: the page's own first, and then each
one that the page asks for. So the guard, the proxy, the trusted certificates and the limits are the
same with and without rendering. What cannot be passed on, such as a WebSocket, has one way out of
the browser: the guarding proxy.
"""

from __future__ import annotations

import shutil
from pathlib import Path

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import UsageError
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.protocol import Driver


def check(options: FetchOptions) -> None:
    find_chromium(options.chromium)
    if options.render_wait >= options.timeout:
        raise UsageError(
            f"--render-wait must be shorter than --timeout ({options.timeout:g}s), "
            "which covers the whole page"
        )
    if options.screenshots:
        try:
            Path(options.screenshots).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(
                f"cannot make the folder {options.screenshots} for screenshots: {error.strerror}"
            ) from None


def wrap(inner: Driver, options: FetchOptions, guard: Guard) -> Driver:
    from sitewalk.fetch.browser.driver import Rendering

    return Rendering(options, guard, inner)


_USUAL = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
)


def find_chromium(named: str | None) -> str:
    found = next(filter(None, map(shutil.which, (named,) if named else _USUAL)), None)
    if found:
        return found
    if named:
        raise UsageError(f"--chromium: {named} is not a program that can be run")
    raise UsageError(
        "rendering needs Chromium or Chrome, and none is on PATH: "
        "install one, or name it with --chromium"
    )
