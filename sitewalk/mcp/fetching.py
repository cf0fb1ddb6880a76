"""Tools that fetch one page."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from msgspec import Meta

from sitewalk.answers import Answer, classify
from sitewalk.config.seeds import parse_seed
from sitewalk.errors import CrawlError, UsageError
from sitewalk.extract.content import main_markdown
from sitewalk.extract.credits import credits_of
from sitewalk.extract.document import Document
from sitewalk.extract.seo import seo
from sitewalk.extract.shell import looks_like_shell
from sitewalk.formats.manifest import Json, camel
from sitewalk.mcp.budget import piece
from sitewalk.mcp.call import Call
from sitewalk.mcp.extracting import MAX_HTML, Html, document_of
from sitewalk.mcp.manifest import open_manifest
from sitewalk.mcp.tool import GRACE, Offset, Tool, Url
from sitewalk.records import Page
from sitewalk.run.crawl import Crawl
from sitewalk.run.spec import make_spec

if TYPE_CHECKING:
    from sitewalk.consumer.context import Context

_PAGE_SECONDS = 90
_TEXT_BUDGET = 350_000
"""Room for 100,000 characters of any script."""

Headers = Annotated[dict[str, str], Meta(max_length=50)]
Timeout = Annotated[int, Meta(ge=1000, le=30_000)]
Delay = Annotated[int, Meta(ge=0, le=30_000)]
MaxChars = Annotated[int, Meta(ge=100, le=100_000)]


class FetchPage(Tool):
    """Fetch a URL's main content as Markdown, or its raw HTML."""

    network = True
    budget = _TEXT_BUDGET

    url: Url
    headers: Headers | None = None
    max_body_bytes: Annotated[int, Meta(ge=1, le=MAX_HTML)] = 5 * 1024**2
    timeout_ms: Timeout = 10_000
    max_chars: MaxChars = 3000
    offset: Offset = 0
    raw_html: bool = False
    render_js: bool = False
    bypass_bot: bool = False
    delay_ms: Delay = 0
    proxy: Annotated[str, Meta(max_length=1000)] | None = None
    preloaded_html: Html | None = None
    preloaded_html_file: str | None = None
    save_to_file: str | None = None

    def seconds(self) -> float:
        return _PAGE_SECONDS + GRACE

    def run(self, call: Call) -> Json:
        call.folder.check_target(self.save_to_file, (".html", ".htm", ".md", ".txt", ".json"))
        page, body = self._get(call)
        result: Json = {"url": page.url, "statusCode": page.status}
        if isinstance(body, str):
            key = "body"
            text = body
            result["contentType"] = page.content_type
        elif self.raw_html:
            key = "html"
            text = body.text
        else:
            key = "content"
            text = main_markdown(body)
            result.update(_about(body))
            if not self.render_js and looks_like_shell(body):
                result["note"] = "the page seems to be built by JavaScript: try renderJs"
        result.update(_cut_note(page))
        if self.save_to_file:
            call.folder.write(self.save_to_file, self._saved({**result, key: text}, text))
            result["savedTo"] = self.save_to_file
        part, more = piece(text, self.offset, self.max_chars)
        return {**result, **more, "truncated": more["truncated"] or page.truncated, key: part}

    def _saved(self, whole: Json, text: str) -> bytes:
        """Return the file's content. A .json file must hold JSON, which a page's text is not."""
        is_json_file = (self.save_to_file or "").lower().endswith(".json")
        if is_json_file and "body" not in whole:
            return msgspec.json.encode(whole)
        return text.encode()

    def _get(self, call: Call) -> tuple[Page, Document | str]:
        html: str | bytes | None = self.preloaded_html or None  # models send "" for nothing
        if self.preloaded_html_file is not None:
            if html is not None:
                raise UsageError("give preloadedHtml or preloadedHtmlFile, not both")
            html = call.folder.read(self.preloaded_html_file, MAX_HTML)
        if html is not None:
            document = document_of(self.url, html)
            return Page(url=document.url, status=200), document
        return _fetch(
            call,
            self.url,
            header=self.headers,
            max_body=self.max_body_bytes,
            timeout=self.timeout_ms / 1000,
            delay=self.delay_ms / 1000 or None,
            render_js=self.render_js,
            bypass_bot=self.bypass_bot,
            proxy=self.proxy,
        )


