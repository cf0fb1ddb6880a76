"""What `--transport scrapfly` takes from the environment or `.env`, by scrapfly-crawler's names."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping
from typing import Any

from sitewalk.config.options import parse_options
from sitewalk.errors import UsageError
from sitewalk.inputs.text import read_text

KEY_VARIABLE = "SCRAPFLY_API_KEY"

_DEFAULTS = {
    # The API may work on a page for 150 s, and bills it whether or not we waited.
    "timeout": 160.0,
    "concurrency": 5,
    # The page that a redirect led to waits in its consumer, so one consumer never pays twice.
    "workers": 1,
}
# Of two variables for one option, the later wins.
_OPTIONS = {
    "CONCURRENT_REQUESTS": "concurrency",
    "MAX_CONCURRENCY": "concurrency",
    "MIN_CONCURRENCY": "min_concurrency",
    "MAX_RETRIES": "max_retries",
    "BASE_DELAY": "base_delay",
    "RENDER_JS": "render_js",
}


def api_key() -> str:
    key = variables([KEY_VARIABLE]).get(KEY_VARIABLE)
    if key is None:
        raise UsageError(f"--transport scrapfly needs {KEY_VARIABLE}, as a variable or in .env")
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise UsageError(f"{KEY_VARIABLE} is not a key: it must be one word of ASCII")
    return key


def scrapfly_defaults(given: Mapping[str, Any]) -> dict[str, Any]:
    """Parsed values for the options that the user left alone."""
    found = variables(_OPTIONS)
    values: dict[str, Any] = {}
    for variable, name in _OPTIONS.items():
        if variable in found and name not in given:
            values |= parse_options({name: found[variable]}, {name: variable}.__getitem__)
    if "concurrency" in values:  # scrapfly-crawler crawls one host, so its limit is also the host's
        values["per_host"] = values["concurrency"]
    return _DEFAULTS | values


def path_pattern(text: str) -> str:
    """Our pattern for one of scrapfly-crawler's, which is a substring of the path alone."""
    if not text or text.startswith(("re:", "glob:", "http://", "https://")):
        return text
    return f"re:^[^/]+//[^/]+(?=/)[^?]*{re.escape(text)}"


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
