"""Titles, descriptions and the amount of content."""

from __future__ import annotations

from unicodedata import east_asian_width

from sitewalk.config.values import whole
from sitewalk.reports.audit.checks.check import Check, ForSearch, OnPage, adjustable
from sitewalk.reports.audit.checks.pagination import page_number
from sitewalk.reports.facts import Facts
from sitewalk.reports.soft404 import error_heading
from sitewalk.safetext import counted

_LENGTH = whole(0)


def width(text: str) -> int:
    """Its length, with an East Asian wide character as two: it takes twice the room."""
    return len(text) + (0 if text.isascii() else sum(east_asian_width(c) in "WF" for c in text))


def _shorter(text: str, least: int) -> str | None:
    return _measured(text) if 0 < len(text) < least and width(text) < least else None


def _longer(text: str, most: int) -> str | None:
    return _measured(text) if width(text) > most else None


def _measured(text: str) -> str:
    return f'{counted(len(text), "character")}: "{text[:200]}"'


def description(page: Facts) -> str:
    return page.seo.description if page.seo else ""


def is_later_page(page: Facts) -> bool:
    """One of a numbered series, which may share its title with the first."""
    return page_number(page.url) is not None


def is_listing(page: Facts) -> bool:
    """An archive or a later page of a list: it is there to lead to other pages."""
    if page.schema and "CollectionPage" in page.schema.all_types:
        return True
    return (page.html is not None and page.html.is_listing) or is_later_page(page)


def soft_404(page: Facts) -> str | None:
    if not (page.seo and page.indexable):
        return None
    return error_heading(page.title, page.seo.h1, page.seo.article_word_count)


def _count(extra: int) -> str | None:
    return f"{extra + 1:,} of them" if extra else None


@adjustable(30, _LENGTH)
def title_short(least: int) -> Check:
    return Check(
        "title_short",
        "notice",
        f"Title under {least} characters",
        "Add the words that someone would search for.",
        ForSearch(lambda page: _shorter(page.title, least)),
        why="A short title gives people little reason to choose the page.",
    )


@adjustable(60, _LENGTH)
def title_long(most: int) -> Check:
    return Check(
        "title_long",
        "notice",
        f"Title over {most} characters",
        "Shorten it, or put what matters first: search results cut it off.",
        ForSearch(lambda page: _longer(page.title, most)),
        why="The end of the title is not shown in search results.",
    )


@adjustable(50, _LENGTH)
def description_short(least: int) -> Check:
    return Check(
        "description_short",
        "notice",
        f"Description under {least} characters",
        "Say in a sentence or two what the reader will find.",
        ForSearch(lambda page: _shorter(description(page), least)),
        ("seo",),
        "description",
        why="Search engines are likely to replace it with text of their own choice.",
    )


@adjustable(160, _LENGTH)
def description_long(most: int) -> Check:
    return Check(
        "description_long",
        "notice",
        f"Description over {most} characters",
        "Shorten it: search results cut it off.",
        ForSearch(lambda page: _longer(description(page), most)),
        ("seo",),
        "description",
        why="The end of the description is not shown in search results.",
    )


@adjustable(150, _LENGTH)
def thin_content(least: int) -> Check:
    def rule(page: Facts) -> str | None:
        if page.seo and page.seo.article_word_count < least and page.indexable:
            return None if is_listing(page) else counted(page.seo.article_word_count, "word")
        return None

    title = f"Main content under {least} words"
    fix = "Add to the page, merge it with another, or mark it noindex."
    return Check(
        "thin_content",
        "notice",
        title,
        fix,
        ForSearch(rule),
        ("seo", "indexable"),
        why="A page with little to read seldom ranks.",
    )


CHECKS = (
    Check(
        "title_missing",
        "error",
        "Title is missing",
        "Add a <title> that says what the page is about.",
        ForSearch(lambda page: None if page.title else ""),
        why="The title is the headline of the page in search results and browser tabs.",
    ),
    Check(
        "title_multiple",
        "warning",
        "More than one title",
        "Keep one <title>: a theme and a plugin may each be writing one.",
        ForSearch(lambda page: _count(page.html.extra_titles) if page.html else None),
        ("meta", "current"),
        why="Search engines may show the wrong one.",
    ),
    title_short,
    title_long,
    Check(
        "description_missing",
        "warning",
        "Description is missing",
        'Sum up the page in <meta name="description">.',
        ForSearch(lambda page: "" if page.seo and not page.seo.description else None),
        ("seo",),
        why="Search engines choose the text under the title for themselves.",
    ),
    Check(
        "description_multiple",
        "warning",
        "More than one description",
        'Keep one <meta name="description">.',
        ForSearch(lambda page: _count(page.html.extra_descriptions) if page.html else None),
        ("meta", "current"),
        "description",
        why="Search engines may show the wrong one.",
    ),
    description_short,
    description_long,
    thin_content,
    Check(
        "soft_404",
        "warning",
        "Page says that it was not found, and answers 200",
        "Answer 404 or 410, or redirect to the page that replaces it.",
        OnPage(soft_404),
        ("seo", "indexable"),
        why="Search engines keep visiting a page that is gone, and link checks miss it.",
    ),
)
