"""Charts as inline SVG, with no script and no inline style.

They take the text colour around them. A page colours a bar through its class: `bar`, and its tone.
"""

from __future__ import annotations

from collections.abc import Mapping
from html import escape

from sitewalk.safetext import printable

STATUS_TONES = {"2xx": "good", "3xx": "notice", "4xx": "error", "5xx": "error", "failed": "error"}

_ROW = 2.3
"""In ems, so that a chart grows with its text."""
_MAX_LABEL = 24


def bar_chart(
    title: str,
    counts: Mapping[str, int],
    tones: Mapping[str, str] | None = None,
    links: Mapping[str, str] | None = None,
) -> str:
    """A labelled bar for each count. The label is above its bar, so no width clips it."""
    if not counts:
        return ""
    most = max(*counts.values(), 1)
    rows = []
    for at, (label, count) in enumerate(counts.items()):
        length = max(100 * count / most, 0.6) if count else 0
        row = _row(label, count, at * _ROW, length, (tones or {}).get(label, ""))
        rows.append(
            f'<a href="{_safe(links[label])}">{row}</a>' if links and label in links else row
        )
    return (
        f'<svg class="chart" width="100%" height="{len(rows) * _ROW:.1f}em" role="group" '
        f'aria-label="{_safe(title)}" fill="currentColor">{"".join(rows)}</svg>'
    )


def _row(label: str, count: int, top: float, length: float, tone: str) -> str:
    short = label if len(label) <= _MAX_LABEL else label[: _MAX_LABEL - 1] + "…"
    baseline = f'y="{top + 1.1:.1f}em"'
    return (
        f"<g><title>{_safe(label)}: {count:,}</title><text {baseline}>{_safe(short)}</text>"
        f'<rect class="{_safe(f"bar {tone}".strip())}" y="{top + 1.45:.2f}em" '
        f'width="{length:.1f}%" height="0.5em" rx="2"/>'
        f'<text class="count" x="100%" {baseline} text-anchor="end">{count:,}</text></g>'
    )


def _safe(text: str) -> str:
    return escape(printable(text))
