"""Text files as people really save them: any BOM, any line ending, a Windows code page."""

from __future__ import annotations

import sys
from typing import BinaryIO

from sitewalk.errors import UsageError

MAX_USER_FILE = 500 * 1024**2
_CHUNK = 1024**2


def read_text(path: str, what: str) -> str:
    """Read a file, or stdin for `-`, as text with `\\n` line ends."""
    try:
        if path == "-":
            data = _read_to_the_limit(sys.stdin.buffer)
        else:
            with open(path, "rb") as file:
                data = _read_to_the_limit(file)
    except OSError as error:
        raise UsageError(f"cannot read the {what} {path}: {error.strerror}") from None
    if data is None:
        raise UsageError(f"the {what} {path} is larger than 500 MiB")
    text = decode_text(data)
    if "\0" in text:
        raise UsageError(f"the {what} {path} is not a text file: save it as UTF-8")
    return text


def _read_to_the_limit(file: BinaryIO) -> bytes | None:
    """Read in chunks, since one large read takes all its memory however small the file is."""
    data = bytearray()
    while chunk := file.read(_CHUNK):
        data += chunk
        if len(data) > MAX_USER_FILE:
            return None
    return bytes(data)


def decode_text(data: bytes) -> str:
    """Decode a file's bytes: as its BOM says, or else as UTF-8, or else as Windows-1252."""
    from bs4 import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    # Files that were joined have a BOM in the middle, and DOS tools end one with Ctrl-Z.
    text = text.replace("\ufeff", "").rstrip("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n")
