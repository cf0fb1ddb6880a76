"""What `--transport scrapfly` takes from the environment or `.env`, by scrapfly-crawler's names."""

from __future__ import annotations

import io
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
    """Return parsed values for the options that the user left alone."""
    found = variables(_OPTIONS)
    values: dict[str, Any] = {}
    for variable, name in _OPTIONS.items():
        if variable in found and name not in given:
            values |= parse_options({name: found[variable]}, {name: variable}.__getitem__)
    if "concurrency" in values:  # scrapfly-crawler crawls one host, so its limit is also the host's
        values["per_host"] = values["concurrency"]
    return _DEFAULTS | values


def path_pattern(text: str) -> str:
    """Translate a pattern of scrapfly-crawler's, which is a substring of the path alone."""
    if not text or text.startswith(("re:", "glob:", "http://", "https://")):
        return text
    return f"re:^[^/]+//[^/]+(?=/)[^?]*{re.escape(text)}"


def variables(names: Collection[str]) -> dict[str, str]:
    """Look `names` up in the environment, then in `.env`. Empty values are left out."""
    found = _with_values(names, os.environ)
    # A folder called .env is a virtual environment.
    if len(found) == len(names) or not os.path.isfile(".env"):
        return found
    from dotenv import dotenv_values

    saved = dotenv_values(stream=io.StringIO(read_text(".env", "file")), interpolate=False)
    return _with_values(names, saved) | found


def _with_values(names: Collection[str], source: Mapping[str, str | None]) -> dict[str, str]:
    values = {name: (source.get(name) or "").strip() for name in names}
    return {name: value for name, value in values.items() if value}
