"""Option types that know about crawling: patterns, proxies, handlers, extractors."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from sitewalk.config.values import CALLBACK, Type, pairs, several, suggestion, text
from sitewalk.errors import UsageError
from sitewalk.extract.registry import DETAILS, GENERAL
from sitewalk.headers import checked_header
from sitewalk.plugins import Plugins
from sitewalk.registry import Table

_PROXY = re.compile(
    r"(?:https?|socks(?:4a?|5h?))://(?:[^/@\s]*@)?(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::(\d{1,5}))?/?"
)
EXTRACTOR_GROUPS = {"none": (), "default": DETAILS, "all": GENERAL}


def _pattern(value: str) -> None:
    from sitewalk.standards.patterns import Patterns

    Patterns(value)


def _parameter(name: str) -> None:
    if "=" in name or "&" in name or name.startswith("?"):
        raise ValueError("one parameter's name without its value, such as sort")


def parse_proxy(value: Any) -> str:
    url = text("URL").parse(value)
    url = url if "://" in url else f"http://{url}"
    match = _PROXY.fullmatch(url)
    if not match or not 0 < int(match[1] or 1) < 65536:
        raise ValueError(
            "a proxy URL such as http://host:3128 or socks5h://user:password@host:1080"
        )
    return url.rstrip("/")


def _credentials(value: Any) -> str:
    if isinstance(value, tuple | list) and len(value) == 2:
        value = f"{value[0]}:{value[1]}"
    if not isinstance(value, str) or ":" not in value:
        raise ValueError("USER:PASSWORD")
    return value


def _address(host: str, address: str) -> tuple[str, str]:
    from sitewalk.standards.addresses import is_address

    if not host or not is_address(address.strip("[]")):
        raise ValueError("HOST:ADDRESS, such as example.com:127.0.0.1")
    return host.lower(), address.strip("[]")


def _selection(name: str, css: str) -> tuple[str, str]:
    from sitewalk.extract.select import Selection

    if not name.removesuffix("[]"):
        raise ValueError("NAME=CSS")
    Selection.parse(name, css)
    return name, css


def check_handler(handler: Any) -> Callable[..., object]:
    """Refuse what would be called and then do nothing."""
    if not callable(handler):
        raise ValueError("a function that takes ctx, a Router, or FILE.py:NAME")
    if not _takes_one_argument(handler):
        raise ValueError("a function that takes ctx alone, or a Router()")
    return handler  # type: ignore[no-any-return]


def _takes_one_argument(function: Callable[..., object]) -> bool:
    if isinstance(inspect.getattr_static(function, "__call__", None), staticmethod | classmethod):
        return True  # some Pythons give their signature one parameter short
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except (TypeError, ValueError):  # some built-ins do not say
        return True
    try:
        signature.bind(None)
    except TypeError:
        return False
    return True


def _handler(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r".+\.py(:\w+)?", value):
        return value
    return check_handler(value)


def _extractors(value: Any) -> dict[str, Any]:
    """Return, by field, a function or the name of a registered extractor."""
    if isinstance(value, Mapping):
        return _extractor_mapping(value)
    if isinstance(value, str) or not isinstance(value, Iterable):
        value = [value]
    named: dict[str, Any] = {}
    for each in value:
        if not callable(each):
            named.update({name: name for name in _extractor_names(str(each))})
            continue
        name = getattr(each, "__name__", "<unnamed>")
        if not name.isidentifier() or name in named:
            raise ValueError(
                'functions with distinct names, or a mapping such as {"name": function}'
            )
        named[name] = CALLBACK.parse(each)
    return named


def _extractor_mapping(given: Mapping[Any, Any]) -> dict[str, Any]:
    named = {}
    for name, extractor in given.items():
        if not isinstance(name, str) or not (callable(extractor) or isinstance(extractor, str)):
            raise ValueError("a mapping from names to functions")
        named[name] = CALLBACK.parse(extractor) if callable(extractor) else extractor
    return named


def _extractor_names(words: str) -> Iterator[str]:
    for word in filter(None, map(str.strip, words.split(","))):
        yield from EXTRACTOR_GROUPS.get(word, (word,))


def parse_name(value: Any) -> str:
    """Read the name of a registered part. `check_name` looks it up, once plug-ins are known."""
    name: str = text("NAME").parse(value)
    return name.lower()


def check_name(flag: str, name: object, table: Table[Any], also: Iterable[str] = ()) -> None:
    """Refuse a name that is neither built in nor added by a plug-in."""
    if not isinstance(name, str) or name in table:
        return
    known = [*table, *also]
    hint = suggestion(name, known)
    raise UsageError(f"{flag} takes one of {', '.join(known)}, not {name[:80]!r}{hint}")


PLUGINS = Type(Plugins.of, "FILE.py|NAME", "object", repeats=True)
PATTERNS = several(text("P", _pattern))
PARAMETERS = several(text("NAME", _parameter), commas=True)
PRIORITY = Type(CALLBACK.parse, "", "Callable[[Link], float]")
PROXIES = several(Type(parse_proxy, "URL", "str"))
CREDENTIALS = Type(_credentials, "USER:PASSWORD", "str | tuple[str, str]")
HEADERS = pairs("'NAME: VALUE'", ":", checked_header)
ADDRESSES = pairs("HOST:ADDRESS", ":", _address)
SELECTIONS = pairs("NAME=CSS", "=", _selection)
HANDLER = Type(_handler, "FILE.py:NAME", "Callable[[Context], object] | str")
EXTRACTORS = Type(
    _extractors, "NAMES", "Iterable[str | Extractor] | Mapping[str, Extractor]", repeats=True
)
