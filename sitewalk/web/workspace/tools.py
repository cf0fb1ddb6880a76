"""Jobs that belong to no project: a table, a mirror, and the check of a redirect map."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from sitewalk.errors import UsageError
from sitewalk.formats.rows import csv_line
from sitewalk.gaps import Gap
from sitewalk.projects.jobs import Job, JobRequest, Status
from sitewalk.reports.export import export
from sitewalk.reports.redirects import OK, VERDICTS, RedirectReport
from sitewalk.reports.redirects.output import RedirectOutput
from sitewalk.web import rows
from sitewalk.web.downloads import csv_download, written
from sitewalk.web.params import paging
from sitewalk.web.rendering import render
from sitewalk.web.served import Shown
from sitewalk.web.workspace.fields import FIELDS, options_in
from sitewalk.web.workspace.forms import (
    example_fields,
    example_in,
    form_of,
    runner_of,
    see,
    typed_url,
    upload_of,
)
from sitewalk.web.workspace.projects import address_of
from sitewalk.web.workspace.settings import with_changes

TABLES = "/tables"
MIRRORS = "/mirrors"
REDIRECTS = "/redirects"
_LIMITS = {
    TABLES: ("max_pages", "delay", "include", "exclude"),
    MIRRORS: ("max_depth", "delay", "include", "exclude"),  # max_pages would cut off the assets
}
_MAP_ENDINGS = (".csv", ".tsv", ".xlsx")

_Submission = tuple[JobRequest, dict[str, bytes]]
"""A job, and its files by name."""


def _tool_in(request: Request) -> str:
    """Return the first part of the address, which also owns the tool's jobs."""
    tool: str = "/" + request.scope["path"].split("/")[1]
    return tool


def _job_in(request: Request) -> Job:
    job = runner_of(request).job(request.path_params["job"])
    if job is None or job.request.owner != _tool_in(request):
        raise HTTPException(404, "there is no such job: it may have been deleted")
    return job


def _address_of(job: Job) -> str:
    return f"{job.request.owner}/{job.id}"


def _shown(request: Request, job: Job) -> Shown:
    if not job.has_store:
        raise HTTPException(404, "this job has fetched nothing yet")
    shown: Shown = request.app.state.stores.served(job).current()
    return shown


def listing(request: Request, refused: UsageError | None = None) -> Response:
    tool = _tool_in(request)
    jobs = runner_of(request).jobs(tool)
    return render(
        request,
        f"{tool.removeprefix('/')}.html",
        status=400 if refused else 200,
        tool=tool,
        jobs=jobs,
        at=paging(request, 20).within(len(jobs)),
        fields=[FIELDS[name] for name in _LIMITS.get(tool, ())],
        form=form_of(request) if refused else dict(request.query_params),
        problem=refused,
    )


def submit(request: Request) -> Response:
    tool = _tool_in(request)
    try:
        job_request, files = _SUBMISSIONS[tool](request)
        job = runner_of(request).submit(replace(job_request, owner=tool), files)
    except UsageError as error:
        return listing(request, error)
    return see(_address_of(job))


def _crawl_request(request: Request, **fixed: Any) -> JobRequest:
    form = form_of(request)
    options = options_in(form, dict.fromkeys(_LIMITS[_tool_in(request)], ""))
    return JobRequest(
        urls=[typed_url(request, form.get("url", ""))], options=with_changes(fixed, options)
    )


def _table(request: Request) -> _Submission:
    example = example_in(form_of(request))
    return replace(_crawl_request(request), kind="scrape", example=example), {}


def _mirror(request: Request) -> _Submission:
    return _crawl_request(request, archive=True), {}


