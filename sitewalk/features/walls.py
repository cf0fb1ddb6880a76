"""Walls: the challenge pages that bot protection shows in place of the page that was asked for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from sitewalk.answers import classify, is_wall
from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Job, Outcome, page_error
from sitewalk.extract.document import Document
from sitewalk.gaps import Gap
from sitewalk.producer.core import Feature
from sitewalk.producer.ending import OWN_ENDINGS
from sitewalk.store.query import Query
from sitewalk.tasks import KINDS, Record, Task

if TYPE_CHECKING:
    from sitewalk.fetch.protocol import FetchResponse


class _HeaderSign(NamedTuple):
    vendor: str
    name: str
    values: tuple[str, ...]


class _PageSign(NamedTuple):
    vendor: str
    mark: bytes
    """Only a page that has these bytes is parsed."""
    css: str
    """An element of the challenge itself, not of the sensor that the vendor adds to every page."""


_HEADER_SIGNS = (
    _HeaderSign("Cloudflare", "cf-mitigated", ("challenge",)),
    _HeaderSign("AWS WAF", "x-amzn-waf-action", ("challenge", "captcha")),
    _HeaderSign("Vercel", "x-vercel-mitigated", ("challenge", "deny")),
    _HeaderSign("SiteGround", "sg-captcha", ("challenge",)),
)
_PAGE_SIGNS = (
    _PageSign("Akamai", b"sec-if-cpt-container", "#sec-if-cpt-container"),
    _PageSign("Akamai", b"/_sec/cp_challenge/", "iframe#sec-cpt-if"),
    _PageSign("Akamai", b"bm-verify", 'meta[http-equiv="refresh" i][content*="bm-verify="]'),
    _PageSign("Anubis", b"anubis_challenge", "script#anubis_challenge"),
    _PageSign(
        "Cloudflare",
        b"_cf_chl",
        '#challenge-form[action*="_cf_chl"], #challenge-error-text, #cf-challenge-running',
    ),
    _PageSign(
        "DataDome", b"captcha-delivery.com", ':is(script, iframe)[src*=".captcha-delivery.com/"]'
    ),
    _PageSign("HUMAN", b"px-captcha", "body:not(:has(form)) #px-captcha"),
    _PageSign(
        "Imperva",
        b"/_Incapsula_Resource",
        'iframe[src^="/_Incapsula_Resource"], '
        'html:not(:has(title, body *)) script[src^="/_Incapsula_Resource"]',
    ),
)
MAX_WALL_BYTES = 64 * 1024
_MAX_WORDS = 250
"""A challenge is a small page that says little. A page that quotes one has more."""
_MAX_EXAMPLES = 3


def vendor_of_wall(url: str, response: FetchResponse) -> str | None:
    """Return whose challenge the response is, if it is one."""
    for header in _HEADER_SIGNS:
        if response.headers.get(header.name, "").strip().lower() in header.values:
            return header.vendor

    body = response.body
    if not body or len(body) > MAX_WALL_BYTES:
        return None
    for sign in _PAGE_SIGNS:
        if sign.mark not in body:
            continue
        page = Document(url, body, response.status, response.headers)
        if page.is_html and page.doc.select_one(sign.css) is not None and _says_little(page):
            return sign.vendor
    return None


def _says_little(page: Document) -> bool:
    from sitewalk.extract.lines import text_of  # slow to import in the producer

    body = page.doc.select_one("body")
    return body is None or len(text_of(body).split()) <= _MAX_WORDS


class FindWall(PageHook):
    """Turns a challenge into the error `blocked`, before anything reads or keeps it."""

    def inspect(self, job: Job, response: FetchResponse, outcome: Outcome) -> bool:
        vendor = vendor_of_wall(job.url, response)
        if vendor is None:
            return False
        message = f"a bot challenge from {vendor} (HTTP {response.status})"
        outcome.record.error = page_error("blocked", message)
        return True


class Walls(Feature):
    """Tries a walled page again, and calls a crawl incomplete if it was mostly turned away."""

    def page_hook(self) -> PageHook:
        return FindWall()

    def observe(self, task: Task, outcome: Outcome) -> None:
        """One more try is enough to learn whether a slower pace, or a new cookie, opens it."""
        kind = KINDS[task.kind]
        if not is_wall(outcome.record) or outcome.handled or kind.is_check or kind.is_own:
            return
        outcome.retry = not task.attempts
        if kind.is_page and self.core.sessions.size > 1 and not outcome.was_cached:
            outcome.steer = "retire"

    def gaps(self) -> Iterator[Gap]:
        core = self.core
        if core.control.stop_reason not in OWN_ENDINGS or not core.seeds.is_reached:
            return
        refused = 0
        walls = 0
        examples: list[Record] = []
        for record in filter(self._was_refused, core.store.records(Query("4xx, 999, failed"))):
            refused += 1
            walls += is_wall(record)
            if len(examples) < _MAX_EXAMPLES:
                examples.append(record)

        # A site may well keep one of its two pages private. A wall hides what is public.
        tried = core.counters.counted
        if not refused or (2 * refused <= tried and 2 * walls < tried):
            return
        first = examples[0]
        cause = first.error.message if first.error else f"HTTP {first.status}"
        message = (
            f"the crawl was turned away from {refused:,} of {tried:,} pages, "
            f"such as {first.url}: {cause}"
        )
        yield Gap("blocked", message, refused, tuple(each.url for each in examples))

    def _was_refused(self, record: Record) -> bool:
        scrape = self.core.options.scrape
        if scrape.handler and record.status in scrape.handle_status and not record.error:
            return False
        return classify(record).is_refusal
