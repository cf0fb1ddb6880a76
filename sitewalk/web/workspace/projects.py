"""The list of projects, one project's page, and the buttons on them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from sitewalk.errors import SitewalkError, UsageError
from sitewalk.projects.history import as_json, as_prometheus
from sitewalk.projects.project import Project
from sitewalk.projects.runs import Run
from sitewalk.reports.findings import Finding
from sitewalk.web.analyses import NotReady
from sitewalk.web.params import paging, text
from sitewalk.web.rendering import render
from sitewalk.web.workspace.forms import form_of, runner_of, see, typed_url
from sitewalk.web.workspace.trends import Trend, trends_of

SCHEDULES = {"1h": "Every hour", "6h": "Every 6 hours", "1d": "Every day", "7d": "Every week"}


def project_in(request: Request) -> Project:
    project = runner_of(request).projects.get(request.path_params["project"])
    if project is None:
        raise HTTPException(404, "there is no such project")
    return project


def run_of(project: Project, id: str) -> Run:
    run = project.run(id)
    if run is None:
        raise HTTPException(404, "there is no such run: it may have been pruned")
    return run


def address_of(project: Project, path: str = "") -> str:
    return f"/projects/{quote(project.name, safe='')}{path}"


def project_values(project: Project) -> dict[str, Any]:
    return {"project": project, "project_address": address_of(project), "schedules": SCHEDULES}


@dataclass(frozen=True)
class Listed:
    """A project in the list. One whose files cannot be read has only a `problem`."""

    name: str
    address: str
    problem: str | None = None
    url: str = ""
    every: str | None = None
    latest: Run | None = None
    trends: tuple[Trend, ...] = ()


def home(request: Request, problem: UsageError | None = None) -> Response:
    listed = [_listed(project) for project in runner_of(request).projects.all()]
    return render(
        request,
        "projects.html",
        status=400 if problem else 200,
        listed=listed,
        schedules=SCHEDULES,
        form=form_of(request),
        problem=problem,
    )


def _listed(project: Project) -> Listed:
    try:
        settings = project.settings()
        return Listed(
            project.name,
            address_of(project),
            url=next(iter(settings.urls), ""),
            every=settings.every,
            latest=project.last_run(),
            trends=tuple(trends_of(project.history())),
        )
    except SitewalkError as error:
        return Listed(project.name, address_of(project), problem=str(error))


def create(request: Request) -> Response:
    """Start a site's project, making it if it is new. Choosing settings always makes another."""
    runner = runner_of(request)
    form = form_of(request)
    try:
        url = typed_url(request, form.get("url", ""))
        if "settings_first" in form:
            return see(address_of(runner.projects.create(url), "/settings"))
        known = (each for each in runner.projects.all() if _listed(each).url == url)
        project = next(known, None) or runner.projects.create(url)
    except UsageError as error:
        return home(request, error)
    runner.start_run(project)
    return see(address_of(project))


def page(request: Request) -> Response:
    project = project_in(request)
    runs = project.runs()
    history = project.history()
    complete = project.last_complete_run()
    return render(
        request,
        "project.html",
        **project_values(project),
        settings=project.settings(),
        next_run_at=project.next_run_at(),
        runs=runs,
        readable_runs=[run for run in runs if run.store_path.exists()],
        complete=complete,
        findings=_findings_of(request, project, complete) if complete else None,
        trends=trends_of(history),
        summaries={each.run: each for each in history},
        unsent=sum(target.unsent for target in project.notifier.targets()),
        at=paging(request, 10).within(len(runs)),
    )


def _findings_of(request: Request, project: Project, run: Run) -> list[Finding] | None:
    """Return a run's findings. The page does not wait for a large site's, and gets them later."""
    earlier = project.base_for(run)  # so that its views share this work
    try:
        served = request.app.state.stores.served(run, earlier, project.audit_config())
        _, audit = served.current().analyses.audit.get(patience=0.5)
    except (NotReady, SitewalkError):  # a damaged store must not hide the other runs
        return None
    return project.without_dismissed(audit.findings)


def start(request: Request) -> Response:
    project = project_in(request)
    runner_of(request).start_run(project)
    return see(address_of(project))


def stop(request: Request) -> Response:
    project = project_in(request)
    runner_of(request).stop(run_of(project, request.path_params["run"]))
    return see(address_of(project))


def resume(request: Request) -> Response:
    project = project_in(request)
    runner_of(request).resume(run_of(project, request.path_params["run"]))
    return see(address_of(project))


def compare(request: Request) -> Response:
    """Open the changes between two runs, in whichever order they were chosen."""
    project = project_in(request)
    chosen = [run_of(project, text(request, name)) for name in ("old", "new")]
    old, new = sorted(chosen, key=lambda run: run.number)
    if old.id == new.id:
        raise UsageError("choose two different runs to compare")
    return see(address_of(project, f"/runs/{new.id}/since/{old.id}/changes"))


def history(request: Request) -> Response:
    return Response(as_json(project_in(request).history()), media_type="application/json")


def metrics(request: Request) -> Response:
    project = project_in(request)
    return PlainTextResponse(as_prometheus(project.name, project.history()))
