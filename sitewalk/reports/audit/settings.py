"""Thresholds and severities, from the `[audit]` table of a config file or from keywords."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sitewalk.config.values import choice, unknown
from sitewalk.errors import UsageError
from sitewalk.inputs.config_files import command_table
from sitewalk.plugins import Plugins
from sitewalk.registry import Table
from sitewalk.reports.audit.checks import CHECKS, check_named
from sitewalk.reports.audit.checks.check import Check, ForSearch, OnPage
from sitewalk.reports.findings import SEVERITIES

OFF = "off"
_LEVEL = choice(*SEVERITIES, OFF)
_TABLES = ("thresholds", "severities")


@dataclass(frozen=True)
class AuditSettings:
    """What the user changed, by the name of the check."""

    thresholds: Mapping[str, float] = field(default_factory=dict)
    severities: Mapping[str, Any] = field(default_factory=dict)
    checks: Table[Check] = field(default_factory=lambda: CHECKS)
    """The built-in checks, and those of plug-ins."""
    judges_noindex: bool = False
    """Whether a page that says noindex is also judged on how it would look in search results."""

    def is_off(self, name: str) -> bool:
        return self.severities.get(name) == OFF

    def check(self, name: str) -> Check:
        check = check_named(name, self.checks).with_threshold(self.thresholds.get(name))
        if self.judges_noindex and isinstance(check.find, ForSearch):
            check = replace(check, find=OnPage(check.find.rule))
        severity = self.severities.get(name, OFF)
        return check if severity == OFF else replace(check, severity=severity)


DEFAULTS = AuditSettings()


def audit_settings(
    config: str | os.PathLike[str] | None = None,
    thresholds: Mapping[str, Any] | None = None,
    severities: Mapping[str, str] | None = None,
    plugins: object = None,
) -> AuditSettings:
    """Read the settings. The keywords beat the file."""
    checks = Plugins.of(plugins).registry.checks
    saved = DEFAULTS
    if config is not None:
        table = command_table(os.fspath(config), "audit")
        try:
            saved = _parsed(table, checks)
        except UsageError as error:
            raise UsageError(f"{os.fspath(config)}: [audit]: {error}") from None
    given = _parsed({"thresholds": thresholds or {}, "severities": severities or {}}, checks)
    return AuditSettings(
        {**saved.thresholds, **given.thresholds}, {**saved.severities, **given.severities}, checks
    )


def _parsed(tables: Mapping[str, Any], checks: Table[Check]) -> AuditSettings:
    for key, table in tables.items():
        if key not in _TABLES:
            takes = f'it takes thresholds and severities; the severity "{OFF}" skips a check'
            raise UsageError(f"{unknown('key', key, _TABLES)} ({takes})")
        if not isinstance(table, Mapping):
            raise UsageError(f"{key} takes a table, by the name of the check")

    def values(key: str) -> dict[str, Any]:
        return {name: _value(key, name, raw, checks) for name, raw in tables.get(key, {}).items()}

    return AuditSettings(values("thresholds"), values("severities"), checks)


def _value(table: str, name: str, value: Any, checks: Table[Check]) -> Any:
    threshold = check_named(name, checks).threshold
    kind = _LEVEL
    if table == "thresholds":
        if threshold is None:
            having = ", ".join(each.name for each in checks.values() if each.threshold)
            raise UsageError(f"{name} has no threshold; these have one: {having}")
        kind = threshold.type
    try:
        return kind.parse(value)
    except ValueError as error:
        raise UsageError(f"{table}.{name} takes {error}, not {value!r}") from None
