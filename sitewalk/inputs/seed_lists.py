"""Seed lists: one URL a line, or a table with a column of them."""

from __future__ import annotations

import re

from sitewalk.config.seeds import parse_seed, quoted
from sitewalk.errors import UsageError
from sitewalk.inputs.tables import Row, Table, as_table, is_url, lines_of, read_rows, words_of
from sitewalk.inputs.text import read_text
from sitewalk.logs import log
from sitewalk.standards.bases import is_stand_in, stand_in

_WHOLE_URL = re.compile(r"https?://\S", re.I)
_LOOKS_MISTYPED = re.compile(r"://|^www\b|\w\.\w\w")
_URL_WORDS = {"url", "urls", "uri", "seed", "seeds"}
_PAGE_WORDS = {"address", "link", "links", "loc", "website", "websites", "homepage", "page", "site"}
_HOST_WORDS = {"domain", "domains", "host"}
_SIDE_WORDS = {
    *("logo", "image", "icon", "favicon", "photo", "picture", "thumbnail", "avatar", "email"),
    *("referrer", "referer", "referring", "parent", "canonical", "redirect", "found"),
    *("facebook", "instagram", "linkedin", "twitter", "youtube"),
}
"""These head URLs that say something about a page, and are not the page."""


def read_seed_list(path: str, column: str | None = None) -> list[str]:
    """Read the seeds in a file. `column` is the heading of theirs, or its number."""
    if _WHOLE_URL.match(path):
        raise UsageError("--seeds takes a file of URLs: give a URL itself as an argument")
    if path.lower().endswith("llms.txt"):
        return _links_in(path)
    return seeds_in(read_rows(path, "seed list", has_columns=bool(column)), path, column)


def _links_in(path: str) -> list[str]:
    """Read the whole URLs that a Markdown file links to."""
    from sitewalk.extract.commonmark import LIMITS, is_past_the_limits, to_html
    from sitewalk.extract.document import extract_links

    text = read_text(path, "seed list")
    if is_past_the_limits(text):
        raise UsageError(f"the seed list {path} is Markdown of more than {LIMITS}")
    links = extract_links(to_html(text), stand_in(1))
    if relative := next((x for x in links if is_stand_in(x.url) and x.url != stand_in(1)), None):
        problem = "a relative link leads nowhere in a saved copy: crawl the file at its URL"
        raise UsageError(f"{path}, line {relative.line}: {problem}")
    seeds = [link.url for link in links if not is_stand_in(link.url)]
    if not seeds:
        raise UsageError(f"the seed list {path} has no URLs")
    return seeds


def seeds_in(rows: list[Row], name: str, column: str | None = None) -> list[str]:
    table = as_table(rows, name, lambda heading: _rank(heading) > 1)
    if not table.rows:
        for row in rows:
            _refuse_a_mistyped_url(table, row, 0)
        raise UsageError(f"the seed list {name} has no URLs")
    chosen = _named_column(table, column) if column else _best_column(table)
    for row in filter(None, (*table.titles, table.header)):
        _refuse_a_mistyped_url(table, row, chosen)
    seeds = []
    empty = []
    for row in table.rows:
        table.check_shape(row, chosen)
        if row.cell(chosen):
            seeds.append(_seed(table, row, chosen))
        else:
            empty.append(row)
    if not seeds:
        raise UsageError(f"the seed list {name} has no URLs in {table.label(chosen)}")
    if table.header or any(len(row.cells) > 1 for row in table.rows):
        table.log_choice(table.label(chosen))
    if empty:
        log.warning("%s: %s is empty on %s", name, table.label(chosen), lines_of(empty))
    return seeds


def _seed(table: Table, row: Row, column: int) -> str:
    cell = re.split(r"\s#", row.cell(column))[0]
    try:
        if not (is_url(cell) or "://" in cell):
            raise UsageError(f"{quoted(cell)} is not a URL")
        return parse_seed(cell, route=True)
    except UsageError as error:
        raise table.error(row, error) from None


def _refuse_a_mistyped_url(table: Table, row: Row, column: int) -> None:
    """Keep a first URL that has a mistake from being passed over as a header."""
    words = row.cell(column).split()
    if words and _LOOKS_MISTYPED.search(words[0]):
        _seed(table, row, column)


def _named_column(table: Table, name: str) -> int:
    headings = table.header.cells if table.header else []
    for column, heading in enumerate(headings):
        if heading.casefold() == name.strip().casefold():
            return column
    if name.isdecimal() and int(name) > 0:
        return int(name) - 1
    known = ", ".join(map(quoted, headings)) or "none, so give its number"
    raise UsageError(f"{table.name} has no column {quoted(name)}. Its headings: {known}")


def _best_column(table: Table) -> int:
    """Choose among the columns of URLs by their headings, and then by having whole URLs."""

    def merit(column: int) -> tuple[int, bool]:
        is_whole = any(_WHOLE_URL.match(row.cell(column)) for row in table.rows)
        return _rank(table.heading(column)), is_whole

    width = len(table.header.cells) if table.header else 0
    headed = [at for at in range(width) if words_of(table.heading(at)) in (["url"], ["website"])]
    merits = {column: merit(column) for column in sorted({*table.url_columns(), *headed})}
    top = max(merits.values())
    best = [column for column in merits if merits[column] == top]
    if len(best) > 1:
        labels = " and ".join(map(table.label, best))
        raise UsageError(f"{table.name}: {labels} hold URLs. Say which to crawl with --column")
    return best[0]


def _rank(heading: str) -> int:
    """Say how well a heading names the pages to crawl. One with no known word has 1."""
    words = set(words_of(heading))
    if words & _SIDE_WORDS:
        return 0
    if not words & (_URL_WORDS | _PAGE_WORDS | _HOST_WORDS):
        return 1
    if words <= _URL_WORDS:
        return 5
    if words <= _URL_WORDS | _PAGE_WORDS:
        return 4
    return 3 if words <= _HOST_WORDS else 2
