"""Each URL and link text is kept once, and `contents` still shows whole links."""

from random import Random

import msgspec
import pytest

from sitewalk.errors import StoreError
from sitewalk.records import Link
from sitewalk.store import links, open_store
from sitewalk.store.parts import scan_links
from sitewalk.tasks import to_json
from tests.support.filling import SITE, add, batch_of, fill, page, writing

pytestmark = pytest.mark.xdist_group("stores")


def linking(path, *some):
    return page(path, links=to_json(some))


def random_links(random):
    return [
        Link(
            f"{SITE}/{random.randrange(30)}",
            random.choice(["", "Home", 'a "b" \\ \t 雨 🙂', "[1]", "null"]),
            random.choice(["", "nofollow"]),
            random.choice(["a", "iframe"]),
            random.choice(["", "top"]),
            random.choice([None, 1, 70_000]),
            random.random() < 0.2,
        )
        for _ in range(random.randrange(12))
    ]


@pytest.mark.parametrize("room", [25, 1000])
def test_links_come_back_in_python_and_in_plain_sql(new_store, monkeypatch, room):
    monkeypatch.setattr(links, "MAX_ROWS", room)
    random = Random(1)
    lists = [random_links(random) for _ in range(40)]
    location = fill(new_store(), *(linking(f"/{n}", *lists[n]) for n in range(20)))
    with writing(location, "resume") as writer:
        for n in range(20, 40):
            add(writer, linking(f"/{n}", *lists[n]))

    with open_store(location) as store:
        assert [each.links for each in store.pages()] == lists
        assert [found for _, found in scan_links(store, "links")] == list(filter(None, lists))
        rows = store.db.rows("SELECT links FROM contents ORDER BY seq")
        urls = store.db.rows("SELECT url FROM link_urls")
    assert len(set(urls)) == len(urls) < room + 12
    assert [msgspec.json.decode(text, type=list[Link]) for (text,) in rows] == lists


def test_a_menu_is_kept_once(new_store):
    menu = [Link(f"{SITE}/a", "A", line=1), Link(f"{SITE}/b", "B", line=2)]
    with writing(new_store()) as writer:
        for n in range(5):
            add(writer, linking(f"/{n}", *menu))
        assert writer.db.rows("SELECT url FROM link_urls ORDER BY id") == [(x.url,) for x in menu]
        assert writer.db.rows("SELECT text FROM link_texts ORDER BY id") == [("A",), ("B",)]


def test_a_failed_commit_leaves_no_link_without_its_rows(new_store):
    link = Link(f"{SITE}/a", "A")
    with writing(new_store()) as writer:
        batch = batch_of(writer, linking("/lost", link))
        batch.new_urls *= 2
        with pytest.raises(StoreError):
            writer.commit(batch)
        add(writer, linking("/kept", link))
        assert [each.links for each in writer.store.pages()] == [[link]]
