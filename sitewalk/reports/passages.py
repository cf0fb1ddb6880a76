"""The one passage of a page that a hit quotes, links to and opens at."""

from __future__ import annotations

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from sitewalk.reports import template_lines
from sitewalk.reports.snippets import IN_SIGHT, Span
from sitewalk.store.names import anchor_names, anchors_of, heading_names, outline_of, page_lines_of
from sitewalk.store.words import composed, words
from sitewalk.tasks import Record

LENGTH = 1000
"""The most characters in a passage."""
_LEAD = 300
"""The most characters before its match."""
_NEARBY = 400
_BREAKS = ("\n", ". ", "。", " ")
"""Where a passage may end, the best first."""
_IN_HEADING = 1.25
"""A match at a heading is worth this many elsewhere."""
_TEMPLATE_RUN = 200
"""Characters of the template in a row, at which a page's own text has ended."""
_MOST_HEADINGS = 2000
_MOST_COPIES = 5
"""Lines that read like a heading and are not, as in a table of contents."""
_AFTER_HEADING = re.compile(r" ?(?:[¶#§]|\[[^\[]*\])$")
"""A permalink's sign, or a wiki's `[edit]`."""


class Section(NamedTuple):
    """A heading, and where its line is in the text."""

    start: int
    end: int
    level: int
    heading: str


