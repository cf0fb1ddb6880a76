"""What each check found in a crawl, kept so that the next diff need not audit it again.

Nothing depends on it: a store that cannot be written is audited each time.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import closing, suppress

from sitewalk.errors import StoreError, UsageError
from sitewalk.store import Store, is_postgres, open_database, open_unmigrated, schema


def kept_findings(store: Store, key: bytes) -> dict[str, bytes]:
    """Return what was kept under this key, by the name of the check."""
    return dict(store.db.rows("SELECT name, data FROM kept_findings WHERE key = ?", [key]))


def keep_findings(location: str, key: bytes, findings: Mapping[str, bytes]) -> None:
    """Replace all that was kept. A store that is busy, read-only or older is left as it is."""
    with suppress(UsageError, StoreError, OSError):
        if not _may_change(location):
            return
        rows = [(name, key, data) for name, data in findings.items()]
        with closing(open_database(location, "resume")) as database:
            database.write(
                [
                    ("DELETE FROM kept_findings", [()]),
                    ("INSERT INTO kept_findings (name, key, data) VALUES (?, ?, ?)", rows),
                ]
            )


def _may_change(location: str) -> bool:
    """To open an older store for writing would upgrade it, and root may write any file."""
    if not (is_postgres(location) or os.stat(location).st_mode & 0o222):
        return False
    with closing(open_unmigrated(location, "read")) as database:
        return database.revision().format == schema.FORMAT
