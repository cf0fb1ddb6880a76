"""Renders the reports' templates. Every value is escaped and made printable.

Import it only to write HTML, since Jinja2 is slow to load.
"""

from __future__ import annotations

import re
from typing import Any
from urllib.parse import unquote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sitewalk.reports.findings import Affected
from sitewalk.safetext import counted, printable
from sitewalk.version import __version__

_URL = re.compile(r'((?<![^\s(])https?://[^\s"]*[^\s",:;.])')
_NON_ASCII_ESCAPES = re.compile(r"(?:%[89A-Fa-f][0-9A-Fa-f])+")


def render(template: str, /, **values: Any) -> str:
    """Render a template, given by its path under `reports`."""
    return _TEMPLATES.get_template(template).render(values)


def readable(url: str) -> str:
    """Return a URL with letters in place of their escapes, unless they would hide or mislead."""

    def letters(match: re.Match[str]) -> str:
        plain = unquote(match[0])
        return plain if plain.isprintable() and "\ufffd" not in plain else match[0]

    return _NON_ASCII_ESCAPES.sub(letters, url)


def link(url: str, origin: str) -> Markup:
    """Return a link to a web URL. One of `origin` is shown as its path."""
    url = printable(url)
    if not url.startswith(("http://", "https://")):
        return Markup.escape(url)
    label = url.removeprefix(origin) if url.startswith(origin + "/") else url
    return Markup('<a href="{}">{}</a>').format(url, printable(readable(label)))


def linked(sentence: str, origin: str) -> Markup:
    """Return a sentence with each URL in it as a link."""
    parts = _URL.split(printable(sentence))
    parts[1::2] = [link(url, origin) for url in parts[1::2]]
    return Markup().join(parts)


def _shown(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value)
    return value


_TEMPLATES = Environment(
    loader=PackageLoader("sitewalk", "reports"),
    autoescape=True,
    finalize=_shown,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(
    number="{:,}".format, counted=counted, link=link, linked=linked, as_row=Affected
)
_TEMPLATES.globals.update(version=__version__)
