"""The public interface as lines of text. `python -m tests.promises.interface` records additions."""

import dataclasses
import importlib
import inspect
import re
import typing
from pathlib import Path

import msgspec

import sitewalk
from sitewalk.cli.main import COMMANDS
from sitewalk.config.options import PUBLIC
from sitewalk.extract.registry import BUILT_IN
from sitewalk.reports.audit import CHECKS

SNAPSHOT = Path(__file__).with_name("interface.txt")

# Only sitewalk makes these, so their constructors are not promised.
_GIVEN = ("Crawl", "Context", "Store", "Transport")
# Where a class also serves sitewalk's own modules, these are the members that the docs promise.
_PROMISED = {
    "Store": {
        *("pages", "page", "items", "datasets", "get_value", "keys", "state", "stats", "close"),
        "files",
    },
    "Robots": {"allows", "crawl_delay", "sitemaps"},
}
_INTERNAL = (
    *("followed_urls", "maybe_sitemap", "parse", "want"),
    *("content_by", "hash_routes", "resolver", "unread", "sink", "visitor", "visit", "marked"),
)
_INTERNAL_OF_RESULTS = ("add", "mark", "fails_on", "cells")
_PROTOCOLS = ("__iter__", "__next__", "__aiter__", "__enter__", "__aenter__", "__call__")


def recorded():
    return set(SNAPSHOT.read_text(encoding="utf-8").splitlines())


def library():
    for name in sitewalk.__all__:
        value = getattr(sitewalk, name)
        yield f"python {name}"
        if inspect.isclass(value):
            yield from _class(name, value)
        elif callable(value):
            yield from _signature(name, value)
            yield from _result(f"{name}()", _hints(value).get("return"))
    yield from (f"python crawl({name}=)" for name in PUBLIC)
    yield from (f"extractor {name}" for name in BUILT_IN)
    yield from (f"check {name}" for name in CHECKS)


def _class(name, cls):
    yield from (
        f"python {name} is {base.__name__}"
        for base in cls.__mro__[1:]
        if issubclass(base, Exception)
    )
    has_init = getattr(cls.__init__, "__module__", "").startswith("sitewalk")
    if name not in _GIVEN and (issubclass(cls, msgspec.Struct) or has_init):
        yield from _signature(name, cls)
    for member in _members(cls).difference(_INTERNAL):
        if member in _PROTOCOLS or (member[0] != "_" and member in _PROMISED.get(name, [member])):
            yield f"python {name}.{member}"
            if inspect.isroutine(value := getattr(cls, member, None)) and hasattr(
                value, "__code__"
            ):
                yield from _signature(f"{name}.{member}", value)


def _members(cls):
    """Those of the class, and the attributes that its methods set."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("sitewalk")]
    assigned = re.findall(r"self\.(\w+)(?::.*?)? = ", "".join(map(inspect.getsource, ours)))
    return {*assigned, *(member for base in ours for member in vars(base))}


def _signature(name, function):
    """A new optional argument adds a line. Any other change also takes one away."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    yield f"python {name} needs ({', '.join(p.name for p in named if p.default is p.empty)})"
    for place, p in enumerate(named):
        if p.name in _INTERNAL:
            break
        if p.kind is not p.KEYWORD_ONLY:
            yield f"python {name}(#{place} {p.name})"
        if p.kind is not p.POSITIONAL_ONLY:
            yield f"python {name}({p.name}=)"


def _hints(value):
    try:
        return typing.get_type_hints(value)
    except NameError:  # they name types that are imported only for checking
        return {}


def _result(path, hint):
    """The fields of a report's result, to any depth."""
    for inner in typing.get_args(hint):
        yield from _result(path, inner)
    if not inspect.isclass(hint) or hint.__name__ in sitewalk.__all__:
        return
    if issubclass(hint, msgspec.Struct | tuple) or dataclasses.is_dataclass(hint):
        fields = _hints(hint)
        for member in {*fields, *vars(hint)}:
            if member[0] != "_" and member not in _INTERNAL_OF_RESULTS:
                yield f"python {path}.{member}"
                yield from _result(f"{path}.{member}", fields.get(member))


def parsers():
    modules = {"crawl": "crawl", **{name: module for name, (module, _, _) in COMMANDS.items()}}
    return {
        name: importlib.import_module(f"sitewalk.cli.{m}").parser() for name, m in modules.items()
    }


def commands():
    for name, parser in parsers().items():
        for action in parser._actions:
            for flag in action.option_strings or [f"<{action.dest}>"]:
                takes_value = action.option_strings and action.nargs != 0
                yield f"command {name} {flag}" + " VALUE" * bool(takes_value)
                listed = str(action.metavar).split("|")
                choices = action.choices or (listed if len(listed) > 1 and flag[0] == "-" else ())
                yield from (f"command {name} {flag} {choice}" for choice in choices)


def routes():
    from sitewalk.web.app import ROUTES

    return (f"route {route.path}" for route in ROUTES)


def tools():
    from sitewalk.mcp.worker import TOOLS

    for name, tool in TOOLS.items():
        schema = tool.schema()
        yield f"tool {name} needs ({', '.join(sorted(schema.get('required', ())))})"
        yield from (f"tool {name}({argument})" for argument in schema["properties"])


if __name__ == "__main__":
    kept = recorded() if SNAPSHOT.exists() else set()
    lines = sorted({*kept, *library(), *commands(), *routes(), *tools()})
    SNAPSHOT.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
