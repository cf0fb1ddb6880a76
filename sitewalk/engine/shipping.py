"""Getting users' code to the consumers: closures, notebook cells and `--handler` files alike."""

from __future__ import annotations

import io
import marshal
import os
import pickle
import sys
from collections.abc import Callable
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

from sitewalk.config.captures import filled_in_vain
from sitewalk.config.checks import check_handler
from sitewalk.config.values import suggestion
from sitewalk.errors import UsageError
from sitewalk.logs import log

_handler_folders: list[str] = []


def packed(value: object) -> bytes:
    """A pickle that `pickle.loads` opens in any consumer, with the folders that it imports from."""
    return pickle.dumps(_Parcel(_pickled(value, [])))


def check_shipping(value: object) -> None:
    """Refuse what cannot be sent, and point out what would do nothing once it is."""
    copied: list[FunctionType] = []
    _pickled(value, copied)
    for name in filled_in_vain(copied):
        log.warning(
            "what is added to %r will be lost: handlers and extractors run in other processes, "
            "on copies. Call ctx.push_data(item), and read page.items",
            name,
        )


def _pickled(value: object, copied: list[FunctionType]) -> bytes:
    """`copied` gets the functions that travel by value, rather than by name."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, each: Any) -> Any:
            if isinstance(each, CodeType):  # cloudpickle would drop the file name from tracebacks
                return marshal.loads, (marshal.dumps(each),)
            reduced = super().reducer_override(each)
            if isinstance(each, FunctionType) and reduced is not NotImplemented:
                copied.append(each)
            return reduced

    inner = io.BytesIO()
    try:
        Pickler(inner).dump(value)
    except Exception as error:
        raise UsageError(
            "the handler, an extractor or the transport cannot be sent to the consumers "
            f"({error}): they run in other processes and get copies of what they use, so "
            "create locks, files and connections inside the function"
        ) from error
    return inner.getvalue()


class _Parcel:
    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, (_handler_folders, self._pickled)


def _unpacked(folders: list[str], pickled: bytes) -> Any:
    sys.path += [folder for folder in folders if folder not in sys.path]
    return pickle.loads(pickled)


def load_handler(spec: str) -> Callable[..., object]:
    """`file.py:name`."""
    path, name = (spec, "handler") if spec.endswith(".py") else spec.rsplit(":", 1)
    try:
        with open(path, "rb") as file:
            names = _executed(os.path.abspath(path), file.read())
    except (Exception, SystemExit) as error:
        raise UsageError(
            f"cannot load the handler {path}: {type(error).__name__}: {error}"
        ) from error
    if name not in names:
        raise UsageError(f"{path} has no {name!r}{suggestion(name, names)}")
    try:
        return check_handler(names[name])
    except ValueError as error:
        raise UsageError(f"{spec} must be {error}") from None


@lru_cache(maxsize=1)  # a crawl loads it twice: to check it, and to run it
def _executed(path: str, source: bytes) -> dict[str, Any]:
    """The module is left out of sys.modules, so that its functions travel by value."""
    module = ModuleType("sitewalk_handler")
    module.__file__ = path
    if (folder := os.path.dirname(path)) not in sys.path:
        sys.path.append(folder)
        _handler_folders.append(folder)
    sys.modules[module.__name__] = module  # dataclasses look themselves up here
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    finally:
        del sys.modules[module.__name__]
    return vars(module)
