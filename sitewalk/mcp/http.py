"""Serving over streamable HTTP: on loopback as it is, and anywhere else behind a bearer token."""

from __future__ import annotations

import hmac
import socket
from collections.abc import Callable
from ipaddress import ip_address
from typing import Any

import uvicorn
from mcp.server import Server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from sitewalk.errors import UsageError
from sitewalk.standards.addresses import is_address

MAX_REQUEST = 32 * 1024**2
MIN_TOKEN = 16


def serve_http(
    server: Server[Any], host: str, port: int, token: str | None, ready: Callable[[str], None]
) -> None:
    """Serve until stopped. `ready` gets the server's URL once it is listening."""
    host = "127.0.0.1" if host == "localhost" else host.strip("[]")
    if not is_address(host):
        raise UsageError(f"--host takes an IP address such as 127.0.0.1, not {host!r}")
    is_local = ip_address(host).is_loopback
    if token is None and not is_local:
        raise UsageError(f"others can reach {host}, so give --token-file as well")
    if token is not None and (len(token) < MIN_TOKEN or token.split() != [token]):
        raise UsageError(f"the token must be one word of at least {MIN_TOKEN} characters")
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
        app if token is None else _behind_token(app, token),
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


def _behind_token(app: ASGIApp, token: str) -> ASGIApp:
    refusal = JSONResponse(
        {"error": "send the header Authorization: Bearer TOKEN"},
        401,
        {"WWW-Authenticate": "Bearer"},
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        allowed = scope["type"] == "lifespan" or scope["path"] == "/health"
        if not allowed:
            scheme, _, given = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
            allowed = scheme.lower() == b"bearer" and hmac.compare_digest(given, token.encode())
        await (app if allowed else refusal)(scope, receive, send)

    return guarded
