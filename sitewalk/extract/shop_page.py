"""What a visitor sees of a page's own product: its heading, prices, stock and article number."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from turbohtml import Element, Text

from sitewalk.extract import shop_words as words
from sitewalk.extract.lines import read_lines
from sitewalk.extract.money import DIGITS, MONEY, amount_of, has_money, is_money, joined
from sitewalk.extract.offers import SAME_NAME, likeness
from sitewalk.extract.regions import UNSEEN
from sitewalk.extract.visibility import hidden_elements, is_panel

_MONEY = re.compile(MONEY)
_BARE_NUMBER = re.compile(rf"{DIGITS}(?:[.,]-)?")
_NUMBER_WITH_SIGN = re.compile(rf"[^\d%(]{{0,4}}{DIGITS}[^\d%)]{{0,5}}")
"""In an element named as a price, this is one even if the currency is unknown or is an icon."""
_POINT_AS_GROUP = re.compile(r"\d\.\d{3}(?!\d)")
"""No shop shows thousandths, so `1.299` is 1299 whatever language the page claims."""
_WORD_EDGE = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
_STRUCK = "del, s, strike, [style*=line-through]"
_HEADINGS = "h1, h2, h3, [itemprop=name], [class*=title i], [class*=name i], [id*=title i]"
_BUTTONS = "button, input[type=submit], input[type=image], input[type=button], a"
_MAX_LABEL = 90
"""Characters. A longer text is prose, and no label with its value."""
_MAX_TEXTS = 4000
_ABOVE = 8
"""Texts before the heading that may still be about the product."""
_NEAR = 60
"""Texts after the heading, within which a product's stock and buy button are looked for."""


class Price(NamedTuple):
    amount: Decimal
    text: str
    score: float
    """How much it looks like the product's price. Above zero, more does than does not."""
    is_former: bool
    place: int
    """How many texts come before it."""
    markup: str
    """The tags and classes around it, which a listing repeats for each of its prices."""


