"""In a consumer: answering a job from the response that came with it, and capturing new ones."""

from __future__ import annotations

import re
from functools import partial

import msgspec
from msgspec import Struct

from sitewalk.captures import LOGIN, Capture, kept_headers, renewed
from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Attachment, Job, Outcome
from sitewalk.errors import FetchError, StoreError
from sitewalk.fetch.protocol import Done, FetchRequest, FetchResponse, Start
from sitewalk.headers import Headers
from sitewalk.tasks import NOT_CACHED, Record, to_json

_PASSWORD_FIELD = re.compile(rb"""type\s*=\s*["']?password""", re.I)


class Stored(Struct, array_like=True):
    """A response that the producer has found for a job."""

    capture: Capture
    is_fresh: bool
    """It is the answer. Otherwise the server is asked, and it is what a 304 stands for."""


STORED = Attachment("stored", Stored)


class Replay(PageHook):
    """Replays or revalidates a stored response, and puts the response to keep in the record."""

    def __init__(self, *, fills_cache: bool) -> None:
        self._fills_cache = fills_cache

    def open(self, config: ConsumerConfig) -> None:
        self._config = config

    def fetch(self, job: Job, request: FetchRequest, done: Done, proceed: Start) -> None:
        stored = STORED.get(job)
        if stored and stored.is_fresh:
            done(_replayed(stored.capture, request, stored.capture.response_headers()))
        elif self._config.offline and job.kind == "robots":
            done(FetchResponse(404))
        elif self._config.offline:
            done(FetchError(NOT_CACHED, "not in the cache", retry=False))
        elif stored:
            proceed(request, partial(_revalidated, stored.capture, request, done))
        else:
            proceed(request, done)

    def inspect(self, job: Job, response: FetchResponse, outcome: Outcome) -> bool:
        config = self._config
        record = outcome.record
        stored = STORED.get(job)
        if stored and stored.is_fresh:
            record.fetched_at = stored.capture.fetched_at
            if config.archive:
                record.response = stored.capture
        elif (config.archive or self._fills_cache) and not config.offline:
            record.response = _capture(job, response, record, config.default_headers)
        return False


def _revalidated(
    stored: Capture, request: FetchRequest, done: Done, result: FetchResponse | FetchError
) -> None:
    if isinstance(result, FetchResponse) and result.status == 304:
        result = _replayed(stored, request, renewed(stored.response_headers(), result.headers))
        if isinstance(result, FetchResponse):
            result.seconds = None
    done(result)


def _replayed(
    stored: Capture, request: FetchRequest, headers: Headers
) -> FetchResponse | FetchError:
    """Return a stored response, with as much of the body as a transport would have read."""
    limit = request.body_limit(headers)
    try:
        body = stored.body() if limit else None
    except StoreError as error:
        return FetchError("cache", str(error))
    return FetchResponse(
        stored.status,
        headers,
        None if body is None else body[:limit],
        truncated=body is not None and (stored.truncated or len(body) > limit),
        data=msgspec.json.decode(stored.data or "{}"),
        seconds=stored.elapsed_ms / 1000,
    )


def _capture(job: Job, response: FetchResponse, record: Record, sent: dict[str, str]) -> Capture:
    """Return the response as it is kept. `sent` holds the request's headers that are no secret."""
    replaced = Headers(job.headers)
    capture = Capture(
        job.url,
        job.method,
        response.status,
        kept_headers(response.headers),
        record.fetched_at,
        record.elapsed_ms,
        truncated=record.truncated,
        data=to_json(response.data) if response.data else None,
        request_headers=to_json([pair for pair in sent.items() if pair[0] not in replaced]),
    )
    if response.body is not None:
        capture.pack(response.body)
        if "set-cookie" in response.headers and _PASSWORD_FIELD.search(response.body):
            capture.variant = LOGIN
    return capture
