"""The arguments that go on with a crawl, for the terminal and the web app alike."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence

from sitewalk.config.options import flag_of
from sitewalk.producer.ending import is_worth_retrying
from sitewalk.records import Stats

_MAX_SEEDS_SHOWN = 3


def resume_arguments(
    stats: Stats,
    store: str,
    withheld: Mapping[str, list[str]],
    *,
    kept: bool = True,
    seeds: Sequence[str] = (),
) -> str | None:
    """Quote them for a shell, with `…` for each secret, or return None if nothing is left."""
    retry = _should_retry_failed(stats, kept)
    if not (stats.queued or retry or stats.stop_reason is None):
        return None
    by_seeds = not kept and 0 < len(seeds) <= _MAX_SEEDS_SHOWN
    words = [*seeds, "--resume"] if by_seeds else ["--resume", "--store", store]
    if retry:
        words.append("--retry-failed")
    if stats.stop_reason == "max_pages":
        words += ["--max-pages", "none"]
    for name, parts in withheld.items():
        mark = "=" if name == "login_field" else ": "
        for value in [f"{part}{mark}…" for part in parts] or ["…"]:
            words += [flag_of(name), value]
    return shlex.join(words)


def _should_retry_failed(stats: Stats, kept: bool) -> bool:
    if stats.queued and not stats.problem:
        return False  # it would write an output file afresh, which a plain stop does not call for
    if is_worth_retrying(stats):
        return True
    return bool(stats.problem and stats.failed and kept)
