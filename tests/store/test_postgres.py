"""PostgreSQL: named crawls, secrets, query plans, and connections that drop at the worst moment."""

import shlex
import sys
import threading
from contextlib import closing

import pytest

from sitewalk.errors import SitewalkError, StoreError, UsageError
from sitewalk.reports.search import search
from sitewalk.store import open_database, open_store
from sitewalk.store.matches import matching_pages
from sitewalk.store.postgres import tsvector
from sitewalk.store.query import Query
from sitewalk.store.terms import parse_terms
from sitewalk.store.writer import Batch
from tests.support.commands import rows, run, start, wait_until
from tests.support.filling import SITE, add, batch_of, fill, new_task, page, paths, writing
from tests.support.postgres import Relay, Server, disconnect
from tests.support.sites import closed_port, links

pytestmark = pytest.mark.xdist_group("stores")


@pytest.mark.parametrize("cut", ["commit lost", "answer lost", "session left hanging"])
def test_a_batch_is_stored_once_when_the_connection_drops_during_commit(postgres, cut):
    with closing(Relay(postgres.port)) as relay, writing(postgres.url(port=relay.port)) as writer:
        add(writer, page("/before"))
        relay.cut = cut
        add(writer, page("/during", text="word", items=[("default", "1")]))
        add(writer, page("/after"))
        assert relay.cuts == 1
        assert paths(writer.store.pages()) == ["/before", "/during", "/after"]
        assert (list(writer.store.items()), search(writer.store, "word").total) == ([1], 1)


def test_a_reader_reconnects_and_a_writer_takes_its_lock_again(postgres, monkeypatch):
    location = postgres.url()
    with writing(location) as writer, open_store(location) as store:
        disconnect(postgres, writer.db)
        disconnect(postgres, store.db)
        add(writer, page("/a"))
        assert store.count() == 1
        monkeypatch.setattr("sitewalk.store.postgres.LOCK_WAIT", 0.01)
        with pytest.raises(UsageError, match="another crawl is writing"):
            open_database(location, "resume")


def test_a_writer_that_was_replaced_while_it_was_away_writes_no_more(postgres):
    location = postgres.url()
    with writing(location) as first:
        disconnect(postgres, first.db)
        with writing(location, "resume") as second:
            add(second, page("/second"))
        batch = Batch()
        batch.note("crawl", "state", {"stale": True})
        with pytest.raises(StoreError, match="another crawl took it over"):
            first.commit(batch)
    with open_store(location) as store:
        assert (paths(store.pages()), store.state) == (["/second"], {})


def test_a_server_that_stays_away_is_given_up(postgres, monkeypatch):
    monkeypatch.setattr("sitewalk.store.postgres.WRITER_PATIENCE", 0.1)
    relay = Relay(postgres.port)
    with closing(relay), writing(postgres.url("away", port=relay.port)) as writer:
        add(writer, page("/kept"))
        relay.close()
        with pytest.raises(StoreError, match=r"cannot write the store .*crawl=away"):
            add(writer, page("/lost"))
    with open_store(postgres.url("away")) as store:
        assert paths(store.pages()) == ["/kept"]


@pytest.mark.slow
def test_a_crawl_outlasts_a_restart_and_a_crash_of_the_server(postgres, serve, tmp_path):
    gates = {20: threading.Event(), 40: threading.Event()}

    def chain(seen):
        number = int(seen.path[1:])
        if number in gates:
            gates[number].wait(200)
        return links(f"/{min(number + 1, 59)}", title=f"chain {number}")

    site, output = serve({"*": chain}), tmp_path / "out.jsonl"
    with closing(Server()) as server:
        location = server.url()
        flags = ("-l", "--store", location, "-o", output, "--timeout", 200)
        with start(site("/0"), *flags) as process:
            try:
                for number, gate in gates.items():
                    wait_until(lambda number=number: site.hits(f"/{number}"))
                    with open_store(location) as store:  # so the crawl is connected right now
                        wait_until(lambda number=number: store.count() == number)
                    server.stop(crash=number == 40)
                    gate.set()
                    assert "lost the connection" in process.stderr.readline()
                    server.start()
                log = process.communicate(timeout=200)[1]
            finally:
                process.kill()
        assert process.returncode == 0, log
        expected = [site(f"/{number}") for number in range(60)]
        with open_store(location) as store:
            assert [each.url for each in store.pages()] == expected
            assert search(store, "chain").total == store.stats.pages == 60
    assert [row["url"] for row in rows(output.read_text())] == expected
    assert len(site.paths) == 60


