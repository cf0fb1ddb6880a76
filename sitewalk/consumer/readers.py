"""In a consumer: from a job to its request, and from the response to an outcome."""

from __future__ import annotations

import re
import time
from urllib.parse import quote

from sitewalk.captures import kept_headers
from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.hooks import overriding
from sitewalk.consumer.messages import Job, Outcome, failed_record, page_error
from sitewalk.consumer.scraper import Scraper
from sitewalk.errors import FetchError
from sitewalk.extract.markup import Markup
from sitewalk.fetch.protocol import FetchRequest, FetchResponse, declared_size
from sitewalk.headers import merged
from sitewalk.records import timestamp
from sitewalk.standards.charsets import media_type
from sitewalk.standards.retry_after import retry_after
from sitewalk.standards.robots import parse_robots
from sitewalk.standards.urls import resolve_url
from sitewalk.tasks import KINDS, MAX_STYLESHEET_NESTING, Record

_REDIRECTS = (301, 302, 303, 307, 308)
_ERROR_PAGE_HEAD = 64 * 1024


class Readers:
    """Makes each job's request, and has the response read as the job's kind requires."""

    def __init__(self, config: ConsumerConfig) -> None:
        self._config = config
        for hook in config.hooks:
            hook.open(config)
        self._inspectors = overriding(config.hooks, "inspect")
        self._readers = overriding(config.hooks, "read")
        self._scraper = Scraper(config)
        self._headers = config.default_headers

    def request(self, job: Job) -> FetchRequest:
        request = self._config.request_for(job.url, job.kind, is_seed=job.is_seed)
        request.method = job.method
        request.headers = merged(self._headers, job.headers)
        request.body = job.extras.body if job.extras else None
        request.proxy = job.proxy
        request.allow_private = job.allow_private
        request.visitor = job.visitor
        return request

    def outcome(self, job: Job, result: FetchResponse | FetchError, seconds: float) -> Outcome:
        if isinstance(result, FetchError):
            record = failed_record(job.url, result.kind, str(result))
            record.elapsed_ms = round(seconds * 1000)
            outcome = Outcome(job.id, record, retry=result.retry, wait=result.wait)
            if result.fatal:
                outcome.steer = "abort"
            return outcome

        if result.seconds is not None:
            seconds = result.seconds
        headers = result.headers
        outcome = Outcome(job.id, self._record(job, result, seconds), visit=result.visit)
        outcome.cookies = headers.get_all("set-cookie")
        if result.status in (429, 503):
            outcome.wait = retry_after(headers.get("retry-after"), time.time(), headers.get("date"))
        for hook in self._inspectors:
            if hook.inspect(job, result, outcome):
                return outcome

        if 200 <= result.status < 300 or self._is_for_the_handler(job, result.status):
            self._read(job, result, outcome)
        elif result.status in _REDIRECTS and "location" in headers:
            outcome.location = _location(job.url, headers["location"])
            if outcome.location is None:
                why = f"cannot follow {headers['location']!r}"
                outcome.record.error = page_error("bad_redirect", why)
        elif result.status >= 400 and KINDS[job.kind].is_page:
            outcome.record.title = _error_title(job.url, result)
        return outcome

    def _record(self, job: Job, response: FetchResponse, seconds: float) -> Record:
        headers = response.headers
        if response.status == 206 and _is_unasked_part(job, response):
            response.incomplete = True
        record = Record(
            url=job.url,
            status=response.status,
            fetched_at=timestamp(),
            elapsed_ms=round(seconds * 1000),
            content_type=media_type(headers.get("content-type")),
            size=declared_size(headers) if response.body is None else len(response.body),
            truncated=response.truncated or response.incomplete,
        )
        if "headers" in self._config.parts or response.status == 304:
            record.headers = kept_headers(headers)
        return record

    def _is_for_the_handler(self, job: Job, status: int) -> bool:
        config = self._config
        return bool(config.handler) and KINDS[job.kind].is_page and status in config.handle_status

    def _read(self, job: Job, response: FetchResponse, outcome: Outcome) -> None:
        kind = KINDS[job.kind]
        part_will_do = job.last_try and not (job.kind == "robots" or kind.is_file)
        if response.incomplete and not part_will_do:
            outcome.record.error = page_error("incomplete", "the body broke off")
            outcome.retry = True
            return
        for hook in self._readers:
            if hook.read(job, response, outcome):
                return

        if kind.is_page:
            self._read_page(job, response, outcome)
        elif job.kind == "robots":
            outcome.robots = parse_robots(response.body or b"", self._config.robots_agent)
        elif job.kind == "stylesheet" or self._is_archived_stylesheet(job):
            self._scraper.read_stylesheet(job, response, outcome)
        if kind.is_page or (kind.is_check and self._config.archive):
            outcome.cut = self._why_not_whole(job, response, outcome)

    def _is_archived_stylesheet(self, job: Job) -> bool:
        """An archive reads another site's stylesheet too, for its fonts."""
        if not (self._config.archive and job.extras and job.extras.loaded_by):
            return False
        return job.extras.nesting <= MAX_STYLESHEET_NESTING

    def _read_page(self, job: Job, response: FetchResponse, outcome: Outcome) -> None:
        limit = self._config.fetch.max_body
        if response.body is not None and len(response.body) > limit:  # it might have been a sitemap
            response.body = response.body[:limit]
            outcome.record.size = limit
            outcome.record.truncated = True
        self._scraper.scrape(job, response, outcome)

    def _why_not_whole(self, job: Job, response: FetchResponse, outcome: Outcome) -> str | None:
        config = self._config
        if response.incomplete:
            return None if outcome.record.error else "broke off, and was kept as far as it came"
        if response.visit and "truncated" in response.data.get("render", ()):
            return "was read before it had loaded everything"  # the visit's warnings say why
        limit = f"--max-body ({config.fetch.max_body:,} bytes)"
        if outcome.record.truncated:
            return f"was cut at {limit}; --download saves a file of any size"
        lacks_body = response.body is None and job.method != "HEAD"
        if config.handler and KINDS[job.kind].is_page and lacks_body:
            return f"is past {limit}, so the handler got no body; ctx.download saves it"
        return None


def _error_title(url: str, response: FetchResponse) -> str | None:
    """Return what an error page calls itself. Nothing else of it is read."""
    page = Markup(url, (response.body or b"")[:_ERROR_PAGE_HEAD], response.status, response.headers)
    return page.title if page.body and page.is_html else None


def _is_unasked_part(job: Job, response: FetchResponse) -> bool:
    """Return whether a 206 holds less than the whole body, though no range was asked for."""
    has_body = response.body is not None or KINDS[job.kind].is_file
    if not has_body or "range" in map(str.lower, job.headers):
        return False
    span = re.fullmatch(r"bytes 0-(\d{1,18})/(\d{1,18})", response.headers.get("content-range", ""))
    return not span or int(span[1]) + 1 != int(span[2])


def _location(url: str, header: str) -> str | None:
    """Resolve a Location header. Headers are decoded as Latin-1, so this gets back its bytes."""
    if not header.isascii():
        try:
            raw = header.encode("latin-1")
            header = raw.decode()
        except UnicodeEncodeError:
            pass
        except UnicodeDecodeError:
            header = quote(raw, safe=bytes(range(0x80)))
    return resolve_url(url, header)
