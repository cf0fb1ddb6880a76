"""What is wrong with a site for search engines, from a stored crawl.

`audit` is the whole job. A caller with more questions keeps a `SiteModel`, which is the costly
part, and gives it to `audit_site` and `affected`.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from operator import attrgetter, countOf
from os import PathLike

from sitewalk.errors import UsageError
from sitewalk.extract.registry import DETAILS
from sitewalk.reports.audit.checks import CHECKS, check_named, page_faults
from sitewalk.reports.audit.checks.check import Check, OnPage
from sitewalk.reports.audit.findings import NO_SUBJECT, Audit, Overview
from sitewalk.reports.audit.settings import DEFAULTS, AuditSettings, audit_settings
from sitewalk.reports.audit.verdicts import Verdict, Verdicts
from sitewalk.reports.facts import Facts, facts_of
from sitewalk.reports.findings import SEVERITIES, Affected, Finding, worst_first
from sitewalk.reports.site import SiteModel
from sitewalk.safetext import counted
from sitewalk.store import Source, opened
from sitewalk.store.coverage import OUTDATED, RENDERED_IN_DOUBT, UNREAD_DOCUMENTS
from sitewalk.store.traps import trap_notes

__all__ = [
    "CHECKS",
    "SEVERITIES",
    "Affected",
    "Audit",
    "Check",
    "Facts",
    "Finding",
    "OnPage",
    "Overview",
    "SiteModel",
    "affected",
    "audit",
    "audit_site",
    "chosen",
    "facts_of",
    "page_faults",
]


def audit(
    store: Source,
    *,
    only: Collection[str] = (),
    skip: Collection[str] = (),
    examples: int | None = 5,
    config: str | PathLike[str] | None = None,
    thresholds: Mapping[str, float | str] | None = None,
    severities: Mapping[str, str] | None = None,
    plugins: object = None,
    ignore: None = None,
) -> Audit:
    """Run every check, or `only` some, less those to `skip`. `examples=None` keeps every URL.

    `thresholds` and `severities` are by the name of the check, and beat those in `config`.
    `plugins` may add checks. `ignore` is refused, with its new name.
    """
    if ignore is not None:
        raise UsageError("audit(ignore=...) is now audit(skip=...)")
    settings = audit_settings(config, thresholds, severities, plugins)
    names = chosen(only, skip, settings)
    if examples is not None and (not isinstance(examples, int) or examples < 0):
        raise UsageError(f"examples must be 0 or more, not {examples!r}")
    with opened(store) as reader:
        return audit_site(SiteModel(reader), names, examples, settings)


def chosen(
    only: Collection[str] = (), skip: Collection[str] = (), settings: AuditSettings = DEFAULTS
) -> list[str]:
    """Return the names of the checks to run."""

    def known(names: Collection[str]) -> set[str]:
        listed = [names] if isinstance(names, str) else names
        return {check_named(name, settings.checks).name for name in listed}

    wanted = known(only) or {name for name in settings.checks if not settings.is_off(name)}
    wanted -= known(skip)
    names = [name for name in settings.checks if name in wanted]
    if not names:
        raise UsageError("--skip leaves no check to run")
    return names


def audit_site(
    site: SiteModel,
    names: Collection[str] = CHECKS,
    examples: int | None = 5,
    settings: AuditSettings = DEFAULTS,
) -> Audit:
    """For a caller that keeps the site, to ask it more."""
    crawl = site.store.settings
    result = Audit(
        seeds=crawl.seeds,
        crawled_at=crawl.started_at,
        overview=overview_of(site),
        findings=[],
        passed=[],
        not_run={},
        notes=list(notes_on(site)),
        gaps=site.coverage.gaps,
        thresholds=dict(settings.thresholds),
    )
    verdicts = Verdicts(site, settings)
    for name in names:
        with settings.checks.running(name):
            check = settings.check(name)
            _add(check, verdicts.run(check, examples), site, result)
    result.findings.sort(key=worst_first)
    return result


def _add(check: Check, verdict: Verdict, site: SiteModel, result: Audit) -> None:
    if verdict.finding:
        result.findings.append(verdict.finding)
        if verdict.gap:
            result.notes.append(f"{check.name} may have missed some, as {verdict.gap}.")
    elif reason := verdict.obstacle or verdict.gap:
        result.not_run[check.name] = reason
    elif site.coverage.gaps_except(OUTDATED, RENDERED_IN_DOUBT, UNREAD_DOCUMENTS):
        result.inconclusive.append(check.name)
    elif check.subject and check.is_idle(site):
        result.not_applicable[check.name] = NO_SUBJECT + check.subject
    else:
        result.passed.append(check.name)


def affected(site: SiteModel, name: str, settings: AuditSettings = DEFAULTS) -> Iterator[Affected]:
    """Every URL of one finding, always in the same order: `islice` gives a page of them."""
    check = settings.check(name)
    return iter(() if check.obstacle(site) else check.find(site))


_WORD_STEPS = (150, 500, 1000, 2000, 5000)
_WORD_LABELS = ("0-149", "150-499", "500-999", "1,000-1,999", "2,000-4,999", "5,000+")
_DEEPEST = 8


def overview_of(site: SiteModel) -> Overview:
    pages = [page for page in site.pages if page.is_html]
    statuses = Counter(
        f"{page.status // 100}xx" if page.status else "failed" for page in site.pages
    )
    words = Counter(
        bisect_right(_WORD_STEPS, page.seo.article_word_count) for page in pages if page.seo
    )
    types = Counter(name for page in pages if page.schema for name in page.schema.all_types)
    return Overview(
        urls=len(site.pages),
        html_pages=len(pages),
        indexable=sum(page.indexable for page in pages),
        by_status=dict(sorted(statuses.items())),
        by_depth=_by_depth(site) if "links" in site.contents and site.starts else {},
        by_words={label: words[at] for at, label in enumerate(_WORD_LABELS)} if words else {},
        schema_types=dict(types.most_common(100)),
        most_linked={page.url: site.graph.in_links(page) for page in site.most_linked(10)},
    )


def _by_depth(site: SiteModel) -> dict[str, int]:
    depths = (site.graph.clicks(page) for page in site.pages if page.is_html)
    counts = Counter(_DEEPEST + 1 if depth is None else min(depth, _DEEPEST) for depth in depths)
    labels = (*map(str, range(_DEEPEST)), f"{_DEEPEST}+", "no path")
    return {labels[depth]: counts[depth] for depth in sorted(counts)}


def notes_on(site: SiteModel) -> Iterator[str]:
    """Yield whatever limits an audit of the site besides its gaps, in sentences."""
    yield from trap_notes(site.store, "Not audited")
    if site.html_pages and "data:meta" not in site.contents:
        yield "No robots tag or canonical was read, so some pages may only seem indexable."
    if site.elsewhere:
        yield f"Left out: {counted(site.elsewhere, 'URL')} on other sites than the seeds'."
    unread = sum(
        page.error is not None and page.status is not None and page.status < 300
        for page in site.pages
    )
    if unread:
        yield f"Left out: {counted(unread, 'page')} that answered 2xx and then failed."
    for name in DETAILS:
        lacking = countOf(map(attrgetter(name), site.html_pages), None)
        if lacking and f"data:{name}" in site.contents:
            yield f"The {name} extractor gave no usable result on {counted(lacking, 'page')}."
