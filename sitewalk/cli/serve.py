"""`serve STORE`: explore a crawl in a web browser."""

from __future__ import annotations

import os
import socket
import sys
from collections.abc import Sequence
from contextlib import closing

from sitewalk.cli.flags import Parser
from sitewalk.cli.main import OK
from sitewalk.cli.token import Token, add_token_flags
from sitewalk.errors import UsageError, require


def parser() -> Parser:
    made = Parser(
        "serve",
        "[FLAGS] STORE",
        "Search and explore a crawl in a web browser, even while it runs.\n"
        "The app only reads. Open the URL that it prints, which signs you in.",
    )
    made.add_argument("store", metavar="STORE", help="a file, or a postgresql:// URL")
    made.add_argument(
        "--port", type=int, default=8080, metavar="N", help="0 picks a free one (default: 8080)"
    )
    made.add_argument("--since", metavar="OLD", help="an earlier crawl, for the Changes view")
    add_token_flags(made)
    return made


def main(argv: Sequence[str]) -> int:
    args = parser().parse(argv)
    token = Token.of(args)
    uvicorn = require("uvicorn", "web")
    require("starlette", "web")
    from sitewalk.web.app import make_app
    from sitewalk.web.served import Served

    with closing(Served(args.store, since=args.since)) as served, _listen(args.port) as sock:
        url = token.shown_in(f"http://127.0.0.1:{sock.getsockname()[1]}/")
        print(
            f"Serving {served.latest.store.name} at {url} (Ctrl-C stops it)",
            file=sys.stderr,
            flush=True,
        )
        config = uvicorn.Config(
            make_app(served, token.value),
            log_level="warning",
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=1,
        )
        uvicorn.Server(config).run([sock])
    return OK


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise UsageError(f"--port takes a number from 0 to 65535, not {port}")
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise UsageError(f"cannot listen on port {port}: {reason}; try another --port") from None
