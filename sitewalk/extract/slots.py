"""A page's text by the slot of its template that holds it, so that pages can be compared later.

A slot is a box that the template names, such as `div.comment-body`. Paragraphs, lists and unnamed
sections are what authors write, so they belong to the slot around them. boilerplate.py compares.
"""

from __future__ import annotations

import copy
import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate
from typing import Literal, NamedTuple
from urllib.parse import urlsplit
from zlib import crc32

from msgspec import Struct
from turbohtml import Element

from sitewalk.extract.blocks import Block, Layout
from sitewalk.extract.markdown import to_markdown
from sitewalk.extract.markup import Markup
from sitewalk.extract.money import has_money
from sitewalk.extract.regions import furniture
from sitewalk.extract.resolver import Resolver
from sitewalk.extract.shop_words import IN_STOCK, OUT_OF_STOCK
from sitewalk.extract.template import signature

Role = Literal["prose", "fixed", "box", "label", "heading", "links"]
"""`fixed` is a note, code, or a box amid prose: content, however often it repeats."""

_HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))
_PROSE = frozenset(
    ("p", "ul", "ol", "li", "dl", "dt", "dd", "pre", "blockquote", "table", "figure", "figcaption")
)
_WRAPPERS = frozenset(("section", "details", "summary", "tbody", "tr", "td", "th", "span", "a"))
_NOTES = (
    ".admonition, .theme-admonition, .markdown-alert, .callout, .starlight-aside, .note, "
    "[role=note], [role=doc-notice], [role=doc-tip]"
)
_NOTE_NAME = re.compile(
    "(?<![a-z])(?:note|tip|hint|warning|caution|important|danger|alert|info|deprecated)(?![a-z])",
    re.I,
)
_INTERFACE = "form, button, select, label, nav, aside, noscript, [aria-hidden=true]"
_INTERFACE_NAME = re.compile(
    "(?<![a-z])(?:modal|dialog|popup|dropdown|menu|tooltip|cookies?|consent|sidebar|widget|related"
    "|share|newsletter|promo|ads?)(?![a-z])",
    re.I,
)
_CREDIT_NAME = re.compile(r"(?:meta|metadata|date|author|byline|name)(?![\w-])", re.I)
_POST_NAME = re.compile(
    r"(?:comment|reply|answer|review|post|message)(?:[-_]*(?:body|text|content))?(?![\w-])", re.I
)
_SLOT_DEPTH = 3
"""Named boxes. Those further out differ between pages that have the same slot."""
_MAX_NOTE_DEPTH = 8
_MAX_OTHERS = 300
_STOPS = tuple(".!?。！？।")
_MAX_LABEL = 40
_LONG = 150
"""Characters of a paragraph that says more than an interface does."""
_DATA = frozenset(("table", "tr", "td", "dl", "dd"))
_LABELLED = re.compile(rf"[^:：]{{1,{_MAX_LABEL}}}(?:: |：)\S.{{0,{_LONG}}}")
_SERIAL = re.compile(r"[-_]*\d.*")
_WORD = re.compile(r"\w+")
_NOT_LETTERS = re.compile(r"[\W_]+")
_NOT_TEXT = re.compile(
    r"!\[[^]\n]{0,500}\](?=\()|(?<=\])\((?:\\.|[^\s()\\]|\([^\s()]*\))*(?: \"[^\"\n]*\")?\)"
)
_LINE_MARKS = re.compile(r"^(?:[ >]|[-+*] |\d+[.)] )*(?:(?:```|~~~).*|\[[ x]\])?")
_LOOKAHEAD = 2000
"""Letters that Markdown may have between two blocks, such as the `alt` of a picture."""


class Entry(Struct, array_like=True, omit_defaults=True, gc=False):
    """A run of blocks in one slot."""

    slot: int
    wording: int
    """A hash of its text."""
    size: int
    role: Role
    frame: int = 0
    """The innermost of the page's frames that is around it."""
    reach: int = 0
    """How many of the next entries a heading or label stands for."""
    start: int = 0
    end: int = 0
    """Its lines in the page's Markdown. There are none if it was left out, or shares a line."""
    left_out: str | None = None
    """Its Markdown, if it is not in the page's."""
    is_fact: bool = False
    """It states a value, which is true of this page however many others have the same."""

    @property
    def key(self) -> int:
        """The same for the same text in the same slot."""
        return self.slot ^ self.wording


