"""The flags that choose the token of `serve` and `mcp --port`."""

from __future__ import annotations

import argparse
import secrets
from dataclasses import dataclass, field

from sitewalk.cli.flags import Parser
from sitewalk.errors import UsageError
from sitewalk.inputs.text import read_text

MIN_LENGTH = 16


def add_token_flags(parser: Parser) -> None:
    parser.add_argument(
        "--token-file", metavar="FILE", help="the token that clients need (default: a random one)"
    )
    parser.add_argument(
        "--no-token", action="store_true", help="let every user of this machine connect"
    )


@dataclass(frozen=True)
class Token:
    """What a server asks of its clients."""

    value: str | None = field(repr=False)
    is_random: bool = False

    @classmethod
    def of(cls, args: argparse.Namespace) -> Token:
        if args.no_token and args.token_file is not None:
            raise UsageError("--token-file and --no-token cannot be used together")
        if args.no_token:
            return cls(None)
        if args.token_file is None:
            return cls(secrets.token_hex(24), is_random=True)
        value = read_text(args.token_file, "token file").strip()
        if len(value) < MIN_LENGTH or value.split() != [value]:
            raise UsageError(f"the token must be one word of at least {MIN_LENGTH} characters")
        return cls(value)

    def shown_in(self, url: str) -> str:
        """Return the URL to print. A token from a file lasts, so it is kept out of logs."""
        return f"{url}?token={self.value}" if self.is_random else url
