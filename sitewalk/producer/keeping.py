"""What is settled about a final outcome before it is counted: items, files, cut bodies."""

from __future__ import annotations

import re

from sitewalk.config.archiving import ArchiveOptions
from sitewalk.consumer.messages import Outcome
from sitewalk.frontier.scope import SKIP_REASONS
from sitewalk.logs import log
from sitewalk.producer.commits import Commits
from sitewalk.producer.counters import Counters
from sitewalk.producer.files import Files
from sitewalk.safetext import counted, printable
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.standards.urls import target_of
from sitewalk.store import Store
from sitewalk.store.query import Query
from sitewalk.tasks import Record, Task

_MOST_NAMED = 10
_NO_PAGE = re.compile(r"[^?]*\.(?!\w*htm|php|aspx?|jsp|cgi|cfm)[a-z]\w{1,3}(?:\?|$)", re.I)
"""A path with an ending that pages do not have."""
_LEFT_OUT = {
    "download": ("file", "downloaded", "; a wider --scope takes them"),
    "check": ("asset", "archived", "; --check-external takes them"),
}


class Keeping:
    """Drops the items whose key is taken, places files, and says what was not kept whole."""

    def __init__(
        self, *, store: Store, commits: Commits, counters: Counters, files: Files | None
    ) -> None:
        self._store, self._commits, self._counters, self._files = store, commits, counters, files
        self._doubted = 0

    def settle(self, task: Task, outcome: Outcome) -> None:
        if outcome.item_keys:
            self._drop_repeated_items(outcome)
        if self._files and outcome.record.file:
            self._files.take(task, outcome)
            self._counters.stats.files += 1
            self._doubt_type(task, outcome.record)
        if outcome.cut:
            self._counters.stats.truncated += 1
            say = log.warning if self._counters.stats.truncated <= _MOST_NAMED else log.debug
            say("%s %s", task.url, outcome.cut)

    def _doubt_type(self, task: Task, record: Record) -> None:
        """A login page, or a site's own "not found", may come in a file's place."""
        asked = task.first[0] if task.first else task.url
        if record.content_type in HTML_TYPES and _NO_PAGE.match(target_of(asked)):
            self._doubted += 1
            say = log.warning if self._doubted <= _MOST_NAMED else log.debug
            say("%s was saved, but the server called it an HTML page: check it", asked)

    def _drop_repeated_items(self, outcome: Outcome) -> None:
        pending, keys = self._commits.batch.item_keys, outcome.item_keys
        stored = self._store.known_item_keys(list(keys.values()))
        kept = []
        for at, item in enumerate(outcome.record.items):
            if key := keys.get(at):
                if key in pending or key in stored:
                    continue
                pending.add(key)
            kept.append(item)
        outcome.record.items = kept


def warn_of_skipped(store: Store, options: ArchiveOptions) -> None:
    """Among a crawl's many skipped links, files and assets would pass unseen."""
    for kind, is_wanted in (("download", options.files), ("check", options.archive)):
        noun, verb, remedy = _LEFT_OUT[kind]
        for reason, count, url in store.skipped_of_kind(kind) if is_wanted else ():
            why, advice = SKIP_REASONS.get(reason, reason), remedy if reason == "scope" else ""
            log.warning("not %s: %s %s, such as %s%s", verb, counted(count, noun), why, url, advice)
    if options.download and not _has_met_a_file(store):
        log.warning(
            "no URL matched --download %s: a pattern is a substring, such as .pdf, or starts with "
            "glob: or re:",
            printable(", ".join(options.download)),
        )


def _has_met_a_file(store: Store) -> bool:
    """Or may yet, among what is queued."""
    if store.stats.files or store.stats.queued:
        return True
    return bool(store.skipped_of_kind("download") or store.count(Query(kinds=("download",))))
