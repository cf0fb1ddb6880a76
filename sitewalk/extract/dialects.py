"""What sets one kind of Markdown apart from another, and MDX.

Every change to a text keeps its line breaks, so that each link stays on its source line.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from html import escape
from typing import NamedTuple

MORE_ANCHORS = "sitewalk:more-anchors"
"""An anchor that marks a page whose build adds others, as by including a file."""

_CODE = (
    r"(?P<code>^[ \t>]*+(?:[-*+] +|\d+\. +)?(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+)"
    r"(?s:.*?)(?:^[ \t>]*+(?P=fence)[`~]*+[ \t]*+$|\Z)"
    r"|(?P<ticks>`++)(?:[^\n]|\n(?!\n)){1,2000}?(?<!`)(?P=ticks)(?!`)|`++|\\.)"
)


def github_slug(heading: str) -> str:
    """Return the anchor that GitHub gives a heading, before it numbers repeats."""
    return "".join(filter(_is_kept_in_slug, heading.lower())).replace(" ", "-")


def _is_kept_in_slug(character: str) -> bool:
    category = unicodedata.category(character)
    return character in " -\u200c\u200d" or category[0] in "LM" or category in ("Nd", "Nl", "Pc")


class Dialect(NamedTuple):
    """A kind of Markdown. The defaults are GitHub's."""

    slug: Callable[[str], str] = github_slug
    repeat_mark: str = "-"
    """Stands between the anchor of a repeated heading and its number."""
    prepare: Callable[[str], str] = str
    """Turns the dialect's own syntax into CommonMark."""
    disabled_rules: tuple[str, ...] = ()
    """The rules of markdown-it that it lacks."""
    has_bare_links: bool = True


def replace_outside_code(pattern: str, replace: Callable[[re.Match[str]], str], text: str) -> str:
    """Replace a pattern, except in fenced code, in code spans and after a backslash."""

    def on_the_same_lines(found: re.Match[str]) -> str:
        if found["code"]:
            return found[0]
        new = replace(found)
        return new + "\n" * (found[0].count("\n") - new.count("\n"))

    return re.sub(f"{_CODE}|{pattern}", on_the_same_lines, text, flags=re.M)


def _braces(depth: int) -> str:
    inner = f"|{_braces(depth - 1)}" if depth else ""
    return rf"\{{(?:[^{{}}]++{inner})*+\}}"


_EXPRESSION = _braces(6)
_JSX_ATTRIBUTE = (
    rf"""(?P<name>[\w:-]++)(?:\s*+=\s*+(?P<value>"[^"]*+"|'[^']*+'|{_EXPRESSION}))?|{_EXPRESSION}"""
)
_MDX_SYNTAX = "|".join(
    (
        r"(?P<front_matter>\A---[ \t]*\n(?s:.*?)\n---[ \t]*$)",
        # A statement ends at a blank line, unless that is inside its braces.
        rf"(?:\A|(?<=\n\n)|(?<=---\n))(?:import|export)[ {{](?:{_EXPRESSION}|.|\n(?![ \t]*\n))*+",
        r"<!--(?s:.*?)(?:-->|\Z)",
        r"\{(?:/\* *)?#(?P<id>[^\s{}*]++)(?: *\*/)?\}",
        r"\{/\*(?s:.*?)(?:\*/\s*\}|\Z)",
        _EXPRESSION,
        rf"(?<!\]\()<(?P<tag>/?[A-Za-z][\w.-]*+)(?P<attributes>(?:\s++(?:{_JSX_ATTRIBUTE}))*+)\s*+/?>",
    )
)
_JSX_STRING = re.compile(r"""(?:\{\s*)?(["'])([^"'\n]*)\1(?:\s*\})?""")


def _mdx_as_commonmark(text: str) -> str:
    """Drop MDX's JavaScript, and write its JSX as HTML."""
    return replace_outside_code(_MDX_SYNTAX, _without_javascript, text)


def _without_javascript(found: re.Match[str]) -> str:
    if found["front_matter"]:
        return found[0]
    if found["id"]:
        return f"{{#{found['id']}}}"
    tag = found["tag"]
    if not tag:
        return ""
    attributes = {}
    for each in re.finditer(_JSX_ATTRIBUTE, found["attributes"]):
        if string := _JSX_STRING.fullmatch(each["value"] or ""):
            attributes[each["name"]] = string[2]
    if tag.islower():
        return _start_tag(tag, attributes)
    return _component(attributes)


def _component(attributes: dict[str, str]) -> str:
    """Return the link and the anchor that a component such as `<Link to="/a">` stands for."""
    kept = {"href": attributes.get("href") or attributes.get("to"), "id": attributes.get("id")}
    link = {name: value for name, value in kept.items() if value}
    return _start_tag("a", link) + "</a>" if link else ""


def _start_tag(tag: str, attributes: dict[str, str]) -> str:
    values = (
        f' {name}="{escape(value).replace("&amp;", "&")}"' for name, value in attributes.items()
    )
    return f"<{tag}{''.join(values)}>"


GITHUB = Dialect()
MDX = Dialect(prepare=_mdx_as_commonmark, disabled_rules=("code", "html_block"))
"""Indented text is no code in MDX, and there is Markdown inside its tags."""
