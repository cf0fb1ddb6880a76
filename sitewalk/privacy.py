"""Keeping private what a crawl with credentials has seen: its files get mode 0600.

A command runs inside `tracking()`. Opening a private store, or starting a crawl with credentials,
marks it, and from then on every file that it writes is private. So no format has to remember.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

_PRIVATE = 0o600


@dataclass
class _Command:
    is_private: bool = False


_command: ContextVar[_Command | None] = ContextVar("command", default=None)


@contextmanager
def tracking() -> Iterator[None]:
    before = _command.set(_command.get() or _Command())
    try:
        yield
    finally:
        _command.reset(before)


def note_source(has_credentials: Callable[[], bool]) -> None:
    """Note a crawl that the command reads or makes."""
    command = _command.get()
    if command and not command.is_private:
        command.is_private = has_credentials()


def is_private() -> bool:
    command = _command.get()
    return bool(command and command.is_private)


def open_to_write(path: str | Path, mode: str = "wb", *, private: bool) -> BinaryIO:
    """Open a file. A private one is so before its first byte, even if it was there already."""

    def opener(name: str, flags: int) -> int:
        descriptor = os.open(name, flags, _PRIVATE if private else 0o666)
        if private and stat.S_ISREG(os.fstat(descriptor).st_mode):
            restrict(name)
        return descriptor

    return open(path, mode, opener=opener)  # type: ignore[return-value]


def restrict(path: str | Path) -> None:
    """Leave a file to its owner alone."""
    if os.stat(path).st_mode & 0o077:
        os.chmod(path, _PRIVATE)
