"""The only options that a form may set. None of them names a file, a handler or a plug-in."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from sitewalk.config.options import flag_of, parse_options
from sitewalk.errors import UsageError
from sitewalk.reports.wording import without_flags


@dataclass(frozen=True)
class Field:
    """An option, as a form shows it."""

    name: str
    label: str
    kind: Literal["number", "text", "lines", "switch", "choice"]
    help: str = ""
    placeholder: str = ""
    choices: tuple[tuple[Any, str], ...] = ()
    """Each value, with its label."""

    def labels(self) -> dict[str, str]:
        """Return each choice's label, by its value in the form."""
        return {self.text_of(value): label for value, label in self.choices}

    def text_of(self, value: Any) -> str:
        if self.kind == "switch":
            return "on" if value else ""
        if isinstance(value, list | tuple):
            return "\n".join(value)
        return "" if value is None else str(value)

    def value_of(self, text: str) -> Any:
        """Return the option's value, or None for its default."""
        if self.kind == "switch":
            return bool(text)
        if self.kind == "lines":
            return [line.strip() for line in text.splitlines() if line.strip()] or None
        if self.kind == "choice":
            values = {self.text_of(value): value for value, _ in self.choices}
            if text not in values:
                raise UsageError(f"“{self.label}” has no such choice")
            return values[text]
        if self.kind == "number" and re.fullmatch("[0-9]{1,18}", text):
            return int(text)
        return text or None


_PATTERNS = "A part of the address, on each line"
SECTIONS = {
    "What to crawl": (
        Field(
            "scope",
            "Stay on",
            "choice",
            choices=(("domain", "The domain and its subdomains"), ("host", "This host only")),
        ),
        Field(
            "render_js",
            "Run JavaScript",
            "choice",
            choices=(
                (None, "Where a page is empty without it"),
                (True, "Always"),
                (False, "Never"),
            ),
        ),
        Field("max_pages", "Most pages", "number", placeholder="No limit"),
        Field("max_depth", "Most clicks from the start", "number", placeholder="No limit"),
        Field("include", "Only these addresses", "lines", _PATTERNS, "/blog/"),
        Field("exclude", "Leave out these addresses", "lines", _PATTERNS, "/cart"),
        Field("ignore_param", "Ignore these parameters", "lines", "One on each line", "sort"),
        Field("sitemaps", "Read sitemaps", "switch", "Finds pages that nothing links to"),
        Field("check_assets", "Check images, scripts and styles", "switch"),
        Field("check_external", "Check links to other sites", "switch"),
        Field("follow_traps", "Follow endless pages", "switch", "Such as calendars and filters"),
    ),
    "How to ask": (
        Field(
            "delay", "Pause between requests", "text", "Such as 2s or 500ms", "As the site allows"
        ),
        Field("timeout", "Time allowed for a page", "text", "Such as 60s", "30s"),
        Field("user_agent", "User agent", "text", placeholder="sitewalk"),
        Field("ignore_robots", "Ignore robots.txt", "switch", "Only for a site of your own"),
    ),
}
FIELDS = {field.name: field for fields in SECTIONS.values() for field in fields}

_LABELS = {
    **{flag_of(name): field.label for name, field in FIELDS.items()},
    "--every": "Run",
    "--keep": "Runs to keep",
    "--example": "Example",
    "--old-site": "Old site",
    "--new-site": "New site",
}


def texts_of(options: Mapping[str, Any]) -> dict[str, str]:
    return {name: field.text_of(options.get(name)) for name, field in FIELDS.items()}


def options_in(form: Mapping[str, str], shown: Mapping[str, str]) -> dict[str, Any]:
    """Return the options whose fields differ from what was `shown`. None stands for a default."""
    changed = {}
    for name, before in shown.items():
        text = form.get(name, "").replace("\r\n", "\n")
        if text != before:
            changed[name] = FIELDS[name].value_of(text)
    parse_options(changed, flag_of)
    return changed


def with_settings_for_flags(message: str) -> str:
    """Name the field that stands for each flag, and drop the advice about any other flag."""

    def label(flag: re.Match[str]) -> str:
        return f"“{_LABELS[flag[0]]}”" if flag[0] in _LABELS else flag[0]

    worded = without_flags(re.sub(r"(?<![^\s(])--[a-z][a-z-]*", label, message))
    if "--allow-private" in message:  # it guards the server against its users, so it is no setting
        return f"{worded}. Only starting the server with --allow-private permits that"
    return worded
