"""What a tool is. Its fields are its arguments, and its docstring is what the model reads."""

from __future__ import annotations

import inspect
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import msgspec
from msgspec import Meta, Struct

from sitewalk.config.values import unknown
from sitewalk.errors import UsageError
from sitewalk.formats.manifest import Json

if TYPE_CHECKING:
    from sitewalk.mcp.call import Call


GRACE = 45
"""Seconds past a crawl's own time limit, for it to start and to save."""


Url = Annotated[str, Meta(max_length=8192)]
Count = Annotated[int, Meta(ge=0)]
Limit = Annotated[int, Meta(ge=1, le=500)]
Offset = Annotated[int, Meta(ge=0, le=10**9)]
Pattern = Annotated[str, Meta(min_length=1, max_length=500)]

_LISTED_KEYWORDS = ("type", "description", "enum", "required", "maximum", "default")
_BARE = re.compile(r"limit|offset|\w+(?:Ms|Bytes)")
"""Listed by type alone: the server's instructions explain paging, and the rest are seldom set."""
_LARGEST_LISTED_BOUND = 1000


class Tool(Struct, rename="camel", forbid_unknown_fields=True, kw_only=True):
    network: ClassVar[bool] = False
    """Whether it makes requests, so that --offline leaves it out."""
    only_network: ClassVar[bool] = True
    """False if, of its two forms, one needs no network."""
    budget: ClassVar[int] = 60_000
    """The most bytes of JSON that it returns."""

    def run(self, call: Call) -> Json | list[Json]:
        raise NotImplementedError

    def seconds(self) -> float:
        """Return the time after which the call is killed."""
        return 60

    @classmethod
    def name(cls) -> str:
        return re.sub(r"(?<=.)(?=[A-Z])", "_", cls.__name__).lower()

    @classmethod
    def description(cls) -> str:
        return " ".join(inspect.cleandoc(cls.__doc__ or "").split())

    @classmethod
    def arguments(cls) -> list[str]:
        return [each.encode_name for each in msgspec.structs.fields(cls)]

    @classmethod
    def schema(cls) -> Json:
        """Return the JSON Schema of the arguments, as the tool list shows it."""
        (reference,), named = msgspec.json.schema_components([cls], ref_template="{name}")
        schema = _compact(reference, named)
        del schema["description"]
        for name in filter(_BARE.fullmatch, schema["properties"]):
            schema["properties"][name] = {"type": "integer"}
        return schema

    @classmethod
    def parse(cls, arguments: Mapping[str, Any]) -> Self:
        """Check a call's arguments. Models send null for a default, and numbers as text."""
        known = cls.arguments()
        for name in arguments:
            if name not in known:
                problem = unknown("argument", name[:80], known)
                raise UsageError(f"{problem} ({cls.name()} takes {', '.join(known)})")
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            return msgspec.convert(given, cls, strict=False)
        except msgspec.ValidationError as error:
            problem_text = str(error).replace("`$.", "`").replace("Object missing", "missing")
            raise UsageError(f"bad arguments for {cls.name()}: {problem_text[:300]}") from None


class Listing(Tool, kw_only=True):
    """A tool whose lists come a window at a time."""

    limit: Limit = 100
    offset: Offset = 0


class Report(Tool, kw_only=True):
    """A tool that gives a whole report in brief, or one check's URLs a window at a time."""

    check: str | None = None
    limit: Limit = 25
    offset: Offset = 0

    def seconds(self) -> float:
        return 300


def _compact(schema: Json, named: Json) -> Json:
    """Keep what a model needs to write a call, since the list is in each of its prompts.

    `Tool.parse` still enforces every bound, and its error names the bound. The result has no
    `$ref` and no union with null, which some clients cannot read.
    """
    if "$ref" in schema:
        return _compact(named[schema["$ref"]], named)
    if "anyOf" in schema:
        (schema,) = (each for each in schema["anyOf"] if each != {"type": "null"})
        return _compact(schema, named)
    compact = {key: schema[key] for key in _LISTED_KEYWORDS if schema.get(key)}
    if compact.get("maximum", 0) > _LARGEST_LISTED_BOUND:
        del compact["maximum"]
    if "items" in schema:
        compact["items"] = _compact(schema["items"], named)
    if "properties" in schema:
        properties = schema["properties"].items()
        compact["properties"] = {name: _compact(each, named) for name, each in properties}
    return compact
