"""`check --cache`: the outside links that were good, and when."""

from __future__ import annotations

import os
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from sitewalk.errors import UsageError
from sitewalk.formats.destination import writing

DEFAULT_AGE = 86400.0


class _File(Struct):
    """The cache as JSON."""

    good_links: dict[str, float]
    """By URL, the Unix time of its last good answer."""


class LinkCache:
    """Making one reads the file, which need not exist. Any other file is refused, and so spared."""

    def __init__(self, path: str, age: float | None, now: float) -> None:
        self._path, self._now = path, now
        oldest = now - (DEFAULT_AGE if age is None else age)
        self._times = {url: at for url, at in self._read().items() if oldest < at <= now}
        self.good = frozenset(self._times)

    def save(self, urls: Iterable[str]) -> None:
        times = self._times | dict.fromkeys(urls, float(int(self._now)))
        text = msgspec.json.encode(_File(times), order="sorted")
        with writing(self._path) as file:
            file.write(msgspec.json.format(text, indent=1) + b"\n")

    def _read(self) -> dict[str, float]:
        try:
            os.makedirs(os.path.dirname(os.path.abspath(self._path)), exist_ok=True)
            with open(self._path, "rb") as file:
                start = file.read(16)
                text = start + file.read() if start.startswith(b"{") else start
            return msgspec.json.decode(text, type=_File).good_links if text else {}
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise UsageError(f"cannot read the cache {self._path}: {error.strerror}") from None
        except msgspec.DecodeError:
            what = " (a crawl's --cache or --store?)" if start.startswith(b"SQLite") else ""
            raise UsageError(
                f"{self._path} is not a cache that `check` wrote{what}: name a file of its own"
            ) from None
