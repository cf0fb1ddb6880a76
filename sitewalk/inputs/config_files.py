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
    """An option that may repeat takes one value a line."""
    given: dict[str, Any] = {}
    for name, declared in DECLARED.items():
        if declared.flag and (value := environ.get(_variable(name))):
            given[name] = value.splitlines() if declared.type.repeats else value
    return parse_options(given, _variable)


def _variable(name: str) -> str:
    return _PREFIX + name.upper()


def _read(path: str) -> dict[str, Any]:
    import tomllib

    try:
        table = tomllib.loads(read_text(path, "config file"))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    return {key.strip().lower().replace("-", "_"): value for key, value in table.items()}


def command_table(path: str, command: str) -> dict[str, Any]:
    """A command's own table, such as `[audit]`. A crawl passes over it."""
    table = _read(path).get(command)
    if not isinstance(table, dict):
        raise UsageError(f"{path} has no [{command}] table")
    return table


def from_file(path: str) -> tuple[dict[str, Any], list[str]]:
    """The file's options, and the seeds under its key `urls`."""
    given = _read(path)
    given.pop("audit", None)
    urls = given.pop("urls", [])
    urls = [urls] if isinstance(urls, str) else urls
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
