"""Pages with their main text: reading them, splitting them by site, and scoring a text."""

from __future__ import annotations

import json
import lzma
import re
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from sitewalk.standards.domains import registered_domain

HELD_OUT = 4
"""The fold that the benchmark scores."""


def read_pages(path: Path) -> Iterator[dict[str, Any]]:
    with (lzma.open if path.suffix == ".xz" else open)(path, "rb") as lines:
        yield from map(json.loads, lines)


def site_of(page: dict[str, Any]) -> str:
    return registered_domain(page["url"]) or str(page["id"])


def fold_of(page: dict[str, Any]) -> int:
    return int.from_bytes(sha256(site_of(page).encode()).digest()[:4]) % 5


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def score(found: str, wanted: str) -> tuple[float, float, float]:
    """Precision, recall and F1 over bags of words."""
    got, expected = Counter(words(found)), Counter(words(wanted))
    if not (right := (got & expected).total()):
        return (0.0, 0.0, 0.0) if got or expected else (1.0, 1.0, 1.0)
    return (
        right / got.total(),
        right / expected.total(),
        2 * right / (got.total() + expected.total()),
    )
