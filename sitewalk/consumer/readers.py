"""In a consumer: from a job to its request, and from the response to an outcome."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from urllib.parse import quote

from sitewalk.captures import kept_headers
from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.downloads import Downloaded
from sitewalk.consumer.login import LoginSigns
from sitewalk.consumer.messages import Job, Outcome, failed_record, page_error
from sitewalk.consumer.scraper import Scraper
from sitewalk.consumer.sources import capture_of
from sitewalk.consumer.wanted import wanted_body
from sitewalk.errors import FetchError
from sitewalk.extract.media import READERS
from sitewalk.fetch.protocol import FetchRequest, FetchResponse, declared_size
from sitewalk.frontier.retries import is_passing
from sitewalk.headers import merged
from sitewalk.records import timestamp
from sitewalk.standards.charsets import media_type
from sitewalk.standards.retry_after import retry_after
from sitewalk.standards.robots import parse_robots
from sitewalk.standards.sitemaps import parse_sitemap
from sitewalk.standards.urls import resolve_url
from sitewalk.tasks import KINDS, MAX_STYLESHEET_NESTING, Kind, Record

_REDIRECTS = (301, 302, 303, 307, 308)
_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"


class Readers:
    """Makes each job's request, and has the reader of its kind read the response."""

    def __init__(self, config: ConsumerConfig) -> None:
        self._config = config
        self._scraper = Scraper(config)
        self._login = LoginSigns(config)
        self._headers = {"User-Agent": config.fetch.user_agent, "Accept": _ACCEPT}
        self._readers: dict[Kind | None, Callable[[Job, FetchResponse, Outcome], None]] = {
            "page": self._read_page,
            "stylesheet": self._scraper.read_stylesheet,
            "sitemap": _read_sitemap,
            "robots": self._read_robots,
            "download": self._read_download,
        }

    def request(self, job: Job) -> FetchRequest:
        kind = KINDS[job.kind]
        max_body, want = wanted_body(self._config, kind)
        return FetchRequest(
            job.url,
            job.method,
            merged(self._headers, job.headers),
            job.extras.body if job.extras else None,
            job.proxy,
            self._config.fetch.timeout,
            max_body,
            want,
            job.allow_private,
            job.is_seed and self._config.detect_sitemaps and kind.is_page,
            kind.is_page,
            visitor=job.visitor,
        )

    def outcome(self, job: Job, result: FetchResponse | FetchError, seconds: float) -> Outcome:
        if isinstance(result, FetchResponse) and result.seconds is not None:
            seconds = result.seconds
        elapsed_ms = round(seconds * 1000)
        if isinstance(result, FetchError):
            record = failed_record(job.url, result.kind, str(result))
            outcome = Outcome(job.id, record, retry=result.retry, wait=result.wait)
            outcome.steer = "abort" if result.fatal else None
        else:
            outcome = self._answered(job, result, elapsed_ms)
        outcome.record.elapsed_ms = elapsed_ms
        return outcome

    def _answered(self, job: Job, response: FetchResponse, elapsed_ms: int) -> Outcome:
        status, headers, body = response.status, response.headers, response.body
        replayed = None if job.revalidate else job.stored
        fetched_at = replayed.fetched_at if replayed else timestamp()
        record = Record(
            job.url, status, None, fetched_at, elapsed_ms, media_type(headers.get("content-type"))
        )
        record.size = declared_size(headers) if body is None else len(body)
        if status == 206 and _is_unasked_part(job, response):
            response.incomplete = True
        record.truncated = response.truncated or response.incomplete
        if "headers" in self._config.parts or status == 304:
            record.headers = kept_headers(headers)
        if replayed and self._config.archive:
            record.response = replayed
        elif self._config.captures and not (replayed or self._config.offline):
            record.response = capture_of(job, response, record, self._headers)
        outcome = Outcome(job.id, record, cookies=headers.get_all("set-cookie"))
        outcome.visit = response.visit
        if status in (429, 503):
            outcome.wait = retry_after(headers.get("retry-after"), time.time(), headers.get("date"))
        if self._login.withholds(job, response, outcome):
            return outcome
        handled = self._config.handler and status in self._config.handle_status
        if (handled and KINDS[job.kind].is_page) or 200 <= status < 300:
            self._read(job, response, outcome)
            outcome.cut = self._cut(job, response, outcome)
        elif (
            KINDS[job.kind].is_file and status >= 400 and not (is_passing(status) or status == 429)
        ):
            record.error = page_error("http", f"HTTP {status}")
        elif status in _REDIRECTS and "location" in headers:
            outcome.location = _location(job.url, headers["location"])
            if outcome.location is None:
                record.error = page_error("bad_redirect", f"cannot follow {headers['location']!r}")
        return outcome

    def _read(self, job: Job, response: FetchResponse, outcome: Outcome) -> None:
        kind = KINDS[job.kind]
        if response.incomplete and (kind.is_permission or kind.is_file or not job.last_try):
            outcome.record.error, outcome.retry = (
                page_error("incomplete", "the body broke off"),
                True,
            )
        elif self._config.archive and kind.is_check and job.extras and job.extras.loaded_by:
            if job.extras.nesting <= MAX_STYLESHEET_NESTING:  # another site's too, for its fonts
                self._scraper.read_stylesheet(job, response, outcome)
        elif reader := self._readers.get(kind.reader):
            reader(job, response, outcome)

    def _cut(self, job: Job, response: FetchResponse, outcome: Outcome) -> str | None:
        """What to say if a body that was wanted is not whole."""
        config, kind = self._config, KINDS[job.kind]
        if not (kind.is_page or (kind.is_check and config.archive)) or outcome.sitemap:
            return None
        if response.incomplete:
            return None if outcome.record.error else "broke off, and was kept as far as it came"
        if response.visit and "truncated" in response.data.get("render", ()):
            return "was read before it had loaded everything"  # the visit's warnings say why
        limit = f"--max-body ({config.fetch.max_body:,} bytes)"
        if outcome.record.truncated:
            return f"was cut at {limit}; --download saves a file of any size"
        if config.handler and kind.is_page and response.body is None and job.method != "HEAD":
            return f"is past {limit}, so the handler got no body; ctx.download saves it"
        return None

    def _read_download(self, job: Job, response: FetchResponse, outcome: Outcome) -> None:
        record = outcome.record
        if isinstance(response, Downloaded) and response.file:
            record.file, record.size = response.file, response.file.size
            outcome.disposition = response.headers.get("content-disposition")
        else:
            why = f"larger than --max-file-size ({self._config.max_file_size:,} bytes)"
            record.error = page_error("too_large", why)

    def _read_robots(self, job: Job, response: FetchResponse, outcome: Outcome) -> None:
        outcome.robots = parse_robots(response.body or b"", self._config.robots_agent)

    def _read_page(self, job: Job, response: FetchResponse, outcome: Outcome) -> None:
        if self._read_as_sitemap(job, response, outcome):
            return
        limit = self._config.fetch.max_body
        if response.body is not None and len(response.body) > limit:
            response.body, outcome.record.size = response.body[:limit], limit
            outcome.record.truncated = True
        self._scraper.scrape(job, response, outcome)

    def _read_as_sitemap(self, job: Job, response: FetchResponse, outcome: Outcome) -> bool:
        """A seed may turn out to be a sitemap. A handler gets feeds and text files for itself."""
        body = response.body
        if not (job.is_seed and self._config.detect_sitemaps and body):
            return False
        is_xml_sitemap = b"<urlset" in body[:4096] or b"<sitemapindex" in body[:4096]
        media = outcome.record.content_type or ""
        is_document = media in READERS and media != "text/plain"  # which may be a list of URLs
        if (is_document or "json" in media) and not (
            is_xml_sitemap or body.startswith(b"\x1f\x8b")
        ):
            return False
        sitemap = parse_sitemap(body, job.url)
        if sitemap.format not in (
            ("urlset", "index") if self._config.handler else ("urlset", "index", "feed", "text")
        ):
            return False
        outcome.sitemap = sitemap
        return True


def _is_unasked_part(job: Job, response: FetchResponse) -> bool:
    has_body = response.body is not None or isinstance(response, Downloaded)
    if not has_body or "range" in map(str.lower, job.headers):
        return False
    span = re.fullmatch(r"bytes 0-(\d{1,18})/(\d{1,18})", response.headers.get("content-range", ""))
    return not span or int(span[1]) + 1 != int(span[2])


def _read_sitemap(job: Job, response: FetchResponse, outcome: Outcome) -> None:
    outcome.sitemap = parse_sitemap(response.body or b"", job.url)


def _location(url: str, header: str) -> str | None:
    """Headers are decoded as Latin-1, so this gets back the bytes, and escapes them as they are."""
    if not header.isascii():
        try:
            raw = header.encode("latin-1")
            header = raw.decode()
        except UnicodeEncodeError:
            pass
        except UnicodeDecodeError:
            header = quote(raw, safe=bytes(range(0x80)))
    return resolve_url(url, header)
