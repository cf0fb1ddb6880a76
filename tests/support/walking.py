"""A crawl with the real frontier, trap screen and page reading, and no processes or sockets."""

from collections import deque
from typing import NamedTuple

from sitewalk.config.options import build_options
from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.messages import Job, Outcome
from sitewalk.extract.document import Document
from sitewalk.extract.links import find_urls
from sitewalk.features.traps.feature import Traps
from sitewalk.features.traps.page import WATCHED
from sitewalk.producer.commits import Commits
from sitewalk.producer.control import Control
from sitewalk.producer.core import Core
from sitewalk.producer.state import Setup
from sitewalk.standards.urls import UrlRules, host_of
from sitewalk.store import open_database
from sitewalk.store.writer import Writer
from sitewalk.tasks import Record, Skip, Task


class Walked(NamedTuple):
    fetched: list[str]
    cut: dict[str, Skip]
    weighed: int


def walk(seed, site, *, at_once=1, most=20_000):
    """`site` gives a URL's HTML, "" for a body that is not read, or None for a 404."""
    writer, rules = Writer(open_database(":memory:", "create")), UrlRules()
    commits = Commits(writer)
    options = build_options({"concurrency": at_once, "per_host": at_once, "ignore_robots": True})
    core = Core(Setup(options, ConsumerConfig()), commits, Control())
    traps, frontier = Traps(core), core.frontier
    core.add(traps)
    frontier.level = float("inf")
    seen, fetched, cut, weighed, flying = set(), [], {}, 0, deque()

    def offer(url, parent):
        if (key := rules.fingerprint(url)) not in seen:
            seen.add(key)
            task = Task(len(seen), key, url, host_of(url), via="link" if parent else "seed")
            if parent:
                task.parent_id, task.parent = parent.id, parent.url
            commits.batch.add(task)
            frontier.add(task, 0)

    offer(seed, None)
    while not frontier.is_idle:
        assert len(fetched) < most, f"it does not end: {fetched[-3:]}"
        while frontier.refused:
            task, skip = frontier.refused.popleft()
            commits.batch.change(task, skip)
            frontier.finish([task], False, 0)
            cut[task.url] = skip
        if frontier.needs_refill:
            commits.commit()
            frontier.committed()
            for host in list(frontier.needs_refill):
                size = frontier.head_size + len(host.active)
                frontier.refill(host, writer.queued(host.name, size, None), size, 0)
        while task := frontier.take(0):
            traps.prepare(task, job := Job(task.id, task.url))
            flying.append((task, job))
        if not flying:
            continue
        task, job = flying.popleft()
        frontier.release(task, 0)
        traps.try_ended(task)
        html = site(task.url)
        page, record = (
            Document(task.url, html or ""),
            Record(task.url, 404 if html is None else 200),
        )
        outcome = Outcome(task.id, record)
        weighed += bool(WATCHED.get(job))
        if html:
            traps.page_hook().inspect_page(job, page, outcome)
        traps.accept(task, outcome)
        for url in find_urls(page):
            offer(url, task)
        commits.batch.pageless.append(task.id)
        traps.finished(task, record)
        frontier.finish([task], True, 0)
        frontier.wake_waiting(0)
        fetched.append(task.url)
    writer.close()
    return Walked(fetched, cut, weighed)
