"""What a running tool may use: the folder, the network within the server's rules, and progress."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from msgspec import Struct

from sitewalk.config.checks import parse_proxy
from sitewalk.config.options import parse_options
from sitewalk.errors import FetchError, UsageError
from sitewalk.fetch.guard import Guard
from sitewalk.mcp.folder import Folder
from sitewalk.records import Stats
from sitewalk.run.crawl import Crawl
from sitewalk.safetext import counted
from sitewalk.standards.patterns import Patterns

MAX_DOWNLOAD = 500 * 1024**2
_ALWAYS = {"workers": 1, "max_retries": 1, "base_delay": 0.5, "max_wait": 20, "max_links": 5000}
_ARGUMENT_NAMES = {
    "header": "headers",
    "include": "includePattern",
    "exclude": "excludePattern",
}


class Policy(Struct, frozen=True):
    """What the person who started the server decided."""

    folder: str
    offline: bool = False
    options: dict[str, Any] = {}
    """Crawl options that hold for every request."""


class Call:
    """One call of a tool, and what it may use."""

    def __init__(
        self,
        policy: Policy,
        report: Callable[[int, int | None, str], None],
        cancelled: threading.Event,
    ) -> None:
        self.folder = Folder(policy.folder)
        self._policy = policy
        self._report = report
        self._cancelled = cancelled
        self._reported = 0

    def options(
        self, *, bypass_bot: bool = False, proxy: str | None = None, **wanted: Any
    ) -> dict[str, Any]:
        """Return parsed options for a crawl. No tool makes a request with any others."""
        if self._policy.offline:
            raise UsageError("this server makes no requests: give manifestPath")
        options = {**_ALWAYS, **wanted, **self._policy.options, "untrusted_seeds": True}
        if bypass_bot:
            options["transport"] = "impersonate"
        if proxy is not None:
            options.update(pinned_proxy(proxy, Guard(), bool(options.get("allow_private"))))
        given = {name: value for name, value in options.items() if value is not None}
        return parse_options(given, lambda name: _ARGUMENT_NAMES.get(name, name))

    def watch(self, crawl: Crawl, total: int | None = None) -> Crawl:
        """Have the crawl report its progress, and stop when it is cancelled or too large."""

        def progressed(stats: Stats) -> None:
            done = stats.pages + stats.checked
            if self._cancelled.is_set() or stats.bytes > MAX_DOWNLOAD:
                crawl.stop()
            elif done > self._reported:  # the protocol wants each figure larger than the last
                self._reported = done
                message = f"{counted(done, 'URL')} done, {stats.queued:,} queued"
                self._report(done, total and max(total, done), message)

        return crawl.on("progress", progressed)


def pinned_proxy(proxy: str, guard: Guard, allow_private: bool) -> dict[str, Any]:
    """Return the options for a caller's proxy. The engine trusts any proxy, so it is checked here.

    The connection goes to the address that was checked, whatever DNS says later. The URL is
    built anew, so that no other parser can find a different host in it.
    """
    try:
        parts = urlsplit(parse_proxy(proxy))
        name = (parts.hostname or "").encode("idna").decode()
        port = parts.port
        address = guard.addresses(name, allow_private, 5)[0]
    except ValueError:
        raise UsageError("proxy takes a URL such as http://user:password@host:3128") from None
    except FetchError as error:
        raise UsageError(f"cannot use the proxy: {error}") from None
    is_tls = parts.scheme == "https"
    authority = name if is_tls else address  # its certificate is for its name
    if ":" in authority:
        authority = f"[{authority}]"
    if port:
        authority += f":{port}"
    secrets = (part for part in (parts.username, parts.password) if part is not None)
    if login := ":".join(quote(unquote(part), safe="") for part in secrets):
        authority = f"{login}@{authority}"
    resolve = {name: address} if is_tls else None
    return {"proxy": f"{parts.scheme}://{authority}", "resolve": resolve}


def readings(pattern: str | None) -> list[str]:
    """Turn a caller's pattern into sitewalk's: a bare one is text, and a regex or else a glob."""
    if pattern is None:
        return []
    if pattern.startswith(("re:", "glob:")):
        return [pattern]
    try:
        Patterns(f"re:{pattern}")
    except UsageError:
        return [pattern, f"glob:{pattern}"]
    return [pattern, f"re:{pattern}"]
