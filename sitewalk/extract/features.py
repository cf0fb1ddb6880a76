"""What the model sees of each block. A feature is a column, with one byte for each block.

Only `opening` knows the words of a language. In training it is blank on a third of the sites, so
that the model carries over to other languages.
After a change here or in blocks.py, run scripts/train_content.py.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import lru_cache, partial
from itertools import accumulate
from math import log2

from turbohtml import Element, Node

from sitewalk.extract.blocks import Layout
from sitewalk.extract.regions import furniture, main_element

Columns = dict[str, bytes]

# What a box is, by its tag (in capitals) or a word of its class, id or role.
_KINDS = {
    "nav": "NAV nav navbar navigation menu breadcrumb breadcrumbs pagination pager",
    "header": "HEADER header banner masthead",
    "footer": "FOOTER footer contentinfo copyright",
    "aside": "ASIDE sidebar complementary aside rail",
    "comments": "comment comments commentlist respond disqus kommentar kommentare",
    "related": "related recommended recommendations popular trending similar teaser relatedposts",
    "share": "share sharing social sharedaddy follow",
    "offer": "newsletter subscribe signup cta promo ad ads advert advertisement sponsor",
    "popup": "DIALOG dialog modal popup cookie cookies consent gdpr drawer overlay",
    "credits": "author byline bio meta date tags",
    "caption": "FIGURE FIGCAPTION caption credit",
    "form": "FORM SELECT BUTTON LABEL filter filters",
    "hidden": "HIDDEN NOSCRIPT hidden sr",
    "article": "ARTICLE",
    "body": "articlebody entry prose rte richtext markdown wysiwyg description",
    "post": "post message reply answer thread topic",
    "product": "product products price",
    "card": "card item tile",
    "list": "LI DL",
    "table": "TABLE",
    "quote": "BLOCKQUOTE",
    "main": "",
    "furniture": "",
    "scored": "",
}
_BITS = {kind: 1 << at for at, kind in enumerate(_KINDS)}
_BIT_OF = {word: _BITS[kind] for kind, words in _KINDS.items() for word in words.split()}
_TAGS = ("p", "li", "h1", "h2", "h3", "h4", "pre", "table", "ul", "div", "td")
_TAG_NUMBERS = {tag: at for at, tag in enumerate(_TAGS, 1)}
_SPECIAL = "[role], [itemprop], [hidden], [aria-hidden], [style*=none]"
_WORD = re.compile("[A-Z]?[a-z]{2,}")
_HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))
_SUMMARY = 'meta[name=description], meta[property="og:description"]'
_STYLES = {"italic": ("em", "i"), "bold": ("strong", "b")}
_LOG = bytes(int(14 * log2(1 + size)) for size in range(4096))
"""A count as one byte, on a logarithmic scale."""
_ENDINGS = {**dict.fromkeys(".。।\"”'’", 4), **dict.fromkeys("!?！？", 3), ":": 2, "…": 1}
_NEIGHBOURS = ("size", "linked", "ending", "heading")


@lru_cache(maxsize=4096)
def _names(tag: str, said: str, is_hidden: bool) -> tuple[frozenset[str], int]:
    names = {tag.upper(), *map(str.lower, _WORD.findall(said))}
    if "articleBody" in said:
        names.add("articlebody")
    if is_hidden:
        names.add("HIDDEN")
    return frozenset(names), sum({_BIT_OF.get(name, 0) for name in names})


def _names_of(element: Element, special: set[Element]) -> tuple[frozenset[str], int]:
    attr = element.attr
    said = f"{attr('class', '')} {attr('id', '')}"[:200]
    if element not in special:
        return _names(element.tag, said, False)
    is_hidden = attr("hidden") is not None or attr("aria-hidden") == "true"
    is_hidden = is_hidden or "display:none" in (attr("style") or "").replace(" ", "")
    return _names(element.tag, f"{said} {attr('role', '')} {attr('itemprop', '')}"[:300], is_hidden)


def _terms(text: str) -> set[str]:
    """Return the starts of a text's longer words, which say what it is about in most languages."""
    return {word[:6] for word in text[:600].lower().split() if len(word) > 4}


def _logs(values: Iterable[int]) -> bytes:
    return bytes([_LOG[each] if each < 4096 else min(int(14 * log2(each)), 255) for each in values])


