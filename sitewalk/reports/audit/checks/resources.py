"""The files that pages load. Each finding has a row for the file, with the pages that load it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator

from sitewalk.config.values import SIZE
from sitewalk.reports.audit.checks.check import Check, adjustable, held_by, is_lost, outcome
from sitewalk.reports.findings import Affected
from sitewalk.reports.resources import (
    EMBED,
    OTHER,
    SCRIPT,
    STYLESHEET,
    Resource,
    resources,
)
from sitewalk.reports.site import SiteModel
from sitewalk.safetext import counted
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.standards.patterns import Patterns

_ALL_BUT_IMAGES = (STYLESHEET, SCRIPT, EMBED, OTHER)
_NOT_REQUESTED = "the files that pages load were not requested (crawl with --check-assets)"


def files_of(site: SiteModel, kinds: Collection[str]) -> list[Resource]:
    return [each for each in site.kept(resources) if each.kind in kinds]


def requested(site: SiteModel, kinds: Collection[str]) -> list[Resource]:
    """Return none, without a pass over the store, if the crawl asked for no file."""
    return files_of(site, kinds) if _has_requested(site) else []


def fault_of(site: SiteModel, resource: Resource) -> str | None:
    """Return why a file does not load, if its answer shows that."""
    answer = resource.answer
    if answer is None:
        return None
    if answer.ok:
        is_page = answer.content_type in HTML_TYPES and resource.kind != EMBED
        return "it is an HTML page" if is_page else None
    if answer.error and answer.redirect_to:
        return answer.error.message
    return outcome(answer) if is_lost(site, answer) else None


def broken_files(site: SiteModel, kinds: Collection[str]) -> Iterator[Affected]:
    for file in requested(site, kinds):
        if fault := fault_of(site, file):
            yield held_by(file.url, file.holders, fault)


def large_files(files: Iterable[Resource], most: int) -> list[tuple[Resource, str]]:
    """Return each file of over so many bytes with its size in words, the largest first."""
    large = (file for file in files if _size_of(file) > most)
    ordered = sorted(large, key=_size_of, reverse=True)
    return [(file, f"{_size_of(file) / 1000:,.0f} KB") for file in ordered]


def unanswered(site: SiteModel, files: list[Resource], noun: str) -> str | None:
    def is_judged(file: Resource) -> bool:
        return file.answer is not None and (file.answer.ok or bool(fault_of(site, file)))

    return _unjudged(site, files, is_judged, noun, "gave no answer")


def unsized(site: SiteModel, files: list[Resource], noun: str) -> str | None:
    def is_judged(file: Resource) -> bool:
        return file.answer is not None and not (file.answer.ok and file.answer.size is None)

    return _unjudged(site, files, is_judged, noun, "gave no size")


def _unjudged(
    site: SiteModel,
    files: list[Resource],
    is_judged: Callable[[Resource], bool],
    noun: str,
    what: str,
) -> str | None:
    if not _has_requested(site):
        return _NOT_REQUESTED
    left = [file for file in files if not is_judged(file)]
    if failed := [file for file in left if file.answer]:
        return f"{counted(len(failed), noun)} {what}, such as {failed[0].url}"
    if unasked := [file for file in left if not _is_excluded(site, file)]:
        return f"the crawl did not request {counted(len(unasked), noun)}, such as {unasked[0].url}"
    return None


def _is_excluded(site: SiteModel, file: Resource) -> bool:
    """A file that the user excluded is no part of the audit, like such a page."""
    return bool(site.kept(_exclusions).match(file.url))


def _exclusions(site: SiteModel) -> Patterns:
    return Patterns(site.store.options.scope.exclude)


def _has_requested(site: SiteModel) -> bool:
    return bool(site.stats.checked) or site.store.options.scope.check_assets


def _size_of(file: Resource) -> int:
    if file.answer is None or not file.answer.ok:
        return 0
    return file.answer.size or 0


def _blocking(site: SiteModel) -> list[Resource]:
    return [script for script in requested(site, [SCRIPT]) if script.blocks]


@adjustable(100_000, SIZE)
def script_blocking(most: int) -> Check:
    def find(site: SiteModel) -> Iterator[Affected]:
        for script, size in large_files(_blocking(site), most):
            yield held_by(script.url, script.blocks or (), size)

    return Check(
        "script_blocking",
        "warning",
        f"Script over {most / 1000:,g} KB blocks rendering",
        "Add defer or async to its <script> tag, or make it smaller.",
        find,
        ("assets", "meta", "latest"),
        gap=lambda site: unsized(site, _blocking(site), "script"),
        rows="target",
        why="Visitors see a blank page until the script has arrived and run.",
    )


CHECKS = (
    Check(
        "asset_broken",
        "error",
        "Stylesheet, script or other file does not load",
        "Restore the file, or change the pages that load it.",
        lambda site: broken_files(site, _ALL_BUT_IMAGES),
        ("assets",),
        gap=lambda site: unanswered(site, requested(site, _ALL_BUT_IMAGES), "file"),
        rows="target",
        why="Pages may look wrong or stop working, for visitors and for search engines.",
    ),
    script_blocking,
)
