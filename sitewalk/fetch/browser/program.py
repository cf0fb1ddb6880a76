"""Finding the browser's program."""

from __future__ import annotations

import shutil

from sitewalk.errors import UsageError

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
