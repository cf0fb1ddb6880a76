"""Options from a TOML file, ours or crowlr's, and from SITEWALK_* variables."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from sitewalk.config.crowlr import from_crowlr, is_crowlr
from sitewalk.config.options import DECLARED, parse_options
from sitewalk.config.userfiles import read_text
from sitewalk.errors import UsageError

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


def from_file(path: str) -> tuple[dict[str, Any], list[str]]:
    """The file's options, and the seeds under its key `urls`."""
    import tomllib

    try:
        table = tomllib.loads(read_text(path, "config file"))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    given = {key.strip().lower().replace("-", "_"): value for key, value in table.items()}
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
