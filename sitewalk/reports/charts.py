"""Charts as inline SVG, with no script and no inline style.

They take the text colour around them. A page colours a bar through its class: `bar`, and its tone.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from markupsafe import Markup

from sitewalk.reports.htmlpage import render

STATUS_TONES = {"2xx": "good", "3xx": "notice", "4xx": "error", "5xx": "error", "failed": "error"}

_LEAST_PERCENT = 0.6
"""A count of one still shows."""


@dataclass(frozen=True)
class _Bar:
    label: str
    count: int
    percent: float
    tone: str
    link: str | None


def bar_chart(
    title: str,
    counts: Mapping[str, int],
    tones: Mapping[str, str] | None = None,
    links: Mapping[str, str] | None = None,
) -> Markup:
    """Return a chart with a labelled bar for each count."""
    if not counts:
        return Markup()
    tones = tones or {}
    links = links or {}
    most = max(counts.values())
    bars = []
    for label, count in counts.items():
        percent = max(100 * count / most, _LEAST_PERCENT) if count else 0
        bars.append(_Bar(label, count, percent, tones.get(label, ""), links.get(label)))
    return Markup(render("templates/chart.svg", title=title, bars=bars))