class TemplateRuns:
    """Where a composed text has its template's lines."""

    def __init__(self, text: str, lines: Container[str]) -> None:
        self._starts: list[int] = []
        self._ends: list[int] = []
        start = 0
        for line in text.split("\n") if lines else ():
            end = start + len(line) + 1
            if line in lines and self._ends[-1:] == [start]:
                self._ends[-1] = end
            elif line in lines:
                self._starts.append(start)
                self._ends.append(end)
            start = end

    def __contains__(self, at: int) -> bool:
        number = bisect_right(self._starts, at)
        return number > 0 and at < self._ends[number - 1]

    def after(self, at: int) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each run that starts after an offset."""
        number = bisect_right(self._starts, at)
        return zip(self._starts[number:], self._ends[number:], strict=True)


class PageText:
    """A page's composed text, with its headings found in it. Every offset is into that text."""

    def __init__(self, record: Record, template: Container[str] = ()) -> None:
        self.text = composed(record.text or "")
        self._template = template
        self._record = record
        outline = [(each.level, composed(each.text)) for each in outline_of(record)]
        outline = outline[:_MOST_HEADINGS]
        lines = _lines_that_read(self.text, {heading for _, heading in outline})
        self._sections = _aligned(outline, lines)
        self._starts = [section.start for section in self._sections]
        self._heading_of_line = {start: text for text in lines for start, _ in lines[text]}
        self._top = next((each.start for each in self._sections if each.level == 1), 0)

    @cached_property
    def _template_runs(self) -> TemplateRuns:
        return TemplateRuns(self.text, self._template)

    def worth_of(self, spans: Sequence[Span], weights: Sequence[float]) -> float:
        """Add the weight of each group that is matched. The template's words count for less."""
        own = {span.group for span in spans if span.start not in self._template_runs}
        groups = sorted({span.group for span in spans})
        return sum(weights[each] * (1 if each in own else template_lines.WEIGHT) for each in groups)

    def before_template(self, at: int, end: int, spans: list[Span]) -> int:
        """Move a passage's end up to where the template takes over, if no term is lost by that."""
        firsts = {span.group: span.start for span in reversed(spans)}
        for start, stop in self._template_runs.after(max([at, *firsts.values()])):
            if start < end and stop - start >= _TEMPLATE_RUN:
                return start
        return end

    def best_match(self, spans: list[Span], weights: Sequence[float]) -> tuple[float, int]:
        """Return the worth and the offset of the match that the most terms follow closely.

        Of equals it is the first, from the page's main heading on.
        """
        spans = [span for span in spans if not self._is_in_contents(span.start)]

        def worth(number: int) -> float:
            start = spans[number].start
            section_end = self._section_end(start)
            total = 0.0
            for width in (IN_SIGHT, _NEARBY):
                stop = bisect_left(spans, (min(start + width, section_end),), number)
                total += self.worth_of(spans[number:stop], weights) / 2
            return total * _IN_HEADING if self._heading_at(start) else total

        if not spans:
            return 0.0, self._top
        best = max(range(len(spans)), key=lambda n: (worth(n), spans[n].start >= self._top))
        return worth(best), spans[best].start

    def outside_contents(self, line: int) -> int:
        """Return the line, or the heading that it only repeats.

        A table of contents may leave out a last word, as `Timeout` does of `Timeout Directive`.
        """
        if self._is_in_contents(line):
            heading = self._heading_of_line[line]
            return next((each.start for each in self._sections if each.heading == heading), line)
        if self._heading_at(line):
            return line
        name = self.text[line:].partition("\n")[0]
        later = self._sections[bisect_right(self._starts, line) :]
        return next((each.start for each in later if each.heading.rpartition(" ")[0] == name), line)

    def passage(self, at: int, *, starts_there: bool) -> tuple[int, int]:
        """Return the start and end of the passage around an offset, in whole lines if they fit."""
        path = self._path(at)
        start = at if starts_there else path[-1].start if path else 0
        if at - start > _LEAD:
            start = at - _LEAD
            start = self.text.find("\n", start, at) + 1 or self.text.find(" ", start, at) + 1 or at
        end = self._section_end(at)
        if end - start > LENGTH:
            end = start + LENGTH
            breaks = (self.text.rfind(each, at + _NEARBY, end + 1) for each in "\n ")
            end = next((found for found in breaks if found > 0), end)
        return start, end

    def passages(self) -> Iterator[tuple[int, int]]:
        """Cut the whole text into passages, which are of like length within a section."""
        start = 0
        while start < len(self.text):
            end = self._section_end(start)
            if end - start > LENGTH:
                share = (end - start) // math.ceil((end - start) / LENGTH)
                low = start + share * 2 // 3
                high = start + min(LENGTH, share * 4 // 3)
                breaks = (self.text.rfind(each, low, high) for each in _BREAKS)
                end = next((found + 1 for found in breaks if found > 0), high)
            if self.text[start:end].strip():
                yield start, end
            start = end

    def in_context(self, start: int, end: int, said: set[str]) -> str:
        """Return a passage under the headings above it, or else under the page's title.

        It lacks the template's lines that are in `said`, which gains its others. A passage that is
        all template stands bare, and so is the same on every page.
        """
        lines = self.text[start:end].strip().split("\n")
        if all(line in self._template for line in lines):
            return "\n".join(lines)
        lines = [line for line in lines if line not in said]
        said.update(line for line in lines if line in self._template)
        above = [each.heading for each in self._path(start) if each.start < start]
        if not self._sections and self._record.title:
            above = [self._record.title]
        return "\n".join([*above, *lines])

    def headings(self, at: int) -> list[str]:
        """Return the headings that an offset is under, the outermost first."""
        return [section.heading for section in self._path(at)]

    def fragment(self, at: int, named: str | None = None) -> str | None:
        """Return the nearest anchor above an offset. `named` is an anchor of the line there.

        The page's main heading needs none. In a PDF, the anchor is the page's number.
        """
        if page_lines := page_lines_of(self._record):
            number = bisect_right(page_lines, self.text.count("\n", 0, at))
            return f"page={number}" if number > 1 else None
        if named and not self._heading_at(at):
            if any(_letters(named) in _slugs(each.heading) for each in self._sections):
                return self.fragment(at)  # it belongs to a heading, and not to this line
            return named
        for section in reversed(self._path(at)):
            if section.level == 1 and section.start == self._top:
                break
            if anchor := self._anchor_of(section) or named:
                return anchor
        return named

    def _anchor_of(self, section: Section) -> str | None:
        """Find a heading's anchor, whose place is not stored, by the page's own links or by name.

        Headings that read the same have their anchors in the same order, as `usage` and `usage-1`.
        """
        anchors = anchors_of(self._record)
        twins = [each for each in self._sections if each.heading == section.heading]
        linked = [
            unquote(link.fragment)
            for link in self._record.link_list()
            if link.url == self._record.url and link.fragment and link.text == section.heading
        ]
        found = [anchor for anchor in dict.fromkeys(linked) if anchor in anchors]
        if len(found) == len(twins):
            return found[twins.index(section)]
        names = _slugs(section.heading)
        if len(twins) > 1:
            found = [each for each in anchors if _letters(each).rstrip("0123456789") in names]
        else:
            found = [each for each in anchors if _letters(each) in names] or [
                each  # `user-content-usage`, but not the function `os.usage`
                for each in anchors
                if "." not in each and not names.isdisjoint(map(_letters, _unprefixed(each)))
            ]
        return found[twins.index(section)] if len(found) == len(twins) else None

    def _path(self, at: int) -> list[Section]:
        path: list[Section] = []
        for section in reversed(self._sections[: bisect_right(self._starts, at)]):
            if not path or section.level < path[0].level:
                path.insert(0, section)
        return path

    def _section_end(self, at: int) -> int:
        """Return where the next heading starts. One with no text runs on into the next."""
        for number in range(bisect_right(self._starts, at), len(self._starts)):
            if not number or self._sections[number - 1].end + 1 < self._starts[number]:
                return self._starts[number]
        return len(self.text)

    def _heading_at(self, at: int) -> bool:
        number = bisect_right(self._starts, at)
        return number > 0 and at < self._sections[number - 1].end

    def _is_in_contents(self, at: int) -> bool:
        """Return whether the line at an offset repeats a heading that is elsewhere."""
        if not self._heading_of_line or self._heading_at(at):
            return False
        return self.text.rfind("\n", 0, at) + 1 in self._heading_of_line


def _letters(text: str) -> str:
    return words(text).replace(" ", "")


def _slugs(heading: str) -> set[str]:
    """Return the letters of an anchor that is made from a heading, with and without its number."""
    bare = _AFTER_HEADING.sub("", heading)
    return set(map(_letters, [heading, bare, heading_names(bare)[0]])) - {""}


def _unprefixed(anchor: str) -> list[str]:
    return [anchor.removeprefix("user-content-"), *anchor_names(anchor)]


def _lines_that_read(text: str, headings: set[str]) -> dict[str, list[tuple[int, int]]]:
    """Return, for each heading, the start and end of every line that has just its words."""
    found = defaultdict(list)
    start = 0
    for line in text.split("\n") if headings else ():
        heading = line
        if line not in headings and line.endswith(("¶", "#", "§", "]")):
            heading = _AFTER_HEADING.sub("", line)
        if heading and heading in headings:
            found[heading].append((start, start + len(line)))
        start += len(line) + 1
    return dict(found)


def _aligned(
    outline: list[tuple[int, str]], lines: dict[str, list[tuple[int, int]]]
) -> list[Section]:
    """Give as many headings as possible a line each, in order: a longest common subsequence.

    It works from the end, and so prefers later lines, since a table of contents comes first.
    """
    # chains[n] is a run of n + 1 sections, as its first and the rest, that starts the latest.
    chains: list[_Chain] = []
    seen = Counter[str]()
    for level, heading in reversed(outline):
        places = lines.get(heading, [])
        last = len(places) - seen[heading]
        seen[heading] += 1
        for start, end in places[max(0, last - _MOST_COPIES) : max(0, last + _MOST_COPIES)]:
            length = bisect_left(chains, -start, key=lambda chain: -chain.first.start)
            rest = chains[length - 1] if length else None
            chains[length : length + 1] = [_Chain(Section(start, end, level, heading), rest)]
    sections = []
    chain = chains[-1] if chains else None
    while chain:
        sections.append(chain.first)
        chain = chain.rest
    return sections


class _Chain(NamedTuple):
    first: Section
    rest: _Chain | None
