"""The last lines of a crawl: why it stopped, what it left out, and how to go on."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sitewalk.cli.main import program
from sitewalk.errors import UNREAD_REASONS
from sitewalk.gaps import SKIP_REASONS
from sitewalk.harvest import percent
from sitewalk.records import Stats
from sitewalk.run.resume_command import resume_arguments
from sitewalk.safetext import and_more, counted, printable, with_detail
from sitewalk.store.coverage import HOST_GIVEN_UP, UNFINISHED, UNREAD_DOCUMENTS

if TYPE_CHECKING:
    from sitewalk.run.run import Run

_ENDINGS = {
    "done": "Done",
    "max_pages": "Stopped at --max-pages",
    "max_time": "Stopped at --max-time",
    "stopped": "Stopped",
    "interrupted": "Interrupted",
    "aborted": "Aborted",
    "host_given_up": "Stopped with hosts given up",
    "error": "Stopped by an error",
}
_GAPS_SAID_ELSEWHERE = (UNFINISHED, HOST_GIVEN_UP, UNREAD_DOCUMENTS, "single_depth")
_MAX_FIELDS_SHOWN = 10


def summary(run: Run) -> list[str]:
    """Return what the crawl did not see, and then what it did."""
    stats = run.stats
    gaps = [
        f"Gap: {gap.message}."
        for gap in run.ending.gaps
        if gap.code not in _GAPS_SAID_ELSEWHERE and gap.message != stats.problem
    ]
    return [*gaps, _headline(run), *_scraped(stats), *_left_out(stats)]


def _headline(run: Run) -> str:
    stats = run.stats
    statuses = ", ".join(
        f"{count:,} × {status}" for status, count in sorted(stats.by_status.items())
    )
    parts = [with_detail(f"{counted(stats.pages, 'page')} in {_duration(stats.elapsed)}", statuses)]
    if run.ending.unanswered:
        parts.append(f"{counted(run.ending.unanswered, 'URL')} with no answer")
    if stats.items or run.options.scrape.handler:
        parts.append(counted(stats.items, "item"))
    if run.options.scrape.recipe_text is not None:
        parts.append(counted(stats.rows, "row"))
    if run.options.scrape.select and stats.fill_rates:
        parts.append(f"{stats.selected:,} with a selected value")
    if stats.files:
        parts.append(f"{counted(stats.files, 'file')} saved")
    if stats.cached:
        parts.append(f"{counted(stats.cached, 'response')} from the cache")
    if stats.truncated:
        parts.append(f"{stats.truncated:,} not read whole")
    if stats.checked:
        parts.append(f"{counted(stats.checked, 'link')} checked")
    if stats.queued:
        parts.append(f"{stats.queued:,} still queued")
    ending = _ENDINGS[stats.stop_reason or "error"]
    if stats.problem and stats.stop_reason == "done":
        ending = "Incomplete"
    if finished_at := run.ending.finished_at:
        when = f"{finished_at[:10]} at {finished_at[11:16]} UTC"
        return f"Nothing to fetch: the crawl already finished on {when}, with {', '.join(parts)}."
    return f"{ending}: {', '.join(parts)}."


def _scraped(stats: Stats) -> list[str]:
    lines = []
    rates = sorted((rate, name) for name, rate in stats.fill_rates.items() if rate < 1)
    if shown := [f"{printable(name)} {percent(rate)}" for rate, name in rates[:_MAX_FIELDS_SHOWN]]:
        lines.append(f"Filled: {and_more(', '.join(shown), len(rates) - len(shown))}.")
    if stats.unmatched_selectors:
        lines.append(f"Matched on no page: {', '.join(stats.unmatched_selectors)}.")
    return lines


def _left_out(stats: Stats) -> list[str]:
    lines = []
    if stats.failed:
        lines.append(f"Failed: {_breakdown(stats.by_error, {})}.")
    for reason, count in stats.by_unread_reason.items():
        named = stats.first_unread[reason]
        which = and_more(", ".join(named), count - len(named))
        why = UNREAD_REASONS.get(reason, reason)
        lines.append(f"Not read: {counted(count, 'document')} ({why}): {which}")
    skips = dict(stats.by_skip_reason)
    skips.pop("single_depth", None)
    if skips:
        lines.append(f"Skipped: {_breakdown(skips, SKIP_REASONS)}.")
    return lines


def resume_command(run: Run, seeds: list[str]) -> str | None:
    """Build the command from the store, since the command line may hold secrets."""
    if not run.is_saved:
        return None
    words = resume_arguments(run.stats, run.store.name, run.withheld, kept=run.kept, seeds=seeds)
    if words is None:
        return None
    return f"{program()} {words}"


def _breakdown(counts: dict[str, int], names: dict[str, str]) -> str:
    ordered = sorted(counts.items(), key=lambda item: -item[1])
    return ", ".join(f"{count:,} {names.get(key, key.replace('_', ' '))}" for key, count in ordered)


def _duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}m{rest:02}s"
    return f"{minutes // 60}h{minutes % 60:02}m"
