"""Noticing that a consumer leaks memory or open files, while it can still be replaced cleanly."""

from __future__ import annotations

import mmap
import os
import sys
from contextlib import suppress

from msgspec import Struct

LEAST_GROWTH = 128 * 1024**2
MOST_GROWTH = 1024**3
"""Bytes that a consumer may grow by, on the smallest machines and on large ones."""
_MANY_FILES = 0.7
_TOO_MANY_FILES = 0.85
"""Shares of the limit. Fetches and idle connections take up to five eighths."""


class Leak(Struct, array_like=True, frozen=True):
    """Why a consumer asks to be replaced."""

    what: str
    is_urgent: bool = False
    """It leaves at once, since the pages that it holds might fail."""


class Leaks:
    """Watches this process. It needs Unix to count files, and Linux to measure memory."""

    def __init__(self, most_growth: int = MOST_GROWTH) -> None:
        self._most_growth = most_growth
        self._most_files = self._most_address_space = -1
        self._statm: int | None = None
        self._first: int | None = None
        self._peak = self._largest_step = 0
        with suppress(ImportError):
            import resource

            self._most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
            self._most_address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
            self._any_file = os.open(os.devnull, os.O_RDONLY)
            with suppress(OSError):
                self._statm = os.open("/proc/self/statm", os.O_RDONLY)

    def look(self) -> Leak | None:
        """Call it between pages."""
        leaks = [leak for leak in (self._of_files(), self._of_memory()) if leak]
        return max(leaks, key=lambda leak: leak.is_urgent, default=None)

    def _of_files(self) -> Leak | None:
        if self._most_files <= 0:
            return None
        try:  # a new file takes the lowest number that is free
            os.close(files := os.dup(self._any_file))
        except OSError:
            files = self._most_files
        if files < self._most_files * _MANY_FILES:
            return None
        return Leak(f"has {files:,} files open", files >= self._most_files * _TOO_MANY_FILES)

    def _of_memory(self) -> Leak | None:
        if self._statm is None:
            return None
        mapped, used = (int(n) * mmap.PAGESIZE for n in os.pread(self._statm, 64, 0).split()[:2])
        if self._first is None:
            self._first = self._peak = used
        self._largest_step = max(self._largest_step, used - self._peak)
        self._peak = max(self._peak, used)
        growth = used - self._first - self._largest_step  # one step is a model loaded, not a leak
        room = self._most_address_space - mapped if self._most_address_space > 0 else sys.maxsize
        if growth < min(self._most_growth, room):
            return None
        is_urgent = growth >= min(self._most_growth * 3 // 2, 2 * room)
        return Leak(f"has grown by {growth // 1024**2:,} MiB", is_urgent)
