"""Acting on trap detection: demoting and skipping URLs, saying so, and saving what is known."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from itertools import islice

from sitewalk.consumer.messages import Outcome
from sitewalk.frontier.evidence import MEDIA_TAGS, Evidence, evidence_of
from sitewalk.frontier.families import Families
from sitewalk.frontier.marks import Marks
from sitewalk.frontier.screens import Turn
from sitewalk.logs import log
from sitewalk.producer.commits import Commits
from sitewalk.ranks import LAST
from sitewalk.store.reader import Store
from sitewalk.store.traps import FAMILIES, MARKS, describe
from sitewalk.store.writer import Batch
from sitewalk.tasks import KINDS, Found, Record, Skip, Task

_MAX_DOUBTED = 50_000


class Traps:
    """The screen that sends a stalled family's links to the back of the queue, then skips them."""

    def __init__(self, *, store: Store, commits: Commits) -> None:
        marks = Marks({int(number): block for number, block in store.all(MARKS).items()})
        saved = store.all(FAMILIES).values()
        self._families = Families(saved, marks)
        self._commits = commits
        self._doubted: dict[bytes, None] = {}
        """The latest links that only fruitless pages have had."""
        commits.before.append(self._save)
        if any(family.fruitless for family in saved):
            for entry in islice(store.entries("queued"), _MAX_DOUBTED):
                self.doubt(entry.task)

    def judge(self, task: Task) -> Skip | Turn | None:
        families = self._families
        if not families.any_stalled or task.via != "link" or not KINDS[task.kind].is_page:
            return None
        if task.hops or task.sent_at:
            return None
        if task.priority != LAST:
            if not families.is_stalled(task):
                return None
            task.priority = LAST
            self._commits.batch.change(task)
            return Turn.LATER
        if not (case := families.cuts(task)):
            return None
        family, is_first = case
        if is_first:
            trap = describe(family, 0)
            log.warning(
                "%s looks endless: of %d fetched, %s; skipping more like them (%s leaves them out)",
                *(trap.name, trap.fetched, trap.evidence, shlex.join(trap.flags)),
            )
        return Skip("trap", family.name)

    def started(self, task: Task) -> None:
        task.watched = KINDS[task.kind].is_page and self._families.join(task)

    def released(self, task: Task) -> None:
        """Only a final outcome is weighed."""

    def may_cut(self, url: str) -> bool:
        return self._families.may_hold(url)

    def weigh(self, task: Task, outcome: Outcome) -> None:
        if outcome.record.ok and not outcome.sitemap:
            self._families.weigh(task, outcome.evidence or _unparsed(outcome.record))

    def doubt(self, task: Task) -> None:
        """Remember a queued link, if its page was fruitless."""
        if task.via == "link" and self._families.is_fruitless(task.parent_id):
            if len(self._doubted) >= _MAX_DOUBTED:
                self._doubted = dict.fromkeys(list(self._doubted)[_MAX_DOUBTED // 2 :])
            self._doubted[task.fingerprint] = None

    def vouched_for(self, founds: Sequence[Found], page: Task) -> set[bytes]:
        """Those of a page's links that were doubted, and are no longer."""
        if not self._doubted or self._families.is_fruitless(page.id):
            return set()
        vouched = self._doubted.keys() & {found.fingerprint for found in founds}
        for fingerprint in vouched:
            del self._doubted[fingerprint]
        return vouched

    def _save(self, batch: Batch) -> None:
        if self._commits.has_discarded:  # its pages, fetched again, would be copies of themselves
            return
        families = self._families
        for family in families.forgotten:
            batch.set(FAMILIES[family.name], family if family.cut_after else None)
        for family in families.changed.values():
            batch.set(FAMILIES[family.name], family)
        families.forgotten, families.changed = [], {}
        for number, block in families.marks.changes():
            batch.set(MARKS[str(number)], block)


def _unparsed(record: Record) -> Evidence | None:
    """The evidence of a page that `--since` took from an earlier store, or that is not HTML."""
    if record.text is not None:
        links = record.link_list()
        labels = {link.text for link in links}
        lines = [line for line in record.text.splitlines() if line not in labels]
        media = [each.url for each in record.asset_list() if each.kind in MEDIA_TAGS]
        return evidence_of(record.url, lines, sorted(labels), (link.url for link in links), media)
    if record.digest:
        whole = int.from_bytes(record.digest[:4])
        return Evidence([whole], whole)
    return None
