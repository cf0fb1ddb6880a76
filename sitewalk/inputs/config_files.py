"""Options from a TOML file, ours or crowlr's, and from SITEWALK_* variables."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from sitewalk.config.options import DECLARED, parse_options
from sitewalk.config.values import unknown
from sitewalk.errors import UsageError
from sitewalk.inputs.text import read_text

_PREFIX = "SITEWALK_"


def from_variables(environ: Mapping[str, str]) -> dict[str, Any]:
    """Read options from SITEWALK_* variables. One that may repeat takes one value a line."""
    given: dict[str, Any] = {}
    for name, declared in DECLARED.items():
        if declared.flag and (value := environ.get(_variable(name))):
            given[name] = value.splitlines() if declared.type.repeats else value
    return parse_options(given, _variable)


def _variable(name: str) -> str:
    return _PREFIX + name.upper()


def _read(path: str) -> dict[str, Any]:
    import tomllib

    text = read_text(path, "config file")
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    return {key.strip().lower().replace("-", "_"): value for key, value in table.items()}


def command_table(path: str, command: str) -> dict[str, Any]:
    """Read a command's own table, such as `[audit]`, which a crawl passes over."""
    table = _read(path).get(command)
    if not isinstance(table, dict):
        raise UsageError(f"{path} has no [{command}] table")
    return table


def from_file(path: str) -> tuple[dict[str, Any], list[str]]:
    """Read a file's options, and the seeds under its key `urls`."""
    given = _read(path)
    given.pop("audit", None)
    given.pop("watch", None)
    urls = given.pop("urls", [])
    if isinstance(urls, str):
        urls = [urls]
    try:
        if not isinstance(urls, list) or not all(isinstance(url, str) for url in urls):
            raise UsageError("urls takes a list of URLs")
        if "config" in given:
            raise UsageError("a config file cannot name another")
        if is_crowlr(given):
            return from_crowlr(given, os.path.dirname(path)), urls
        return parse_options(given), urls
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


_CROWLR_SECTIONS = ("crawler", "politeness", "logging")
_CROWLR_OPTIONS = {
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
    return "dsn" in table or any(isinstance(table.get(name), dict) for name in _CROWLR_SECTIONS)


def from_crowlr(table: Mapping[str, Any], folder: str) -> dict[str, Any]:
    """Translate crowlr's settings. Our own options may stand at the top, and beat them."""
    ours: dict[str, Any] = {}
    theirs: dict[str, Any] = {}
    for key, value in table.items():
        if key in _CROWLR_SECTIONS and isinstance(value, dict):
            theirs.update({f"{key}.{inner}": each for inner, each in value.items()})
        elif key == "dsn":
            theirs[key] = value
        else:
            ours[key] = value
    values: dict[str, Any] = {"delay": 1.0}
    if os.path.isfile(usual := _locate("seeds.txt", folder)):
        values["seeds"] = (usual,)
    for key, value in theirs.items():
        if key not in _CROWLR_OPTIONS:
            raise unknown("crowlr setting", key, _CROWLR_OPTIONS)
        name = _CROWLR_OPTIONS[key]
        if name is None or value == "":
            continue
        if value == 0 and name in _ZERO_MEANS_UNSET:
            continue
        values |= parse_options({name: _translate(name, value, folder)}, {name: key}.__getitem__)
    return values | parse_options(ours)


def _translate(name: str, value: Any, folder: str) -> Any:
    if name == "store" and not str(value).startswith(("postgres://", "postgresql://")):
        # Taken for a file name, `host=… password=…` would put the password on disk.
        raise UsageError("dsn must be a URL, such as postgresql://user@localhost/crawls")
    if name == "seeds" and isinstance(value, str):
        return _locate(value, folder)
    if name == "log_level" and str(value).lower() == "warn":
        return "warning"
    return value


def _locate(path: str, folder: str) -> str:
    """Look for a file in the working folder, as crowlr does, and then beside the config."""
    beside = os.path.join(folder, path)
    if not os.path.exists(path) and os.path.exists(beside):
        return beside
    return path
