"""crowlr's `config.toml`, as our options."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from sitewalk.config.options import parse_options
from sitewalk.config.values import unknown
from sitewalk.errors import UsageError

_SECTIONS = ("crawler", "politeness", "logging")
_OPTIONS = {
    "dsn": "store",
    "crawler.user_agent": "user_agent",
    "crawler.seeds_file": "seeds",
    "crawler.crawl_limit": "max_pages",
    "crawler.workers": "concurrency",  # each of its workers makes one request at a time
    "politeness.delay": "delay",
    "politeness.robots_timeout": None,  # it has no effect in crowlr either
    "logging.level": "log_level",
    "logging.format": "log_format",
}
_ZERO_MEANS_UNSET = ("max_pages", "concurrency")


def is_crowlr(table: Mapping[str, Any]) -> bool:
    return "dsn" in table or any(isinstance(table.get(name), dict) for name in _SECTIONS)


def from_crowlr(table: Mapping[str, Any], folder: str) -> dict[str, Any]:
    """Parsed options. Ours may stand at the top of the file, and beat crowlr's."""
    ours: dict[str, Any] = {}
    theirs: dict[str, Any] = {}
    for key, value in table.items():
        if key in _SECTIONS and isinstance(value, dict):
            theirs.update({f"{key}.{inner}": each for inner, each in value.items()})
        else:
            (theirs if key == "dsn" else ours)[key] = value
    values: dict[str, Any] = {"delay": 1.0}
    if os.path.isfile(usual := _located("seeds.txt", folder)):
        values["seeds"] = (usual,)
    for key, value in theirs.items():
        if key not in _OPTIONS:
            raise unknown("crowlr setting", key, _OPTIONS)
        name = _OPTIONS[key]
        if name and value != "" and not (value == 0 and name in _ZERO_MEANS_UNSET):
            values |= parse_options({name: _ours(name, value, folder)}, {name: key}.__getitem__)
    return values | parse_options(ours)


def _ours(name: str, value: Any, folder: str) -> Any:
    if name == "store" and not str(value).startswith(("postgres://", "postgresql://")):
        # Taken for a file name, `host=… password=…` would put the password on disk.
        raise UsageError("dsn must be a URL, such as postgresql://user@localhost/crawls")
    if name == "seeds" and isinstance(value, str):
        return _located(value, folder)
    return "warning" if name == "log_level" and str(value).lower() == "warn" else value


def _located(path: str, folder: str) -> str:
    """crowlr looks in the working folder. Failing that, a file beside the config will do."""
    beside = os.path.join(folder, path)
    return beside if not os.path.exists(path) and os.path.exists(beside) else path
