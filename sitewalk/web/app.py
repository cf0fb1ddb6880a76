"""The routes, and the headers that keep crawled text harmless."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders, State
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sitewalk.access import RefuseOtherSites, RequireToken
from sitewalk.errors import SitewalkError, UsageError
from sitewalk.web import changes, downloads, one_url, rows, views
from sitewalk.web.analyses import NotReady
from sitewalk.web.rendering import render
from sitewalk.web.served import Place, Served

if TYPE_CHECKING:
    from sitewalk.projects.runner import Runner

ROUTES = [
    Route("/", views.home),
    Route("/search", views.results),
    Route("/overview", views.overview),
    Route("/pages", views.pages),
    Route("/page", one_url.page),
    Route("/skipped", views.skipped),
    Route("/tree", views.tree),
    Route("/findings", views.findings),
    Route("/findings/{check}", views.finding),
    Route("/links", views.links),
    Route("/link", views.link),
    Route("/changes", changes.summary),
    Route("/changes/pages", changes.pages),
    Route("/change", changes.page),
    Route("/rows", rows.page),
    Route("/rows.{format}", rows.download),
    Route("/audit.html", downloads.audit_report),
    Route("/changes.html", downloads.changes_report),
    Route("/changes.csv", downloads.changes),
    Route("/redirect-map.csv", downloads.moves),
    Route("/audit.xlsx", downloads.workbook),
    Route("/pages.csv", downloads.pages),
    Route("/findings.csv", downloads.findings),
    Route("/links.csv", downloads.links),
]
"""The views of one crawl."""
_STATIC = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
_FOR_SIGNING_IN = ("/static/app.css", "/static/icon.svg")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # with no-referrer, a form's Origin would be null
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def store_app(served: Served, token: str | None) -> ASGIApp:
    """Return the app that shows one crawl, and only reads."""
    return _app(ROUTES, token, place=Place(served), advice=str)


@contextmanager
def open_workspace(runner: Runner, token: str | None) -> Iterator[ASGIApp]:
    """Give the app that shows a folder of projects and starts their crawls, with the API."""
    from sitewalk.web.api.app import PREFIXES, open_api
    from sitewalk.web.workspace.fields import with_settings_for_flags
    from sitewalk.web.workspace.routes import routes
    from sitewalk.web.workspace.stores import OpenStores

    pages = _app(
        routes(ROUTES),
        token,
        place=None,
        advice=with_settings_for_flags,
        runner=runner,
        stores=OpenStores(),
    )
    with open_api(runner, token) as api:
        guarded_api = api if token else RefuseOtherSites(api)

        async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
            app = guarded_api if scope["path"].startswith(PREFIXES) else pages
            await app(scope, receive, send)

        yield dispatch


def _app(routes: Sequence[BaseRoute], token: str | None, **state: object) -> ASGIApp:
    middleware = []
    if token is not None:
        middleware.append(Middleware(RequireToken, token, signs_in=True, public=_FOR_SIGNING_IN))
    middleware.append(Middleware(RefuseOtherSites))
    app = Starlette(
        routes=[*routes, _STATIC],
        middleware=middleware,
        exception_handlers={SitewalkError: _problem, HTTPException: _problem, NotReady: _wait},
    )
    app.state = State(state)
    return _with_headers(app)


def _problem(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return render(request, "problem.html", status=error.status_code, message=error.detail)
    status = 400 if isinstance(error, UsageError) else 503
    return render(request, "problem.html", status=status, message=str(error))


def _wait(request: Request, error: Exception) -> Response:
    response = render(request, "waiting.html", status=202)
    response.headers["Refresh"] = "1"
    return response


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def app_with_headers(scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, sending)

    return app_with_headers
