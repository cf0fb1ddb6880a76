"""Sitemaps: XML, indexes, plain text, RSS and Atom, gzipped or not, read a piece at a time."""

from __future__ import annotations

import codecs
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal

from msgspec import Struct

from sitewalk.standards.urls import resolve_url

# A forgiving scanner for XML that arrives in pieces.
#
# Real sitemaps have bare ampersands, unclosed elements and missing ends, at which a conforming
# parser must stop. This one goes on, reads no DTD and expands only the five built-in entities.


Token = tuple[Literal["open", "close", "text"], str, str]
"""For an element, its name and attributes; for text, nothing and the text."""

_MAX_TAG = 64 * 1024
_TAG = re.compile(r"<(/?)([^\s<>/]++)([^<>]*+)>")
_SPANS = (("<![CDATA[", "]]>"), ("<!--", "-->"))
_ENTITY = re.compile(r"&(?:(amp|lt|gt|quot|apos)|#([0-9]{1,7})|#[xX]([0-9a-fA-F]{1,6}));")
_NAMED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}


def scan(chunks: Iterable[str]) -> Iterator[Token]:
    """Yield tokens in order. Text may come in several tokens, and is as `unescape` expects it."""
    buffer = ""
    for chunk in chunks:
        buffer += chunk
        at = 0
        while (start := buffer.find("<", at)) >= 0:
            if start > at:
                yield "text", "", buffer[at:start]
            end, tokens = _markup(buffer, start)
            yield from tokens
            at = end
            if end == start:
                break
        else:
            yield "text", "", buffer[at:]
            at = len(buffer)
        buffer = buffer[at:]


def _markup(buffer: str, start: int) -> tuple[int, tuple[Token, ...]]:
    """Return the end and the tokens of what begins at a `<`, or `start` if more input is needed."""
    if buffer.startswith("<!", start):
        for opening, closing in _SPANS:
            if buffer.startswith(opening, start):
                end = buffer.find(closing, start + len(opening))
                if end < 0:
                    return start, ()
                text = buffer[start + len(opening) : end] if closing == "]]>" else ""
                return end + len(closing), (("text", "", text.replace("&", "&amp;")),)
    match = _TAG.match(buffer, start)
    if match is None:
        unfinished = len(buffer) - start < _MAX_TAG and buffer.find("<", start + 1) < 0
        return start if unfinished else start + 1, ()
    slash, name, attributes = match.groups()
    if name[0] in "!?":
        return match.end(), ()
    name = name.lower()
    if slash:
        return match.end(), (("close", name, ""),)
    if attributes.endswith("/"):
        return match.end(), (("open", name, attributes), ("close", name, ""))
    return match.end(), (("open", name, attributes),)


def unescape(text: str) -> str:
    return _ENTITY.sub(_character, text) if "&" in text else text


def _character(match: re.Match[str]) -> str:
    if match[1]:
        return _NAMED[match[1]]
    code = int(match[2]) if match[2] else int(match[3], 16)
    return chr(code) if 0 < code < 0xD800 or 0xDFFF < code <= 0x10FFFF else "\ufffd"


def attribute(attributes: str, name: str) -> str | None:
    """Return an attribute's value, still escaped."""
    match = re.search(rf"""\s{name}\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""", attributes)
    return (match[1] or match[2] or "") if match else None


MAX_SITEMAP_BYTES = 50 * 1024 * 1024
MAX_SITEMAP_URLS = 200_000
"""Four times what the protocol allows in one file."""

_CHUNK = 1 << 20
_MAX_FIELD = 16 * 1024
_MAX_ALTERNATES = 128 * 1024
"""Characters, for one entry."""
_ENCODING = re.compile(rb"""\s*<\?xml[^>]{0,100}encoding=["']([\w-]+)""")
# Each root element: the format, and the element that holds one entry.
_ROOTS = {
    "urlset": ("urlset", "url"),
    "sitemapindex": ("index", "sitemap"),
    "rss": ("feed", "item"),
    "rdf": ("feed", "item"),
    "feed": ("feed", "entry"),
}
_FIELDS = {
    **dict.fromkeys(("loc", "link"), "url"),
    **dict.fromkeys(("lastmod", "updated", "pubdate"), "lastmod"),
    **{name: name for name in ("guid", "changefreq", "priority")},
}


class SitemapEntry(Struct, array_like=True, frozen=True, gc=False):
    url: str
    lastmod: str | None = None
    changefreq: str | None = None
    priority: str | None = None


