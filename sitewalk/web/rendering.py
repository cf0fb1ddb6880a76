"""Templates. Every value is escaped, and no stored HTML is ever read."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse

from sitewalk.config.options import flag_of
from sitewalk.gaps import SKIP_REASONS, Gap
from sitewalk.reports.charts import STATUS_TONES, bar_chart
from sitewalk.reports.htmlpage import readable
from sitewalk.reports.wording import besides, describe, without_flags
from sitewalk.safetext import counted, redact
from sitewalk.standards.urls import host_of, origin_of, target_of
from sitewalk.web.params import place_of
from sitewalk.web.served import Place

_URL = re.compile(r"""(https?://[^\s<>"“”]+)""")
_PUNCTUATION = ".,;:')"


def address(path: str, /, **parameters: object) -> str:
    query = urlencode(
        {name: value for name, value in parameters.items() if value not in (None, "")}
    )
    return f"{path}?{query}" if query else path


def address_in(request: Request, path: str, /, **parameters: object) -> str:
    """Return the address of another view of the crawl that a request is about."""
    place = place_of(request)
    return address(place.prefix + path if place else path, **parameters)


def tone(status: int | str | None) -> str:
    return STATUS_TONES.get(f"{str(status)[0]}xx", "error")


@pass_context
def _linked(context: Context, text: str, view: str = "/page") -> Markup:
    """Text in which each URL is readable, and leads to its own view."""
    parts = _URL.split(text)
    for at in range(1, len(parts), 2):
        url = _without_punctuation(parts[at], context["is_known"])
        link = Markup('<a class="url" href="{}">{}</a>{}')
        rest = parts[at].removeprefix(url)
        parts[at] = link.format(context["address"](view, url=url), context["short"](url), rest)
    return Markup().join(parts)


def _without_punctuation(word: str, is_known: Callable[[str], bool]) -> str:
    """Take a sentence's punctuation off a URL. Only the crawl can tell it from the URL's own."""
    bare = word.rstrip(_PUNCTUATION)
    endings = range(min(len(word), len(bare) + 5), len(bare), -1)
    if known := next((word[:end] for end in endings if is_known(word[:end])), None):
        return known
    is_bracket_open = bare.count("(") > bare.count(")")
    return bare + ")" if is_bracket_open and word.startswith(bare + ")") else bare


@pass_context
def _gap_words(context: Context, gap: Gap) -> str:
    """Word a gap. Where there are settings, a limit is named by its own."""
    is_setting = context["has_projects"] and gap.is_limit
    return str(context["advice"](gap.message if is_setting else describe(gap)))


def _moment(when: str | datetime) -> Markup:
    """Return a time in UTC, which the page's script turns into the reader's own."""
    if not when:
        return Markup()
    utc = (datetime.fromisoformat(when) if isinstance(when, str) else when).astimezone(UTC)
    tag = Markup('<time datetime="{}">{}</time>')
    return tag.format(utc.isoformat(timespec="seconds"), f"{utc:%Y-%m-%d %H:%M} UTC")


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 5400:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


def _site_address(url: str) -> str:
    """Return a URL as an address bar shows it, and with no secret."""
    return readable(re.sub("^https?://", "", redact(url)).removesuffix("/"))


def _size(count: int | None) -> str:
    if count is None:
        return ""
    if count < 1000:
        return f"{count} B"
    if count < 10**6:
        return f"{count / 1000:.0f} KB"
    return f"{count / 10**6:,.1f} MB"


TEMPLATES = Environment(
    loader=PackageLoader("sitewalk.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters.update(
    number="{:,}".format,
    counted=counted,
    size=_size,
    readable=readable,
    linked=_linked,
    moment=_moment,
    duration=_duration,
    site_address=_site_address,
    command=shlex.join,
    tone=tone,
    flag=flag_of,
    without_flags=without_flags,
    skip_reason=lambda reason: SKIP_REASONS.get(reason, reason),
)
TEMPLATES.globals.update(
    besides=besides,
    gap_words=_gap_words,
    chart=lambda *args: Markup(bar_chart(*args)),  # it escapes its own labels
)


def render(request: Request, template: str, /, status: int = 200, **values: Any) -> HTMLResponse:
    place = place_of(request)
    path = quote(request.scope["path"])
    common = {
        "has_projects": request.app.state.place is None,
        "path": path,
        "given": request.query_params,
        "address": partial(address_in, request),
        "here": lambda **changes: address(path, **{**request.query_params, **changes}),
        "site": None,
        "advice": request.app.state.advice,
    }
    if place:
        common |= _crawl_values(place)
    return HTMLResponse(TEMPLATES.get_template(template).render(common | values), status)


def _crawl_values(place: Place) -> dict[str, Any]:
    shown = place.served.latest
    seed = shown.seed
    origin = seed and origin_of(seed)
    return {
        "site": host_of(seed) if seed else "sitewalk",
        "prefix": place.prefix,
        "compares": shown.earlier is not None,
        "has_rows": shown.has_rows,
        "advice": place.advice,
        "is_known": shown.knows,
        "short": lambda url: readable(target_of(url) if url.startswith(f"{origin}/") else url),
        **place.values(),
    }
