"""Small JSON files that only their owner can read, and that are whole even after a power cut."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import TypeVar

import msgspec

from sitewalk.errors import StoreError

T = TypeVar("T")


def read_state(path: Path, kind: type[T]) -> T | None:
    """Return what a file holds, or None if it is not there."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except msgspec.DecodeError as error:
        raise StoreError(f"{path} is damaged: {error}") from None


def write_state(path: Path, value: object) -> None:
    write_private(path, msgspec.json.encode(value))


def write_private(path: Path, content: bytes) -> None:
    descriptor, draft = tempfile.mkstemp(prefix=".draft-", dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
