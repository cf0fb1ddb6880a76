"""What a page's embedded data says of the product that the page is about."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal
from html import unescape
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from sitewalk.extract.microdata import short_name
from sitewalk.extract.money import amount_of
from sitewalk.extract.schema import schema
from sitewalk.extract.state import state

if TYPE_CHECKING:
    from sitewalk.extract.document import Document

Thing = dict[str, Any]

_PRODUCT = re.compile(r"(?:individual|some)?product(?:s|group|model)?|vehicle|car|book")
_PATHS_TO_SUBJECT = ("@graph", "mainEntity", "mainContentOfPage", "about", "object", "itemOffered")
_OUT_OF_STOCK = re.compile(r"outofstock|soldout|discontinued|unavailable|notavailable|^oos$")
_IN_STOCK = re.compile(r"instock|instore|limited|online|preorder|presale|backorder|madeto|availab")
_FORMER_PRICE = re.compile(r"ListPrice|Strikethrough|MSRP|SRP|Installment")
_MACHINE_NUMBER = re.compile(r"\d+(?:\.\d+)?")
SAME_NAME = 0.6
"""The `likeness` from which two names are of one product."""


class Offer(NamedTuple):
    """One way to buy the product. Any part may be unknown."""

    price: Decimal | None = None
    currency: str | None = None
    sku: str | None = None
    in_stock: bool | None = None
    url: str = ""


class Declared(NamedTuple):
    """The product as structured data has it."""

    name: str | None
    sku: str | None
    offers: list[Offer]


def likeness(one: str, other: str) -> float:
    """Return the share of letter pairs that two names have in common, which needs no words."""
    first = _pairs(one)
    second = _pairs(other)
    return 2 * len(first & second) / (len(first) + len(second) or 1)


def _pairs(name: str) -> set[str]:
    letters = re.sub(r"\W+", "", name[:300].casefold())
    return {letters[n : n + 2] for n in range(len(letters) - 1)}


def declared_product(document: Document, titles: list[str], mark: str) -> Declared | None:
    """Return the product that the page's titles name, or else the only one that it declares."""
    things = list(_products([block.raw for block in schema(document).blocks]))
    names = [_text(thing.get("name")) or "" for thing in things]
    scores = {name: max((likeness(name, title) for title in titles), default=0) for name in names}
    best = max(scores.values(), default=0)
    if not things or (best < SAME_NAME and len(scores.keys() - {""}) > 1):
        return None
    # Review widgets declare the product again, in part, and some shops declare each variant.
    things = [t for t, name in zip(things, names, strict=True) if scores[name] == best or not name]
    return Declared(
        name=max(scores, key=lambda name: (scores[name], bool(name))) or None,
        sku=next(filter(None, (_text(thing.get("sku")) for thing in things)), None),
        offers=[offer for thing in things for offer in _offers(thing, mark)],
    )


def _products(value: Any) -> Iterator[Thing]:
    for thing in _things(value):
        kinds = [_last_word(kind).lower() for kind in _each(thing.get("@type"))]
        if any(map(_PRODUCT.fullmatch, kinds)):
            yield thing
        elif "offer" in kinds and "itemOffered" in thing:
            yield from ({"offers": thing, **each} for each in _products(thing["itemOffered"]))
        else:
            yield from _products([thing.get(path) for path in _PATHS_TO_SUBJECT])


def _offers(product: Thing, mark: str) -> Iterator[Offer]:
    listed = list(_things([product.get("offers"), product.get("Offers")]))
    if not listed and "price" in product:
        listed = [product]
    for offer in listed:
        for each in (*_things(offer.get("offers")), offer):
            yield _offer({"sku": product.get("sku"), "url": product.get("url"), **each}, mark)
    for variant in _things(product.get("hasVariant")):
        yield from _offers(variant, mark)


