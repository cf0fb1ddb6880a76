"""Stores that the user did not name. They live in the state folder while URLs are queued."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from tempfile import NamedTemporaryFile

from platformdirs import user_state_path

from sitewalk.errors import StoreError

LIFETIME = 30 * 86400


def state_folder() -> Path:
    if named := os.environ.get("SITEWALK_STATE_DIR"):
        return Path(named)
    return user_state_path("sitewalk", appauthor=False)


def secret_key(folder: Path) -> bytes:
    """Return the random key that is kept in the state folder, and make it the first time."""
    path = folder / "accounts.key"
    if not path.exists():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=folder, buffering=0) as draft, suppress(FileExistsError):
            draft.write(os.urandom(32))
            os.link(draft.name, path)  # of two crawls that start together, the first one wins
    return path.read_bytes()


def temporary_location(seed_fingerprints: Iterable[bytes], resume: bool) -> str:
    """Return the newest store of these seeds if there is one to resume, or else a new name."""
    folder = state_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        advice = "set SITEWALK_STATE_DIR or give --store"
        raise StoreError(
            f"cannot make the state folder {folder}: {error.strerror}; {advice}"
        ) from None
    _remove_expired(folder)
    stem = "crawl-" + blake2b(b"".join(sorted(set(seed_fingerprints))), digest_size=8).hexdigest()
    if resume and (earlier := list(folder.glob(f"{stem}-*.db"))):
        return str(max(earlier))
    return str(folder / f"{stem}-{time.time_ns():016x}{os.urandom(2).hex()}.db")


def _remove_expired(folder: Path) -> None:
    """Remove the stores whose every file is old. A running crawl may write only its log."""
    files: dict[str, list[Path]] = {}
    for path in folder.glob(f"crawl-{'[0-9a-f]' * 16}-*.db*"):
        files.setdefault(path.stem, []).append(path)
    for paths in files.values():
        with suppress(OSError):
            if max(path.stat().st_mtime for path in paths) < time.time() - LIFETIME:
                for path in paths:
                    path.unlink()