@pytest.mark.slow
def test_the_printed_command_resumes_and_shows_no_password(postgres, serve, monkeypatch):
    site, location = serve({"/": links("/a"), "/a": "text"}), postgres.url()
    first = run(site.url, "--store", location.replace("ql://", "://"), "--max-pages", 1, "-v")
    assert postgres.password not in first.stderr
    words = shlex.split(first.stderr.partition("To go on: ")[2])
    words = words[words.index("--resume") :]
    monkeypatch.setenv("PGPASSFILE", "/dev/null/none")
    assert "give it in PGPASSWORD" in run(*words, code=3).stderr
    monkeypatch.setenv("PGPASSWORD", postgres.password)
    assert run(*words).stdout == site("/a") + "\n"
    with open_store(location) as store:
        assert postgres.password not in str(store.db.rows("SELECT * FROM notes"))


@pytest.mark.parametrize(
    "form",
    [
        "walker:hunter2@{here}/postgres",
        "{here}/postgres?user=walker&password=hunter2",
        "{here}/postgres?user=walker&pass%77ord=hunter2&sslpassword=hunter2",
        "walker:hunter2@{closed}/postgres",
        *(f"walker:a{char}hunter2@{{here}}/postgres" for char in "@/?#%: \0"),
        *(f"{{here}}/postgres?password=a{char}hunter2" for char in "@&=%"),
        "{here}?password=a@hunter2",
        "walker:hunter2@[::1/postgres",
    ],
)
def test_no_error_shows_the_password_however_it_is_written(postgres, form):
    places = {"here": f"127.0.0.1:{postgres.port}", "closed": closed_port().split("/")[2]}
    with pytest.raises(SitewalkError) as failure:
        open_store("postgresql://" + form.format(**places))
    assert "hunter2" not in str(failure.value) and "\n" not in str(failure.value)
    assert failure.value.__cause__ is None


def test_one_database_holds_many_crawls_and_names_them(postgres):
    postgres.sql("CREATE DATABASE many")
    default = postgres.url("default", database="many").partition("?")[0]
    with writing(default) as one, writing(default + "?crawl=Shop-1.b") as other:
        add(one, page("/one"))
        add(other, page("/other"))
        assert (paths(one.store.pages()), paths(other.store.pages())) == (["/one"], ["/other"])
    with pytest.raises(UsageError, match=r"no store at .* has Shop-1\.b, default$"):
        open_store(default + "?crawl=shop")
    for name in ("", "a%22b", "x" * 51):
        with pytest.raises(UsageError, match="a crawl's name is"):
            open_store(f"{default}?crawl={name}")


