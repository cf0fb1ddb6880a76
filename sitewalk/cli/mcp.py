"""`mcp`: tools for an AI assistant."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Sequence
from functools import partial

from sitewalk.cli.flags import Parser
from sitewalk.cli.main import INTERRUPTED, OK
from sitewalk.cli.token import Token, add_token_flags
from sitewalk.config.options import options_of
from sitewalk.errors import UsageError, require


def parser() -> Parser:
    made = Parser(
        "mcp",
        "[FLAGS]",
        "Serve crawling, reading and auditing tools to an AI assistant, over the\n"
        "Model Context Protocol: on stdin and stdout, or over HTTP with --port.",
    )
    made.add_argument(
        "--dir",
        default="scratch",
        help="the only folder that the tools read and write (default: ./scratch)",
    )
    made.add_argument(
        "--offline", action="store_true", help="serve only the tools that make no request"
    )
    made.add_argument(
        "--port", type=int, metavar="N", help="serve HTTP on this port; 0 picks a free one"
    )
    made.add_argument("--host", metavar="ADDRESS", help="listen here (default: 127.0.0.1)")
    add_token_flags(made)
    made.add_options(options_of("mcp"), "for every request")
    return made


def main(argv: Sequence[str]) -> int:
    made = parser()
    args = made.parse(argv)
    if args.port is None and (args.host or args.token_file or args.no_token):
        raise UsageError("--host, --token-file and --no-token need --port")
    if os.path.exists(args.dir) and not os.path.isdir(args.dir):
        raise UsageError(f"--dir takes a folder, and {args.dir} is a file")
    token = Token.of(args)
    require("mcp", "mcp")
    from sitewalk.mcp.call import Policy
    from sitewalk.mcp.http import serve_http
    from sitewalk.mcp.server import make_server, serve_stdio

    folder = os.path.abspath(os.path.expanduser(args.dir))  # no shell reads a client's settings
    server = make_server(Policy(folder, args.offline, made.given(args)))
    if args.port is None:
        if sys.stdin.isatty():
            print("Waiting for an MCP client on stdin; Ctrl-C ends it.", file=sys.stderr)
        # The SDK cannot be stopped while it waits on stdin. Workers save and end by themselves.
        signal.signal(signal.SIGINT, lambda *_: os._exit(INTERRUPTED))
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        serve_stdio(server)
    else:
        serve_http(
            server, args.host or "127.0.0.1", args.port, token.value, partial(_announce, token)
        )
    return OK


def _announce(token: Token, url: str) -> None:
    print(f"Serving MCP at {token.shown_in(url)}", file=sys.stderr, flush=True)
