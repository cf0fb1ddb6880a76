"""Taking over a crawl from Crawlee or scrapfly-crawler."""

from __future__ import annotations

import os
from pathlib import Path

from sitewalk.errors import UsageError
from sitewalk.formats.crawlee import STORAGES, storage_folder
from sitewalk.importers.crawlee import is_crawlee, read_crawlee
from sitewalk.importers.filling import Filling
from sitewalk.importers.foreign import ForeignCrawl
from sitewalk.importers.scrapfly import STATE_ENDING, read_scrapfly
from sitewalk.records import Stats
from sitewalk.store.locations import drafted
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
    if "://" in os.fspath(source or ""):  # and not repeated, since it may hold a password
        raise UsageError("only files can be imported: name a Crawlee folder or a .state.json")
    path = storage_folder(source)
    with drafted(os.path.expanduser(store), overwrite=overwrite) as database:
        try:
            return Filling(Writer(database), _read(path)).run()
        except OSError as error:
            raise UsageError(f"cannot read {error.filename or path}: {error.strerror}") from None


def _read(path: Path) -> ForeignCrawl:
    if not path.exists():
        raise UsageError(f"there is nothing to import at {path}")
    if not path.is_dir():
        return read_scrapfly(path.with_suffix(STATE_ENDING) if path.suffix == ".jsonl" else path)
    if is_crawlee(path):
        return read_crawlee(path)
    if state := max(path.glob(f"*{STATE_ENDING}"), key=os.path.getmtime, default=None):
        raise UsageError(f"name one state file to import, such as {state}")
    raise UsageError(f"{path} is not a Crawlee storage folder: it has no {' or '.join(STORAGES)}")
