"""Printing for a command whose exit code is its verdict."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def keeping_exit_code() -> Iterator[None]:
    """`| head` cuts the report short, and turns neither a failure nor a pass into the other."""
    try:
        yield
        sys.stdout.flush()
    except (BrokenPipeError, SystemExit):  # rich answers a closed pipe by exiting
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