def _shares(parts: Iterable[float], wholes: Iterable[float]) -> bytes:
    return bytes([int(255 * part / (whole + 1)) for part, whole in zip(parts, wholes, strict=True)])


def _picker(places: Sequence[int]) -> Callable[[bytes], bytes]:
    """Return a function that makes a column for the blocks out of one for their boxes or groups."""
    return partial(_picked, places)


def _picked(places: Sequence[int], column: bytes) -> bytes:
    return bytes([column[place] for place in places])


def _signed(values: Iterable[int]) -> bytes:
    """Return numbers from -128 to 127 as bytes, with 128 for zero. Others are clamped."""
    return bytes([min(max(value + 128, 0), 255) for value in values])


def _distances(start: int, count: int) -> bytes:
    """Return a column that is zero before block `start`, and then grows with the distance."""
    past = count - start
    return bytes(start) + _LOG[1 : past + 1].ljust(past, b"\xff")


def _ending(text: str) -> int:
    if text.endswith("..."):
        return _ENDINGS["…"]
    return _ENDINGS.get(text[-1], 0)


def _start(text: str) -> int:
    return text[0].isdigit() + 2 * text[0].islower() + 3 * text[0].isupper()


def _signs(text: str) -> int:
    """Return the strongest sign of a footer or a byline: a copyright, a bar or a year."""
    if "©" in text:
        return 3
    if "|" in text:
        return 2
    return int(" 20" in text[:60])


def _with_neighbours(columns: Columns, names: Iterable[str]) -> Columns:
    for name in names:
        column = columns[name]
        for step in (1, 2):
            columns[f"{name}-{step}"] = (bytes(step) + column)[:-step]
            columns[f"{name}+{step}"] = (column + bytes(step))[step:]
    return columns


def _landmark(columns: Columns, kind: str) -> int:
    """Return the last block of turbohtml's article, or the first of a kind after its middle."""
    scored = columns["in_scored"]
    if kind == "scored":
        return scored.rfind(1)
    middle = (scored.find(1) + scored.rfind(1)) // 2
    return columns[f"in_{kind}"].find(1, max(0, middle))


