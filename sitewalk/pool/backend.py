"""Where consumers run. The pool is the same whether they are local processes or Ray actors."""

from __future__ import annotations

from typing import Protocol

Heard = tuple[int, bytes | str]
"""A consumer's number, with its message or, as text, how it ended."""

LOST = "was lost"
"""How an ending begins when the consumer's actor or machine went away."""


def ending_of(exit_code: int) -> str:
    if exit_code < 0:
        return f"was ended by signal {-exit_code}"
    return f"exited with code {exit_code}"


def came_from_outside(ending: str) -> bool:
    """Whether it was SIGKILL, SIGTERM or a loss. A page is seldom the cause of those."""
    return ending.startswith(LOST) or ending in (ending_of(-9), ending_of(-15))


class Backend(Protocol):
    """Starts consumers, and carries messages to and from them."""

    def most(self) -> int:
        """How many consumers may run now."""

    def start(self) -> int:
        """Start a consumer, without waiting for it. A number is never used twice."""

    def send(self, number: int, message: bytes) -> None:
        """Send a message without blocking. Messages arrive in order, the config first."""

    def wait(self, timeout: float) -> list[Heard]:
        """Return whatever has come, waiting up to `timeout` for the first of it."""

    def kill(self, number: int) -> None:
        """End a consumer at once. Nothing more is heard from it."""

    def close(self) -> None:
        """End every consumer, and wait until they are gone."""
