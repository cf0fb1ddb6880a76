"""`project.toml`: an ordinary config file, with a `[watch]` table."""

from __future__ import annotations

from collections.abc import Callable, MutableMapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import tomlkit
from msgspec import Struct
from tomlkit.exceptions import TOMLKitError

from sitewalk import privacy
from sitewalk.config.options import DECLARED, PUBLIC, build_options, flag_of, parse_options
from sitewalk.config.saved import to_save
from sitewalk.config.seeds import parse_seed
from sitewalk.config.values import SWITCH, Type, choice, pairs, several, text, unknown, whole
from sitewalk.errors import UsageError
from sitewalk.formats.destination import writing
from sitewalk.inputs.text import read_text
from sitewalk.projects.schedules import next_after
from sitewalk.safetext import redact
from sitewalk.sessions.credentials import userinfo_of

DEFAULT_OPTIONS = {"scope": "domain", "sitemaps": True, "check_assets": True}
ALERT_KINDS = ("harmful", "errors", "rows", "warnings", "changes")
NOT_FOR_PROJECTS = {
    *("store", "resume", "overwrite", "retry_failed", "since", "output", "format", "raw_csv"),
    *("single_depth", "handler", "handler_timeout", "handle_status", "in_process", "offline"),
    *("base", "config", "cache", "cache_age"),
}
"""The project decides these, or they make no sense for a run that is compared with the last."""
SECRET_OPTIONS = [name for name, each in PUBLIC.items() if each.secret or each.may_hold_password]
_TABLES = ("watch", "audit")
_WATCH_TYPES = {
    "every": text("T"),
    "keep": whole(1),
    "alert_on": several(choice(*ALERT_KINDS), commas=True),
    "table": SWITCH,
    "example": pairs("NAME=VALUE", "=", lambda name, value: (name, value)),
    "secrets": several(choice(*SECRET_OPTIONS), commas=True),
}


class ProjectSettings(Struct, kw_only=True):
    urls: list[str] = []
    options: dict[str, Any] = {}
    """Keywords of `crawl()`, unparsed, which beat DEFAULT_OPTIONS."""
    every: str | None = None
    keep: int | None = None
    alert_on: list[str] = msgspec.field(default_factory=lambda: list(ALERT_KINDS[:3]))
    table: bool = False
    """Each run is also a scrape, by the project's recipe."""
    example: dict[str, str] = {}
    secrets: list[str] = []
    """The options that each run takes from the environment."""


def read_settings(path: Path) -> ProjectSettings:
    values = _values(path)
    own, _ = tables_in(path)
    options = {name: value for name, value in values.items() if name not in ("urls", *_TABLES)}
    try:
        urls = _parsed("urls", several(text("URL")), values.get("urls", []))
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    return ProjectSettings(urls=urls, options=options, **own)


def tables_in(path: Path) -> tuple[dict[str, Any], Any]:
    """Return a config file's `[watch]` table, parsed, and its `[audit]` table or None."""
    values = _values(path)
    watch = values.get("watch", {})
    try:
        if not isinstance(watch, dict):
            raise UsageError("watch must be a table: [watch]")
        own = parse_watch({_plain_key(key): value for key, value in watch.items()})
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    return own, values.get("audit")


def _values(path: Path) -> dict[str, Any]:
    return {_plain_key(key): value for key, value in _document(path).unwrap().items()}


def has_audit_table(path: Path) -> bool:
    return "audit" in map(_plain_key, _document(path))


def parse_watch(given: dict[str, Any], spell: Callable[[str], str] = str) -> dict[str, Any]:
    """Parse the keys of `[watch]`. `spell` names one as its user wrote it."""
    parsed: dict[str, Any] = {}
    for name, value in given.items():
        if name not in _WATCH_TYPES:
            raise unknown("key of [watch]", name, _WATCH_TYPES)
        if name in ("every", "keep") and value in (None, "none"):
            parsed[name] = None
        else:
            parsed[name] = _parsed(spell(name), _WATCH_TYPES[name], value)
    return parsed


def _parsed(name: str, kind: Type, value: Any) -> Any:
    try:
        return msgspec.json.decode(msgspec.json.encode(kind.parse(value)))
    except ValueError as error:
        raise UsageError(f"{name} takes {error}") from None


def check_settings(settings: ProjectSettings) -> None:
    """Refuse what no run could use."""
    parse_watch(_watch_table(settings))
    if settings.every:
        next_after(settings.every, datetime.now(UTC))
    if not (settings.urls or settings.options.get("seeds")):
        raise UsageError("give the URL of the site to watch")
    if any(userinfo_of(parse_seed(url)) for url in settings.urls):
        raise UsageError("a project saves its URLs, so take the password out and give --auth")
    for name in settings.options:
        if name in NOT_FOR_PROJECTS or (name in DECLARED and name not in PUBLIC):
            raise UsageError(f"a project takes no {flag_of(name)}")
    build_options(parse_options(settings.options))


def write_settings(path: Path, settings: ProjectSettings, audit: Any = None) -> None:
    """Change only the keys that differ, so that comments stay. So does `[audit]`, if not given."""
    document = _document(path) if path.exists() else tomlkit.document()
    before = tomlkit.dumps(document)
    options = {name: value for name, value in settings.options.items() if value is not None}
    _update(document, {"urls": settings.urls, **options}, spared=_TABLES)
    if audit is not None:
        _update(document, {"audit": audit}, spared=tuple(map(_plain_key, document)))
    name = next((key for key in document if _plain_key(key) == "watch"), "watch")
    watch = _watch_table(settings)
    if watch or name in document:
        _update(document.setdefault(name, tomlkit.table()), watch)
    after = tomlkit.dumps(document)
    if after == before:
        return
    _, withheld = to_save(parse_options(options))
    with writing(str(path)) as file:
        if withheld or redact(after) != after:
            privacy.restrict(file.name)
        file.write(after.encode())


def _watch_table(settings: ProjectSettings) -> dict[str, Any]:
    defaults = ProjectSettings()
    values = {name: getattr(settings, name) for name in _WATCH_TYPES}
    return {name: value for name, value in values.items() if value != getattr(defaults, name)}


def _update(
    table: MutableMapping[str, Any], wanted: dict[str, Any], spared: tuple[str, ...] = ()
) -> None:
    written = {_plain_key(key): key for key in table}
    for name, key in written.items():
        if name not in wanted and name not in spared:
            del table[key]
    for name, value in wanted.items():
        key = written.get(name, name)
        if table.get(key) != value:
            table[key] = value


def _document(path: Path) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(read_text(str(path), "settings file"))
    except (TOMLKitError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None


def _plain_key(key: str) -> str:
    return key.strip().lower().replace("-", "_")