class Translations(Struct, array_like=True, frozen=True, gc=False):
    """A set of hreflang annotations. A sitemap repeats it for each translation."""

    listed: list[str]
    """The URLs of the entries that have this set."""
    codes: tuple[str, ...]
    urls: tuple[str, ...]
    """One for each of `codes`. One that is no whole URL is as it was written."""


class Sitemap(Struct):
    """What one sitemap lists."""

    entries: list[SitemapEntry] = []
    format: str | None = None
    """`urlset`, `index`, `feed` or `text`; None when the body is no sitemap."""
    truncated: bool = False
    """It is past a limit, or its gzip is broken. The entries before that point are here."""
    translations: list[Translations] = []

    @property
    def urls(self) -> list[str]:
        return [entry.url for entry in self.entries]

    @property
    def is_index(self) -> bool:
        """Its URLs are further sitemaps."""
        return self.format == "index"


def parse_sitemap(body: bytes | str, url: str) -> Sitemap:
    """Read a sitemap that was fetched from `url`. Broken input gives what came before the break."""
    sitemap = Sitemap()
    if isinstance(body, str):
        body = codecs.BOM_UTF8 + body.removeprefix("\ufeff").encode("utf-8", "replace")
    chunks = _decoded(_inflated(body, sitemap))
    first = next((chunk for chunk in chunks if chunk.strip()), "")
    chunks = chain([first], chunks)
    markup = first.lstrip().startswith("<") or "<urlset" in first or "<sitemapindex" in first
    listed_by_links: dict[str, list[str]] = {}
    for fields in _xml(scan(chunks), sitemap) if markup else _lines(chunks, sitemap):
        guid = fields.get("guid", "")
        href = fields.get("url") or (guid if guid.startswith(("http://", "https://")) else "")
        base: str | None = url
        for step in filter(None, fields.get("bases", "").split("\0")):
            base = resolve_url(base, step)
        resolved = resolve_url(base, href) if href else None
        if resolved is None:
            continue
        if len(sitemap.entries) == MAX_SITEMAP_URLS:
            sitemap.truncated = True
            break
        about = (
            fields.get(name, "")[:64] or None for name in ("lastmod", "changefreq", "priority")
        )
        sitemap.entries.append(SitemapEntry(resolved, *about))
        if links := fields.get("alternates"):
            listed_by_links.setdefault(links, []).append(resolved)
    sitemap.translations = [_translations(*each) for each in listed_by_links.items()]
    if sitemap.format is None:
        sitemap.entries.clear()
    return sitemap


def _translations(links: str, listed: list[str]) -> Translations:
    pairs = sorted(line.partition("\0")[::2] for line in links.split("\n")[:-1])
    urls = tuple(resolve_url(None, href) or href for _, href in pairs)
    return Translations(listed, tuple(code for code, _ in pairs), urls)


def _alternate(attributes: str) -> str:
    """Return the code and the href of an `xhtml:link` as a line, if it is an hreflang."""
    code = attribute(attributes, "hreflang")
    href = attribute(attributes, "href")
    if code is None or not href or (attribute(attributes, "rel") or "").lower() != "alternate":
        return ""
    return "\0".join(re.sub("[\0\n]", "", _field(text)) for text in (code, href)) + "\n"


def _inflated(body: bytes, sitemap: Sitemap) -> Iterator[bytes]:
    left = MAX_SITEMAP_BYTES
    for chunk in _gunzip(body, sitemap) if body.startswith(b"\x1f\x8b") else _slices(body):
        yield chunk[:left]
        left -= len(chunk)
        if left < 0:
            sitemap.truncated = True
            return


def _slices(body: bytes) -> Iterator[bytes]:
    return (body[at : at + _CHUNK] for at in range(0, len(body), _CHUNK))


def _gunzip(body: bytes, sitemap: Sitemap) -> Iterator[bytes]:
    import gzip
    import io

    try:
        with gzip.GzipFile(fileobj=io.BytesIO(body)) as stream:
            while chunk := stream.read1(_CHUNK):
                yield chunk
    except (OSError, EOFError, zlib.error):
        sitemap.truncated = True


def _decoded(chunks: Iterator[bytes]) -> Iterator[str]:
    first = next(chunks, b"")
    decoder = codecs.getincrementaldecoder(_encoding_of(first))("replace")
    for chunk in chain([first], chunks):
        yield decoder.decode(chunk)


