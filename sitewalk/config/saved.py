"""The settings that a store keeps, and how they meet those given to a resume."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from sitewalk.config.checks import HANDLER
from sitewalk.config.options import DECLARED, Options, build_options, flag_of, parse_options
from sitewalk.config.values import PATH
from sitewalk.errors import UsageError
from sitewalk.headers import SECRET_HEADER
from sitewalk.plugins import Plugins
from sitewalk.safetext import redact


class Settings(Struct):
    values: dict[str, Any] = {}
    withheld: dict[str, list[str]] = {}
    """Options that cannot be stored (secrets and functions), with the names in each."""
    kept: bool = False
    """The user named this store. A temporary one lives only while URLs are queued."""
    seeds: list[str] = []
    """The first hundred, to show."""
    started_at: str = ""


def saved_options(settings: Settings) -> Options:
    """Return a stored crawl's options. They are not parsed again: their files may be gone."""
    values = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in settings.values.items()
    }
    withheld = settings.withheld
    if withheld.keys() & {"auth", "login"} or any(
        map(SECRET_HEADER.search, withheld.get("header", ()))
    ):
        values["had_credentials"] = True
    return build_options(values)


def to_save(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """Split options into what may be stored, and what a resume must give again."""
    stored: dict[str, Any] = {}
    withheld: dict[str, list[str]] = {}
    for name, value in values.items():
        declared = DECLARED[name]
        if not declared.saved:
            continue
        if isinstance(value, Plugins):
            value = tuple(plugin.location for plugin in value)  # an object has None
        if value and declared.secret:
            withheld[name] = list(value) if isinstance(value, dict) else []
        elif value and not _is_plain(value, declared.may_hold_password):
            withheld[name] = []
        elif declared.type in (PATH, HANDLER) and _is_file_name(value):
            stored[name] = os.path.abspath(value)
        else:
            stored[name] = value
    return stored, withheld


def _is_file_name(value: str | None) -> bool:
    if not value:
        return False
    return value != "-" and "://" not in value


def _is_plain(value: Any, may_hold_password: bool) -> bool:
    if isinstance(value, dict | tuple | list):
        parts = value.values() if isinstance(value, dict) else value
        return all(_is_plain(part, may_hold_password) for part in parts)
    if isinstance(value, str):
        return not may_hold_password or redact(value) == value
    return isinstance(value, int | float)


def refuse_saved_code(settings: Settings, given: Mapping[str, Any]) -> None:
    """Refuse to run code that only the store names, since the store may be a stranger's."""
    for name in ("plugins", "handler", "chromium"):
        if settings.values.get(name) and name not in given:
            raise UsageError(
                f"this crawl was made with {flag_of(name)}, and only a crawl's own --resume runs "
                "code that a store names: give it again"
            )


def refuse_saved_paths(settings: Settings, given: Mapping[str, Any]) -> None:
    """Refuse to write where only the store says to, since the store may be a stranger's."""
    for name in ("output", "files", "screenshots", "cache"):
        path = settings.values.get(name)
        if path and path != "-" and name not in given:
            raise UsageError(
                f"this crawl was made with {flag_of(name)}, and only a crawl's own --resume writes "
                "to a path that a store names: finish it that way, and then give its store"
            )


def resumed(settings: Settings, given: Mapping[str, Any]) -> dict[str, Any]:
    """Merge the options of a resume. Saved values hold unless given anew."""
    missing = _missing_secrets(settings, given)
    if missing:
        raise UsageError(
            f"give {', '.join(missing)} again to resume this crawl: "
            "secrets and functions are never stored"
        )
    saved = parse_options(settings.values)
    for name, value in given.items():
        if DECLARED[name].fixed and value != saved.get(name, DECLARED[name].default):
            raise UsageError(
                f"{flag_of(name)} cannot change on a resume: it decides which URLs are one"
            )
    if given.get("robots") or given.get("ignore_robots"):
        saved.update(robots=False, ignore_robots=False)
    return {**saved, **given}


def _missing_secrets(settings: Settings, given: Mapping[str, Any]) -> list[str]:
    """Name the flags that were withheld from the store, and are not given again."""
    missing = []
    for name, parts in settings.withheld.items():
        if parts:
            have = {part.lower() for part in given.get(name) or ()}
            missing += [f"{flag_of(name)} {part}" for part in parts if part.lower() not in have]
        elif name not in given:
            missing.append(flag_of(name))
    return missing
