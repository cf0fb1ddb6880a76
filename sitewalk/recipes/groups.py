"""The runs of like elements on a page, of which a listing is one."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from statistics import fmean

from turbohtml import Element, Node, Text

from sitewalk.extract.regions import UNSEEN
from sitewalk.recipes.locators import Scope, attribute_of, cells_of, next_element
from sitewalk.recipes.selectors import classes_of, selectors_for, simple_selectors, step_of
from sitewalk.recipes.spots import Page
from sitewalk.recipes.values import kind_of

_NEVER_ROWS = {*UNSEEN, "option", "br", "img", "input", "svg", "path", "b", "i", "em", "strong"}
_MAX_SPAN = 4
_MAX_MEASURED = 24
_MAX_NODES = 400
_ALIKE = 0.4


class Group:
    """Elements at one place in a page's structure, each of which may start a record."""

    def __init__(self, page: Page, rows: list[Element]) -> None:
        self.page = page
        self.rows = rows

    @cached_property
    def span(self) -> int:
        """How many of the elements after each row belong to it, as a `dd` does to its `dt`."""
        starts = set(self.rows)
        tails = [_tail(row, starts) for row in self.rows]
        usual, count = Counter(tails[:-1]).most_common(1)[0]
        if not usual or len(usual) > _MAX_SPAN or count < 0.6 * (len(tails) - 1):
            return 0
        before = (each for each in self.rows[0].previous_siblings if isinstance(each, Element))
        starts_midway = [step_of(each) for each in islice(before, 1)] == [usual[-1]]
        return 0 if starts_midway or tails[-1][:1] != usual[:1] else len(usual)

    def elements(self, row: Element) -> list[Element]:
        """Return the elements that make up the record which starts at a row."""
        following = (each for each in row.next_siblings if isinstance(each, Element))
        found = [row]
        for each in islice(following, self.span):
            if step_of(each) == step_of(row) and each in self.rows:
                break
            found.append(each)
        return found

    def scope(self, row: Element) -> Scope:
        return Scope(self.page.document, row)

    def slots(self, row: Element) -> dict[str, str]:
        """Return a record's texts and images, by their places in it."""
        return {
            f"{n}{place}": value
            for n, element in enumerate(self.elements(row))
            for place, value in islice(_slots(element), _MAX_NODES)
        }

    @cached_property
    def _measured(self) -> list[dict[str, str]]:
        return [self.slots(row) for row in spread(self.rows, _MAX_MEASURED)]

    @cached_property
    def usual_slots(self) -> set[str]:
        counts = Counter(place for slots in self._measured for place in slots)
        return {place for place, n in counts.items() if n >= max(len(self._measured) / 2, 2)}

    @cached_property
    def columns(self) -> list[list[str]]:
        """The values of each usual slot in which the rows differ."""
        columns = (
            [slots[place] for slots in self._measured if place in slots]
            for place in sorted(self.usual_slots)
        )
        return [values for values in columns if len(set(values)) > max(1, len(values) / 8)]

    def is_like(self, row: Element) -> bool:
        """Say whether an element, of any page, has the structure of these rows."""
        shared = self.usual_slots & self.slots(row).keys()
        if len(self.usual_slots) < 3 and _surroundings(row) not in self._surroundings:
            return False
        return len(shared) >= _ALIKE * len(self.usual_slots) and bool(shared)

    @cached_property
    def _surroundings(self) -> set[tuple[str, ...]]:
        return set(map(_surroundings, self.rows))

    def widened(self) -> Group:
        """Return the group of the rows' wrappers that holds the most, and then is named best."""
        groups = [self]
        while True:
            parents = [row.parent for row in groups[-1].rows if isinstance(row.parent, Element)]
            if len(set(parents)) < len(self.rows) or len({each.tag for each in parents}) > 1:
                break
            groups.append(Group(self.page, parents))

        def merit(group: Group) -> tuple[int, float]:
            size = sum(map(len, group._measured))
            return size, max(simple_selectors(group.rows[-1]).values()) - bool(group.span)

        return max(groups, key=merit)

    @cached_property
    def text_size(self) -> float:
        sizes = (sum(len(v) for k, v in each.items() if k[-1] != "@") for each in self._measured)
        return fmean(sizes) * len(self.rows)

    @cached_property
    def urls(self) -> set[str]:
        """All that the rows link to."""
        elements = (element for row in self.rows for element in self.elements(row))
        anchors = (anchor for element in elements for anchor in element.iter_elements("a", True))
        return {attribute_of(anchor, "href", self.page.document) for anchor in anchors}

    @cached_property
    def has_links(self) -> bool:
        """Whether most rows link to a page that no other row does."""
        rows = spread(self.rows, _MAX_MEASURED)
        targets = [
            {
                (anchor.attr("href") or "").partition("#")[0]
                for element in self.elements(row)
                for anchor in element.iter_elements("a", True)
            }
            for row in rows
        ]
        counts = Counter(href for each in targets for href in each if href)
        return sum(any(counts[href] == 1 for href in each) for each in targets) > 0.7 * len(rows)

    @cached_property
    def is_label_table(self) -> bool:
        """Whether the rows are the labelled fields of one record, and not records."""
        if len(self.usual_slots) > 3 or cells_of(self.rows[-1]):
            return False
        firsts = [(row, next(iter(self.slots(row).values()), "")) for row in self.rows[:8]]
        labelled = sum(
            text.endswith(":") or row.tag == "dt" or row.select_one("th, dt") is not None
            for row, text in firsts
        )
        return labelled > len(firsts) / 2 and not self.has_links

    @cached_property
    def _is_menu(self) -> bool:
        """Whether each row is itself a list of links."""
        rows = spread(self.rows, 8)
        lists = [row.select("li > a") for row in rows]
        sizes = (sum(len(link.text.strip()) for link in links) for links in lists if len(links) > 3)
        return sum(sizes) > 0.6 * len(rows) * self.text_size / len(self.rows)

    @cached_property
    def richness(self) -> float:
        """How much one row looks like a record: several regular fields, a link, a price."""
        if not self.columns:
            return 0.0
        regularity = fmean(
            len(self.usual_slots & slots.keys()) / len(self.usual_slots | slots.keys())
            for slots in self._measured
        )
        kinds = {kind_of(values[0]) for values in self.columns}
        length = min(self.text_size / len(self.rows), 200)
        richness = min(len(self.columns), 6) * math.log(2 + length / 4) * regularity
        for applies, factor in (
            (len(self.columns) == 1, 0.3),
            (not self.has_links and not cells_of(self.rows[-1]), 0.4),
            ("money" in kinds, 1.5),
            (any(row.select_one("h2, h3, h4") for row in self.rows[:3]), 1.3),
            (self.is_label_table, 0.2),
            (bool(self.span), 0.8),
            (any(place[-1] == "@" for place in self.usual_slots), 1.3),
            (self.rows[0].closest("details, [class*=accordion]") is not None, 0.4),
            (self._is_menu, 0.3),
            (self.page.is_frame(self.rows[0]), 0.03),
            (self.page.hidden.issuperset(self.rows), 0.1),
        ):
            if applies:
                richness *= factor
        return richness

    @cached_property
    def score(self) -> float:
        if not self.richness:
            return 0.0
        steps = Counter(map(step_of, self.rows))  # the parts of one record have different classes
        return self.richness * math.pow(min(max(steps.values()), 100) - 0.9, 0.7)

    def selector(self, pages: Sequence[Page]) -> str:
        """Return the CSS that gives these rows, the like rows of other pages, and little else."""
        rows = set(self.rows)
        rated = selectors_for(self.rows[len(self.rows) // 2], self.page.doc)
        parent = self.rows[0].parent
        if isinstance(parent, Element):
            own = step_of(self.rows[len(self.rows) // 2])
            above = selectors_for(parent, self.page.doc)
            rated |= {f"{css} > {own}": rate * 0.9 + 0.1 for css, rate in above.items()}
        fits = {}
        for css, rate in rated.items():
            found = set(self.page.doc.select(css))
            strays = sum(0.2 if self.is_like(row) else 1 for row in islice(found - rows, 200))
            fits[css] = 10 * (len(found & rows) - strays) / len(rows) + rate
        finalists = sorted(fits, key=lambda css: -fits[css])[:8]
        return max(finalists, key=lambda css: fits[css] + self._elsewhere(css, pages))

    def _elsewhere(self, css: str, pages: Sequence[Page]) -> float:
        found = [spread(page.doc.select(css), 4) for page in pages if page is not self.page]
        return sum(0.3 if all(map(self.is_like, rows)) else -0.4 for rows in found if rows)


def spread(items: Sequence[Element], count: int) -> list[Element]:
    """Return up to `count` items, from all along the list."""
    return list(items[:: math.ceil(len(items) / count) or 1])


def _surroundings(row: Element) -> tuple[str, ...]:
    return tuple(step_of(each) for each in islice(row.ancestors, 3) if isinstance(each, Element))


def _tail(row: Element, starts: set[Element]) -> tuple[str, ...]:
    steps: list[str] = []
    following = next_element(row)
    while following is not None and following not in starts and len(steps) <= _MAX_SPAN:
        steps.append(step_of(following))
        following = next_element(following)
    return tuple(steps)


def _slots(row: Element) -> Iterator[tuple[str, str]]:
    """Yield each text and image of an element, with its place. Only leaves and cells count."""
    stack: list[tuple[Element, str]] = [(row, "")]
    while stack:
        element, place = stack.pop()
        if element.tag == "img":
            yield f"{place}@", element.attr("data-src") or element.attr("src") or ""
        text = " ".join(node.data.strip() for node in element if type(node) is Text).strip()
        if text:
            yield place, text
        counts: Counter[str] = Counter()
        inner = []
        for child in element:
            if type(child) is Element and child.tag not in UNSEEN and child.tag != "svg":
                step = child.tag if child.tag in ("td", "th") else step_of(child)
                if child.tag in ("td", "th") or (len(child) == 1 and type(child[0]) is Text):
                    counts[step] += 1
                count = counts[step] if child.tag in ("td", "th") else min(counts[step], 3)
                inner.append((child, f"{place}>{step}{count}"))
        stack += reversed(inner)


def groups_of(page: Page) -> list[Group]:
    """Return every run of two or more elements with one tag, or one class, under like parents."""
    if page.groups is None:
        page.groups = _find_groups(page)
    return page.groups


def _find_groups(page: Page) -> list[Group]:
    has_text: set[Node] = set()
    for text in page.texts:
        for ancestor in text.ancestors:
            if ancestor in has_text:
                break
            has_text.add(ancestor)
    numbers: dict[tuple[int, str], int] = {}
    paths: dict[Node | None, int] = {page.body: -1}
    runs: dict[tuple[int, str, str], list[Element]] = {}
    for element in page.body.iter_elements():
        if element not in has_text or element.tag in _NEVER_ROWS or element.parent not in paths:
            continue
        above = paths[element.parent]
        paths[element] = numbers.setdefault((above, step_of(element)), len(numbers))
        if element.tag == "tr" and element.matches("thead > tr, :not(:has(> td))"):
            continue
        for name in ("", *classes_of(element)[:3]):
            runs.setdefault((above, element.tag, name), []).append(element)
    distinct = dict.fromkeys(tuple(rows) for rows in runs.values() if len(rows) > 1)
    return [Group(page, list(rows)) for rows in distinct]
