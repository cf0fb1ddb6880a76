"""A server's redirect rules, read as a map: nginx's, Apache's and Netlify's.

Only a rule for one URL can be tested, so a pattern is refused by its line.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from urllib.parse import quote, unquote_to_bytes

from sitewalk.config.seeds import quoted
from sitewalk.errors import UsageError
from sitewalk.inputs.tables import Row

_DIRECTIVE = re.compile(
    r"(?:rewrite|location|map|server|if|set) .*[;{}]$|Rewrite(?:Engine|Rule|Cond|Base) |<IfModule "
    r"|Redirect(?:Match|Permanent|Temp)? +(?:\d{3} |permanent |temp |seeother )? *\"?[/^]",
    re.I,
)
_PAIR = r'"?(?:/|https?://)\S*(?<![,;|])'
_NETLIFY_OR_MAP = re.compile(
    rf"{_PAIR}(?: +\S+=\S*)* +{_PAIR} +\d{{3}}!?(?: .*)?|{_PAIR}\s+{_PAIR};"
)
_FRAME = re.compile(
    r"(?:map|server)\b.*\{|\}|default\s.*;|hostnames;|set \$old_url .*|</?IfModule.*>"
    r"|RewriteEngine\s+\w+|RewriteBase\s+/",
    re.I,
)
"""Lines that hold rules together, and redirect nothing."""
_WORD = re.compile(r'"([^"]*)"|([^\s"]+)')
_LITERAL = re.compile(r"(?:\\x[0-9a-fA-F]{2}|\\[^\w]|[^\\\[\](){}|*+?^$])*")
_OPTIONAL_ENDS = re.compile(r"^(?:\^\\S\+\\s|\^)|(?:\\s|\(\\\?\|\$\)|(?:/\?)?\$)$")


class _NoRedirect(Exception):
    """A line that does something else, or does it only for some visitors."""


def are_rules(text: str) -> bool:
    lines = [line for _, line in _statements(text)]
    if not lines:
        return False
    starts_as_a_pair = re.match(rf"{_PAIR}\s", lines[0])
    return bool(
        _DIRECTIVE.match(lines[0])
        or (starts_as_a_pair and any(map(_NETLIFY_OR_MAP.fullmatch, lines)))
    )


def rule_rows(text: str, name: str, scheme: str) -> list[Row]:
    """Return the old and the new URL of each rule. `scheme` is for rules that name only a host."""
    rows = []
    conditions: dict[str, str] = {}
    for number, line in _statements(text):
        if _FRAME.fullmatch(line):
            continue
        words = [quoted_word or word for quoted_word, word in _WORD.findall(line.rstrip(";"))]
        try:
            if words[0].lower() == "rewritecond":
                conditions[words[1].upper()] = _literal(words[2])
                continue
            old, new = _rule(words, conditions)
        except (_NoRedirect, IndexError):  # or it lacks a word
            raise UsageError(f"{name}, line {number}: {quoted(line)} is not a redirect") from None
        except UsageError as error:
            raise UsageError(f"{name}, line {number}: {error}") from None
        conditions = {}
        if not re.match(r"/|https?://", old):
            old = f"{scheme}://{old}"
        rows.append(Row(number, [old, new]))
    return rows


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line without its comment. A `location` or `if` block counts as one line."""
    block: tuple[int, str] | None = None
    for number, raw in enumerate(text.split("\n"), 1):
        line = re.split(r"(?:^|\s)#", raw)[0].strip()
        if block:
            number, line = block[0], f"{block[1]} {line}"
        is_open = line.startswith(("location ", "if ")) and "{" in line and not line.endswith("}")
        block = (number, line) if is_open else None
        if line and not block:
            yield number, line
    if block:
        yield block


