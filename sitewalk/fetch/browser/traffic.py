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
    """The tab gets one document. Frames and other pages are for the frontier to judge and fetch."""

    def __init__(self, resources: Resources, document: FetchResponse, pictures: bool) -> None:
        self.destination: str | None = None
        """Where the page last tried to go."""
        self._resources = resources
        self._document = document
        self._wanted = _NEEDED + _SEEN * pictures
        self._main_frame: str | None = None
        self._under_way: set[asyncio.Task[None]] = set()
        self._active_at = -math.inf

    async def attach(self, session: CDPSession) -> None:
        session.on("Fetch.requestPaused", lambda event: self._paused(session, event))
        await session.send("Fetch.enable")

    def quiet_for(self) -> float:
        return 0.0 if self._under_way else asyncio.get_running_loop().time() - self._active_at

    def close(self) -> None:
        self._wanted = ()
        for task in self._under_way:
            task.cancel()

    def _paused(self, session: CDPSession, event: dict[str, Any]) -> None:
        task = asyncio.create_task(self._answer(session, event))
        self._under_way.add(task)
        task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._under_way.discard(task)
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
        with suppress(
            Error
        ):  # any reason but Aborted would put an error page in the document's place
            reason = "Aborted" if is_document else "Failed"
            await session.send("Fetch.failRequest", asked | {"errorReason": reason})

    def _navigation(self, event: dict[str, Any]) -> FetchResponse | None:
        request = event["request"]
        if self._main_frame is None:
            self._main_frame = event["frameId"]
            return self._document
        if event["frameId"] == self._main_frame and request["method"] == "GET":
            self.destination = resolve_url(None, request["url"])
        return None

    async def _resource(self, event: dict[str, Any]) -> FetchResponse | None:
        request, kind = event["request"], event["resourceType"]
        url = resolve_url(None, request["url"])
        if url is None or kind not in self._wanted or _is_pointless(kind, request["headers"]):
            return None
        parts = [b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", ())]
        has_body = parts or request["method"] in ("POST", "PUT", "PATCH")
        body = b"".join(parts) if has_body else None
        return await self._resources.fetch(
            url, request["method"], request["headers"], body, kind in _STATIC
        )


def _is_pointless(kind: str, headers: dict[str, str]) -> bool:
    """An event stream has no end to wait for. No page needs its icon, or the next page."""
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
