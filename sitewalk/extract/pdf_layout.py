"""From the lines of a PDF to HTML with headings, paragraphs, lists, code, tables and links."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from itertools import islice, pairwise

BREAK = "\ufffe"
"""What PDFium puts for a hyphen at the end of a line. It joins the next line on."""

_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\uffff]")
_BROKEN_WORD = re.compile(rf"(?<!\w)(\w*){BREAK}(?=(\w*))")
_COMPOUND = re.compile(r"(?<!\w)(?=(\w++-\w+))")
_PAGE_NUMBER = re.compile(r"\b\d{1,6}\b|(?:^| )[ivxlc]+$|^[ivxlc]+ ")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_BULLET = re.compile(r"[•◦▪●‣\uf0b7] *")
_NUMBERED = re.compile(r"\d{1,2}[.)] ")
LEADERS = re.compile(r"(?: ?\.){6,}")
_NUMBERING = re.compile(r"^(?:(?:chapter|appendix|part) )?(?:[\d.]+|[a-z][\d.]*|[ivx]+\.?) ")
_NO_TITLE = re.compile(r"(?i)untitled.*|unknown|microsoft \w+ - .*|.*\.(?:docx?|dvi|pdf|indd|tex)|")


@dataclass
class Line:
    """A line of text. Places are in points, from the bottom left of the page."""

    text: str
    left: float
    top: float
    bottom: float
    """Lower than `top` where a broken word joined two lines."""
    size: float
    least_size: float
    is_code: bool
    level: int = 0
    """Of a heading."""
    rows: list[list[str]] = field(default_factory=list)
    """The cells, if this stands for a whole table."""


@dataclass
class Sheet:
    """One page of a PDF."""

    lines: list[Line]
    links: list[tuple[str, str]]
    is_damaged: bool = False
    is_picture: bool = False
    is_stamped: bool = False
    """A picture fills most of it, and its text is as short as a scanner's mark."""


def to_html(sheets: list[Sheet], title: str) -> str:
    _clean_lines(sheets)
    sizes = Counter[float]()
    steps = Counter[int]()
    for sheet in sheets:
        for line in sheet.lines:
            sizes[line.size] += len(line.text)
        pairs = (pair for pair in pairwise(sheet.lines) if pair[0].text[-1] not in ".:")
        steps.update(round(a.bottom - b.top) for a, b in pairs if len(a.text) > 50)
    size = max(sizes, key=sizes.__getitem__, default=10)
    step = max((s for s in steps if 0 < s < 2.5 * size), key=steps.__getitem__, default=1.2 * size)
    _drop_running_lines(sheets, size, step)
    title = _clean(title)
    if _NO_TITLE.fullmatch(title):
        title = _largest_text(sheets)
    if not any(line.level for sheet in sheets for line in sheet.lines):
        _mark_large(sheets, size)
    parts = [f"<title>{escape(title)}</title><main>"]
    for number, sheet in enumerate(sheets, 1):
        parts.append(f'<section id="page={number}">{_page(sheet, step / (size or 1))}</section>')
    return "\n".join(parts).replace("<main>\n", "<main>", 1)


def _clean(text: str) -> str:
    text = _UNPRINTABLE.sub("", text).replace(BREAK, "")
    return " ".join(LEADERS.sub(" … ", text).translate(_LIGATURES).split())


def _clean_lines(sheets: list[Sheet]) -> None:
    """Tidy all text. A broken word keeps its hyphen if it has one elsewhere, or in a name."""
    lines = [line for sheet in sheets for line in sheet.lines]
    hyphenated = (line.text.lower() for line in lines if "-" in line.text)
    compounds = {word for text in hyphenated for word in _COMPOUND.findall(text)}

    def join(match: re.Match[str]) -> str:
        start, end = match.groups()
        is_name = start[-1:].islower() and end[:1].isupper()
        if is_name or not end[:1].isalpha() or f"{start}-{end}".lower() in compounds:
            return f"{start}-"
        return start

    def mended(text: str) -> str:
        return _clean(_BROKEN_WORD.sub(join, text) if BREAK in text else text)

    for line in lines:
        line.text = mended(line.text)
        line.rows = [list(map(mended, row)) for row in line.rows]
    for sheet in sheets:
        sheet.lines = [line for line in sheet.lines if line.text]


def _drop_running_lines(sheets: list[Sheet], size: float, step: float) -> None:
    """Drop page numbers, headers and footers: set apart at an edge, the same on three pages."""
    found: dict[tuple[str, int], list[tuple[Sheet, Line]]] = {}
    for number, sheet in enumerate(sheets):
        for line in _set_apart(sheet.lines, 1.5 * step):
            if line.size < 1.15 * size:
                for words in _readings(line.text, number):
                    found.setdefault((words, round(line.top)), []).append((sheet, line))
    full = {id(each) for each in sheets if sum(len(line.rows) or 1 for line in each.lines) > 5}
    running = [places for places in found.values() if sum(id(s) in full for s, _ in places) >= 3]
    for places in running:
        for sheet, line in places:
            sheet.lines = [each for each in sheet.lines if each is not line]


def _set_apart(lines: list[Line], gap: float) -> Iterator[Line]:
    """Yield the lines at the top and at the bottom of a page, if a gap parts them from the rest."""
    if not lines:
        return
    for edge in {pick(line.top for line in lines) for pick in (min, max)}:
        near = [line for line in lines if abs(line.top - edge) <= gap]
        if all(abs(line.top - edge) < 2 and not line.rows for line in near):
            yield from near


