"""What many pages of one template show together: which text is the template's, and which a page's.

Text that nearly all of them have in the same slot is dropped, unless it is a value. A slot whose
text differs from page to page is kept, even where one page alone made it look like clutter, as a
short comment does.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping
from itertools import accumulate

from sitewalk.extract.slots import Entry, Slots
from sitewalk.extract.template import Templates

MIN_PAGES = 4
"""Fewer pages of a template show nothing about it."""
_MAX_PAGES = 300
"""More show nothing new, and would only take memory."""
_NEARLY_ALL = 0.9
_MIN_SHARED_TEXT = 150
"""Characters. Pages that share this much prose, and differ by less, are variants of one text."""
_VALUE_ROLES = ("box", "label", "prose")


class Boilerplate:
    """Learns from a site's pages, which must come in an order that no crawl changes."""

    def __init__(self, pages: Iterable[Slots]) -> None:
        self._templates = Templates()
        samples: dict[int, dict[frozenset[int], Slots]] = defaultdict(dict)
        for page in pages:
            sample = samples[self._templates.of(page.template)]
            if len(sample) < _MAX_PAGES:  # a page with many URLs counts once
                kept = frozenset(each.key for each in page.entries if each.left_out is None)
                sample.setdefault(kept, page)
        self._repeated: set[int] = set()
        """The keys of templates' own text. A site's templates share some, so any may have them."""
        self._written: dict[int, set[int]] = {}
        """By template: the slots that authors fill."""
        for template, sample in samples.items():
            if len(sample) >= MIN_PAGES:
                self._learn(template, list(sample.values()))

    def _learn(self, template: int, pages: list[Slots]) -> None:
        pages_with = Counter[int]()
        by_slot: dict[int, list[Entry]] = defaultdict(list)
        for page in pages:
            pages_with.update(_keys(page))
            for entry in page.entries:
                by_slot[entry.slot].append(entry)
        self._written[template] = {
            slot for slot, entries in by_slot.items() if _is_written(entries, pages_with)
        }
        common = _common_keys(pages, pages_with)
        common |= _mostly_left_out(by_slot.values(), pages_with)
        varying = Counter(slot for page in pages for slot in _varying_slots(page, common))
        for slot, count in varying.items():
            if 2 * count >= len(pages):  # what repeats among authors' text is theirs too
                common.difference_update(_content_keys(by_slot[slot]))
        self._repeated |= common - _usual_values(pages, common)

    def cleaned(
        self, page: Slots, markdown: str, anchors: Mapping[int, str], unwanted: Container[int] = ()
    ) -> tuple[str, dict[int, str]]:
        """Return the Markdown of a page's own text, less the `unwanted` keys, and its anchors."""
        shown = self._shown(page)
        lines = markdown.split("\n")
        dropped: set[int] = set()
        added: dict[int, list[str]] = defaultdict(list)
        for entry, is_shown in zip(page.entries, shown, strict=True):
            is_wanted = is_shown and entry.key not in unwanted
            if entry.left_out is None and not is_wanted:
                dropped.update(range(entry.start, entry.end))
            elif entry.left_out and is_wanted:
                added[_next_gap(lines, entry.start)].append(entry.left_out)
        if not (dropped or added):
            return markdown, dict(anchors)
        return _edited(lines, anchors, dropped, added)

    def _shown(self, page: Slots) -> list[bool]:
        entries = page.entries
        shown = [self.is_own(page, entry) for entry in entries]
        own = sum(entry.size for entry, is_own in zip(entries, shown, strict=True) if is_own)
        for at, entry in enumerate(entries):
            is_variant = entry.role == "prose" and entry.size > max(own, _MIN_SHARED_TEXT)
            if entry.left_out is None and (is_variant or not own):
                shown[at] = True
        _show_titles(entries, shown)
        return shown

    def is_own(self, page: Slots, entry: Entry) -> bool:
        """Say whether an entry is the page's own text, and not its template's or clutter."""
        if entry.left_out is None:
            return entry.role == "fixed" or entry.is_fact or entry.key not in self._repeated
        if entry.role == "heading" or entry.key in self._repeated:
            return False
        return entry.slot in self._written.get(self._templates.of(page.template), ())


def _keys(page: Slots) -> set[int]:
    return {*page.others, *(entry.key for entry in page.entries)}


