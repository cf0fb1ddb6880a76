"""Plug-ins: finding them, loading them, and carrying them to the consumers.

Naming a plug-in runs nothing. Its code is loaded when a hook or the registry is first asked for,
once in each process.
"""

from __future__ import annotations

import importlib
import inspect
import os
import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple

from sitewalk.errors import UsageError
from sitewalk.registry import Registry, describe_failure

ENTRY_POINTS = "sitewalk.plugins"
HOOKS = ("on_request", "on_response", "on_item", "register")

_EXPECTED = "FILE.py, a module's name, an installed plug-in's name, or an object with hooks"


class Hook(NamedTuple):
    """One plug-in's function."""

    plugin: str
    function: Callable[..., Any]


class Plugin:
    """A plug-in that is an object or a module which its user already holds."""

    location: str | None = None
    """What loads it again on a resume."""

    def __init__(self, given: Any) -> None:
        self.given = given
        self.name: str = getattr(given, "__name__", type(given).__name__)

    @cached_property
    def hooks(self) -> dict[str, Callable[..., Any]]:
        try:
            loaded = self._load()
            if isinstance(loaded, type):
                loaded = loaded()
        except (Exception, SystemExit) as error:
            raise UsageError(describe_failure(self.name, "loading", error)) from error
        hooks = {name: getattr(loaded, name) for name in HOOKS if hasattr(loaded, name)}
        if not hooks:
            raise UsageError(f"plug-in {self.name} has none of {', '.join(HOOKS)}")
        for name, function in hooks.items():
            if not _is_plain_function(function):
                raise UsageError(
                    f"plug-in {self.name}: {name} must be a function, with no async or yield"
                )
        return hooks

    def _load(self) -> object:
        return self.given

    def __getstate__(self) -> dict[str, Any]:
        """A consumer loads the hooks for itself."""
        return {name: value for name, value in vars(self).items() if name != "hooks"}


class _Named(Plugin):
    """An installed plug-in, or else a module."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.location = name
        self.given = name

    def _load(self) -> object:
        from importlib.metadata import entry_points

        installed = entry_points(group=ENTRY_POINTS)
        if self.name in installed.names:
            return installed[self.name].load()
        try:
            return importlib.import_module(self.name)
        except ModuleNotFoundError as error:
            if not f"{self.name}.".startswith(f"{error.name}."):
                raise
        names = ", ".join(sorted(installed.names)) or "none"
        raise UsageError(
            f"no module or installed plug-in has that name (installed: {names}), "
            "and a file's name ends in .py"
        )


class _File(Plugin):
    """A file. Its source travels with it, so the machines of a cluster need no copy."""

    def __init__(self, path: str) -> None:
        self.name = os.path.basename(path)
        self.given = os.path.abspath(os.path.expanduser(path))
        self.location = self.given

    @cached_property
    def _source(self) -> bytes:
        with open(self.given, "rb") as file:
            return file.read()

    def _load(self) -> object:
        return run_file(self.given, self._source, "sitewalk_plugin")


class Plugins(tuple[Plugin, ...]):
    """The plug-ins of one crawl or report, in the order in which they were given."""

    @classmethod
    def of(cls, given: Any) -> Plugins:
        """Take one plug-in, several or None, as `plugins=` does."""
        if isinstance(given, Plugins):
            return given
        if given is None:
            return NO_PLUGINS
        if isinstance(given, str | bytes) or not isinstance(given, Iterable):
            given = [given]
        plugins = [_plugin(each) for each in given if each != "none"]
        return cls({each.location or id(each.given): each for each in plugins}.values())

    @cached_property
    def registry(self) -> Registry:
        """The built-in parts, and those that these plug-ins add."""
        registry = Registry()
        for hook in self.hooks("register"):
            registry.include(hook.plugin, hook.function)
        return registry

    def hooks(self, name: str) -> list[Hook]:
        return [Hook(each.name, each.hooks[name]) for each in self if name in each.hooks]

    def has(self, *hooks: str) -> bool:
        """Return whether any plug-in has any of these hooks."""
        return any(hook in plugin.hooks for plugin in self for hook in hooks)

    def may_add_credentials(self, transport: object) -> bool:
        """Return whether they can sign requests. Others ask `options.fetch.plugin_credentials`."""
        if self.has("on_request"):
            return True
        return isinstance(transport, str) and bool(self.registry.transports.plugin_of(transport))

    def for_consumers(self, transport: object, extractors: Iterable[object]) -> Plugins:
        """Return those that consumers run. The others are neither copied nor loaded again."""
        registry = self.registry
        in_use = {registry.extractors.plugin_of(x) for x in extractors if isinstance(x, str)}
        if isinstance(transport, str):
            in_use.add(registry.transports.plugin_of(transport))
        return Plugins(
            plugin
            for plugin in self
            if plugin.name in in_use or plugin.hooks.keys() & {"on_request", "on_response"}
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Plugins, (tuple(self),)


NO_PLUGINS = Plugins()


def run_file(path: str, source: bytes, name: str) -> ModuleType:
    """Run a user's file as a module that can import its neighbours, and is not in sys.modules."""
    module = ModuleType(name)
    module.__file__ = path
    folder = os.path.dirname(path)
    if folder not in sys.path:
        sys.path.append(folder)
        USER_FOLDERS.append(folder)
    sys.modules[name] = module  # dataclasses look themselves up here
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    finally:
        sys.modules.pop(name, None)
    return module


USER_FOLDERS: list[str] = []
"""The folders that `run_file` has added to sys.path. Consumers add them too."""


def _plugin(given: Any) -> Plugin:
    if isinstance(given, Plugin):
        return given
    if isinstance(given, os.PathLike):
        given = os.fspath(given)
    if not isinstance(given, str):
        if not any(hasattr(given, name) for name in HOOKS):
            raise UsageError(f"a plug-in is {_EXPECTED}, not {type(given).__name__}")
        return Plugin(given)
    if given.endswith(".py"):
        return _File(given)
    if not all(part.replace("-", "_").isidentifier() for part in given.split(".")):
        raise UsageError(f"a plug-in is {_EXPECTED}, not {given!r}")
    return _Named(given)


def _is_plain_function(function: object) -> bool:
    lazy = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    return callable(function) and not any(test(function) for test in lazy)
