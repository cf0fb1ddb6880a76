"""What follows a run's crawl. Each step can be repeated, so a kill in between loses nothing."""

from __future__ import annotations

from msgspec.structs import replace

from sitewalk.config.options import parse_options
from sitewalk.errors import SitewalkError, UsageError
from sitewalk.formats.datasets import is_scrape
from sitewalk.formats.destination import writing
from sitewalk.logs import log
from sitewalk.projects.completeness import problem_of
from sitewalk.projects.history import Summary, as_json, as_prometheus
from sitewalk.projects.memory import Memory
from sitewalk.projects.messages import alert_for
from sitewalk.projects.news import News, Review
from sitewalk.projects.project import Project
from sitewalk.projects.queue import Policy
from sitewalk.projects.runs import Run
from sitewalk.projects.state_files import write_state
from sitewalk.reports.audit import SiteModel, audit_site, chosen
from sitewalk.reports.audit.settings import audit_settings
from sitewalk.store import open_store


def judge(project: Project, run: Run, problem: str | None) -> None:
    """Audit and compare a run whose crawl has ended, and save its summary."""
    earlier = _history_with_runs(project)
    summary, news = _summarize(project, run, problem)
    alert = alert_for(project.name, summary, earlier[-1] if earlier else None, news)
    write_state(run.summary_path, replace(summary, alert=alert))


def conclude(project: Project, run: Run, policy: Policy) -> None:
    """Add a judged run to the history, send the alerts, prune, and mark the run as ended."""
    summary = run.summary()
    assert summary
    if run.has_store:
        open_store(run.store_path).close()  # the history of a private crawl is private too
    _write_history(project, _history_with_runs(project))

    options = parse_options(run.request.options | policy.options)
    for failure in project.notifier.send_unsent(allow_private=options.get("allow_private", False)):
        log.warning("%s; the next run tries again", failure)
    try:
        _prune(project)
    except UsageError as error:  # the settings were edited meanwhile
        log.warning("no run was deleted: %s", error)
    run.end("done" if summary.complete else "incomplete", summary.problem)


def _history_with_runs(project: Project) -> list[Summary]:
    """Return the history, and the summaries that are not in it yet."""
    history = project.history()
    last = history[-1].run if history else 0
    newer = (run.summary() for run in reversed(project.runs()) if run.number > last)
    return [*history, *filter(None, newer)]


def _summarize(project: Project, run: Run, problem: str | None) -> tuple[Summary, News]:
    summary = Summary(run=run.number, started_at=run.created_at, complete=False, problem=problem)
    if not run.has_store:
        return summary, News()
    try:
        with open_store(run.store_path) as store:
            stats = store.stats
            problem = problem or problem_of(store)
            summary = replace(summary, seconds=stats.elapsed, pages=stats.pages, problem=problem)
            if problem:
                return summary, News()
            return _review(project, run, SiteModel(store), summary)
    except SitewalkError as error:
        return replace(summary, problem=f"the run could not be judged: {error}"), News()


def _review(project: Project, run: Run, site: SiteModel, summary: Summary) -> tuple[Summary, News]:
    audit = audit_settings(project.audit_config(), plugins=run.request.options.get("plugins"))
    findings = audit_site(site, chosen(settings=audit), None, audit).findings
    shown = project.without_dismissed(findings)

    def count(severity: str) -> int:
        return sum(finding.count for finding in shown if finding.severity == severity)

    summary = replace(
        summary,
        complete=True,
        pages=len(site.pages),
        failed=sum(not (page.ok or page.redirect_to) for page in site.pages),
        errors=count("error"),
        warnings=count("warning"),
        notices=count("notice"),
        rows=site.stats.rows if is_scrape(site.store) else None,
    )
    review = Review(run, site, findings, audit)
    if base := project.base_for(run):
        changes = review.compare_with(base)
        summary = replace(
            summary,
            base=base.number,
            added=len(changes.added),
            removed=len(changes.removed),
            changed=len(changes.changed),
        )
    write_state(run.memory_path, review.memory)
    return summary, review.news


def _write_history(project: Project, history: list[Summary]) -> None:
    with writing(str(project.history_path)) as file:
        file.write(as_json(history).encode())
    with writing(str(project.folder / "metrics.prom")) as file:
        file.write(as_prometheus(project.name, history).encode())


def _prune(project: Project) -> None:
    """Spare the last complete run, and the older ones that the next is still compared with."""
    keep = project.settings().keep
    if keep is None:
        return
    base = project.last_complete_run()
    project.prune(keep, [base.number, *Memory.of(base).older_bases()] if base else [])