def _rule(words: list[str], conditions: dict[str, str]) -> tuple[str, str]:
    directive = words[0].lower()
    if directive in ("location", "if", "rewrite"):
        old, new = _nginx(words)
    elif directive.startswith(("redirect", "rewriterule")):
        old, new = _apache(words, conditions)
    else:
        old, new = _pair(words)
    if re.search(r"\$\w|%[{\d](?![0-9A-Fa-f])", new):
        raise UsageError(f"{quoted(new)} holds a variable: list each URL that it stands for")
    return old, new


def _nginx(words: list[str]) -> tuple[str, str]:
    if words[0] == "rewrite":
        return _escaped(_literal(words[1])), words[2].removesuffix("?")
    words = [word for word in words if word != ";"]
    if "return" not in words or not words[words.index("return") + 1].startswith("3"):
        raise _NoRedirect
    target = words[words.index("return") + 2].rstrip(";").replace("$is_args$args", "")
    if words[0] == "if":
        if words[1] not in ("($request_uri", "($old_url", "($uri"):
            raise _NoRedirect
        return (words[3].rstrip(")") if words[2] == "=" else _literal(words[3])), target
    if words[1].startswith("~"):
        return _escaped(_literal(words[2])), target
    return _escaped(words[2] if words[1] in ("=", "^~") else words[1]), target


def _apache(words: list[str], conditions: dict[str, str]) -> tuple[str, str]:
    directive = words[0].lower()
    if directive != "rewriterule":
        has_status = re.fullmatch(r"3\d\d|permanent|temp|seeother", words[1], re.I)
        old, new = words[1 + bool(has_status)], words[2 + bool(has_status)]
        if not old.startswith(("/", "^")):
            raise _NoRedirect
        return _escaped(_literal(old) if directive == "redirectmatch" else old), new
    if unknown := conditions.keys() - {"%{HTTP_HOST}", "%{THE_REQUEST}", "%{QUERY_STRING}"}:
        raise UsageError(f"its condition on {quoted(min(unknown))} cannot be tested")
    if not (re.search(r"[\[,]R\b", " ".join(words[3:]), re.I) or "://" in words[2]):
        raise _NoRedirect
    old = conditions.get("%{THE_REQUEST}") or _escaped("/" + _literal(words[1]).lstrip("/"))
    if query := conditions.get("%{QUERY_STRING}"):
        old += f"?{query}"
    new = words[2].removesuffix("?").replace("\\$", "%24").replace("\\%", "%")
    return conditions.get("%{HTTP_HOST}", "") + old, new


def _pair(words: list[str]) -> tuple[str, str]:
    """Read a line of Netlify's `_redirects`, or of an nginx `map`."""
    old, *rest = words
    if old.startswith("~"):
        old = _literal(old.lstrip("~*"))
    parameters = []
    while "=" in rest[0] and not re.match(r"/|https?://", rest[0]):
        parameters.append(rest.pop(0))
    if rest[2:] or not re.fullmatch(r"(?:3\d\d!?)?", "".join(rest[1:])):
        raise _NoRedirect
    if not re.match(r"/|https?://", old):
        raise _NoRedirect
    old += f"?{'&'.join(parameters)}" if parameters else ""
    if re.search(r"\*|[/=]:[a-z]", old):
        raise UsageError(f"{quoted(old)} is a pattern: list each URL that it stands for")
    return old, rest[0]


def _literal(pattern: str) -> str:
    """Return the one text that a regular expression is meant to match."""
    bare = _OPTIONAL_ENDS.sub("", pattern)
    bare = "/" + bare[2:] if bare.startswith("/?") else bare
    if not _LITERAL.fullmatch(bare):
        raise UsageError(f"{quoted(pattern)} is a pattern: list each URL that it stands for")
    escaped = re.sub(r"\\x(..)", r"%\1", bare.replace("%", "%25"))
    return unquote_to_bytes(re.sub(r"\\(.)", r"\1", escaped)).decode("utf-8", "replace")


def _escaped(path: str) -> str:
    """Return a path that a server matches after unescaping, as a browser sends it."""
    return quote(path, safe="/!$&'()*+,;=:@%[]")
