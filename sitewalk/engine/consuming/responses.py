"""In a consumer: from a job to its request, and from the response to an outcome."""

from __future__ import annotations

import time
from urllib.parse import quote

from sitewalk.engine.consuming.scraper import Scraper
from sitewalk.engine.messages import Job, Outcome, failed_record, page_error, timestamp
from sitewalk.engine.plan import Plan
from sitewalk.errors import FetchError
from sitewalk.extract.stylesheets import nesting_of
from sitewalk.fetch.protocol import FetchRequest, FetchResponse, Want, declared_size
from sitewalk.headers import merged
from sitewalk.standards.charsets import HTML_TYPES, media_type
from sitewalk.standards.retry_after import retry_after
from sitewalk.standards.robots import MAX_ROBOTS_BYTES
from sitewalk.standards.sitemaps import MAX_SITEMAP_BYTES, parse_sitemap
from sitewalk.standards.urls import resolve_url
from sitewalk.tasks import Record, to_json

_REDIRECTS = (301, 302, 303, 307, 308)
_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
_NEVER_KEPT = ("set-cookie", "set-cookie2", "authorization", "proxy-authorization")


class Responses:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._scraper = Scraper(plan)
        self._headers = {"User-Agent": plan.fetch.user_agent, "Accept": _ACCEPT}
        self._wanted: dict[str, tuple[Want, int]] = {
            "page": ("content" if plan.handler else "html", plan.fetch.max_body),
            "check": ("none", 0),
            "stylesheet": ("all", plan.fetch.max_body),
            "sitemap": ("all", MAX_SITEMAP_BYTES),
            "robots": ("all", MAX_ROBOTS_BYTES + 1),  # so that the parser sees that it was cut
        }

    def request(self, job: Job) -> FetchRequest:
        is_stylesheet = _stylesheet_nesting(job) > 0
        want, max_body = self._wanted["stylesheet" if is_stylesheet else job.kind]
        return FetchRequest(
            job.url,
            "GET" if is_stylesheet else job.method,
            merged(self._headers, job.headers),
            job.extras.body if job.extras else None,
            job.proxy,
            self._plan.fetch.timeout,
            max_body,
            want,
            job.allow_private,
            job.is_seed and self._plan.detect_sitemaps,
            job.kind == "page",
        )

    def outcome(self, job: Job, result: FetchResponse | FetchError, seconds: float) -> Outcome:
        if isinstance(result, FetchError):
            record = failed_record(job.url, result.kind, str(result))
            outcome = Outcome(job.id, record, retry=result.retry, wait=result.wait)
            outcome.steer = "abort" if result.fatal else None
        else:
            outcome = self._answered(job, result)
            seconds = seconds if result.seconds is None else result.seconds
        outcome.record.elapsed_ms = round(seconds * 1000)
        return outcome

    def _answered(self, job: Job, response: FetchResponse) -> Outcome:
        status, headers, body = response.status, response.headers, response.body
        record = Record(
            job.url, status, None, timestamp(), 0, media_type(headers.get("content-type"))
        )
        record.size = declared_size(headers) if body is None else len(body)
        record.truncated = response.truncated or response.incomplete
        if "headers" in self._plan.parts:
            record.headers = to_json(
                [pair for pair in headers.pairs if pair[0].lower() not in _NEVER_KEPT]
            )
        outcome = Outcome(job.id, record, cookies=headers.get_all("set-cookie"))
        if status in (429, 503):
            outcome.wait = retry_after(headers.get("retry-after"), time.time(), headers.get("date"))
        wanted = job.kind == "page" and status in self._plan.handle_status and self._plan.handler
        if wanted or 200 <= status < 300:
            self._read(job, response, outcome)
        elif status in _REDIRECTS and "location" in headers:
            outcome.location = _location(job.url, headers["location"])
            if outcome.location is None:
                record.error = page_error("bad_redirect", f"cannot follow {headers['location']!r}")
        return outcome

    def _read(self, job: Job, response: FetchResponse, outcome: Outcome) -> None:
        if response.incomplete and (job.kind == "robots" or not job.last_try):
            outcome.record.error, outcome.retry = (
                page_error("incomplete", "the body broke off"),
                True,
            )
        elif job.kind == "robots":
            outcome.robots = response.body or b""
        elif job.kind == "sitemap":
            outcome.sitemap = parse_sitemap(response.body or b"", job.url)
        elif nesting := _stylesheet_nesting(job):
            self._scraper.read_stylesheet(job, response, outcome, nesting)
        elif job.kind == "page" and not self._read_as_sitemap(job, response, outcome):
            limit = self._plan.fetch.max_body
            if response.body is not None and len(response.body) > limit:
                response.body, outcome.record.size = response.body[:limit], limit
                outcome.record.truncated = True
            self._scraper.scrape(job, response, outcome)

    def _read_as_sitemap(self, job: Job, response: FetchResponse, outcome: Outcome) -> bool:
        """A seed may turn out to be a sitemap. A handler gets feeds and text files for itself."""
        body = response.body
        if not (job.is_seed and self._plan.detect_sitemaps and body):
            return False
        is_xml_sitemap = b"<urlset" in body[:4096] or b"<sitemapindex" in body[:4096]
        media = outcome.record.content_type or ""
        if (media in HTML_TYPES or "json" in media) and not (
            is_xml_sitemap or body.startswith(b"\x1f\x8b")
        ):
            return False
        sitemap = parse_sitemap(body, job.url)
        if sitemap.format not in (
            ("urlset", "index") if self._plan.handler else ("urlset", "index", "feed", "text")
        ):
            return False
        outcome.sitemap = sitemap
        return True


def _stylesheet_nesting(job: Job) -> int:
    return nesting_of(job.url, job.extras) if job.kind == "check" else 0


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
