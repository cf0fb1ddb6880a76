"""A redirect map as rules for nginx, Apache or Netlify.

The URLs were crawled, so none is written into a rule as it came: each server's own special
characters are escaped, and a path that cannot be written plainly is matched as it is sent.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple
from urllib.parse import quote, unquote

from sitewalk.errors import UsageError
from sitewalk.safetext import printable
from sitewalk.standards.urls import host_of, origin_of, resolve_url, target_of, uniform_escapes

_INDEX_FILE = re.compile(r"/(?:index|default)\.\w+$", re.I)
_ALTERED_BY_SERVERS = re.compile(r"%2f|%5c|//", re.I)
_MAX_LENGTH = 3800
"""nginx reads no longer word of its configuration than 4,096 bytes."""


class Rule(NamedTuple):
    """One permanent redirect."""

    host: str
    has_other_hosts: bool
    """The map has old URLs on several hosts."""
    source: str
    """A path and query, as a browser sends them."""
    origin: str
    """The target's, or empty if it is the source's too."""
    target: str
    """The rest of the new URL, with every unsafe character percent-encoded."""
    is_exact: bool
    """It matches only that very request. The others take any query, and pass it on."""

    @property
    def leaves_host(self) -> bool:
        """Such a rule loops if the new host reads it too, as from a folder that both share."""
        return bool(self.origin) and host_of(self.origin + "/") != self.host


def rules_for(rows: Iterable[tuple[str, str | None]]) -> list[Rule]:
    """Return the rules for old URLs and their new ones, less the rows that need or allow none."""
    targets = _targets(rows)
    live = {_place(url) for url in targets.values()}
    moving = {old: new for old, new in targets.items() if _address(old) != _address(new)}
    _refuse_chains(moving)
    by_address: dict[tuple[str, str], tuple[str, str]] = {}
    for old, new in moving.items():  # http and https share a rule
        by_address.setdefault(_address(old), (old, new))
    spellings = Counter(_place(old) for old, _ in by_address.values() if "?" not in old)
    has_many_hosts = len(set(map(host_of, targets))) > 1
    rules = []
    for old, new in by_address.values():
        source = target_of(old)
        origin, target = _origin_and_target(old, new)
        if len(_pattern(source)) + len(target) > _MAX_LENGTH:
            raise UsageError(f"{printable(old[:80])}… is too long for a rule: take it off the map")
        is_shared = _place(old) in live or spellings[_place(old)] > 1
        is_exact = is_shared or "?" in source or "?" in new or not _is_plain(source)
        rules.append(Rule(host_of(old), has_many_hosts, source, origin, target, is_exact))
    return sorted(rules, key=lambda rule: (not rule.is_exact, rule.host, rule.source))


def _targets(rows: Iterable[tuple[str, str | None]]) -> dict[str, str]:
    targets: dict[str, str] = {}
    for old, given in rows:
        if given is None or "#" in old:  # a server never sees an app's route
            continue
        address, mark, fragment = given.partition("#")
        new = resolve_url(old, address)
        if new is None:
            raise UsageError(f"{printable(given)} is not a URL")
        new += mark + quote(fragment, safe="/!%")
        if targets.setdefault(old, new) != new:
            raise UsageError(f"the map leads from {printable(old)} to two URLs")
    return targets


def _refuse_chains(moving: dict[str, str]) -> None:
    sources = set(map(_address, moving))
    for old, new in moving.items():
        if _address(new) in sources:
            raise UsageError(
                f"the map leads from {printable(old)} to {printable(new)}, which it redirects too"
            )


def _address(url: str) -> tuple[str, str]:
    """A rule cannot tell http from https, so one that only changes the scheme would loop."""
    return host_of(url), target_of(url).partition("#")[0]


def _place(url: str) -> tuple[str, str]:
    """Return the host, and the path as a server matches it."""
    host, target = _address(url)
    return host, unquote(target.partition("?")[0])


def _is_plain(path: str) -> bool:
    """A server rewrites a folder to its index file, where a rule for that path would loop."""
    if _INDEX_FILE.search(path) or _ALTERED_BY_SERVERS.search(path):
        return False
    return re.fullmatch(r"[\w/.,~+=@ ()!:&-]+", unquote(path)) is not None


def _origin_and_target(old: str, new: str) -> tuple[str, str]:
    address, mark, fragment = target_of(new).partition("#")
    path = uniform_escapes(address) + mark + fragment
    if origin_of(old) == origin_of(new) and not path.startswith("//"):
        return "", path
    return _origin(new), path


def _origin(url: str) -> str:
    """The URL standard allows `$`, `;` and quotes in a host, though no real one has them."""
    if not re.fullmatch(r"[\w.:\[\]-]+", host_of(url)):
        raise UsageError(f"{printable(host_of(url))} is not a host that a rule can name")
    return origin_of(url)


def _pattern(text: str) -> str:
    """Return a PCRE pattern for just this text, with no quote, space or `$` in it."""
    parts = []
    for byte in text.encode():
        char = chr(byte)
        if char.isascii() and (char.isalnum() or char in "/_-=&%,~:@"):
            parts.append(char)
        elif char in ".?+()":
            parts.append("\\" + char)
        else:
            parts.append(f"\\x{byte:02x}")
    return "".join(parts)


def _nginx(rules: list[Rule]) -> Iterator[str]:
    yield "# Include this file in the old site's server block."
    if any(rule.has_other_hosts for rule in rules):
        yield 'set $old_url "$http_host$request_uri";'
    for rule in rules:
        target = rule.origin + rule.target.replace("$", "%24")  # nginx has no escape for it
        address, mark, fragment = target.partition("#")
        passing_query = f"{address}$is_args$args{mark}{fragment}"
        if rule.has_other_hosts and not rule.is_exact:
            pattern = _pattern(rule.host + rule.source)
            yield f'if ($old_url ~ "^{pattern}(\\?|$)") {{ return 301 "{passing_query}"; }}'
        elif rule.has_other_hosts:
            pattern = _pattern(rule.host + rule.source)
            yield f'if ($old_url ~ "^{pattern}$") {{ return 301 "{target}"; }}'
        elif rule.is_exact:
            pattern = _pattern(rule.source)
            yield f'if ($request_uri ~ "^{pattern}$") {{ return 301 "{target}"; }}'
        else:
            yield f'location = "{unquote(rule.source)}" {{ return 301 "{passing_query}"; }}'


def _apache(rules: list[Rule]) -> Iterator[str]:
    yield "# Put these in the old site's VirtualHost, or at the top of its root .htaccess."
    yield "RewriteEngine On"
    for rule in rules:
        target = rule.origin + re.sub(r"[$%]", r"\\\g<0>", rule.target)
        if rule.has_other_hosts or rule.leaves_host:
            yield f"RewriteCond %{{HTTP_HOST}} ^{_pattern(rule.host)}$ [NC]"
        if rule.is_exact:
            yield f"RewriteCond %{{THE_REQUEST}} ^\\S+\\s{_pattern(rule.source)}\\s"
            yield f"RewriteRule ^ {target} [R=301,L,NE,QSD]"
        else:
            yield f"RewriteRule ^/?{_pattern(unquote(rule.source[1:]))}$ {target} [R=301,L,NE]"


def _netlify(rules: list[Rule]) -> Iterator[str]:
    yield "# Save this as _redirects in the folder that is published."
    for rule in sorted(rules, key=lambda rule: -len(_parameters(rule.source))):
        path, _, query = rule.source.partition("?")
        source = _netlify_text(uniform_escapes(path))
        origin = rule.origin
        target = _netlify_text(rule.target)
        if not (query or origin) and _folded(source) == _folded(target):
            yield f"# Netlify takes {source} and {target} for one path."
            continue
        if rule.has_other_hosts or rule.leaves_host:
            source = _origin(f"https://{rule.host}/") + source
        parameters = [_netlify_text(uniform_escapes(each)) for each in _parameters(rule.source)]
        if not all("=" in each for each in parameters):
            yield f"# Netlify cannot match the query of {uniform_escapes(rule.source)}"
            continue
        status = "301!" if query or origin else "301"  # or a file at the same path would win
        yield " ".join([source, *parameters, origin + target, status])


def _parameters(source: str) -> list[str]:
    return [each for each in source.partition("?")[2].split("&") if each]


def _netlify_text(text: str) -> str:
    """Escape placeholders and splats."""
    return re.sub("(?<=[/=]):", "%3A", text).replace("*", "%2A")


def _folded(target: str) -> str:
    return target.partition("?")[0].rstrip("/").lower()


SERVERS: dict[str, Callable[[list[Rule]], Iterator[str]]] = {
    "nginx": _nginx,
    "apache": _apache,
    "netlify": _netlify,
}
