"""Taking over a crawl from Crawlee or scrapfly-crawler."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from sitewalk.engine.running.adopting import Adoption
from sitewalk.errors import StoreError, UsageError
from sitewalk.formats.crawlee_layout import KINDS, storage_folder
from sitewalk.formats.crawlee_reading import is_crawlee, read_crawlee
from sitewalk.formats.foreign import ForeignCrawl
from sitewalk.formats.scrapfly_state import STATE_ENDING, read_scrapfly
from sitewalk.records import Stats
from sitewalk.store import open_database, open_store
from sitewalk.store.filelock import FileLock
from sitewalk.store.sqlite import remove_files
from sitewalk.store.writer import Writer


def import_crawl(
    source: str | os.PathLike[str] | None,
    store: str | os.PathLike[str],
    *,
    overwrite: bool = False,
) -> Stats:
    """Make a store, ready to resume, from a Crawlee folder or a scrapfly-crawler `.state.json`.

    None means `CRAWLEE_STORAGE_DIR`, or `./storage`. The source is only read, and the store
    appears whole or not at all.
    """
    path = storage_folder(source)
    with _drafted(os.path.expanduser(store), overwrite) as writer:
        try:
            return Adoption(writer, _read(path)).run()
        except OSError as error:
            raise UsageError(f"cannot read {error.filename or path}: {error.strerror}") from None


def _read(path: Path) -> ForeignCrawl:
    if path.is_dir():
        if is_crawlee(path):
            return read_crawlee(path)
        if state := max(path.glob(f"*{STATE_ENDING}"), key=os.path.getmtime, default=None):
            raise UsageError(f"name one state file to import, such as {state}")
        raise UsageError(f"{path} is not a Crawlee storage folder: it has no {' or '.join(KINDS)}")
    if not path.exists():
        raise UsageError(f"there is nothing to import at {path}")
    return read_scrapfly(path.with_suffix(STATE_ENDING) if path.suffix == ".jsonl" else path)


@contextmanager
def _drafted(store: str, overwrite: bool) -> Iterator[Writer]:
    """A store beside the one asked for, which takes its place if all goes well."""
    if "://" in store or store in ("", "-", ":memory:"):
        raise UsageError("an import makes a store file: give a file name")
    path = os.path.realpath(store)
    if not os.path.isdir(os.path.dirname(path)):
        raise UsageError(f"cannot use the store {store}: its folder does not exist")
    draft = path + "-import"
    try:
        with ExitStack() as stack:
            if os.path.exists(path) and (os.path.isdir(path) or os.path.getsize(path)):
                open_store(store).close()  # it refuses what is not a store
                if not overwrite:
                    raise UsageError(f"{store} already holds a crawl: give --overwrite")
            stack.callback(FileLock(path + "-lock", f"another crawl is writing {store}").release)
            with closing(open_database(draft, "overwrite")) as database:
                stack.callback(remove_files, draft)
                yield Writer(database)
            remove_files(path)
            os.replace(draft, path)
    except (OSError, sqlite3.Error) as error:
        reason = getattr(error, "strerror", None) or error
        raise StoreError(f"cannot write the store {store}: {reason}") from None
