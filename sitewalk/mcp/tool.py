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

Url = Annotated[str, Meta(max_length=8192, description="an http or https URL")]
ManifestPath = Annotated[str, Meta(description="a file that was saved with saveToFile")]
SaveTo = Annotated[str, Meta(description="a file name in the server's folder; it is replaced")]
Limit = Annotated[int, Meta(ge=1, le=500, description="most entries in each list")]
Offset = Annotated[int, Meta(ge=0, le=10**9, description="how many to skip: give nextOffset")]
RenderJs = Annotated[bool, Meta(description="run the page's JavaScript in Chromium: slower")]
BypassBot = Annotated[bool, Meta(description="use a browser's TLS fingerprint")]
Pattern = Annotated[
    str,
    Meta(min_length=1, max_length=500, description="text in the URL, a regex, or glob:/path/*"),
]


class Tool(Struct, rename="camel", forbid_unknown_fields=True, kw_only=True):
    network: ClassVar[bool] = False
    """It makes requests, so --offline leaves it out."""
    only_network: ClassVar[bool] = True
    """False if, of its two forms, one needs no network."""
    budget: ClassVar[int] = 60_000
    """The most bytes of JSON that it returns."""

    def run(self, call: Call) -> Json | list[Json]:
        raise NotImplementedError

    def seconds(self) -> float:
        """The time after which it is killed."""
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
        (reference,), named = msgspec.json.schema_components([cls], ref_template="{name}")
        schema: Json = _flat(reference, named)
        del schema["description"]
        return schema

    @classmethod
    def parse(cls, arguments: Mapping[str, Any]) -> Self:
        """Null means the default, and a number may come as text: models send both."""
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


def _flat(schema: Any, named: Json) -> Any:
    """With no `$ref` and no union with null, which some clients cannot read."""
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return _flat({k: v for k, v in named[schema["$ref"]].items() if k != "title"}, named)
    if "anyOf" in schema:
        (schema,) = (each for each in schema["anyOf"] if each != {"type": "null"})
        return _flat(schema, named)
    return {key: _flat(value, named) for key, value in schema.items()}
