"""What the overview charts show, from one query."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from sitewalk.store import Store

_TIMES = {50: "under 50 ms", 200: "50–200 ms", 500: "200–500 ms", 1000: "0.5–1 s", 3000: "1–3 s"}
_SLOWEST = "over 3 s"
DEEPEST = 12
"""Deeper pages share one bar."""


@dataclass(frozen=True)
class Figures:
    by_status: dict[str, int]
    by_depth: dict[str, int]
    by_time: dict[str, int]


def figures_of(store: Store) -> Figures:
    steps = " ".join(f"WHEN elapsed_ms < {most} THEN {at}" for at, most in enumerate(_TIMES))
    sql = f"""SELECT status, CASE WHEN depth < {DEEPEST} THEN depth ELSE {DEEPEST} END,
            CASE {steps} ELSE {len(_TIMES)} END, count(*)
        FROM pages WHERE kind = 'page' GROUP BY 1, 2, 3"""
    statuses, depths, times = Counter[str](), Counter[int](), Counter[int]()
    for status, depth, step, count in store.db.rows(sql):
        statuses[str(status or "failed")] += count
        depths[depth] += count
        times[step] += count if status else 0
    return Figures(
        dict(sorted(statuses.items())),
        {f"{depth}{'+' * (depth == DEEPEST)}": depths[depth] for depth in sorted(depths)},
        {label: times[at] for at, label in enumerate((*_TIMES.values(), _SLOWEST))},
    )