class ReadPage(Tool):
    """Read a page's Markdown in pieces, from a manifest or the web."""

    network = True
    only_network = False
    budget = _TEXT_BUDGET

    url: Url
    manifest_path: str | None = None
    offset: Offset = 0
    max_chars: MaxChars = 10_000

    def seconds(self) -> float:
        return _PAGE_SECONDS + GRACE

    def run(self, call: Call) -> Json:
        if self.manifest_path is None:
            page, body = _fetch(call, self.url)
            text = body if isinstance(body, str) else main_markdown(body)
        else:
            page = self._stored(call, self.manifest_path)
            text = page.markdown or page.text or ""
        part, more = piece(text, self.offset, self.max_chars)
        return {
            "url": page.url,
            "title": page.title or "",
            **more,
            **_cut_note(page),
            "content": part,
        }

    def _stored(self, call: Call, name: str) -> Page:
        with open_manifest(call.folder, name) as manifest:
            chain = manifest.store.chain(parse_seed(self.url))
            page = manifest.store.page(chain.end_url)
        if page is None:
            raise UsageError(f"{name} has no page {self.url}: find one with search_manifest")
        if page.markdown is None and page.text is None:
            raise UsageError(
                f"{name} holds no text for {page.url} (status {page.status}): "
                "leave out manifestPath to fetch it"
            )
        return page


def _cut_note(page: Page) -> Json:
    if not page.truncated:
        return {}
    return {"note": "only the start of the page was read: see fetch_page's maxBodyBytes"}


def _about(document: Document) -> Json:
    basics = seo(document)
    return {
        "title": basics.title,
        **camel(credits_of(document)),
        "excerpt": basics.description or basics.excerpt,
    }


def _hand_back(ctx: Context) -> None:
    """Send the body's text from the consumer, or None for a binary body."""
    ctx.push_data({"html": ctx.is_html, "text": None if _is_binary(ctx) else ctx.text})


def _is_binary(ctx: Context) -> bool:
    if ctx.is_html:
        return False
    if "\0" in ctx.text:
        return True
    says_text = (ctx.content_type or "").startswith("text/")
    return not says_text and "\ufffd" in ctx.text[:16]


def _fetch(call: Call, url: str, **wanted: Any) -> tuple[Page, Document | str]:
    """Fetch the page at the end of any redirects, with its HTML parsed or its other text."""
    options = call.options(
        handler=_hand_back,
        single_depth=True,
        scope="all",
        keep_params=True,
        max_time=_PAGE_SECONDS,
        **wanted,
    )
    crawl = call.watch(Crawl(make_spec(url, options)))
    pages = list(crawl)
    crawl.close()
    answered = (each for each in pages if classify(each) in (Answer.CONTENT, Answer.SHELL))
    page = next((each for each in answered if each.items), None)
    if page is None:
        problem = crawl.stats.problem or f"no answer within {_PAGE_SECONDS}s"
        if any(map(_may_open_to_a_browser, pages)):
            problem += "; try headers, bypassBot or renderJs in fetch_page"
        raise CrawlError(problem)
    (item,) = page.items
    if item["text"] is None or (page.size != 0 and not item["text"]):
        raise CrawlError(f"{page.url} is {page.content_type}, which cannot be read as text")
    if item["html"]:
        return page, Document(page.url, item["text"])
    return page, item["text"]


def _may_open_to_a_browser(page: Page) -> bool:
    """Say whether the answer is one that sites give to keep crawlers out."""
    answer = classify(page)
    return answer.is_refusal or answer.is_temporary
