"""A text file as HTML. It has no links: an address in plain text is only text."""

from __future__ import annotations

import re
from html import escape

import turbohtml

from sitewalk.errors import Unread
from sitewalk.extract.document import Document
from sitewalk.standards.charsets import declared_charset, decode

_PARAGRAPHS = re.compile(r"\n(?:[ \t]*\n)+")
_LAID_OUT = re.compile(r"^[ \t]|\S(?:\t|   )", re.M)
_CONTROLS = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f]")


def read(document: Document) -> Document:
    text = re.sub("\r\n?|\f", "\n", _decoded(document))
    if "\0" in text[:1024]:
        raise Unread("damaged", "it is labelled as text, but is binary")
    parts = ["<main>"]
    for paragraph in _PARAGRAPHS.split(_CONTROLS.sub("", text).strip("\n")):
        if not _LAID_OUT.search(paragraph):
            parts.append("<p>" + escape(paragraph).replace("\n", "<br>") + "</p>")
        elif parts[-1] == "</pre>":
            parts[-1:] = ["\n\n", escape(paragraph), "</pre>"]
        else:
            parts += ["<pre>", escape(paragraph), "</pre>"]
    page = Document(document.url, "".join(parts), document.status, document.headers)
    page.content_type = "text/html"
    return page


def _decoded(document: Document) -> str:
    """Decode the body. With no charset given, use the HTML parser's guess, as a browser does."""
    body = document.body
    charset = declared_charset(document.headers.get("content-type"))
    if charset is None and "\ufffd" in decode(body, "utf-8")[:-1]:
        charset = turbohtml.parse(body[:65536].replace(b"<", b" "), detect_encoding=True).encoding
    return decode(body, charset or "utf-8")
