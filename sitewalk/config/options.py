"""All the options of a crawl, and the rules that hold between them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from sitewalk.config.archiving import ArchiveOptions
from sitewalk.config.checks import EXTRACTOR_GROUPS, check_name
from sitewalk.config.crawling import IdentityOptions, PaceOptions, RetryOptions, ScopeOptions
from sitewalk.config.fetching import FetchOptions
from sitewalk.config.login import LoginOptions
from sitewalk.config.output import (
    LogOptions,
    OutputOptions,
    RunOptions,
    ScrapeOptions,
    StoreOptions,
)
from sitewalk.config.values import Option, unknown
from sitewalk.errors import UsageError
from sitewalk.headers import SECRET_HEADER
from sitewalk.safetext import printable, redact
from sitewalk.standards.urls import UrlRules


@dataclass(frozen=True)
class Options:
    """Each part of the crawler receives only the group that it uses."""

    scope: ScopeOptions
    pace: PaceOptions
    output: OutputOptions
    store: StoreOptions
    archive: ArchiveOptions
    scrape: ScrapeOptions
    fetch: FetchOptions
    retry: RetryOptions
    identity: IdentityOptions
    login: LoginOptions
    run: RunOptions
    log: LogOptions

    @property
    def url_rules(self) -> UrlRules:
        scope = self.scope
        hides_tokens = self.login.hides_tokens
        return UrlRules(scope.fold_slash, scope.keep_params, scope.ignore_param, hides_tokens)

    @property
    def has_credentials(self) -> bool:
        """Whether the crawl may act as someone, and see what is private. A store's says so too."""
        identity = self.identity
        if identity.had_credentials or identity.auth or identity.cookies:
            return True
        if self.login.has_account or self.fetch.plugin_credentials:
            return True
        return any(map(SECRET_HEADER.search, identity.header))


GROUPS: dict[str, Any] = {each.name: globals()[str(each.type)] for each in fields(Options)}
DECLARED: dict[str, Option] = {
    each.name: each.metadata["option"] for group in GROUPS.values() for each in fields(group)
}
PUBLIC = {name: each for name, each in DECLARED.items() if not each.internal}
_CONFLICTS = (
    ("robots", "ignore_robots"),
    ("resume", "overwrite"),
    ("in_process", "ray"),
    ("single_depth", "archive"),
    ("single_depth", "download"),
    ("single_depth", "sitemaps"),
    ("single_depth", "resume"),
    ("accessibility", "offline"),
    ("accessibility", "robots"),  # a page's own requests keep no delay
)


def flag_of(name: str) -> str:
    if name == "plugins":  # the flag takes one, and repeats
        return "--plugin"
    return "--" + name.replace("_", "-")


def options_of(command: str) -> list[str]:
    return [name for name, each in DECLARED.items() if command in each.commands.split()]


def parse_options(given: Mapping[str, Any], spell: Callable[[str], str] = str) -> dict[str, Any]:
    """Check each value and convert it to its type. `spell` names an option as its user wrote it."""
    parsed: dict[str, Any] = {}
    for name, value in given.items():
        if name not in DECLARED:
            raise unknown("option", spell(name), map(spell, PUBLIC))
        declared = DECLARED[name]
        if _asks_for_default(name, value):
            parsed[name] = declared.default
            continue
        try:
            parsed[name] = declared.type.parse(value)
        except UsageError as error:
            raise UsageError(f"{spell(name)}: {error}") from None
        except ValueError as error:
            raise UsageError(f"{spell(name)} takes {_expected(declared, value, error)}") from None
    return parsed


def _asks_for_default(name: str, value: Any) -> bool:
    if value is None:
        return True
    if name == "extractors":  # there, `none` is a choice that differs from the default
        return False
    return bool(value == "none") and DECLARED[name].default is None


def _expected(declared: Option, value: Any, error: ValueError) -> str:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if declared.secret or declared.type.metavar == "URL" or "?" in str(error):
        return str(error)
    return f"{error}, not {printable(redact(repr(value)))[:80]}"


def check_names(options: Options) -> None:
    """Load the plug-ins, and refuse a transport, format or extractor that nothing registers."""
    registry = options.fetch.plugins.registry
    check_name("--transport", options.fetch.transport, registry.transports)
    if options.scrape.recipe_text is None:  # a scrape has formats of its own
        check_name("--format", options.output.format, registry.row_formats)
    for extractor in (options.scrape.extractors or {}).values():
        check_name("--extractors", extractor, registry.extractors, EXTRACTOR_GROUPS)


def build_options(values: Mapping[str, Any]) -> Options:
    """Options from parsed values."""
    for first, second in _CONFLICTS:
        if values.get(first) and values.get(second):
            raise UsageError(f"{flag_of(first)} and {flag_of(second)} cannot be used together")
    if values.get("retry_failed") and not values.get("resume"):
        raise UsageError("--retry-failed needs --resume")
    if values.get("folders") and values.get("cache"):
        raise UsageError("--cache cannot be used with a folder: it would answer for changed files")
    if values.get("robots") and values.get("render_js") is None:
        values = {**values, "render_js": False}  # a page's own requests keep no delay
    groups = {
        name: group(
            **{each.name: values[each.name] for each in fields(group) if each.name in values}
        )
        for name, group in GROUPS.items()
    }
    return Options(**groups)
