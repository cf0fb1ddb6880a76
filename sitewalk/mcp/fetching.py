"""Tools that fetch one page."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from msgspec import Meta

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
from sitewalk.mcp.tool import GRACE, BypassBot, ManifestPath, Offset, RenderJs, SaveTo, Tool, Url
from sitewalk.records import Page
from sitewalk.run.crawl import Crawl
from sitewalk.run.spec import make_spec
from sitewalk.store.locations import same_file

if TYPE_CHECKING:
    from sitewalk.consumer.context import Context

_PAGE_SECONDS = 90
_TEXT_BUDGET = 350_000
"""Room for 100,000 characters of any script."""

Headers = Annotated[dict[str, str], Meta(max_length=50, description="sent to this origin only")]
Timeout = Annotated[int, Meta(ge=1000, le=30_000, description="for each request")]
Delay = Annotated[int, Meta(ge=0, le=30_000, description="least gap between requests")]
MaxChars = Annotated[int, Meta(ge=100, le=100_000)]


class FetchPage(Tool):
    """Fetch one URL, and get its main content as Markdown, with its title, author and date; or
    its raw HTML; or, if it is not HTML, its text. saveToFile saves all of it, whatever maxChars."""

    network = True
    budget = _TEXT_BUDGET

    url: Url
    headers: Headers | None = None
    max_body_bytes: Annotated[int, Meta(ge=1, le=MAX_HTML)] = 5 * 1024**2
    timeout_ms: Timeout = 10_000
    max_chars: MaxChars = 3000
    offset: Offset = 0
    raw_html: bool = False
    render_js: RenderJs = False
    bypass_bot: BypassBot = False
    delay_ms: Delay = 0
    proxy: Annotated[str, Meta(max_length=1000, description="an HTTP or SOCKS URL")] | None = None
    preloaded_html: Html | None = None
    preloaded_html_file: Annotated[str, Meta(description="read this, not the URL")] | None = None
    save_to_file: SaveTo | None = None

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
        """A .json file must hold JSON, which the text of a page is not."""
        wraps = (self.save_to_file or "").lower().endswith(".json") and "body" not in whole
        return msgspec.json.encode(whole) if wraps else text.encode()

    def _get(self, call: Call) -> tuple[Page, Document | str]:
        html: str | bytes | None = self.preloaded_html or None  # models send "" for nothing
        if self.preloaded_html_file is not None:
            if html is not None:
                raise UsageError("give preloadedHtml or preloadedHtmlFile, not both")
            source = self.preloaded_html_file
            target = self.save_to_file
            html = call.folder.read(source, MAX_HTML)
            if target and same_file(call.folder.path(source), call.folder.path(target)):
                raise UsageError(f"{target} is the file to read: give saveToFile another name")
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
    """Read a page's main content as Markdown, a piece at a time: from a manifest if one is given,
    and otherwise from the web."""

    network = True
    only_network = False
    budget = _TEXT_BUDGET

    url: Url
    manifest_path: ManifestPath | None = None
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
            page = manifest.store.page(parse_seed(self.url))
            for _ in range(10):
                if page and page.redirect_to:
                    page = manifest.store.page(page.redirect_to)
        if page is None:
            raise UsageError(f"{name} has no page {self.url}: find one with search_manifest")
        if page.markdown is None and page.text is None:
            raise UsageError(
                f"{name} holds no text for {page.url} (status {page.status}): "
                "leave out manifestPath to fetch it"
            )
        return page


def _cut_note(page: Page) -> Json:
    note = "only the start of the page was read: see fetch_page's maxBodyBytes"
    return {"note": note} if page.truncated else {}


def _about(document: Document) -> Json:
    basics = seo(document)
    return {
        "title": basics.title,
        **camel(credits_of(document)),
        "excerpt": basics.description or basics.excerpt,
    }


def _hand_back(ctx: Context) -> None:
    """Runs in the consumer. A binary body gives no text."""
    says_text = (ctx.content_type or "").startswith("text/")
    is_binary = not ctx.is_html and (
        "\0" in ctx.text or (not says_text and "\ufffd" in ctx.text[:16])
    )
    ctx.push_data({"html": ctx.is_html, "text": None if is_binary else ctx.text})


def _fetch(call: Call, url: str, **wanted: Any) -> tuple[Page, Document | str]:
    """The page at the end of any redirects, with its HTML parsed or its other text."""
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
    page = next((each for each in pages if each.ok and each.items), None)
    if page is None:
        problem = crawl.stats.problem or f"no answer within {_PAGE_SECONDS}s"
        if any(each.status in (401, 403, 429, 503) for each in pages):
            problem += "; try headers, bypassBot or renderJs in fetch_page"
        raise CrawlError(problem)
    (item,) = page.items
    if item["text"] is None or (page.size != 0 and not item["text"]):
        raise CrawlError(f"{page.url} is {page.content_type}, which cannot be read as text")
    return page, Document(page.url, item["text"]) if item["html"] else item["text"]
