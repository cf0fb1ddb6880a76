"""The API's errors, and the library's reasons in a caller's words."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct

from sitewalk.answers import Answer, classify, is_wall
from sitewalk.gaps import SKIP_REASONS, Gap
from sitewalk.reports.wording import describe, without_flags
from sitewalk.safetext import with_detail
from sitewalk.tasks import Record, Skip


class Problem(Struct):
    """Why a request, or one of its pages, has no result."""

    status: int
    """Never 502, which the SDKs send again."""
    code: str
    error: str
    retry_after: int | None = None


class ApiError(Exception):
    """Ends a request with a problem."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.error)
        self.problem = problem


def bad_request(error: str) -> ApiError:
    return ApiError(Problem(400, "BAD_REQUEST", error))


def unsupported(what: str, why: str) -> ApiError:
    return ApiError(Problem(400, "UNSUPPORTED", f"sitewalk does not support {what}: {why}"))


def not_found(error: str) -> ApiError:
    return ApiError(Problem(404, "NOT_FOUND", error))


def over_limit(error: str, retry_after: int) -> ApiError:
    return ApiError(Problem(429, "RATE_LIMITED", error, retry_after))


def timed_out(seconds: float) -> Problem:
    return Problem(408, "SCRAPE_TIMEOUT", f"there was no result within the timeout of {seconds:g}s")


def problem_of(result: Record | Skip) -> Problem:
    """Say why a URL gave no document."""
    if isinstance(result, Skip):
        why = with_detail(SKIP_REASONS[result.reason], result.detail)
        return Problem(403, f"SCRAPE_{result.reason.upper()}", f"it was not fetched: {why}")
    if result.ok:
        return _problem_of_body(result)

    answer = classify(result)
    kind = result.error.kind if result.error else None
    error = worded(result.error.message) if result.error else f"HTTP {result.status}"
    if is_wall(result):
        return Problem(403, "SCRAPE_WALL", error)
    if kind == "private_address":
        return Problem(403, "SCRAPE_PRIVATE_ADDRESS", error)
    if kind == "dns":
        return Problem(500, "SCRAPE_DNS_RESOLUTION_ERROR", error)
    if kind == "tls":
        return Problem(500, "SCRAPE_SSL_ERROR", error)
    if kind == "timeout":
        return Problem(408, "SCRAPE_TIMEOUT", error)
    if answer is Answer.THROTTLED:
        return Problem(429, "SCRAPE_THROTTLED", f"the site answered {error}")
    if answer is Answer.UNKNOWN:
        return Problem(500, "SCRAPE_FAILED", error)
    return Problem(500, f"SCRAPE_{answer.name}", error)


def _problem_of_body(record: Record) -> Problem:
    if record.unread_reason():
        why = worded(record.details()["unread"]["message"])
        return Problem(422, "SCRAPE_UNREAD", f"the document cannot be read: {why}")
    return Problem(415, "SCRAPE_UNSUPPORTED_TYPE", f"{record.content_type} cannot be read as text")


def worded(message: str) -> str:
    """Leave out advice about flags, but for the one that the server's owner can give."""
    if "--allow-private" in message:
        return message.replace("--allow-private", "starting the server with --allow-private")
    return without_flags(message)


def described(gaps: Iterable[Gap]) -> list[str]:
    return [worded(gap.message) if gap.code == "seeds" else describe(gap) for gap in gaps]
