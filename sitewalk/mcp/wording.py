"""The library's reasons, worded for a caller who has arguments and no command line."""

from __future__ import annotations

from sitewalk.formats.manifest import Json
from sitewalk.reports.audit import Audit, SiteModel
from sitewalk.reports.audit.terminal import limits

_ARGUMENT_FOR_FLAG = {
    "--max-pages": "maxPages",
    "--max-time": "the time limit",
    "--sitemaps": "sitemaps=true",
    "--check-assets": "checkAssets",
    "--store and the default extractors": "a saveToFile that ends with .db",
    "see sitewalk check": "see check_links",
    "--ignore-robots": "crawl's respectRobotsTxt",
    "--allow-private permits it": "ask the user to start this server with --allow-private",
    "results_path": "resultsPath",
}


def reworded(message: str) -> str:
    """Put the tools' arguments in place of flags, in a message that comes with no code."""
    for flag, argument in _ARGUMENT_FOR_FLAG.items():
        message = message.replace(flag, argument)
    return message


def audit_limits(audit: Audit) -> list[str]:
    """Return what an audit did not or could not look at."""
    return [reworded(limit) for limit in limits(audit)]


def partial_note(site: SiteModel) -> Json:
    """Return the summary's warning that links from unfetched pages were not counted, if so."""
    if site.is_complete:
        return {}
    return {"note": "the crawl did not reach the whole site, so other pages may link to these"}
