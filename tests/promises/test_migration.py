"""Released stores are migrated whole or not at all, and only by a crawl that writes them."""

import os
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from sitewalk import StoreError, UsageError, open_store, search
from sitewalk.store import open_database, open_unmigrated, schema
from sitewalk.store.notes import NOTICES
from sitewalk.store.sqlite import Sqlite
from tests.promises.stored_crawls import SHOP
from tests.support.commands import ROOT, wait_until

pytestmark = pytest.mark.xdist_group("stores")

posix_only = pytest.mark.skipif(os.name == "nt", reason="optional: needs POSIX")
on_both = pytest.mark.parametrize("ending", ["db", "sql"])
from_both = pytest.mark.parametrize("number", [1, 2])


@pytest.fixture
def run_sql(request):
    """A function that commits statements to a store in its own format, as a release would."""

    def run_sql(location, *statements):
        if location.endswith(".db"):
            with closing(sqlite3.connect(location)) as db:
                db.executescript(";".join(statements))
            return
        path = f"SET search_path = sitewalk_{location.rpartition('=')[2]}"
        commit = "UPDATE sitewalk SET last_commit = last_commit || '+'"
        request.getfixturevalue("postgres").sql(";".join([path, *statements, commit]))

    return run_sql


def tables_of(database, version):
    names = set(schema.tables(version)) - {"search"}
    return {name: sorted(database.rows(f"SELECT * FROM {name}"), key=repr) for name in names}


def as_stored(location):
    with closing(open_unmigrated(location, "read")) as database:
        version = database.revision().format
        return version, tables_of(database, version)


def as_read(location):
    with open_store(location) as store:
        tables = tables_of(store.db, schema.FORMAT)
    return tables, [hit.url for hit in search(location, "copper").hits]


def migrate(location):
    open_database(location, "resume").close()


@on_both
@pytest.mark.parametrize("name", ["format-1", "format-2", "archive-2"])
def test_a_reader_sees_what_the_migration_will_write_and_changes_nothing(load, name, ending):
    location = load(f"{name}.{ending}")
    before = as_stored(location)
    read = as_read(location)
    assert as_stored(location) == before
    migrate(location)
    assert as_stored(location) == (schema.FORMAT, read[0])
    assert as_read(location) == read


@on_both
def test_a_reader_sees_new_columns_tables_and_indexes(load, ending, monkeypatch):
    steps = (
        "ALTER TABLE pages ADD COLUMN more {int} DEFAULT 7",
        "CREATE TABLE targets (target {blob} PRIMARY KEY)",
        "INSERT INTO targets SELECT DISTINCT target FROM edges",
        "CREATE INDEX urls_depth ON urls (depth)",
    )
    monkeypatch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, steps))
    monkeypatch.setattr(schema, "FORMAT", schema.FORMAT + 1)
    location = load(f"format-2.{ending}")
    tables, hits = as_read(location)
    assert ({row[-1] for row in tables["pages"]}, hits) == ({7}, [f"{SHOP}/kettle"])
    assert tables["targets"]
    migrate(location)
    assert as_read(location) == (tables, hits)


KILLED_AT_THE_END = """
import os, signal, sys
from sitewalk.store import open_database, schema
*earlier, last = schema.MIGRATIONS
schema.MIGRATIONS = (*earlier, (*last, lambda _: os.kill(os.getpid(), signal.SIGKILL)))
open_database(sys.argv[1], "resume")
"""


@posix_only
@on_both
@from_both
def test_a_kill_inside_the_migration_leaves_the_store_as_it_was(load, run_sql, number, ending):
    location = load(f"format-{number}.{ending}")
    run_sql(location, "INSERT INTO notes VALUES ('crawl', 'seed_is_shell', 'true')")
    before, read = as_stored(location), as_read(location)
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_THE_END, location], cwd=ROOT)
    assert killed.returncode == -signal.SIGKILL
    assert as_stored(location) == before
    migrate(location)
    assert as_stored(location) == (schema.FORMAT, read[0])