class Slots(Struct, array_like=True, gc=False):
    """What a page holds."""

    template: str
    """Its signature."""
    frames: list[int]
    """The slots that hold most of its content. They tell kinds of page in one template apart."""
    entries: list[Entry]
    """What is or might be content, in page order."""
    others: list[int]
    """The keys of the rest, such as menus and forms, which another page may have kept."""


class _Names(NamedTuple):
    """What a box's tag, class and id say."""

    slot: str = ""
    is_interface: bool = False
    is_note: bool = False
    is_post: bool = False


@dataclass
class _Run:
    holder: int
    """The box that is its slot."""
    role: Role
    is_kept: bool
    first: int
    blocks: list[Block] = field(default_factory=list)


def slots_of(layout: Layout, kept: Sequence[bool], markdown: str, page: Markup) -> Slots:
    """Describe a page's blocks. `markdown` is that of the kept ones."""
    boxes = _Boxes(layout, kept)
    address = _Address(page.url)
    found = Slots(signature(page), list(boxes.frames.values()), [], [])
    runs = boxes.runs()
    firsts = [run.first for run in runs if boxes.might_be_content(run)]
    lines = _Lines(markdown)
    is_product = any(_is_offer(block.text) for run in runs if run.is_kept for block in run.blocks)
    for at, run in enumerate(runs):
        text = " ".join([block.text for block in run.blocks])
        wording = address.removed(text)
        slot = boxes.slot(run.holder)
        entry = Entry(slot, _hash(wording), len(text), run.role)
        if not boxes.might_be_content(run):
            found.others.append(entry.key)
            continue
        found.entries.append(entry)
        entry.frame = boxes.frame_around(run)
        entry.reach = bisect_right(firsts, boxes.last_under(run)) - len(found.entries)
        if run.is_kept:
            entry.start, entry.end = lines.take(run.blocks)
            if run.role not in ("links", "heading") and wording == text:
                entry.is_fact = is_product or boxes.is_value(run, runs[at - 1] if at else None)
        else:
            entry.start = entry.end = lines.next
            entry.left_out = _markdown_of(run.blocks, page.resolver)
    found.others = list(dict.fromkeys(found.others))[:_MAX_OTHERS]
    return found


