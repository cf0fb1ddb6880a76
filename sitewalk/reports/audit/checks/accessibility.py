"""What axe-core found on a few pages of each template, as faults of those templates."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import quote

from sitewalk.extract.template import Templates
from sitewalk.reports.audit.checks.check import Check, listed
from sitewalk.reports.findings import Affected
from sitewalk.reports.site import SiteModel
from sitewalk.safetext import counted
from sitewalk.store.notes import INSPECTIONS, Barrier, Inspection

_Key = tuple[str, str]
"""A rule, and the kind of element that breaks it."""


@dataclass
class _Template:
    urls: list[str] = field(default_factory=list)
    tested: list[Inspection] = field(default_factory=list)

    @property
    def name(self) -> str:
        return _shortest(self.urls)


@dataclass
class _Fault:
    example: Barrier
    seen_on: set[str] = field(default_factory=set)
    templates: list[_Template] = field(default_factory=list)
    """Those of which every tested page has it."""


def _templates(site: SiteModel) -> list[_Template]:
    """Group the pages as the crawl did, whose first page of each template stands for it."""
    numbers = Templates()
    templates: dict[int, _Template] = defaultdict(_Template)
    for inspection in sorted(site.store.all(INSPECTIONS).values(), key=lambda each: each.number):
        numbers.of(inspection.template)
        if inspection.barriers is not None and (page := site.page(inspection.url)):
            inspection.url = page.url
            templates[numbers.of(inspection.template)].tested.append(inspection)
    for page in site.html_pages:
        if page.html:
            templates[numbers.of(page.html.template)].urls.append(page.url)
    return list(templates.values())


def _faults(site: SiteModel) -> dict[_Key, _Fault]:
    faults: dict[_Key, _Fault] = {}
    for template in site.kept(_templates):
        counts: Counter[_Key] = Counter()
        for inspection in template.tested:
            for barrier in inspection.barriers or ():
                key = barrier.rule, barrier.element
                faults.setdefault(key, _Fault(barrier)).seen_on.add(inspection.url)
                counts[key] += 1
        for key, count in counts.items():
            if count == len(template.tested) > 1 and template.urls:
                faults[key].templates.append(template)
    return faults


def barriers(site: SiteModel) -> Iterator[Affected]:
    rows = (_row(fault) for fault in _faults(site).values())
    yield from sorted(rows, key=lambda row: (-len(row.pages), row.url))


def _row(fault: _Fault) -> Affected:
    """The fragment of its URL names the fault, since one page may stand for several."""
    barrier = fault.example
    pages = sorted(fault.seen_on.union(*(template.urls for template in fault.templates)))
    where = f"seen on {counted(len(fault.seen_on), 'page')}"
    if fault.templates:
        names = listed(sorted(template.name for template in fault.templates), 3)
        where += f", shared by {counted(len(pages), 'page')} with the template of {names}"
    url = f"{_shortest(pages)}#{barrier.rule}:{quote(barrier.element.replace(' ', '/'))}"
    return Affected(url, f"{barrier.help}: {barrier.html}, {where}", tuple(pages))


def _shortest(urls: list[str]) -> str:
    return min(urls, key=lambda url: (len(url), url))


def _untested(site: SiteModel) -> str | None:
    templates = site.kept(_templates)
    tested = sum(len(template.tested) for template in templates)
    left = len(site.html_pages) - tested
    if left <= 0:
        return None
    covered = sum(bool(template.tested) for template in templates)
    return (
        f"axe-core ran on {counted(tested, 'page')}, of {covered:,} of the "
        f"{counted(len(templates), 'template')}, and {counted(left, 'other page')} went unrendered"
    )


CHECKS = (
    Check(
        "accessibility",
        "warning",
        "Element breaks a rule for accessibility",
        "Correct the element, in its template if many pages share it.",
        barriers,
        ("inspections", "meta"),
        gap=_untested,
        steady=False,
        rows="element",
        why="Some people with disabilities cannot read or use it, and WCAG's level AA forbids it.",
    ),
)
