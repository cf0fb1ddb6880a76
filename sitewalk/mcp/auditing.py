"""The `audit` command as a tool: all of its result in brief, and any one finding in full."""

from __future__ import annotations

from collections.abc import Iterator

from sitewalk.formats.manifest import Json, present
from sitewalk.mcp.budget import first_to_fit, paged, shortened
from sitewalk.mcp.call import Call
from sitewalk.mcp.manifest import open_manifest
from sitewalk.mcp.tool import Report
from sitewalk.mcp.wording import audit_limits, not_seen
from sitewalk.reports import audit

_DETAIL_LEVELS = (
    # Examples of an error, examples of another finding, and whether there are titles.
    (3, 3, True),
    (3, 1, True),
    (1, 1, True),
    (1, 0, True),
    (0, 0, True),
    (0, 0, False),
)


class Audit(Report):
    """Start here: a crawl's SEO faults, worst first. Give check for one's URLs and fix."""

    manifest_path: str

    def run(self, call: Call) -> Json:
        with open_manifest(call.folder, self.manifest_path) as manifest:
            if self.check is None:
                return audit_in_brief(audit.audit(manifest.store, examples=3))
            result = audit.audit(manifest.store, only=self.check, examples=None)
        limits = audit_limits(result)
        if not result.findings:
            return {
                **not_seen(result.gaps),
                "check": self.check,
                "count": 0,
                "passed": bool(result.passed),
                "limits": limits,
            }
        (finding,) = result.findings
        return {
            **not_seen(result.gaps),
            **finding_in_brief(finding, examples=0),
            "fix": finding.fix,
            "limits": limits,
            **paged({"urls": affected_urls(finding)}, self.offset, self.limit),
        }


def audit_in_brief(result: audit.Audit) -> Json:
    return first_to_fit(_layouts(result))


def _layouts(result: audit.Audit) -> Iterator[Json]:
    """Yield ever shorter forms: examples go first, and then titles. No finding is left out."""
    overview = result.overview
    for of_errors, of_others, titled in _DETAIL_LEVELS:
        findings = []
        for finding in result.findings:
            examples = of_errors if finding.severity == "error" else of_others
            findings.append(finding_in_brief(finding, examples, titled))
        yield {
            **not_seen(result.gaps),
            "urls": overview.urls,
            "byStatus": overview.by_status,
            "htmlPages": overview.html_pages,
            "indexable": overview.indexable,
            "findings": findings,
            "checksPassed": len(result.passed),
            **present(checksInconclusive=len(result.inconclusive) or None),
            "limits": audit_limits(result),
        }


def finding_in_brief(finding: audit.Finding, examples: int, titled: bool = True) -> Json:
    shown = [
        shortened(f"{each.url} {each.detail}".rstrip()) for each in finding.examples[:examples]
    ]
    return present(
        check=finding.check,
        severity=finding.severity,
        title=finding.title if titled else None,
        count=finding.count,
        examples=shown or None,
    )


def affected_urls(finding: audit.Finding) -> list[Json]:
    """Return an entry for each URL, and for each further page that holds it."""
    return [
        present(url=each.url, detail=each.detail or None, page=page)
        for each in finding.examples
        for page in (each.pages if len(each.pages) > 1 else [None])
    ]
