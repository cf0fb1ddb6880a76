"""The words of a page and of its Markdown, found without the product's code."""

import re
from html import unescape

from markdown_it import MarkdownIt

from sitewalk.extract.content import main_markdown
from sitewalk.extract.document import Document

URL = "http://example.test/docs/page"
COMMONMARK = MarkdownIt("commonmark", {"maxNesting": 200}).enable(["table", "strikethrough"])


def page(html):
    return Document(URL, html)


INLINE_TAG = re.compile(r"</?(?:a|abbr|b|cite|code|em|i|kbd|span|strong|sub|sup)\b[^>]*>")
LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def visible_text(html):
    """The oracle, which shares no code with the product: any but an inline tag ends a word."""
    html = re.sub(r"(?s)<(script|style)\b.*?</\1>|<!--.*?-->", "", html)
    html = re.sub(r"<sup>(?!st|nd|rd|th)", "^", html)  # 2^32 is not 232
    html = re.sub(r"<sub>(\d+)<", lambda sub: "<sub>" + sub[1].translate(LOWERED) + "<", html)
    html = re.sub(r"<sub>(?=[A-Za-z])", "_", html)
    return unescape(re.sub("<[^>]*>", " ", INLINE_TAG.sub("", html)))


def words(text):
    return re.findall(r"\w+", text)


def rendered_words(document):
    """What a reader sees once another library has rendered the Markdown."""
    return words(visible_text(COMMONMARK.render(main_markdown(document))))
