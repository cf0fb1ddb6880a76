"""What a job has come to, in the API's words. It is all read from the job's store."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from msgspec import Raw
from msgspec.structs import replace

from sitewalk.projects.jobs import Job
from sitewalk.safetext import counted
from sitewalk.store import Store, open_store
from sitewalk.store.coverage import UNFINISHED, is_sent_to_login
from sitewalk.store.lookups import first_url_of
from sitewalk.tasks import Record
from sitewalk.web.api.bounds import outside_path_warning
from sitewalk.web.api.errors import Problem, described, problem_of, worded

Kind = Literal["crawl", "batch_scrape"]
State = Literal["scraping", "completed", "failed", "cancelled"]

PROBLEM_FILE = "api-problem.txt"
"""Why the server ended the job."""
MAX_DOCUMENTS = 100
MAX_BYTES = 10 * 1024**2
"""Of one page of results."""
_LOGIN = "SCRAPE_LOGIN"
_ROBOTS_REASONS = ("robots", "robots_unreachable")


class Verdict(NamedTuple):
    state: State
    error: str | None = None


class Documents(NamedTuple):
    """One page of a job's results."""

    found: list[tuple[int, Raw]]
    """Each after its page's place in the order of commits."""
    has_more: bool


def kind_of(job: Job) -> Kind:
    kind: Kind = job.request.labels["kind"]
    return kind


def verdict_of(job: Job) -> Verdict:
    """An incomplete job has failed, since the SDKs show no other sign of that to their callers."""
    status = job.status()
    if status.state in ("queued", "running"):
        return Verdict("scraping")
    if (job.folder / PROBLEM_FILE).exists():
        return Verdict("failed", (job.folder / PROBLEM_FILE).read_text(encoding="utf-8"))
    if status.state in ("stopping", "stopped", "cancelled"):
        return Verdict("cancelled")
    if status.state == "done":
        login = _login_at_start(job)
        return Verdict("failed", login) if login else Verdict("completed")
    stats = job.stats()
    is_settled_batch = kind_of(job) == "batch_scrape" and stats.items and not stats.queued
    if status.state == "incomplete" and is_settled_batch:  # some of its URLs are among the errors
        return Verdict("completed")
    return Verdict("failed", worded(status.problem or "the job failed"))


def _login_at_start(job: Job) -> str | None:
    """Return the error of a crawl whose own URL is behind a login."""
    if kind_of(job) != "crawl" or not job.has_store:
        return None
    with open_store(job.store_path) as store:
        (seed,) = store.settings.seeds
        end = store.chain(seed).end_url
    return f"{seed} redirects to a login, at {end}" if is_sent_to_login(seed, end) else None


def documents_of(job: Job, after: int) -> Documents:
    found: list[tuple[int, Raw]] = []
    size = 0
    for record in _records(job, ["items"], after):
        for _, document in record.items:
            size += len(document)
            if len(found) == MAX_DOCUMENTS or (found and size > MAX_BYTES):
                return Documents(found, has_more=True)
            found.append((record.seq, Raw(document)))
    return Documents(found, has_more=False)


def progress_of(job: Job) -> dict[str, int]:
    """Return the documents so far, and how many there may be in the end."""
    stats = job.stats()
    if kind_of(job) == "batch_scrape":
        return {"completed": stats.items, "total": len(job.request.urls)}
    coming = stats.queued if job.status().is_active else 0
    total = min(stats.items + coming, job.request.options["max_pages"])
    return {"completed": stats.items, "total": total}


def warnings_of(job: Job) -> list[str]:
    """Return what a job that has ended did not see."""
    if not job.has_store:
        return []
    with open_store(job.store_path) as store:
        stats = store.stats
        if stats.stop_reason != "max_pages":
            warnings = described(store.coverage.gaps)
        else:
            warnings = described(store.coverage.gaps_except(UNFINISHED))
            warnings.append(
                f"the crawl reached its limit, with {counted(stats.queued, 'URL')} left"
            )
        walled = [record.url for record, problem in _dead_ends(store) if problem.code == _LOGIN]
        if walled:
            warnings.append(f"{counted(len(walled), 'URL')} led to a login, such as {walled[0]}")
        if stats.items <= 1:
            warnings += outside_path_warning(store, "give crawlEntireDomain")
    return warnings


def errors_of(job: Job) -> dict[str, Any]:
    """Return the URLs that gave no document, and those that robots.txt kept the job from."""
    if not job.has_store:
        return {"success": True, "errors": [], "robotsBlocked": []}
    with open_store(job.store_path) as store:
        errors = [
            _error_entry(store, record, problem_of(record))
            for record in store.records(parts=["items", "data"])
            if _is_failure(record, kind_of(job))
        ]
        errors += [_error_entry(store, record, problem) for record, problem in _dead_ends(store)]
        blocked = [
            entry.task.url
            for entry in store.entries("skipped")
            if entry.skip and entry.skip.reason in _ROBOTS_REASONS and entry.task.is_page
        ]
    return {"success": True, "errors": errors, "robotsBlocked": blocked}


def _dead_ends(store: Store) -> Iterator[tuple[Record, Problem]]:
    """Yield each page that redirects to a URL which the job left out."""
    for record in store.records(parts=[]):
        target = record.redirect_to
        if target is None or record.error:
            continue
        entry = store.entry(store.fingerprint(target))
        if entry is None or entry.skip is None:
            continue
        if is_sent_to_login(record.url, target):
            yield record, Problem(403, _LOGIN, f"it redirects to a login, at {target}")
        else:
            problem = problem_of(entry.skip)
            yield record, replace(problem, error=f"it redirects to {target}, and {problem.error}")


def _is_failure(record: Record, kind: Kind) -> bool:
    """A crawl passes over a copy of a page, and a file such as an image, as no pages of its own."""
    if record.items or (record.redirect_to and not record.error):
        return False
    return kind == "batch_scrape" or not record.ok or record.unread_reason() is not None


def _error_entry(store: Store, record: Record, problem: Problem) -> dict[str, str]:
    return {
        "id": str(record.seq),
        "timestamp": record.fetched_at,
        "url": first_url_of(store, record),
        "code": problem.code,
        "error": problem.error,
    }


def _records(job: Job, parts: list[str], after: int = 0) -> Iterator[Record]:
    if job.has_store:
        with open_store(job.store_path) as store:
            yield from store.records(parts=parts, after=after)
