"""The SQLite file: what it refuses, what it leaves on disk, and the lean stores."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from sitewalk.errors import StoreError, UsageError
from sitewalk.locks import FileLock
from sitewalk.reports.search import search
from sitewalk.store import open_database, open_store
from sitewalk.store.temporary import LIFETIME, state_folder, temporary_location
from tests.support.commands import ROOT, run
from tests.support.filling import add, fill, page, paths, writing

posix_only = pytest.mark.skipif(os.name == "nt", reason="optional: needs POSIX files")


@pytest.fixture
def path(tmp_path):
    pages = (page(f"/{number}", text=f"word{number} " * 200) for number in range(100))
    return fill(tmp_path / "crawl.db", *pages)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def execute(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def foreign(path, pragma=""):
    path.unlink()
    execute(path, f"{pragma}; CREATE TABLE notes (mine); INSERT INTO notes VALUES (1)")


def scribble(path):
    with path.open("r+b") as file:
        file.seek(4096 * 3)
        file.write(b"\xff" * 4096 * 8)


NOT_OURS = {
    "text": lambda path: path.write_text("http://site.test/\n" * 999),
    "one byte": lambda path: path.write_text("\n"),
    "another program's": foreign,
    "another program's, with a log": lambda path: foreign(path, "PRAGMA journal_mode = WAL"),
    "newer": lambda path: execute(path, "PRAGMA user_version = 99"),
    "newer, with a log": lambda p: execute(
        p, "PRAGMA journal_mode = WAL; PRAGMA user_version = 99"
    ),
}
DAMAGED = {
    "cut in half": lambda path: os.truncate(path, path.stat().st_size // 8192 * 4096),
    "cut by a byte": lambda path: os.truncate(path, path.stat().st_size - 1),
    "cut to its header": lambda path: os.truncate(path, 100),
    "without a table": lambda path: execute(path, "DROP TABLE edges"),
}


def assert_refused_untouched(path, modes, reason):
    before = contents(path.parent)
    for mode in modes:
        with pytest.raises(UsageError, match=reason) as refusal:
            open_database(str(path), mode)
        assert str(path) in str(refusal.value)
        assert contents(path.parent) == before


@pytest.mark.parametrize("kind", NOT_OURS)
def test_a_foreign_or_newer_file_is_refused_by_name_and_left_untouched(path, kind):
    NOT_OURS[kind](path)
    reason = "newer sitewalk" if "newer" in kind else "not a sitewalk store"
    assert_refused_untouched(path, ("read", "resume", "overwrite"), reason)
    assert_refused_untouched(path, ["create"], None)


@pytest.mark.parametrize("kind", DAMAGED)
def test_a_damaged_store_is_refused_by_name_and_left_untouched(path, kind):
    DAMAGED[kind](path)
    assert_refused_untouched(path, ("read", "resume"), "damaged")


def test_damage_in_the_middle_stops_a_resume_and_a_read_but_not_an_overwrite(path):
    scribble(path)
    assert_refused_untouched(path, ["resume"], "damaged")
    with pytest.raises(StoreError, match="malformed"), open_store(path) as store:
        list(store.pages())
    with writing(path, "overwrite") as writer:
        assert writer.store.count() == 0


def test_a_place_that_cannot_hold_a_store_is_named(tmp_path):
    for location, reason in [
        (tmp_path, "is a folder"),
        (tmp_path / "no" / "crawl.db", "folder does not exist"),
        ("mysql://localhost/db", "a file name or a postgresql:// URL"),
        ("postgresql:/user:secret@localhost", "^a store is a file name"),
    ]:
        with pytest.raises(UsageError, match=reason):
            open_database(str(location), "create")
    assert contents(tmp_path) == {}


@posix_only
@pytest.mark.parametrize("name", ["crawl.db", "a b?mode=ro#%41 雨.db"])
def test_only_its_owner_can_read_a_store_and_at_rest_it_is_one_file(tmp_path, name):
    (tmp_path / name).touch(0o666)  # an empty file, as mktemp makes, is no obstacle
    with writing(tmp_path / name) as writer:
        add(writer, page("/a"))
        modes = {file.stat().st_mode & 0o777 for file in tmp_path.iterdir() if file.stat().st_size}
        assert modes == {0o600}
    assert search(tmp_path / name, "a").total == 0
    assert list(contents(tmp_path)) == [name]


def test_a_copy_of_the_file_alone_is_whole_though_a_reader_outlived_the_crawl(path):
    with writing(path, "resume") as writer:
        reader = open_store(path)
        add(writer, page("/last"))
        assert reader.count() == 101
    with reader, open_store(shutil.copy(path, path.with_name("copy.db"))) as copy:
        assert copy.count() == reader.count() == 101


@posix_only
def test_a_reader_of_an_overwritten_store_says_so(path):
    with open_store(path) as store, writing(path, "overwrite") as writer:
        add(writer, page("/new"))
        with pytest.raises(StoreError, match="was replaced"):
            store.count()


@contextmanager
def another_process(script, path):
    """It has run the script once it has printed a line. It is killed afterwards."""
    source = f"import sys\nfrom tests.support.filling import *\npath = sys.argv[1]\n{script}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", source, path], cwd=ROOT, **pipes) as process:
        try:
            assert process.stdout.readline()
            yield process
        finally:
            process.kill()


HOLDING = """
with writing(path, "resume") as writer:
    add(writer, page("/last", text="final"))
    print(flush=True)
    sys.stdin.read()
