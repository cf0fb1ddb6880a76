"""The internal records that the frontier, the consumers and the store pass between them."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from sitewalk.captures import Capture, SavedFile
from sitewalk.ranks import rank_of
from sitewalk.records import Link, Page, PageError, Request, is_ok
from sitewalk.standards.charsets import decode
from sitewalk.standards.domains import site_of
from sitewalk.standards.robots import MAX_ROBOTS_BYTES
from sitewalk.standards.sitemaps import MAX_SITEMAP_BYTES
from sitewalk.standards.urls import hostname_of

Kind = Literal[
    "page", "check", "stylesheet", "sitemap", "robots", "login", "download", "probe", "inspection"
]
"""Why a URL is fetched. KINDS says what follows from that."""


class TaskKind(NamedTuple):
    """How the tasks of one kind are fetched, read, retried and counted."""

    stored_as: Kind
    """Its name in the store and in fingerprints. One URL under two of these is two tasks."""
    body: Literal["readable", "all", "none"]
    """Which bodies are downloaded. `readable` is those of the media types that have a reader."""
    max_body: int | None = None
    """None is --max-body."""
    is_page: bool = False
    """It counts towards --max-pages, meets --include, and may be rendered and handled."""
    is_check: bool = False
    """Its status is its result: a failure is no news, a 429 is final, and it adds no depth."""
    head_first: bool = False
    """It is asked for with HEAD, and with GET only if that fails."""
    is_file: bool = False
    """Its body goes to --files. Like a check, it adds no depth."""
    is_own: bool = False
    """A feature asks for it with `core.request`. It is never stored, and stays on its session."""
    skips_robots: bool = False
    """It waits for no robots.txt, and goes ahead of its host's other tasks."""


KINDS: dict[Kind, TaskKind] = {
    "page": TaskKind("page", "readable", is_page=True),
    "check": TaskKind("check", "none", 0, is_check=True, head_first=True),
    "stylesheet": TaskKind("check", "all", is_check=True),
    "sitemap": TaskKind("sitemap", "all", MAX_SITEMAP_BYTES),
    "login": TaskKind("login", "all", is_own=True),
    "inspection": TaskKind("inspection", "all", is_own=True),
    "download": TaskKind("download", "all", is_file=True),
    # One byte more, so that the parser sees that it was cut.
    "robots": TaskKind("robots", "all", MAX_ROBOTS_BYTES + 1, skips_robots=True),
    "probe": TaskKind("probe", "none", 0, is_own=True, skips_robots=True),
}

NOT_CACHED = "not_cached"
"""Why an offline crawl skips a URL."""

RECORDS = "records"
"""The field of a page's `data` that has what a scrape's recipe read there."""

MAX_STYLESHEET_NESTING = 8
"""The longest chain of stylesheets that is read, the page's own included."""

Via = Literal["seed", "list", "link", "handler", "sitemap", "file"]
"""Where a URL came from. `seed` was an argument and `list` is any other seed. Hops inherit it."""

SEEDS = ("seed", "list")


class Extras(Struct, omit_defaults=True, frozen=True):
    """What a `Request` says beyond its URL."""

    method: str = "GET"
    headers: dict[str, str] = {}
    body: bytes | None = None
    label: str | None = None
    user_data: dict[str, Any] = {}
    front: bool = False
    own_key: bool = False
    withheld: tuple[str, ...] = ()
    """The names of credentials that are kept in memory only."""
    loaded_by: str | None = None
    """For a stylesheet: the hostname of what loads it."""
    nesting: int = 0
    """How many stylesheets, or sitemap indexes, lead to it. A page's own stylesheet has 1."""
    save_as: str | None = None
    """For a download: the name that a handler gave it."""
    any_host: bool = False
    """It is a page's asset or a download's redirect, which any public host may serve."""


def request_of(url: str, extras: Extras | None) -> Request:
    extras = extras or Extras()
    return Request(
        url,
        extras.method,
        extras.headers,
        extras.body,
        extras.label,
        extras.user_data,
        front=extras.front,
    )


def kind_of_check(url: str, extras: Extras | None) -> Kind:
    """A site's own stylesheet is read. Another site's, or one nested too deep, is only checked."""
    if extras is None or extras.loaded_by is None or extras.nesting > MAX_STYLESHEET_NESTING:
        return "check"
    hostname = hostname_of(url)
    is_own = extras.loaded_by == hostname or site_of(extras.loaded_by) == site_of(hostname)
    return "stylesheet" if is_own else "check"


class Found(Struct, array_like=True, frozen=True, gc=False):
    """A URL offered to the frontier."""

    fingerprint: bytes
    url: str
    via: Via = "link"
    kind: Kind = "page"
    extras: Extras | None = None
    anywhere: bool = False
    """A handler chose its own scope, so the crawl's does not apply."""
    nofollow: bool = False
    priority: float = 0.0


