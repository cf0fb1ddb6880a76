"""PDF and Office files are read in a child process, where time and memory can be bounded."""

from __future__ import annotations

import atexit
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from sitewalk.errors import Unread
from sitewalk.extract.document import Document

MAX_SECONDS = 20.0
"""Of processor time, so that a busy machine reads the same files as an idle one."""
_MAX_WAIT = 50.0
"""Seconds on the clock, which is less than a handler gets. Windows has only this limit."""
MAX_MEMORY = 1024**3


class _Child:
    """Reads one file at a time. It is started for the first, and again after one that killed it."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        atexit.register(self.stop)

    def ask(self, module: str, body: bytes) -> dict[str, str]:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self.stop()
                self._process = _start()
            process = self._process
            line = b""
            assert process.stdin and process.stdout
            timer = threading.Timer(_MAX_WAIT, process.kill)
            timer.daemon = True
            timer.start()
            try:
                with suppress(OSError):
                    process.stdin.write(b"%b %d\n%b" % (module.encode(), len(body), body))
                    process.stdin.flush()
                    line = process.stdout.readline()
            finally:
                timer.cancel()
                if not line.endswith(b"\n"):
                    self.stop()
        if not line.endswith(b"\n"):
            limits = f"{MAX_SECONDS:g}s or {MAX_MEMORY >> 20:,} MiB"
            raise Unread("too_complex", f"it took more than {limits}, or crashed its reader")
        answer: dict[str, str] = json.loads(line)
        return answer

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(OSError), process:  # closes its pipes, and waits
                pass


def _start() -> subprocess.Popen[bytes]:
    script = Path(__file__).with_name("child_main.py")
    return subprocess.Popen(
        [sys.executable, "-P", script, str(MAX_MEMORY), str(MAX_SECONDS)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        start_new_session=True,  # so that Ctrl-C does not make a sound file look like a bad one
    )


_child = _Child()


def read(document: Document, module: str) -> Document:
    """Return a file as an HTML document, by the `convert` of a module in this package."""
    answer = _child.ask(module, document.body)
    unread = Unread(answer["reason"], answer.get("message")) if "reason" in answer else None
    if unread and "html" not in answer:
        raise unread
    page = Document(document.url, answer["html"], document.status, document.headers)
    page.content_type = "text/html"
    page.is_paged = module == "pdf"
    page.unread = unread
    return page
