"""A project's figures over time, as records, JSON and Prometheus text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct


class Alert(Struct, frozen=True):
    """A message for a person, in plain text."""

    title: str
    body: str


class Summary(Struct, frozen=True, kw_only=True):
    """One run in figures. An incomplete run is not audited, and has only `pages`."""

    run: int
    started_at: str
    seconds: float = 0.0
    complete: bool
    problem: str | None = None
    pages: int = 0
    failed: int = 0
    """Pages that gave no answer, or a 4xx or 5xx."""
    errors: int = 0
    """The audit's findings, counted once for each URL, less the dismissed ones."""
    warnings: int = 0
    notices: int = 0
    rows: int | None = None
    base: int | None = None
    """The run that it was compared with."""
    added: int = 0
    """Pages, against that run."""
    removed: int = 0
    changed: int = 0
    alert: Alert | None = None


def as_json(history: Sequence[Summary]) -> str:
    return msgspec.json.format(msgspec.json.encode(history)).decode() + "\n"


def as_prometheus(project: str, history: Sequence[Summary]) -> str:
    """Describe the last run, with the figures of the last complete one: an outage fixes nothing."""
    from prometheus_client import CollectorRegistry, Gauge, generate_latest

    registry = CollectorRegistry()
    for name, help, value in _measures(history):
        if value is not None:
            gauge = Gauge(f"sitewalk_{name}", help, ["project"], registry=registry)
            gauge.labels(project).set(value)
    return generate_latest(registry).decode()


def _measures(history: Sequence[Summary]) -> Iterator[tuple[str, str, Any]]:
    if not history:
        return
    last = history[-1]
    yield "last_run_timestamp_seconds", "When the last run started", _unix_time(last)
    yield "last_run_duration_seconds", "How long the last run crawled", last.seconds
    yield "last_run_complete", "1 if the last run was complete", last.complete
    whole = next((each for each in reversed(history) if each.complete), None)
    if whole is None:
        return
    yield "last_complete_timestamp_seconds", "When the last complete run started", _unix_time(whole)
    yield "pages", "Pages in the last complete run", whole.pages
    yield "failed_pages", "Pages that gave no answer, or a 4xx or 5xx", whole.failed
    yield "errors", "Findings that are errors", whole.errors
    yield "warnings", "Findings that are warnings", whole.warnings
    yield "notices", "Findings that are notices", whole.notices
    yield "rows", "Rows of the table", whole.rows


def _unix_time(summary: Summary) -> float:
    return datetime.fromisoformat(summary.started_at).timestamp()
