"""Turning the answer for a robots.txt into the rules, or the fate, of its origin."""

from __future__ import annotations

from sitewalk.answers import Answer, answer_to
from sitewalk.consumer.messages import Outcome
from sitewalk.logs import log
from sitewalk.producer.state import State
from sitewalk.records import PageError
from sitewalk.standards.robots import ParsedRobots
from sitewalk.standards.urls import host_of
from sitewalk.tasks import Record, Skip, Task

MAX_ROBOTS_REDIRECTS = 5
_SHORTEST_DELAY_ANNOUNCED = 5.0


def read_robots(state: State, task: Task, outcome: Outcome) -> None:
    """Act on the outcome of a robots.txt, once any retries are over."""
    origin = task.parent or ""
    if outcome.location and task.hops < MAX_ROBOTS_REDIRECTS:
        url = state.candidates.rules.clean(outcome.location)
        state.frontier.ask_for_robots(origin, state.now, url, task.hops + 1)
    elif error := _failure(outcome.record):
        _do_without_rules(state, origin, error, is_first_hop=task.hops == 0)
    else:
        _use_rules(state, origin, outcome.robots or ParsedRobots())


def _use_rules(state: State, origin: str, robots: ParsedRobots) -> None:
    state.frontier.answered(origin, robots, state.now)
    state.seeds.answered(origin)
    delay = state.frontier.host(host_of(origin + "/")).crawl_delay
    if delay and delay >= _SHORTEST_DELAY_ANNOUNCED:
        log.warning("%s asks for %gs between requests (Crawl-delay)", origin, delay)
    for feature in state.features["robots_read"]:
        feature.robots_read(origin, robots)
    robots.sitemaps = []  # the rest is kept for a day


def _do_without_rules(state: State, origin: str, error: PageError, *, is_first_hop: bool) -> None:
    """An unreachable or walled host fails its URLs. One that only hides its rules skips them."""
    host = host_of(origin + "/")
    if state.seeds.answered_before(origin):  # it is down for now, so its queue is kept for later
        state.hosts.give_up(host, f"its robots.txt never answered ({error.message})", state.now)
        return
    answer = answer_to(None, error.kind)
    if answer is Answer.BLOCKED:
        why = f"its robots.txt is behind {error.message}; --ignore-robots does without it"
        state.frontier.answered(origin, PageError(error.kind, why), state.now)
        return
    if is_first_hop and answer.describes_host:
        state.frontier.answered(origin, error, state.now)
        if state.seeds.has(origin):
            state.seeds.host_lost(host, error.message)
        return
    state.frontier.answered(origin, Skip("robots_unreachable", error.message), state.now)
    why = f"{origin}/robots.txt never answered ({error.message})"
    if state.seeds.has(origin):
        state.seeds.host_lost(host, why)
    else:
        log.warning("%s; its URLs are skipped", why)


def _failure(record: Record) -> PageError | None:
    """Return why the rules are unknown. Any other status, such as 404, means there are none."""
    if record.error and record.error.kind != "bad_redirect":
        return record.error
    if answer_to(record.status).is_temporary:
        return PageError("http", f"HTTP {record.status}")
    return None
