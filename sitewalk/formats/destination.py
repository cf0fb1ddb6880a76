"""Where an export goes. A file appears whole or not at all, so a failure spoils no earlier one."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from sitewalk.errors import StoreError, UsageError, is_closed_pipe
from sitewalk.store import Store


def spare_the_store(store: Store, path: str | None) -> None:
    """Refuse to write over the store, or over its journal."""
    files = (os.path.realpath(store.name) + ending for ending in ("", "-wal", "-shm"))
    present = filter(os.path.exists, files)
    if path and os.path.exists(path) and any(os.path.samefile(file, path) for file in present):
        raise UsageError(f"cannot write {path}: it is the store")


def save_in_folder(store: Store, path: Path, content: bytes | Iterable[bytes]) -> None:
    """Write one file of an export that is a folder."""
    spare_the_store(store, str(path))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink():  # it could lead out of the folder
            path.unlink()
    except (FileExistsError, NotADirectoryError):
        raise UsageError(f"cannot write {path}: a file stands where its folder should") from None
    except OSError as error:
        raise StoreError(f"cannot write {path}: {error.strerror}") from None
    with writing(str(path)) as file:
        file.writelines([content] if isinstance(content, bytes) else content)


@contextmanager
def writing(path: str | None) -> Iterator[BinaryIO]:
    """Open a file for writing, or with None stdout."""
    try:
        if path is None:
            with _stdout() as file:
                yield file
        elif os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device
            with _create(path, path) as file:
                yield file
        else:
            with _replacing(path) as file:
                yield file
    except OSError as error:
        if is_closed_pipe(error):
            raise
        raise StoreError(f"cannot write {path or 'stdout'}: {error.strerror}") from None


@contextmanager
def _stdout() -> Iterator[BinaryIO]:
    if not hasattr(sys.stdout, "buffer"):
        raise UsageError("this stdout takes only text: name a file to write")
    sys.stdout.flush()
    yield sys.stdout.buffer
    sys.stdout.buffer.flush()


@contextmanager
def _replacing(path: str) -> Iterator[BinaryIO]:
    real = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(real), f".sitewalk-{os.urandom(6).hex()}.part")
    try:
        with _create(draft, path) as file:
            with suppress(FileNotFoundError):
                shutil.copymode(real, draft)
            yield file
        os.replace(draft, real)
    finally:
        with suppress(FileNotFoundError, NotADirectoryError):
            os.remove(draft)


def _create(path: str, shown: str) -> BinaryIO:
    try:
        return open(path, "wb")
    except OSError as error:
        raise UsageError(f"cannot write {shown}: {error.strerror}") from None
