"""Headings, and what a page says about itself to phones, social sites and machines."""

from __future__ import annotations

from functools import cache

from sitewalk.reports.audit.checks.check import Check, ForSearch, OnPage
from sitewalk.reports.audit.checks.needs import lacking_latest
from sitewalk.reports.facts import Facts, HeadingsFacts
from sitewalk.reports.site import SiteModel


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


def schema_values(page: Facts) -> str | None:
    if page.schema and page.schema.bad_values:
        return "; ".join(page.schema.bad_values)
    return None


def _lacks_inline(site: SiteModel) -> str | None:
    """An earlier version read no microdata or RDFa."""
    return site.kept(lacking_latest)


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
        ForSearch(lambda page: "" if page.headings and not page.headings.h1_count else None),
        ("headings",),
        why="Readers and search engines use the main heading to tell what a page is about.",
    ),
    Check(
        "h1_multiple",
        "notice",
        "More than one h1",
        "Keep one <h1>, and make the others <h2>.",
        ForSearch(several_h1),
        ("headings",),
        why="It is unclear which heading names the page.",
    ),
    Check(
        "h1_not_first",
        "notice",
        "Another heading comes before the h1",
        "Start the outline with the <h1>.",
        ForSearch(h1_not_first),
        ("headings", "current"),
        why="People who move through a page by its headings start in the wrong place.",
    ),
    Check(
        "heading_skipped",
        "notice",
        "Headings skip a level",
        "Go down one level at a time, and set sizes in CSS.",
        ForSearch(skipped_level),
        ("headings", "current"),
        why="People who use a screen reader may think that they have missed a section.",
    ),
    Check(
        "lang_missing",
        "notice",
        "Language is not declared",
        'Name it in <html lang="en">, for screen readers and translation.',
        OnPage(lambda page: "" if page.html and not page.html.lang else None),
        ("meta", "current"),
        why="Screen readers may pronounce the page in the wrong language.",
    ),
    Check(
        "viewport_missing",
        "warning",
        "Viewport for phones is missing",
        'Add <meta name="viewport" content="width=device-width, initial-scale=1">.',
        OnPage(lambda page: "" if page.meta and not page.meta.has_viewport else None),
        ("meta",),
        why="Phones show a shrunken desktop page, and Google ranks the phone version.",
    ),
    Check(
        "viewport_no_zoom",
        "warning",
        "Viewport keeps visitors from zooming",
        "Take user-scalable and maximum-scale out of the viewport.",
        OnPage(lambda page: page.meta.no_zoom if page.meta else None),
        ("meta",),
        why="People with low vision cannot enlarge the page on their phones.",
    ),
    Check(
        "open_graph_missing",
        "notice",
        "Open Graph tags are missing",
        "Add og:title, og:description and og:image for link previews.",
        ForSearch(open_graph),
        ("meta",),
        why="Links that are shared in chats and social media get a poor preview.",
    ),
    Check(
        "schema_invalid",
        "error",
        "JSON-LD cannot be parsed",
        "Correct the JSON: search engines may ignore the whole block.",
        ForSearch(lambda page: page.schema.first_error if page.schema else None),
        ("schema",),
        "JSON-LD",
        why="The page loses its rich results, such as prices and stars.",
    ),
    Check(
        "schema_incomplete",
        "warning",
        "Structured data lacks what Google requires for a rich result",
        "Add the properties that are named.",
        ForSearch(schema_faults),
        ("schema",),
        "structured data",
        _lacks_inline,
        why="Google shows no rich result, such as a price or stars, without them.",
    ),
    Check(
        "schema_bad_value",
        "warning",
        "Structured data has a value that Google cannot read",
        "Write each value in the form that is named.",
        ForSearch(schema_values),
        ("schema",),
        "structured data",
        _lacks_inline,
        why="Google may show a wrong date, price or rating, or no rich result at all.",
    ),
)
