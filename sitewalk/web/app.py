"""The routes, and the headers that keep crawled text harmless."""

from __future__ import annotations

from pathlib import Path

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sitewalk.access import RequireToken
from sitewalk.errors import SitewalkError, UsageError
from sitewalk.web import changes, downloads, one_url, rows, views
from sitewalk.web.analyses import NotReady
from sitewalk.web.rendering import render
from sitewalk.web.served import Place, Served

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
    Route("/audit.xlsx", downloads.workbook),
    Route("/pages.csv", downloads.pages),
    Route("/findings.csv", downloads.findings),
    Route("/links.csv", downloads.links),
    Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
]
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def make_app(served: Served, token: str | None) -> ASGIApp:
    # Another site's name that resolves to 127.0.0.1 must not let that site read the crawl.
    middleware = [Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])]
    if token is not None:
        middleware.append(Middleware(RequireToken, token, signs_in=True))
    app = Starlette(
        routes=ROUTES,
        middleware=middleware,
        exception_handlers={SitewalkError: _problem, HTTPException: _problem, NotReady: _wait},
    )
    app.state.place = Place(served)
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
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, sending)

    return guarded
