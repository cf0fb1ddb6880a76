"""Getting users' code to the consumers, and warning of what would be lost on the way."""

from __future__ import annotations

import dis
import io
import marshal
import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from sitewalk.config.checks import check_handler
from sitewalk.config.values import suggestion
from sitewalk.errors import UsageError
from sitewalk.logs import log
from sitewalk.plugins import USER_FOLDERS, run_file


def packed(value: object) -> bytes:
    """A pickle that `pickle.loads` opens in any consumer, with the folders that it imports from."""
    return pickle.dumps(_Parcel(_pickled(value, [])))


def check_shipping(value: object) -> None:
    """Refuse what cannot be sent, and point out what would do nothing once it is."""
    copied: list[FunctionType] = []
    _pickled(value, copied)
    for name in write_only_containers(copied):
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
            "the handler, an extractor, a plug-in or the transport cannot be sent to the consumers "
            f"({error}): they run in other processes and get copies of what they use, so "
            "create locks, files and connections inside the function"
        ) from error
    return inner.getvalue()


class _Parcel:
    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, (USER_FOLDERS, self._pickled)


def _unpacked(folders: list[str], pickled: bytes) -> Any:
    sys.path += [folder for folder in folders if folder not in sys.path]
    return pickle.loads(pickled)


def load_handler(spec: str) -> Callable[..., object]:
    """Load the handler that `file.py:name` names."""
    path, name = (spec, "handler") if spec.endswith(".py") else spec.rsplit(":", 1)
    try:
        with open(path, "rb") as file:
            names = _executed(os.path.abspath(path), file.read())
    except (Exception, SystemExit) as error:
        raise UsageError(
            f"cannot load the handler {path}: {type(error).__name__}: {error}"
        ) from error
    if name not in names:
        hint = suggestion(name, names) or f": name the function or Router, as in {path}:NAME"
        raise UsageError(f"{path} has no {name!r}{hint}")
    try:
        return check_handler(names[name])
    except ValueError as error:
        raise UsageError(f"{spec} must be {error}") from None


@lru_cache(maxsize=1)  # a crawl loads it twice: to check it, and to run it
def _executed(path: str, source: bytes) -> dict[str, Any]:
    """Run the file. It stays out of sys.modules, so that its functions travel by value."""
    return vars(run_file(path, source, "sitewalk_handler"))


# Finding the lists and dicts that users' functions fill in vain, since consumers fill copies.
#
# One that is also read, such as a cache, is of use where it is. So only those are named that no
# function does anything with but add to.


_ADDERS = frozenset(("append", "appendleft", "extend", "insert", "add", "update"))


def write_only_containers(functions: Iterable[FunctionType]) -> list[str]:
    """Return their names. `functions` must be all those that share the copies."""
    filled: dict[int, str] = {}
    read: set[int] = set()
    for function in functions:
        read.update(map(id, function.__defaults__ or ()))
        for name, value, only_adds in _uses(function):
            if only_adds:
                filled[id(value)] = name
            else:
                read.add(id(value))
                read.update(map(id, value.values() if isinstance(value, dict) else value))
    return sorted({name for key, name in filled.items() if key not in read})


def _uses(function: FunctionType) -> Iterator[tuple[str, Any, bool]]:
    enclosed = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            enclosed[name] = cell.cell_contents
    scopes = {"LOAD_GLOBAL": function.__globals__, "LOAD_DEREF": enclosed}
    for code in _with_nested(function.__code__):
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for at, step in enumerate(steps):
            value = scopes[step.opname].get(step.argval) if step.opname in scopes else None
            if type(value) in (list, dict, set, deque):
                yield step.argval, value, _only_adds(steps[at + 1 :])


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _only_adds(following: list[dis.Instruction]) -> bool:
    """Whether the value that was just loaded meets `.append(...)` or the like, or `[key] = ...`."""
    if following[0].opname in ("LOAD_METHOD", "LOAD_ATTR"):
        return following[0].argval in _ADDERS
    above = 0
    for step in following:
        if step.opname == "STORE_SUBSCR":
            return above == 1
        above += dis.stack_effect(step.opcode, step.arg)
        if above < 1 or step.opcode in dis.hasjrel:
            break
    return False
