"""Sending a job's events, in order and at least once. A file holds the place across a restart."""

from __future__ import annotations

import hmac
import threading
import uuid
from contextlib import closing, suppress
from typing import Any

import msgspec
from msgspec import Raw, Struct

from sitewalk.answers import Answer, answer_to
from sitewalk.config.fetching import FetchOptions
from sitewalk.config.options import parse_options
from sitewalk.config.seeds import parse_seed
from sitewalk.errors import FetchError, SitewalkError
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.protocol import FetchRequest
from sitewalk.fetch.via_requests import RequestsTransport
from sitewalk.headers import merged
from sitewalk.projects.jobs import Job
from sitewalk.projects.state_files import read_state, write_state
from sitewalk.sessions.credentials import userinfo_of
from sitewalk.standards.urls import hostname_of
from sitewalk.web.api.errors import bad_request, worded
from sitewalk.web.api.params import Webhook
from sitewalk.web.api.results import documents_of, kind_of, verdict_of, warnings_of

WEBHOOK_FILE = "api-webhook.json"
"""Its URL and headers are secrets, so it is removed once the last event has been sent."""
_PLACE_FILE = "api-webhook-place.json"
RETRY_WAITS = (1, 2, 5, 10, 30, 60, 120, 300, 300)
_TIMEOUT = 10.0
_POLL = 0.5


class _Place(Struct):
    has_started: bool = False
    after: int = 0
    problem: str | None = None


class _Stopped(Exception):
    """The server is stopping."""


class _GivenUp(Exception):
    """The receiver never took an event."""


def checked_webhook(given: str | Webhook, allow_private: bool) -> Webhook:
    """Refuse now what could never be sent. The guard is asked again for each request."""
    webhook = Webhook(url=given) if isinstance(given, str) else given
    webhook.url = parse_seed(webhook.url)
    if userinfo_of(webhook.url):
        raise bad_request("give a webhook's password in its headers, not in its URL")
    parse_options({"header": webhook.headers}, lambda _: "webhook.headers")
    try:
        Guard().addresses(hostname_of(webhook.url), allow_private, _TIMEOUT)
    except FetchError as error:
        raise bad_request(f"cannot use the webhook: {worded(str(error))}") from None
    return webhook


def webhook_problem(job: Job) -> str | None:
    return _place_of(job).problem


def _place_of(job: Job) -> _Place:
    return read_state(job.folder / _PLACE_FILE, _Place) or _Place()


class Sender:
    """Follows one job, and posts its events."""

    def __init__(
        self, job: Job, token: str | None, allow_private: bool, stopping: threading.Event
    ) -> None:
        self._job = job
        self._token = token
        self._allow_private = allow_private
        self._stopping = stopping
        self._webhook = msgspec.json.decode((job.folder / WEBHOOK_FILE).read_bytes(), type=Webhook)
        self._place = _place_of(job)

    def run(self) -> None:
        self._transport = RequestsTransport(FetchOptions(), Guard())
        with closing(self._transport), suppress(_Stopped, FileNotFoundError):  # it has expired
            try:
                self._follow()
            except (_GivenUp, SitewalkError) as error:
                self._place.problem = f"the webhook was given up: {worded(str(error))}"
                self._save_place()
            (self._job.folder / WEBHOOK_FILE).unlink()

    def _follow(self) -> None:
        if not self._place.has_started:
            self._send("started")
            self._place.has_started = True
            self._save_place()
        while True:
            was_active = self._job.status().is_active  # asked first, so that no page comes after
            has_more = self._send_pages()
            if has_more:
                continue
            if not was_active:
                break
            self._wait(_POLL)
        verdict = verdict_of(self._job)
        if verdict.state == "completed":
            self._send("completed")
        else:
            self._send("failed", error=verdict.error or "the job was cancelled")

    def _send_pages(self) -> bool:
        """Send the next few pages, and return whether more are ready."""
        if not self._wants("page"):
            return False
        documents = documents_of(self._job, self._place.after)
        for place, document in documents.found:
            self._send("page", document, place)
            self._place.after = place
            self._save_place()
        return documents.has_more

    def _wants(self, event: str) -> bool:
        return not self._webhook.events or event in self._webhook.events

    def _send(
        self, event: str, document: Raw | None = None, place: int = 0, error: str | None = None
    ) -> None:
        if not self._wants(event):
            return
        job = self._job
        payload: dict[str, Any] = {
            "success": error is None,
            "type": f"{kind_of(job)}.{event}",
            "id": job.id,
            "webhookId": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{job.id} {event} {place}")),
            "data": [document] if document else [],
            "metadata": self._webhook.metadata,
        }
        if error:
            payload["error"] = error
        if event == "completed" and (warnings := warnings_of(job)):
            payload["warning"] = "; ".join(warnings)
        body = msgspec.json.encode(payload)
        for wait in (0, *RETRY_WAITS):
            self._wait(wait)
            answer, what_came = self._post(body)
            if answer is Answer.CONTENT:
                return
            if answer is Answer.REJECTED:  # such as a page that is too large for the receiver
                self._place.problem = f"the webhook refused an event: {what_came}"
                self._save_place()
                return
        raise _GivenUp(what_came)

    def _post(self, body: bytes) -> tuple[Answer, str]:
        headers = {"Content-Type": "application/json", "User-Agent": FetchOptions().user_agent}
        if self._token:
            signature = hmac.new(self._token.encode(), body, "sha256").hexdigest()
            headers["X-Firecrawl-Signature"] = f"sha256={signature}"
        request = FetchRequest(
            self._webhook.url,
            "POST",
            merged(headers, self._webhook.headers),
            body,
            timeout=_TIMEOUT,
            want="none",
            allow_private=self._allow_private,
        )
        try:
            status = self._transport.fetch(request).status
        except FetchError as error:
            return answer_to(None, error.kind), str(error)
        return answer_to(status), f"HTTP {status}"

    def _wait(self, seconds: float) -> None:
        if self._stopping.wait(seconds):
            raise _Stopped

    def _save_place(self) -> None:
        write_state(self._job.folder / _PLACE_FILE, self._place)
