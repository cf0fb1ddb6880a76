"""What the producer and a consumer say to each other.

The producer sends the pickled `ConsumerConfig` once, and then lists of jobs. The consumer sends
reports, the first of them empty, to say that it is ready. An empty list of jobs tells it to leave.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

import msgspec
from msgspec import Struct

from sitewalk.consumer.leaks import Leak
from sitewalk.fetch.protocol import Visit, Visitor
from sitewalk.records import PageError, timestamp
from sitewalk.safetext import printable, redact
from sitewalk.standards.robots import ParsedRobots
from sitewalk.tasks import Extras, Found, Kind, Record, Value

T = TypeVar("T")

Steer = Literal["lost", "retire", "abort"]
"""`lost`: its consumer died. `retire`: the session is blocked. `abort`: stop the crawl."""


class Job(Struct, array_like=True, gc=False):
    """A task, with all that is needed to fetch it."""

    id: int
    url: str
    kind: Kind = "page"
    depth: int = 0
    method: str = "GET"
    headers: dict[str, str] = {}
    extras: Extras | None = None
    proxy: str | None = None
    allow_private: bool = False
    is_seed: bool = False
    is_hop: bool = False
    last_try: bool = False
    visitor: Visitor | None = None
    first: tuple[str, Extras | None] | None = None
    """For a hop: the URL and the extras that its chain began with."""
    keeps_slot: bool = False
    """Even a 200 may hold news for the next request, so its slot is not freed early."""
    repeats_links: bool = False
    """Its links do not count as sent, so the next page that has them sends them again."""
    attachments: dict[str, Any] = {}


class Outcome(Struct, array_like=True, gc=False):
    """What came of a job. `found`, `values` and the record's items apply only if it is final."""

    id: int
    record: Record
    found: list[Found] = []
    values: list[Value] = []
    links_cut: int = 0
    retry: bool = False
    """Another try may mend `record.error`."""
    handled: bool = False
    """The handler accepted this status, whatever it is."""
    location: str | None = None
    cookies: list[str] = []
    wait: float | None = None
    """How long the host should be left alone."""
    private: bool | None = None
    """Whether the host's name resolved to private addresses."""
    robots: ParsedRobots | None = None
    steer: Steer | None = None
    traceback: str | None = None
    status_message: str | None = None
    visit: Visit | None = None
    was_cached: bool = False
    """No request was made. The producer sets this."""
    item_keys: dict[int, bytes] = {}
    """By their places in the record's items."""
    cut: str | None = None
    """What to say of a body that was not read whole."""
    link_selectors: dict[str, bool] = {}
    """Whether each selector that the handler gave to `enqueue_links` found a link."""
    item_types: dict[str, dict[str, str]] = {}
    """By dataset, the fields of its items that had a type which JSON lacks."""
    attachments: dict[str, Any] = {}

    @property
    def is_throttle(self) -> bool:
        """Whether the host, or a service in between, asked for fewer requests."""
        status = self.record.status
        return status == 429 or (status is None and self.wait is not None)


@dataclass(frozen=True)
class Attachment(Generic[T]):
    """A value that one half of a feature sends to the other, with a job or with an outcome."""

    name: str
    type: type[T]

    def put(self, message: Job | Outcome, value: T) -> None:
        message.attachments[self.name] = value

    def get(self, message: Job | Outcome) -> T | None:
        value = message.attachments.get(self.name)
        if value is None:
            return None
        if not isinstance(value, self.type):  # it is decoded when it is first asked for
            value = message.attachments[self.name] = msgspec.convert(value, self.type)
        return value


class Report(Struct, array_like=True, gc=False):
    """A batch of outcomes from one consumer."""

    outcomes: list[Outcome] = []
    lag: float = 0.0
    """The longest that one of these waited between its fetch and its parse."""
    fatal: str | None = None
    """Why this consumer cannot work."""
    leak: Leak | None = None
    answered: list[int] = []
    """Jobs whose outcomes are yet to come, and whose answers hold no news for the next request."""


def failed_record(url: str, kind: str, message: str) -> Record:
    return Record(url, error=page_error(kind, message), fetched_at=timestamp())


def page_error(kind: str, message: str) -> PageError:
    return PageError(kind, redact(printable(message[:1000])))
