"""The lines of pages' text that are their templates', such as a footer or a dialog.

Exports judge boilerplate by a page's markup, which most stores do not hold. This reads only what
every store has, and is rougher. So search gives these lines less weight, and still finds them.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from sitewalk.extract.template import Templates
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.store import Store
from sitewalk.store.lookups import last_seq
from sitewalk.store.names import headings_of, template_of
from sitewalk.store.rows import chunks
from sitewalk.store.words import composed
from sitewalk.tasks import Record

WEIGHT = 0.2
"""What a match in such a line is worth, where one in a page's own text is worth 1."""
_SAMPLE = 120
"""Pages that a search can read and still answer at once."""
_MIN_PAGES = 4
_SHARE = 0.6
"""Of a template's pages. Some have another line there, as one with a due date has."""
_MAX_LINE = 200
"""Characters. A longer line is prose, such as the description that a product's variants share."""
_kept: WeakKeyDictionary[Store, tuple[object, frozenset[str]]] = WeakKeyDictionary()


def template_lines(store: Store, sample: int = _SAMPLE) -> frozenset[str]:
    """Return the composed lines, other than headings, that most pages of some template have."""
    last = last_seq(store)
    version = store.settings.started_at, last, sample
    if store not in _kept or _kept[store][0] != version:
        _kept[store] = version, _shared_lines(_spread(store, last, sample))
    return _kept[store][1]


def _spread(store: Store, last: int, count: int) -> Iterator[Record]:
    """Yield up to `count` HTML pages, from all through the crawl. A document's text may be huge."""
    seqs = range(1, last + 1, math.ceil(last / count) or 1)
    for some in chunks(list(seqs), 20):
        pages = (each for each in store.records_at(some) if each.content_type in HTML_TYPES)
        if wanted := [each.seq for each in pages if each.ok]:
            yield from sorted(store.records_at(wanted, ("data", "text")), key=lambda each: each.seq)


def _shared_lines(records: Iterator[Record]) -> frozenset[str]:
    templates = Templates()
    titles: dict[int, set[str | None]] = defaultdict(set)
    pages_with: dict[int, Counter[str]] = defaultdict(Counter)
    headings = set()
    for record in records:
        signature = template_of(record)
        if not (record.text and signature):
            continue
        template = templates.of(signature)
        if record.title in titles[template]:  # a page's revisions and copies count once
            continue
        titles[template].add(record.title)
        lines = record.text.split("\n")
        pages_with[template].update({line for line in lines if len(line) <= _MAX_LINE})
        headings.update(headings_of(record))
    return frozenset(
        composed(line)
        for template, counts in pages_with.items()
        for line, count in counts.items()
        if count >= max(_MIN_PAGES, _SHARE * len(titles[template])) and line not in headings
    )
