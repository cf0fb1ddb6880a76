"""Templates. Every value is escaped, and no stored HTML is ever read."""

from __future__ import annotations

import re
import shlex
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse

from sitewalk.gaps import SKIP_REASONS
from sitewalk.reports.charts import STATUS_TONES, bar_chart
from sitewalk.reports.htmlpage import readable
from sitewalk.reports.wording import besides, describe, without_flags
from sitewalk.safetext import counted
from sitewalk.standards.urls import host_of, origin_of, target_of

_URL = re.compile(r"""(https?://[^\s<>"“”]*[^\s<>"“”.,;:')])""")


def address(path: str, /, **parameters: object) -> str:
    query = urlencode(
        {name: value for name, value in parameters.items() if value not in (None, "")}
    )
    return f"{path}?{query}" if query else path


def tone(status: int | str | None) -> str:
    return STATUS_TONES.get(f"{str(status)[0]}xx", "error")


@pass_context
def _linked(context: Context, text: str, view: str = "/page") -> Markup:
    """Text in which each URL is readable, and leads to its own view."""
    parts = _URL.split(text)
    for at in range(1, len(parts), 2):
        link = Markup('<a class="url" href="{}">{}</a>')
        parts[at] = link.format(address(view, url=parts[at]), context["short"](parts[at]))
    return Markup().join(parts)


def _size(count: int | None) -> str:
    if count is None:
        return ""
    if count < 1000:
        return f"{count} B"
    if count < 10**6:
        return f"{count / 1000:.0f} KB"
    return f"{count / 10**6:,.1f} MB"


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
    linked=_linked,
    command=shlex.join,
    tone=tone,
    described=describe,
    without_flags=without_flags,
    skip_reason=lambda reason: SKIP_REASONS.get(reason, reason),
)
_TEMPLATES.globals.update(
    address=address,
    besides=besides,
    chart=lambda *args: Markup(bar_chart(*args)),  # it escapes its own labels
)


def render(request: Request, template: str, /, status: int = 200, **values: Any) -> HTMLResponse:
    shown = request.app.state.served.latest
    seed = shown.seed
    origin = seed and origin_of(seed)
    html = _TEMPLATES.get_template(template).render(
        site=host_of(seed) if seed else "sitewalk",
        compares=shown.earlier is not None,
        path=request.url.path,
        given=request.query_params,
        here=lambda **changes: address(request.url.path, **{**request.query_params, **changes}),
        short=lambda url: readable(target_of(url) if url.startswith(f"{origin}/") else url),
        **values,
    )
    return HTMLResponse(html, status)
