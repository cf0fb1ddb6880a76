"""How an option is declared."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from sitewalk.config.values import Type


@dataclass(frozen=True)
class Option:
    type: Type
    default: Any
    help: str
    short: str | None = None
    shown_default: str | None = None
    """The default in words, where its value would not tell."""
    saved: bool = True
    """It is kept in the store, and holds on a resume unless given anew."""
    secret: bool = False
    """Its value is never stored or shown, so a resume must give it again."""
    flag: bool = True
    """False for a keyword that has no flag, key or variable."""


def option(default: Any, type: Type, help: str, **more: Any) -> Any:
    """A field of an option group. With a default of None, the word `none` clears it."""
    metadata = {"option": Option(type, default, help, **more)}
    return field(default_factory=lambda: default, metadata=metadata)
