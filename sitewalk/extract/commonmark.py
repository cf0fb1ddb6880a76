"""Markdown as GitHub reads it, turned into HTML in which every link is on its source line."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from html import escape, unescape
from itertools import zip_longest
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.parser_inline import ParserInline
from markdown_it.renderer import RendererHTML
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin
from mdit_py_plugins.gfm_autolink import gfm_autolink_plugin

from sitewalk.errors import Unread
from sitewalk.extract.dialects import GITHUB, MDX, Dialect
from sitewalk.extract.document import Document

_MAX_LENGTH = 3 * 1024**2
_MAX_MARKS = 250_000
"""The parser makes a few tokens of each line and mark, which take about 2 kB of memory."""
_MARKS = "\n[*_`<>|~&\\"
LIMITS = "3 MiB, or 250,000 lines and marks"
_URL_ATTRIBUTES = {"link_open": "href", "image": "src"}
_RAW_HTML = ("html_inline", "html_block")
_OWN_ID = re.compile(r" *\{:? *(?:\.[\w-]+ +){0,9}#([^\s{}#]+)(?: [^{}#]{0,200})?\}")
"""`{#id}`, and `{: .class #id }` as MkDocs and Jekyll also write it."""
_RAW_TEXT = re.compile(
    r"<(title|textarea|style|xmp|iframe|noembed|noframes|script|plaintext)(?=[\s/>]|$)", re.I
)
_HTML_HEADING = re.compile(
    r"<!--.*?(?:-->|\Z)|(<h[1-6](?:\s[^<>]*)?>)((?:(?!</?h[1-6]).)*)", re.I | re.S
)
_TAG = re.compile(r"<[^<>]*>")
_TITLE = re.compile(r"^title: *(.+)", re.M)
_FOOTNOTES = {
    "footnote_ref": "<sup>[{}]</sup>",
    "footnote_reference_open": "<div><sup>[{}]</sup> ",
    "footnote_reference_close": "</div>",
}
_MATH = {
    "math_inline": "<span class=math>${}$</span>",
    "math_block": "<div class=math>$${}$$</div>",
}
_SLUGGED = ("text", "code_inline", "math_inline")
_MULTILINE = ("fence", "code_block", "softbreak", "hardbreak")


def read(document: Document) -> Document:
    """Return Markdown as an HTML document, with the response's URL, status and headers."""
    if is_past_the_limits(document.text):
        raise Unread("long_markdown", f"it is Markdown of more than {LIMITS}")
    is_mdx = document.url.partition("?")[0].lower().endswith(".mdx")
    html = to_html(document.text, MDX if is_mdx else GITHUB)
    page = Document(document.url, html, document.status, document.headers)
    page.content_type = "text/html"
    return page


def is_past_the_limits(markdown: str) -> bool:
    return len(markdown) > _MAX_LENGTH or sum(map(markdown.count, _MARKS)) > _MAX_MARKS


def to_html(
    markdown: str,
    dialect: Dialect = GITHUB,
    *,
    relink: Callable[[str], str] | None = None,
    relink_html: Callable[[str], str] = str,
) -> str:
    """`relink` changes the URL of each link and image, and `relink_html` each piece of HTML."""
    env: EnvType = {}
    parser = _parser(dialect.disabled_rules, dialect.has_bare_links)
    tokens = parser.parse(dialect.prepare(markdown), env)
    if relink:
        _relink(tokens, relink, relink_html)
    title = _name_headings(tokens, dialect)
    if tokens and tokens[0].type == "front_matter" and (named := _TITLE.search(tokens[0].content)):
        title = named[1].strip("\"' ")
    parts = ["<!doctype html><meta charset=utf-8>"]
    if title:
        parts.append(f"<title>{escape(' '.join(title.split()))}</title>")
    parts.append("<main>")
    written = 0
    for line, html in _pieces(tokens, env):
        if line > written:
            parts.append("\n" * (line - written))
            written = line
        parts.append(html)
        written += html.count("\n")
    return "".join(parts)


def _relink(
    tokens: Sequence[Token], relink: Callable[[str], str], relink_html: Callable[[str], str]
) -> None:
    for token in tokens:
        if name := _URL_ATTRIBUTES.get(token.type):
            token.attrSet(name, relink(str(token.attrs[name])))
        elif token.type in _RAW_HTML:
            token.content = relink_html(token.content)
        elif token.children:
            _relink(token.children, relink, relink_html)


