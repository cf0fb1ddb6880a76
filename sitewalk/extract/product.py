"""The one product that a page sells, from its embedded data and its visible text together."""

from __future__ import annotations

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import TYPE_CHECKING, Any, TypeVar

from sitewalk.extract.lines import text_of
from sitewalk.extract.money import currency_of, decimal_mark
from sitewalk.extract.offers import (
    SAME_NAME,
    Declared,
    Offer,
    declared_product,
    is_offer_at,
    likeness,
    state_offer,
    tagged_offer,
)
from sitewalk.extract.schema import meta_tags
from sitewalk.extract.shop_page import Price, ShopPage

if TYPE_CHECKING:
    from sitewalk.extract.document import Document

T = TypeVar("T")

_TITLE_SEPARATOR = re.compile(r" [-|–—:·»] |: ")
_PRODUCT_TYPES = ("product", "og:product", "product.item")
_PLAUSIBLE = 0.5
"""The score of a shown price that is used where the data has none."""
_CONVINCING = 3.0
"""The score of a shown price that overrules one in the data, which the page does not show."""
_MANY_PRICES = 6
"""With this many prices of other products and none of its own, a page is a listing."""


def product(document: Document) -> dict[str, Any] | None:
    """Return the name, price, currency, SKU and stock, or None if the page is no product's."""
    body = document.doc.select_one("body")
    if body is None:
        return None
    tags = meta_tags(document)
    locale = _locale(document, tags)
    mark = decimal_mark(locale)
    titles = _titles(document, tags)
    h1s = [text_of(each) for each in body.select("h1")[:3]]
    declared = declared_product(document, [*titles, *h1s], mark)
    page = ShopPage(body, [*titles, declared.name] if declared and declared.name else titles)
    name = _name(page, declared, titles)
    shown = page.prices()
    tagged = tagged_offer(tags, mark)
    is_tagged = tags.get("og:type", "").lower() in _PRODUCT_TYPES or tagged.price is not None
    in_state = state_offer(document, name, mark) if name else Offer()
    if not _is_product_page(page, shown, declared, is_tagged, in_state):
        return None

    listed = declared.offers if declared else []
    offers = [_chosen_offer(listed, shown, document.url), tagged, in_state]
    price = _price(offers, shown)
    in_stock = _in_stock(page, listed, offers, document.url)
    if in_stock is None and price is not None:
        in_stock = True
    return {
        "name": name,
        "price": None if price is None else float(price),
        "currency": _currency(price, offers, shown, locale),
        "sku": _sku(page, declared, offers),
        "availability": {True: "InStock", False: "OutOfStock", None: None}[in_stock],
    }


def _first(values: Iterable[T | None]) -> T | None:
    return next((value for value in values if value is not None), None)


def _locale(document: Document, tags: dict[str, str]) -> str:
    root = document.doc.select_one("html[lang]")
    return (root.attr("lang") if root is not None else tags.get("og:locale")) or ""


def _titles(document: Document, tags: dict[str, str]) -> list[str]:
    """Return the page's titles: first less the shop's name, and then whole."""
    whole = [title for title in (tags.get("og:title"), document.title) if title]
    return [*(max(_TITLE_SEPARATOR.split(title), key=len) for title in whole), *whole]


def _name(page: ShopPage, declared: Declared | None, titles: list[str]) -> str | None:
    heading = None if page.heading is None else text_of(page.heading)
    if declared and declared.name:
        is_same = heading and likeness(heading, declared.name) >= SAME_NAME
        is_longer = heading and len(declared.name) > len(heading)
        return heading if is_same and is_longer else declared.name
    return heading or _first(titles)


