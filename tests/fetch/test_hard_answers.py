"""Answers that are easy to misread, through whole crawls."""

import pytest

from sitewalk import Request, Robots, UsageError, crawl
from sitewalk.errors import require
from tests.support.sites import Reply


@pytest.mark.parametrize(
    "options", [{}, {"parser": "soup"}, {"handler": lambda c: c.enqueue_links()}]
)
def test_a_refresh_header_is_followed(serve, options):
    site = serve({"/": Reply("Moved", headers={"Refresh": "0; url=/x"}), "/x": "here"})
    assert [page.url for page in crawl(site.url, **options)] == [site.url, site("/x")]


def test_an_unasked_part_is_retried_and_then_marked(serve):
    site = serve({"/": Reply("half", 206, {"Content-Range": "bytes 0-3/8"})})
    (page,) = crawl(site.url, max_retries=1, base_delay=0)
    assert (page.truncated, site.paths) == (True, ["/", "/"])
    (page,) = crawl(Request(site.url, headers={"Range": "bytes=0-3"}))
    assert not page.truncated


def test_a_robots_agent_may_have_digits():
    rules = "User-agent: MJ12bot/1.4\nDisallow: /\n\nUser-agent: *\nDisallow:"
    assert (Robots(rules, "MJ12bot").allows("/"), Robots(rules, "MJ13bot").allows("/")) == (
        False,
        True,
    )


def test_an_extra_that_fails_to_import_gives_its_own_error(tmp_path, monkeypatch):
    (tmp_path / "spoilt.py").write_text("import its_missing_library")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(UsageError, match=r"installed, but .*its_missing_library"):
        require("spoilt", "web")
    with pytest.raises(UsageError, match="pip install"):
        require("never_installed", "web")
