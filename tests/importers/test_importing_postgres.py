"""An import into PostgreSQL appears whole or not at all."""

import json
from contextlib import closing

import pytest

from sitewalk import StoreError, UsageError, import_crawl, open_store
from sitewalk.store.locations import drafted
from sitewalk.store.writer import Writer
from tests.support.commands import run
from tests.support.filling import add, fill, held, page, writing
from tests.support.postgres import Relay, disconnect
from tests.support.sites import links

pytestmark = pytest.mark.xdist_group("stores")


@pytest.fixture
def storage(tmp_path):
    """A function that adds a JSON file to a Crawlee folder, and gives the folder."""

    def put(name, content):
        path = tmp_path / "storage" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return tmp_path / "storage"

    return put


@pytest.fixture
def old(postgres):
    return fill(postgres.url(), page("/old"))


def test_a_crawl_is_imported_and_finished_and_the_password_never_shows(postgres, serve, storage):
    site, location = serve({"*": links("/", "/found")}), postgres.url()
    for number, more in enumerate([{"handledAt": "2026-01-15T10:30:00Z"}, {}]):
        url = site("/next" if number else "/")
        storage(f"request_queues/default/{number}.json", {"url": url, "uniqueKey": url, **more})
    folder = storage("datasets/default/000000001.json", {"name": "a\0b"})
    said = run("import", folder, "--store", location).stderr
    assert "1 URL handled, 1 queued, 1 item" in said
    assert "--resume --store 'postgresql://127.0.0.1:" in said
    assert postgres.password not in said
    assert run("--resume", "--store", location).stdout.split() == [site("/next"), site("/found")]
    with open_store(location) as store:
        assert list(store.items()) == [{"name": "a\0b"}]


def test_a_crawl_is_replaced_only_when_told_to(old, storage):
    folder = storage("datasets/default/000000001.json", {"n": 1})
    with pytest.raises(UsageError, match="already holds a crawl: give --overwrite"):
        import_crawl(folder, old)
    assert held(old) == ["/old"]
    import_crawl(folder, old, overwrite=True)
    with open_store(old) as store:
        assert (list(store.pages()), list(store.items())) == ([], [{"n": 1}])


def test_a_failed_import_leaves_no_schema_and_spares_the_old_crawl(postgres, old, storage):
    for number in range(1, 250):  # some are written before the fault is met
        storage(f"datasets/default/{number:09}.json", {"n": number})
    folder = storage("datasets/default/000000250.json", '{"cut')
    for location in (old, postgres.url("failed")):
        with pytest.raises(UsageError, match=r"000000250\.json is not valid JSON"):
            import_crawl(folder, location, overwrite=True)
    assert held(old) == ["/old"]
    assert postgres.sql("SELECT 1 FROM pg_namespace WHERE nspname = 'sitewalk_failed'") == []


def test_nobody_sees_or_writes_a_draft(postgres, monkeypatch):
    monkeypatch.setattr("sitewalk.store.postgres.LOCK_WAIT", 0.01)
    with drafted(location := postgres.url(), overwrite=False) as database:
        add(Writer(database), page("/new"))
        with pytest.raises(UsageError, match="there is no store"):
            open_store(location)
        with pytest.raises(UsageError, match="another crawl is writing"), writing(location):
            pass
    assert held(location) == ["/new"]


def test_a_draft_never_goes_on_over_a_new_connection(postgres, old):
    def interrupted():
        with drafted(old, overwrite=True) as database:
            add(writer := Writer(database), page("/before"))
            disconnect(postgres, database)
            add(writer, page("/after"))

    with pytest.raises(StoreError, match="nothing was changed"):
        interrupted()
    assert held(old) == ["/old"]


@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize("cut", ["commit lost", "answer lost"])
def test_a_draft_knows_whether_its_unanswered_commit_took_effect(postgres, cut, exists):
    location = postgres.url()
    if exists:
        fill(location, page("/old"))

    def publish():
        with closing(Relay(postgres.port)) as relay:
            relayed = postgres.url(location.rpartition("=")[2], port=relay.port)
            with drafted(relayed, overwrite=True) as database:
                add(Writer(database), page("/new"))
                relay.cut = cut

    if cut == "answer lost":
        publish()
        assert held(location) == ["/new"]
        return
    with pytest.raises(StoreError, match="nothing was changed"):
        publish()
    if exists:
        assert held(location) == ["/old"]
    else:
        with pytest.raises(UsageError, match="there is no store"):
            open_store(location)