def _is_product_page(
    page: ShopPage, shown: list[Price], declared: Declared | None, is_tagged: bool, in_state: Offer
) -> bool:
    score = shown[0].score if shown else -1.0
    has_own_price = score >= _PLAUSIBLE
    if declared and (declared.offers or declared.sku):
        # A category may declare itself a product, for the stars in search results.
        is_shown = any(offer.price == each.amount for offer in declared.offers for each in shown)
        is_listing = page.other_prices >= _MANY_PRICES and not (has_own_price or is_shown)
        has_sku = any((declared.sku, *(offer.sku for offer in declared.offers)))
        return not is_listing or has_sku or page.can_buy
    if declared or is_tagged:
        return (page.other_prices < _MANY_PRICES and is_tagged) or has_own_price or page.can_buy
    if in_state.price and in_state.sku:
        return True
    if not has_own_price or page.heading is None:
        return False
    rivals = {each.amount for each in shown if each.markup == shown[0].markup}
    if len(rivals) >= _MANY_PRICES:
        return False
    if score >= _CONVINCING + 1 and not page.other_prices and len(rivals) == 1:
        return True
    return page.can_buy or page.in_stock is not None or page.labelled_codes()[0] is not None


def _chosen_offer(offers: list[Offer], shown: list[Price], url: str) -> Offer:
    """Return the variant that the URL picks, or whose price is shown, or the first in stock."""
    scores = {each.amount: each.score for each in reversed(shown)}

    def rank(offer: Offer) -> tuple[bool, bool, float, bool]:
        score = scores.get(offer.price or Decimal(0), -100)
        return is_offer_at(offer, url), offer.price is not None, score, offer.in_stock is not False

    return max(offers, key=rank, default=Offer())


def _price(offers: list[Offer], shown: list[Price]) -> Decimal | None:
    """Prefer a price that is both declared and shown. Data is often from before a sale or a tax."""
    declared = [offer.price for offer in offers if offer.price is not None]
    current = [each for each in shown if not each.is_former]
    best = current[0] if current else None
    for each in current:
        if each.amount in declared and best and each.score > best.score - _CONVINCING:
            return each.amount
    is_outdated = any(each.amount in declared[:1] for each in shown if each.is_former)
    needed = _CONVINCING if declared and not is_outdated else _PLAUSIBLE
    if best and best.score >= needed:
        return _lower_of_pair(best, current)
    return _first(declared)


def _lower_of_pair(best: Price, current: list[Price]) -> Decimal:
    """Take the lower of two like amounts side by side. The other is struck out, or ends a range."""
    beside = (each for each in current if abs(each.place - best.place) <= 3)
    alike = (each.amount for each in beside if best.score - each.score < 0.6)
    return min(amount for amount in alike if amount > best.amount / 4)


def _currency(
    price: Decimal | None, offers: list[Offer], shown: list[Price], locale: str
) -> str | None:
    if price is None:
        return None
    agreeing = [offer for offer in offers if offer.price == price]
    declared = _first(offer.currency for offer in (*agreeing, *offers))
    text = _first(each.text for each in shown if each.amount == price) or ""
    seen = currency_of(text, locale)
    if seen is None or not seen.isupper():  # `kr` is several currencies
        return declared
    is_shared_sign = re.fullmatch(r"[^A-Z]*(?:[$¥￥元]|Rs|Fr|kr)[^A-Z]*", text)
    return declared if declared and is_shared_sign else seen


def _sku(page: ShopPage, declared: Declared | None, offers: list[Offer]) -> str | None:
    """Prefer what the page shows. Data often has a database's key in place of a missing SKU."""
    offer, *others = (each.sku for each in offers)
    codes = [code for code in (offer, declared and declared.sku, *others) if code]
    own, *foreign = page.labelled_codes()
    if own:
        whole = (code for code in codes if code.startswith(f"{own} ") and code in page.own_text)
        return _first(whole) or own
    return _first([*(code for code in codes if code in page.own_text), *codes, *foreign])


def _in_stock(page: ShopPage, listed: list[Offer], offers: list[Offer], url: str) -> bool | None:
    """A product is in stock if any variant is, unless the URL picks one."""
    picked = [offer for offer in listed if is_offer_at(offer, url)] or listed
    stocks = [offer.in_stock for offer in picked if offer.in_stock is not None]
    if stocks:
        return any(stocks)
    return _first([offers[1].in_stock, page.in_stock, offers[2].in_stock, page.can_buy or None])
