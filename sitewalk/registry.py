"""The transports, extractors, audit checks and formats that a command can use, by name.

Built-in parts and a plug-in's are added alike, by a `register(registry)` function. Each set of
plug-ins has a registry of its own (`Plugins.registry`), so no crawl sees another's.
"""

from __future__ import annotations

import importlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from sitewalk.errors import PluginError, SitewalkError, UsageError, is_closed_pipe
from sitewalk.safetext import printable, redact

if TYPE_CHECKING:
    from sitewalk.extract.registry import Extractor
    from sitewalk.fetch.protocol import Transport
    from sitewalk.formats.rows import Layout, RowFormat
    from sitewalk.reports.audit.checks.check import Check
    from sitewalk.reports.export import Export

T = TypeVar("T")

_NAME = re.compile(r"[a-z][a-z0-9_-]*")


class Format(NamedTuple, Generic[T]):
    """A way to write something out."""

    writer: T
    endings: tuple[str, ...] = ()
    """The file endings that choose it when no format is named."""
    parts: tuple[str, ...] = ()
    """The parts of a record that a row format reads, or of a report that a report format does."""


class Table(Mapping[str, T]):
    """The parts of one kind. The built-in ones are imported when it is first read."""

    def __init__(self, kind: str, home: str) -> None:
        self.kind = kind
        self._home = home
        self._added: dict[str, T] = {}
        self._plugins: dict[str, str | None] = {}

    def add(self, name: str, part: T, plugin: str | None) -> None:
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise UsageError(f"the {self.kind} name {name!r} must be lower case, with no spaces")
        if name in self._added:
            raise UsageError(f"{self._plugins[name]} has already added the {self.kind} {name}")
        self._added[name] = part
        self._plugins[name] = plugin

    def plugin_of(self, name: str) -> str | None:
        """Return the name of the plug-in that added a part, or None for a built-in one."""
        return self._plugins.get(name)

    @contextmanager
    def running(self, name: str) -> Iterator[None]:
        """Enclose the use of a part, so that an error in a plug-in's names the plug-in."""
        with naming_plugin(self.plugin_of(name), f"its {self.kind} {name}"):
            yield

    def __getitem__(self, name: str) -> T:
        return self._parts[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    @cached_property
    def _parts(self) -> dict[str, T]:
        built_in = _registered_by(self._home)[self.kind]._added
        for name, plugin in self._plugins.items():
            if name in built_in:
                raise UsageError(f"plug-in {plugin}: {name} is the name of a built-in {self.kind}")
        return {**built_in, **self._added}


class Registry:
    """What a plug-in's `register` is given."""

    def __init__(self) -> None:
        # Each table names the module whose `register` adds its built-in parts.
        self.transports: Table[Any] = Table("transport", "fetch.layers")
        self.extractors: Table[Extractor] = Table("extractor", "extract.registry")
        self.checks: Table[Check] = Table("check", "reports.audit.checks")
        self.row_formats: Table[Format[Callable[[Layout], RowFormat]]] = Table(
            "row format", "formats.rows"
        )
        self.export_formats: Table[Format[Callable[[Export], int]]] = Table(
            "export format", "reports.export"
        )
        self.report_formats: Table[Format[Callable[[Any], Iterable[str | bytes]]]] = Table(
            "report format", "reports.formats"
        )
        self._plugin: str | None = None

    def include(self, plugin: str, register: Callable[[Registry], object]) -> None:
        """Call a plug-in's `register`, and note that what it adds is that plug-in's."""
        self._plugin = plugin
        with naming_plugin(plugin, "register"):
            register(self)

    def add_transport(self, name: str, transport: Transport | Any) -> None:
        """Add a choice for `--transport`: an object with `fetch(request)`, or its class."""
        if self._plugin and not hasattr(transport, "fetch"):
            raise UsageError(f"the transport {name} has no fetch(request) method")
        self.transports.add(name, transport, self._plugin)

    def add_extractor(self, name: str, extractor: Extractor) -> None:
        """Add a choice for `--extractors`: a function from a `Document` to what JSON can hold."""
        self.extractors.add(name, extractor, self._plugin)

    def add_check(self, check: Check) -> None:
        """Add a check to the audit."""
        self.checks.add(check.name, check, self._plugin)

    def add_row_format(
        self,
        name: str,
        make: Callable[[Layout], RowFormat],
        *,
        endings: Iterable[str] = (),
        parts: Iterable[str] = ("links", "data", "items"),
    ) -> None:
        """Add a format with text for each page, which both a crawl and `export` can write."""
        self.row_formats.add(name, Format(make, _endings(endings), tuple(parts)), self._plugin)

    def add_export_format(
        self, name: str, write: Callable[[Export], int], *, endings: Iterable[str] = ()
    ) -> None:
        """Add a format for `export`. `write(export)` returns how much it wrote."""
        self.export_formats.add(name, Format(write, _endings(endings)), self._plugin)

    def add_report_format(
        self,
        name: str,
        render: Callable[[Any], Iterable[str | bytes]],
        *,
        endings: Iterable[str] = (),
        parts: Iterable[str] = (),
    ) -> None:
        """Add a format for the reports. `render(output)` yields text or bytes.

        `output` is a `reports.formats.Output`. `parts` names the optional methods that it needs.
        """
        self.report_formats.add(name, Format(render, _endings(endings), tuple(parts)), self._plugin)


def _endings(given: Iterable[str]) -> tuple[str, ...]:
    if isinstance(given, str):
        given = [given]
    return tuple("." + ending.lower().removeprefix(".") for ending in given)


def format_by_ending(formats: Mapping[str, Format[Any]], path: str | None) -> str | None:
    """Return the name of the format that a file's ending stands for."""
    lowered = (path or "").lower()
    names = {ending: name for name, format in formats.items() for ending in format.endings}
    longest = max(filter(lowered.endswith, names), key=len, default="")
    return names.get(longest)


@contextmanager
def naming_plugin(plugin: str | None, place: str) -> Iterator[None]:
    """Turn what a plug-in's code raises into a PluginError. With no plug-in, do nothing."""
    try:
        yield
    except (Exception, SystemExit) as error:
        is_reader_gone = isinstance(error, OSError) and is_closed_pipe(error)
        if plugin is None or is_reader_gone or isinstance(error, PluginError):
            raise
        raise PluginError(describe_failure(plugin, place, error)) from error


def describe_failure(plugin: str, place: str, error: BaseException) -> str:
    """Return one line that says which plug-in failed, where and how."""
    cause = str(error)
    if not isinstance(error, SitewalkError):
        cause = f"{type(error).__name__}: {cause}"
    return printable(redact(f"plug-in {plugin} failed in {place}: {cause}"))


@cache
def _registered_by(home: str) -> dict[str, Table[Any]]:
    """Return the tables of a registry that holds only what one of our modules adds, by kind."""
    registry = Registry()
    importlib.import_module(f"sitewalk.{home}").register(registry)
    return {each.kind: each for each in vars(registry).values() if isinstance(each, Table)}
