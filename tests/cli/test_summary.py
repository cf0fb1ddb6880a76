"""The last lines of a crawl."""

import re

from sitewalk import crawl, export
from tests.support.commands import rows, run
from tests.support.sites import Raw, links


def test_gaps_come_first_and_urls_with_no_answer_are_not_pages(serve):
    site = serve({"/": links("/a", "/silent"), "/a": links("/deep"), "/silent": Raw(b"")})
    said = run("-l", site.url, "--max-depth", 1, "--max-retries", 0).stderr
    assert said.index("Gap: the crawl skipped 1 URL (past --max-depth)") < said.index("Done")
    assert re.search(r"Done: 2 pages in .*, 1 URL with no answer\.", said)


def test_resuming_a_finished_crawl_says_when_it_finished(serve, tmp_path):
    site = serve({"/": "Home"})
    (page,) = crawl(site.url, store=tmp_path / "s.db", in_process=True)
    said = run("--resume", "--store", tmp_path / "s.db").stderr
    assert f"already finished on {page.fetched_at[:10]}" in said
    assert "Done" not in said
    assert site.paths == ["/"]


def test_a_page_that_was_also_checked_is_exported_once(serve, tmp_path):
    head = "<link rel=alternate hreflang=da href=/da><img src=/i.png>"
    site = serve({"/": head + links("/da"), "/da": "<title>Dansk</title>"})
    crawl(site.url, store=tmp_path / "s.db", check_assets=True, in_process=True).run()
    export(tmp_path / "s.db", tmp_path / "out.jsonl")
    written = [(row["url"], row["title"]) for row in rows((tmp_path / "out.jsonl").read_text())]
    assert sorted(written) == [(site.url, None), (site("/da"), "Dansk"), (site("/i.png"), None)]
