"""One run of a project, in the views of a crawl, and the buttons that those then have."""

from __future__ import annotations

import re
from typing import Any

from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from sitewalk.errors import UsageError
from sitewalk.projects.project import Project
from sitewalk.projects.runs import Run
from sitewalk.reports.audit.checks import CHECKS, check_named
from sitewalk.reports.audit.html import read_logo
from sitewalk.reports.findings import Finding
from sitewalk.scratch import scratch_folder
from sitewalk.store.traps import traps_of
from sitewalk.web.downloads import audit_report
from sitewalk.web.params import store_of
from sitewalk.web.rendering import address_in
from sitewalk.web.served import Place, Served
from sitewalk.web.workspace.fields import FIELDS, with_settings_for_flags
from sitewalk.web.workspace.forms import View, form_of, see, upload_of
from sitewalk.web.workspace.projects import (
    address_of,
    project_in,
    project_values,
    run_of,
)

_CHECK_NAME = re.compile(r"(?<!\S)[a-z0-9]+(?:_[a-z0-9]+)+\b")


class RunPlace(Place):
    """A run, with the earlier one that it is compared with."""

    def __init__(
        self, served: Served, prefix: str, project: Project, run: Run, earlier: Run | None
    ) -> None:
        super().__init__(served, prefix)
        self._project = project
        self._run = run
        self._earlier = earlier

    def without_dismissed(self, findings: list[Finding]) -> list[Finding]:
        return self._project.without_dismissed(findings)

    def advice(self, sentence: str) -> str:
        for run in filter(None, [self._run, self._earlier]):
            sentence = sentence.replace(str(run.store_path), f"run {run.number}")
        return with_settings_for_flags(_CHECK_NAME.sub(_title_of_check, sentence))

    def values(self) -> dict[str, Any]:
        return {
            **project_values(self._project),
            "run": self._run,
            "earlier_run": self._earlier,
            "fields": FIELDS,
        }


def _title_of_check(name: re.Match[str]) -> str:
    return f"“{CHECKS[name[0]].title}”" if name[0] in CHECKS else name[0]


def in_run(view: View) -> View:
    """Make a crawl's view show the run that the address names."""

    def placed(request: Request) -> Response:
        project = project_in(request)
        run = run_of(project, request.path_params["run"])
        if run.status().is_active and not run.has_store:
            return see(address_of(project))
        if not run.store_path.exists():
            raise HTTPException(404, f"run {run.number} fetched nothing")
        prefix = address_of(project, f"/runs/{run.id}")
        if since := request.path_params.get("since"):
            earlier: Run | None = run_of(project, since)
            prefix += f"/since/{since}"
        else:
            earlier = project.base_for(run)
        served = request.app.state.stores.served(run, earlier, project.audit_config())
        request.state.place = RunPlace(served, prefix, project, run, earlier)
        return view(request)

    return placed


def dismiss(request: Request) -> Response:
    form = form_of(request)
    check = check_named(form.get("check", "")).name
    project_in(request).dismiss(check, form.get("url", ""))
    return see(address_in(request, f"/findings/{check}" if form.get("stay") else "/findings"))


def restore(request: Request) -> Response:
    form = form_of(request)
    project_in(request).restore(form.get("check", ""), form.get("url", ""))
    return see(address_in(request, "/findings"))


def client_report(request: Request) -> Response:
    """Send the audit report under a heading and a logo of the user's."""
    upload = upload_of(request)
    logo = None
    if upload:
        with scratch_folder() as folder:
            path = folder / "logo"
            path.write_bytes(upload.file.read())
            try:
                logo = read_logo(str(path))
            except UsageError as error:
                raise UsageError(str(error).replace(str(path), "that was chosen")) from None
    return audit_report(request, form_of(request).get("title") or None, logo)


def leave_out(request: Request) -> Response:
    """Keep an endless family of URLs out of the project's next runs."""
    name = form_of(request).get("trap")
    trap = next((each for each in traps_of(store_of(request)) if each.name == name), None)
    if trap is None:
        raise HTTPException(404, "this run cut no such family of URLs")
    project = project_in(request)
    settings = project.settings()
    _, pattern = trap.flags
    excluded = FIELDS["exclude"].text_of(settings.options.get("exclude")).splitlines()
    if pattern not in excluded:
        options = settings.options | {"exclude": [*excluded, pattern]}
        project.save(replace(settings, options=options))
    return see(address_of(project, "?saved=1"))