@on_both
def test_what_format_1_said_in_other_ways_is_kept(load, run_sql, ending):
    location = load(f"format-1.{ending}")
    marks = '{"user_data":{"stylesheet_of":"shop.test","nesting":2}}'
    run_sql(
        location,
        f"UPDATE urls SET kind = 'check', request = '{marks}' WHERE url = '{SHOP}/later'",
        "INSERT INTO notes VALUES ('crawl', 'seed_is_shell', 'true')",
    )
    with open_store(location) as store:
        (task,) = (each.task for each in store.entries() if each.task.url == f"{SHOP}/later")
        assert (task.kind, task.extras.nesting, task.extras.user_data) == ("stylesheet", 2, {})
        assert store.options.scrape.content == "markup"
        assert list(store.all(NOTICES)) == ["render_js"]
    with open_store(load(f"format-2.{ending}")) as store:
        assert store.options.scrape.content == "model"


def test_opening_a_format_2_store_reads_none_of_its_pages(load, monkeypatch):
    queries = []
    rows = Sqlite.rows
    monkeypatch.setattr(
        Sqlite, "rows", lambda db, sql, *more: queries.append(sql) or rows(db, sql, *more)
    )
    with open_store(load("archive-2.db")) as store:
        assert store.stats.pages == 59
    assert queries
    assert not [sql for sql in queries if "FROM notes" not in sql and "pragma_" not in sql]


@on_both
@from_both
def test_a_reader_follows_a_release_that_is_still_writing_and_then_the_migration(
    load, run_sql, number, ending
):
    location = load(f"format-{number}.{ending}")
    with open_store(location) as store:
        assert store.state == {"note": "kept"}
        run_sql(location, """UPDATE notes SET value = '{"note":"new"}' WHERE name = 'state'""")
        wait_until(lambda: store.state == {"note": "new"}, "the commit to show")
        with closing(open_database(location, "resume")) as database:
            database.write([("UPDATE notes SET value = '{}' WHERE name = ?", [("state",)])])
            wait_until(lambda: store.state == {}, "the migrated store to show")
            assert store.has_writer()


def test_a_store_that_a_release_is_writing_is_not_migrated_under_it(load):
    location = load("format-2.db")
    before = as_stored(location)
    with closing(sqlite3.connect(f"{location}-lock", isolation_level=None)) as released_lock:
        released_lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        for mode in ("resume", "overwrite"):
            with pytest.raises(UsageError, match="another crawl is writing"):
                open_database(location, mode)
        with open_store(location) as store:
            assert store.has_writer()
    assert as_stored(location) == before


@from_both
def test_a_role_that_may_only_select_reads_an_older_store(load, postgres, number):
    location = load(f"format-{number}.sql")
    role = f"reader{number}"
    postgres.sql(f"""CREATE ROLE {role} LOGIN PASSWORD '{postgres.password}';
        ALTER ROLE {role} SET default_transaction_read_only = on;
        GRANT USAGE ON SCHEMA sitewalk_format{number} TO {role};
        GRANT SELECT ON ALL TABLES IN SCHEMA sitewalk_format{number} TO {role}""")
    as_reader = location.replace("walker:", f"{role}:")
    assert as_read(as_reader) == as_read(location)
    with pytest.raises(StoreError, match="read-only"):
        migrate(as_reader)


READ_AS_NOBODY = """
import os, sys
from sitewalk import search
search(sys.argv[1], "copper")  # for its imports, which another user may not be able to read
if os.geteuid() == 0:  # whom no permission stops
    os.setuid(65534)
print(search(sys.argv[2], "copper").total)
"""


@posix_only
def test_an_older_store_is_read_from_a_read_only_folder(load):
    location = load("format-1.db")
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to other users
        path = Path(name, "old.db")
        path.write_bytes(Path(location).read_bytes())
        path.chmod(0o444)
        path.parent.chmod(0o555)
        command = [sys.executable, "-c", READ_AS_NOBODY, location, path]
        assert subprocess.check_output(command, cwd=ROOT, text=True) == "1\n"
        assert os.listdir(name) == ["old.db"]
