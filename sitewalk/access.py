"""The token that our servers ask of every client, since any local user can reach their ports."""

from __future__ import annotations

import hmac
from collections.abc import Collection

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SIGN_IN_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Sign in to sitewalk</title>
<link rel="icon" href="/static/icon.svg"><link rel="stylesheet" href="/static/app.css">
<main><form class="card sign-in"><img src="/static/icon.svg" alt="" width="32" height="32">
<h1>Sign in to sitewalk</h1>
<p class="lead" data-problem>Open the URL that it printed when it started, or enter its token.</p>
<label class="field"><span>Token</span>
<input name="token" type="password" required autofocus></label>
<button class="primary">Sign in</button></form></main></html>
"""
_READING = ("GET", "HEAD")


class RequireToken:
    """ASGI middleware. A client shows the token as a bearer token, or as `?token=` in the URL.

    With `signs_in`, such a URL also gives a browser a cookie that stands for the token.
    """

    def __init__(
        self, app: ASGIApp, token: str, *, signs_in: bool = False, public: Collection[str] = ()
    ) -> None:
        self._app = app
        self._token = token
        self._signs_in = signs_in
        self._public = public
        # A browser sends a cookie to every port of a host, so it must not be the token itself.
        self._cookie = hmac.new(token.encode(), b"cookie", "sha256").hexdigest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] in self._public:
            await self._app(scope, receive, send)
            return
        request = Request({**scope, "type": "http"})
        has_token_in_url = _is_same(request.query_params.get("token", ""), self._token)
        if has_token_in_url and self._signs_in:
            await self._sign_in(request, receive, send)
        elif has_token_in_url or self._has_bearer(request) or self._has_cookie(request):
            await self._app(scope, receive, send)
        else:
            await self._refusal(request)(scope, receive, send)

    def _has_bearer(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        expected = self._token.encode().decode("latin-1")  # as a header is decoded
        return scheme.lower() == "bearer" and _is_same(given, expected)

    def _has_cookie(self, request: Request) -> bool:
        """Any page can make a browser send the cookie, so only ours may change things with it."""
        given = request.cookies.get(_cookie_name(request), "")
        if not self._signs_in or not _is_same(given, self._cookie):
            return False
        return request.method in _READING or _is_from_our_page(request)

    async def _sign_in(self, request: Request, receive: Receive, send: Send) -> None:
        """Set the cookie. A browser is sent on to the same URL, less the token."""
        cookie = f"{_cookie_name(request)}={self._cookie}; Path=/; HttpOnly; SameSite=Lax"

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append("Set-Cookie", cookie)
            await send(message)

        url = request.url.remove_query_params("token")
        app = RedirectResponse(url, 303) if _is_browser(request) else self._app
        scope = {**request.scope, "query_string": url.query.encode()}
        await app(scope, receive, send_with_cookie)

    def _refusal(self, request: Request) -> Response:
        headers = {"WWW-Authenticate": "Bearer"}
        if self._signs_in and _is_browser(request):
            return HTMLResponse(_SIGN_IN_PAGE, 401, headers)
        error = "send the header Authorization: Bearer TOKEN"
        return JSONResponse({"success": False, "error": error}, 401, headers)


class RefuseOtherSites:
    """ASGI middleware against CSRF: no page of another origin may change anything.

    It holds with no token too. A client that is no browser names no origin, and passes.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        is_from_a_page = "sec-fetch-site" in request.headers or "origin" in request.headers
        if request.method in _READING or not is_from_a_page or _is_from_our_page(request):
            await self._app(scope, receive, send)
            return
        refusal = {"success": False, "error": "a page of another site sent this request"}
        await JSONResponse(refusal, 403)(scope, receive, send)


def _is_from_our_page(request: Request) -> bool:
    """Browsers send `Sec-Fetch-Site` only to HTTPS and loopback. Elsewhere, `Origin` tells."""
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    _, _, host = request.headers.get("origin", "").partition("://")
    return bool(host) and host == request.headers.get("host")


def _is_same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def _is_browser(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")


def _cookie_name(request: Request) -> str:
    """Return a name with the port in it, so that a browser can be signed in to two servers."""
    _, port = request.scope["server"]
    return f"sitewalk-{port}"
