"""Filling a new store from another crawler's crawl, with all the notes that a resume reads."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from typing import Any

from msgspec.structs import replace

from sitewalk.config.options import build_options, parse_options
from sitewalk.config.saved import Settings, to_save
from sitewalk.consumer.config import consumer_config
from sitewalk.consumer.messages import Job, page_error
from sitewalk.consumer.readers import Readers
from sitewalk.fetch.protocol import FetchResponse
from sitewalk.frontier.candidates import Candidates
from sitewalk.frontier.scope import Scope, Sites
from sitewalk.headers import Headers
from sitewalk.importers.foreign import ForeignCrawl, Visit
from sitewalk.logs import log
from sitewalk.producer.commits import Commits
from sitewalk.producer.seeds import SeedSites
from sitewalk.producer.seen import Seen
from sitewalk.records import Stats, timestamp
from sitewalk.safetext import counted
from sitewalk.sessions.credentials import Credentials
from sitewalk.standards.urls import is_twin, origin_of
from sitewalk.store.notes import CONTENTS, DELIVERED, FOREIGN_KEYS, OUTPUT, SETTINGS, Cursor
from sitewalk.store.writer import Writer
from sitewalk.tasks import Found, Record, Task, to_json

_BATCH_ROWS = 5000
_BATCH_BYTES = 32 * 1024**2
_HTML = Headers({"Content-Type": "text/html; charset=utf-8"})


class Filling:
    """Writes another crawler's requests, items and values into an empty store."""

    def __init__(self, writer: Writer, foreign: ForeignCrawl) -> None:
        self._foreign = foreign
        self._writer = writer
        self._commits = Commits(writer)
        self._counters = self._commits.counters
        self._seen = Seen(self._commits)
        self._sites = Sites()
        # Both Crawlee and scrapfly-crawler stay on the seed's host unless told otherwise.
        self._values = parse_options({"scope": "host", **foreign.options})
        options = build_options(self._values)
        self._config = consumer_config(options, kept=True, needs=["html"])
        self._readers = Readers(self._config)
        self._candidates = Candidates(self._config.rules)
        self._credentials = Credentials({}, None)
        self._seeds = SeedSites(self._sites, self._commits, self._credentials)
        self._scope = Scope(options.scope, self._sites)
        self._seed_urls = dict.fromkeys(map(self._config.rules.clean, foreign.seeds))
        self._origins: set[str] = set()
        self._foreign_keys: set[str] = set()
        self._bytes = 0
        self._without_secrets = 0

    def run(self) -> Stats:
        for url in self._seed_urls:
            self._seeds.add(url)
        if not self._seed_urls:  # only data: a resume has no seed to complain of
            self._seeds.reached()
        for visit in self._foreign.visits:
            self._add_visit(visit)
            self._commit_if_full(len(visit.html or ""))
        for value in self._foreign.values:
            self._commits.batch.values[value.key] = value
            self._commit_if_full(len(value.body))
        self._add_items(self._foreign.items)
        self._commits.commit()
        self._write_notes()
        if self._without_secrets:
            log.warning(
                "credentials are never stored, and %s had some: give them again with -H",
                counted(self._without_secrets, "queued request"),
            )
        return self._counters.stats

    def _add_visit(self, visit: Visit) -> None:
        found = self._candidate(visit)
        if found is None:
            return
        skip = None if visit.handled else self._scope.judge(found, visit.depth)
        task = self._seen.enter(found, visit.depth, None, skip)
        if task is None or skip:
            return
        if visit.foreign_key and visit.foreign_key not in self._foreign_keys:
            self._foreign_keys.add(visit.foreign_key)
            self._commits.set(FOREIGN_KEYS[found.fingerprint.hex()], visit.foreign_key)
        if not visit.handled:
            if found.extras and found.extras.withheld:
                self._without_secrets += 1
            return
        if visit.error is None:
            self._seeds.reached()
        if visit.error is None and visit.status is None:
            self._commits.batch.pageless.append(task.id)
            self._counters.count_urls(None, -1)
        else:
            self._seen.finish(task, self._record(task, visit))

    def _candidate(self, visit: Visit) -> Found | None:
        """Make the candidate for a visit, or return None for a repeat."""
        request = visit.request
        self._add_if_twin(request.url)
        is_seed = self._config.rules.clean(request.url) in self._seed_urls
        via = "list" if is_seed else self._foreign.via
        for key in dict.fromkeys([request.key, visit.spare_key or request.key]):
            found = self._candidates.request(request.url, replace(request, key=key), via)
            self._seen.recall([found])
            if not self._seen.has_taken(found):
                # What the other crawler queued is fetched, wherever it is.
                elsewhere = not self._sites.contains(found.url, "host")
                return self._credentials.withhold(replace(found, anywhere=elsewhere))
        return None

    def _add_if_twin(self, url: str) -> None:
        """Put a seed's https or `www.` twin in scope, as a redirect to it would."""
        origin = origin_of(url)
        if origin in self._origins:
            return
        self._origins.add(origin)
        seeds = self._sites.origins
        if origin not in seeds and any(is_twin(seed + "/", url) for seed in seeds):
            self._seeds.add_twin(url)

    def _record(self, task: Task, visit: Visit) -> Record:
        if visit.html is not None and visit.status:
            # Read as if it had just been fetched, so that it can be searched and audited.
            response = FetchResponse(visit.status, _HTML, visit.html.encode())
            record = self._readers.outcome(Job(task.id, task.url), response, 0.0).record
        else:
            error = None if visit.error is None else page_error("imported", visit.error)
            record = Record(task.url, visit.status, error)
        record.fetched_at = visit.fetched_at or timestamp()
        return record

    def _commit_if_full(self, size: int) -> None:
        self._bytes += size
        if self._bytes > _BATCH_BYTES or len(self._commits.batch) > _BATCH_ROWS:
            self._commits.commit()
            self._commits.committed.clear()
            self._bytes = 0

    def _add_items(self, items: Iterable[tuple[str, Any]]) -> None:
        rows = ((at, dataset, to_json(item)) for at, (dataset, item) in enumerate(items))
        while some := list(islice(rows, 200)):
            self._commits.batch.loose_items += some
            self._counters.stats.items += len(some)
            self._commits.commit()

    def _write_notes(self) -> None:
        batch = self._commits.batch
        last = self._writer.last_seq
        stored, _ = to_save(self._values)
        seeds = list(islice(self._seed_urls, 100))
        batch.set(SETTINGS, Settings(stored, {}, True, seeds, timestamp()))
        batch.set(CONTENTS, sorted(self._config.contents))
        # Like any resume, the first passes on only the pages that are new.
        batch.set(DELIVERED, last)
        batch.set(OUTPUT, Cursor(last))
        self._counters.stats.stop_reason = "stopped" if self._counters.stats.queued else "done"
        self._commits.commit()
