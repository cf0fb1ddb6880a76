"""The parts of a report that is one HTML page, and needs no other file, script or network."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from urllib.parse import unquote

from sitewalk.safetext import printable
from sitewalk.version import __version__

_FIRST_ROWS = 3
_URL = re.compile(r'((?<![^\s(])https?://[^\s"]*[^\s",:;.])')
_NON_ASCII_ESCAPES = re.compile(r"(?:%[89A-Fa-f][0-9A-Fa-f])+")
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{kind}: {site}</title>
<style>{style}</style>
<header>
<p class="kicker">{kind}</p>
<h1>{site}</h1>
<p class="quiet">{scope}</p>
</header>
<main>
{sections}
</main>
<footer class="quiet">Made with sitewalk {version}</footer>
</html>
"""


def html_page(kind: str, site: str, scope: str, sections: Iterable[str]) -> str:
    """`sections` are HTML, and the rest is text."""
    return _PAGE.format(
        kind=text(kind),
        site=text(site),
        style=files("sitewalk.reports.audit").joinpath("report.css").read_text("utf-8"),
        scope=text(scope),
        sections="\n".join(filter(None, sections)),
        version=__version__,
    )


def text(crawled: str) -> str:
    return escape(printable(crawled))


def tagged(tag: str, contents: Iterable[str]) -> str:
    return "".join(f"<{tag}>{content}</{tag}>" for content in contents)


def readable(url: str) -> str:
    """With letters in place of their escapes. One that would hide or mislead stays escaped."""

    def letters(match: re.Match[str]) -> str:
        plain = unquote(match[0])
        return plain if plain.isprintable() and "\ufffd" not in plain else match[0]

    return _NON_ASCII_ESCAPES.sub(letters, url)


def link(url: str, origin: str) -> str:
    """A URL of `origin` is shown as its path."""
    if not url.startswith(("http://", "https://")):
        return text(url)
    label = url.removeprefix(origin) if url.startswith(origin + "/") else url
    return f'<a href="{text(url)}">{text(readable(label))}</a>'


def linked(sentence: str, origin: str) -> str:
    """With each URL in it as a link."""
    parts = _URL.split(sentence)
    return "".join(link(part, origin) if at % 2 else text(part) for at, part in enumerate(parts))


def tiles(counts: Iterable[tuple[str, int, str, str]]) -> str:
    """Each is a tone, a number, its words and the id of the section that lists them."""
    made = "".join(
        f'<a class="tile {tone}" href="#{section}"><b>{count:,}</b> {words}</a>'
        if count
        else f'<span class="tile"><b>0</b> {words}</span>'
        for tone, count, words, section in counts
    )
    return f'<nav class="tiles" aria-label="Totals">{made}</nav>'


def url_list(urls: Sequence[tuple[str, str]], total: int, origin: str) -> str:
    """URLs with their details, out of `total`. All but the first few unfold, and all print."""
    rows = [f"{link(url, origin)} <span>{linked(detail, origin)}</span>" for url, detail in urls]
    first = rows[:_FIRST_ROWS]
    rest = rows[_FIRST_ROWS:]
    body = f'<ul class="urls">{tagged("li", first)}</ul>' if first else ""
    if rest:
        # A closed `details` prints nothing, so this one only switches the list after it.
        body += f"<details><summary>{len(rest):,} more</summary></details>"
        body += f'<ul class="urls folded">{tagged("li", rest)}</ul>'
    if total > len(rows):
        listed = f"{len(rows):,} of {total:,} are listed here. The CSV has every one."
        body += f'<p class="quiet">{listed}</p>'
    return body
