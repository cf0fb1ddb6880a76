"""A link check as a build sees it."""

from __future__ import annotations

import os
from collections.abc import Iterator

from msgspec import Struct

from sitewalk.reports.ci.baseline import Comparison, Group, group_of, page_key, read_report, within
from sitewalk.reports.ci.formats import Problem, Result, Rule
from sitewalk.reports.links.report import LinkReport, LinkRules, LinkTarget
from sitewalk.safetext import counted, printable

_BROKEN = Rule("broken_link", "Broken link", "Change the link, or bring back its target.")
_UNVERIFIED = Rule("unverified_link", "Unverified link", "Open the link in a browser.")


class LinkBaseline(Struct):
    """As much of an earlier report as a comparison needs."""

    broken: list[LinkTarget]
    unverified: list[LinkTarget]
    site: str = ""

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> LinkBaseline:
        return read_report(path, cls, "check")

    def apply(self, report: LinkReport, rules: LinkRules) -> None:
        """Mark what is known in a report that lists every place, and only then cut its lists.

        A link that was only unverified, and is now broken, is news.
        """
        broken = self._groups(self.broken, report.site)
        either = self._groups(self.unverified, report.site) | broken
        before = either if report.fail_on == "unverified" else broken
        present: dict[str, list[str]] = {}
        new = known = uncertain = 0
        for target in (*report.broken, *report.unverified):
            name = within(report.site, target.url)
            pages = [source.page for source in target.sources] or [""]
            present[name] = keys = [page_key(report.site, page) for page in pages]
            earlier = (broken if target.verdict == "broken" else either).get(name, Group())
            news = earlier.new_among(keys)
            target.mark([key not in news for key in keys], rules.max_sources, report.site)
            if report.fails_on(target):
                new += len(news)
                known += len(earlier.keys.intersection(keys))
                uncertain += earlier.uncertain_among(keys)
        unseen = {
            within(self.site or report.site, each.url)
            for each in (*self.broken, *self.unverified)
            if not rules.looks_at(each)
        }
        fixed = sum(
            group.fixed_among(present.get(name, ()))
            for name, group in before.items()
            if name not in unseen
        )
        is_whole = not (report.incomplete or uncertain)
        report.baseline = Comparison(new, known, fixed if is_whole else None, uncertain)
        report.incomplete += report.baseline.gaps()

    def _groups(self, targets: list[LinkTarget], site: str) -> dict[str, Group]:
        site = self.site or site
        return {
            within(site, each.url): group_of(
                site,
                [source.page for source in each.sources] if each.source_count else [""],
                each.unlisted,
                each.source_count - len(each.sources),
            )
            for each in targets
        }


def link_summary(report: LinkReport) -> list[str]:
    """The verdict comes last."""
    counts = [f"{len(report.broken):,} broken", f"{len(report.unverified):,} unverified"]
    counts.append(f"{report.ok:,} ok")
    counts += [
        f"{n:,} {k}" for k, n in (("ignored", report.ignored), ("unchecked", report.unchecked)) if n
    ]
    word = "Passed" if report.passed else "Failed"
    return [
        *map(printable, report.notes),
        *([str(report.baseline)] if report.baseline else []),
        f"{word}: {', '.join(counts)}, on {counted(report.pages, 'page')}.",
    ]


def link_result(report: LinkReport) -> Result:
    targets = (each for each in (*report.broken, *report.unverified) if not each.known)
    return Result(
        command="check",
        summary=link_summary(report),
        problems=[problem for each in targets for problem in _problems(each, report)],
        gaps=report.incomplete,
    )


def _problems(target: LinkTarget, report: LinkReport) -> Iterator[Problem]:
    end = f", at {target.redirects[-1].url}" if target.redirects else ""
    places = [(each.page, each.file, each.line) for each in target.sources if not each.known]
    for page, file, line in dict.fromkeys(places) or [(target.url, None, None)]:
        yield Problem(
            rule=_BROKEN if target.verdict == "broken" else _UNVERIFIED,
            level="error" if report.fails_on(target) else "warning",
            fails=report.fails_on(target),
            subject=f"{target.url}: {target.reason}{end}",
            page=page,
            file=file,
            line=line,
        )
