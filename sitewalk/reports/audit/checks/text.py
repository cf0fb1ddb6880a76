"""Titles, descriptions and the amount of content."""

from __future__ import annotations

from unicodedata import east_asian_width

from sitewalk.reports.audit.checks.check import Check, OnPage
from sitewalk.reports.facts import Facts
from sitewalk.safetext import counted

MIN_TITLE, MAX_TITLE = 30, 60
MIN_DESCRIPTION, MAX_DESCRIPTION = 50, 160
MIN_WORDS = 150


def width(text: str) -> int:
    """Its length, with an East Asian wide character as two: it takes twice the room."""
    return len(text) + (0 if text.isascii() else sum(east_asian_width(c) in "WF" for c in text))


def _shorter(text: str, least: int) -> str | None:
    return _measured(text) if 0 < width(text) < least else None


def _longer(text: str, most: int) -> str | None:
    return _measured(text) if width(text) > most else None


def _measured(text: str) -> str:
    return f'{counted(len(text), "character")}: "{text[:200]}"'


def description(page: Facts) -> str:
    return page.seo.description if page.seo else ""


def thin(page: Facts) -> str | None:
    if page.seo and page.indexable and page.seo.article_word_count < MIN_WORDS:
        return counted(page.seo.article_word_count, "word")
    return None


CHECKS = (
    Check(
        "title_missing",
        "error",
        "Title is missing",
        "Add a <title> that says what the page is about.",
        OnPage(lambda page: None if page.title else ""),
    ),
    Check(
        "title_short",
        "notice",
        f"Title under {MIN_TITLE} characters",
        "Add the words that someone would search for.",
        OnPage(lambda page: _shorter(page.title, MIN_TITLE)),
    ),
    Check(
        "title_long",
        "notice",
        f"Title over {MAX_TITLE} characters",
        "Shorten it, or put what matters first: search results cut it off.",
        OnPage(lambda page: _longer(page.title, MAX_TITLE)),
    ),
    Check(
        "description_missing",
        "warning",
        "Description is missing",
        'Sum up the page in <meta name="description">.',
        OnPage(lambda page: "" if page.seo and not page.seo.description else None),
        ("seo",),
    ),
    Check(
        "description_short",
        "notice",
        f"Description under {MIN_DESCRIPTION} characters",
        "Say in a sentence or two what the reader will find.",
        OnPage(lambda page: _shorter(description(page), MIN_DESCRIPTION)),
        ("seo",),
    ),
    Check(
        "description_long",
        "notice",
        f"Description over {MAX_DESCRIPTION} characters",
        "Shorten it: search results cut it off.",
        OnPage(lambda page: _longer(description(page), MAX_DESCRIPTION)),
        ("seo",),
    ),
    Check(
        "thin_content",
        "notice",
        f"Main content under {MIN_WORDS} words",
        "Add to the page, merge it with another, or mark it noindex.",
        OnPage(thin),
        ("seo",),
    ),
)
