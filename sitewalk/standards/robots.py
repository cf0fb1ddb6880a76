"""robots.txt, by RFC 9309.

robotexclusionrulesparser groups the rules and reads Crawl-delay and Sitemap. We clean the lines
before it, and choose the group and match after it: its own matcher takes the first rule rather
than the longest, and backtracks without bound on wildcards.
"""

from __future__ import annotations

import math
import re
from typing import Any

import msgspec
from msgspec import Struct

from sitewalk.standards.robots_index import RuleIndex, indexed
from sitewalk.standards.urls import resolve_url, target_of, uniform_escapes

MAX_ROBOTS_BYTES = 512 * 1024
PUBLISHED = "published_robots_txt"
"""In the data of a made-up robots.txt: the text that others will read, or None if it is unknown."""

_LINE_END = re.compile(r"\r\n?|\n")
_DIRECTIVE = re.compile(
    r"(user[- ]?agent|allow|dis+al+ow|crawl-?delay|site-?map)(?:[ \t]*:|[ \t])(.*)", re.I | re.A
)
_FIELDS = {"u": "User-agent", "a": "Allow", "d": "Disallow", "c": "Crawl-delay", "s": "Sitemap"}
_TOKEN = re.compile(r"[A-Za-z_-]*")  # the RFC's product token has no digits


class ParsedRobots(Struct, array_like=True, gc=False):
    """What one robots.txt says to one crawler, as a consumer sends it to the producer."""

    rules: RuleIndex = msgspec.field(default_factory=RuleIndex)
    crawl_delay: float | None = None
    sitemaps: list[str] = []

    def blocking_rule(self, url: str) -> str | None:
        """Return the line that disallows a resolved URL, if one does."""
        if not (self.rules.table or self.rules.by_key):
            return None
        target = uniform_escapes(target_of(url))
        if target == "/robots.txt":
            return None
        path = self.rules.blocking_path(target)
        return f"Disallow: {path}" if path else None


def parse_robots(body: bytes | str, user_agent: str = "sitewalk") -> ParsedRobots:
    groups, sitemaps = _parse(_text(body))
    name = re.split(r"[/\s]", user_agent.strip().lower())[0]
    ours = [group for group in groups if name and _names(group, name)]
    ours = ours or [group for group in groups if any(map(_is_star, group.robot_names))]
    delays = [group.crawl_delay for group in ours if group.crawl_delay is not None]
    rules = [(kind == group.ALLOW, path) for group in ours for kind, path in group.rules if path]
    valid_delays = [delay for delay in delays if math.isfinite(delay) and delay >= 0]
    return ParsedRobots(
        rules=indexed(rules),
        crawl_delay=max(valid_delays, default=None),
        sitemaps=[_valid_unicode(url) for url in dict.fromkeys(sitemaps)],
    )


def robots_text(body: bytes) -> str:
    """Return as much of a robots.txt as counts, as text that any store can hold."""
    return _valid_unicode(_text(body))


def _valid_unicode(text: str) -> str:
    """Replace undecodable bytes, which a message to the producer cannot hold."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


class Robots:
    """The rules of one robots.txt for one crawler."""

    def __init__(self, body: bytes | str, user_agent: str = "sitewalk") -> None:
        self._parsed = parse_robots(body, user_agent)
        self.crawl_delay: float | None = self._parsed.crawl_delay
        self.sitemaps: list[str] = self._parsed.sitemaps

    def allows(self, url: str) -> bool:
        """Whether the URL, or the path, may be fetched."""
        resolved = resolve_url("http://host/", url)
        return resolved is None or self.blocking_rule(resolved) is None

    def blocking_rule(self, url: str) -> str | None:
        """Return the line that disallows a resolved URL, if one does."""
        return self._parsed.blocking_rule(url)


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
    lines = []
    sitemaps = []
    for line in _LINE_END.split(text):
        match = _DIRECTIVE.match(line.partition("#")[0].strip(" \t"))
        if not match:
            continue
        field = _FIELDS[match[1][0].lower()]
        value = match[2].strip(" \t")
        if field == "Sitemap":  # it belongs to no group, so it must not split one
            if value:
                sitemaps.append(f"Sitemap: {value}")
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
    """Say whether a group names a crawler, by the RFC's token or a whole word such as MJ12bot."""
    agents = group.robot_names
    return any(name in (_token(each), re.split(r"[/\s]", each.lower())[0]) for each in agents)


def _token(agent: str) -> str:
    match = _TOKEN.match(agent)
    return match[0].lower() if match else ""


def _is_star(agent: str) -> bool:
    return agent.split()[:1] == ["*"]
