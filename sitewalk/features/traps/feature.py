"""Acting on trap detection: demoting and skipping URLs, saying so, and saving what is known."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from itertools import islice

from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Job, Outcome
from sitewalk.features.traps.evidence import MEDIA_TAGS, Evidence, evidence_of
from sitewalk.features.traps.families import Families
from sitewalk.features.traps.marks import Marks
from sitewalk.features.traps.page import EVIDENCE, WATCHED, GatherEvidence
from sitewalk.frontier.frontier import Turn
from sitewalk.logs import log
from sitewalk.producer.core import Core, Feature
from sitewalk.ranks import LAST
from sitewalk.store.traps import FAMILIES, MARKS, describe
from sitewalk.store.writer import Batch
from sitewalk.tasks import Found, Record, Skip, Task

_MAX_DOUBTED = 50_000


class Traps(Feature):
    """Sends a stalled family's links to the back of the queue, and then skips them."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        store = core.store
        marks = Marks({int(number): block for number, block in store.all(MARKS).items()})
        saved = store.all(FAMILIES).values()
        self._families = Families(saved, marks)
        self._watched: set[int] = set()
        """The ids of the tasks under way whose pages are to be weighed."""
        self._last_weighed: int | None = None
        self._has_met_links = len(core.seen) > 0
        self._doubted: dict[bytes, None] = {}
        """The latest links that only fruitless pages have had."""
        if any(family.fruitless for family in saved):
            for entry in islice(store.entries("queued"), _MAX_DOUBTED):
                self._doubt(entry.task)

    @classmethod
    def is_wanted(cls, core: Core) -> bool:
        return not (core.options.scope.follow_traps or core.options.scope.single_depth)

    def page_hook(self) -> PageHook:
        return GatherEvidence()

    def vouch(self, founds: Sequence[Found], parent: Task | None) -> set[bytes]:
        """Spare what a sitemap or the user names, and doubted links that a good page has too."""
        vouched = set()
        if self._has_met_links:
            named = (found for found in founds if found.via != "link")
            vouched = {found.fingerprint for found in named if self._families.may_hold(found.url)}
        if self._doubted and parent and not self._families.is_fruitless(parent.id):
            for fingerprint in self._doubted.keys() & {found.fingerprint for found in founds}:
                del self._doubted[fingerprint]
                vouched.add(fingerprint)
        return vouched

    def queued(self, task: Task) -> None:
        if task.via != "link":
            return
        self._has_met_links = True
        if task.parent_id == self._last_weighed:
            self._doubt(task)

    def before_fetch(self, task: Task) -> Skip | Turn | None:
        families = self._families
        if not families.any_stalled or task.via != "link" or not task.is_page:
            return None
        if task.hops or task.sent_at:  # it has begun
            return None
        if task.priority == LAST:
            return self._cut(task)
        if not families.is_stalled(task):
            return None
        task.priority = LAST
        self.core.commits.batch.change(task)
        return Turn.LATER

    def prepare(self, task: Task, job: Job) -> None:
        if task.is_page and self._families.join(task):
            self._watched.add(task.id)
            WATCHED.put(job, True)
            job.repeats_links = True  # so that a better page can vouch for them
        else:
            self._watched.discard(task.id)

    def accept(self, task: Task, outcome: Outcome) -> None:
        record = outcome.record
        if task.id in self._watched and record.ok and record.kind == "page":
            self._families.weigh(task, EVIDENCE.get(outcome) or _unparsed(record))
            self._last_weighed = task.id

    def finished(self, task: Task, result: Record | Skip) -> None:
        self._watched.discard(task.id)

    def _cut(self, task: Task) -> Skip | None:
        case = self._families.cuts(task)
        if case is None:
            return None
        family, is_first = case
        if is_first:
            trap = describe(family, 0)
            log.warning(
                "%s looks endless: of %d fetched, %s; skipping more like them (%s leaves them out)",
                trap.name,
                trap.fetched,
                trap.evidence,
                shlex.join(trap.flags),
            )
        return Skip("trap", family.name)

    def _doubt(self, task: Task) -> None:
        """Remember a queued link, if its page was fruitless."""
        if task.via != "link" or not self._families.is_fruitless(task.parent_id):
            return
        if len(self._doubted) >= _MAX_DOUBTED:
            self._doubted = dict.fromkeys(list(self._doubted)[_MAX_DOUBTED // 2 :])
        self._doubted[task.fingerprint] = None

    def before_commit(self, batch: Batch) -> None:
        # The pages of a dropped batch, fetched again, would look like copies of themselves.
        if self.core.commits.has_discarded:
            return
        families = self._families
        for family in families.forgotten:
            batch.set(FAMILIES[family.name], family if family.cut_after else None)
        for family in families.changed.values():
            batch.set(FAMILIES[family.name], family)
        families.forgotten = []
        families.changed = {}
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
