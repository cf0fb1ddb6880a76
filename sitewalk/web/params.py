"""Reading a request: its store, its page of a long list, and its filters."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace

from starlette.requests import Request

from sitewalk.errors import UsageError
from sitewalk.reports.findings import Finding
from sitewalk.store import Store
from sitewalk.store.query import Query
from sitewalk.web.analyses import Analyses
from sitewalk.web.served import Place, Shown


@dataclass(frozen=True)
class Paging:
    """One page of a long list."""

    name: str
    """Of its parameter."""
    number: int
    size: int

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size

    @property
    def slice(self) -> slice:
        return slice(self.offset, self.offset + self.size)

    def last(self, total: int) -> int:
        return max(1, math.ceil(total / self.size))

    def within(self, total: int) -> Paging:
        """The last page stands for any number past it."""
        return replace(self, number=min(self.number, self.last(total)))


def place_of(request: Request) -> Place | None:
    """Return where the crawl that a request is about is shown, if it is about one."""
    place: Place | None = getattr(request.state, "place", request.app.state.place)
    return place


def shown_in(request: Request) -> Shown:
    """The same crawl for the whole of a request."""
    if not hasattr(request.state, "shown"):
        place = place_of(request)
        assert place, "only a crawl's views ask for it"
        request.state.shown = place.served.current()
    shown: Shown = request.state.shown
    return shown


def kept_findings(request: Request, findings: list[Finding]) -> list[Finding]:
    place = place_of(request)
    return place.without_dismissed(findings) if place else findings


def store_of(request: Request) -> Store:
    return shown_in(request).store


def analyses_of(request: Request) -> Analyses:
    return shown_in(request).analyses


def text(request: Request, name: str) -> str:
    return request.query_params.get(name, "").strip()


def whole(request: Request, name: str) -> int | None:
    value = text(request, name)
    if value and not re.fullmatch(r"[0-9]{1,9}", value):
        raise UsageError(f"{name} must be a whole number, not {value!r}")
    return int(value) if value else None


def paging(request: Request, size: int, name: str = "page") -> Paging:
    return Paging(name, whole(request, name) or 1, size)


def page_filter(request: Request) -> Query:
    query = Query(text(request, "status") or None, text(request, "url"), whole(request, "depth"))
    query.validate()
    return query


def verdict_in(request: Request) -> str | None:
    verdict = text(request, "verdict")
    if verdict not in ("", "broken", "unverified"):
        raise UsageError(f"verdict must be broken or unverified, not {verdict!r}")
    return verdict or None
