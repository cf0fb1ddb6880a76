"""Headings, and what a page says about itself to phones, social sites and machines."""

from __future__ import annotations

from functools import cache

from sitewalk.reports.audit.checks.check import Check, OnPage
from sitewalk.reports.facts import Facts, HeadingsFacts


def several_h1(page: Facts) -> str | None:
    count = page.headings.h1_count if page.headings else 0
    return f"{count:,} of them" if count > 1 else None


def _outline(page: Facts) -> HeadingsFacts | None:
    """Outdated details have no outline of the content alone."""
    return None if page.is_from_earlier_version else page.headings


def h1_not_first(page: Facts) -> str | None:
    outline = _outline(page)
    if outline and outline.h1_count and outline.first_level != 1:
        return f"an h{outline.first_level} comes first"
    return None


def skipped_level(page: Facts) -> str | None:
    outline = _outline(page)
    if not (outline and outline.first_skip):
        return None
    before, after = outline.first_skip
    return f"h{after} follows h{before}"


def schema_faults(page: Facts) -> str | None:
    if page.schema and page.schema.faults:
        return "; ".join(page.schema.faults)
    return None


def open_graph(page: Facts) -> str | None:
    return _lacking(page.meta.open_graph_lacks) if page.meta else None


@cache
def _lacking(names: tuple[str, ...]) -> str | None:
    return "lacks " + ", ".join(f"og:{name}" for name in names) if names else None


CHECKS = (
    Check(
        "h1_missing",
        "warning",
        "h1 is missing",
        "Put the page's main heading in an <h1>.",
        OnPage(lambda page: "" if page.headings and not page.headings.h1_count else None),
        ("headings",),
    ),
    Check(
        "h1_multiple",
        "notice",
        "More than one h1",
        "Keep one <h1>, and make the others <h2>.",
        OnPage(several_h1),
        ("headings",),
    ),
    Check(
        "h1_not_first",
        "notice",
        "Another heading comes before the h1",
        "Start the outline with the <h1>.",
        OnPage(h1_not_first),
        ("headings", "current"),
    ),
    Check(
        "heading_skipped",
        "notice",
        "Headings skip a level",
        "Go down one level at a time, and set sizes in CSS.",
        OnPage(skipped_level),
        ("headings", "current"),
    ),
    Check(
        "lang_missing",
        "notice",
        "Language is not declared",
        'Name it in <html lang="en">, for screen readers and translation.',
        OnPage(lambda page: "" if page.html and not page.html.lang else None),
        ("meta", "current"),
    ),
    Check(
        "viewport_missing",
        "warning",
        "Viewport for phones is missing",
        'Add <meta name="viewport" content="width=device-width, initial-scale=1">.',
        OnPage(lambda page: "" if page.meta and not page.meta.has_viewport else None),
        ("meta",),
    ),
    Check(
        "open_graph_missing",
        "notice",
        "Open Graph tags are missing",
        "Add og:title, og:description and og:image for link previews.",
        OnPage(open_graph),
        ("meta",),
    ),
    Check(
        "schema_invalid",
        "error",
        "JSON-LD cannot be parsed",
        "Correct the JSON: search engines may ignore the whole block.",
        OnPage(lambda page: page.schema.first_error if page.schema else None),
        ("schema",),
        "JSON-LD",
    ),
    Check(
        "schema_incomplete",
        "warning",
        "JSON-LD lacks what Google requires for a rich result",
        "Add the properties that are named.",
        OnPage(schema_faults),
        ("schema",),
        "JSON-LD",
    ),
)
