"""The pool's bookkeeping, on a scripted backend and a fake clock."""

from itertools import count
from random import Random

import msgspec
import pytest

from sitewalk.consumer.messages import Job, Outcome, Report
from sitewalk.errors import CrawlError
from sitewalk.pool.backend import LOST, ending_of
from sitewalk.pool.pool import Pool
from sitewalk.tasks import Record

PATIENCE = 40
KILLED, CRASHED = ending_of(-9), ending_of(-11)


class Script:
    """A backend whose consumers do only what the test says, and the producer's part too."""

    def __init__(self, jobs, consumers=2, concurrency=16, starts=True):
        self.consumers, self.starts = consumers, starts
        self.waiting = [Job(id, f"http://a.test/{id}") for id in range(jobs)]
        self.held, self.heard, self.killed, self.results = {}, [], [], {}
        self.numbers, self.now = count(1), 0.0
        self.pool = Pool(self, b"plan", concurrency, PATIENCE)
        self.jobs = {job.id: job for job in self.waiting}

    def most(self):
        return self.consumers

    def start(self):
        return next(self.numbers)

    def send(self, number, message):
        if message == b"plan":
            self.held[number] = []
            if self.starts:
                self.answer(number)
        elif number in self.held:
            self.held[number] += [job.id for job in msgspec.msgpack.decode(message, type=list[Job])]

    def wait(self, timeout):
        heard, self.heard = self.heard, []
        return heard

    def kill(self, number):
        self.killed.append(number)
        del self.held[number]

    def answer(self, number, ids=None):
        if ids is None:
            ids, self.held[number] = self.held[number], []
        report = Report([Outcome(id, Record(self.jobs[id].url, 200)) for id in ids])
        self.heard.append((number, msgspec.msgpack.encode(report)))

    def end(self, number, how):
        del self.held[number]
        self.heard.append((number, how))

    def turn(self, times=1, seconds=0.1):
        for _ in range(times):
            self.now += seconds
            for outcome in self.pool.collect(0, self.now):
                if outcome.steer == "lost":
                    self.waiting.insert(0, self.jobs[outcome.id])
                else:
                    assert outcome.id not in self.results
                    self.results[outcome.id] = outcome.record
            room = self.pool.room()
            jobs, self.waiting = self.waiting[:room], self.waiting[room:]
            self.pool.submit(jobs, self.now)

    def play(self, act):
        """Each turn, `act(number, ids)` for each consumer that holds jobs, until all are done."""
        for _ in range(20_000):
            self.turn()
            if len(self.results) == len(self.jobs):
                return {id for id, record in self.results.items() if record.error}
            for number, ids in list(self.held.items()):
                if ids:
                    act(number, ids)
        raise AssertionError("some jobs never came back")


@pytest.mark.parametrize("consumers", [1, 4])
@pytest.mark.parametrize("how", [KILLED, CRASHED, ending_of(0), f"{LOST} on a node", "hang"])
def test_pages_that_always_end_their_consumer_fail_and_no_others(how, consumers):
    script, bad = Script(100, consumers), {3, 4, 60}

    def act(number, ids):
        if bad.isdisjoint(ids):
            script.answer(number)
        elif how != "hang":
            script.end(number, how)

    assert script.play(act) == bad
    assert {script.results[id].error.kind for id in bad} == {"consumer_crash"}


@pytest.mark.parametrize("seed", range(3))
def test_random_kills_fail_no_page_even_when_one_batch_in_five_is_hit(seed):
    script, random = Script(2000, consumers=4), Random(seed)

    def act(number, ids):
        if random.random() < 0.2:
            script.end(number, KILLED)
        else:
            script.answer(number)

    assert script.play(act) == set()
    assert script.start() > 50


def test_the_pages_of_a_lost_node_go_on_together_and_not_one_by_one():
    script = Script(8, consumers=1)
    script.turn(2)
    script.end(1, f"{LOST} on a node")
    script.turn(2)
    assert sorted(script.held[2]) == list(range(8))


def test_a_late_outcome_is_dropped():
    script = Script(1, consumers=1)
    script.turn(PATIENCE + 5, seconds=1)
    assert (script.killed, script.held) == ([1], {2: [0]})
    script.answer(1, [0])
    script.turn()
    assert not script.results
    script.answer(2)
    script.answer(2, [0])
    script.turn()
    assert list(script.results) == [0]


@pytest.mark.parametrize("starts", [True, False])
def test_the_time_that_a_slow_caller_takes_is_not_held_against_a_consumer(starts):
    script = Script(1, starts=starts)
    script.turn(10, seconds=3600)
    assert script.held == {1: [0] * starts}


def test_consumers_with_nothing_to_do_are_left_alone():
    script = Script(0)
    script.turn(10 * PATIENCE, seconds=1)
    assert script.held == {1: []}


def test_a_consumer_that_keeps_reporting_may_hold_a_job_for_long():
    script = Script(1)
    for _ in range(5):
        script.turn(PATIENCE // 2, seconds=1)
        script.answer(1, [])
    assert script.held == {1: [0]}


def test_consumers_that_never_start_end_the_crawl():
    with pytest.raises(CrawlError, match="cannot start: the last one did not start in 100s"):
        Script(1, starts=False).turn(1000, seconds=1)


def test_losing_many_starting_consumers_does_not_end_a_crawl_that_has_others():
    script = Script(1000, consumers=20, concurrency=1000)
    script.turn()
    script.starts = False
    script.turn(15)
    starting = [number for number, ids in script.held.items() if not ids]
    assert len(starting) >= 10
    for number in starting:
        script.end(number, LOST)
    script.starts = True
    assert script.play(lambda number, ids: script.answer(number)) == set()


def test_consumers_start_only_as_the_load_needs_them_and_share_it():
    light, heavy = Script(1, consumers=4), Script(100, consumers=4)
    light.turn(20)
    heavy.turn(20)
    assert len(light.pool) == 1
    assert [len(ids) for ids in heavy.held.values()] == [4, 4, 4, 4]


@pytest.mark.parametrize(("may_block", "consumers"), [(True, 4), (False, 2)])
def test_consumers_past_enough_start_only_once_pages_wait_for_what_blocks(may_block, consumers):
    script = Script(100, consumers=4)
    script.pool = Pool(script, b"plan", 16, PATIENCE, enough=2, may_block=may_block)
    script.turn(10)
    assert [len(ids) for ids in script.held.values()] == [8, 8]
    script.heard.append((1, msgspec.msgpack.encode(Report(lag=1.0))))
    script.turn(10)
    assert len(script.held) == consumers