class _Boxes:
    """What each box of a layout is to the page's template."""

    def __init__(self, layout: Layout, kept: Sequence[bool]) -> None:
        self._blocks = layout.blocks
        self._boxes = layout.boxes
        self._kept = kept
        root = layout.boxes[0].element
        self._notes = set(root.select(_NOTES))
        interface = {*root.select(_INTERFACE), *furniture(root)}
        sizes = [len(block.text) * keep for block, keep in zip(self._blocks, kept, strict=True)]
        kept_before = [0, *accumulate(sizes)]
        usual = self._usual_classes()
        self.frames: dict[int, int] = {}
        """By box: the slots that hold most of the kept text."""
        self._holder = [0]
        self._paths: list[tuple[str, ...]] = [()]
        self._names = [_Names()]
        self._is_interface = [False]
        for at, box in enumerate(self._boxes[1:], 1):
            element = box.element
            names = _names_of(element.tag, element.attr("class") or "", element.attr("id") or "")
            self._names.append(names)
            path = self._paths[box.parent]
            is_slot = _is_slot(element, usual.get(box.parent))
            self._holder.append(at if is_slot else self._holder[box.parent])
            self._paths.append((names.slot, *path[: _SLOT_DEPTH - 1]) if is_slot else path)
            content = kept_before[box.end] - kept_before[box.start]
            if is_slot and 2 * content > kept_before[-1]:
                self.frames[at] = self.slot(at)
            is_interface = not content and (names.is_interface or element in interface)
            self._is_interface.append(is_interface or self._is_interface[box.parent])
        self._prose: dict[int, list[int]] = {}
        """By slot: its kept paragraphs."""
        for at, block in enumerate(self._blocks):
            holder = self._holder[block.box]
            if kept[at] and holder != block.box and self._tag(block) == "p":
                self._prose.setdefault(holder, []).append(at)

    def _usual_classes(self) -> dict[int, str]:
        """Return, by parent, the class of its longest paragraph: a style, and no slot's name."""
        usual = {}
        for block in sorted(self._blocks, key=lambda block: len(block.text)):
            box = self._boxes[block.box]
            if box.element.tag == "p":
                usual[box.parent] = box.element.attr("class") or ""
        return usual

    def _tag(self, block: Block) -> str:
        return self._boxes[block.box].element.tag

    def frame_around(self, run: _Run) -> int:
        at = run.holder
        while at:
            box = self._boxes[at]
            at = box.parent
            if at in self.frames and self._boxes[at].end - self._boxes[at].start > len(run.blocks):
                return self.frames[at]
        return 0

    def slot(self, holder: int) -> int:
        """Return a hash of a slot's name, and those of the slots around it."""
        return _hash(" ".join(self._paths[holder]))

    def runs(self) -> list[_Run]:
        runs: list[_Run] = []
        for at, block in enumerate(self._blocks):
            run = _Run(self._holder[block.box], self._role(at), self._kept[at], at)
            if not (runs and _continues(runs[-1], run)):
                runs.append(run)
            runs[-1].blocks.append(block)
        return runs

    def might_be_content(self, run: _Run) -> bool:
        if run.is_kept:
            return True
        if not run.holder or any(self._is_interface[block.box] for block in run.blocks):
            return False
        return run.role != "links" or run.holder in self._prose

    def is_value(self, run: _Run, before: _Run | None) -> bool:
        """Say whether a run has a table, a definition, or a few words under a label."""
        if run.role != "prose" and before and before.is_kept and before.role == "label":
            return not _names_a_field(run.blocks[0])
        return any(
            self._tag(block) in _DATA or _LABELLED.fullmatch(block.text) for block in run.blocks
        )

    def _role(self, at: int) -> Role:
        block = self._blocks[at]
        tag = self._tag(block)
        holder = self._holder[block.box]
        if tag in _HEADINGS:
            return "heading"
        if tag == "pre" or self._is_in_prose(at):
            return "fixed"
        if 2 * block.linked > len(block.text):
            return "links"
        if self._names[holder].is_post:
            return "prose"
        if self._is_label(at):
            return "label"
        is_prose = tag in _PROSE or len(block.text) > _LONG or block.text.endswith(_STOPS)
        return "prose" if is_prose else "box"

    def _is_in_prose(self, at: int) -> bool:
        """Say whether a block is a note, or in a box that an author put between paragraphs."""
        holder = self._holder[self._blocks[at].box]
        is_named_note = False
        for _ in range(_MAX_NOTE_DEPTH):
            if not holder:
                break
            box = self._boxes[holder]
            if box.element in self._notes:
                return True
            is_named_note = is_named_note or self._names[holder].is_note
            holder = self._holder[box.parent]
            paragraphs = self._prose.get(holder)
            if paragraphs and (is_named_note or paragraphs[0] < at < paragraphs[-1]):
                return self._kept[at]
        return False

    def _is_label(self, at: int) -> bool:
        """Say whether a block is a few words before a short value, as `Weight` is before `2 kg`."""
        block = self._blocks[at]
        if block.linked or len(block.text) > _MAX_LABEL or block.text.endswith(_STOPS):
            return False
        if at + 1 == len(self._blocks) or self._tag(block) in ("table", "li", "dd", "blockquote"):
            return False
        value = self._blocks[at + 1]
        if len(value.text) > _LONG or self._tag(value) in _HEADINGS:
            return False
        is_same_slot = self._holder[value.box] == self._holder[block.box]
        return not is_same_slot and self._group_of(block) == self._group_of(value)

    def _group_of(self, block: Block) -> int:
        """Return the smallest box that holds this block and another."""
        box = block.box
        while box and self._boxes[box].end - self._boxes[box].start < 2:
            box = self._boxes[box].parent
        return box

    def last_under(self, run: _Run) -> int:
        """Return the last block that a heading or label stands for, or else the run's first."""
        if run.role == "label":
            return run.first + 1
        if run.role != "heading":
            return run.first
        level = self._tag(run.blocks[0])
        for at in range(run.first + 1, len(self._blocks)):
            tag = self._tag(self._blocks[at])
            if tag in _HEADINGS and tag <= level:
                return at - 1
        return len(self._blocks) - 1


def _names_a_field(block: Block) -> bool:
    return any(list(node.iter_elements("label", True)) for node in block.nodes)


