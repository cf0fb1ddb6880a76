"""Where a project's alerts go, and those that it has told."""

from __future__ import annotations

import re
from collections.abc import Sequence
from urllib.parse import quote, urlencode

from starlette.requests import Request
from starlette.responses import Response

from sitewalk.errors import UsageError
from sitewalk.projects.sender import shown_url
from sitewalk.web.params import paging
from sitewalk.web.rendering import render
from sitewalk.web.workspace.forms import form_of, runner_of, see
from sitewalk.web.workspace.projects import address_of, project_in, project_values

_SECRET_FIELDS = ("url", "password")
_MAIL_PORTS = {"starttls": 587, "ssl": 465, "insecure": 25}


def page(request: Request, problems: Sequence[str] = ()) -> Response:
    project = project_in(request)
    told = [each for each in reversed(project.history()) if each.alert]
    form = form_of(request)
    return render(
        request,
        "alerts.html",
        status=400 if problems else 200,
        **project_values(project),
        targets=project.notifier.targets(),
        told=told,
        kept_runs={run.number for run in project.runs()},
        at=paging(request, 10).within(len(told)),
        form={name: value for name, value in form.items() if name not in _SECRET_FIELDS},
        problems=problems,
    )


def add(request: Request) -> Response:
    project = project_in(request)
    form = form_of(request)
    try:
        url = _mail_url(form) if "to" in form else _service_url(form.get("url", ""))
        project.notifier.add(url, allow_private=runner_of(request).allow_private)
    except UsageError as error:
        return page(request, [str(error)])
    return see(address_of(project, "/alerts"))


def _mail_url(form: dict[str, str]) -> str:
    """Return the Apprise URL of a mail account."""
    mode = form.get("security", "")
    server = form.get("server", "")
    if mode not in _MAIL_PORTS or not server or "@" not in form["to"]:
        raise UsageError("an email alert needs an address to send to, and a mail server")
    if ":" not in server:
        server += f":{_MAIL_PORTS[mode]}"
    host = quote(server, safe=":[]")
    user = form.get("user", "")
    sender = user if "@" in user else form["to"]
    query = {"to": form["to"], "from": sender, "mode": mode, "smtp": host.rpartition(":")[0]}
    if user:
        query |= {"user": user, "pass": form.get("password", "")}
    scheme = "mailto" if mode == "insecure" else "mailtos"
    return f"{scheme}://{host}?{urlencode(query, quote_via=quote)}"


def _service_url(typed: str) -> str:
    """Apprise knows the webhooks of Slack and the like. Any other web address is posted JSON."""
    try:
        shown_url(typed)
    except UsageError:
        return re.sub("^http(?=s?://)", "json", typed)
    return typed


def remove(request: Request) -> Response:
    project = project_in(request)
    project.notifier.remove(form_of(request).get("id", ""))
    return see(address_of(project, "/alerts"))


def send_test(request: Request) -> Response:
    project = project_in(request)
    if failures := project.notifier.send_test(allow_private=runner_of(request).allow_private):
        return page(request, failures)
    return see(address_of(project, "/alerts?sent=1"))
