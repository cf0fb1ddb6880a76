"""A page's headline, who wrote it, when, and for which site, where the page says so."""

from __future__ import annotations

import re
from collections.abc import Iterator
from html import escape, unescape
from itertools import islice
from typing import TYPE_CHECKING, Any

from turbohtml.extract import DateExtraction, dates

from sitewalk.extract.lines import text_of
from sitewalk.extract.schema import json_ld, meta_tags

if TYPE_CHECKING:
    from turbohtml import Element

    from sitewalk.extract.document import Document

_MAX_TEXT = 200
_SEPARATOR = re.compile(r" +(?:[-|–—·•»]|::) +")
_AUTHOR_TAGS = (
    *("author", "article:author", "dc.creator", "dcterms.creator", "citation_author"),
    *("parsely-author", "sailthru.author", "byl"),
)
_AUTHORS = (
    "[itemprop~=author] [itemprop~=name], a[rel~=author]",
    "[class*=author-name i], [class*=author__name i], "
    "[class*=authorname i], [class*=author_name i]",
    "[itemprop~=author], [class*=byline i] a, .author a, .username",
    "a[href*='/author/'], a[href*='/authors/']",
    "[class*=byline i], [class*=author i], [id*=author i], [class*=autor i]",
)
_ASIDE = "nav, aside, #comments, .comments, .comment-list, .commentlist, [class*=related]:not(body)"
_BY = re.compile(r"(?i)^(?:(?:\w+ ){0,3}by\b|von\b|par\b|por\b|auth?ors?\b|written\b)[: ]*")
_AFTER_NAME = re.compile(
    r"(?i) +(?:[-|–—·•/]|on|in|am|updated|published|posted|last)(?: |:|$).*| \d.*"
)
_NO_NAME = re.compile(
    r"(?i)https?:|www\.|@.*\.|^(?:admin|about|view|more|read|all|the author)\b|^\W*$|^\d+$"
)
_DATE_TAGS = (
    *("article:published_time", "og:published_time", "og:article:published_time", "datepublished"),
    *("date", "dc.date", "dc.date.issued", "dcterms.issued", "dcterms.created", "dcterms.date"),
    *("citation_publication_date", "citation_date", "parsely-pub-date", "sailthru.date"),
    *("pubdate", "publishdate", "publish-date", "publish_date", "published_time"),
)
_DATES = (
    "[itemprop~=datePublished]",
    "article time[datetime]",
    "time",
    "[class*=publish i], [class*=date i], [id*=date i], [class*=datum i]",
    "[class*=byline i], [class*=meta i], [class*=author i], [class*=posted i], [class*=time i]",
)
_ISO = re.compile(r"(?:19|20)\d\d-[01]\d-[0-3]\d")
_YEAR = re.compile(r"(?:19|20)\d\d")
_DATE_IN_URL = re.compile(r"/((?:19|20)\d\d)[/-]([01]\d)[/-]([0-3]\d)\b")
_FIRST_PUBLISHED = DateExtraction(original=True)


def credits_of(document: Document) -> dict[str, str | None]:
    sources = _Sources(document)
    found = {
        "headline": sources.headlines(),
        "byline": filter(None, map(_person, sources.authors())),
        "published_time": filter(None, map(_date, sources.dates())),
        "site_name": sources.sites(),
    }
    return {name: next((t[:_MAX_TEXT] for t in texts if t), None) for name, texts in found.items()}


