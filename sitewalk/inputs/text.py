"""Text files as people really save them: any BOM, UTF-16, any line ending, a Windows code page."""

from __future__ import annotations

import math
import sys

from sitewalk.errors import UsageError

_MARKED_ENCODINGS = ["utf_16", "utf_32"]
"""These are tried only after their BOM."""
_NARROW_ENCODINGS = ["utf_8", "cp1252"]
_WIDE_ENCODINGS = ["utf_16_le", "utf_16_be"]
"""These write every ASCII character with a zero byte, which text in the narrow ones never has."""
MAX_USER_FILE = 500 * 1024**2


def read_text(path: str, what: str) -> str:
    """Read a file, or stdin for `-`, as text with `\\n` line ends."""
    try:
        if path == "-":
            data = sys.stdin.buffer.read(MAX_USER_FILE + 1)
        else:
            with open(path, "rb") as file:
                data = file.read(MAX_USER_FILE + 1)
    except OSError as error:
        raise UsageError(f"cannot read the {what} {path}: {error.strerror}") from None
    if len(data) > MAX_USER_FILE:
        raise UsageError(f"the {what} {path} is larger than 500 MiB")
    text = decode_text(data)
    if text is None or "\0" in text:
        raise UsageError(f"the {what} {path} is not a text file")
    return text


def decode_text(data: bytes) -> str | None:
    """Decode a file's bytes, or return None if they are not text."""
    from charset_normalizer import from_bytes

    unmarked = _WIDE_ENCODINGS if b"\0" in data else _NARROW_ENCODINGS
    # URLs and tokens look like noise to it, so no reading is refused for that.
    matches = from_bytes(
        data,
        cp_isolation=_MARKED_ENCODINGS + unmarked,
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    if not matches:
        return None
    # Valid UTF-8 is no accident, though its statistics can favour Windows-1252.
    text = str(min(matches, key=lambda match: match.encoding != "utf_8"))
    # Files that were joined have a BOM in the middle, and DOS tools end one with Ctrl-Z.
    text = text.replace("\ufeff", "").rstrip("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n")
