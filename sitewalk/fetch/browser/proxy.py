"""The guarding proxy: the browser's only way to the network.

It opens tunnels, which is how Chromium sends WebSockets, and only to addresses that the guard gave.
It forwards no plain request: a tab hands those to the transport.
"""

from __future__ import annotations

import asyncio
import re
import socket
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from sitewalk.errors import FetchError
from sitewalk.fetch.guard import Guard, connect
from sitewalk.fetch.protocol import FetchRequest
from sitewalk.standards.urls import hostname_of, port_of, resolve_url

if TYPE_CHECKING:
    from playwright.async_api import ProxySettings

MAX_TUNNELS = 16
_CONNECT = re.compile(rb"CONNECT ([\w.:\[\]-]+) HTTP/1\.[01]\r\n")

Dial = Callable[[str], socket.socket]
"""Connects to a URL's host and port, or raises FetchError or OSError. It may block."""


class GuardingProxy:
    """A local proxy that opens tunnels through `dial`. With none, it refuses everything."""

    def __init__(self, dial: Dial | None) -> None:
        self._dial = dial
        self._server: asyncio.Server | None = None
        self._tunnels: set[asyncio.Task[None]] = set()

    async def open(self) -> ProxySettings:
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        port = self._server.sockets[0].getsockname()[1]
        # Without this rule, Chromium goes straight to loopback and link-local addresses.
        return {"server": f"http://127.0.0.1:{port}", "bypass": "<-loopback>"}

    def close(self) -> None:
        if self._server:
            self._server.close()
        self.hang_up()

    def hang_up(self) -> None:
        for tunnel in self._tunnels:
            tunnel.cancel()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self._dial is None or len(self._tunnels) >= MAX_TUNNELS:
            writer.close()
            return
        tunnel = asyncio.create_task(_tunnel(self._dial, reader, writer))
        self._tunnels.add(tunnel)
        tunnel.add_done_callback(self._tunnels.discard)


async def _tunnel(dial: Dial, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Serve one CONNECT. A refusal closes it, since an answer could pass for the site's."""
    with closing(writer), suppress(OSError, EOFError, asyncio.LimitOverrunError, FetchError):
        asked = _CONNECT.match(await reader.readuntil(b"\r\n\r\n"))
        if asked and (url := resolve_url(None, f"http://{asked[1].decode()}/")):
            sock = await asyncio.to_thread(dial, url)
            far_reader, far_writer = await asyncio.open_connection(sock=sock)
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await asyncio.gather(_relay(reader, far_writer), _relay(far_reader, writer))


async def _relay(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with closing(sink), suppress(OSError):
        while chunk := await source.read(64 * 1024):
            sink.write(chunk)
            await sink.drain()


def open_socket(request: FetchRequest, guard: Guard) -> socket.socket:
    """Connect to the request's host, under the guard, and through its proxy if it has one."""
    hostname = hostname_of(request.url)
    port = port_of(request.url)
    timeout = request.timeout
    if not request.proxy:
        addresses = guard.addresses(hostname, request.allow_private, timeout)
        return connect(addresses, port, time.monotonic() + timeout)
    import socks

    proxy = urlsplit(request.proxy)
    if proxy.scheme == "https":
        raise FetchError("proxy", "a WebSocket cannot go through an https:// proxy")
    guard.check_for_proxy(hostname, request.allow_private, timeout)
    if proxy.scheme in ("socks4", "socks5"):  # these leave names to the client
        hostname = guard.addresses(hostname, request.allow_private, timeout)[0]
    kind = {"http": socks.HTTP, "socks4": socks.SOCKS4, "socks5": socks.SOCKS5}[proxy.scheme[:6]]
    address = guard.addresses(proxy.hostname or "", True, timeout)[0]
    login = (part and unquote(part) for part in (proxy.username, proxy.password))
    with socks.socksocket(socket.AF_INET6 if ":" in address else socket.AF_INET) as sock:
        usual_port = 80 if kind == socks.HTTP else 1080
        sock.set_proxy(kind, address, proxy.port or usual_port, True, *login)
        sock.settimeout(timeout)
        sock.connect((hostname, port))
        return socket.socket(fileno=sock.detach())
