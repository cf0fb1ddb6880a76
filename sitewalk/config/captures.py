"""Finding the lists and dicts that users' functions fill in vain, since consumers fill copies.

One that is also read, such as a cache, is of use where it is. So only those are named that no
function does anything with but add to.
"""

from __future__ import annotations

import dis
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

_ADDERS = frozenset(("append", "appendleft", "extend", "insert", "add", "update"))


def filled_in_vain(functions: Iterable[FunctionType]) -> list[str]:
    """Their names. `functions` must be all those that share the copies."""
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
