"""Where an export goes. A file appears whole or not at all, so a failure spoils no earlier one."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from sitewalk import privacy
from sitewalk.errors import StoreError, UsageError, is_closed_pipe
from sitewalk.scratch import scratch_folder
from sitewalk.store import Store

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")


def spare_the_store(store: Store, path: str | None) -> None:
    """Refuse to write over the store, or over its journal."""
    files = (os.path.realpath(store.name) + ending for ending in ("", "-wal", "-shm"))
    present = filter(os.path.exists, files)
    if path and os.path.exists(path) and any(os.path.samefile(file, path) for file in present):
        raise UsageError(f"cannot write {path}: it is the store")


def refuse_url(path: str | None) -> None:
    """Refuse an output such as `s3://bucket/name`, which the system would take for a folder."""
    if scheme := _SCHEME.match(path or ""):
        raise UsageError(f"-o {scheme[0]} is not supported here: write a local file, and copy it")


def refuse_foreign_files(paths: Iterable[Path], is_ours: Callable[[Path], bool]) -> None:
    """Refuse an export that would replace a file which no export wrote. Ask before writing any."""
    for path in paths:
        if os.path.isfile(path) and not os.path.islink(path) and not is_ours(path):
            raise UsageError(
                f"cannot write {path}: a file that sitewalk did not write is there; "
                "move it, or name another place with -o"
            )


def starts_with(path: Path, start: bytes) -> bool:
    """Return whether a text file starts so, whatever its line ends."""
    with path.open("rb") as file:
        return file.read(2 * len(start)).replace(b"\r", b"").startswith(start)


class Folder:
    """An export that is a folder. Each file appears whole or not at all."""

    def __init__(self, store: Store, root: Path, drafts: Path) -> None:
        self._store = store
        self._root = root
        self._draft = drafts / "draft"

    def save(self, name: str, content: bytes | Iterable[bytes]) -> None:
        path = self._root / name
        spare_the_store(self._store, str(path))
        with _explaining_errors(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_symlink():  # it could lead out of the folder
                path.unlink()
            with _through_draft(self._draft, path, str(path)) as file:
                file.writelines([content] if isinstance(content, bytes) else content)


@contextmanager
def writing_folder(store: Store, folder: str) -> Iterator[Folder]:
    root = Path(folder)
    with ExitStack() as stack:
        with _explaining_errors(root):
            root.mkdir(parents=True, exist_ok=True)
            drafts = stack.enter_context(scratch_folder(root))
        yield Folder(store, root, drafts)


@contextmanager
def _explaining_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileExistsError, NotADirectoryError):
        raise UsageError(f"cannot write {path}: a file stands where its folder should") from None
    except OSError as error:
        raise StoreError(f"cannot write {path}: {error.strerror}") from None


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
    real = Path(os.path.realpath(path))
    with ExitStack() as stack:
        try:
            drafts = stack.enter_context(scratch_folder(real.parent))
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}") from None
        yield stack.enter_context(_through_draft(drafts / "draft", real, path))


@contextmanager
def _through_draft(draft: Path, target: Path, shown: str) -> Iterator[BinaryIO]:
    with _create(str(draft), shown) as file:
        yield file
    with suppress(FileNotFoundError):
        shutil.copymode(target, draft)
    if privacy.is_private():
        privacy.restrict(draft)
    os.replace(draft, target)


def _create(path: str, shown: str) -> BinaryIO:
    try:
        return open(path, "wb")
    except OSError as error:
        raise UsageError(f"cannot write {shown}: {error.strerror}") from None
