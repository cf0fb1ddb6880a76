"""A page's main content, as text and as Markdown."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from turbohtml import Node

    from sitewalk.extract.document import Document


def _main(document: Document) -> Node:
    doc = document.doc
    return doc.select_one("main, [role=main]") or doc.select_one("body") or doc


def body_text(document: Document) -> str:
    return (document.doc.select_one("body") or document.doc).to_text()


def page_text(document: Document) -> str:
    return main_text(document)


def main_text(document: Document) -> str:
    return _main(document).to_text()


def main_markdown(document: Document) -> str:
    return _main(document).to_markdown()


def content(document: Document) -> dict[str, str]:
    return {"text": main_text(document), "markdown": main_markdown(document)}
