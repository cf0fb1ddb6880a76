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
AS_RELEASED = (
    "ALBqmAAubSy8yfyIcrYP5amiAFKG4QDEGyJ5SNfvnMTksxURROZh0lNPQ9QNGwCMAClZ0YKr0FZVLjDWotp9oA=="
)
LONG_PAGE = {f"{SHOP}/later": f"<title>Teapot</title><p>{TEXT}"}


@pytest.fixture
def old(tmp_path):
    """Its /kettle has TEXT's fingerprint, and /later is still queued."""
    path = shutil.copy(FOLDER / "format-1.db", tmp_path)
    with closing(sqlite3.connect(path)) as db, db:
        sql = "SELECT seq, data FROM contents JOIN pages USING (seq) WHERE url = ?"
        seq, data = db.execute(sql, [f"{SHOP}/kettle"]).fetchone()
        data = json.loads(data)
        data["seo"]["fingerprint"] = AS_RELEASED
        db.execute("UPDATE contents SET data = ? WHERE seq = ?", [json.dumps(data), seq])
    return path


def crawl_long_page(store, **options):
    with shop(LONG_PAGE) as (proxy, _):
        resolve = {"shop.test": "127.0.0.1"}
        crawl(*LONG_PAGE, store=store, proxy=proxy.origin, resolve=resolve, **options).run()
    with open_store(store) as saved:
        (page,) = saved.pages()
    return page.data["seo"]["fingerprint"]


def test_a_resume_pairs_new_pages_with_old_ones(old):
    with shop(LONG_PAGE) as (_, options):
        crawl(store=old, resume=True, max_pages=None, **options).run()
    (finding,) = (each for each in audit(old).findings if each.check == "near_duplicate")
    assert [each.url for each in finding.examples] == [f"{SHOP}/later"]


def test_since_hands_the_old_recipe_on(old, tmp_path):
    second, third = str(tmp_path / "second.db"), str(tmp_path / "third.db")
    assert crawl_long_page(second, since=old) == AS_RELEASED
    assert crawl_long_page(third, since=second) == AS_RELEASED


def test_a_new_crawl_uses_the_quick_recipe(tmp_path):
    assert crawl_long_page(str(tmp_path / "new.db")) == fingerprint(TEXT.encode()) != AS_RELEASED
