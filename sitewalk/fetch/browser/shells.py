"""The layer that renders only shells, unasked. It loads nothing of a browser until it meets one."""

from __future__ import annotations

import threading
import time
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from msgspec.structs import replace

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import FetchError, UsageError, install_command
from sitewalk.extract.markup import Markup
from sitewalk.extract.shell import looks_like_shell, may_be_shell
from sitewalk.fetch.browser import find_chromium
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.protocol import Done, Driver, FetchRequest, FetchResponse
from sitewalk.standards.charsets import HTML_TYPES, media_type
from sitewalk.standards.urls import without_route

if TYPE_CHECKING:
    from sitewalk.fetch.browser.driver import Rendering


def wrap(inner: Driver, options: FetchOptions, guard: Guard) -> Driver:
    return ShellRendering(options, guard, inner)


class ShellRendering:
    """Passes on a shell as it came, with the reason, where no sandboxed browser can render it."""

    def __init__(self, options: FetchOptions, guard: Guard, plain: Driver) -> None:
        self._options = options
        self._guard = guard
        self._plain = plain
        self._rendering: Rendering | None = None
        self._obstacle: str | None = None
        self._lock = threading.Lock()

    def start(self, request: FetchRequest, done: Done) -> None:
        if request.is_page and request.method == "GET":
            done = partial(self._fetched, request, done, time.monotonic())
        self._plain.start(replace(request, url=without_route(request.url), visitor=None), done)

    def close(self) -> None:
        (self._rendering or self._plain).close()

    def _fetched(
        self, request: FetchRequest, done: Done, started: float, result: FetchResponse | FetchError
    ) -> None:
        if isinstance(result, FetchError):
            done(result)
            return
        result.is_shell = _needs_browser(request, result)
        if not result.is_shell:
            done(result)
        elif rendering := self._open():
            rendering.render(request, partial(self._rendered, result, done), started, result)
        else:
            done(_unrendered(result, self._obstacle))

    def _open(self) -> Rendering | None:
        with self._lock:
            if not (self._rendering or self._obstacle):
                self._obstacle = _what_is_missing(self._options)
            if self._obstacle:
                return None
            if self._rendering is None:
                from sitewalk.fetch.browser.driver import Rendering

                self._rendering = Rendering(self._options, self._guard, self._plain)
            return self._rendering

    def _rendered(
        self, shell: FetchResponse, done: Done, result: FetchResponse | FetchError
    ) -> None:
        if isinstance(result, FetchError) and result.fatal:  # the user asked for no browser
            self._obstacle = str(result)
            result = _unrendered(shell, self._obstacle)
        done(result)


def _needs_browser(request: FetchRequest, response: FetchResponse) -> bool:
    if media_type(response.headers.get("content-type")) not in (None, *HTML_TYPES):
        return False  # and its body, which may be large, stays on disk
    if not response.body:
        return False
    if "#" in request.url:
        return True
    try:
        return may_be_shell(response.body) and looks_like_shell(
            Markup(request.url, response.body, response.status, response.headers)
        )
    except Exception:  # the consumer's own parse will fail too, and say why
        return False


def _what_is_missing(options: FetchOptions) -> str | None:
    missing = []
    if find_spec("playwright") is None:
        missing.append(f"run {install_command('browser')}")
    try:
        find_chromium(options.chromium)
    except UsageError as error:
        missing.append(str(error) if options.chromium else "install Chromium or Chrome")
    return ", and ".join(missing) or None


def _unrendered(shell: FetchResponse, why: str | None) -> FetchResponse:
    return replace(shell, unrendered=why)
