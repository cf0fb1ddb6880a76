"""A redirect map: a table of old URLs and, optionally, where each should lead."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sitewalk.config.seeds import parse_seed, quoted
from sitewalk.errors import UsageError
from sitewalk.inputs.redirect_rules import are_rules, rule_rows
from sitewalk.inputs.tables import Table, as_table, is_url, read_rows, text_rows, words_of
from sitewalk.inputs.text import read_text
from sitewalk.inputs.workbooks import is_workbook
from sitewalk.standards.urls import origin_of

_OLD_WORDS = {
    *("old", "from", "source", "src", "original", "origin", "legacy", "current", "before"),
    *("previous", "alt", "alte", "quelle", "ancienne", "antigua", "oud"),
}
_NEW_WORDS = {
    *("new", "target", "destination", "dest", "expected", "final", "after"),
    *("neu", "neue", "ziel", "nouvelle", "nueva", "nieuw"),
}
_URL_WORDS = {"url", "urls", "uri", "address", "link", "path", "page", "slug"}
_TO_BE_MOVED = re.compile(r"\bto (?:be )?(?:redirect|move|migrate)")
"""`URL to redirect` is the old one, and `Redirect to` the new."""
_FILE = re.compile(
    r"[^/:]+\.(?:[sx]?html?|php|aspx?|jsp|cfm|pdf|docx?|jpe?g|png|txt|xml)(?:[?#]|$)"
)
"""A page's name, such as `about.html`, which looks like a host."""


class Move(NamedTuple):
    """One row of a map."""

    old: str
    expected: str | None
    """A whole URL, or a path on the old URL's site."""


def read_map(path: str, old_site: str | None, new_site: str | None) -> list[Move]:
    """Read a map from a file. `old_site` and `new_site` complete its paths."""
    table = _read_table(path, old_site)
    if not table.rows:
        raise UsageError(f"the redirect map {path} has no URLs")
    old, new = _columns(table)
    _refuse_rows_taken_for_a_header(table, old, new)
    moves = []
    for row in table.rows:
        table.check_shape(row, old)
        table.check_shape(row, old if new is None or len(row.cells) <= new else new)
        try:
            moves.append(_move(row.cell(old), row.cell(new), old_site, new_site))
        except UsageError as error:
            raise table.error(row, error) from None
    if table.header:
        to = "" if new is None else f", and new ones from {table.label(new)}"
        table.log_choice(f"old URLs from {table.label(old)}{to}")
    return moves


def _refuse_rows_taken_for_a_header(table: Table, old: int, new: int | None) -> None:
    """With no known heading, only a phrase that stands alone is safely no row."""
    if table.header is None or any(map(_is_heading, table.header.cells)):
        return
    for row in (*table.titles, table.header):
        if row.cell(new) or " " not in row.cell(old):
            problem = f"{quoted(row.cell(old))} is neither a URL nor a path that starts with /"
            raise table.error(row, f"{problem}. If this is the header, write old and new in it")


def _read_table(path: str, old_site: str | None) -> Table:
    if is_workbook(path):
        return as_table(read_rows(path, "redirect map"), path, _is_heading)
    text = read_text(path, "redirect map")
    if are_rules(text):
        scheme = parse_seed(old_site).partition(":")[0] if old_site else "https"
        return Table(path, [], None, rule_rows(text, path, scheme))
    return as_table(text_rows(text, path), path, _is_heading)


def moves_of(
    pairs: Mapping[str, str | None] | Iterable[str | tuple[str, str | None]],
    old_site: str | None,
    new_site: str | None,
) -> list[Move]:
    """Make a map from Python values, as `read_map` does from a file."""
    rows = pairs.items() if isinstance(pairs, Mapping) else pairs
    moves = []
    for row in rows:
        old, new = (row, None) if isinstance(row, str) else row
        moves.append(_move(old, new or "", old_site, new_site))
    if not moves:
        raise UsageError("the redirect map has no URLs")
    return moves


def _role(heading: str) -> str | None:
    """Say whether a heading names the `old` URL or the `new` one."""
    words = words_of(heading) if _is_heading(heading) else []
    if _OLD_WORDS.intersection(words) or _TO_BE_MOVED.search(" ".join(words)):
        return "old"
    if _NEW_WORDS.intersection(words) or "to" in words or "redirect" in words:
        return "new"
    return None


def _is_heading(cell: str) -> bool:
    """A slug such as `new-office` has other words too, joined by hyphens."""
    words = set(words_of(cell))
    known = {*_OLD_WORDS, *_NEW_WORDS, *_URL_WORDS, "to", "redirect"}
    is_slug = bool(re.fullmatch(r"[a-z0-9]+(?:[-/][a-z0-9]*)+", cell))
    return words <= known if is_slug else bool(words & known)


def _columns(table: Table) -> tuple[int, int | None]:
    """Choose the columns of old and new URLs: by the header, or else in that order."""
    columns = table.url_columns()
    roles = {at: _role(table.heading(at)) for at in columns}
    for at, heading in enumerate(table.header.cells if table.header else ()):
        # A column that is plainly headed counts with no URL in it, so that its mistakes are told.
        is_plain = (
            len(set(words_of(heading)) - _URL_WORDS) == 1 and "redirect" not in heading.lower()
        )
        if is_plain and _role(heading) and _role(heading) not in roles.values():
            roles[at] = _role(heading)
    columns = sorted(roles)
    new = [at for at in columns if roles[at] == "new"]
    others = [at for at in columns if at not in new]
    old = [at for at in others if roles[at] == "old"] or others
    if len(columns) == 1 and old:
        return old[0], None
    if len(columns) == 1:
        raise UsageError(f"{table.name}: only {table.label(new[0])} holds URLs or paths from /")
    if len(columns) == 2 and (len(old) == 1 or not any(roles.values())):
        return old[0], next(at for at in columns if at != old[0])
    old = [at for at in old if _URL_WORDS.intersection(words_of(table.heading(at)))] or old
    for words in ({"expected"}, _NEW_WORDS):
        new = [at for at in new if words.intersection(words_of(table.heading(at)))] or new
    if len(old) != 1 or len(new) != 1:
        labels = ", ".join(map(table.label, columns))
        problem = f"{len(columns)} columns hold URLs: {labels}"
        raise UsageError(f"{table.name}: {problem}. Head two of them old and new")
    return old[0], new[0]


def _move(old: str, expected: str, old_site: str | None, new_site: str | None) -> Move:
    if not old:
        raise UsageError("the old URL is missing")
    old, expected = (f"/{each}" if _FILE.match(each) else each for each in (old, expected))
    if _is_path(old) and old_site is None:
        raise UsageError(f"{quoted(old)} is a path: give --old-site with the old site's address")
    url = _url(old, old_site)
    if not expected:
        return Move(url, None)
    if _is_path(expected) and new_site is None:
        return Move(url, expected)
    _, mark, fragment = expected.partition("#")
    return Move(url, _url(expected, new_site) + mark + fragment)


def _is_path(text: str) -> bool:
    return text.startswith("/") and not text.startswith("//")


def _url(text: str, site: str | None) -> str:
    if site and _is_path(text):
        text = origin_of(parse_seed(site)) + text
    try:
        if is_url(text):
            return parse_seed(text)
    except UsageError:
        pass
    raise UsageError(f"{quoted(text)} is neither a URL nor a path that starts with /")
