"""Ending a consumer that cannot notice that its producer is gone.

A consumer leaves when its pipe closes, but not if it is stopped or a handler holds the GIL. So a
shell waits on a second pipe. A parent-death signal would not do: only Linux has one, it follows the
spawning thread, and it would leave no time to close a browser.
"""

from __future__ import annotations

import subprocess
import sys
from contextlib import suppress

_SCRIPT = 'read line || { kill -0 "$1" && sleep 2 && kill -9 "$1"; }'


class Watcher:
    """Kills a process 2 s after this one has ended, unless it is dismissed first."""

    def __init__(self, pid: int | None) -> None:
        self._shell: subprocess.Popen[bytes] | None = None
        if sys.platform != "win32":
            with suppress(OSError):  # a container may have no shell
                self._shell = subprocess.Popen(
                    ["/bin/sh", "-c", _SCRIPT, "sitewalk-watcher", str(pid)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )

    def dismiss(self) -> None:
        """Call it once the process has ended: its id may then be given to another."""
        if self._shell:
            self._shell.kill()
            self._shell.communicate()
            self._shell = None