def _readings(text: str, page: int) -> set[str]:
    """Return a line as it is, and with each number taken for the page's, which counts up."""
    found = {text}
    for match in islice(_PAGE_NUMBER.finditer(text), 10):
        offset = int(match[0]) - page if match[0].isdigit() else "roman"
        found.add(f"{text[: match.start()]}<{offset}>{text[match.end() :]}")
    return found


def _largest_text(sheets: list[Sheet]) -> str:
    lines = next((sheet.lines for sheet in sheets if sheet.lines), [])
    lines = [line for line in lines if not line.rows]
    if not lines:
        return ""
    first = max(range(len(lines)), key=lambda at: lines[at].least_size)
    run = [lines[first]]
    if any(line.size < run[0].size for line in lines):
        run += [line for line in lines[first + 1 : first + 2] if line.size == run[0].size]
    return " ".join(line.text for line in run)[:200]


def _key(text: str) -> str:
    return re.sub(r"\W", "", _NUMBERING.sub("", _clean(text).lower()))


def mark_bookmarked(lines: list[Line], bookmarks: list[tuple[int, str]]) -> None:
    """Mark as headings the lines of a page that its bookmarks name."""
    keys = [_key(line.text) for line in lines] if bookmarks else []
    for level, title in bookmarks:
        wanted = _key(title)
        runs = [
            lines[at : at + length]
            for at, key in enumerate(keys)
            if key and wanted.startswith(key) and not lines[at].level
            for length in (1, 2, 3)
            if "".join(keys[at : at + length]) == wanted
        ]
        if runs:
            for line in max(runs, key=lambda run: run[0].size):
                line.level = min(level, 6)


def _mark_large(sheets: list[Sheet], size: float) -> None:
    lines = (line for sheet in sheets for line in sheet.lines if not line.rows)
    large = [line for line in lines if line.least_size > 1.15 * size and 2 < len(line.text) < 120]
    ranks = sorted({round(line.size) for line in large}, reverse=True)
    for line in large:
        line.level = min(ranks.index(round(line.size)) + 1, 6)


def _paragraphs(lines: list[Line], spacing: float) -> Iterator[list[Line]]:
    single = (line for line in lines if line.top == line.bottom and not line.rows)
    widest = max((len(line.text) for line in single), default=0)
    start = 0
    for at, (above, line) in enumerate(pairwise(lines), 1):
        drop = above.bottom - line.top
        step = spacing * max(line.size, above.size)
        if above.rows or line.rows:
            is_new = True
        elif above.level or line.level:
            is_new = above.level != line.level or drop > 1.3 * step
        elif above.is_code and line.is_code and lines[start].is_code:
            is_new = False
        else:
            is_new = _starts_paragraph(above, line, step, widest)
        if is_new:
            yield lines[start:at]
            start = at
    if lines:
        yield lines[start:]


def _starts_paragraph(above: Line, line: Line, step: float, widest: int) -> bool:
    drop = above.bottom - line.top
    if drop > 1.25 * step or " … " in above.text:
        return True
    if _BULLET.match(line.text) or _NUMBERED.match(line.text):
        return True
    if len(above.text) >= 0.7 * widest:
        return False
    starts_column = drop < -step
    ends_sentence = above.text[-1] in ".:!?" and not line.text[0].islower()
    return starts_column or ends_sentence or above.is_code != line.is_code


def _page(sheet: Sheet, spacing: float) -> str:
    """Return a page's HTML on one line, so that a link's line is its page in the PDF."""
    links = [(escape(_UNPRINTABLE.sub("", url).strip()), _clean(text)) for url, text in sheet.links]
    parts = []
    for lines in _paragraphs(sheet.lines, spacing):
        if lines[0].rows:
            parts.append(_table(lines[0].rows, links))
            continue
        if not lines[0].level and all(line.is_code for line in lines):
            parts.append(f"<pre>{_code(lines)}</pre>")
            continue
        text = " ".join(line.text for line in lines)
        if lines[0].level:
            parts.append(f"<h{lines[0].level}>{_linked(text, links)}</h{lines[0].level}>")
        elif bullet := _BULLET.match(text):
            parts.append(f"<ul><li>{_linked(text[bullet.end() :], links)}</li></ul>")
        else:
            parts.append(f"<p>{_linked(text, links)}</p>")
    parts += [f'<a href="{url}"></a>' for url, _ in links]
    return "".join(parts).replace("</ul><ul>", "").replace("\n", "").replace("\r", "")


def _table(rows: list[list[str]], links: list[tuple[str, str]]) -> str:
    parts = []
    for number, row in enumerate(rows):
        tag = "td" if number else "th"
        cells = "".join(f"<{tag}>{_linked(cell, links)}</{tag}>" for cell in row)
        parts.append(f"<tr>{cells}</tr>")
    return f"<table>{''.join(parts)}</table>"


def _code(lines: list[Line]) -> str:
    margin = min(line.left for line in lines)
    indents = (round(min((line.left - margin) / (0.6 * line.size or 1), 80)) for line in lines)
    return "<br>".join(" " * n + escape(line.text) for n, line in zip(indents, lines, strict=True))


def _linked(text: str, links: list[tuple[str, str]]) -> str:
    """Return text as HTML with its links, which are taken off the list."""
    parts = []
    for link in links[:50]:
        url, words = link
        if len(words) > 2 and words in text:
            before, _, text = text.partition(words)
            parts += [escape(before), f'<a href="{url}">{escape(words)}</a>']
            links.remove(link)
    return "".join([*parts, escape(text)])
