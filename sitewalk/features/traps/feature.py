"""Trap detection in the producer: it puts doubtful links off, and cuts them when tries run out.

A link whose path has a word that is new to its site is taken for a real page, and costs nothing
more. Any other URL belongs to the family of its shape, and its page is examined.
"""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Job, Outcome
from sitewalk.features.traps.evidence import Evidence, evidence_of, mark
from sitewalk.features.traps.families import LOGIN_FORMS, Accounts, Family, Site, is_new
from sitewalk.features.traps.marks import Marks
from sitewalk.features.traps.page import EVIDENCE, WATCHED, GatherEvidence
from sitewalk.features.traps.shapes import (
    has_return_address,
    is_in_series,
    is_view,
    path_words,
    shape_of,
)
from sitewalk.frontier.frontier import Turn
from sitewalk.logs import log
from sitewalk.producer.core import Core, Feature
from sitewalk.ranks import LAST, behind_all
from sitewalk.safetext import printable
from sitewalk.standards.domains import site_of
from sitewalk.standards.urls import host_of, hostname_of
from sitewalk.store.notes import Note, Topic
from sitewalk.store.traps import CUTS, Cut
from sitewalk.store.writer import Batch
from sitewalk.tasks import Found, Record, Skip, Task

SITES = Topic("trap_sites", Site)
FAMILIES = Topic("trap_shapes", Family)
MARKS = Topic("trap_hashes", list[int])
FIRST_HOST = Note("trap_first_host", str)

_UNEXAMINED = 10
"""A site's first pages are not examined, since in a broad crawl most sites give no more."""
_TURN = 32
"""Deferred URLs of one path. A turn ends before the next begins, so that a chain of pages, which
is fetched one at a time, keeps up with a family that fills every slot."""
_FIRST_ADVICE = 500
"""Pages. Advice on a growing queue is given here, and then each time that they double."""
_NAMED_IN_ADVICE = 3


class _Place(NamedTuple):
    """Where a URL is counted."""

    site: str
    family: str | None
    """None if it is taken for a real page, as one is whose path has a new word."""


