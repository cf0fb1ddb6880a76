"""Ending a consumer that cannot notice that its producer is gone.

A consumer leaves when its pipe closes, but not if it is stopped or a handler holds the GIL. So a
shell waits on a second pipe. A parent-death signal would not do: only Linux has one, it follows the
spawning thread, and it would leave no time to close a browser.

By the time that the shell acts, the consumer has usually left, and another process may have its id.
So the shell first makes sure that the id still means the same process.
"""

from __future__ import annotations

import os
import subprocess
import sys
from contextlib import suppress

_BY_FOLDER = 'read line; test -e stat && sleep 2 && test -e stat && kill -9 "$1"'
"""Run in /proc/PID, which stays empty once its process has ended, whoever gets the id."""
_BY_START = """born() { ps -o lstart= -p "$1"; }
was=$(born "$1"); read line; sleep 2; test "$was" && test "$(born "$1")" = "$was" && kill -9 "$1"
"""


class Watcher:
    """Kills a child process 2 s after this one has ended, unless it is dismissed first."""

    def __init__(self, pid: int | None) -> None:
        self._shell: subprocess.Popen[bytes] | None = None
        if sys.platform == "win32":
            return
        script = _BY_START
        folder = "/"
        if _has_proc():
            script = _BY_FOLDER
            folder = f"/proc/{pid}"
        with suppress(OSError):  # a container may have no shell
            self._shell = subprocess.Popen(
                ["/bin/sh", "-c", script, "sitewalk-watcher", str(pid)],
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    def dismiss(self) -> None:
        """End the shell. Call it once the process has ended."""
        if self._shell:
            self._shell.kill()
            self._shell.communicate()
            self._shell = None


def _has_proc() -> bool:
    """Tell whether /proc is ours. That of another namespace gives our ids to other processes."""
    with suppress(OSError):
        return sys.platform == "linux" and os.readlink("/proc/self") == str(os.getpid())
    return False
