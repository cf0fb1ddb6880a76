"""In a consumer: where a job's response comes from. That is the job itself, or the transport."""

from __future__ import annotations

import re
from functools import partial
from time import monotonic

import msgspec

from sitewalk.captures import LOGIN, Capture, kept_headers, renewed
from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.downloads import Downloads
from sitewalk.consumer.messages import Job
from sitewalk.errors import FetchError, StoreError
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.layers import open_driver
from sitewalk.fetch.protocol import Done, FetchRequest, FetchResponse
from sitewalk.headers import Headers
from sitewalk.tasks import KINDS, NOT_CACHED, Record, to_json

_PASSWORD_FIELD = re.compile(rb"""type\s*=\s*["']?password""", re.I)
_PULSE = 1.0


class Sources:
    """Answers a job from the response that came with it, or else starts its fetch.

    Offline there is no transport at all, so nothing can connect.
    """

    def __init__(self, config: ConsumerConfig, guard: Guard) -> None:
        fetch = config.fetch
        self._driver = None if config.offline else open_driver(fetch, guard)
        self._downloads: Downloads | None = None
        self.pulse: float | None = None
        """How often `is_downloading` must be called, if at all."""
        if config.parts_folder:
            self.pulse = min(_PULSE, fetch.timeout / 4)
            self._downloads = Downloads(
                config.parts_folder,
                streams=isinstance(fetch.transport, str) and fetch.transport != "scrapfly",
                small=fetch.max_body if config.captures or config.login_names else -1,
            )

    def start(self, job: Job, request: FetchRequest, done: Done) -> None:
        if not KINDS[job.kind].is_file:
            self._start(job, request, done)
        elif self._downloads is None:
            done(FetchError("disk", "a download needs --files DIR", fatal=True))
        else:
            self._downloads.start(partial(self._start, job), request, done)

    def is_downloading(self) -> bool:
        """Also ends the downloads that have stalled."""
        if self._downloads:
            self._downloads.end_stalled(monotonic())
        return bool(self._downloads)

    def close(self) -> None:
        if self._downloads:
            self._downloads.close()
        if self._driver:
            self._driver.close()

    def _start(self, job: Job, request: FetchRequest, done: Done) -> None:
        if job.stored and not job.revalidate:
            done(_replayed(job.stored, request, job.stored.response_headers()))
        elif self._driver is None:
            miss = FetchError(NOT_CACHED, "not in the cache", retry=False)
            done(FetchResponse(404) if KINDS[job.kind].is_permission else miss)
        elif job.stored:
            self._driver.start(request, partial(_revalidated, job.stored, request, done))
        else:
            self._driver.start(request, done)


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
    """With as much of the body as a transport would have read."""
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


def capture_of(job: Job, response: FetchResponse, record: Record, sent: dict[str, str]) -> Capture:
    """`sent` holds the request's headers that are no secret."""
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