class _Sources:
    """What a page says of itself. Each method gives candidates, the most trusted first."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._tags = meta_tags(document)
        blocks, _ = json_ld(document)
        self._things = list(_things([block.raw for block in blocks]))
        self._by_id = {str(thing.get("@id")): thing for thing in self._things if "name" in thing}

    def _said(self, key: str) -> Iterator[str]:
        return (self._name(thing[key]) for thing in self._things if key in thing)

    def _name(self, value: Any) -> str:
        if isinstance(value, list):
            return ", ".join(dict.fromkeys(filter(None, map(self._name, value))))
        if isinstance(value, dict):
            is_reference = "@id" in value and "name" not in value
            if is_reference:
                value = self._by_id.get(str(value["@id"]), {})
            value = value.get("name")
        return " ".join(unescape(value).split()) if isinstance(value, str) else ""

    def _shown(self, selectors: tuple[str, ...]) -> Iterator[Element]:
        for selector in selectors:
            for element in self._document.doc.select(selector)[:12]:
                if len(element) < 20 and len(element.text) < 1000 and not element.closest(_ASIDE):
                    yield element

    def headlines(self) -> Iterator[str]:
        """Yield first an `h1` that the page's titles confirm, since a logo may be an `h1` too."""
        tags = self._tags
        doc = self._document.doc
        said = [tags.get("og:title", ""), *self._said("headline"), tags.get("twitter:title", "")]
        titles = [title for title in (*said, self._document.title) if title]
        sites = {_key(name) for name in self.sites()}
        found = (text_of(each) for each in islice(doc.iter_elements("h1"), 8))
        h1s = [text for text in found if _key(text) and _key(text) not in sites and len(text) < 300]
        longest = [max(_SEPARATOR.split(title), key=len) for title in titles]
        yield from (h1 for h1 in h1s if any(_overlap(h1, title) > 0.6 for title in longest))
        if len(h1s) == 1 and " " in h1s[0] and not self._is_logo():
            yield h1s[0]
        yield from (h1 for h1 in h1s if any(_key(title).startswith(_key(h1)) for title in titles))
        for title in titles:
            parts = _SEPARATOR.split(title)
            if len(parts) > 1 and (_key(parts[-1]) in sites or len(parts[-1]) < len(title) / 2):
                yield title[: list(_SEPARATOR.finditer(title))[-1].start()]
            elif len(parts) > 1 and _key(parts[0]) in sites:
                yield _SEPARATOR.split(title, maxsplit=1)[1]
            yield title
        yield from h1s

    def _is_logo(self) -> bool:
        logo = (
            "h1:is([class*=logo], [class*=site-], [id*=logo]), h1 > a[href='/'], h1 > a[rel=home]"
        )
        return self._document.doc.select_one(logo) is not None

    def authors(self) -> Iterator[str]:
        """Yield the authors' names. One that is only the site's name comes last."""
        said = [*self._said("author"), *(self._tags.get(name, "") for name in _AUTHOR_TAGS)]
        sites = {_key(name) for name in self.sites()}
        yield from (name for name in said if _key(name) not in sites)
        for element in self._shown(_AUTHORS):
            if len(text := element.attr("content") or text_of(element)) < 100:
                name = _AFTER_NAME.sub("", _BY.sub("", text))
                yield name if len(name.split()) < 8 else ""
        yield from said

    def dates(self) -> Iterator[str]:
        yield from (self._tags.get(name, "") for name in _DATE_TAGS[:1])
        yield from self._said("datePublished")
        yield from (self._tags.get(name, "") for name in _DATE_TAGS[1:])
        yield from self._said("dateCreated")
        if in_url := _DATE_IN_URL.search(self._document.url):
            yield "-".join(in_url.groups())
        for element in self._shown(_DATES):
            yield element.attr("datetime") or element.attr("content") or element.attr("title") or ""
            if len(text := " ".join(element.stripped_strings)) < 150:
                yield text
        if h1 := self._document.doc.select_one("h1"):
            texts = (node.text.strip() for node in islice(h1.following, 150) if not len(node))
            yield from (text for text in texts if len(text) < 60)

    def sites(self) -> Iterator[str]:
        yield from filter(None, map(self._tags.get, ("og:site_name", "application-name")))
        yield from self._said("publisher")


def _things(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        for inner in value:
            yield from _things(inner)
    elif isinstance(value, dict):
        yield value
        yield from _things([value.get("@graph"), value.get("mainEntity")])


def _key(text: str) -> str:
    return re.sub(r"\W+", "", text.casefold())


def _overlap(one: str, other: str) -> float:
    first = set(re.findall(r"\w+", one.casefold()))
    second = set(re.findall(r"\w+", other.casefold()))
    return len(first & second) / max(len(first), len(second), 1)


def _person(text: str) -> str | None:
    name = _BY.sub("", text[:1000]).strip(" ,;:|")
    return None if _NO_NAME.search(name) else name


def _date(text: str) -> str | None:
    """Return a date in ISO 8601: as the page has it, or else the day alone."""
    if _ISO.match(text):
        return text
    if not _YEAR.search(text[:200]):
        return None
    found = dates(f"<time>{escape(text[:200])}</time>", _FIRST_PUBLISHED)
    return found.date if found else None
