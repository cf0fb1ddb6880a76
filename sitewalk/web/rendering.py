"""Templates. Every value is escaped, and no stored HTML is ever read."""

from __future__ import annotations

import re
from typing import Any
from urllib.parse import unquote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse

from sitewalk.frontier.scope import SKIP_REASONS
from sitewalk.reports.charts import STATUS_TONES, bar_chart
from sitewalk.safetext import counted
from sitewalk.standards.urls import host_of, origin_of, target_of


def address(path: str, /, **parameters: object) -> str:
    query = urlencode(
        {name: value for name, value in parameters.items() if value not in (None, "")}
    )
    return f"{path}?{query}" if query else path


def tone(status: int | str | None) -> str:
    return STATUS_TONES.get(f"{str(status)[0]}xx", "error")


def readable(url: str) -> str:
    """With its letters unescaped. ASCII escapes, spaces and invisible marks stay as they are."""

    def letters(escapes: re.Match[str]) -> str:
        text = unquote(escapes[0])
        return text if text.isprintable() and "\ufffd" not in text else escapes[0]

    return re.sub("(?:%[89A-Fa-f][0-9A-Fa-f])+", letters, url)


def _size(count: int | None) -> str:
    if count is None or count < 1000:
        return "" if count is None else f"{count} B"
    return f"{count / 1000:.0f} KB" if count < 10**6 else f"{count / 10**6:,.1f} MB"


_TEMPLATES = Environment(
    loader=PackageLoader("sitewalk.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    number="{:,}".format,
    counted=counted,
    size=_size,
    readable=readable,
    tone=tone,
    skip_reason=lambda reason: SKIP_REASONS.get(reason, reason),
)
_TEMPLATES.globals.update(
    address=address,
    chart=lambda *args: Markup(bar_chart(*args)),  # it escapes its own labels
)


def render(request: Request, template: str, /, status: int = 200, **values: Any) -> HTMLResponse:
    state = request.app.state
    if not getattr(state, "seed", None):  # kept, so that a lost database can still be reported
        state.seed = next(iter(state.store.settings.seeds), None)
    origin = state.seed and origin_of(state.seed)
    html = _TEMPLATES.get_template(template).render(
        site=host_of(state.seed) if state.seed else "sitewalk",
        path=request.url.path,
        given=request.query_params,
        here=lambda **changes: address(request.url.path, **{**request.query_params, **changes}),
        short=lambda url: readable(target_of(url) if url.startswith(f"{origin}/") else url),
        **values,
    )
    return HTMLResponse(html, status)
