"""The site in figures, and what limits the audit."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator

from sitewalk.extract.registry import DETAILS
from sitewalk.reports.audit.results import Overview
from sitewalk.reports.audit.survey import Survey
from sitewalk.safetext import counted

_WORD_STEPS = (150, 500, 1000, 2000, 5000)
_WORD_LABELS = ("0-149", "150-499", "500-999", "1,000-1,999", "2,000-4,999", "5,000+")
_DEEPEST = 8


def overview_of(survey: Survey) -> Overview:
    pages = [page for page in survey.pages if page.is_html]
    statuses = Counter(
        f"{page.status // 100}xx" if page.status else "failed" for page in survey.pages
    )
    words = Counter(
        bisect_right(_WORD_STEPS, page.seo.article_word_count) for page in pages if page.seo
    )
    types = Counter(name for page in pages if page.schema for name in page.schema.types)
    return Overview(
        urls=len(survey.pages),
        html_pages=len(pages),
        indexable=sum(page.indexable for page in pages),
        by_status=dict(sorted(statuses.items())),
        by_depth=_by_depth(survey) if "edges" in survey.contents and survey.starts else {},
        by_words={label: words[at] for at, label in enumerate(_WORD_LABELS)} if words else {},
        schema_types=dict(types.most_common(100)),
        most_linked={page.url: survey.graph.in_links(page) for page in survey.most_linked(10)},
    )


def _by_depth(survey: Survey) -> dict[str, int]:
    depths = (survey.graph.depth(page) for page in survey.pages if page.is_html)
    counts = Counter(_DEEPEST + 1 if depth is None else min(depth, _DEEPEST) for depth in depths)
    labels = (*map(str, range(_DEEPEST)), f"{_DEEPEST}+", "no path")
    return {labels[depth]: counts[depth] for depth in sorted(counts)}


def notes_on(survey: Survey) -> Iterator[str]:
    if survey.stats.queued:
        yield f"The crawl is unfinished, with {counted(survey.stats.queued, 'URL')} still queued."
    if survey.imported:
        yield f"Left out: {survey.imported}."
    if survey.elsewhere:
        yield f"Left out: {counted(survey.elsewhere, 'URL')} on other sites than the seeds'."
    unread = sum(
        page.error is not None and page.status is not None and page.status < 300
        for page in survey.pages
    )
    if unread:
        yield f"Left out: {counted(unread, 'page')} that answered 2xx and then failed."
    for name in DETAILS:
        lacking = sum(getattr(page, name) is None for page in survey.html_pages)
        if lacking and f"data:{name}" in survey.contents:
            yield f"The {name} extractor gave no usable result on {counted(lacking, 'page')}."
