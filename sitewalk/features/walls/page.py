"""In a consumer: knowing a challenge page by its vendor's signs."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Job, Outcome, page_error
from sitewalk.extract.document import Document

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
_MAX_LINKS = 30
"""Its first links rule most pages out, where each sign takes a pass over the whole body."""


def vendor_of_wall(url: str, response: FetchResponse) -> str | None:
    """Return whose challenge the response is, if it is one."""
    for header in _HEADER_SIGNS:
        if response.headers.get(header.name, "").strip().lower() in header.values:
            return header.vendor

    body = response.body
    if not body or len(body) > MAX_WALL_BYTES or _has_many_links(body):
        return None
    for sign in _PAGE_SIGNS:
        if sign.mark not in body:
            continue
        page = Document(url, body, response.status, response.headers)
        if page.is_html and page.doc.select_one(sign.css) is not None and _says_little(page):
            return sign.vendor
    return None


def _has_many_links(body: bytes) -> bool:
    """`split` stops at the limit, where `count` would read on to the end."""
    return len(body.split(b"</a>", _MAX_LINKS)) > _MAX_LINKS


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
