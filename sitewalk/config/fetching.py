"""The options that a transport reads."""

from __future__ import annotations

import inspect
import os
from dataclasses import dataclass
from typing import Any

from sitewalk.config.checks import ADDRESSES, PATTERNS, PLUGINS, parse_name
from sitewalk.config.seeds import BASE, FOLDERS
from sitewalk.config.values import (
    DURATION,
    PATH,
    POSITIVE_DURATION,
    SIZE,
    SWITCH,
    Type,
    option,
    text,
    whole,
)
from sitewalk.plugins import NO_PLUGINS, Plugins
from sitewalk.version import __version__


def _transport(value: Any) -> Any:
    if isinstance(value, str):
        return parse_name(value)
    if not callable(getattr(value, "fetch", None)) or isinstance(value, type):
        raise ValueError("the name of a transport, or an object with a fetch(request) method")
    return value


TRANSPORT = Type(_transport, "NAME", "str | Transport")


def _folder(value: Any) -> str:
    """Absolute, since a consumer on a cluster, or a resume, may work in another folder."""
    path: str = PATH.parse(value)
    return os.path.abspath(path)


def _program(value: Any) -> str:
    """A bare name is looked for on PATH, so it stays as it is."""
    path: str = PATH.parse(value)
    return os.path.abspath(path) if os.path.dirname(path) else path


def _interaction(value: Any) -> Any:
    if not any(map(inspect.iscoroutinefunction, (value, type(value).__call__))):
        raise ValueError("an async function that takes a Playwright page")
    return value


_INTERACTION = Type(_interaction, "", "Callable[[Any], Awaitable[object]]")
_FOLDER = Type(_folder, "DIR", PATH.annotation)
_PROGRAM = Type(_program, "FILE", PATH.annotation)


@dataclass(frozen=True)
class FetchOptions:
    """Fetching"""

    transport: Any = option(
        "requests",
        TRANSPORT,
        "what fetches: requests, curl, browser, impersonate, scrapfly or a plug-in's",
        commands="check sitemap",
        recheck="given",
    )
    plugins: Plugins = option(
        NO_PLUGINS,
        PLUGINS,
        "use this plug-in: a file, a module, or the name of an installed one",
        commands="check sitemap export",
        recheck="given",
    )
    private_files: bool = option(
        False,
        SWITCH,
        "screenshots get mode 0600; a crawl with credentials sets it",
        flag=False,
        internal=True,
    )
    plugin_credentials: bool = option(
        False,
        SWITCH,
        "a plug-in may have added credentials to requests; a run with such a one sets it",
        flag=False,
        internal=True,
    )
    timeout: float = option(
        30.0,
        POSITIVE_DURATION,
        "the time allowed for one whole fetch",
        commands="check sitemap",
        recheck="saved",
    )
    max_body: int = option(
        32 * 1024**2,
        SIZE,
        "truncate a body past this size, once decompressed",
        shown_default="32MiB",
        commands="check",
        recheck="given",
    )
    user_agent: str = option(
        f"sitewalk/{__version__}",
        text("S"),
        "the User-Agent header",
        shown_default="sitewalk/VERSION",
        commands="check sitemap mcp",
        recheck="saved",
    )
    ca_file: str | None = option(
        None,
        PATH,
        "trust the certificate authorities in this PEM file",
        commands="check sitemap mcp",
        recheck="saved",
    )
    insecure: bool = option(
        False, SWITCH, "do not verify TLS certificates", commands="check sitemap", recheck="saved"
    )
    resolve: dict[str, str] = option(
        {},
        ADDRESSES,
        "use this address for a name, instead of DNS",
        commands="check sitemap",
        recheck="saved",
    )
    allow_private: bool = option(
        False,
        SWITCH,
        "follow links to private, loopback and link-local addresses",
        commands="check sitemap mcp",
        recheck="saved",
    )

    base: str | None = option(
        None,
        BASE,
        "the URL at which the folder among the seeds is served",
        saved=False,
        commands="check",
        recheck="refused",
    )
    root: str | None = option(
        None,
        Type(PATH.parse, "DIR", PATH.annotation),
        "the folder at which absolute paths start, when the seeds are files",
        saved=False,
        commands="check",
        recheck="refused",
    )
    folders: dict[str, dict[str, Any]] = option(
        {},
        FOLDERS,
        "the folders that answer for URLs; seeds that are paths set it",
        flag=False,
        internal=True,
    )

    render_js: bool | None = option(
        None,
        SWITCH,
        "run each page's JavaScript in Chromium; --no-render-js runs none",
        shown_default="only pages that are empty without it",
        commands="check",
    )
    render_js_auto: bool = option(
        False,
        SWITCH,
        "render a few pages of each template, and go on where that adds text or links",
        commands="check",
    )
    wait_for: str | None = option(
        None, text("CSS"), "when rendering, wait for this element", commands="check"
    )
    render_wait: float = option(
        0.0, DURATION, "when rendering, wait this much longer", commands="check"
    )
    scroll: bool = option(
        False, SWITCH, "render, and scroll down until nothing more loads", commands="check"
    )
    click: str | None = option(
        None, text("CSS"), "render, and click this for as long as it brings more", commands="check"
    )
    interact: Any = option(
        None, _INTERACTION, "gets each live Playwright page before it is read", flag=False
    )
    capture: tuple[str, ...] = option(
        (), PATTERNS, "render, and keep the API responses that match: a substring, glob:… or re:…"
    )
    hash_routes: bool = option(
        False, SWITCH, "render, and treat #/a and #!/a as pages", fixed=True, commands="check"
    )
    accessibility: bool = option(
        False, SWITCH, "run axe-core on a few pages of each template, for the audit"
    )
    tabs: int | None = option(
        None,
        whole(1, 64),
        "how many pages each browser renders at once; the CPUs and memory set it",
        flag=False,
        internal=True,
    )
    screenshots: str | None = option(
        None, _FOLDER, "save a picture of each rendered page in this folder"
    )
    chromium: str | None = option(
        None,
        _PROGRAM,
        "the browser to render with",
        shown_default="chromium on PATH",
        commands="check mcp",
    )

    impersonate: str = option(
        "chrome",
        text("BROWSER"),
        "the browser that --transport impersonate looks like",
        commands="check sitemap",
        recheck="given",
    )
    scrapfly_url: str = option(
        "https://api.scrapfly.io",
        text("URL"),
        "the Scrapfly API's address",
        commands="check sitemap",
        recheck="given",
    )
    asp: bool = option(
        False,
        SWITCH,
        "ask Scrapfly to get past anti-bot protection",
        commands="check sitemap",
        recheck="given",
    )
    country: str | None = option(
        None,
        text("CODE"),
        "the country of Scrapfly's proxy",
        commands="check sitemap",
        recheck="given",
    )

    @property
    def renders(self) -> bool:
        """Whether the user asked for rendering."""
        asked = bool(self.render_js) or self.render_js_auto or self.transport == "browser"
        return asked or self.needs_browser is not None

    @property
    def renders_shells(self) -> bool:
        """Whether shells are rendered unasked. A paid or a user's transport is spared that."""
        if self.render_js is not None or self.renders or self.folders:
            return False
        return self.transport in ("requests", "curl", "impersonate")

    @property
    def needs_browser(self) -> str | None:
        """The first option given that only our own browser can follow."""
        names = ("scroll", "click", "interact", "capture", "hash_routes")
        return next((name for name in names if getattr(self, name)), None)
