"""The log, as text for people or as JSON lines that bunyan reads."""

from __future__ import annotations

import json
import logging
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from sitewalk.safetext import hide_tokens, printable, redact

if TYPE_CHECKING:
    from sitewalk.config.output import LogOptions

log = logging.getLogger("sitewalk")


class TextFormatter(logging.Formatter):
    """Writes a message for a terminal, with no secret and no control character."""

    def format(self, record: logging.LogRecord) -> str:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        return "\n".join(map(printable, redact(prefix + record.getMessage()).split("\n")))


class JsonFormatter(logging.Formatter):
    """Writes a message as one line of JSON."""

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {
            "v": 0,
            "level": record.levelno + 10,
            "name": "sitewalk",
            "hostname": socket.gethostname(),
            "pid": record.process,
            "time": moment.replace("+00:00", "Z"),
            "msg": redact(record.getMessage()),
        }
        return hide_tokens(json.dumps({**line, **getattr(record, "fields", {})}))


def _level(options: LogOptions) -> str:
    if options.silent:
        return "CRITICAL"
    if options.verbose:
        return "DEBUG"
    return (options.log_level or "info").upper()


@contextmanager
def logging_to(options: LogOptions, handler: logging.Handler | None = None) -> Iterator[None]:
    """Send the log to stderr, or to `handler`, as the options say."""
    handler = handler or logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter() if options.log_format == "json" else TextFormatter())
    old_level = log.level
    old_propagate = log.propagate
    log.setLevel(_level(options))
    log.propagate = False
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(old_level)
        log.propagate = old_propagate
