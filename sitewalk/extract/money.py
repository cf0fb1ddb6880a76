"""Amounts and currencies, read as a locale writes them."""

from __future__ import annotations

import re
from decimal import Decimal

_POINT_LANGUAGES = ("", "en", "ja", "zh", "ko", "th", "he", "hi", "ar", "ms", "ga", "fil", "bn")
_POINT_REGIONS = ("CH", "LI", "MX", "PE", "US")
_SIGNS_BY_CODE = (
    "USD US$ $, CAD CA$ C$, AUD AU$ A$, NZD NZ$, HKD HK$, SGD S$, BRL R$, MXN MX$, TWD NT$, EUR €,"
    "GBP £, JPY ¥ ￥ 円, CNY 元, INR ₹ Rs. Rs, KRW ₩ 원, RUB ₽ руб. руб, UAH ₴ грн, TRY ₺ TL,"
    "VND ₫, THB ฿, PHP ₱, NGN ₦, PLN zł, CZK Kč, HUF Ft, RON lei, IDR Rp, BGN лв., MYR RM, CHF Fr.,"
    "ILS ₪, kr kr. kr"
)
_SIGNS = {
    sign: code for code, *signs in map(str.split, _SIGNS_BY_CODE.split(",")) for sign in signs
}
_CODES = {*_SIGNS.values(), "SEK", "NOK", "DKK", "ISK", "ZAR", "AED", "SAR", "ARS", "CLP", "COP"}
_LOCAL_SIGNS = {
    "$": {"CA": "CAD", "AU": "AUD", "NZ": "NZD", "MX": "MXN", "SG": "SGD", "HK": "HKD"}
    | {"AR": "ARS", "CL": "CLP", "CO": "COP", "TW": "TWD"},
    "¥": {"zh": "CNY"},
    "￥": {"zh": "CNY"},
    "kr": {"sv": "SEK", "da": "DKK", "nb": "NOK", "nn": "NOK", "no": "NOK", "is": "ISK"},
}
_ANY_SIGN = "|".join(map(re.escape, sorted({*_SIGNS, *_CODES}, key=lambda s: (-len(s), s))))
_CURRENCY = rf"(?<![^\W\d])(?:{_ANY_SIGN})(?![^\W\d])"
DIGITS = r"(?:\d{1,3}(?:[ '’]\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)*|\.\d+)"
_AMOUNT = rf"{DIGITS}(?:[.,][-–]+| \d\d(?![\d%]))?"
MONEY = rf"[-−]?(?:(?:{_CURRENCY}) ?[-−]?{_AMOUNT}(?: ?{_CURRENCY})?|{_AMOUNT} ?{_CURRENCY})"
_MONEY = re.compile(MONEY)
_SIGN = re.compile(_CURRENCY)
_BARE_AMOUNT = re.compile(_AMOUNT)
_SPACED_MARK = re.compile(r"(?<=\d) ?([.,]) ?(?=\d)")
_SIGN_AS_MARK = re.compile(r"^(\d[\d .]*?) ?(€) ?(\d\d)$")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,])\d{2,3})?(?:\1\d{2,3})*(?<=[.,]\d{3})")


def decimal_mark(locale: str) -> str:
    language, region = split_locale(locale)
    return "." if language in _POINT_LANGUAGES or region in _POINT_REGIONS else ","


def split_locale(locale: str) -> tuple[str, str]:
    language, *rest = re.split("[-_]", locale.strip())
    return language.lower(), rest[-1].upper() if rest else ""


def amount_of(text: str, mark: str) -> Decimal | None:
    """Read the first amount. Its cents may stand apart, as in `79 00` or `79€00`."""
    text = joined(text)
    money = _MONEY.search(text)
    digits = _BARE_AMOUNT.search(money[0] if money else text)
    if not digits:
        return None
    whole, cents = re.subn(r" (\d\d)$", "", digits[0].rstrip(".,-–"))
    amount = decimal_of(whole, mark)
    if amount is None:
        return None
    if cents and amount.as_tuple().exponent == 0:
        amount = Decimal(f"{amount}.{digits[0][-2:]}")
    is_negative = digits.string[: digits.start()].strip("".join(_SIGNS) + " ") in ("-", "−")
    return amount.copy_negate() if is_negative else amount


def currency_of(text: str, locale: str) -> str | None:
    """Return the ISO code of the first currency that the text names."""
    signs = _SIGN.findall(text)
    if not signs:
        return None
    sign: str = next((each for each in signs if each in _CODES and each.isupper()), signs[0])
    language, region = split_locale(locale)
    local = _LOCAL_SIGNS.get(sign.rstrip("."), {})
    return local.get(region) or local.get(language) or _SIGNS.get(sign, sign)


def is_money(text: str) -> bool:
    return len(text) < 40 and _MONEY.fullmatch(joined(text).rstrip(" *")) is not None


def has_money(text: str) -> bool:
    return len(text) < 80 and _MONEY.search(joined(text)) is not None


def joined(text: str) -> str:
    """Put together an amount whose pieces were in separate elements."""
    return _SIGN_AS_MARK.sub(r"\1 \3 \2", _SPACED_MARK.sub(r"\1", text.replace("^", " ")))


def decimal_of(digits: str, mark: str) -> Decimal | None:
    """Read digits with separators. `mark` decides only what could be read both ways: `1,299`."""
    digits = re.sub("[ '’]", "", digits)
    mark = evident_mark(digits) or mark
    whole, _, fraction = digits.partition(mark)
    if not (fraction.isdecimal() or not fraction) or len(digits) > 40:
        return None
    if not whole.isdecimal() and whole and not _GROUPED.fullmatch(whole):
        return None
    return Decimal(f"{re.sub('[.,]', '', whole) or 0}.{fraction}")


def evident_mark(digits: str) -> str:
    """Return the decimal mark that the digits themselves prove, if they do."""
    marks: list[str] = re.findall("[.,]", digits)
    if not marks:
        return ""
    if len(marks) == 1:
        return "" if _GROUPED.fullmatch(digits) else marks[0]
    if marks[0] != marks[-1]:
        return marks[-1]
    return "," if marks[0] == "." else "."
