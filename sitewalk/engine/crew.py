"""Where consumers run. The pool is the same whether they are local processes or Ray actors."""

from __future__ import annotations

from typing import Protocol

Heard = tuple[int, bytes | str]
"""A consumer's number, with its message or, as text, how it ended."""


class Crew(Protocol):
    def most(self) -> int:
        """How many consumers may run now."""

    def start(self) -> int:
        """Start a consumer, without waiting for it. A number is never used twice."""

    def send(self, number: int, message: bytes) -> None:
        """Never blocks. Messages arrive in order, the plan first."""

    def wait(self, timeout: float) -> list[Heard]:
        """Whatever has come, waiting up to `timeout` for the first of it."""

    def kill(self, number: int) -> None:
        """Nothing more is heard from it."""

    def close(self) -> None:
        """End every consumer, and wait until they are gone."""
