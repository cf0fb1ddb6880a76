"""A page in the API's formats."""

from __future__ import annotations

import copy
from typing import Any

from turbohtml import Element

from sitewalk.extract.content import main_content
from sitewalk.extract.document import Document
from sitewalk.extract.images import images
from sitewalk.extract.markdown import to_markdown
from sitewalk.extract.mending import mended
from sitewalk.extract.product import product
from sitewalk.extract.schema import meta_tags
from sitewalk.web.api.params import PageOptions

_METADATA = {
    "description": "description",
    "keywords": "keywords",
    "robots": "robots",
    "og:title": "ogTitle",
    "og:description": "ogDescription",
    "og:url": "ogUrl",
    "og:image": "ogImage",
    "og:locale": "ogLocale",
    "og:site_name": "ogSiteName",
    "article:published_time": "publishedTime",
    "article:modified_time": "modifiedTime",
    "article:section": "articleSection",
    "article:tag": "articleTag",
}
ADS = """.adsbygoogle, [id^=div-gpt-ad], [id^=google_ads_], [id^=taboola-], .OUTBRAIN, #carbonads,
    [data-ad-slot], [data-ad-unit], amp-ad, #onetrust-consent-sdk, #CybotCookiebotDialog,
    #didomi-host, #usercentrics-root, #qc-cmp2-container, [id^=sp_message_container], .cc-window,
    .cky-consent-container, #cookie-law-info-bar, #cmplz-cookiebanner-container, .fc-consent-root"""
"""What `blockAds` takes out: the slots and cookie banners of the common vendors, by their names."""


def formats_of(page: Document, options: PageOptions) -> dict[str, Any]:
    """Return the wanted formats that come from a page's HTML."""
    wanted = options.format_names
    fields: dict[str, Any] = {}
    if "html" in wanted or "markdown" in wanted:
        content = _content(page, options)
        if "html" in wanted:
            fields["html"] = _with_absolute_links(content, page.base_url)
        if "markdown" in wanted:
            fields["markdown"], _ = to_markdown(content, page.resolver)
    if "rawHtml" in wanted:
        fields["rawHtml"] = page.text
    if "links" in wanted:
        fields["links"] = list(dict.fromkeys(link.url for link in page.links))
    if "images" in wanted:
        sources = (image.src for image in images(page).images)
        fields["images"] = list(dict.fromkeys(src for src in sources if src.startswith("http")))
    if "product" in wanted and (found := product(page)):
        fields["product"] = _product_profile(found, page.url)
    return fields


def metadata_of(page: Document) -> dict[str, str]:
    tags = meta_tags(page)
    metadata = {name: tags[tag] for tag, name in _METADATA.items() if tag in tags}
    if page.title:
        metadata["title"] = page.title
    if root := page.doc.select_one("html[lang]"):
        metadata["language"] = root.attr("lang") or ""
    icon = page.doc.select_one('link[rel~="icon" i][href]')
    if icon is not None and (url := page.resolver(icon.attr("href") or "")):
        metadata["favicon"] = url
    return metadata


def _content(page: Document, options: PageOptions) -> Element:
    """Return a copy of the part of the page that was asked for."""
    unwanted = list(options.exclude_tags)
    if options.block_ads and page.doc.select_one(ADS) is not None:
        unwanted.append(ADS)
    if unwanted:
        page = _without(page, ", ".join(unwanted))
    if options.only_main_content and not options.include_tags:
        return copy.copy(main_content(page).root)
    body = page.doc.select_one("body")
    if body is None:
        return Element("body")
    if options.include_tags:
        return mended(_only(body, ", ".join(options.include_tags)))
    return mended(body)


def _without(page: Document, selector: str) -> Document:
    """Return the page parsed again, since its own tree is shared, less what matches."""
    pruned = Document(page.url, page.body, page.status, page.headers)
    pruned.content_by = page.content_by
    if (body := pruned.doc.select_one("body")) is not None:
        body.remove(selector)
    return pruned


def _only(body: Element, selector: str) -> Element:
    """Return a body of the outermost elements that match, each a block of its own."""
    if body.closest(selector) is not None:
        return body
    kept = Element("body")
    for element in body.select(selector):
        if isinstance(element.parent, Element) and element.parent.closest(selector) is None:
            block = Element("div")
            block.append(copy.copy(element))
            kept.append(block)
    return kept


def _with_absolute_links(content: Element, base_url: str) -> str:
    root = copy.copy(content)
    root.resolve_links(base_url)
    return root.html


def _product_profile(found: dict[str, Any], url: str) -> dict[str, Any]:
    """The API's variants must say whether they are in stock, so unknown stock is marked as such."""
    stock = found["availability"]
    variant: dict[str, Any] = {
        "availability": {"inStock": stock == "InStock", "text": stock or "Unknown"}
    }
    if found["sku"]:
        variant["sku"] = found["sku"]
    if found["price"] is not None:
        variant["price"] = {"amount": found["price"], "currency": found["currency"]}
    return {"title": found["name"] or "", "url": url, "variants": [variant]}