"""


@posix_only
def test_a_killed_writer_keeps_its_commits_and_not_its_lock(path):
    link = path.with_name("link.db")
    link.symlink_to(path)
    with another_process(HOLDING, path):
        refusal = run("http://127.0.0.1:1/", "--store", link, "--overwrite", code=2)
        assert f"another crawl is writing {link}" in refusal.stderr
    assert paths(search(path, "final").hits) == ["/last"]
    with writing(path, "resume") as writer:
        assert writer.store.count() == 101
    assert sorted(contents(path.parent)) == ["crawl.db", "link.db"]


def test_a_store_opens_to_read_at_any_moment_of_crawls_that_start_and_end(path):
    script = """
print(flush=True)
for turn in range(40):
    with writing(path, "resume") as writer:
        add(writer, *(page(f"/{turn}/{n}", text="more " * 999) for n in range(10)))
"""
    counts = []
    with another_process(script, path) as process:
        while process.poll() is None:
            with open_store(path) as store:
                counts.append(store.count())
        assert process.returncode == 0
    assert counts == sorted(counts) and {count % 10 for count in counts} == {0}


def test_of_many_who_race_for_the_lock_one_at_a_time_gets_it(tmp_path):
    inside, turns = threading.Lock(), []

    def contend(_):
        for _ in range(40):
            with suppress(UsageError):
                lock = FileLock(str(tmp_path / "lock"), "taken")
                turns.append(inside.acquire(blocking=False))
                time.sleep(0.001)
                inside.release()
                lock.release()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(contend, range(4)))
    assert turns and all(turns)


@posix_only
@pytest.mark.parametrize("state", ["at rest", "killed", "copied without its empty log"])
def test_a_store_is_read_from_a_read_only_folder(path, state):
    with another_process(HOLDING, path):
        pass
    if state != "killed":
        open_database(str(path), "resume").close()
    if state.startswith("copied"):
        execute(path, "PRAGMA journal_mode = WAL")
    script = """
import os
from sitewalk.errors import StoreError
from sitewalk.reports.search import search
import sitewalk.store.sqlite
if os.geteuid() == 0:  # whom no permission stops
    os.setuid(65534)
try:
    open_database(path, "resume")
except StoreError as error:
    print(flush=True)
    print(search(path, "final").total, error)
"""
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to other users
        folder = Path(name)
        for file in path.parent.glob("crawl.db*"):
            Path(shutil.copy(file, folder)).chmod(0o444)
        (folder / "crawl.db-lock").unlink(missing_ok=True)
        folder.chmod(0o555)
        before = contents(folder)
        with another_process(script, folder / "crawl.db") as process:
            assert process.stdout.read().startswith(b"1 cannot write the store")
        assert contents(folder) == before


def test_resuming_finds_the_newest_lean_store_of_the_same_seeds():
    names = []
    for seeds in ([b"a", b"b"], [b"a", b"b"], [b"a"]):
        names.append(temporary_location(seeds, resume=False))
        fill(names[-1])
    assert len(set(names)) == 3
    assert temporary_location([b"b", b"a", b"a"], resume=True) == names[1]
    assert not os.path.exists(temporary_location([b"c"], resume=True))


def test_only_lean_stores_that_nothing_has_written_for_thirty_days_are_removed():
    stale, running = (Path(temporary_location([seed], resume=False)) for seed in (b"a", b"b"))
    users = stale.with_name("crawl-notes.db")
    for file in (stale, Path(f"{stale}-wal"), running, users):
        file.touch()
        os.utime(file, (time.time() - LIFETIME - 60,) * 2)
    Path(f"{running}-wal").touch()
    temporary_location([b"c"], resume=False)
    assert set(contents(stale.parent)) == {running.name, running.name + "-wal", users.name}


@pytest.mark.skipif(sys.platform != "linux", reason="optional: Linux's folders")
def test_the_state_folder_is_where_the_docs_say(tmp_path, monkeypatch):
    monkeypatch.delenv("SITEWALK_STATE_DIR")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "xdg"))
    assert state_folder() == tmp_path / "xdg/sitewalk"
    monkeypatch.delenv("XDG_STATE_HOME")
    assert state_folder() == tmp_path / ".local/state/sitewalk"


def test_a_state_folder_that_cannot_be_made_is_named(path, monkeypatch):
    monkeypatch.setenv("SITEWALK_STATE_DIR", str(path / "state"))
    with pytest.raises(StoreError, match="set SITEWALK_STATE_DIR"):
        temporary_location([b"a"], resume=False)


def test_a_new_lock_file_is_not_taken_for_a_removed_one_with_its_inode(tmp_path, monkeypatch):
    path, other, rivals = tmp_path / "lock", tmp_path / "other", []
    path.touch()

    def connect_while_the_lock_changes_hands(*arguments, **keywords):
        monkeypatch.setattr(sqlite3, "connect", connect)
        other.touch()
        other.replace(path)
        opened = connect(*arguments, **keywords)
        path.unlink()
        rivals.append(FileLock(str(path), "taken"))
        return opened

    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", connect_while_the_lock_changes_hands)
    with pytest.raises(UsageError, match="taken"):
        FileLock(str(path), "taken")
    (rival,) = rivals
    rival.release()
