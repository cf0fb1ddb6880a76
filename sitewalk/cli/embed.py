"""`embed STORE`: let search find passages by their meaning."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import closing

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn

from sitewalk.cli.flags import Parser
from sitewalk.cli.main import INTERRUPTED, OK
from sitewalk.reports.embed import DEFAULT_MODEL, Embedded, embed
from sitewalk.safetext import counted, printable

_WORTH_SHOWING = 100
"""Passages. Fewer take only a moment."""


def parser() -> Parser:
    made = Parser(
        "embed",
        "[FLAGS] STORE",
        "Keep a vector for each passage of a crawl, so that search also goes by meaning.\n"
        "Run it again to go on after a stop, or after the crawl has grown.",
    )
    made.add_argument("store", metavar="STORE", help="a crawl made with --store")
    made.add_argument(
        "--model",
        metavar="NAME_OR_FOLDER",
        help=f"an ONNX model on Hugging Face, or on disk (default: as before, or {DEFAULT_MODEL})",
    )
    made.add_argument(
        "--since", metavar="OLD", help="reuse this store's vectors (default: the crawl's --since)"
    )
    return made


class _Display:
    """A bar on a terminal, and elsewhere a line for each tenth of the pages."""

    def __init__(self) -> None:
        self._bar = Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            TextColumn("pages, {task.fields[passages]:,} passages"),
            console=Console(stderr=True),
            transient=True,
        )
        self._task = self._bar.add_task("Embedding", passages=0)
        self._tenths = 0

    def show(self, done: Embedded) -> None:
        tenths = 10 * done.pages // done.total_pages
        if sys.stderr.isatty():
            self._bar.start()
            self._bar.update(
                self._task, total=done.total_pages, completed=done.pages, passages=done.embedded
            )
        elif self._tenths < tenths < 10 and done.embedded >= _WORTH_SHOWING:
            print(f"{done.pages:,} of {done.total_pages:,} pages", file=sys.stderr)
        self._tenths = tenths

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()


def main(argv: Sequence[str]) -> int:
    args = parser().parse(argv)
    try:
        with closing(_Display()) as display:
            done = embed(args.store, args.model, since=args.since, on_progress=display.show)
    except KeyboardInterrupt:
        print("Stopped. Run the same command to go on.", file=sys.stderr)
        return INTERRUPTED
    summary = f"Embedded {counted(done.embedded, 'passage')} with {printable(done.model)}"
    print(f"{summary}, and reused {done.reused:,}.", file=sys.stderr)
    return OK
