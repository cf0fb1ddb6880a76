"""`page_check`, which makes an audit check from a plug-in's function of one page."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from sitewalk.records import Page
from sitewalk.reports.audit.checks.check import Check
from sitewalk.reports.findings import Affected, Severity
from sitewalk.reports.site import SiteModel

_BODIES = ("html", "text", "markdown")


def page_check(
    name: str,
    rule: Callable[[Page], str | bool | None],
    *,
    title: str,
    fix: str = "",
    severity: Severity = "warning",
    needs: str | Iterable[str] = (),
) -> Check:
    """Make a check of each HTML page. `rule` returns a detail or True for a page that fails.

    `needs` names the bodies and the extractors that it reads. On a crawl that lacks one, the check
    is reported as not run.
    """
    needed = [needs] if isinstance(needs, str) else list(needs)
    parts = ["links", "data", "items", "charset", *(each for each in needed if each in _BODIES)]

    def lack(site: SiteModel) -> str | None:
        for need in needed:
            if need in _BODIES and need not in site.contents:
                return f"the crawl was made without --bodies {need}"
            if need not in _BODIES and f"data:{need}" not in site.contents:
                return f"the crawl was made without --extractors {need}"
        return None

    def find(site: SiteModel) -> Iterator[Affected]:
        if lack(site):
            return
        for facts in site.html_pages:
            (record,) = site.store.records_at([facts.seq], parts)
            if detail := rule(record.page()):
                yield Affected(facts.url, "" if detail is True else str(detail))

    return Check(name, severity, title, fix, find, gap=lack)
