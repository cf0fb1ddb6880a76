"""What is wrong with a site for search engines, from a stored crawl.

`audit` is the whole job. A caller with more questions keeps a `Survey`, which is the costly part,
and gives it to `audit_survey` and `affected`, or asks it for orphans, dead ends and link counts.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import islice

from sitewalk.errors import UsageError
from sitewalk.reports.audit.checks import CHECKS, check_named, page_faults
from sitewalk.reports.audit.facts import Facts, facts_of
from sitewalk.reports.audit.overview import notes_on, overview_of
from sitewalk.reports.audit.results import SEVERITIES, Affected, Audit, Finding, Overview
from sitewalk.reports.audit.survey import Survey
from sitewalk.store import Source, opened

__all__ = [
    "CHECKS",
    "SEVERITIES",
    "Affected",
    "Audit",
    "Facts",
    "Finding",
    "Overview",
    "Survey",
    "affected",
    "audit",
    "audit_survey",
    "facts_of",
    "page_faults",
]


def audit(
    store: Source,
    *,
    only: Collection[str] = (),
    ignore: Collection[str] = (),
    examples: int | None = 5,
) -> Audit:
    """Run every check, or `only` some, less those to `ignore`. `examples=None` keeps every URL."""
    names = _chosen(only, ignore)
    if examples is not None and (not isinstance(examples, int) or examples < 0):
        raise UsageError(f"examples must be 0 or more, not {examples!r}")
    with opened(store) as reader:
        return audit_survey(Survey(reader), names, examples)


def _chosen(only: Collection[str], ignore: Collection[str]) -> list[str]:
    wanted, unwanted = (
        {check_named(name).name for name in ([names] if isinstance(names, str) else names)}
        for names in (only, ignore)
    )
    names = [name for name in CHECKS if (name in wanted or not wanted) and name not in unwanted]
    if not names:
        raise UsageError("--ignore leaves no check to run")
    return names


def audit_survey(
    survey: Survey, names: Collection[str] = CHECKS, examples: int | None = 5
) -> Audit:
    """For a caller that keeps the survey, to ask it more."""
    findings, passed, not_run = [], [], {}
    for check in map(check_named, names):
        if obstacle := check.obstacle(survey):
            not_run[check.name] = obstacle
            continue
        found = iter(check.find(survey))
        first = list(islice(found, examples))
        if count := len(first) + sum(1 for _ in found):
            findings.append(
                Finding(
                    check=check.name,
                    severity=check.severity,
                    title=check.title,
                    fix=check.fix,
                    count=count,
                    examples=first,
                )
            )
        else:
            passed.append(check.name)
    findings.sort(key=lambda finding: (SEVERITIES.index(finding.severity), -finding.count))
    settings = survey.store.settings
    return Audit(
        seeds=settings.seeds,
        crawled_at=settings.started_at,
        overview=overview_of(survey),
        findings=findings,
        passed=passed,
        not_run=not_run,
        notes=list(notes_on(survey)),
    )


def affected(survey: Survey, name: str) -> Iterator[Affected]:
    """Every URL of one finding, always in the same order: `islice` gives a page of them."""
    check = check_named(name)
    return iter(() if check.obstacle(survey) else check.find(survey))
