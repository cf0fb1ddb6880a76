"""What a response, or the lack of one, says about its URL. Every feature and report asks here."""

from __future__ import annotations

from enum import Enum
from typing import Protocol

from sitewalk.records import PageError

PERMANENT_REDIRECTS = (301, 308)
SHELL_ERROR = "shell"


class Answer(Enum):
    """The meaning of one try at a URL."""

    CONTENT = "content"
    UNCHANGED = "unchanged"
    """A 304."""
    MOVED = "moved"
    GONE = "gone"
    REJECTED = "rejected"
    """Another 4xx: the server will not take this request, whoever sends it."""
    BROKEN_REDIRECT = "broken_redirect"
    LOGIN = "login"
    """It is only for those who have logged in."""
    BLOCKED = "blocked"
    """This client was turned away. The page may well work in a browser."""
    SHELL = "shell"
    """A 2xx whose content is left to its scripts, which were not run."""
    THROTTLED = "throttled"
    TRANSIENT = "transient"
    """A 408 or a 5xx."""
    NO_REPLY = "no_reply"
    """The host was reached, and no whole response came."""
    MALFORMED = "malformed"
    """What the host sent is not HTTP."""
    UNREACHABLE = "unreachable"
    UNSAFE_HOST = "unsafe_host"
    """Its certificate or its address was refused."""
    UNKNOWN = "unknown"
    """Anything else, such as a handler's error. It is evidence of nothing."""

    @property
    def describes_url(self) -> bool:
        """Whether it says what is at the URL, and not only how one request went."""
        return self in _ABOUT_THE_URL

    @property
    def describes_host(self) -> bool:
        """Whether any other URL of the host would have failed in the same way."""
        return self in (Answer.UNREACHABLE, Answer.UNSAFE_HOST)

    @property
    def is_temporary(self) -> bool:
        """Whether the server answered that a later try may do better."""
        return self in (Answer.THROTTLED, Answer.TRANSIENT)

    @property
    def is_refusal(self) -> bool:
        """Whether the server would not show the page to this client."""
        return self in (Answer.LOGIN, Answer.BLOCKED)


_ABOUT_THE_URL = (
    Answer.CONTENT,
    Answer.MOVED,
    Answer.GONE,
    Answer.REJECTED,
    Answer.BROKEN_REDIRECT,
)
_BY_STATUS = {
    304: Answer.UNCHANGED,
    401: Answer.LOGIN,
    403: Answer.BLOCKED,
    404: Answer.GONE,
    407: Answer.LOGIN,
    408: Answer.TRANSIENT,
    410: Answer.GONE,
    429: Answer.THROTTLED,
    451: Answer.BLOCKED,
    999: Answer.BLOCKED,  # LinkedIn's answer to crawlers
}
_BY_STATUS_CLASS = {2: Answer.CONTENT, 3: Answer.MOVED, 4: Answer.REJECTED, 5: Answer.TRANSIENT}
_BY_ERROR = {
    "bad_redirect": Answer.BROKEN_REDIRECT,
    "redirect_loop": Answer.BROKEN_REDIRECT,
    "too_many_redirects": Answer.BROKEN_REDIRECT,
    "login": Answer.LOGIN,
    "blocked": Answer.BLOCKED,
    SHELL_ERROR: Answer.SHELL,
    "connection": Answer.NO_REPLY,
    "incomplete": Answer.NO_REPLY,
    "timeout": Answer.NO_REPLY,
    "protocol": Answer.MALFORMED,
    "connect": Answer.UNREACHABLE,
    "dns": Answer.UNREACHABLE,
    "proxy": Answer.UNREACHABLE,
    "private_address": Answer.UNSAFE_HOST,
    "tls": Answer.UNSAFE_HOST,
}
_OTHER_ERRORS = (
    *("cache", "consumer_crash", "credentials", "disk", "handler", "handler_timeout", "imported"),
    *("offline", "outside", "parse", "plugin", "render", "scrapfly", "too_large", "transport"),
)
ERROR_KINDS = ("http", *_BY_ERROR, *_OTHER_ERRORS)
"""Every kind that sitewalk itself gives a `PageError`. A user's transport may add more."""


class Result(Protocol):
    """A record, a page, or anything else with a status and an error."""

    @property
    def status(self) -> int | None: ...

    @property
    def error(self) -> PageError | None: ...


def classify(result: Result) -> Answer:
    """Return what a fetched URL's record means."""
    error = result.error
    return answer_to(result.status, error.kind if error else None)


def is_wall(result: Result) -> bool:
    """Return whether a bot challenge stood in its way. Unlike a plain 403, that proves nothing."""
    return result.error is not None and result.error.kind == "blocked"


def answer_to(status: int | None, error_kind: str | None = None) -> Answer:
    """Return what a status and an error mean. The error `http` only repeats the status."""
    if error_kind not in (None, "http"):
        return _BY_ERROR.get(error_kind, Answer.UNKNOWN)
    if status is None:
        return Answer.UNKNOWN
    return _BY_STATUS.get(status) or _BY_STATUS_CLASS.get(status // 100, Answer.UNKNOWN)
