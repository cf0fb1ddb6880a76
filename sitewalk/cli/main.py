"""The entry point: picks the command, and turns errors into one line and an exit code."""

from __future__ import annotations

import gc
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from sitewalk import privacy
from sitewalk.errors import SitewalkError, UsageError, is_closed_pipe
from sitewalk.safetext import printable, redact

OK = 0
FINDINGS = 1
BAD_USAGE = 2
FAILED = 3
INTERRUPTED = 130
_NO_CRAWL = {"-h", "--help", "--version"}
_GC_THRESHOLD = 10_000
"""Objects. At Python's own 700, it collects some fifty times while it imports."""

# Each command's module in this package, its arguments and what it does. A module has `parser()`
# and `main(argv)`.
COMMANDS = {
    "scrape": ("scrape", "URL", "read a site as a table, with no selectors"),
    "check": ("check", "URL|PATH|STORE", "find broken links, images and fragments"),
    "audit": ("audit", "STORE", "find what is wrong for search engines"),
    "search": ("search", "STORE QUERY", "search the text of a crawl"),
    "embed": ("embed", "STORE", "let search go by meaning too"),
    "diff": ("diff", "OLD NEW", "show what changed between two crawls"),
    "watch": ("watch", "URL --project DIR", "crawl a site again, and tell what got worse"),
    "redirects": ("redirects", "MAP", "build and verify a migration's redirects"),
    "explain": ("explain", "STORE URL", "say how a URL was reached, or why it was not"),
    "export": ("export", "STORE", "write a crawl out in another format"),
    "import": ("importing", "PATH", "take over another crawler's unfinished crawl"),
    "sitemap": ("sitemap", "URL", "list the URLs in a site's sitemaps"),
    "serve": ("serve", "[DIR]", "crawl, watch and explore sites in a web browser"),
    "mcp": ("mcp", "", "serve crawling tools to an AI assistant"),
}


def program() -> str:
    """Return the command that the user started us with."""
    name = os.path.basename(sys.argv[0])
    if name == "crawler.py":
        return os.environ.get("SITEWALK_PROGRAM") or f"python {sys.argv[0]}"  # set by scripts/run
    if name == "__main__.py":
        return "python -m sitewalk"
    return "sitewalk"


def main(argv: Sequence[str] | None = None) -> int:
    args = list(sys.argv[1:] if argv is None else argv)
    _prepare_streams()
    owns_process = argv is None
    if owns_process:
        gc.set_threshold(_GC_THRESHOLD)
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # it cleans up, as Ctrl-C does
    module = "crawl"
    if args and args[0] in COMMANDS:
        module, _, _ = COMMANDS[args.pop(0)]
    is_crawl = module == "crawl" and bool(args) and _NO_CRAWL.isdisjoint(args)
    cleanup = ExitStack()
    try:
        if is_crawl and owns_process:
            from sitewalk.pool import spawn

            cleanup.callback(spawn.dismiss_spare)
            spawn.spawn_ahead()
        cleanup.enter_context(privacy.tracking())
        code: int = importlib.import_module(f"sitewalk.cli.{module}").main(args)
        sys.stdout.flush()
    except SitewalkError as error:
        say_error(str(error))
        return BAD_USAGE if isinstance(error, UsageError) else FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:  # such as a full disk under stdout
        if is_closed_pipe(error):
            return OK
        say_error(str(error))
        return FAILED
    finally:
        cleanup.close()
        _flush_or_drop_output()
        if owns_process:
            gc.freeze()  # or Python would search every object for garbage as it exits
    return code


def _prepare_streams() -> None:
    """Keep a closed stream, or a console that lacks a character, from crashing us."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError):
            stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


def _flush_or_drop_output() -> None:
    """Flush stdout, or else drop it, so that Python does not complain again on exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def say_error(message: str) -> None:
    print(f"error: {printable(redact(message))}", file=sys.stderr)
