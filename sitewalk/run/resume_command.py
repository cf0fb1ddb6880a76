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
    """Quoted for a shell, with `…` for each secret. None if a resume has nothing to do."""
    retry = is_worth_retrying(stats) or bool(stats.problem and stats.failed and kept)
    # --retry-failed writes an output file afresh, which a plain stop does not call for.
    retry = retry and bool(stats.problem or not stats.queued)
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
