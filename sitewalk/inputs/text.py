"""Text files as people really save them: any BOM, UTF-16, any line ending, a Windows code page."""

from __future__ import annotations

import codecs
import sys

from sitewalk.errors import UsageError

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
MAX_USER_FILE = 500 * 1024**2


def read_text(path: str, what: str) -> str:
    """The file's text, with `\\n` line ends. `-` is stdin."""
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
    if "\0" in text:
        raise UsageError(f"the {what} {path} is not a text file")
    return text


def decode_text(data: bytes) -> str:
    name = next((name for bom, name in _BOMS if data.startswith(bom)), "utf-8")
    if name == "utf-8" and data[:2].count(0) == 1:
        name = "utf-16-le" if data[0] else "utf-16-be"
    try:
        text = data.decode(name)
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
    # Files that were joined have a BOM in the middle, and DOS tools end one with Ctrl-Z.
    text = text.replace("\ufeff", "").rstrip("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n")