class Features:
    """The columns of one page: first from its markup, and then from the first scores."""

    def __init__(self, layout: Layout, head: Element | None) -> None:
        self._blocks = layout.blocks
        self._boxes = layout.boxes
        title = head and head.select_one("title")
        self._title = " ".join(title.text.split()) if title else ""
        kind = head and head.select_one('meta[property="og:type"]')
        self._is_article = bool(kind and kind.attr("content") == "article")
        summary = head and head.select_one(_SUMMARY)
        self._summary = (summary and summary.attr("content")) or ""
        self._terms = [_terms(block.text) for block in self._blocks]
        self._sizes = [len(block.text) for block in self._blocks]
        self._plain = [len(block.text) - block.linked for block in self._blocks]
        self._box_of = [block.box for block in self._blocks]
        self._own = _picker(self._box_of)
        special = set(self._boxes[0].element.select(_SPECIAL))
        described = [(frozenset[str](), 0)]
        described += [_names_of(box.element, special) for box in self._boxes[1:]]
        self.openings = [block.text[:48].lower().split()[:5] for block in self._blocks]
        """For each block: its first words."""
        self.names = [names for names, _ in described]
        """For each box: its tag and the words of its class, id and role."""
        self._kinds = [kinds for _, kinds in described]
        self._tags = [self._boxes[box].element.tag for box in self._box_of]
        self._shapes = self._find_shapes()
        self._find_groups()

    def _find_shapes(self) -> list[int]:
        """Number the blocks so that those with the same names all the way from the body match."""
        numbers: dict[tuple[int, frozenset[str]], int] = {}
        shapes = [0]
        for box, names in zip(self._boxes[1:], self.names[1:], strict=True):
            shapes.append(numbers.setdefault((shapes[box.parent], names), len(numbers) + 1))
        return [shapes[box] for box in self._box_of]

    def _by_shape(self, values: Iterable[int]) -> list[int]:
        """Return, for each block, the sum over all blocks of its shape."""
        sums = Counter[int]()
        for shape, value in zip(self._shapes, values, strict=True):
            sums[shape] += value
        return [sums[shape] for shape in self._shapes]

    def _of_heading(self, column: bytes, default: int) -> bytes:
        """Return, for each block, the value of the nearest heading at or above it."""
        found = bytearray()
        for tag, value in zip(self._tags, column, strict=True):
            if tag in _HEADINGS:
                default = value
            found.append(default)
        return bytes(found)

    def _found_in(self, terms: Set[str]) -> bytes:
        """Return how many of these words each block has, as a share of them."""
        found = [len(own & terms) for own in self._terms]
        return _shares(found, [len(terms)] * len(found))

    def _find_groups(self) -> None:
        """Find the groups: boxes of several blocks, and the outermost of those with the same."""
        boxes = self._boxes
        self._groups = [boxes[0]]
        self._group_of = [0]
        above = [0]
        for box in boxes[1:]:
            parent = boxes[box.parent]
            count = box.end - box.start
            if 1 < count < parent.end - parent.start:
                above.append(self._group_of[box.parent])
                self._group_of.append(len(self._groups))
                self._groups.append(box)
            else:
                self._group_of.append(self._group_of[box.parent])
        self._above = above
        self._group_sizes = self._sums(self._sizes)
        plain = self._sums(self._plain)
        self._group_plain = plain
        large = [0]
        section = [0]
        for at, parent_at in enumerate(above[1:], 1):
            is_large = plain[at] > 0.3 * plain[0]
            large.append(at if is_large else large[parent_at])
            section.append(at if is_large or large[parent_at] == parent_at else section[parent_at])
        first = [self._group_of[box] for box in self._box_of]
        self._first = first
        second = [above[group] for group in first]
        self._levels = {
            "group1": _picker(first),
            "group2": _picker(second),
            "group3": _picker([above[group] for group in second]),
            "large": _picker([large[group] for group in first]),
            "section": _picker([section[group] for group in first]),
        }

    def _sums(self, values: Iterable[float]) -> list[int]:
        before = [0, *accumulate(values)]
        return [int(before[group.end] - before[group.start]) for group in self._groups]

    def _spread(self, of_groups: Columns) -> Columns:
        return {
            f"{level}.{name}": pick(column)
            for level, pick in self._levels.items()
            for name, column in of_groups.items()
        }

    def columns(self, names: Mapping[str, int], words: Mapping[str, int]) -> Columns:
        """Return the first columns. The weights say how much a name or word speaks for content."""
        columns = (
            self._of_text() | self._of_kinds() | self.of_names(names) | self.of_openings(words)
        )
        tags = self._own(bytes([_TAG_NUMBERS.get(box.element.tag, 0) for box in self._boxes]))
        columns |= {
            f"is_{tag}": bytes([each == at for each in tags]) for tag, at in _TAG_NUMBERS.items()
        }
        columns["heading"] = bytes([2 < tag < 7 for tag in tags])
        columns |= self._of_styles() | self._of_shapes()
        columns |= self._of_place(tags) | self._of_groups(tags)
        return _with_neighbours(columns, _NEIGHBOURS)

    def _of_text(self) -> Columns:
        texts = [block.text for block in self._blocks]
        counts = Counter(texts)
        title = self._title
        first = {text: at for at, text in reversed(list(enumerate(texts)))}
        return {
            "size": _logs(self._sizes),
            "linked": _shares([block.linked for block in self._blocks], self._sizes),
            "links": _logs([block.links for block in self._blocks]),
            "ending": bytes(map(_ending, texts)),
            "commas": _logs([text.count(",") for text in texts]),
            "stops": _logs([text.count(". ") for text in texts]),
            "spaces": _shares([text.count(" ") for text in texts], self._sizes),
            "start": bytes(map(_start, texts)),
            "signs": bytes(map(_signs, texts)),
            "page.is_article": bytes([self._is_article]) * len(texts),
            "copies": _logs([counts[text] for text in texts]),
            "is_repeat": bytes([first[text] != at for at, text in enumerate(texts)]),
            "of_title": self._found_in(_terms(title)),
            "of_summary": self._found_in(_terms(self._summary)),
            "in_title": bytes([len(text) > 10 and text in title for text in texts]),
        }

    def _of_styles(self) -> Columns:
        """Say how much of each block is in italics or bold, and whether it has a picture."""
        root = self._boxes[0].element
        columns = {}
        for name, tags in _STYLES.items():
            sizes = Counter[Node | None]()
            for element in root.iter_elements(tags):
                sizes[element.parent] += len(element.text)
            styled = [sizes.get(self._boxes[box].element, 0) for box in self._box_of]
            columns[name] = _shares(map(min, styled, self._sizes), self._sizes)
        return columns

    def _of_shapes(self) -> Columns:
        count = len(self._shapes)
        plain = self._by_shape(self._plain)
        return {
            "shape.share": _shares(plain, self._group_plain[:1] * count),
            "shape.of_best": _shares(plain, [max(plain)] * count),
            "shape.plain": _shares(plain, self._by_shape(self._sizes)),
            "shape.blocks": _logs(self._by_shape([1] * count)),
        }

    def _of_kinds(self) -> Columns:
        """Say what kinds of box each block is in. One that holds most of the page has few kinds."""
        root = self._boxes[0].element
        main = main_element(root)
        marks = dict.fromkeys(furniture(main), _BITS["furniture"])
        for element, kind in ((main, "main"), (root.main_content(), "scored")):
            if element is not None and element != root:
                marks[element] = marks.get(element, 0) | _BITS[kind]
        most = 0.6 * self._group_plain[0]
        plain = self._group_plain
        always = _BITS["article"] | _BITS["body"]
        within = [0]
        depths = [0]
        for at, box in enumerate(self._boxes[1:], 1):
            kinds = self._kinds[at]
            if kinds and box.end - box.start > 1 and plain[self._group_of[at]] > most:
                kinds &= always
            kinds |= marks.get(box.element, 0)
            within.append(within[box.parent] | kinds)
            depths.append(depths[box.parent] + 1)
        columns = {"depth": self._own(_logs(depths))}
        of_blocks = [within[box] for box in self._box_of]
        for kind, bit in _BITS.items():
            columns[f"in_{kind}"] = bytes([kinds & bit > 0 for kinds in of_blocks])
        for kind in ("main", "scored", "article", "body", "comments", "post", "product", "card"):
            held = sum(
                [n for n, is_in in zip(self._plain, columns[f"in_{kind}"], strict=True) if is_in]
            )
            columns[f"page.{kind}"] = _shares([held], plain[:1]) * len(of_blocks)
        for kind in ("scored", "comments", "related", "share"):
            last = _landmark(columns, kind)
            start = last + 1 if last >= 0 else len(of_blocks)
            columns[f"past_{kind}"] = _distances(start, len(of_blocks))
        return columns

    def of_names(self, weights: Mapping[str, int]) -> Columns:
        scores = {names: sum([weights.get(name, 0) for name in names]) for names in set(self.names)}
        own = [scores[names] for names in self.names]
        total = [0]
        worst = [0]
        for box, score in zip(self._boxes[1:], own[1:], strict=True):
            total.append(total[box.parent] + score)
            worst.append(min(score, worst[box.parent]))
        found = {}
        for name, values in (("own_names", own), ("names", total), ("worst_names", worst)):
            found[name] = self._own(_signed(values))
        best = sum([n * v for n, v in zip(self._plain, found["names"], strict=True)])
        mean = best // (self._group_plain[0] + 1)
        found["names_over_mean"] = bytes([(255 + v - mean) >> 1 for v in found["names"]])
        return _with_neighbours(found, ["names"])

    def of_openings(self, weights: Mapping[str, int]) -> Columns:
        sums = [sum(filter(None, map(weights.get, words))) for words in self.openings]
        opening = _signed(sums)
        columns = {"opening": opening, "heading.opening": self._of_heading(opening, 128)}
        return _with_neighbours(columns, ["opening"])

    def _of_place(self, tags: bytes) -> Columns:
        count = len(tags)
        whole = self._group_plain[0] + 1
        before = [0, *accumulate(self._plain)]
        h1 = max(tags.find(_TAG_NUMBERS["h1"]), 0)
        ahead = [*before[5:], *[before[-1]] * 5]
        behind = [*[0] * 4, *before]
        return {
            "place": bytes([255 * at // count for at in range(count)]),
            "text_before": bytes([255 * size // whole for size in before[:-1]]),
            "from_h1": bytes([128 + 127 * (size - before[h1]) // whole for size in before[:-1]]),
            "blocks_past_h1": _distances(h1, count),
            "text_ahead": _logs([ahead[at] - before[at + 1] for at in range(count)]),
            "text_behind": _logs([before[at] - behind[at] for at in range(count)]),
            "page.text": _logs([whole]) * count,
            "page.blocks": _logs([count]) * count,
            "page.plain": _shares([whole - 1], self._group_sizes[:1]) * count,
        }

    def _of_groups(self, tags: bytes) -> Columns:
        sizes = self._group_sizes
        plain = self._group_plain
        groups = self._groups
        counts = [group.end - group.start for group in groups]
        prose = self._sums([size if size > 100 else 0 for size in self._plain])
        # Posts, cards and products are groups that have the same names as others.
        names = {id(box): each for box, each in zip(self._boxes, self.names, strict=True)}
        shapes = [
            (above, names[id(group)]) for above, group in zip(self._above, groups, strict=True)
        ]
        alike = Counter(shapes)
        columns = self._spread(
            {
                "share": _shares(plain, [plain[0]] * len(groups)),
                "plain": _shares(plain, sizes),
                "blocks": _logs(counts),
                "mean": _logs([size // count for size, count in zip(sizes, counts, strict=True)]),
                "prose": _shares(prose, sizes),
                "alike": _logs([alike[shape] for shape in shapes]),
                "has_h1": bytes([tags.find(3, group.start, group.end) >= 0 for group in groups]),
            }
        )
        columns["page.prose"] = _shares(prose[:1], sizes[:1]) * len(tags)
        columns["place_in_group"] = bytes(
            [
                255 * (at - groups[g].start) // max(counts[g] - 1, 1)
                for at, g in enumerate(self._first)
            ]
        )
        return columns

    def context(self, chances: bytes) -> Columns:
        """Return how likely the blocks around each block are to be content, by first scores."""
        sizes = self._sizes
        count = len(chances)
        likely = [size * chance // 255 for size, chance in zip(sizes, chances, strict=True)]
        sums = self._sums(likely)
        columns = self._spread(
            {
                "chance": _shares(sums, self._group_sizes),
                "content": _shares(sums, [sums[0]] * len(sums)),
            }
        )
        good = [0, *accumulate(likely)]
        whole = [0, *accumulate(sizes)]
        for reach in (3, 12):
            # The mean over `reach` blocks, for each place where such a window may end.
            goods, wholes = ([*[0] * reach, *each, *[each[-1]] * reach] for each in (good, whole))
            means = bytes(
                [
                    255 * (goods[at + reach] - goods[at]) // (wholes[at + reach] - wholes[at] + 1)
                    for at in range(count + reach + 1)
                ]
            )
            columns[f"chance_behind{reach}"] = means[:count]
            columns[f"chance_ahead{reach}"] = means[reach + 1 :]
        columns["content_before"] = bytes([255 * size // (good[-1] + 1) for size in good[:-1]])
        columns["page.content"] = _logs(sums[:1]) * count
        columns["page.chance"] = _shares(sums[:1], whole[-1:]) * count
        columns["chance"] = chances
        columns["heading.chance"] = self._of_heading(chances, 128)
        columns |= self._of_likely_shapes(likely) | self._of_topic(chances)
        return _with_neighbours(columns, ["chance"])

    def _of_likely_shapes(self, likely: list[int]) -> Columns:
        """Say how each block's shape scored, and where it stands to the shape that scored best."""
        count = len(likely)
        sums = self._by_shape(likely)
        best = max(sums)
        is_best = bytes([each == best for each in sums])
        return {
            "shape.chance": _shares(sums, self._by_shape(self._sizes)),
            "shape.content": _shares(sums, [sum(likely)] * count),
            "page.best_shape": _shares([best], [sum(likely)]) * count,
            "past_best_shape": _distances(is_best.rfind(1) + 1, count),
            "before_best_shape": _distances(count - is_best.find(1), count)[::-1],
        }

    def _of_topic(self, chances: bytes) -> Columns:
        """Say how many of each block's words the other likely blocks have."""
        counts = Counter[str]()
        for terms, chance in zip(self._terms, chances, strict=True):
            if chance >= 128:
                counts.update(terms)
        once = set(counts)
        twice = {term for term, count in counts.items() if count > 1}
        shared = [
            len(terms & (twice if chance >= 128 else once))
            for terms, chance in zip(self._terms, chances, strict=True)
        ]
        sizes = list(map(len, self._terms))
        of_groups = {"topic": _shares(self._sums(shared), self._sums(sizes))}
        return {"topic": _shares(shared, sizes), **self._spread(of_groups)}
