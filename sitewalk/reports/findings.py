"""A finding, and whether it is new, known or fixed. `check`, `audit` and `diff` all ask here."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sitewalk.safetext import counted

Severity = Literal["error", "warning", "notice"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "notice")
"""The worst comes first."""
_SHUT_OUT = ("blocked_for_google", "nothing_indexable")
"""The checks that say that search engines are kept out, beside which no other finding matters."""


class Affected(Struct, frozen=True, gc=False):
    """A URL that a check objects to, and what it saw there."""

    url: str
    detail: str = ""
    pages: tuple[str, ...] = ()
    """Every page, stylesheet or sitemap that names the URL, where the fault is mended there."""

    @property
    def to_edit(self) -> tuple[str, ...]:
        return self.pages or (self.url,)


class Finding(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One fault, and the places that have it."""

    check: str
    severity: Severity
    title: str
    fix: str
    count: int
    examples: list[Affected]
    unlisted: list[str] = []
    """A key for each place that `examples` leaves out, so that a report can be a baseline."""
    subject: str = ""
    """What is at fault, where one check has many findings: the target of a link."""
    why: str = ""
    """Why it matters, for a reader who is no specialist."""
    page_count: int = msgspec.field(default_factory=int)  # a plain 0 would be left out of JSON
    """How many of the site's HTML pages must be edited, for all of its places."""

    @property
    def name(self) -> str:
        """What it is known by from one run to the next."""
        return self.subject or self.check

    @property
    def unnamed(self) -> int:
        """How many places it only counts."""
        if self.unlisted:
            return 0
        return self.count - len(self.examples)


def worst_first(finding: Finding) -> tuple[int, bool, int]:
    """Sort by severity, and then put the most common first."""
    return SEVERITIES.index(finding.severity), finding.check not in _SHUT_OUT, -finding.count


Places = Mapping[str, Affected | None]
"""By key. A place that a report does not list has no row."""


@dataclass(frozen=True)
class Run:
    """The findings of one run."""

    findings: list[Finding]
    key: Callable[[str], str]
    """Gives a URL the key that the same place has in the other run."""

    def places(self, finding: Finding | None) -> Places:
        if finding is None:
            return {}
        listed = {self.key(row.url): row for row in finding.examples}
        return {**dict.fromkeys(finding.unlisted), **listed}


class FindingCoverage(Protocol):
    """What the later run saw of the places of earlier findings."""

    def shows_fixed(self, finding: Finding, key: str) -> bool:
        """Whether it had an answer that would have shown the fault, were it still there."""


class Comparison(Struct, frozen=True):
    """How many findings are new, were in the baseline, and are there no more."""

    new: int
    known: int
    fixed: int | None
    """None if the run was incomplete, and so may only have missed them."""
    uncertain: int = 0
    unseen: int = 0

    def __str__(self) -> str:
        counts = [f"{self.new:,} new", f"{self.known:,} known"]
        if self.uncertain:
            counts.append(f"{self.uncertain:,} uncertain")
        if self.fixed is not None:
            counts.append(f"{self.fixed:,} fixed")
        if self.unseen:
            counts.append(f"{self.unseen:,} not looked at")
        return f"Against the baseline: {', '.join(counts)}."

    def gaps(self) -> list[str]:
        if not self.uncertain:
            return []
        return [
            f"{counted(self.uncertain, 'finding')} may be new, as the baseline counts pages that "
            "it does not name: write it again with -f json"
        ]


@dataclass
class Changes:
    """The findings of two runs, split by what became of each of their places."""

    new: list[Finding] = field(default_factory=list)
    known: list[Finding] = field(default_factory=list)
    uncertain: list[Finding] = field(default_factory=list)
    """The earlier run only counted its places, so a fixed one may hide a new one."""
    fixed: list[Finding] = field(default_factory=list)
    unseen: list[Finding] = field(default_factory=list)
    """No longer found, with no answer to show that they are fixed."""

    def totals(self, *, is_whole: bool, severities: Collection[str] = SEVERITIES) -> Comparison:
        """Count the places. Only a whole run, against a baseline that names all, counts fixes."""

        def total(findings: list[Finding]) -> int:
            return sum(each.count for each in findings if each.severity in severities)

        new = total(self.new)
        known = total(self.known)
        uncertain = total(self.uncertain)
        if uncertain or not is_whole:
            return Comparison(new, known, fixed=None, uncertain=uncertain)
        return Comparison(new, known, fixed=total(self.fixed), unseen=total(self.unseen))


def compare(old: Run, new: Run, coverage: FindingCoverage) -> Changes:
    """Say of each place of each finding whether it is new, known or fixed.

    A finding that is gone is fixed only where `coverage` shows it. Otherwise it is unseen.
    """
    earlier = {finding.name: finding for finding in old.findings}
    later = {finding.name: finding for finding in new.findings}
    changes = Changes()
    for name in later | earlier:
        was = earlier.get(name)
        now = later.get(name)
        before = old.places(was)
        after = new.places(now)
        unnamed = was.unnamed if was else 0
        arrived = [key for key in after if key not in before]
        if now:
            _add(changes.known, now, after, [key for key in after if key in before])
            _add(changes.uncertain, now, after, arrived[:unnamed])
            _add(changes.new, now, after, arrived[unnamed:])
        if was:
            gone = {key: coverage.shows_fixed(was, key) for key in before if key not in after}
            _add(changes.fixed, was, before, [key for key in gone if gone[key]])
            unseen = [key for key in gone if not gone[key]]
            _add(changes.unseen, was, before, unseen, unnamed=max(unnamed - len(arrived), 0))
    return changes


def _add(
    findings: list[Finding], finding: Finding, places: Places, keys: list[str], unnamed: int = 0
) -> None:
    """Add the part of a finding that is at these keys, if there is any."""
    count = len(keys) + unnamed
    if not count:
        return
    examples = [row for key in keys if (row := places[key])]
    unlisted = [key for key in keys if places[key] is None]
    pages = len({page for row in examples for page in row.to_edit}) + count - len(examples)
    part = replace(finding, count=count, examples=examples, unlisted=unlisted)
    findings.append(replace(part, page_count=min(pages, finding.page_count)))
