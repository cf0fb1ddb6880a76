"""Variables from the environment, or else from `.env` in the working folder."""

from __future__ import annotations

import os
import re
from collections.abc import Collection

from sitewalk.config.userfiles import read_text

_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(?P<name>\w+)[ \t]*=
    (?: [ \t]*"(?P<double>(?:[^"\\]|\\.)*+)" | [ \t]*'(?P<single>[^']*)' | (?P<bare>.*) )""",
    re.M | re.X,
)


def variables(names: Collection[str]) -> dict[str, str]:
    """Those of `names` that are set and not empty. The environment is left as it is."""
    found = {name: value for name in names if (value := os.environ.get(name, "").strip())}
    # A folder called .env is a virtual environment.
    if len(found) < len(names) and os.path.isfile(".env"):
        saved = parse_dotenv(read_text(".env", "file"))
        found = {name: saved[name] for name in names if saved.get(name)} | found
    return found


def parse_dotenv(text: str) -> dict[str, str]:
    """`NAME=value` lines, with optional `export`, quotes and comments. Nothing is expanded."""
    values = {}
    for match in _ASSIGNMENT.finditer(text):
        bare = re.split(r"\s#", match["bare"] or "")[0]
        values[match["name"]] = (match["double"] or match["single"] or bare).strip()
    return values
