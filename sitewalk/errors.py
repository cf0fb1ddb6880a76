"""Our caller's mistakes, our store's troubles and a peer's misbehaviour are different errors."""

from __future__ import annotations

import errno
import importlib
import os
import sys
from types import ModuleType


class SitewalkError(Exception):
    """The base of every error that sitewalk raises. Its text is one line meant for the user."""


class UsageError(SitewalkError, ValueError):
    """A bad option, seed or input file, or a store that cannot be used as asked (exit code 2)."""


class StoreError(SitewalkError):
    """The store or the output could not be read or written. What was committed is intact."""


class CrawlError(SitewalkError):
    """The crawl could not go on, for a reason other than the store: consumers cannot start, say."""


class PluginError(SitewalkError):
    """A plug-in's code raised, or broke its contract. The text names the plug-in."""


class FetchError(SitewalkError):
    """Raised by a transport when no response came.

    `kind` names the cause in the page record. `retry=False` says that trying again cannot help,
    `wait` pauses the host like a 429 does, and `fatal` stops the crawl with the URL still queued.
    """

    def __init__(
        self,
        kind: str,
        message: str,
        *,
        retry: bool = True,
        wait: float | None = None,
        fatal: bool = False,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry = retry
        self.wait = wait
        self.fatal = fatal


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        if isinstance(error, ModuleNotFoundError) and error.name == module.partition(".")[0]:
            raise missing_extra(module, extra) from error
        raise UsageError(f"{module} is installed, but cannot be imported: {error}") from error


def missing_extra(module: str, extra: str) -> UsageError:
    return UsageError(f"this needs the {module} package: run {install_command(extra)}")


def install_command(extra: str) -> str:
    """Return what installs an extra: from this checkout, or beside the installed package."""
    checkout = os.path.dirname(os.path.dirname(__file__))
    if os.path.exists(os.path.join(checkout, "setup.cfg")):
        return f'pip install ".[{extra}]" in the sitewalk folder'
    return f'pip install "sitewalk[{extra}]"'


def is_closed_pipe(error: OSError) -> bool:
    """Whether a write failed since its reader, such as `head`, is gone. Windows says EINVAL."""
    if isinstance(error, BrokenPipeError):
        return True
    return sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename


UNREAD_REASONS = {
    "encrypted": "encrypted",
    "scanned": "scanned, with no text",
    "partly_scanned": "partly scanned",
    "damaged": "damaged",
    "partly_damaged": "partly damaged",
    "too_large": "too large for --max-body",
    "too_complex": "past the time or memory that a document may take",
    "long_markdown": "Markdown that is too long",
    "missing_extra": f"missing an extra: {install_command('pdf,office')}",
}


class Unread(Exception):
    """A document that answered, but whose text could not be read."""

    def __init__(self, reason: str, message: str | None = None) -> None:
        super().__init__(message or UNREAD_REASONS[reason])
        self.reason = reason
