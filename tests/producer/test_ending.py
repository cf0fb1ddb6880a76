"""A crawl with failures says so, and keeps what is needed to try them again."""

import shlex

import pytest

from sitewalk import crawl
from sitewalk.producer.ending import too_many_failures
from sitewalk.records import Stats
from tests.support.commands import run
from tests.support.sites import links, redirect


@pytest.mark.parametrize(
    ("errors", "tried", "is_incomplete"),
    [
        ({"http": 19}, 20, False),
        ({"http": 20}, 100, False),
        ({"http": 10, "timeout": 5, "handler": 5}, 99, True),
        ({"redirect_loop": 50}, 60, False),
    ],
)
def test_twenty_failures_and_over_a_fifth_make_a_crawl_incomplete(errors, tried, is_incomplete):
    stats = Stats(by_error=errors, stop_reason="done")
    assert bool(too_many_failures(stats, tried)) == is_incomplete


@pytest.mark.parametrize(
    ("broken", "code", "word"),
    [(25, 3, "Incomplete"), pytest.param(1, 0, "Done", marks=pytest.mark.slow)],
)
def test_failures_keep_the_state_and_the_printed_command_finishes_the_job(
    serve, tmp_path, broken, code, word
):
    site = serve({"/": links(*(f"/{n}" for n in range(broken))), "*": 500, "/deep": ""})
    log = run(site.url, "--base-delay", 0, code=code).stderr
    assert f"\n{word}: " in log
    assert ("the crawl is incomplete: 25 of 26 pages failed" in log) == bool(code)
    site.pages["*"] = links("/deep")
    command = shlex.split(log.partition("To go on: ")[2].splitlines()[0])
    again = run(*command[command.index(site.url) :])
    assert len(again.stdout.split()) == broken + 1
    assert "To go on" not in again.stderr
    assert not list((tmp_path / "state").iterdir())


def test_a_failure_that_no_retry_can_mend_keeps_no_state(serve, tmp_path):
    stats = crawl(serve({"/": links("/loop"), "/loop": redirect("/loop")}).url).run()
    assert stats.by_error == {"redirect_loop": 1}
    assert not list((tmp_path / "state").iterdir())


def test_a_seed_is_requested_as_typed_and_is_one_page_with_its_clean_form(serve):
    site = serve({"/landing": links("/landing", "/next?utm_source=page"), "/next": ""})
    pages = site.by_path(crawl(site("/landing?utm_source=mail")))
    assert site.paths == ["/landing?utm_source=mail", "/next"]
    assert (set(pages), pages["/next"].parent) == ({"/landing", "/next"}, site("/landing"))


def test_a_typed_seed_may_redirect_to_its_clean_form(serve):
    site = serve({"/landing?utm_source=mail": redirect("/landing"), "/landing": "here"})
    (page,) = crawl(site("/landing?utm_source=mail"))
    assert (page.url, page.status) == (site("/landing"), 200)