class ShopPage:
    """A page's visible texts, told apart by whether they are about the product in its heading."""

    def __init__(self, body: Element, titles: list[str]) -> None:
        self._body = body
        self._hidden = hidden_elements(body)
        self._read: dict[Element, str] = {}
        self._is_foreign_box: dict[Element, bool] = {}
        self._unseen = {*self._hidden, *body.iter_elements((*UNSEEN, "noscript", "select"))}
        self._holders: list[Element] = []
        """The element around each visible text, in page order."""
        self._places: dict[Element, int] = {}
        self._number_texts()
        self.heading = self._find_heading(titles)
        self._spine = {body}
        """The heading and the elements around it."""
        if self.heading is not None:
            self._spine.update(_lineage(self.heading))
        self.other_prices = 0
        """How many prices `prices` has passed over as those of other products."""

    def _number_texts(self) -> None:
        pending = [iter(self._body)]
        while pending and len(self._holders) < _MAX_TEXTS:
            node = next(pending[-1], None)
            if node is None:
                pending.pop()
            elif type(node) is Element and node not in self._unseen:
                self._places[node] = len(self._holders)
                pending.append(iter(node))
            elif type(node) is Text and node.data.strip() and isinstance(node.parent, Element):
                self._holders.append(node.parent)

    def text(self, element: Element) -> str:
        """Return an element's text with a space at every tag, so that cents stay apart."""
        if element not in self._read:
            inner = element.select("*")
            skipped = self._unseen.intersection(inner)
            runs = read_lines(element, dict.fromkeys(inner, 0), skipped)
            self._read[element] = " ".join(" ".join(text for text, _ in runs).split())
        return self._read[element]

    def _label(self, element: Element) -> str | None:
        """Return an element's text, unless it is too long to be a label with its value."""
        if element == self._body or len(element) > 40 or len(element.text) > 5000:
            return None
        text = self.text(element)
        return text if len(text) <= _MAX_LABEL else None

    def _find_heading(self, titles: list[str]) -> Element | None:
        def score(element: Element) -> float:
            text = self.text(element)
            alike = max((likeness(text, title) for title in titles), default=0)
            if element.tag == "h1" and text and not element.select_one("a[href='/']"):
                return alike + 0.4
            return alike if alike >= SAME_NAME and not element.closest("a, nav, li") else 0

        shown = (each for each in self._body.select(_HEADINGS) if each in self._places)
        short = (each for each in islice(shown, 300) if len(each.text) < 1000)
        best = max(short, key=score, default=None)
        return best if best is not None and score(best) else None

    def _distance(self, element: Element) -> int:
        """Count the texts from the heading to an element, negative if it comes first."""
        start = 0 if self.heading is None else self._places[self.heading]
        return self._places.get(element, _MAX_TEXTS) - start

    def _branch(self, element: Element) -> Iterator[Element]:
        """Yield an element and those around it that do not hold the heading."""
        for each in _lineage(element):
            if each in self._spine:
                return
            yield each

    def _is_foreign(self, element: Element) -> bool:
        """Say whether an element is in the site's frame, or in another product's card."""
        for box in self._branch(element):
            if box not in self._is_foreign_box:
                self._is_foreign_box[box] = self._is_foreign_part(box)
            if self._is_foreign_box[box]:
                return True
        return False

    def _is_foreign_part(self, box: Element) -> bool:
        if box.tag in ("nav", "footer"):
            return True
        if words.OTHER_PRODUCTS_CLASS.search(_class_words(box)) and self.heading is not None:
            return True
        if not _is_card(box):
            return False
        if box.tag == "a":
            return True
        siblings = (*islice(box.previous_siblings, 4), *islice(box.next_siblings, 4))
        return any(type(s) is Element and _kind(s) == _kind(box) and _is_card(s) for s in siblings)

    def prices(self) -> list[Price]:
        """Return the amounts that are not other products', the likeliest price first."""
        boxes = (self._price_box(each) for each in dict.fromkeys(self._holders))
        found: list[Price] = []
        for box in dict.fromkeys(box for box in boxes if box is not None):
            if self._is_foreign(box):
                self.other_prices += 1
            else:
                found += self._prices_in(box)
        return sorted(found, key=lambda price: -price.score)

    def _price_box(self, holder: Element) -> Element | None:
        """Return the element that holds the whole of the amount which `holder` has digits of."""
        if not any(type(node) is Text and re.search(r"\d", node.data) for node in holder):
            return None
        box = None
        for each in islice(_lineage(holder), 4):
            text = self._label(each)
            if text is None:
                break
            if is_money(text) or (box is None and has_money(text)):
                if box is None or text != self.text(box):
                    box = each
            elif box is not None or not re.fullmatch(r"[\d\s.,-]+", text):
                break
        if box is not None:
            return box
        is_number = _NUMBER_WITH_SIGN.fullmatch(joined(self._label(holder) or ""))
        names = " ".join(map(_class_words, islice(_lineage(holder), 2)))
        return holder if is_number and words.PRICE_CLASS.search(names) else None

    def _prices_in(self, box: Element) -> Iterator[Price]:
        text = joined(self.text(box))
        lead, trail = self._words_around(box)
        inner = [each for each in box.select("*") if self.text(each) == self.text(box)]
        nearest = [*inner, *islice(self._branch(box), 3)]
        names = " ".join(map(_class_words, nearest))
        own_names = " ".join(map(_class_words, filter(self._has_one_amount, nearest)))
        is_struck = any(each.matches(_STRUCK) for each in nearest)
        is_struck |= bool(words.FORMER_CLASS.search(own_names))
        score = self._nearness(box)
        score += 2 * bool(words.PRICE_CLASS.search(names))
        score += bool(words.CURRENT_CLASS.search(own_names))
        score -= 0.7 * bool(words.USUAL_CLASS.search(own_names))
        score -= 3 * bool(words.OTHER_AMOUNT_CLASS.search(names))
        score -= 2 * bool(box.closest("label, button, a[href]"))
        struck = [joined(self.text(each)) for each in box.select(_STRUCK)]
        matches = list(_MONEY.finditer(text)) or list(_BARE_NUMBER.finditer(text))
        if not has_money(text):
            score -= 1.5
        markup = str([_kind(each) for each in islice(_lineage(box), 3)])
        start = 0
        for match in matches:
            before = text[start : match.start()] if start else f"{lead} {text[: match.start()]}"
            after = f"{text[match.end() :]} {trail}".strip()
            start = match.end()
            amount = amount_of(match[0], "," if _POINT_AS_GROUP.search(match[0]) else ".")
            if not amount or amount < 0:
                continue
            is_former = is_struck or match[0] in struck or bool(words.FORMER_PRICE.search(before))
            total = score + _wording_score(before.strip(), after) - 4 * is_former
            yield Price(amount, match[0], total, is_former, self._places[box], markup)

    def _has_one_amount(self, element: Element) -> bool:
        text = self._label(element)
        return text is not None and len(_MONEY.findall(joined(text))) <= 1

    def _words_around(self, box: Element) -> tuple[str, str]:
        """Return the words before and after a box, in the largest label with no other amount."""
        outer = box
        for each in islice(self._branch(box), 1, 5):
            if not self._has_one_amount(each):
                break
            outer = each
            if not self.text(outer).startswith(self.text(box)):
                break
        before, _, after = self.text(outer).partition(self.text(box))
        if not before and isinstance(box.previous_sibling, Text):
            before = box.previous_sibling.data[-40:]
        return before, after

    def _nearness(self, element: Element) -> float:
        if self.heading is None:
            return 0
        distance = self._distance(element)
        texts = distance if distance >= 0 else -4 * distance
        return 3 - 1.3 * math.log1p(texts / 4)

    def _near_labels(self) -> Iterator[tuple[Element, str]]:
        for holder in dict.fromkeys(self._holders):
            if -4 <= self._distance(holder) <= _NEAR and not self._is_foreign(holder):
                yield holder, self._label(holder) or ""

    @cached_property
    def can_buy(self) -> bool:
        """Whether the product has a buy button that works."""
        for button in self._body.select(_BUTTONS):
            if not -_ABOVE <= self._distance(button) <= 3 * _NEAR or button.matches("[disabled]"):
                continue
            label = button.attr("value") if button.tag == "input" else self._label(button)
            label = label or button.attr("alt") or button.attr("aria-label") or ""
            names = f"{_class_words(button)} {_WORD_EDGE.sub(' ', button.attr('name') or '')}"
            is_buy = (len(label) < 40 and words.BUY.search(label)) or words.BUY_CLASS.search(names)
            if is_buy and not words.OUT_OF_STOCK.search(label) and not self._is_foreign(button):
                return True
        return False

    @cached_property
    def in_stock(self) -> bool | None:
        """What the first words about stock say. A size that is sold out says nothing."""
        for holder, text in self._near_labels():
            if holder.closest("label, [role=radio], [role=option]"):
                continue
            if words.OUT_OF_STOCK.search(text):
                if not self.can_buy:
                    return False
            elif words.IN_STOCK.search(text):
                return True
        return None

    @cached_property
    def own_text(self) -> str:
        """The page's text, closed tabs included, less its header, frame and other products."""
        closed = [each for each in self._hidden if not is_panel(each)]
        for holder in dict.fromkeys(self._holders):
            self._is_foreign(holder)
        foreign = [box for box, is_foreign in self._is_foreign_box.items() if is_foreign]
        for box in self._spine:
            earlier = (each for each in box.previous_siblings if type(each) is Element)
            foreign += (each for each in earlier if self._distance(each) < -_ABOVE)
        spans = dict.fromkeys(self._body.iter_elements(("span", "a", "label")), 0)
        return "\n".join(text for text, _ in read_lines(self._body, spans, [*closed, *foreign]))

    def labelled_codes(self) -> list[str | None]:
        """Return the shop's number for the product, the maker's and the barcode."""
        matches = (label.search(self.own_text) for label in words.SKU_LABELS)
        own, *others = (match[1].rstrip("./-") if match else None for match in matches)
        return [own or self._marked_code(), *others]

    def _marked_code(self) -> str | None:
        for element in self._body.select("[itemprop=sku], [class*=sku i], [id*=sku i]")[:50]:
            text = element.attr("content") or self._label(element) or ""
            if (
                re.fullmatch(words.CODE, text)
                and "price" not in _class_words(element)
                and not self._is_foreign(element)
            ):
                return text
        return None


