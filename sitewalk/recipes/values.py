"""Numbers, money and dates, read as the site's locale writes them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from sitewalk.extract.money import (
    DIGITS,
    amount_of,
    decimal_mark,
    decimal_of,
    evident_mark,
    has_money,
    is_money,
    joined,
    split_locale,
)
from sitewalk.recipes.recipe import Field

_NUMBER = re.compile(rf"([-−+]?)({DIGITS}) ?(.*)", re.S)
_UNITS = re.compile(
    r"|%|°[CF]?|[kcm]?m[²³2]?|[km]?g|lbs?\.?|oz\.?|ft\.?|in\.?|mi|miles|m?[lL]|[kMGT]i?B|k?W|hp"
    r"|km/h|mph|mpg|kcal|min|mins|minutes|pages|sq\.? ?ft\.?"
)
_MAX_DIGITS = 9
"""More digits than this, with no separator, are an identifier such as an ISBN."""
_IDENTIFIER = re.compile(r"(?:^|_)(?:sku|upc|ean|isbn|gtin|mpn|zip|postcode|phone|code|version)")

# How each month's name starts, without accents, in the languages of Europe.
_MONTHS = (
    "jan ene gen sty led oca tammi янв січ ιαν",
    "feb fev lut uno sub helmi фев лют φεβ",
    "mar maa mrt bre мар бер μαρ",
    "apr avr abr kwi dub nis huhti апр кві απρ",
    "may mai mag mei maj kve touko мая май тра μαι",
    "jun juin giu cze cervn haz kesa июн чер ιουν",
    "jul juil lug lip cervenc tem heina июл лип ιουλ",
    "aug aou ago sie srp agu elo авг сер αυγ",
    "sep set wrz zar eyl syys сен вер σεπ",
    "oct okt ott out paz rij eki loka окт жов οκτ",
    "nov lis kas marras ноя лис νοε",
    "dec dez dic des gru pro ara joulu дек гру δεκ",
)
_MONTH_OF = {start: n for n, starts in enumerate(_MONTHS, 1) for start in starts.split()}
_WORD = r"[^\W\d_]{3,12}"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th|er|º|\.)?"
_DATES = [
    re.compile(rf"(?:{_WORD}\.?,? )?{form}(?: г\.| r\.)?", re.I)
    for form in (
        r"(?P<y>\d{4}) ?[-/.年년] ?(?P<m>\d\d?) ?[-/.月월] ?(?P<d>\d\d?)[日일.]?",
        r"(?P<a>\d\d?)[-/.] ?(?P<b>\d\d?)[-/.] ?(?P<y>\d{4})",
        r"(?P<a>\d\d?)/(?P<b>\d\d?)/(?P<y>\d\d)",
        rf"{_DAY}[ -](?:de |of )?(?P<name>{_WORD})\.?,?[ -](?:de )?(?P<y>\d{{4}})",
        rf"(?P<name>{_WORD})\.? {_DAY},? (?P<y>\d{{4}})",
    )
]
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")
_TIME = re.compile(r"(.+?),? (?:at |um |à |- )?(\d\d?):(\d\d)(?::(\d\d))? ?([ap]m)?", re.I)


def typed(text: str, field: Field, locale: str) -> Any:
    """Return text as the field's type. What is not of that type stays text, so nothing is lost.

    Money is an amount, or None if the text has none.
    """
    value: Any = None
    if field.type == "money":
        return amount_of(text, field.decimal or decimal_mark(locale))
    if field.type == "number":
        value = number_of(text, field.decimal or decimal_mark(locale), field.unit)
    elif field.type in ("date", "datetime"):
        order = field.order or date_order(locale)
        day = date_of(text, order)
        value = datetime.combine(day, time()) if day else datetime_of(text, order)
        if value and field.type == "date":
            value = value.date()
    return text if value is None else value


def date_order(locale: str) -> str:
    language, region = split_locale(locale)
    return "mdy" if language in ("", "en") and region in ("", "US", "PH") else "dmy"


def number_of(text: str, mark: str, unit: str = "") -> int | Decimal | None:
    """Read a number that is followed by `unit`, or by nothing."""
    match = _NUMBER.fullmatch(text)
    if not match or match[3] not in ("", unit):
        return None
    number = decimal_of(match[2], mark)
    if number is None:
        return None
    if match[1] in ("-", "−"):
        number = number.copy_negate()
    return int(number) if number.as_tuple().exponent == 0 else number


def date_of(text: str, order: str) -> date | None:
    """Read a date. `order` decides only what could be read both ways: `03/04/2020`."""
    match = next(filter(None, (form.fullmatch(text) for form in _DATES)), None)
    if not match:
        return None
    parts = match.groupdict()
    year = int(parts["y"])
    if year < 100:
        year += 2000 if year < 69 else 1900
    if "a" in parts:
        day, month = int(parts["a"]), int(parts["b"])
        if (_evident_order(text) or order) == "mdy":
            day, month = month, day
    else:
        day = int(parts["d"])
        month = int(parts["m"]) if "m" in parts else _month(parts["name"])
    with suppress(ValueError):
        return date(year, month, day)
    return None


def _month(name: str) -> int:
    letters = "".join(filter(str.isalpha, unicodedata.normalize("NFD", name.lower())))
    return next(filter(None, (_MONTH_OF.get(letters[:n]) for n in range(7, 2, -1))), 0)


def _evident_order(text: str) -> str:
    match = re.search(r"(?<![\d./-])(\d\d?)([-/.]) ?(\d\d?)\2", text)
    if not match:
        return ""
    if int(match[1]) > 12 or match[2] == ".":
        return "dmy"
    return "mdy" if int(match[3]) > 12 else ""


def datetime_of(text: str, order: str) -> datetime | None:
    if _ISO_TIME.match(text):
        with suppress(ValueError):
            return datetime.fromisoformat(re.sub(r" (?=[-+]\d)", "", text.replace(" UTC", "Z")))
    match = _TIME.fullmatch(text)
    day = date_of(match[1], order) if match else None
    if not match or not day:
        return None
    hour = int(match[2])
    if match[5]:
        hour = hour % 12 + (12 if match[5].lower() == "pm" else 0)
    with suppress(ValueError):
        return datetime(day.year, day.month, day.day, hour, int(match[3]), int(match[4] or 0))
    return None


def kind_of(text: str) -> str:
    """Return the type that one value has, taken alone."""
    if len(text) > 40 or not re.search(r"\d", text):
        return "text"
    if is_money(text):
        return "money"
    if date_of(text, "dmy"):
        return "date"
    if datetime_of(text, "dmy"):
        return "datetime"
    match = _NUMBER.fullmatch(text)
    if match and _UNITS.fullmatch(match[3]) and decimal_of(match[2], ".") is not None:
        return "number"
    return "text"


def with_type(field: Field, name: str, texts: Sequence[str], locale: str) -> Field:
    """Give a field the type of its values, and their notation where it is not the locale's."""
    if field.css.endswith(("@href", "src")) and not field.pattern:
        return replace(field, type="url")
    # "Sold out" among prices, or "n/a" among numbers, says nothing of the type.
    figures = [text for text in texts if re.search(r"\d", text)]
    kinds = {kind_of(text) for text in figures}
    if sum(map(is_money, figures)) > len(figures) / 2 and all(map(has_money, figures)):
        kinds = {"money"}  # such as "from £5" among plain prices
    if kinds == {"date", "datetime"}:
        kinds = {"datetime"}
    if len(figures) <= len(texts) / 2 or len(kinds) != 1 or kinds == {"text"}:
        return field
    if kinds <= {"date", "datetime"}:
        orders = {_evident_order(text) for text in figures} - {"", date_order(locale)}
        return replace(field, type=kinds.pop(), order=min(orders, default=""))
    digits = [match[0] for text in figures if (match := re.search(DIGITS, joined(text)))]
    marks = {evident_mark(each) for each in digits} - {""}
    if field.data or "@" in field.css:
        marks = marks or {"."}
    mark = marks.pop() if len(marks) == 1 and decimal_mark(locale) not in marks else ""
    if kinds == {"money"}:
        return replace(field, type="money", decimal=mark)
    units = {match[3] for text in figures if (match := _NUMBER.fullmatch(text))}
    if len(units) > 1 or _IDENTIFIER.search(name.lower()) or any(map(_is_identifier, figures)):
        return field
    return replace(field, type="number", unit=units.pop(), decimal=mark)


def _is_identifier(text: str) -> bool:
    return re.match(rf"\+|0\d|\d{{{_MAX_DIGITS + 1}}}", text) is not None


def same_typed(one: str, other: str) -> bool:
    """Say whether two texts can be one number, amount or date, each in its own notation."""
    return not _readings(one).isdisjoint(_readings(other))


def _readings(text: str) -> set[object]:
    kind = kind_of(text)
    if kind == "text":
        return set()
    if kind in ("money", "number"):
        amount = amount_of(text, ".")
        return set() if amount is None else {amount}
    moment = datetime_of(text, "dmy")
    if moment:
        return {moment.date()}
    return {date_of(text, "dmy"), date_of(text, "mdy")}
