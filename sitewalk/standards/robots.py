"""robots.txt, by RFC 9309.

robotexclusionrulesparser groups the rules and reads Crawl-delay and Sitemap. We clean the lines
before it, and choose the group and match after it: its own matcher takes the first rule rather
than the longest, and backtracks without bound on wildcards.
"""

from __future__ import annotations

import math
import re
from typing import Any, NamedTuple

from sitewalk.standards.urls import resolve_url, target_of, uniform_escapes

MAX_ROBOTS_BYTES = 512 * 1024

_LINE_END = re.compile(r"\r\n?|\n")
_DIRECTIVE = re.compile(
    r"(user[- ]?agent|allow|dis+al+ow|crawl-?delay|site-?map)(?:[ \t]*:|[ \t])(.*)", re.I | re.A
)
_FIELDS = {"u": "User-agent", "a": "Allow", "d": "Disallow", "c": "Crawl-delay", "s": "Sitemap"}
_TOKEN = re.compile(r"[A-Za-z_-]*")  # the RFC's product token has no digits


class _Rule(NamedTuple):
    allow: bool
    text: str
    head: str
    rest: tuple[str, ...]
    """The pieces that follow each `*`."""
    anchored: bool

    def matches(self, target: str) -> bool:
        """Given that the target starts with `head`. The leftmost fit of a piece is never wrong."""
        at = len(self.head)
        if not self.rest:
            return not self.anchored or at == len(target)
        for piece in self.rest:
            found = target.find(piece, at)
            if found < 0:
                return False
            at = found + len(piece)
        return not self.anchored or target.endswith(self.rest[-1])


class Robots:
    """The rules of one robots.txt for one crawler."""

    def __init__(self, body: bytes | str, user_agent: str = "sitewalk") -> None:
        groups, sitemaps = _parse(_text(body))
        name = re.split(r"[/\s]", user_agent.strip().lower())[0]
        ours = [group for group in groups if name and _names(group, name)]
        ours = ours or [group for group in groups if any(map(_is_star, group.robot_names))]
        rules = {
            _compile(kind == group.ALLOW, path)
            for group in ours
            for kind, path in group.rules
            if path
        }
        self._rules = sorted(rules, key=lambda rule: (-len(rule.text), not rule.allow, rule.text))
        delays = [group.crawl_delay for group in ours if group.crawl_delay is not None]
        self.crawl_delay: float | None = max(
            (delay for delay in delays if math.isfinite(delay) and delay >= 0), default=None
        )
        self.sitemaps: list[str] = list(dict.fromkeys(sitemaps))

    def allows(self, url: str) -> bool:
        """Whether the URL, or the path, may be fetched."""
        resolved = resolve_url("http://host/", url)
        return resolved is None or self.blocking_rule(resolved) is None

    def blocking_rule(self, url: str) -> str | None:
        """The line that disallows a resolved URL, if one does."""
        if not self._rules:
            return None
        target = _literal(uniform_escapes(target_of(url)))
        if target == "/robots.txt":
            return None
        for rule in self._rules:
            if target.startswith(rule.head) and rule.matches(target):
                return None if rule.allow else f"Disallow: {rule.text}"
        return None


def _text(body: bytes | str) -> str:
    if isinstance(body, str):
        body = body.encode("utf-8", "replace")
    if len(body) > MAX_ROBOTS_BYTES:  # half a rule would mean something else, so drop it
        body = body[: max(0, *(body.rfind(end, 0, MAX_ROBOTS_BYTES) for end in (b"\n", b"\r")))]
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        return body.decode("utf-16", "replace")
    for bom in (b"\xef\xbb\xbf", b"\xef\xbb", b"\xef"):
        if body.startswith(bom):
            body = body[len(bom) :]
            break
    return body.decode("utf-8", "surrogateescape")


def _parse(text: str) -> tuple[list[Any], list[str]]:
    lines, sitemaps = [], []
    for line in _LINE_END.split(text):
        match = _DIRECTIVE.match(line.partition("#")[0].strip(" \t"))
        if not match:
            continue
        field, value = _FIELDS[match[1][0].lower()], match[2].strip(" \t")
        if field == "Sitemap":  # it belongs to no group, so it must not split one
            sitemaps += [f"Sitemap: {value}"] if value else []
        elif field == "Crawl-delay":  # the parser drops a group that has no rule
            lines += [f"Crawl-delay: {value}", "Allow:"]
        elif field == "User-agent":
            lines.append(f"User-agent: {value or '-'}")
        else:  # the parser unescapes paths once
            lines.append(f"{field}: {uniform_escapes(value).replace('%', '%25')}")
    if not lines and not sitemaps:
        return [], []
    from robotexclusionrulesparser import RobotExclusionRulesParser

    parser = RobotExclusionRulesParser()
    parser.parse("\n".join(lines + sitemaps))
    return parser._RobotExclusionRulesParser__rulesets, parser.sitemaps


def _names(group: Any, name: str) -> bool:
    """Real names such as MJ12bot have digits, so a whole word counts as well as the RFC's token."""
    agents = group.robot_names
    return any(name in (_token(each), re.split(r"[/\s]", each.lower())[0]) for each in agents)


def _token(agent: str) -> str:
    match = _TOKEN.match(agent)
    return match[0].lower() if match else ""


def _is_star(agent: str) -> bool:
    return agent.split()[:1] == ["*"]


def _literal(text: str) -> str:
    """A `*` or `$` that stands for itself, in the spelling that a rule must use for it."""
    return text.replace("*", "%2A").replace("$", "%24")


def _compile(allow: bool, path: str) -> _Rule:
    head, *rest = map(_literal, re.split(r"\*+", path.removesuffix("$")))
    return _Rule(allow, path, head, tuple(rest), path.endswith("$"))
