"""The bodies of requests. An option is honoured, or known to change nothing, or refused."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, field
from turbohtml import Element

from sitewalk.config.seeds import parse_seed
from sitewalk.standards.urls import route_of
from sitewalk.web.api.errors import bad_request, unsupported

MAX_PAGES = 10_000
MAX_MAP_LINKS = 100_000
MAX_TIMEOUT_MS = 300_000

Text = Annotated[str, Meta(max_length=1000)]
Texts = Annotated[list[Annotated[str, Meta(min_length=1, max_length=1000)]], Meta(max_length=100)]
HeaderMap = Annotated[dict[str, str], Meta(max_length=50)]
Milliseconds = Annotated[int, Meta(ge=0, le=MAX_TIMEOUT_MS)]
Timeout = Annotated[int, Meta(ge=1000, le=MAX_TIMEOUT_MS)]
Concurrency = Annotated[int, Meta(ge=1)]
SitemapUse = Literal["include", "skip", "only"]

_NEEDS_A_MODEL = "it needs a language model"
_OBEYS_ROBOTS = "this server obeys robots.txt, under its own name"
_NO_PROXIES = "it has no proxies of its own"
_NO_SUCH_FEATURE = "it has no such feature"
_MODEL_FORMATS = ("json", "extract", "summary", "question", "query", "highlights", "menu")
_FORMATS = ("markdown", "html", "rawHtml", "links", "images", "screenshot", "product")
_WITHOUT_EFFECT = ("origin", "integration", "auditMetadata", "toolDetail")
_UNSET: tuple[object, ...] = (None, {})
"""n8n sends an empty object for a list that was left empty."""
_REFUSED_IF_SET = {
    "prompt": _NEEDS_A_MODEL,
    "redactPII": _NEEDS_A_MODEL,
    "checkPromptInjection": _NEEDS_A_MODEL,
    "onlyCleanContent": _NEEDS_A_MODEL,
    "ignoreRobotsTxt": _OBEYS_ROBOTS,
    "robotsUserAgent": _OBEYS_ROBOTS,
    "mobile": "it emulates no phone, but `headers` may give a User-Agent",
    "minAge": "it cannot answer from the cache alone",
    "lockdown": "it cannot answer from the cache alone",
    "appendToId": "start another batch",
    "zeroDataRetention": "results are kept for a time, in the cache or on disk",
    "profile": "it keeps no browser between requests",
    "threatProtection": _NO_SUCH_FEATURE,
    "domainTools": _NO_SUCH_FEATURE,
    "useMock": _NO_SUCH_FEATURE,
}


class _Body(Struct, rename="camel", forbid_unknown_fields=True, kw_only=True):
    pass


class Viewport(_Body):
    width: Annotated[int, Meta(ge=1, le=7680)]
    height: Annotated[int, Meta(ge=1, le=4320)]


class _Action(_Body, tag_field="type", tag=lambda name: name[0].lower() + name[1:]):
    pass


class Wait(_Action):
    milliseconds: Milliseconds = 0
    selector: Text | None = None


class Click(_Action):
    selector: Text
    all: bool = False


class Write(_Action):
    text: Text


class Press(_Action):
    key: Text


class Scroll(_Action):
    direction: Literal["up", "down"] = "down"
    selector: Text | None = None


class Screenshot(_Action):
    full_page: bool = False
    quality: Annotated[int, Meta(ge=1, le=100)] | None = None
    viewport: Viewport | None = None


class Scrape(_Action):
    pass


class ExecuteJavascript(_Action):
    script: str


Action = Wait | Click | Write | Press | Scroll | Screenshot | Scrape | ExecuteJavascript


class Location(_Body):
    country: str = ""
    languages: Texts = []

    def __post_init__(self) -> None:
        if self.country:
            raise unsupported("location.country", _NO_PROXIES)


class PdfParser(_Body):
    type: Literal["pdf"]
    mode: Literal["fast", "auto"] = "auto"


class PageOptions(_Body):
    """How each page is fetched, and what is made of it."""

    formats: list[str | dict[str, Any]] = []
    only_main_content: bool = True
    include_tags: Texts = []
    exclude_tags: Texts = []
    headers: HeaderMap = {}
    wait_for: Milliseconds = 0
    timeout: Timeout = 60_000
    actions: Annotated[list[Action], Meta(max_length=50)] = []
    location: Location = field(default_factory=Location)
    skip_tls_verification: bool = False
    max_age: Annotated[int, Meta(ge=0)] = 0
    store_in_cache: bool = True
    parsers: list[Literal["pdf"] | PdfParser] = field(default_factory=lambda: ["pdf"])
    proxy: str = "auto"
    remove_base64_images: bool = field(default=True, name="removeBase64Images")
    block_ads: bool = True
    fast_mode: bool = False

    def __post_init__(self) -> None:
        for name in self.format_names:
            _check_format(name)
        for each in self.formats:
            if isinstance(each, dict) and each["type"] != "screenshot" and len(each) > 1:
                raise unsupported(f"options of the format {each['type']}", "it has none")
        for selector in (*self.include_tags, *self.exclude_tags):
            Element("body").select(selector)
        if self.proxy not in ("auto", "basic"):
            raise unsupported(f"proxy={self.proxy[:40]}", _NO_PROXIES)
        if not self.parsers:
            raise unsupported("empty parsers", "a PDF is always read as text")
        if not self.remove_base64_images:
            raise unsupported("removeBase64Images=false", "Markdown never holds an image's data")
        waits = sum(each.milliseconds for each in self.actions if isinstance(each, Wait))
        if self.wait_for + waits > self.timeout / 2:
            raise bad_request("waitFor and the wait actions may take at most half of timeout")
        self.screenshot()

    @property
    def format_names(self) -> list[str]:
        names = [each if isinstance(each, str) else str(each.get("type")) for each in self.formats]
        return names or ["markdown"]

    def screenshot(self) -> Screenshot | None:
        """Return the screenshot among the formats, if there is one."""
        for each in self.formats:
            if each == "screenshot":
                return Screenshot()
            if isinstance(each, dict) and each.get("type") == "screenshot":
                return msgspec.convert(each, Screenshot)
        return None

    @property
    def has_script(self) -> bool:
        return bool(self.actions or self.screenshot())

    def keywords(self, urls: list[str]) -> dict[str, Any]:
        """Return the keywords of `crawl` that these options come to, for these seeds."""
        headers = dict(self.headers)
        if self.location.languages:
            headers = {"Accept-Language": ", ".join(self.location.languages), **headers}
        keywords: dict[str, Any] = {"extractors": "none", "timeout": self.timeout / 1000}
        if headers:
            keywords["header"] = headers
        if any(map(route_of, urls)):
            keywords["hash_routes"] = True
        if self.skip_tls_verification:
            keywords["insecure"] = True
        if self.wait_for or self.has_script:
            keywords |= {"render_js": True, "render_wait": self.wait_for / 1000}
        return keywords


def _check_format(name: str) -> None:
    if name in _MODEL_FORMATS:
        raise unsupported(f"the format {name}", _NEEDS_A_MODEL)
    if name not in _FORMATS:
        raise unsupported(f"the format {name[:40]}", f"its formats are {', '.join(_FORMATS)}")


class Webhook(_Body):
    url: str
    headers: HeaderMap = {}
    metadata: dict[str, Any] = {}
    events: list[Literal["started", "page", "completed", "failed"]] = []


class ScrapeRequest(PageOptions, kw_only=True):
    url: str


class BatchRequest(PageOptions, kw_only=True):
    urls: Annotated[list[str], Meta(min_length=1, max_length=MAX_PAGES)]
    ignore_invalid_urls: bool = field(default=True, name="ignoreInvalidURLs")
    max_concurrency: Concurrency | None = None
    webhook: str | Webhook | None = None


class CrawlRequest(_Body, kw_only=True):
    url: str
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGES)] = MAX_PAGES
    max_discovery_depth: Annotated[int, Meta(ge=0)] | None = None
    include_paths: Texts = []
    exclude_paths: Texts = []
    regex_on_full_url: bool = field(default=False, name="regexOnFullURL")
    sitemap: SitemapUse = "include"
    crawl_entire_domain: bool = False
    allow_subdomains: bool = False
    allow_external_links: bool = False
    ignore_query_parameters: bool = False
    deduplicate_similar_urls: bool = field(default=True, name="deduplicateSimilarURLs")
    delay: Annotated[float, Meta(ge=0, le=60)] = 0
    max_concurrency: Concurrency | None = None
    webhook: str | Webhook | None = None
    scrape_options: PageOptions = field(default_factory=PageOptions)

    def __post_init__(self) -> None:
        for pattern in (*self.include_paths, *self.exclude_paths):
            try:
                re.compile(pattern)
            except (re.error, OverflowError, RecursionError) as error:
                raise bad_request(f"{pattern!r} is not a regular expression: {error}") from None


class MapRequest(_Body, kw_only=True):
    url: str
    search: Text = ""
    sitemap: SitemapUse = "include"
    include_subdomains: bool = True
    ignore_query_parameters: bool = True
    ignore_cache: bool = False
    limit: Annotated[int, Meta(ge=1, le=MAX_MAP_LINKS)] = 5000
    timeout: Timeout = 30_000
    location: Location = field(default_factory=Location)


B = TypeVar("B", bound=_Body)


def parse(body: bytes, kind: type[B]) -> B:
    """Return a request's body, or raise the ApiError that names what is wrong with it."""
    try:
        given = _screened(msgspec.json.decode(body, type=dict[str, Any]))
        if kind is CrawlRequest:
            _take_n8n_crawl(given)
        if isinstance(given.get("scrapeOptions"), dict):
            given["scrapeOptions"] = _screened(given["scrapeOptions"])
        return msgspec.convert(given, kind)
    except msgspec.ValidationError as error:
        raise bad_request(f"sitewalk cannot take this request: {str(error)[:500]}") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise bad_request(f"the body is not JSON: {error}") from None


def _screened(given: dict[str, Any]) -> dict[str, Any]:
    """Refuse what cannot be honoured, and drop what asks for nothing."""
    for name, why in _REFUSED_IF_SET.items():
        if given.get(name):
            raise unsupported(name, why)
    asked = {
        name: value
        for name, value in given.items()
        if value not in _UNSET and name not in _REFUSED_IF_SET and name not in _WITHOUT_EFFECT
    }
    if "parsePDF" in asked:  # LibreChat's word
        asked.setdefault("parsers", ["pdf"] if asked.pop("parsePDF") else [])
    return asked


def _take_n8n_crawl(given: dict[str, Any]) -> None:
    """n8n sends `formats` beside `scrapeOptions`, and an older word for skipping the sitemap."""
    if given.pop("ignoreSitemap", False):
        given["sitemap"] = "skip"
    if "formats" in given and isinstance(given.get("scrapeOptions"), dict):
        given["scrapeOptions"]["formats"] = given.pop("formats")


def web_url(text: str) -> str:
    """Return the URL that a caller means. Raise UsageError for anything else, such as a path."""
    return parse_seed(text, route=True)
