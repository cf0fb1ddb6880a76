"""The API as an ASGI app: its routes, its key, and the shape of its errors."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from anyio.from_thread import start_blocking_portal
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from sitewalk.access import RequireToken
from sitewalk.errors import SitewalkError, UsageError
from sitewalk.projects.runner import Runner
from sitewalk.web.api.calls import Calls
from sitewalk.web.api.errors import ApiError, Problem, unsupported, worded
from sitewalk.web.api.jobs import Jobs
from sitewalk.web.api.routes import PATHS, SCREENSHOTS_PATH, Routes, json_response

PREFIXES = ("/v1/", "/v2/")
_REFUSED = {
    "/v2/search": "it needs a search engine",
    "/v2/extract": "it needs a language model",
    "/v2/agent": "it needs a language model",
    "/v2/crawl/params-preview": "it needs a language model",
    "/v1": "it answers only version 2 of the API",
}
_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]


@contextmanager
def open_api(runner: Runner, token: str | None) -> Iterator[ASGIApp]:
    """Give the app for the paths under `PREFIXES`. Leaving ends its workers.

    They have an event loop of their own, which outlives the server's, so that they can be closed.
    """
    with start_blocking_portal() as portal, closing(Jobs(runner, token)) as jobs:
        calls = portal.call(Calls)
        jobs.open()
        try:
            yield _with_key(_app(Routes(runner, jobs, calls, portal)), token)
        finally:
            portal.call(calls.close)
            portal.call(portal.stop, True)


def _app(routes: Routes) -> Starlette:
    table = [
        Route(path + rest, partial(_refuse, path, why), methods=_METHODS)
        for path, why in _REFUSED.items()
        for rest in ("", "/{rest:path}")
    ]
    table += [
        Route("/v2/scrape", routes.scrape, methods=["POST"]),
        Route("/v2/map", routes.map, methods=["POST"]),
        Route(PATHS["crawl"], routes.start_crawl, methods=["POST"]),
        Route(PATHS["batch_scrape"], routes.start_batch, methods=["POST"]),
        Route("/v2/crawl/active", routes.active_crawls),
        Route("/v2/concurrency-check", routes.concurrency),
        Route("/v2/team/queue-status", routes.queue_status),
        Route("/v2/team/credit-usage", partial(routes.usage, "Credits")),
        Route("/v2/team/token-usage", partial(routes.usage, "Tokens")),
        Route(SCREENSHOTS_PATH + "/{owner}/{name}", routes.screenshot),
    ]
    for kind, path in PATHS.items():
        table += [
            Route(path + "/{id}", partial(routes.status, kind)),
            Route(path + "/{id}", partial(routes.cancel, kind), methods=["DELETE"]),
            Route(path + "/{id}/errors", partial(routes.errors, kind)),
        ]
    errors = (ApiError, SitewalkError, HTTPException, Exception)
    return Starlette(routes=table, exception_handlers=dict.fromkeys(errors, _error_response))


def _with_key(app: ASGIApp, token: str | None) -> ASGIApp:
    locked = app if token is None else RequireToken(app, token)

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        is_screenshot = scope["path"].startswith(SCREENSHOTS_PATH + "/")
        await (app if is_screenshot else locked)(scope, receive, send)

    return dispatch


async def _refuse(path: str, why: str, request: Request) -> Response:
    raise unsupported(path, why)


async def _error_response(request: Request, error: Exception) -> Response:
    problem = _problem_of(request, error)
    body = {"success": False, "code": problem.code, "error": problem.error}
    response = json_response(body, problem.status)
    if problem.retry_after:
        response.headers["Retry-After"] = str(problem.retry_after)
    return response


def _problem_of(request: Request, error: Exception) -> Problem:
    if isinstance(error, ApiError):
        return error.problem
    if isinstance(error, UsageError):
        return Problem(400, "BAD_REQUEST", worded(str(error)))
    if isinstance(error, HTTPException):
        route = f"{request.method} {request.url.path[:200]}"
        return Problem(error.status_code, "UNSUPPORTED", f"sitewalk does not support {route}")
    if isinstance(error, SitewalkError):
        return Problem(500, "SERVER_ERROR", worded(str(error)))
    return Problem(500, "SERVER_ERROR", f"{type(error).__name__}: see the server's log")
