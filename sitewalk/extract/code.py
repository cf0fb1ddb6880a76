"""Code blocks without what highlighters add: each becomes its text and its language."""

from __future__ import annotations

import re
from itertools import islice

from turbohtml import Element, Node, Text

_NUMBERS = (
    ".linenos, .lineno, .linenodiv, .gutter, .rouge-gutter, .line-numbers-rows, .lnt, .ln, "
    ".line-number, .linenumber, .hljs-ln-numbers, .blob-num, .crayon-nums, [class*=LineNumber]"
)
_LINES = "div, p, li, tr, .line, .code-line, .token-line, .cl, .ec-line, [data-line]"
_BUTTONS = "button, clipboard-copy, [role=button], .copybtn, .copy-button, .copy"
_NAME = r"([\w+#-]{1,30})"
_PREFIX = "(?:language-|lang-|highlight-(?:source-)?|brush: ?|sourceCode )"
_CLASS = re.compile(rf"(?:^|\s){_PREFIX}{_NAME}(?![^\s;])")
_NO_LANGUAGE = ("default", "none", "text", "plaintext", "plain", "txt")
_LABELS = frozenset(
    """bash c c# c++ console cpp csharp css diff dockerfile go graphql html http ini java javascript
    js json jsx kotlin lua perl php powershell py python r ruby rust scala scss sh shell sql swift
    toml ts tsx typescript xml yaml yml zsh""".split()  # noqa: SIM905
)
_COPY = re.compile(r"(?i)copy(?: code| to clipboard)?|copied!?")
_MAX_TOOLBAR = 80


def mend_code(root: Element) -> None:
    blocks = list(root.iter_elements("pre"))
    if not blocks:
        return
    for table in root.select("table:has(> * > tr > td + td pre)"):
        cells = list(islice(table.iter_elements("td"), 3))
        if len(cells) == 2 and _is_gutter(cells[0].text):
            titles = [Element("p", None, list(title)) for title in table.select("th, caption")]
            named = {"class": table.attr("class") or ""}
            table.replace_with(Element("div", named, [*titles, *cells[1]]))
    inner: set[Element] = set()
    for block in list(root.iter_elements("pre")):
        if block not in inner:
            inner.update(block.iter_elements("pre"))
            _mend(block)


def _is_gutter(text: str) -> bool:
    return "".join(text.split()).isdigit() or not text.strip()


def _mend(block: Element) -> None:
    language = _declared(block)
    language = _clear_toolbar(block, language)
    if next(block.iter_elements(("span", "div", "br", "button", "p", "li", "table", "a")), None):
        for element in block.select(_NUMBERS):
            if _is_gutter(element.text):
                element.extract()
        block.remove("button, clipboard-copy")
        text = _text(block)
    else:
        text = block.text
    block.clear()
    named = {}
    if language and language not in _NO_LANGUAGE:
        named["class"] = f"language-{language}"
    block.append(Element("code", named, [Text(text.replace("\xa0", " "))]))


def _text(block: Element) -> str:
    """Return a block's text, with line breaks where an element for each line stood for them."""
    for line_break in list(block.iter_elements("br")):
        line_break.replace_with(Text("\n"))
    for line in reversed(block.select(_LINES)):
        following = line.next_sibling
        is_ended = type(following) is Text and "\n" in following.data
        if not (is_ended or line.text.endswith("\n")):
            line.append(Text("\n"))
        before = line.previous_sibling
        if line.tag == "span" or before is None or _is_line(before):
            continue
        text_before = before.text
        if text_before and not text_before.endswith("\n"):
            line.insert_before(Text("\n"))
    return block.text


def _is_line(node: Node) -> bool:
    return isinstance(node, Element) and node.matches(_LINES)


def _declared(block: Element) -> str | None:
    """Return the language that is named on the block, or on what is just in or around it."""
    for holder in (block.select_one("code"), block, *islice(block.ancestors, 4)):
        if isinstance(holder, Element):
            said = holder.attr("data-language") or holder.attr("data-lang") or ""
            named = _CLASS.search(f"{holder.attr('class') or ''} lang-{said}")
            if named and len(list(islice(holder.iter_elements("pre"), 2))) < 2:
                return named[1]
    return None


def _clear_toolbar(block: Element, language: str | None) -> str | None:
    """Take buttons and a language's label out of the block's wrappers. Return the language."""
    inside: Node = block
    for wrapper in islice(block.ancestors, 3):
        if not isinstance(wrapper, Element):
            break
        if wrapper.tag not in ("div", "figure") or len(wrapper) > 9:
            break
        others = [node for node in wrapper if node != inside and not isinstance(node, Text)]
        if sum(len(node.text.strip()) for node in wrapper if node != inside) > _MAX_TOOLBAR:
            break
        for node in others:
            if not isinstance(node, Element) or node.tag not in ("div", "span", "button", "a"):
                continue
            if node.select_one("pre"):
                continue
            for part in list(node.iter_elements(None, True)):
                label = part.text.strip().lower()
                if label in _LABELS or (label and label == language):
                    language = language or label
                    part.clear()
                elif _COPY.fullmatch(label) or part.matches(_BUTTONS):
                    part.clear()
        inside = wrapper
    return language