def test_a_database_that_cannot_hold_every_page_is_refused(postgres):
    postgres.sql("CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
    with pytest.raises(UsageError, match="encoding LATIN1"):
        open_database(postgres.url(database="latin"), "create")


@pytest.mark.parametrize("table", ["pages", "sitewalk"])
def test_a_foreign_schema_is_refused_and_left_untouched(postgres, table):
    name = f"sitewalk_their_{table}"
    postgres.sql(f"CREATE SCHEMA {name}; CREATE TABLE {name}.{table} AS SELECT 'mine' AS format")
    for mode in ("read", "create", "resume", "overwrite"):
        with pytest.raises(UsageError, match=f"{name} at .* is not a sitewalk store"):
            open_database(postgres.url(f"their_{table}"), mode)
    tables = postgres.sql("SELECT tablename FROM pg_tables WHERE schemaname = %s", name)
    assert (tables, postgres.sql(f"TABLE {name}.{table}")) == ([(table,)], [("mine",)])


def test_overwriting_repairs_a_damaged_crawl_and_drops_nothing_of_the_users(postgres):
    location = fill(postgres.url("built"), page("/a"))
    postgres.sql("""SET search_path = sitewalk_built; DROP TABLE edges;
        CREATE TABLE mine AS SELECT 1; CREATE VIEW my_view AS TABLE pages""")
    with pytest.raises(UsageError, match=r"damaged .* no table edges"):
        open_database(location, "resume")
    with pytest.raises(StoreError, match="other objects depend on"):
        open_database(location, "overwrite")
    assert postgres.sql("SELECT url FROM sitewalk_built.my_view") == [(SITE + "/a",)]
    postgres.sql("DROP VIEW sitewalk_built.my_view")
    open_database(location, "overwrite").close()
    assert postgres.sql("TABLE sitewalk_built.mine") == [(1,)]


def test_a_user_needs_no_more_than_a_schema_of_their_own(postgres):
    postgres.sql(f"""CREATE ROLE modest LOGIN PASSWORD '{postgres.password}';
        CREATE SCHEMA sitewalk_granted AUTHORIZATION modest""")
    with pytest.raises(StoreError, match="permission denied"):
        open_database(postgres.url().replace("walker", "modest"), "create")
    with writing(postgres.url("granted").replace("walker", "modest")) as writer:
        disconnect(postgres, writer.db)
        add(writer, page("/a", text="word"))
        assert search(writer.store, "word").total == 1


def test_the_writer_reads_by_index_from_tables_that_have_no_statistics(postgres, monkeypatch):
    with writing(postgres.url()) as writer:
        batch = batch_of(writer, *(page(f"/{n}", digest=b"%d" % n) for n in range(500)))
        for number in range(3000):
            batch.add(new_task(writer, f"{SITE}/queued/{number}"))
            batch.note("origins", str(number), 1)
        writer.commit(batch)
        plans, ask = [], writer.db.rows

        def explained(sql, parameters=()):
            plans.append("\n".join(line for (line,) in ask("EXPLAIN " + sql, parameters)))
            return ask(sql, parameters)

        monkeypatch.setattr(writer.db, "rows", explained)
        for index, question in [
            ("urls_seen", lambda: writer.seen([b"%d" % n for n in range(500)])),
            ("urls_queue", lambda: writer.queued("site.test", 100, 5)),
            ("urls_queue", writer.queued_hosts),
            ("urls_queue", lambda: writer.next_level(0)),
            ("urls_pkey", lambda: next(writer.store.entries("queued"))),
            ("notes_pkey", lambda: writer.store.note("origins", "7")),
            ("notes_pkey", lambda: writer.store.notes("cookies")),
            ("pages_digest", lambda: add(writer, page("/new", digest=b"7"))),
        ]:
            question()
            assert index in plans[-1] and "Seq Scan" not in plans[-1] and "Sort" not in plans[-1]


def test_a_search_goes_through_the_index_whatever_its_filters(postgres):
    location = fill(postgres.url(), *(page(f"/{n}", text=f"word{n}") for n in range(300)))
    with open_store(location) as store:
        for condition in (("", []), Query(status=404).sql()):
            for sql, values in store.db.index.matching(parse_terms('"word7 a" -b'), *condition):
                assert "search_words" in str(store.db.rows("EXPLAIN " + sql, values))


def test_without_psycopg_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(UsageError, match=r"\.\[postgres\]"):
        open_store("postgresql://127.0.0.1:1/db")


def test_past_the_ranked_matches_titles_come_first_and_none_is_lost(postgres, monkeypatch):
    monkeypatch.setattr(tsvector, "MOST_RANKED", 3)
    pages = [page(f"/{n}", title="Notes", text=f"rain {n}") for n in range(8)]
    titled = page("/last", title="Heavy rain today", text="rain")
    with open_store(fill(postgres.url("ranked"), *pages, titled)) as store:
        count, seqs = matching_pages(store, parse_terms("rain"), None, 20)
    assert (count, seqs) == (9, [9, *range(1, 9)])
