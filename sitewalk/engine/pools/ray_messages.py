"""What the producer and its Ray driver say to each other. A number names a consumer."""

from __future__ import annotations

from typing import Any

from msgspec import Struct


class _Message(Struct, array_like=True, tag=True):
    pass


class Connect(_Message):
    """The first command. The answer is a `Census` or a `Refusal`."""

    address: str
    runtime_env: dict[str, Any] = {}


class Start(_Message):
    number: int
    import_path: list[str]


class Send(_Message):
    number: int
    message: bytes


class Kill(_Message):
    number: int


class Census(_Message):
    cpus: int
    """Those that are free, and one for each of our consumers."""


class Refusal(_Message):
    reason: str


class Said(_Message):
    number: int
    reports: list[bytes]
    ending: str | None = None


Command = Connect | Start | Send | Kill
News = Census | Refusal | Said