class Traps(Feature):
    """Defers the links that look fruitless, takes their families in turn, and cuts the rest."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        store = core.store
        self._marks = Marks({int(number): block for number, block in store.all(MARKS).items()})
        self._sites = Accounts(Site, store.all(SITES))
        self._families = Accounts(Family, store.all(FAMILIES))
        self._first_host = store.get(FIRST_HOST)
        self._places: dict[int, _Place] = {}
        """By the id of each page that has been sent for, and is not finished."""
        self._in_flight: dict[str, dict[int, float]] = {}
        """By site and id, the priority of each page that is being fetched."""
        self._examples: dict[str, Task] = {}
        """The latest page of each family that has grown since the last advice."""
        self._cuts: dict[str, Cut] = {}
        """Those that are yet to be saved."""
        self._has_doubts = bool(self._families.all())
        self._has_met_links = len(core.seen) > 0
        self._has_warned = False
        self._backlog = 0
        """The queue's length at the last time for advice, if the crawl was behind then."""
        self._next_advice = max(_FIRST_ADVICE, 2 * core.counters.stats.pages)

    @classmethod
    def is_wanted(cls, core: Core) -> bool:
        return not (core.options.scope.follow_traps or core.options.scope.single_depth)

    def page_hook(self) -> PageHook:
        return GatherEvidence()

    def vouch(self, founds: Sequence[Found]) -> set[bytes]:
        """Spare what a sitemap or the user names, though a link has queued it."""
        if not self._has_met_links:
            return set()
        return {found.fingerprint for found in founds if found.via != "link"}

    def queued(self, task: Task) -> None:
        if task.via == "link":
            self._has_met_links = True

    def before_fetch(self, task: Task) -> Skip | Turn | None:
        if not self._has_doubts or task.via != "link" or not task.is_page:
            return None
        if task.hops or task.sent_at:  # it has begun
            return None
        site, name = self._place_of(task)
        if name is None:
            return None
        family = self._families.get(name)
        if family.login_forms >= LOGIN_FORMS and has_return_address(task.url):
            return Skip("login", name)
        if not self._is_doubtful(task, family):
            return None
        if task.priority > LAST:
            return self._defer(task, name)
        if any(each > task.priority for each in self._in_flight.get(site, {}).values()):
            return Turn.WAIT
        if family.has_tries_left or self._sites.get(site).has_tries_left:
            return None
        return self._cut(task, site, name)

    def _is_doubtful(self, task: Task, family: Family) -> bool:
        if family.is_yielding:
            return False
        if self._is_fruitless(task.parent_id) or self._is_nofollow(task):
            return True
        has_settings = "?" in task.url or family.has_path_filters
        if not (family.has_stalled and has_settings):
            return False
        # A fruitful page's next page is as promising as the page itself.
        return shape_of(task.parent or task.url) != shape_of(task.url)

    def _defer(self, task: Task, name: str) -> Turn:
        """Put a URL at the back, where paths take turns and a path's families share its turns."""
        path = self._families.edit(name.partition("?")[0])
        family = self._families.edit(name)
        if not family.deferred:
            path.variants += 1
        task.priority = behind_all(family.deferred * path.variants // _TURN)
        family.deferred += 1
        self.core.commits.batch.change(task)
        return Turn.LATER

    def _cut(self, task: Task, site: str, name: str) -> Skip:
        if not self._has_warned:
            self._has_warned = True
            log.warning("%s looks endless: skipping the URLs that bring nothing new", site)
        family = self._families.get(name)
        self._cuts[name] = Cut(family.fetched, family.fruitless, self._flags(task))
        return Skip("trap", name)

    def prepare(self, task: Task, job: Job) -> None:
        if not task.is_page:
            return
        place = self._place_of(task)
        is_plain_link = task.via == "link" and "?" not in task.url
        if place.family and is_plain_link and self._sites.get(place.site).has_trust_left:
            self._sites.edit(place.site).taken_on_trust += 1
            place = _Place(place.site, None)
        self._places[task.id] = place
        self._in_flight.setdefault(place.site, {})[task.id] = task.priority
        if task.via == "seed" or self._is_examined(place):
            WATCHED.put(job, True)

    def _is_examined(self, place: _Place) -> bool:
        if place.family is None or self._sites.get(place.site).fetched < _UNEXAMINED:
            return False
        family = self._families.get(place.family)
        return not family.is_trusted or family.is_due_for_a_sample

    def try_ended(self, task: Task) -> None:
        place = self._places.get(task.id)
        if place is None or place.site not in self._in_flight:
            return
        self._in_flight[place.site].pop(task.id, None)
        if not self._in_flight[place.site]:
            del self._in_flight[place.site]

    def accept(self, task: Task, outcome: Outcome) -> None:
        place = self._places.get(task.id)
        if place is None or not outcome.record.ok:
            return
        self._marks.add(_word_marks(place.site, task.url))
        if task.via == "seed" and (evidence := EVIDENCE.get(outcome)):
            self._sites.edit(place.site).disowns_all = evidence.is_noindex
        if place.family is None:
            self._count_fruitful(task, place.site)
        else:
            self._judge(task, outcome, place.site, place.family)
        self._sites.edit(place.site).fetched += 1

    def _judge(self, task: Task, outcome: Outcome, site: str, name: str) -> None:
        """Count a page of a family as fruitful or fruitless."""
        evidence = EVIDENCE.get(outcome)
        if evidence is None and self._is_examined(_Place(site, name)):
            evidence = _stored_evidence(outcome.record)
        family = self._families.edit(name)
        self._examples[name] = task
        if evidence is None and not family.is_trusted:
            family.fetched += 1  # a file says nothing of its family
            return
        is_fruitful = True
        is_disowned = False
        if evidence:
            is_disowned = self._is_disowned(task, evidence, site)
            is_suspect = is_disowned or is_view(task.url, task.parent)
            is_fruitful = is_new(evidence, site, self._marks, is_suspect=is_suspect)
            self._note_signs(family, evidence, is_fruitful)

        family.count(is_fruitful)
        if not is_fruitful:
            self._has_doubts = True
            self._marks.add([mark(f"fruitless {task.id}")])
        elif not is_disowned:
            family.earning += 1
            self._count_fruitful(task, site)

    def _is_disowned(self, task: Task, evidence: Evidence, site: str) -> bool:
        """Say whether the site itself tells robots that the page is not worth having."""
        if self._sites.get(site).disowns_all:
            return False
        return evidence.is_noindex or evidence.is_copy or self._is_nofollow(task)

    def _note_signs(self, family: Family, evidence: Evidence, is_fruitful: bool) -> None:
        self._marks.add(evidence.nofollow)
        family.has_path_filters = evidence.has_path_filters
        if evidence.is_login_form and not is_fruitful:
            family.login_forms += 1
        else:
            family.login_forms = 0

    def _count_fruitful(self, task: Task, site: str) -> None:
        """Credit the site, and the page that led here if that had nothing new of its own."""
        self._sites.edit(site).earning += 1
        if task.parent and self._is_fruitless(task.parent_id):
            self._marks.add([mark(f"redeemed {task.parent_id}")])
            self._families.edit(f"{site}{shape_of(task.parent)}").redeem()

    def finished(self, task: Task, result: Record | Skip) -> None:
        self.try_ended(task)  # it may have been refused on its way out
        self._places.pop(task.id, None)

    def after_round(self) -> None:
        """Name the largest families when they make up most of a crawl that is falling behind."""
        stats = self.core.counters.stats
        if stats.pages < self._next_advice:
            return
        self._next_advice *= 2
        examples = self._examples
        self._examples = {}
        is_behind = stats.queued >= stats.pages
        # A large real site falls behind too, until its listings are read.
        keeps_growing = 0 < self._backlog < stats.queued
        self._backlog = stats.queued if is_behind else 0
        sizes: Counter[str] = Counter()
        for name in examples:
            family = self._families.get(name)
            if keeps_growing or not family.is_trusted:
                sizes[name] = max(family.fetched, family.deferred)
        if not is_behind or 2 * sizes.total() < stats.pages:
            return
        lines = [
            printable(f"  {name}: {size:,} so far; {shlex.join(self._flags(examples[name]))}")
            for name, size in sizes.most_common(_NAMED_IN_ADVICE)
        ]
        heading = "the queue is outgrowing the crawl; its largest families, and how to drop them:"
        log.info("%s", "\n".join([heading, *lines]))

    def before_commit(self, batch: Batch) -> None:
        # The pages of a dropped batch, fetched again, would look like copies of themselves.
        if self.core.commits.has_discarded:
            return
        for name, site in self._sites.changes().items():
            batch.set(SITES[name], site)
        for name, family in self._families.changes().items():
            batch.set(FAMILIES[name], family)
            if family is None:
                self._examples.pop(name, None)
        for name, cut in self._cuts.items():
            batch.set(CUTS[name], cut)
        self._cuts = {}
        for number, block in self._marks.changes():
            batch.set(MARKS[str(number)], block)

    def _place_of(self, task: Task) -> _Place:
        site = self._site_of(task.url)
        has_new_word = any(each not in self._marks for each in _word_marks(site, task.url))
        if has_new_word and not self._follows_fruitless_page(task):
            return _Place(site, None)
        if self._leads_to_sibling(task):
            return _Place(site, f"*.{site_of(hostname_of(task.url))}")
        return _Place(site, f"{site}{shape_of(task.url)}")

    def _follows_fruitless_page(self, task: Task) -> bool:
        """Say whether a URL only changes a number in that of a page with nothing new."""
        if not self._has_doubts or not task.parent:
            return False
        return self._is_fruitless(task.parent_id) and is_in_series(task.url, task.parent)

    def _site_of(self, url: str) -> str:
        """Return the registered domain. The first host stands for its own, to spare a look-up."""
        hostname = hostname_of(url)
        if self._first_host is None:
            self._first_host = hostname
            self.core.commits.set(FIRST_HOST, hostname)
        if hostname == self._first_host or site_of(hostname) == site_of(self._first_host):
            return self._first_host
        return site_of(hostname)

    def _leads_to_sibling(self, task: Task) -> bool:
        """Say whether a link goes to the front page of another subdomain of its site."""
        if not task.parent or task.url.split("/", 3)[3] or task.host == host_of(task.parent):
            return False
        return self._site_of(task.url) == self._site_of(task.parent)

    def _flags(self, task: Task) -> list[str]:
        """Return the words that would keep a task's family out of another crawl."""
        if not self._leads_to_sibling(task):
            return ["--exclude", shape_of(task.url).pattern()]
        kept = re.escape(self._site_of(task.url))
        domain = re.escape(site_of(hostname_of(task.url)))
        return ["--exclude", rf"re://(?!{kept}[:/])[^/]+\.{domain}[:/]"]

    def _is_fruitless(self, id: int | None) -> bool:
        return mark(f"fruitless {id}") in self._marks and mark(f"redeemed {id}") not in self._marks

    def _is_nofollow(self, task: Task) -> bool:
        return mark(task.url) in self._marks


@lru_cache(maxsize=256)  # a URL is asked about several times on its way out, and when it is back
def _word_marks(site: str, url: str) -> tuple[int, ...]:
    return tuple(mark(f"{site}/{word}") for word in path_words(url))


def _stored_evidence(record: Record) -> Evidence | None:
    """Return the evidence of a page that `--since` took from an earlier store."""
    if record.text is None:
        return None
    return evidence_of(record.url, record.text, record.link_list(), record.asset_list())
