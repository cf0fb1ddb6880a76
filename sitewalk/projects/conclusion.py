"""What follows a run's crawl. Each step can be repeated, so a kill loses and doubles nothing."""

from __future__ import annotations

from msgspec.structs import replace

from sitewalk.formats.datasets import is_scrape
from sitewalk.formats.destination import writing
from sitewalk.projects.history import Summary, as_json
from sitewalk.projects.project import Project
from sitewalk.projects.queue import Policy
from sitewalk.projects.runs import Run
from sitewalk.projects.state_files import write_state
from sitewalk.projects.work import Work
from sitewalk.reports.audit import SiteModel, audit_site
from sitewalk.store import open_store


def conclude(project: Project, run: Run, work: Work, policy: Policy) -> None:
    """Judge a run, add it to the history, and mark it as ended."""
    summary = run.summary()
    if summary is None:
        summary = Summary(
            run=run.number,
            started_at=run.created_at,
            complete=not work.problem,
            problem=work.problem,
        )
        if run.has_store:
            with open_store(run.store_path) as store:
                site = SiteModel(store)
                found = project.without_dismissed(audit_site(site, examples=None).findings)
                summary = replace(
                    summary,
                    seconds=store.stats.elapsed,
                    pages=len(site.pages),
                    failed=sum(not (page.ok or page.redirect_to) for page in site.pages),
                    errors=sum(each.count for each in found if each.severity == "error"),
                    warnings=sum(each.count for each in found if each.severity == "warning"),
                    notices=sum(each.count for each in found if each.severity == "notice"),
                    rows=store.stats.rows if is_scrape(store) else None,
                )
        write_state(run.summary_path, summary)
    history = [*(each for each in project.history() if each.run != run.number), summary]
    with writing(str(project.history_path)) as file:
        file.write(as_json(history).encode())
    run.end("done" if summary.complete else "incomplete", summary.problem)
