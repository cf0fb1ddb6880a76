"""Pages that compete with each other. One that says noindex or names a canonical does not."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial

from sitewalk.extract.minhash import similar_pairs
from sitewalk.reports.audit.checks.check import Check
from sitewalk.reports.audit.checks.text import description, is_later_page
from sitewalk.reports.facts import Facts
from sitewalk.reports.findings import Affected
from sitewalk.reports.site import SiteModel


def sharing(text_of: Callable[[Facts], str], site: SiteModel) -> Iterator[Affected]:
    texts = list(map(text_of, site.indexable_pages))
    repeated = {text for text, count in Counter(texts).items() if count > 1 and text}
    groups = defaultdict(list)
    for page, text in zip(site.indexable_pages, texts, strict=True):
        if text in repeated and not page.truncated and not is_later_page(page):
            groups[text].append(page)
    shared = (group for group in groups.items() if len(group[1]) > 1)
    for text, pages in sorted(shared, key=lambda group: -len(group[1])):
        detail = f'{len(pages):,} pages have "{text[:200]}"'
        yield from (Affected(page.url, detail) for page in pages)


def copies(site: SiteModel) -> Iterator[Affected]:
    for first, *others in (group for group in site.copies if len(group) > 1):
        yield from (Affected(page.url, f"same as {first.url}") for page in others if page.indexable)


def near_copies(site: SiteModel) -> Iterator[Affected]:
    prints = {
        page.url: page.seo.fingerprint
        for page in site.indexable_pages
        if page.seo and page.seo.fingerprint
    }
    urls = list(prints)
    for later, earlier, share in similar_pairs(list(prints.values())):
        yield Affected(urls[later], f"about {share:.0%} the same as {urls[earlier]}")


CHECKS = (
    Check(
        "title_duplicate",
        "warning",
        "Title is shared with another page",
        "Give each page a title of its own.",
        partial(sharing, lambda page: page.title),
        ("indexable",),
        rows="page among others",
        why="People cannot tell the pages apart in search results.",
    ),
    Check(
        "description_duplicate",
        "warning",
        "Description is shared with another page",
        "Give each page a description of its own.",
        partial(sharing, description),
        ("seo", "indexable"),
        "description",
        rows="page among others",
        why="Search results say the same of different pages.",
    ),
    Check(
        "duplicate",
        "warning",
        "Page is a copy of another",
        "Redirect the copy, or name one URL as canonical in both.",
        copies,
        ("indexable",),
        rows="page among others",
        why="Search engines show one of the copies, which may not be the one you want.",
    ),
    Check(
        "near_duplicate",
        "warning",
        "Main content is nearly the same as another page's",
        "Merge the pages, set them apart, or name one as canonical.",
        near_copies,
        ("seo", "indexable"),
        rows="page among others",
        why="The pages compete for the same searches, and one may be left out.",
    ),
)