def _wording_score(before: str, after: str) -> float:
    if words.BUY.search(before):
        return 0
    if words.OTHER_AMOUNT.search(before[-45:]) or words.AFTER_OTHER_AMOUNT.match(after):
        return -5
    if before.endswith(("+", "-", "(")) or words.USUAL_PRICE.search(before):
        return -0.7
    if words.WITHOUT_TAX.search(f"{before} {after[:15]}"):
        return -0.7
    if words.PRICE_LABEL.search(before[-25:]):
        return 1
    return -1.5 if len(before) > 25 else 0


def _lineage(element: Element) -> Iterator[Element]:
    yield element
    yield from (each for each in element.ancestors if type(each) is Element)


def _class_words(element: Element) -> str:
    names = (element.attr(name) for name in ("class", "id", "itemprop", "data-testid", "data-test"))
    return _WORD_EDGE.sub(" ", " ".join(filter(None, (element.tag, *names)))).lower()


def _kind(element: Element) -> tuple[str, list[str]]:
    return element.tag, (element.attr("class") or "").split()[:1]


def _is_card(box: Element) -> bool:
    """Say whether an element is small, has a price, and links a picture or a title to a page."""
    link = "a[href]:not([href^='#'], [href^='javascript'], [href=''])"
    if not box.matches(f"{link}:has(img)") and not box.select_one(
        f"{link} :is(img, h2, h3, h4), :is(h2, h3, h4, h5, [class*=name], [class*=title]) > {link}"
    ):
        return False
    text = " ".join(box.text.split())
    return len(text) < 600 and _MONEY.search(text) is not None