def _redirects(request: Request) -> _Submission:
    form = form_of(request)
    upload = upload_of(request)
    pasted = form.get("pasted", "")
    if bool(upload) == bool(pasted):
        raise UsageError("choose a file or paste the map, one of the two")
    title = Path(upload.filename or "").name[:100] if upload else "Pasted map"
    ending = next((each for each in _MAP_ENDINGS if title.lower().endswith(each)), ".txt")
    content = upload.file.read() if upload else pasted.encode()
    sites = [
        typed_url(request, form[name]) if form.get(name) else ""
        for name in ("old_site", "new_site")
    ]
    job_request = JobRequest(kind="redirects", urls=sites, labels={"title": title})
    return job_request, {f"map{ending}": content}


_SUBMISSIONS: dict[str, Callable[[Request], _Submission]] = {
    TABLES: _table,
    MIRRORS: _mirror,
    REDIRECTS: _redirects,
}


def stop(request: Request) -> Response:
    job = _job_in(request)
    runner_of(request).stop(job)
    return see(_address_of(job))


def resume(request: Request) -> Response:
    job = _job_in(request)
    runner_of(request).resume(job)
    return see(_address_of(job))


def delete(request: Request) -> Response:
    job = _job_in(request)
    request.app.state.stores.forget_all()
    runner_of(request).delete(job)
    return see(job.request.owner)


def _job_page(request: Request, template: str, job: Job, **values: Any) -> Response:
    return render(request, template, job=job, job_address=_address_of(job), **values)


def _gaps_of(request: Request, job: Job, state: Status) -> list[Gap]:
    """Return what a job that has ended did not see, besides its problem."""
    if state.is_active or not job.has_store:
        return []
    gaps = _shown(request, job).store.coverage.gaps
    return [gap for gap in gaps if gap.message not in (state.problem or "")]


def table(request: Request) -> Response:
    job = _job_in(request)
    state = job.status()  # before the rows, so that those of a job that has ended are all there
    return _job_page(
        request,
        "table_job.html",
        job,
        state=state,
        rows=rows.rows_of(request, _shown(request, job)) if job.has_store else None,
        gaps=_gaps_of(request, job, state),
        again={"url": job.request.urls[0], **example_fields(job.request.example)},
    )


def table_file(request: Request) -> Response:
    return rows.file_of(_shown(request, _job_in(request)), request.path_params["format"])


def watch_table(request: Request) -> Response:
    """Make a project that reads this table on each run."""
    job = _job_in(request)
    asked = job.request
    project = runner_of(request).projects.create(asked.urls[0])
    settings = project.settings()
    project.save(replace(settings, options=asked.options, table=True, example=asked.example))
    if job.recipe_path.exists():  # the columns that were shown, which the site may not teach again
        project.use_recipe(job.recipe_path.read_text("utf-8"))
    return see(address_of(project, "/settings"))


def mirror(request: Request) -> Response:
    job = _job_in(request)
    state = job.status()
    gaps = _gaps_of(request, job, state)
    return _job_page(request, "mirror_job.html", job, state=state, gaps=gaps)


def mirror_file(request: Request) -> Response:
    store = _shown(request, _job_in(request)).store

    def write(path: Path) -> None:
        folder = path.with_suffix("")
        export(store, folder, format="mirror")
        shutil.make_archive(str(folder), "zip", folder.parent, folder.name)

    return written("mirror.zip", write)


def redirects(request: Request) -> Response:
    job = _job_in(request)
    state = job.status()
    report = _report_of(job)
    worst_first = list(VERDICTS)
    found = sorted(report.rows if report else [], key=lambda row: worst_first.index(row.verdict))
    return _job_page(
        request,
        "redirects_job.html",
        job,
        state=state,
        report=report,
        found=found,
        verdicts={**VERDICTS, OK: "it lands where it should"},
        at=paging(request, 100).within(len(found)),
    )


def redirects_file(request: Request) -> Response:
    report = _report_of(_job_in(request))
    if report is None:
        raise HTTPException(404, "this check has no result yet")
    output = RedirectOutput(report)
    return csv_download("redirects", csv_line(output.columns), map(csv_line, output.rows()))


def _report_of(job: Job) -> RedirectReport | None:
    result = job.result()
    return None if result is None else msgspec.convert(result, RedirectReport)
