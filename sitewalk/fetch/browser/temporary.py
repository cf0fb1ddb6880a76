"""One folder for all that Playwright and Chromium leave in the temporary folder when killed."""

from __future__ import annotations

import asyncio
import os
import shutil
import stat
import subprocess
import sys
import tempfile
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path

from sitewalk.scratch import scratch_folder

_MAX_PARENT_LENGTH = 36
"""Chromium makes a socket in the folder, and Linux allows its path 107 bytes."""
_REMOVE_AFTER_US = """trap '' INT TERM; read line; tries=0
while test $((tries += 1)) -le 100 && ls "$1" 2>/dev/null | grep -q playwright; do sleep 0.1; done
rm -rf "$1"
"""
"""Waits for this process to end, and then for Playwright to close the browser."""
_NOBODY = 65534
"""The user and group that unprivileged.sh runs the browser as."""
_environment_lock = threading.Lock()


def is_root() -> bool:
    return sys.platform != "win32" and os.geteuid() == 0


def _is_open_to_all(folder: str) -> bool:
    path = Path(folder).resolve()
    return all(each.stat().st_mode & stat.S_IXOTH for each in (path, *path.parents))


@contextmanager
def browser_folder() -> Iterator[Path]:
    """Give the folder. If this process is killed, a shell removes it, or else the next run."""
    parent = tempfile.gettempdir()
    is_unfit = len(parent) > _MAX_PARENT_LENGTH or (is_root() and not _is_open_to_all(parent))
    if is_unfit and sys.platform == "linux":
        parent = "/tmp"
    with scratch_folder(parent) as folder, ExitStack() as stack:
        if is_root():
            with suppress(OSError):  # a user namespace may have no such group
                shutil.chown(folder, group=_NOBODY)
                folder.chmod(0o1730)
        with suppress(OSError):  # Windows has no such shell
            command = ["/bin/sh", "-c", _REMOVE_AFTER_US, "sitewalk-cleaner", str(folder)]
            shell = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
            stack.enter_context(shell)
            stack.callback(shell.kill)
        yield folder


@asynccontextmanager
async def temporary_files_in(folder: Path) -> AsyncIterator[None]:
    """Give this folder to a process that starts meanwhile. Playwright takes no `env` of its own."""
    while not _environment_lock.acquire(blocking=False):
        await asyncio.sleep(0.01)
    name = "TEMP" if sys.platform == "win32" else "TMPDIR"
    before = os.environ.get(name)
    os.environ[name] = str(folder)
    try:
        yield
    finally:
        del os.environ[name]
        if before is not None:
            os.environ[name] = before
        _environment_lock.release()
