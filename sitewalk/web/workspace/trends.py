"""A figure of a project's history, as a line."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sitewalk.projects.history import Summary

_MOST_RUNS = 60
_FIGURES = (
    # The field of a Summary, its label, the view that lists it, and its tone
    ("pages", "Pages", "/pages", "notice"),
    ("failed", "Broken pages", "/links", "error"),
    ("errors", "Errors", "/findings", "error"),
    ("warnings", "Warnings", "/findings", "warning"),
    ("rows", "Rows", "/rows", "notice"),
)


@dataclass(frozen=True)
class Point:
    """One run. `x` and `y` are percentages of the chart, from its top left."""

    run: int
    value: int
    x: float
    y: float


@dataclass(frozen=True)
class Trend:
    """One figure over the complete runs, the oldest first."""

    label: str
    view: str
    tone: str
    points: list[Point]

    @property
    def change(self) -> int:
        """Since the run before the last."""
        return self.points[-1].value - self.points[-2].value if len(self.points) > 1 else 0


def trends_of(history: Sequence[Summary]) -> list[Trend]:
    """Leave out incomplete runs, whose low figures would look like a change in the site."""
    complete = [each for each in history if each.complete][-_MOST_RUNS:]
    trends = []
    for name, label, view, tone in _FIGURES:
        if not complete or getattr(complete[-1], name) is None:
            continue
        values = {each.run: getattr(each, name) for each in complete}
        known = {run: value for run, value in values.items() if value is not None}
        trends.append(Trend(label, view, tone, _points(known)))
    return trends


def _points(values: dict[int, int]) -> list[Point]:
    top = max(*values.values(), 1)
    step = 100 / max(len(values) - 1, 1)
    return [
        Point(run, value, round(at * step, 1), round(100 - 100 * value / top, 1))
        for at, (run, value) in enumerate(values.items())
    ]
