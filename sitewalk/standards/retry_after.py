"""The Retry-After header."""

from __future__ import annotations

import re
from datetime import UTC

_SECONDS = re.compile(r"\+?[0-9]+(\.[0-9]*)?")
_LONGEST = 365 * 86400.0


def retry_after(value: str | None, now: float, date: str | None = None) -> float | None:
    """Return the seconds to wait, or None for a missing or senseless header.

    A date is measured from the response's own `date` where it has one, since clocks disagree.
    """
    if not value:
        return None
    first = value.partition(",")[0].strip()  # the header may have been sent twice
    if _SECONDS.fullmatch(first):
        return min(float(first), _LONGEST)
    until = _timestamp(value)
    if until is None:
        return None
    return min(max(0.0, until - (_timestamp(date) or now)), _LONGEST)


def _timestamp(text: str | None) -> float | None:
    from email.utils import parsedate_to_datetime

    try:
        moment = parsedate_to_datetime(text or "")
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError, IndexError):
        return None