def _common_keys(pages: list[Slots], pages_with: Counter[int]) -> set[int]:
    """Return what nearly all of the pages have, or nearly all of those with the frame around it."""
    common = {key for key, count in pages_with.items() if count >= _NEARLY_ALL * len(pages)}
    framed = Counter(frame for page in pages for frame in set(page.frames))
    frames_of: dict[int, set[int]] = defaultdict(set)
    for page in pages:
        for entry in page.entries:
            frames_of[entry.key].add(entry.frame)
    together = Counter(
        (key, frame)
        for page in pages
        for key in _keys(page)
        for frame in frames_of[key].intersection(page.frames)
    )
    for (key, frame), count in together.items():
        if count >= max(_NEARLY_ALL * framed[frame], MIN_PAGES):
            common.add(key)
    return common


def _mostly_left_out(slots: Iterable[list[Entry]], pages_with: Counter[int]) -> set[int]:
    """Return each slot's one text, where most of the pages that have it took it for clutter."""
    keys = set()
    for entries in slots:
        key = entries[0].key
        kept = sum(entry.left_out is None for entry in entries)
        is_constant = all(entry.key == key for entry in entries)
        if is_constant and pages_with[key] >= max(MIN_PAGES, 2 * kept + 1):
            keys.add(key)
    return keys


def _is_written(entries: list[Entry], pages_with: Counter[int]) -> bool:
    """Say whether a slot is mostly one page's own text, and is prose or is mostly content."""
    texts = [entry for entry in entries if entry.role not in ("heading", "links")]
    own = sum(entry.size for entry in texts if pages_with[entry.key] == 1)
    whole = sum(entry.size for entry in texts)
    prose = sum(entry.size for entry in texts if entry.role == "prose" or entry.left_out is None)
    return 2 * own > whole and 2 * prose > whole


def _varying_slots(page: Slots, common: set[int]) -> set[int]:
    """Return the slots where a page has content of its own."""
    kept = (each for each in page.entries if each.left_out is None and each.role != "heading")
    return {entry.slot for entry in kept if entry.key not in common}


def _content_keys(entries: list[Entry]) -> set[int]:
    """Return the keys of what is prose, or what some page took for content. A button is neither."""
    return {each.key for each in entries if each.left_out is None or each.role == "prose"}


def _usual_values(pages: list[Slots], common: set[int]) -> set[int]:
    """Return the common texts that some page has another in place of, as `Open` has `Closed`."""
    usual: dict[int, set[int]] = defaultdict(set)
    for page in pages:
        for entry in page.entries:
            if entry.key in common and entry.left_out is None and entry.role in _VALUE_ROLES:
                usual[entry.slot].add(entry.key)
    values = set()
    for page in pages:
        keys = _keys(page)
        for slot in _varying_slots(page, common) & usual.keys():
            values |= usual[slot] - keys
    return values


def _show_titles(entries: list[Entry], shown: list[bool]) -> None:
    """Show each heading and label whose text is shown. One that was left out needs all of it."""
    is_kept = [entry.left_out is None for entry in entries]
    is_text = [entry.role != "heading" for entry in entries]
    texts = [is_shown and text for is_shown, text in zip(shown, is_text, strict=True)]
    shown_before = [0, *accumulate(texts)]
    kept_before = [0, *accumulate(text and kept for text, kept in zip(texts, is_kept, strict=True))]
    for at, entry in enumerate(entries):
        end = min(at + 1 + entry.reach, len(entries))
        if is_kept[at] and any(shown[at + 1 : end]):  # a subheading is enough
            shown[at] = True
        if shown_before[end] == shown_before[at + 1]:
            continue
        heads_only_added_text = not is_text[at] and kept_before[end] == kept_before[at + 1]
        shown[at] = shown[at] or heads_only_added_text


def _next_gap(lines: list[str], line: int) -> int:
    """Return the first line from here on before which a new block can stand."""
    while 0 < line < len(lines) and lines[line].strip():
        line += 1
    return min(line, len(lines))


def _edited(
    lines: list[str], anchors: Mapping[int, str], dropped: set[int], added: dict[int, list[str]]
) -> tuple[str, dict[int, str]]:
    result: list[str] = []
    moved = {}
    is_after_cut = False
    for number, line in enumerate([*lines, ""]):
        for text in added.get(number, ()):
            if result and result[-1]:
                result.append("")
            result += [*text.split("\n"), ""]
            is_after_cut = True
        if number in dropped:
            is_after_cut = True
            continue
        if is_after_cut and not line and not (result and result[-1]):
            continue
        is_after_cut = False
        if number in anchors:
            moved[len(result)] = anchors[number]
        result.append(line)
    return "\n".join(result).rstrip("\n"), moved
