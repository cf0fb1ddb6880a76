"""The child process of child.py. It takes a reader's name and a file, and answers with JSON."""

from __future__ import annotations

import importlib
import json
import os
import signal
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue

from sitewalk.errors import Unread

MAX_TEXT = 20_000_000
"""Characters."""


def answer(module: str, body: bytes) -> dict[str, str]:
    try:
        reader = importlib.import_module(f"sitewalk.extract.{module}")
    except ImportError as error:
        return {"reason": "missing_extra", "message": f"the {module} extra is broken: {error}"}
    try:
        html, unread = reader.convert(body, MAX_TEXT)
    except Unread as error:
        return {"reason": error.reason, "message": str(error)}
    if unread:
        return {"html": html, "reason": unread.reason, "message": str(unread)}
    return {"html": html}


def main(memory: int, seconds: float) -> None:
    with suppress(ImportError, ValueError, OSError):  # Windows and macOS have no such limit
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    files: SimpleQueue[tuple[str, bytes]] = SimpleQueue()
    threading.Thread(target=_receive, args=[files], daemon=True).start()
    while True:
        module, body = files.get()
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, seconds)  # its signal ends this process
        print(json.dumps(answer(module, body)), flush=True)


def _receive(files: SimpleQueue[tuple[str, bytes]]) -> None:
    """Read the parent's files. When its pipe closes, end this process, even in the midst of one."""
    try:
        while line := sys.stdin.buffer.readline():
            module, length = line.decode().split()
            files.put((module, sys.stdin.buffer.read(int(length))))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]))