def _name_headings(tokens: Sequence[Token], dialect: Dialect) -> str | None:
    """Give each heading its id, and return the text of the first."""
    first = None
    repeats: dict[str, int] = {}

    def name_for(text: str, own: str | None = None) -> str:
        nonlocal first
        plain = own or dialect.slug(text)
        name = plain
        while name in repeats and not own:
            repeats[plain] += 1
            name = f"{plain}{dialect.repeat_mark}{repeats[plain]}"
        repeats.setdefault(name, 0)
        first = first or text.strip()
        return name

    def with_anchor(found: re.Match[str]) -> str:
        """Name a heading that is written in HTML, as GitHub does, beside any id that it has."""
        if not found[1]:
            return found[0]
        name = name_for(unescape(_TAG.sub("", found[2])))
        return f'{found[1]}<span id="{name}"></span>{found[2]}'

    for heading, inline in zip_longest(tokens, tokens[1:]):
        if heading.type == "html_block":
            heading.content = _HTML_HEADING.sub(with_anchor, heading.content)
        if heading.type != "heading_open" or not inline.children:
            continue
        last = inline.children[-1]
        own = _OWN_ID.search(last.content) if last.type == "text" else None
        if own:
            last.content = last.content.replace(own[0], "")
        text = "".join(each.content for each in inline.children if each.type in _SLUGGED)
        heading.attrSet("id", name_for(text, own[1] if own else None))
    return first


def _pieces(tokens: Sequence[Token], env: EnvType) -> Iterator[tuple[int, str]]:
    """Yield each token's HTML, with the line (from 0) that it must not come before."""
    line = 0
    for at, token in enumerate(tokens):
        line = token.map[0] if token.map else line
        if token.type != "inline":
            yield line, _html(tokens, at, env)
            continue
        children = token.children or []
        for index, child in enumerate(children):
            yield line + child.meta.get("line", 0), _html(children, index, env)


def _html(tokens: Sequence[Token], at: int, env: EnvType) -> str:
    """Return a token's HTML, with no line break that its source lacks."""
    token = tokens[at]
    parser = _parser()
    if token.type in _RAW_HTML:
        return _without_open_raw_text(token.content)
    if token.type == "front_matter":
        return ""
    if token.type in _FOOTNOTES:
        return _FOOTNOTES[token.type].format(escape(token.meta.get("label", "")))
    if token.type in _MATH:
        return _MATH[token.type].format(escape(" ".join(token.content.split())))
    if token.type == "text":
        return _OWN_ID.sub(r'<span id="\1"></span>', escape(token.content)).replace("\n", " ")
    renderer = parser.renderer
    assert isinstance(renderer, RendererHTML)
    html: str = renderer.rules.get(token.type, renderer.renderToken)(
        tokens, at, parser.options, env
    )
    if token.type in _MULTILINE:
        return html.removesuffix("\n") if token.block else html
    return html.strip("\n").replace("\n", " ")


def _without_open_raw_text(html: str) -> str:
    """Escape each unclosed `<title>`, `<script>` or the like, which would swallow the page."""
    lowered = html.lower()
    closed_at = cache(lambda name: lowered.rfind(f"</{name}"))
    return _RAW_TEXT.sub(
        lambda tag: tag[0] if closed_at(tag[1].lower()) > tag.start() else f"&lt;{tag[1]}", html
    )


class _CountingState(StateInline):
    """Notes on each inline token how many lines of its paragraph come before it."""

    _counted = 0
    _line = 0

    def push(self, ttype: str, tag: str, nesting: Literal[-1, 0, 1]) -> Token:
        token = super().push(ttype, tag, nesting)
        if self.pos > self._counted:
            self._line += self.src.count("\n", self._counted, self.pos)
            self._counted = self.pos
        token.meta["line"] = self._line
        return token


class _CountingParser(ParserInline):
    """markdown-it's inline parser, which by itself keeps no positions."""

    def parse(self, src: str, md: MarkdownIt, env: EnvType, tokens: list[Token]) -> list[Token]:
        state = _CountingState(src, md, env, tokens)
        self.tokenize(state)
        for rule in self.ruler2.getRules(""):
            rule(state)
        return state.tokens


@cache
def _parser(disabled_rules: tuple[str, ...] = (), has_bare_links: bool = True) -> MarkdownIt:
    parser = MarkdownIt()
    parser.inline = _CountingParser()
    parser.configure("commonmark", {"maxNesting": 100, "strikethrough_single_tilde": True})
    parser.enable(["table", "strikethrough"])
    parser.disable(disabled_rules)
    if has_bare_links:
        parser.use(gfm_autolink_plugin)
    parser.use(front_matter_plugin)
    parser.use(footnote_plugin, inline=False, move_to_end=False, always_match_refs=True)
    return parser.use(
        dollarmath_plugin,
        allow_labels=False,
        allow_space=False,
        allow_digits=False,
        allow_blank_lines=False,
    )
