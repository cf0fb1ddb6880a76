"""A crawl's own facts, each declared once with its place in the `notes` table and its type."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from msgspec import Struct

from sitewalk.config.saved import Settings
from sitewalk.gaps import Gap
from sitewalk.records import Stats

T = TypeVar("T")


@dataclass(frozen=True)
class Note(Generic[T]):
    """One fact. Read it with `Store.get`, and write it with `Batch.set`."""

    name: str
    type: type[T]
    topic: str = "crawl"


@dataclass(frozen=True)
class Topic(Generic[T]):
    """Facts of one type under many names, such as one for each host. Read it with `Store.all`."""

    name: str
    type: type[T]

    def __getitem__(self, name: str) -> Note[T]:
        return Note(name, self.type, self.name)


class OriginFacts(Struct, omit_defaults=True, frozen=True):
    """What a crawl has learnt of a seed's origin."""

    trusted: bool = False
    """The user named it, so it gets the crawl's credentials."""
    login: bool = False
    """Its URL had a password, which a resume must give again."""
    private: bool | None = None
    answered: bool = False


class HostFacts(Struct, omit_defaults=True, frozen=True):
    """What a crawl has learnt of a host. The last three are about its latest run."""

    rate: float | None = None
    """The requests a second that it is kept to, since it refused more."""
    has_refused: bool = False
    """It answered with a 429, a 503 or a wall, so its requests at once are kept low."""
    working_url: str | None = None
    """A page that answered, for telling an outage from broken pages."""
    down_since: float | None = None
    """The Unix time at which it was found to be down, unless it came back."""
    given_up: bool = False
    trouble: str | None = None
    """Why it is down or given up."""


class SitemapTrust(Struct, omit_defaults=True):
    """How a sitemap's `lastmod` values have held up."""

    confirmed: int = 0
    """Pages that it called unchanged, and that were fetched and found so."""
    taken: int = 0
    """Pages that were taken on its word."""
    wrong_about: str | None = None
    """The first page that it called unchanged, and that had changed."""


class LoginFacts(Struct, omit_defaults=True, frozen=True):
    """What a crawl has learnt of whether its login works."""

    proven_at: str | None = None
    """A page that showed it, and that a resume's login is tried on."""
    to_compare: list[str] = []
    """Pages that were yet to be compared with a visitor's."""
    unproven: int = 0
    """The number of pages that were read with no sign of it."""


class Notice(Struct, omit_defaults=True, frozen=True):
    """Something that stood between a crawl and some content, with the flag that would help."""

    text: str = ""
    stopped_a_seed: bool = False
    """Nothing was reached through one of the seeds."""


class Barrier(Struct, frozen=True):
    """A kind of element that breaks one of axe-core's rules."""

    rule: str
    help: str
    element: str
    """Its tag and class."""
    html: str
    """The start of the first such element."""


class Inspection(Struct, omit_defaults=True):
    """A page that was chosen for `--accessibility`."""

    number: int
    url: str
    template: str
    barriers: list[Barrier] | None = None
    """None until it is tested."""
    failure: str | None = None


class Cursor(Struct):
    """How far the output has got."""

    seq: int = 0
    """The last page written."""
    file: str = ""
    """The file and format that `offset` and `tail` describe."""
    offset: int = 0
    tail: int = 0
    """A checksum of the bytes just before `offset`."""


SETTINGS = Note("settings", Settings)
STATS = Note("stats", Stats)
STATE = Note("state", dict[str, Any])
CONTENTS = Note("contents", list[str])
"""What the crawl kept of every page."""
COUNTED = Note("counted", int)
"""Pages that count towards --max-pages."""
DELIVERED = Note("delivered", int)
"""The last page that the caller's loop received."""
OUTPUT = Note("output", Cursor)
LAST_SEQ = Note("last_seq", int)
SEEDING = Note("seeding", bool)
"""The store has only some of its seeds."""
SEED_REACHED = Note("seed_reached", bool)
SEED_LEADS = Note("seed_leads", list[str])
GAPS = Note("gaps", list[Gap])
"""What made the last run incomplete, by the engine and its features."""
HAS_RENDERED = Note("has_rendered", bool)
"""Some page came through a browser, whether or not the user asked for that."""
SESSIONS = Note("sessions", list[int])
VARIANT = Note("variant", list[str])
"""Words for who made the crawl's requests, and how. They hold no secret."""
HANDLER_ACCOUNT = Note("handler_account", str)
"""The word for the logins that a handler has sent."""
LOGIN = Note("login", LoginFacts)
NOTICES = Topic("notices", Notice)
"""By the option that would help."""
ORIGINS = Topic("origins", OriginFacts)
HOSTS = Topic("hosts", HostFacts)
ROBOTS_FILES = Topic("robots_files", str)
"""By origin of the seeds' sites, the text of its robots.txt. It is empty where there is none."""
SITEMAP_TRUST = Topic("sitemap_trust", SitemapTrust)
INSPECTIONS = Topic("inspections", Inspection)
PAUSES = Topic("pauses", float)
"""By host, the Unix time until which it is left alone."""
COOKIES = Topic("cookies", list[Any])
FOREIGN_KEYS = Topic("foreign_keys", str)
"""By hex fingerprint, another crawler's key for an imported request."""
