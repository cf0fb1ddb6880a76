"""Dates as sitemaps write them."""

from __future__ import annotations

from contextlib import suppress
from datetime import UTC, datetime


def moment(written: str | None) -> datetime | None:
    """A W3C date, which may stop at the year or the month. It is in UTC unless it says."""
    text = (written or "").strip()
    with suppress(ValueError):
        parsed = datetime.fromisoformat(text + {4: "-01-01", 7: "-01"}.get(len(text), ""))
        return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    return None
