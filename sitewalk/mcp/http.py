"""Serving over streamable HTTP, behind a token."""

from __future__ import annotations

import socket
from collections.abc import Callable
from ipaddress import ip_address
from typing import Any

import uvicorn
from mcp.server import Server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from sitewalk.access import RequireToken
from sitewalk.errors import UsageError
from sitewalk.standards.addresses import is_address

MAX_REQUEST = 32 * 1024**2


def serve_http(
    server: Server[Any], host: str, port: int, token: str | None, ready: Callable[[str], None]
) -> None:
    """Serve until stopped. `ready` gets the server's URL once it is listening."""
    host = "127.0.0.1" if host == "localhost" else host.strip("[]")
    if not is_address(host):
        raise UsageError(f"--host takes an IP address such as 127.0.0.1, not {host!r}")
    is_local = ip_address(host).is_loopback
    if token is None and not is_local:
        raise UsageError(f"others can reach {host}, so --no-token is only for loopback")
    name = f"[{host}]" if ":" in host else host
    # Without a token, a web page could reach us through a name that it points at loopback.
    names = [each + ending for each in (name, "localhost") for ending in ("", ":*")]
    app: ASGIApp = server.streamable_http_app(
        max_request_body_size=MAX_REQUEST,
        transport_security=TransportSecuritySettings(
            validate_host=token is None,
            allowed_hosts=names,
            allowed_origins=[f"http://{each}" for each in names],
        ),
        custom_starlette_routes=[Route("/health", JSONResponse({"status": "ok"}))],
    )
    config = uvicorn.Config(
        app if token is None else RequireToken(app, token, public=["/health"]),
        log_level="warning",
        timeout_graceful_shutdown=2,
    )
    with _listen(host, port) as listener:
        ready(f"http://{name}:{listener.getsockname()[1]}/mcp")
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UsageError(f"cannot listen on port {port} of {host}: {reason}") from None
