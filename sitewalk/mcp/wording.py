"""The library's reasons, worded for a caller who has arguments and no command line."""

from __future__ import annotations

import re
from collections.abc import Iterable

from msgspec.structs import replace

from sitewalk.formats.manifest import Json
from sitewalk.gaps import Gap
from sitewalk.reports import wording
from sitewalk.reports.audit import Audit, SiteModel
from sitewalk.reports.audit.terminal import limits
from sitewalk.safetext import counted
from sitewalk.store.coverage import OUTDATED, UNFINISHED

_GAPS = {
    UNFINISHED: "it stopped with {urls} queued: raise maxPages or timeLimitSeconds",
    "depth": "it left out {urls} past maxDepth",
    "max_links": "it left out {urls} on pages with too many links",
}
"""By code, the gaps whose own message names a flag, and that the crawl tool can leave."""

_ARGUMENT_FOR_FLAG = {
    "--max-pages": "maxPages",
    "--max-depth": "maxDepth",
    "--max-time": "the time limit",
    "--sitemaps": "sitemaps=true",
    "--check-assets": "checkAssets",
    "--store and the default extractors": "a saveToFile that ends with .db",
    "see sitewalk check": "see check_links",
    "--ignore-robots": "crawl's respectRobotsTxt",
    "--allow-private permits it": "ask the user to start this server with --allow-private",
    "results_path": "resultsPath",
}
_FLAG = re.compile(rf"(?<![^\s(])(?:{'|'.join(_ARGUMENT_FOR_FLAG)})(?![\w-])")
"""Only whole words, so that a URL or a longer flag in a message stays as it is."""


def describe(gap: Gap) -> str:
    """Word a gap by its code."""
    if gap.code in _GAPS:
        return _GAPS[gap.code].format(urls=counted(gap.count, "URL"))
    return wording.describe(replace(gap, message=reworded(gap.message)))


def not_seen(gaps: Iterable[Gap], name: str = "notSeen") -> Json:
    """Return the entry that leads a result if its crawl has gaps."""
    described = [{"code": gap.code, "message": describe(gap)} for gap in gaps]
    return {name: described} if described else {}


def reworded(message: str) -> str:
    """Put the tools' arguments in place of flags, in a message that comes with no code."""
    return _FLAG.sub(lambda match: _ARGUMENT_FOR_FLAG[match[0]], message)


def audit_limits(audit: Audit) -> list[str]:
    """Return what an audit did not or could not look at."""
    return [reworded(limit) for limit in limits(audit)]


def partial_note(site: SiteModel) -> Json:
    """Return the summary's warning that links from unread pages were not counted, if so."""
    gaps = site.store.coverage.within(site.is_internal).gaps_except(OUTDATED)
    if not (gaps or site.excluded_pages):
        return {}
    note = "the crawl did not reach the whole site, so other pages may link to these"
    return {"note": note, **not_seen(gaps)}
