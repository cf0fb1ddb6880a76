"""A crawl that builds on a format-1 store still finds its near-duplicates."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from sitewalk import audit, crawl, open_store
from sitewalk.extract.minhash import fingerprint
from tests.promises.stored_crawls import FOLDER, SHOP, shop

TEXT = " ".join(f"Word{number}" for number in range(200))
HEADER = "Free delivery on all orders this week. " * 10
FOOTER = " ".join(f"Branch{number}" for number in range(100))
AS_RELEASED = (
    "ALBqmAAubSy8yfyIcrYP5amiAFKG4QDEGyJ5SNfvnMTksxURROZh0lNPQ9QNGwCMAClZ0YKr0FZVLjDWotp9oA=="
)
LONG_PAGE = {f"{SHOP}/later": f"<title>Teapot</title><p>{TEXT}"}


@pytest.fixture
def old(tmp_path):
    """Its /kettle has TEXT, with the fingerprint of that time, and /later is still queued."""
    path = shutil.copy(FOLDER / "format-1.db", tmp_path)
    with closing(sqlite3.connect(path)) as db, db:
        sql = "SELECT seq, data FROM contents JOIN pages USING (seq) WHERE url = ?"
        seq, data = db.execute(sql, [f"{SHOP}/kettle"]).fetchone()
        data = json.loads(data)
        data["seo"].update(fingerprint=AS_RELEASED, excerpt=TEXT[:300], article_word_count=200)
        sql = "UPDATE contents SET data = ?, text = ? WHERE seq = ?"
        db.execute(sql, [json.dumps(data), f"{HEADER}\n{TEXT}\n{FOOTER}", seq])
    return path


def test_a_resume_pairs_new_pages_with_old_ones(old):
    with shop(LONG_PAGE) as (_, options):
        crawl(store=old, resume=True, max_pages=None, **options).run()
    (finding,) = (each for each in audit(old).findings if each.check == "near_duplicate")
    assert [each.url for each in finding.examples] == [f"{SHOP}/later"]


def test_the_main_content_gets_todays_fingerprint_without_the_text_around_it(old):
    with open_store(old) as store:
        assert store.page(f"{SHOP}/kettle").data["seo"]["fingerprint"] == fingerprint(TEXT.encode())


def test_since_pairs_fetched_pages_with_those_that_it_took_over(old, tmp_path):
    with closing(sqlite3.connect(old)) as db, db:
        db.execute("""UPDATE contents SET headers = '[["ETag","1"]]' WHERE text LIKE '%Word1%'""")
    pages = {**LONG_PAGE, f"{SHOP}/kettle": 304}
    with shop(pages) as (proxy, _):
        options = {"proxy": proxy.origin, "resolve": {"shop.test": "127.0.0.1"}, "max_retries": 0}
        crawl(SHOP, store=tmp_path / "new.db", since=old, **options).run()
    (finding,) = (f for f in audit(tmp_path / "new.db").findings if f.check == "near_duplicate")
    assert finding.count == 1
