"""The table of checks. To add one, give it a function and an entry in its module's CHECKS."""

from __future__ import annotations

from collections.abc import Mapping

from sitewalk.config.values import suggestion
from sitewalk.errors import UsageError
from sitewalk.plugins import NO_PLUGINS
from sitewalk.registry import Registry
from sitewalk.reports.audit.checks import (
    accessibility,
    anchors,
    duplicates,
    hreflang,
    images,
    indexing,
    markup,
    pagination,
    resources,
    responses,
    robots,
    security,
    structure,
    text,
)
from sitewalk.reports.audit.checks.check import Check, ForSearch
from sitewalk.reports.facts import Facts

_MODULES = (
    robots,
    responses,
    resources,
    security,
    text,
    duplicates,
    markup,
    images,
    indexing,
    pagination,
    hreflang,
    anchors,
    structure,
    accessibility,
)
CHECKS = NO_PLUGINS.registry.checks
"""The built-in checks."""


def register(registry: Registry) -> None:
    for module in _MODULES:
        for check in module.CHECKS:
            registry.add_check(check)


def check_named(name: str, checks: Mapping[str, Check] = CHECKS) -> Check:
    if name not in checks:
        raise UsageError(f"there is no check {name!r}{suggestion(name, checks)}")
    return checks[name]


def page_faults(page: Facts, *, judges_noindex: bool = False) -> dict[str, str]:
    """The checks that one page fails by itself, each with its detail."""
    if not page.is_html or page.truncated:
        return {}
    is_left_out = page.noindex and not judges_noindex
    rules = {
        name: rule
        for name, check in CHECKS.items()
        if (rule := getattr(check.find, "rule", None))
        and not (is_left_out and isinstance(check.find, ForSearch))
    }
    if page.is_stub:
        rules = {"meta_refresh": rules["meta_refresh"]}
    return {name: detail for name, rule in rules.items() if (detail := rule(page)) is not None}
