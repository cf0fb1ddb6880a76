"""A project's settings: its options, schedule, table and alerts."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import Response

from sitewalk.config.seeds import parse_seed
from sitewalk.errors import UsageError
from sitewalk.projects.settings import DEFAULT_OPTIONS, SECRET_OPTIONS, ProjectSettings
from sitewalk.standards.urls import origin_of
from sitewalk.web.rendering import render
from sitewalk.web.workspace.fields import SECTIONS, options_in, texts_of
from sitewalk.web.workspace.forms import (
    example_fields,
    example_in,
    form_of,
    runner_of,
    see,
    typed_url,
)
from sitewalk.web.workspace.projects import SCHEDULES, address_of, project_in, project_values

_OWN_SCHEDULE = "own"
_ALERT_KINDS = {
    "harmful": "A page breaks, or drops out of search results",
    "errors": "There is a new error",
    "warnings": "There is a new warning",
    "rows": "A row of the table changes",
    "changes": "Anything changes",
}


def page(request: Request, refused: UsageError | None = None) -> Response:
    """Show the settings, or else the form that was refused, as it was typed."""
    project = project_in(request)
    return render(
        request,
        "settings.html",
        status=400 if refused else 200,
        **project_values(project),
        sections=SECTIONS,
        schedule_choices={"": "Only when I ask", **SCHEDULES, _OWN_SCHEDULE: "On my own schedule"},
        alert_kinds=_ALERT_KINDS,
        form=form_of(request) if refused else _fields_of(project.settings()),
        problem=refused,
    )


def _fields_of(settings: ProjectSettings) -> dict[str, str]:
    is_own = settings.every and settings.every not in SCHEDULES
    return {
        **texts_of(DEFAULT_OPTIONS | settings.options),
        **example_fields(settings.example),
        **{f"alert_{kind}": "on" for kind in settings.alert_on},
        "urls": "\n".join(settings.urls),
        "every": _OWN_SCHEDULE if is_own else settings.every or "",
        "own_schedule": settings.every or "",
        "keep": str(settings.keep or ""),
        "table": "on" if settings.table or settings.example else "",
    }


def save(request: Request) -> Response:
    project = project_in(request)
    try:
        project.save(_settings_in(request, project.settings()))
    except UsageError as error:
        return page(request, error)
    if "run" in form_of(request):
        runner_of(request).start_run(project)
    return see(address_of(project, "?saved=1"))


def _settings_in(request: Request, saved: ProjectSettings) -> ProjectSettings:
    """Change what the form shows. Any other option in the project's file stays."""
    form = form_of(request)
    changed = options_in(form, texts_of(DEFAULT_OPTIONS | saved.options))
    every = form.get("own_schedule" if form.get("every") == _OWN_SCHEDULE else "every")
    example = example_in(form)
    return replace(
        saved,
        urls=_urls_in(request, saved),
        options=with_changes(saved.options, changed),
        every=every or None,
        keep=_runs_to_keep(form.get("keep", "")),
        alert_on=[kind for kind in _ALERT_KINDS if form.get(f"alert_{kind}")],
        table="table" in form,
        example=example if "table" in form else {},
    )


def _urls_in(request: Request, saved: ProjectSettings) -> list[str]:
    lines = filter(None, map(str.strip, form_of(request).get("urls", "").splitlines()))
    urls = [line if line in saved.urls else typed_url(request, line) for line in lines]
    has_credentials = saved.secrets or saved.options.keys() & {*SECRET_OPTIONS, "cookies"}
    if has_credentials and not _origins(urls) <= _origins(saved.urls):
        raise UsageError("this project has credentials, which must not go to another site")
    return urls


def _origins(urls: list[str]) -> set[str]:
    return {origin_of(parse_seed(url)) for url in urls}


def with_changes(options: dict[str, Any], changed: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in (options | changed).items() if value is not None}


def _runs_to_keep(typed: str) -> int | None:
    if typed and not (typed.isdecimal() and len(typed) < 10):
        raise UsageError(f"“Runs to keep” takes a whole number, not {typed[:40]!r}")
    return int(typed) if typed else None


def delete(request: Request) -> Response:
    request.app.state.stores.forget_all()
    runner_of(request).delete_project(project_in(request))
    return see("/")
