"""Where on a site its faults are: by folder, and by language."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from urllib.parse import unquote

from sitewalk.reports.audit import affected
from sitewalk.reports.audit.settings import AuditSettings
from sitewalk.reports.facts import Facts
from sitewalk.reports.findings import Finding, Severity
from sitewalk.reports.site import SiteModel
from sitewalk.standards.urls import origin_of, target_of

_MAX_PARTS = 12
_TOP = "Top level"
_NO_LANGUAGE = "Not stated"
_REST = "All others"


@dataclass(frozen=True)
class Part:
    """Some of a site's pages, and how many of them need an edit."""

    name: str
    pages: int
    with_errors: int
    with_warnings: int
    main_finding: Finding | None
    """The most widespread of its worst findings. Notices do not count."""


class Breakdown:
    """Counts the pages that must be edited, in the whole site or in each part of it."""

    def __init__(
        self, pages: Sequence[Facts], findings: Iterable[tuple[Finding, Set[str]]]
    ) -> None:
        """Each finding, worst first, comes with the URL of every page to edit for it."""
        self._pages = pages
        self._findings = list(findings)

    @classmethod
    def of(cls, site: SiteModel, findings: Iterable[Finding], settings: AuditSettings) -> Breakdown:
        """Count all the pages of each error and warning, however few it lists."""

        def to_edit(finding: Finding) -> set[str]:
            is_cut = finding.count > len(finding.examples)
            rows = affected(site, finding.check, settings) if is_cut else finding.examples
            return {page for row in rows for page in row.to_edit}

        serious = [(each, to_edit(each)) for each in findings if each.severity != "notice"]
        return cls([page for page in site.pages if page.is_html], serious)

    def whole(self) -> Part:
        return self._part("", {page.url for page in self._pages})

    def by_folder(self, origin: str) -> list[Part]:
        """Split by the first folder below what all pages share, passing over a language's."""
        languages = set(map(_language, self._pages))
        languages |= {code.partition("-")[0] for code in languages}
        paths = {page.url: _folders(page, languages) for page in self._pages}
        shared = _shared_depth([path for path in paths.values() if path])
        names = {url: _folder_name(url, path[: shared + 1], origin) for url, path in paths.items()}
        places = {(name, *paths[url], url.rpartition("/")[2]) for url, name in names.items()}
        sizes = Counter(name for name, *_ in places)  # /about/ and /de/about/ make no folder
        return self._parts({url: name if sizes[name] > 1 else _TOP for url, name in names.items()})

    def by_language(self) -> list[Part]:
        return self._parts({page.url: _language(page) or _NO_LANGUAGE for page in self._pages})

    def _parts(self, names: Mapping[str, str]) -> list[Part]:
        """Return the largest parts first, or none if the site is all one."""
        members = defaultdict(set)
        for url, name in names.items():
            members[name].add(url)
        if len(members) < 2:
            return []
        ranked = sorted(members.items(), key=lambda part: (-len(part[1]), part[0]))
        if len(ranked) > _MAX_PARTS:
            rest = {url for _, urls in ranked[_MAX_PARTS - 1 :] for url in urls}
            ranked[_MAX_PARTS - 1 :] = [(_REST, rest)]
        return [self._part(name, urls) for name, urls in ranked]

    def _part(self, name: str, urls: set[str]) -> Part:
        faulty: dict[Severity, set[str]] = defaultdict(set)
        spread = []
        for finding, to_edit in self._findings:
            if here := urls.intersection(to_edit):
                faulty[finding.severity] |= here
                spread.append((finding.severity == "error", len(here), finding))
        main = max(spread, key=lambda each: each[:2])[2] if spread else None
        return Part(name, len(urls), len(faulty["error"]), len(faulty["warning"]), main)


def _language(page: Facts) -> str:
    return page.html.lang.lower() if page.html else ""


def _folders(page: Facts, languages: Set[str]) -> list[str]:
    folders = target_of(page.url).partition("?")[0].split("/")[1:-1]
    return [folder for folder in folders if folder.lower().replace("_", "-") not in languages]


def _shared_depth(paths: list[list[str]]) -> int:
    levels = zip(*paths, strict=False)
    differing = (depth for depth, names in enumerate(levels) if len(set(names)) > 1)
    return next(differing, min(map(len, paths), default=0))


def _folder_name(url: str, folders: list[str], origin: str) -> str:
    path = unquote("/".join(["", *folders, ""]))
    if origin_of(url) != origin:
        return origin_of(url) + path
    return path if folders else _TOP
