"""Answering a tab's requests, over the DevTools protocol.

Playwright's own routes would not do: they miss each redirect hop after the first URL.
"""

from __future__ import annotations

import asyncio
import math
from base64 import b64decode, b64encode
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from sitewalk.fetch.browser.resources import Resources
from sitewalk.fetch.protocol import FetchResponse
from sitewalk.standards.urls import resolve_url

if TYPE_CHECKING:
    from playwright.async_api import CDPSession

OF_THE_WIRE = ("content-length", "content-encoding", "transfer-encoding")
"""Headers that are no longer true of a body that has been read."""
_STATIC = ("Script", "Stylesheet", "Image", "Font")
_NEEDED = ("Script", "Stylesheet", "XHR", "Fetch", "Preflight", "Other")
_SEEN = ("Image", "Font")


class Traffic:
    """Answers a tab's requests. Each page gets one document: the frontier judges the others."""

    def __init__(self) -> None:
        self.resources: Resources | None = None
        """None between two pages."""
        self.destination: str | None = None
        """Where the page last tried to go."""
        self.events = 0
        """Goes up whenever a request begins or ends."""
        self._url = ""
        self._document: FetchResponse | None = None
        """Until the tab has asked for it."""
        self._wanted: tuple[str, ...] = ()
        self._main_frame: str | None = None
        self._in_flight: set[asyncio.Task[None]] = set()
        self._announced: set[str] = set()
        """The page tells of a request at once. It reaches `_paused` later, by another way."""
        self._active_at = -math.inf

    async def attach(self, session: CDPSession) -> None:
        session.on("Fetch.requestPaused", lambda event: self._paused(session, event))
        session.on("Network.requestWillBeSent", self._began)
        session.on("Network.loadingFinished", self._arrived)
        session.on("Network.loadingFailed", self._arrived)
        await session.send("Fetch.enable")
        await session.send("Network.enable", {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0})

    def begin(
        self, url: str, document: FetchResponse, resources: Resources, *, pictures: bool
    ) -> None:
        self._url = url
        self._document = document
        self.resources = resources
        self._wanted = _NEEDED + _SEEN if pictures else _NEEDED
        self.destination = None

    def end(self) -> None:
        self.resources = None
        self._wanted = ()
        for task in self._in_flight:
            task.cancel()

    @property
    def is_idle(self) -> bool:
        return not (self._in_flight or self._announced)

    def quiet_for(self) -> float:
        if self._in_flight:
            return 0.0
        return asyncio.get_running_loop().time() - self._active_at

    async def until_idle(self, deadline: float) -> bool:
        """Wait for the requests under way, and return whether all ended by the deadline."""
        while self._in_flight and (left := deadline - asyncio.get_running_loop().time()) > 0:
            await asyncio.wait(self._in_flight, timeout=left)
        return not self._in_flight

    def _began(self, event: dict[str, Any]) -> None:
        if event.get("type") != "Document" and not _is_icon(event):
            self._announced.add(event["requestId"])
            self.events += 1

    def _arrived(self, event: dict[str, Any]) -> None:
        if event["requestId"] in self._announced:
            self._announced.remove(event["requestId"])
            self.events += 1

    def _paused(self, session: CDPSession, event: dict[str, Any]) -> None:
        task = asyncio.create_task(self._answer(session, event))
        self._in_flight.add(task)
        task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._in_flight.discard(task)
        self._active_at = asyncio.get_running_loop().time()

    async def _answer(self, session: CDPSession, event: dict[str, Any]) -> None:
        from playwright.async_api import Error

        is_document = event["resourceType"] == "Document"
        response = self._navigation(event) if is_document else await self._resource(event)
        asked = {"requestId": event["requestId"]}
        with suppress(Error):  # the page no longer wants it, or Chromium will not take this answer
            if response:
                await session.send("Fetch.fulfillRequest", asked | _fulfilment(response))
                return
        # Any reason but Aborted would put an error page in the document's place.
        with suppress(Error):
            reason = "Aborted" if is_document else "Failed"
            await session.send("Fetch.failRequest", asked | {"errorReason": reason})

    def _navigation(self, event: dict[str, Any]) -> FetchResponse | None:
        request = event["request"]
        if self._document:
            if self._main_frame and resolve_url(None, request["url"]) != self._url:
                return None  # the page before is still trying to leave
            document = self._document
            self._document = None
            self._main_frame = event["frameId"]
            self._announced.clear()
            return document
        if event["frameId"] == self._main_frame and request["method"] == "GET":
            self.destination = resolve_url(None, request["url"])
        return None

    async def _resource(self, event: dict[str, Any]) -> FetchResponse | None:
        request = event["request"]
        kind = event["resourceType"]
        url = resolve_url(None, request["url"])
        if self.resources is None or self._document:
            return None  # it is from the page before
        if url is None or kind not in self._wanted or _is_unneeded(kind, request["headers"]):
            return None
        parts = [b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", ())]
        has_body = parts or request["method"] in ("POST", "PUT", "PATCH")
        body = b"".join(parts) if has_body else None
        resources = self.resources
        method = request["method"]
        response = await resources.fetch(url, method, request["headers"], body, kind in _STATIC)
        if response and kind in ("XHR", "Fetch"):
            resources.capture.offer(url, method, response)
        return response


def _is_icon(event: dict[str, Any]) -> bool:
    return event.get("type") == "Other" and event["request"]["url"].endswith("/favicon.ico")


def _is_unneeded(kind: str, headers: dict[str, str]) -> bool:
    """Return whether it is an endless event stream, an icon or a prefetch."""
    accept = headers.get("Accept", "")
    is_icon = kind == "Other" and accept.startswith("image/")
    return accept == "text/event-stream" or is_icon or "Sec-Purpose" in headers


def _fulfilment(response: FetchResponse) -> dict[str, Any]:
    lines = (f"{k}: {v}" for k, v in response.headers.pairs if k.lower() not in OF_THE_WIRE)
    return {
        "responseCode": response.status,
        "responsePhrase": "OK" if response.status == 200 else str(response.status),
        "binaryResponseHeaders": b64encode("\0".join(lines).encode("latin-1", "replace")).decode(),
        "body": b64encode(response.body or b"").decode(),
    }
