"""Charts as inline SVG, with no script and no inline style.

They take the text colour around them. A page colours a bar through its class: `bar`, and its tone.
"""

from __future__ import annotations

from collections.abc import Mapping
from html import escape

from sitewalk.safetext import printable

STATUS_TONES = {"2xx": "good", "3xx": "notice", "4xx": "error", "5xx": "error", "failed": "error"}

_ROW, _BAR = 26, 14
_MAX_LABEL = 24
_CHARACTER = 1.9
"""About the share of a narrow chart's width, in percent, that one character takes."""


def bar_chart(
    title: str,
    counts: Mapping[str, int],
    tones: Mapping[str, str] | None = None,
    links: Mapping[str, str] | None = None,
) -> str:
    """A labelled bar for each count. It fills the width that it is given; its text never scales."""
    if not counts:
        return ""
    most = max(*counts.values(), 1)
    left = min(max(map(len, counts)), _MAX_LABEL) * _CHARACTER + 6
    room = 100 - left - len(f"{most:,}") * _CHARACTER - 6
    rows = []
    for at, (label, count) in enumerate(counts.items()):
        length = max(room * count / most, 0.6) if count else 0
        row = _row(label, count, at * _ROW, left, length, (tones or {}).get(label, ""))
        rows.append(
            f'<a href="{_safe(links[label])}">{row}</a>' if links and label in links else row
        )
    return (
        f'<svg class="chart" width="100%" height="{len(rows) * _ROW}" role="group" '
        f'aria-label="{_safe(title)}" font-size="13" fill="currentColor">{"".join(rows)}</svg>'
    )


def _row(label: str, count: int, top: int, left: float, length: float, tone: str) -> str:
    short = label if len(label) <= _MAX_LABEL else label[: _MAX_LABEL - 1] + "…"
    baseline = top + _ROW // 2 + 4
    return (
        f"<g><title>{_safe(label)}: {count:,}</title>"
        f'<text x="{left:.1f}%" dx="-8" y="{baseline}" text-anchor="end">{_safe(short)}</text>'
        f'<rect class="{_safe(f"bar {tone}".strip())}" x="{left:.1f}%" '
        f'y="{top + (_ROW - _BAR) // 2}" width="{length:.1f}%" height="{_BAR}" rx="2"/>'
        f'<text class="count" x="{left + length:.1f}%" dx="6" y="{baseline}">{count:,}</text></g>'
    )


def _safe(text: str) -> str:
    return escape(printable(text))
