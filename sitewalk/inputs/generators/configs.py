"""A site generator's settings and a page's front matter. They are read, and never run."""

from __future__ import annotations

import json
import re
import tomllib
from contextlib import suppress
from typing import Any

import yaml

Settings = dict[str, Any]

COMPUTED = object()
"""A value that only running the script would give."""

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?)^\1", re.S | re.M)
_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`[^`]*+`)"""
_SCRIPT_TOKEN = re.compile(
    rf"(?P<key>[\w$]++|{_STRING})\s*:\s*"
    rf"(?:(?P<literal>{_STRING}|true|false)(?=\s*(?:[,}}]|/[/*]))|(?P<opens>[{{\[]))?"
    rf"|//[^\n]*|/\*.*?(?:\*/|\Z)|(?P<string>{_STRING})|(?P<bracket>[{{}}\[\]])"
    r"|(?P<word>[\w$]++)(?P<shorthand>(?=\s*(?:[,}]|\([^()]*\)\s*\{)))?",
    re.S,
)


def parse_settings(text: str, ending: str) -> Settings:
    """Parse TOML, JSON or YAML, or raise ValueError. YAML gives only text, whatever its tags."""
    try:
        if ending == ".toml":
            settings = tomllib.loads(text)
        elif ending == ".json":
            settings = json.loads(text)
        else:
            settings = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(" ".join(str(error).split())) from None
    return settings if isinstance(settings, dict) else {}


def front_matter(page: str) -> Settings:
    """Return a page's front matter. What cannot be parsed counts as none."""
    with suppress(ValueError):
        if found := _FRONT_MATTER.match(page):
            return parse_settings(found[2], ".yaml" if found[1] == "---" else ".toml")
    return {}


def table_at(settings: Any, *keys: str) -> Settings:
    """Return the table under some keys, or an empty one."""
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings if isinstance(settings, dict) else {}


def text_at(settings: Settings, key: str, default: str = "") -> str:
    value = settings.get(key)
    return value if isinstance(value, str) else default


def list_at(settings: Settings, key: str) -> list[str]:
    """Return a key's one text, or its several."""
    value = settings.get(key)
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, str)]


def is_true(value: Any) -> bool:
    return value is True or value in ("true", "True", "yes")


def script_objects(script: str) -> list[Settings]:
    """List the object literals of a JavaScript or TypeScript file, each before those inside it.

    A value is text, `True`, `False`, an object, a list of texts and objects, or `COMPUTED`.
    """
    objects: list[Settings] = []
    stack: list[Any] = [[]]
    for token in _SCRIPT_TOKEN.finditer(script):
        holder = stack[-1]
        bracket = token["opens"] or token["bracket"]
        value: Any = COMPUTED
        if bracket == "{":
            value = {}
            objects.append(value)
            stack.append(value)
        elif bracket == "[":
            value = []
            stack.append(value)
        elif bracket and len(stack) > 1:
            stack.pop()
        elif literal := token["literal"] or token["string"]:
            value = _literal(literal)
        if isinstance(holder, list):
            if value is not COMPUTED or token["word"]:
                holder.append(value)
        elif token["key"]:
            holder[token["key"].strip("\"'`")] = value
        elif token["shorthand"] is not None:
            holder.setdefault(token["word"], COMPUTED)
    return objects


def _literal(written: str) -> Any:
    if written in ("true", "false"):
        return written == "true"
    return COMPUTED if "${" in written else written[1:-1]
