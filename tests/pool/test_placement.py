"""A job goes where its connection is, unless that would leave the work uneven."""

import pytest

from sitewalk.consumer.messages import Job
from sitewalk.pool.pool import Placement

NEXT = Job(2, "https://a.test/next")


@pytest.fixture
def placement():
    placement = Placement()
    placement.finished(Job(1, "https://a.test/"), 2)
    return placement


def test_a_kept_connection_draws_one_job_of_its_own_origin(placement):
    loads = {1: 3, 2: 5}
    assert placement.choose(Job(3, "https://b.test/"), loads, 100) == 1
    assert [placement.choose(NEXT, loads, 100) for _ in range(2)] == [2, 1]


@pytest.mark.parametrize(
    ("loads", "most"), [({1: 0, 2: 1}, 100), ({1: 3, 2: 7}, 100), ({1: 3, 2: 4}, 4), ({1: 3}, 100)]
)
def test_a_consumer_that_is_far_busier_or_full_or_gone_is_passed_over(placement, loads, most):
    assert placement.choose(NEXT, loads, most) == 1
