"""The options for keeping what was fetched: the archive, the cache and downloaded files."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import partial
from typing import Any

from sitewalk.config.checks import PATTERNS
from sitewalk.config.values import DURATION, PATH, SIZE, SWITCH, Type, option, parse_size
from sitewalk.errors import UsageError


def _folder(value: Any) -> str:
    """Absolute, since a resume may start in another folder."""
    path: str = PATH.parse(value)
    return os.path.abspath(path)


@dataclass(frozen=True)
class ArchiveOptions:
    """Archives, the cache and files"""

    archive: bool = option(
        False, SWITCH, "keep every response in --store, with the assets that the pages need"
    )
    cache: str | None = option(
        None,
        PATH,
        "answer from this file what it holds, and add the rest; an archive or a WARC is only read",
        may_hold_password=True,
    )
    cache_age: float | None = option(
        None,
        DURATION,
        "ask the server whether entries of --cache that are older than this have changed",
        shown_default="1d",
    )
    offline: bool = option(False, SWITCH, "make no connection, and skip what --cache does not hold")
    files: str | None = option(
        None, Type(_folder, "DIR", PATH.annotation), "the folder for --download and ctx.download"
    )
    download: tuple[str, ...] = option(
        (), PATTERNS, "save the links and assets that match in --files: a substring, glob:… or re:…"
    )
    max_file_size: int = option(
        2 * 1024**3,
        Type(partial(parse_size, most=1024**4), "SIZE", SIZE.annotation),
        "fail a download, and archive no file, that is larger than this",
        shown_default="2GiB",
    )

    def check(self, *, kept: bool, ray: str | None) -> None:
        """Refuse what cannot work. A resume may have saved the options that others need."""
        if self.archive and not kept:
            raise UsageError("--archive needs --store")
        if self.offline and not self.cache:
            raise UsageError("--offline needs --cache")
        if self.cache_age is not None and not self.cache:
            raise UsageError("--cache-age needs --cache")
        if self.download and not self.files:
            raise UsageError("--download needs --files DIR")
        if self.files and ray not in (None, "local"):
            raise UsageError("--files cannot be used on a cluster: its nodes would hold the files")
