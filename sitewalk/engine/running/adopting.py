"""Filling a new store from another crawler's crawl, with all the notes that a resume reads."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from typing import Any

from msgspec.structs import replace

from sitewalk.config import build_options, parse_options
from sitewalk.config.saved import Settings, to_save
from sitewalk.engine.consuming.responses import Responses
from sitewalk.engine.messages import Job, page_error, timestamp
from sitewalk.engine.plan import make_plan
from sitewalk.engine.producing.ledger import Ledger
from sitewalk.engine.producing.seeding import SeedSites
from sitewalk.engine.running.output import Cursor
from sitewalk.fetch.protocol import FetchResponse
from sitewalk.formats.foreign import FOREIGN_KEYS, ForeignCrawl, Visit
from sitewalk.frontier.credentials import Credentials
from sitewalk.frontier.finder import Finder
from sitewalk.frontier.scope import Scope
from sitewalk.headers import Headers
from sitewalk.logs import log
from sitewalk.records import Stats
from sitewalk.safetext import counted
from sitewalk.standards.urls import is_twin, origin_of
from sitewalk.store.writer import Writer
from sitewalk.tasks import Found, Record, Task, to_json

_BATCH_ROWS, _BATCH_BYTES = 5000, 32 * 1024**2
_HTML = Headers({"Content-Type": "text/html; charset=utf-8"})
# Imported items belong to no page, so they take the number that comes before the first.
_ADD_ITEM = "INSERT INTO items (seq, position, dataset, data) VALUES (0, ?, ?, ?)"
_MARK_DONE = "UPDATE urls SET state = 'done' WHERE id = ?"


class Adoption:
    def __init__(self, writer: Writer, foreign: ForeignCrawl) -> None:
        self._foreign = foreign
        self._ledger = Ledger(writer)
        # Both Crawlee and scrapfly-crawler stay on the seed's host unless told otherwise.
        self._values = parse_options({"scope": "host", **foreign.options})
        options = build_options(self._values)
        self._plan = make_plan(options, kept=True, needs=["html"])
        self._responses = Responses(self._plan)
        self._finder = Finder(self._plan.rules)
        self._credentials = Credentials({}, None)
        self._seeds = SeedSites(self._ledger, self._credentials)
        self._scope = Scope(options.scope, self._seeds.sites)
        self._seed_urls = dict.fromkeys(map(self._plan.rules.clean, foreign.seeds))
        self._origins: set[str] = set()
        self._foreign_keys: set[str] = set()
        self._pageless: list[tuple[int]] = []
        self._bytes = self._without_secrets = 0

    def run(self) -> Stats:
        ledger = self._ledger
        for url in self._seed_urls:
            self._seeds.add(url)
        if not self._seed_urls:  # only data: a resume has no seed to complain of
            self._seeds.reached()
        for visit in self._foreign.visits:
            self._take(visit)
            self._spend(len(visit.html or ""))
        for value in self._foreign.values:
            ledger.batch.values[value.key] = value
            self._spend(len(value.body))
        self._add_items(self._foreign.items)
        ledger.commit()
        ledger.writer.db.write([(_MARK_DONE, self._pageless)])
        self._take_notes()
        if self._without_secrets:
            log.warning(
                "credentials are never stored, and %s had some: give them again with -H",
                counted(self._without_secrets, "queued request"),
            )
        return ledger.stats

    def _take(self, visit: Visit) -> None:
        ledger, found = self._ledger, self._found(visit)
        if found is None:
            return
        skip = None if visit.handled else self._scope.judge(found, visit.depth)
        task = ledger.enter(found, visit.depth, None, skip)
        if task is None or skip:
            return
        if visit.foreign_key and visit.foreign_key not in self._foreign_keys:
            self._foreign_keys.add(visit.foreign_key)
            ledger.batch.note(FOREIGN_KEYS, found.fingerprint.hex(), visit.foreign_key)
        if not visit.handled:
            self._without_secrets += bool(found.extras and found.extras.withheld)
            return
        if visit.error is None:
            self._seeds.reached()
        if visit.error is None and visit.status is None:
            self._pageless.append((task.id,))
            ledger.stats.queued -= 1
        else:
            ledger.finish(task, self._record(task, visit))

    def _found(self, visit: Visit) -> Found | None:
        """None for a repeat."""
        request = visit.request
        self._meet(request.url)
        is_seed = self._plan.rules.clean(request.url) in self._seed_urls
        for key in dict.fromkeys([request.key, visit.spare_key or request.key]):
            found = self._finder.request(
                request.url, replace(request, key=key), "list" if is_seed else self._foreign.via
            )
            self._ledger.recall([found])
            if not self._ledger.has_taken(found):
                # What the other crawler queued is fetched, wherever it is.
                elsewhere = not self._seeds.sites.contains(found.url, "host")
                return self._credentials.withhold(replace(found, anywhere=elsewhere))
        return None

    def _meet(self, url: str) -> None:
        """A seed's https or `www.` twin is in scope, as it would be after a redirect."""
        if (origin := origin_of(url)) not in self._origins:
            self._origins.add(origin)
            seeds = self._seeds.sites.origins
            if origin not in seeds and any(is_twin(seed + "/", url) for seed in seeds):
                self._seeds.add_twin(url)

    def _record(self, task: Task, visit: Visit) -> Record:
        if visit.html is not None and visit.status:
            # Read as if it had just been fetched, so that it can be searched and audited.
            response = FetchResponse(visit.status, _HTML, visit.html.encode())
            record = self._responses.outcome(Job(task.id, task.url), response, 0.0).record
        else:
            error = None if visit.error is None else page_error("imported", visit.error)
            record = Record(task.url, visit.status, error)
        record.fetched_at = visit.fetched_at or timestamp()
        return record

    def _spend(self, size: int) -> None:
        self._bytes += size
        if self._bytes > _BATCH_BYTES or len(self._ledger.batch) > _BATCH_ROWS:
            self._ledger.commit()
            self._ledger.committed.clear()
            self._bytes = 0

    def _add_items(self, items: Iterable[tuple[str, Any]]) -> None:
        rows = ((at, dataset, to_json(item)) for at, (dataset, item) in enumerate(items))
        while some := list(islice(rows, 200)):
            self._ledger.writer.db.write([(_ADD_ITEM, some)])
            self._ledger.stats.items += len(some)

    def _take_notes(self) -> None:
        batch, last = self._ledger.batch, self._ledger.writer.last_seq
        stored, _ = to_save(self._values)
        seeds = list(islice(self._seed_urls, 100))
        batch.note("crawl", "settings", Settings(stored, {}, True, seeds, timestamp()))
        batch.note("crawl", "contents", sorted(self._plan.contents))
        # Like any resume, the first passes on only the pages that are new.
        batch.note("crawl", "delivered", last)
        batch.note("crawl", "output", Cursor(last))
        self._ledger.stats.stop_reason = "stopped" if self._ledger.stats.queued else "done"
        self._ledger.commit()
