"""From the lines on a PDF's pages to HTML with headings, paragraphs, lists, code and links."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from itertools import pairwise

# PDFium puts U+FFFE where a hyphen broke a word at the end of a line.
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\ufffe\uffff]")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_BULLET = re.compile(r"[•◦▪●‣\uf0b7] *")
_NUMBERED = re.compile(r"\d{1,2}[.)] ")
_LEADERS = re.compile(r"(?: ?\.){6,}")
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

    def __post_init__(self) -> None:
        self.text = _clean(self.text)


@dataclass
class Sheet:
    """One page of a PDF."""

    lines: list[Line]
    links: list[tuple[str, str]]
    bookmarks: list[tuple[int, str]] = field(default_factory=list)
    is_picture: bool = False
    is_stamped: bool = False
    """A picture fills most of it, and its text is as short as a scanner's mark."""


def to_html(sheets: list[Sheet], title: str) -> str:
    for sheet in sheets:
        sheet.lines = [line for line in sheet.lines if line.text]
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
    if not sum(map(_mark_bookmarked, sheets)):
        _mark_large(sheets, size)
    parts = [f"<title>{escape(title)}</title><main>"]
    for number, sheet in enumerate(sheets, 1):
        parts.append(f'<section id="page={number}">{_page(sheet, step / (size or 1))}</section>')
    return "\n".join(parts).replace("<main>\n", "<main>", 1)


def _clean(text: str) -> str:
    return " ".join(_LEADERS.sub(" … ", _UNPRINTABLE.sub("", text)).translate(_LIGATURES).split())


def _drop_running_lines(sheets: list[Sheet], size: float, step: float) -> None:
    """Drop page numbers, headers and footers: set apart at an edge, the same on three pages."""
    found: dict[tuple[str, int], list[tuple[Sheet, Line]]] = {}
    for sheet in sheets:
        if len(sheet.lines) > 5:
            ordered = sorted(sheet.lines, key=lambda line: line.top)
            for line, inner in (ordered[:2], ordered[:-3:-1]):
                if abs(line.top - inner.top) > 1.5 * step and line.size < 1.15 * size:
                    words = re.sub(r"^\d+\b|\b\d+(?: of \d+)?$|^[ivx]+$", "", line.text)
                    found.setdefault((words, round(line.top)), []).append((sheet, line))
    for places in found.values():
        if len(places) >= 3:
            for sheet, line in places:
                sheet.lines.remove(line)


def _largest_text(sheets: list[Sheet]) -> str:
    lines = next((sheet.lines for sheet in sheets if sheet.lines), [])
    if not lines:
        return ""
    first = max(range(len(lines)), key=lambda at: lines[at].least_size)
    run = [lines[first]]
    if any(line.size < run[0].size for line in lines):
        run += [line for line in lines[first + 1 : first + 2] if line.size == run[0].size]
    return " ".join(line.text for line in run)[:200]


def _key(text: str) -> str:
    return re.sub(r"\W", "", _NUMBERING.sub("", _clean(text).lower()))


def _mark_bookmarked(sheet: Sheet) -> int:
    """Mark the lines that bookmarks name as headings, and return how many were found."""
    count = 0
    keys = [_key(line.text) for line in sheet.lines] if sheet.bookmarks else []
    for level, title in sheet.bookmarks:
        wanted = _key(title)
        runs = [
            sheet.lines[at : at + length]
            for at, key in enumerate(keys)
            if key and wanted.startswith(key) and not sheet.lines[at].level
            for length in (1, 2, 3)
            if "".join(keys[at : at + length]) == wanted
        ]
        if runs:
            count += 1
            for line in max(runs, key=lambda run: run[0].size):
                line.level = min(level, 6)
    return count


def _mark_large(sheets: list[Sheet], size: float) -> None:
    lines = (line for sheet in sheets for line in sheet.lines)
    large = [line for line in lines if line.least_size > 1.15 * size and 2 < len(line.text) < 120]
    ranks = sorted({round(line.size) for line in large}, reverse=True)
    for line in large:
        line.level = min(ranks.index(round(line.size)) + 1, 6)


def _paragraphs(lines: list[Line], spacing: float) -> Iterator[list[Line]]:
    widest = max((len(line.text) for line in lines if line.top == line.bottom), default=0)
    start = 0
    for at, (above, line) in enumerate(pairwise(lines), 1):
        drop = above.bottom - line.top
        step = spacing * max(line.size, above.size)
        if above.level or line.level:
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