def _is_offer(text: str) -> bool:
    """Say whether a block is a price or a stock level."""
    if len(text) <= _MAX_LABEL and (IN_STOCK.match(text) or OUT_OF_STOCK.match(text)):
        return True
    return has_money(text)


def _is_slot(element: Element, usual_class: str | None) -> bool:
    tag = element.tag
    name = element.attr("class") or ""
    if tag == "p":
        return bool(name) and name != usual_class
    if tag in _PROSE or tag in _HEADINGS:
        return False
    return bool(name) or tag not in _WRAPPERS


def _continues(last: _Run, run: _Run) -> bool:
    is_alike = (last.holder, last.role, last.is_kept) == (run.holder, run.role, run.is_kept)
    return is_alike and run.role in ("prose", "fixed")


@lru_cache(maxsize=4096)
def _names_of(tag: str, classes: str, id: str) -> _Names:
    said = f"{classes} {id}"[:200]
    count = 1 if tag == "article" else 2  # an article's other classes name its topics
    return _Names(
        slot=".".join([tag, *(_SERIAL.sub("", name) for name in classes.split()[:count])]),
        is_interface=bool(_INTERFACE_NAME.search(said) or _CREDIT_NAME.search(said)),
        is_note=bool(_NOTE_NAME.search(said)),
        is_post=bool(_POST_NAME.search(said)),
    )


class _Address:
    """Finds a page's own address in text, as in `Retrieved from https://…` or `ada/widgets#3`."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self._host = f"//{parts.netloc}/"
        self._words = set(_WORD.findall(url))
        self._name = set(_WORD.findall(parts.path.rstrip("/").rpartition("/")[2]))

    def removed(self, text: str) -> str:
        if "/" not in text:
            return text
        return " ".join([word for word in text.split() if not self._is_in(word)])

    def _is_in(self, word: str) -> bool:
        if "/" not in word:
            return False
        parts = set(_WORD.findall(word))
        is_path = len(parts) > 2 and parts <= self._words and not "".join(parts).isdigit()
        return self._name <= parts and (is_path or self._host in word)


def _hash(text: str) -> int:
    return crc32(text.encode("utf-8", "replace"))


def _markdown_of(blocks: Sequence[Block], resolve: Resolver) -> str:
    root = Element("div")
    for block in blocks:
        nodes = [copy.copy(node) for node in block.nodes]
        is_item = isinstance(nodes[0], Element) and nodes[0].tag == "li"
        root.append(Element("ul" if is_item else "div", None, nodes))
    return to_markdown(root, resolve)[0].strip("\n")


class _Lines:
    """Finds blocks in their Markdown, one after another, by their letters and digits."""

    def __init__(self, markdown: str) -> None:
        lines = _NOT_TEXT.sub("", markdown).split("\n")
        letters = [_NOT_LETTERS.sub("", _LINE_MARKS.sub("", line)) for line in lines]
        self._lines = lines
        self._letters = "".join(letters)
        self._starts = [0, *accumulate(map(len, letters))]
        self._at = 0
        self.next = 0
        """The line after the last block that was found."""

    def take(self, blocks: Sequence[Block]) -> tuple[int, int]:
        """Return the lines of these blocks. The range is empty unless they fill whole lines."""
        spans = [self._find(_NOT_LETTERS.sub("", block.text)) for block in blocks]
        found = [span for span in spans if span]
        if not found:
            return self.next, self.next
        first = bisect_right(self._starts, found[0][0]) - 1
        self.next = bisect_right(self._starts, self._at - 1)
        size = self._starts[self.next] - self._starts[first]
        if len(found) < len(spans) or size != sum(end - start for start, end in found):
            return self.next, self.next
        return (first if self._stands_alone(first, self.next) else self.next), self.next

    def _stands_alone(self, start: int, end: int) -> bool:
        """Say whether these lines can go: they do not head a table or a list item that goes on."""
        first = self._lines[start]
        following = next(filter(None, self._lines[end : end + 2]), "")
        if first.lstrip().startswith("|"):
            return not "".join(self._lines[end : end + 1]).lstrip().startswith("|")
        return len(following) - len(following.lstrip()) <= len(first) - len(first.lstrip())

    def _find(self, letters: str) -> tuple[int, int] | None:
        start = self._letters.find(letters, self._at, self._at + len(letters) + _LOOKAHEAD)
        if not letters or start < 0:
            return None
        self._at = start + len(letters)
        return start, self._at