def _offer(offer: Thing, mark: str) -> Offer:
    details = _things(offer.get("priceSpecification"))
    sources = [offer, *(d for d in details if not _FORMER_PRICE.search(str(d.get("priceType"))))]
    prices = (_price(each.get(key), mark) for key in ("price", "lowPrice") for each in sources)
    currencies = (_currency(each.get("priceCurrency")) for each in sources)
    return Offer(
        price=next(filter(None, prices), None),
        currency=next(filter(None, currencies), None),
        sku=_text(offer.get("sku")),
        in_stock=_in_stock(offer.get("availability")),
        url=_text(offer.get("url")) or "",
    )


def tagged_offer(tags: dict[str, str], mark: str) -> Offer:
    """Return the offer in a page's Open Graph tags."""

    def tag(*names: str) -> str | None:
        values = (tags.get(f"{prefix}:{name}") for name in names for prefix in ("product", "og"))
        return next(filter(None, values), None)

    return Offer(
        price=_price(tag("sale_price:amount"), mark) or _price(tag("price:amount", "price"), mark),
        currency=_currency(tag("price:currency")),
        sku=tag("sku", "retailer_part_no", "retailer_item_id"),
        in_stock=_in_stock(tag("availability")),
    )


def state_offer(document: Document, name: str, mark: str) -> Offer:
    """Return the offer in the first object of the page's state that has the product's name."""
    pending: list[Any] = [state(document)]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += reversed(value)
        elif isinstance(value, dict):
            names = (_text(value.get(key)) for key in ("name", "title", "productName"))
            if name.casefold() in (each.casefold() for each in names if each):
                offer = _object_offer(value, mark)
                if offer.price or offer.sku:
                    return offer
            pending += reversed(value.values())
    return Offer()


def _object_offer(product: Thing, mark: str) -> Offer:
    fields = {**next(_things(product.get("variants")), {}), **product}
    price = fields.get("salePrice") or fields.get("currentPrice") or fields.get("price")
    if isinstance(price, dict):
        fields |= price
        price = price.get("amount") or price.get("value")
    elif type(price) is int and "handle" in product:  # Shopify counts in cents
        price = price / 100
    flags = (fields.get(key) for key in ("inStock", "availableForSale", "available"))
    return Offer(
        price=_price(price, mark),
        currency=_currency(fields.get("currency") or fields.get("currencyCode")),
        sku=_text(fields.get("sku")),
        in_stock=next((flag for flag in flags if isinstance(flag, bool)), None),
    )


def is_offer_at(offer: Offer, url: str) -> bool:
    """Say whether a URL picks this variant by its query, as `?variant=2` does."""
    query = urlsplit(url).query
    return bool(query) and offer.url.partition("#")[0].endswith(f"?{query}")


def _each(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _things(value: Any) -> Iterator[Thing]:
    if isinstance(value, dict):
        yield value
    elif isinstance(value, list):
        for inner in value:
            yield from _things(inner)


def _text(value: Any) -> str | None:
    for each in _each(value):
        if isinstance(each, dict):
            each = each.get("@value") or each.get("@id")
        if type(each) in (str, int, float) and (text := " ".join(unescape(str(each)).split())):
            return text
    return None


def _last_word(value: Any) -> str:
    return re.split("[/:#]", short_name(_text(value) or ""))[-1]


def _price(value: Any, mark: str) -> Decimal | None:
    """Read a price. It should have a decimal point, but shops also write what they show."""
    text = (_text(value) or "")[:60]
    if _MACHINE_NUMBER.fullmatch(text) and not re.fullmatch(r"\d{1,3}\.\d{3}", text):
        mark = "."
    amount = amount_of(text, mark)
    return amount if amount and amount > 0 else None


def _currency(value: Any) -> str | None:
    code = (_text(value) or "").upper()
    return code if re.fullmatch("[A-Z]{3}", code) else None


def _in_stock(value: Any) -> bool | None:
    word = re.sub(r"[\W_]", "", _last_word(value)).lower()
    if _OUT_OF_STOCK.search(word):
        return False
    return True if _IN_STOCK.search(word) else None
