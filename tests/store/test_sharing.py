"""No command destroys a store that it also reads, or a file that merely lies beside its store."""

import os
import re
import shutil
from contextlib import closing

import pytest

from sitewalk import UsageError, crawl, import_crawl
from tests.support.filling import fill, held, page
from tests.support.postgres import Server

pytestmark = pytest.mark.xdist_group("stores")


def filled(location):
    return fill(location, page("/kept"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("127.0.0.1", "localhost"),
        ("postgresql:", "postgres:"),
        (r"\?", "?connect_timeout=9&"),
        (r"\?.*", ""),
    ],
)
def test_overwrite_spares_the_postgres_crawl_that_since_names(postgres, serve, old, new):
    site, since = serve({"/": ""}), filled(postgres.url("default"))
    try:
        with pytest.raises(UsageError, match="must be two stores") as caught:
            crawl(site.url, since=since, store=re.sub(old, new, since), overwrite=True).run()
        assert postgres.password not in str(caught.value)
        assert (held(since), site.requests) == (["/kept"], [])
    finally:
        postgres.sql("DROP SCHEMA sitewalk_default CASCADE")


def test_another_postgres_crawl_may_be_overwritten_even_if_it_has_the_same_name(serve, postgres):
    site = serve({"/": ""})
    with closing(Server()) as first, closing(Server()) as second:
        since = first.url("shop")
        crawl(site.url, store=since).run()
        for store in (second.url("shop"), first.url("other")):
            for _ in ("made", "replaced"):
                assert crawl(site.url, since=since, store=store, overwrite=True).run().pages == 1


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_overwrite_refuses_a_link_to_the_file_that_since_names(serve, tmp_path, link):
    since, store = filled(tmp_path / "old.db"), tmp_path / "new.db"
    link(since, store)
    with pytest.raises(UsageError, match="must be two stores"):
        crawl(serve({"/": ""}).url, since=since, store=store, overwrite=True).run()
    assert held(since) == held(store) == ["/kept"]


def test_a_copy_of_the_file_that_since_names_may_be_overwritten(serve, tmp_path):
    since = filled(tmp_path / "old.db")
    store = shutil.copy(since, tmp_path / "new.db")
    assert crawl(serve({"/": ""}).url, since=since, store=store, overwrite=True).run().pages == 1
    assert held(since) == ["/kept"]


def test_a_resume_refuses_a_saved_since_that_is_now_the_store_itself(serve, tmp_path):
    site, old, new = serve({"/": "<a href=/a>", "/a": ""}), tmp_path / "old.db", tmp_path / "new.db"
    crawl(site.url, since=filled(old), store=new, max_pages=1).run()
    os.replace(new, old)
    with pytest.raises(UsageError, match=r"must be two stores.*--since none"):
        crawl(store=old, resume=True, max_pages=2).run()
    assert crawl(store=old, resume=True, max_pages=2, since="none").run().pages == 2


def test_stores_with_names_like_a_drafts_are_left_alone(serve, tmp_path):
    site, store = serve({"/": ""}), tmp_path / "site"
    others = [filled(tmp_path / name) for name in ("site-new", "site-import")]
    crawl(site.url, store=store, since=others[0]).run()
    (tmp_path / "storage/datasets").mkdir(parents=True)
    import_crawl(tmp_path / "storage", store, overwrite=True)
    assert list(map(held, others)) == [["/kept"]] * 2


def test_a_file_with_the_name_of_the_lock_is_left_alone(tmp_path):
    other = filled(tmp_path / "site-lock")
    with pytest.raises(UsageError, match="site-lock is in the way"):
        filled(tmp_path / "site")
    assert held(other) == ["/kept"]


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_the_output_may_not_be_a_link_to_the_file_that_since_names(serve, tmp_path, link):
    since, output = filled(tmp_path / "old.db"), tmp_path / "out.txt"
    link(since, output)
    with pytest.raises(UsageError, match="also uses it as a store"):
        crawl(serve({"/": ""}).url, since=since, output=output).run()
    assert held(since) == ["/kept"]