def _encoding_of(start: bytes) -> str:
    """Return the encoding that a BOM or an XML declaration names, or else UTF-8."""
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "utf-16"
    declared = _ENCODING.match(start)
    if declared is None:
        return "utf-8-sig"
    label = declared[1].decode()
    try:  # a declaration that reads as ASCII cannot be right about UTF-16
        reads_ascii = b"<a/>".decode(label) == "<a/>"
        replaces_bad_bytes = bool(b"\xe9".decode(label, "replace"))
    except (LookupError, ValueError):
        return "utf-8-sig"
    return label if reads_ascii and replaces_bad_bytes else "utf-8-sig"


def _lines(chunks: Iterable[str], sitemap: Sitemap) -> Iterator[dict[str, str]]:
    """Yield the URLs of a text file, which is a sitemap only if half its lines are URLs."""
    rest = ""
    urls = 0
    others = 0
    for chunk in chain(chunks, "\n"):
        *lines, rest = (rest + chunk).replace("\r", "\n").split("\n")
        rest = rest[:_MAX_FIELD]
        for line in map(str.strip, lines):
            if line[:8].lower().startswith(("http://", "https://")) and len(line) < _MAX_FIELD:
                if sitemap.truncated and chunk == "\n":
                    return  # half a URL
                urls += 1
                sitemap.format = "text"
                yield {"url": line}
            elif line and not line.startswith("#"):
                others += 1
    if others > urls:
        sitemap.format = None


def _xml(tokens: Iterator[Token], sitemap: Sitemap) -> Iterator[dict[str, str]]:
    for kind, name, attributes in tokens:
        prefix, colon, root = name.rpartition(":")
        if kind == "open" and root in _ROOTS:
            sitemap.format, holder = _ROOTS[root]
            prefix = "" if root == "rdf" else prefix + colon
            return _entries(tokens, prefix, holder, _base_in(attributes))
        if kind == "open" and root in ("html", "svg"):
            break
    return iter(())


def _base_in(attributes: str) -> str:
    """Return an element's `xml:base`, ended so that those of nested elements can be joined."""
    if "xml:base" not in attributes:
        return ""
    return _field(attribute(attributes, "xml:base") or "") + "\0"


def _entries(
    tokens: Iterator[Token], prefix: str, holder: str, root_base: str
) -> Iterator[dict[str, str]]:
    """Yield each entry's fields. Only tags with the root's prefix count, so not `image:loc`."""
    fields_by_tag = {prefix + tag: field for tag, field in _FIELDS.items()}
    if holder in ("url", "sitemap"):
        del fields_by_tag[prefix + "link"]
    holder = prefix + holder
    entry: dict[str, str] | None = None
    reading = ""
    text = ""
    nested = ""
    entry_base = root_base
    for kind, name, value in tokens:
        if kind == "text":
            if len(text) < _MAX_FIELD:
                text += value
        elif nested:
            if kind == "close" and name == nested:
                nested = ""
        elif kind == "close" and name == reading and entry is not None:
            entry.setdefault(fields_by_tag[name], _field(text))
            reading = ""
        elif name == holder and not (reading and (kind == "open" or text.strip())):
            if entry is not None:  # an entry with no child may hold its URL as bare text
                bare = _field(text)
                yield entry or {"url": bare if bare.startswith("http") else ""}
            entry = {} if kind == "open" else None
            entry_base = root_base + _base_in(value)
            reading = ""
            text = ""
        elif kind == "open" and entry is not None:
            field = fields_by_tag.get(name)
            if field == "url" and "url" not in entry:
                entry["bases"] = entry_base + _base_in(value)
            if name in ("source", "image", "video"):  # these hold a `link` or `loc` of their own
                nested = name
            elif field is None and name.rpartition(":")[2] == "link":
                if len(links := entry.get("alternates", "")) < _MAX_ALTERNATES:
                    entry["alternates"] = links + _alternate(value)
            elif field == "url" and (href := attribute(value, "href")) is not None:
                if attribute(value, "rel") in (None, "alternate"):
                    entry.setdefault("url", _field(href))
            elif field:
                if name == prefix + "loc" and "url" in entry:  # the last entry was never closed
                    yield entry
                    entry = {}
                reading = name
                text = ""
    if entry is None:
        return
    if reading == prefix + "loc":  # the file ends inside it
        entry.setdefault("url", _field(text))
    yield entry


def _field(text: str) -> str:
    return unescape(text).strip() if len(text) < _MAX_FIELD else ""
