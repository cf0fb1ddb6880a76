"""The options that a transport reads."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

from sitewalk.config.checks import ADDRESSES, TRANSPORT
from sitewalk.config.declare import option
from sitewalk.config.values import DURATION, PATH, POSITIVE_DURATION, SIZE, SWITCH, Type, text
from sitewalk.version import __version__


def _folder(value: Any) -> str:
    """Absolute, since a consumer on a cluster, or a resume, may work in another folder."""
    path: str = PATH.parse(value)
    return os.path.abspath(path)


def _program(value: Any) -> str:
    """A bare name is looked for on PATH, so it stays as it is."""
    path: str = PATH.parse(value)
    return os.path.abspath(path) if os.path.dirname(path) else path


_FOLDER = Type(_folder, "DIR", PATH.annotation)
_PROGRAM = Type(_program, "FILE", PATH.annotation)


@dataclass(frozen=True)
class FetchOptions:
    """Fetching"""

    transport: Any = option("requests", TRANSPORT, "what makes the requests")
    timeout: float = option(30.0, POSITIVE_DURATION, "the time allowed for one whole fetch")
    max_body: int = option(
        5 * 1024**2, SIZE, "truncate a body past this size, once decompressed", shown_default="5MiB"
    )
    user_agent: str = option(
        f"sitewalk/{__version__}",
        text("S"),
        "the User-Agent header",
        shown_default="sitewalk/VERSION",
    )
    ca_file: str | None = option(None, PATH, "trust the certificate authorities in this PEM file")
    insecure: bool = option(False, SWITCH, "do not verify TLS certificates")
    resolve: dict[str, str] = option({}, ADDRESSES, "use this address for a name, instead of DNS")
    allow_private: bool = option(
        False, SWITCH, "follow links to private, loopback and link-local addresses"
    )

    render_js: bool = option(False, SWITCH, "run each page's JavaScript in Chromium")
    render_js_auto: bool = option(
        False, SWITCH, "fetch plainly, and render only the pages that look like an empty shell"
    )
    wait_for: str | None = option(None, text("CSS"), "when rendering, wait for this element")
    render_wait: float = option(0.0, DURATION, "when rendering, wait this much longer")
    screenshots: str | None = option(
        None, _FOLDER, "save a picture of each rendered page in this folder"
    )
    chromium: str | None = option(
        None, _PROGRAM, "the browser to render with", shown_default="chromium on PATH"
    )

    impersonate: str = option(
        "chrome", text("BROWSER"), "the browser that --transport impersonate looks like"
    )
    scrapfly_url: str = option("https://api.scrapfly.io", text("URL"), "the Scrapfly API's address")
    asp: bool = option(False, SWITCH, "ask Scrapfly to get past anti-bot protection")
    country: str | None = option(None, text("CODE"), "the country of Scrapfly's proxy")