class Task(Struct, gc=False, eq=False):
    """A URL that the frontier took in. The fields after `priority` last for one run only."""

    id: int
    fingerprint: bytes
    url: str
    host: str
    kind: Kind = "page"
    via: Via = "link"
    depth: int = 0
    parent_id: int | None = None
    parent: str | None = None
    anywhere: bool = False
    extras: Extras | None = None
    priority: float = 0.0
    cleared: bool = False
    """robots.txt allows it."""
    hops: int = 0
    attempts: int = 0
    """Failed ones, of every kind. The next three each have a budget."""
    retries: int = 0
    throttles: int = 0
    rotations: int = 0
    head_failed: bool = False
    session: int | None = None
    cookie_version: int = 0
    sent_at: float = 0.0
    cached: bool | None = None
    """This try needs no request. None until the cache is asked."""
    first: tuple[str, Extras | None] | None = None
    """For a hop: the URL and the extras that its chain began with."""

    @property
    def is_seed(self) -> bool:
        return self.via in SEEDS

    @property
    def is_page(self) -> bool:
        return KINDS[self.kind].is_page

    @property
    def is_check(self) -> bool:
        return KINDS[self.kind].is_check

    @property
    def method(self) -> str:
        return self.extras.method if self.extras else "GET"

    @property
    def uses_head(self) -> bool:
        """Whether its next try is a HEAD, in place of its own method."""
        return KINDS[self.kind].head_first and not self.head_failed

    def set_parent(self, parent: Task | None) -> None:
        self.parent_id = parent.id if parent else None
        self.parent = parent.url if parent else None

    @property
    def place(self) -> int:
        """Its order among the tasks of its priority."""
        return -self.id if self.extras and self.extras.front else self.id

    @property
    def rank(self) -> int:
        """A host's queue is served in the order of this number."""
        return rank_of(self.priority, self.place) if self.priority else self.place


class Offer(NamedTuple):
    """A URL, and where it was found."""

    found: Found
    depth: int
    parent: Task | None


class Skip(Struct, frozen=True, gc=False):
    """Why a URL is not fetched: the rule's name, and what in it decided."""

    reason: str
    detail: str | None = None


_LINKS = msgspec.json.Decoder(list[Link])


SLOTS = "sitewalk:slots"
"""The key in a record's `data` of its text by slot, from which exports find boilerplate."""


class Record(Struct, array_like=True, gc=False):
    """A page as it is sent and stored: the consumer encodes, and the producer never decodes."""

    url: str
    status: int | None = None
    error: PageError | None = None
    fetched_at: str = ""
    elapsed_ms: int = 0
    content_type: str | None = None
    size: int | None = None
    truncated: bool = False
    title: str | None = None
    redirect_to: str | None = None
    digest: bytes | None = None
    duplicate_of: str | None = None
    kind: Kind = "page"
    depth: int = 0
    parent: str | None = None
    url_id: int = 0
    seq: int = 0
    """Its place in the order of commits, from 1."""
    # JSON, or None where it was not extracted or not read from the store.
    links: str | None = None
    assets: str | None = None
    anchors: str | None = None
    data: str | None = None
    headers: str | None = None
    text: str | None = None
    markdown: str | None = None
    html: bytes | None = None
    charset: str | None = None
    items: list[tuple[str, str]] = []
    """(dataset, JSON) pairs."""
    targets: list[bytes] = []
    """The fingerprints of the pages that it links to, on their way into the store."""
    response: Capture | None = None
    file: SavedFile | None = None

    @property
    def ok(self) -> bool:
        return is_ok(self.status, self.error)

    @property
    def counts_as_page(self) -> bool:
        """Whether it counts towards the limits on pages, which a redirect does not."""
        return KINDS[self.kind].is_page and self.redirect_to is None

    def unread_reason(self) -> str | None:
        """Why the text of this PDF or text file is missing, if it is."""
        if self.content_type == "text/html" or '"unread":{"reason":' not in (self.data or ""):
            return None
        unread = self.details().get("unread")
        return str(unread.get("reason")) if isinstance(unread, dict) else None

    def says_nofollow(self) -> bool:
        """Return whether the `meta` extractor found that the whole page is marked nofollow."""
        return bool(self.details().get("meta", {}).get("robots", {}).get("nofollow"))

    def link_list(self) -> list[Link]:
        return _LINKS.decode(self.links) if self.links else []

    def asset_list(self) -> list[Link]:
        return _LINKS.decode(self.assets) if self.assets else []

    def header_pairs(self) -> list[tuple[str, str]]:
        return msgspec.json.decode(self.headers or "[]", type=list[tuple[str, str]])

    def details(self) -> dict[str, Any]:
        """Return what extractors and features found, without what only exports read."""
        found = msgspec.json.decode(self.data or "{}", type=dict[str, Any])
        found.pop(SLOTS, None)
        return found

    def page(self, bodies: Collection[str] = ("html", "text", "markdown")) -> Page:
        html = self.html if "html" in bodies else None
        return Page(
            url=self.url,
            status=self.status,
            error=self.error,
            depth=self.depth,
            parent=self.parent,
            redirect_to=self.redirect_to,
            content_type=self.content_type,
            title=self.title,
            size=self.size,
            truncated=self.truncated,
            duplicate_of=self.duplicate_of,
            fetched_at=self.fetched_at,
            elapsed_ms=self.elapsed_ms,
            links=self.link_list(),
            data=self.details() if self.data else {},
            items=[msgspec.json.decode(item) for _, item in self.items],
            html=None if html is None else decode(html, self.charset or "utf-8"),
            text=self.text if "text" in bodies else None,
            markdown=self.markdown if "markdown" in bodies else None,
        )


class Value(Struct, array_like=True, frozen=True, gc=False):
    """An entry of the key-value store."""

    key: str
    content_type: str
    body: bytes

    @classmethod
    def of(cls, key: str, value: Any, content_type: str | None = None) -> Value:
        if isinstance(value, bytes | bytearray):
            return cls(key, content_type or "application/octet-stream", bytes(value))
        if isinstance(value, str):
            return cls(key, content_type or "text/plain; charset=utf-8", value.encode())
        return cls(
            key, content_type or "application/json; charset=utf-8", msgspec.json.encode(value)
        )

    def decoded(self) -> Any:
        """JSON as its value, text as a string, and anything else (or mislabelled) as bytes."""
        try:
            if self.content_type.startswith("application/json"):
                return msgspec.json.decode(self.body)
            return self.body.decode() if self.content_type.startswith("text/") else self.body
        except (msgspec.DecodeError, UnicodeDecodeError):
            return self.body


def to_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
