"""What the producer and a consumer say to each other.

The producer sends the pickled `ConsumerConfig` once, and then lists of jobs. The consumer sends
reports, the first of them empty, to say that it is ready. An empty list of jobs tells it to leave.
"""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from sitewalk.captures import Capture
from sitewalk.consumer.leaks import Leak
from sitewalk.extract.login import LoginPage
from sitewalk.fetch.protocol import Visit, Visitor
from sitewalk.frontier.evidence import Evidence
from sitewalk.records import PageError, timestamp
from sitewalk.safetext import printable, redact
from sitewalk.standards.robots import ParsedRobots
from sitewalk.standards.sitemaps import Sitemap
from sitewalk.tasks import Extras, Found, Kind, Record, Value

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
    last_try: bool = False
    watched: bool = False
    """Trap detection wants its evidence."""
    is_hop: bool = False
    logged_in: bool = False
    """It goes where the crawl has logged in, so a 401 or a login form says that this has ended."""
    visitor: Visitor | None = None
    first: tuple[str, Extras | None] | None = None
    stored: Capture | None = None
    """The answer, or with `revalidate` what a 304 stands for."""
    revalidate: bool = False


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
    sitemap: Sitemap | None = None
    steer: Steer | None = None
    traceback: str | None = None
    status_message: str | None = None
    evidence: Evidence | None = None
    is_shell: bool = False
    """A seed that has next to nothing in it until its scripts run."""
    only_routes: bool = False
    """Its only links are routes such as `#/a`, which the crawl does not follow."""
    visit: Visit | None = None
    login_page: LoginPage | None = None
    was_cached: bool = False
    """The producer sets it: no request was made."""
    has_password: bool = False
    is_only_login: bool = False
    """It is a seed that shows a crawl with an account little but a login form."""
    logged_out: bool = False
    logout_links: list[str] = []
    item_keys: dict[int, bytes] = {}
    """By their places in the record's items."""
    cut: str | None = None
    """What to say of a body that was not read whole."""
    disposition: str | None = None
    """A download's Content-Disposition."""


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
