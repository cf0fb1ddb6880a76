"""`serve`: projects, or one crawl, in a web browser."""

from __future__ import annotations

import argparse
import errno
import os
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from ipaddress import ip_address
from typing import TYPE_CHECKING

from sitewalk.cli.flags import Parser
from sitewalk.cli.main import OK
from sitewalk.cli.token import Token, add_token_flags
from sitewalk.errors import UsageError, require

if TYPE_CHECKING:
    from starlette.types import ASGIApp


def parser() -> Parser:
    made = Parser(
        "serve",
        "[FLAGS] [DIR | STORE]",
        "Crawl, watch and audit sites from a web browser, with the projects in DIR.\n"
        "Given a STORE, only explore that crawl. The printed URL signs you in.",
    )
    made.add_argument(
        "target",
        nargs="?",
        metavar="DIR | STORE",
        help="a folder (default: one in your data folder), or a crawl's file or postgresql:// URL",
    )
    made.add_argument(
        "--port", type=int, default=8080, metavar="N", help="0 picks a free one (default: 8080)"
    )
    made.add_argument(
        "--host", default="127.0.0.1", metavar="ADDRESS", help="listen here (default: 127.0.0.1)"
    )
    made.add_argument(
        "--allow-private",
        action="store_true",
        help="let the app crawl and alert private and loopback addresses",
    )
    made.add_argument("--since", metavar="OLD", help="a crawl to compare STORE with")
    add_token_flags(made)
    return made


def main(argv: Sequence[str]) -> int:
    args = parser().parse(argv)
    token = Token.of(args)
    uvicorn = require("uvicorn", "web")
    require("starlette", "web")
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    family, address = _resolved(args.host)
    is_loopback = ip_address(address).is_loopback
    if not is_loopback and token.value is None:
        raise UsageError(f"--host {args.host} lets other machines in, so it needs a token")
    is_store = _is_store(args.target)
    opened = _store_app if is_store else _workspace_app
    with _listen(family, address, args.port) as sock, opened(args, token) as (name, app):
        host = _name_in_urls(args.host, address)
        origin = f"http://{host}:{sock.getsockname()[1]}"
        lines = [f"Serving {name} at {token.shown_in(origin + '/')} (Ctrl-C stops it)"]
        if not is_store:
            lines.append(f"Firecrawl clients can use {origin}, with the token as their API key")
        print(*lines, sep="\n", file=sys.stderr, flush=True)
        # Another site's name that resolves to loopback must not let that site in.
        names = ["127.0.0.1", "localhost", host] if is_loopback else None
        config = uvicorn.Config(
            TrustedHostMiddleware(app, names),
            log_level="warning",
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=1,
        )
        uvicorn.Server(config).run([sock])
    return OK


def _is_store(target: str | None) -> bool:
    """A name that nothing has yet is a new folder, unless it ends as a store's does."""
    from sitewalk.store import STORE_ENDINGS

    if target is None or os.path.isdir(os.path.expanduser(target)):
        return False
    is_file = os.path.exists(os.path.expanduser(target))
    return is_file or "://" in target or target.lower().endswith(STORE_ENDINGS)


@contextmanager
def _store_app(args: argparse.Namespace, token: Token) -> Iterator[tuple[str, ASGIApp]]:
    from sitewalk.web.app import store_app
    from sitewalk.web.served import Served

    if args.allow_private:
        raise UsageError("--allow-private applies to a folder: a store is only read")
    with closing(Served(args.target, since=args.since)) as served:
        yield served.latest.store.name, store_app(served, token.value)


@contextmanager
def _workspace_app(args: argparse.Namespace, token: Token) -> Iterator[tuple[str, ASGIApp]]:
    if args.since:
        raise UsageError("--since applies to a store: in a folder, any two runs can be compared")
    require("python_multipart", "web")
    from sitewalk.projects.project import default_folder
    from sitewalk.projects.runner import Runner
    from sitewalk.web.app import open_workspace

    folder = os.path.expanduser(args.target or default_folder())
    with (
        Runner(folder, allow_private=args.allow_private) as runner,
        open_workspace(runner, token.value) as app,
    ):
        yield f"the projects in {folder}", app


def _resolved(host: str) -> tuple[socket.AddressFamily, str]:
    try:
        found = socket.getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise UsageError(f"--host takes an address of this machine, not {host!r}") from None
    return min((family, str(address[0])) for family, _, _, _, address in found)  # IPv4 first


def _name_in_urls(host: str, address: str) -> str:
    if ip_address(address).is_unspecified:
        return "localhost" if ":" in address else "127.0.0.1"
    return f"[{address}]" if ":" in host else host


def _listen(family: socket.AddressFamily, address: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise UsageError(f"--port takes a number from 0 to 65535, not {port}")
    try:
        sock = socket.create_server((address, port), family=family)
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        advice = "--host" if error.errno == errno.EADDRNOTAVAIL else "--port"
        where = f"port {port} of {address}"
        raise UsageError(f"cannot listen on {where}: {reason}; try another {advice}") from None
    # Connections inherit this. Without it, each small answer on a kept one waits 40 ms for an ACK.
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return sock
