"""What a command writes: private if its crawl was, never over the user's, and with no litter."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from sitewalk import UsageError, check, crawl, export, open_store
from sitewalk.scratch import scratch_folder, sweep
from tests.support import browsers
from tests.support.commands import is_gone, run, start, wait_until
from tests.support.sites import Reply, links

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="modes and signals are POSIX's")

chromium, scratch = browsers.chromium, browsers.scratch

FORMATS = ("jsonl", "csv", "markdown", "chunks", "mirror", "sitemap", "crawlee")
STUCK = """
import pathlib, time

def register(registry):
    registry.add_export_format("stuck", write)

def write(job):
    with job.open() as file:
        pathlib.Path("writing").touch()
        time.sleep(200)
"""


@pytest.fixture
def site(serve):
    zipped = Reply(b"PK", type="application/zip")
    return serve({"/": links("/a.zip", title="Home") + "<p>Words", "/a.zip": zipped})


@pytest.fixture
def store(site, tmp_path):
    crawl(site.url, store=tmp_path / "s.db", archive=True, in_process=True).run()
    return tmp_path / "s.db"


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    before = os.umask(0o022)
    yield tmp_path / "out"
    os.umask(before)


def modes(folder):
    return {path.stat().st_mode & 0o777 for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("auth", "mode"), [("me:x", 0o600), (None, 0o644)])
def test_files_are_private_if_the_crawl_had_credentials(site, tmp_path, out, auth, mode):
    for name in ("rows.txt", "csv"):
        (out / name).write_text("earlier")
    options = {"output": out / "rows.txt", "files": out / "files", "download": ".zip"}
    store = tmp_path / "s.db"
    crawl(site.url, store=store, archive=True, auth=auth, in_process=True, **options).run()
    with open_store(store) as crawled:
        for name in FORMATS:
            export(crawled, out / name, format=name)
    run("audit", store, "-o", out / "audit.html")
    run("check", site.url, *(["--auth", auth] if auth else []), "-w", 1, "-o", out / "check.json")
    assert modes(out) == {mode}
    assert len(list((out / "files").rglob("*.zip"))) == 1


@pytest.mark.parametrize("format", ["mirror", "markdown"])
def test_an_export_replaces_only_its_own_files(store, out, tmp_path, format):
    count = export(store, out, format=format)
    assert export(store, out, format=format) == count
    for at, ours in enumerate(sorted(out.rglob("index.*"))):
        theirs = tmp_path / str(at) / ours.relative_to(out)
        theirs.parent.mkdir(parents=True)
        theirs.write_text("mine")
        with pytest.raises(UsageError, match="sitewalk did not write"):
            export(store, tmp_path / str(at), format=format)
        assert [f.read_text() for f in (tmp_path / str(at)).rglob("*") if f.is_file()] == ["mine"]
    assert at == count - 1 or format == "mirror"


@pytest.mark.parametrize("how", ["SIGTERM", "SIGKILL"])
def test_an_export_that_is_ended_leaves_no_draft(store, out, tmp_path, how):
    (tmp_path / "stuck.py").write_text(STUCK)
    (out / "a").write_text("earlier")
    flags = "--plugin", "stuck.py", "-f", "stuck", "-o", out / "a"
    with start("export", store, *flags, cwd=tmp_path) as exporting:
        wait_until((tmp_path / "writing").exists)
        sweep(out)
        assert len(os.listdir(out)) == 2
        exporting.send_signal(getattr(signal, how))
    if how == "SIGKILL":
        export(store, out / "b")
        (out / "b").unlink()
    assert (os.listdir(out), (out / "a").read_text()) == (["a"], "earlier")


def test_a_scratch_folder_in_use_in_this_process_is_not_swept(out):
    with scratch_folder(out) as first, scratch_folder(out) as second:
        assert first.exists() and second.exists()
    assert os.listdir(out) == []


def test_the_part_of_a_killed_download_is_swept_by_another_crawl(site, serve, out):
    slow = serve({"/big.zip": Reply(delay=200)})
    with start(slow("/big.zip"), "--download", ".zip", "--files", out, "-w", 1) as killed:
        wait_until(lambda: slow.hits("/big.zip"))
        (parts,) = out.iterdir()
        (parts / "1.part").write_text("half")
        crawl(site.url, files=out, download=".zip", in_process=True).run()
        assert (parts / "1.part").exists()
        killed.kill()
    crawl(site.url, files=out, download=".zip", in_process=True).run()
    assert not parts.exists()


def test_the_pdf_reader_ends_with_its_parent_in_the_middle_of_a_pdf(tmp_path):
    child = "from sitewalk.extract import child_main as c; import time\n"
    child += "c.answer = lambda *file: print(flush=True) or time.sleep(200)\nc.main(2**30, 200)"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", child], **pipes) as reader:
        reader.stdin.write(b"pdf 1\nx")
        reader.stdin.flush()
        assert reader.stdout.readline() == b"\n"
        process = psutil.Process(reader.pid)
        reader.stdin.close()  # as the end of its parent does
        wait_until(lambda: is_gone(process))


def test_a_check_does_not_run_a_browser_that_only_the_store_names(site, tmp_path):
    program = tmp_path / "browser"
    program.write_text("#!/bin/sh\n")
    program.chmod(0o755)
    crawl(site.url, store=tmp_path / "s.db", chromium=program, in_process=True).run()
    refusal = run("check", site.url, "--store", tmp_path / "s.db", "--resume", code=2).stderr
    assert "made with --chromium" in refusal


@pytest.mark.slow
def test_a_private_screenshot_and_the_files_of_a_killed_browser(chromium, scratch, serve, out):
    site = serve({"/": links("/slow"), "/slow": Reply(delay=200)})
    flags = "--render-js", "--auth", "me:x", "--screenshots", out, "-w", 1, "--timeout", 120
    with start("-l", site.url, *flags) as crawler:
        wait_until(lambda: site.hits("/slow"))
        parent = psutil.Process(crawler.pid)
        family = [parent, *parent.children(recursive=True)]
        for act in (psutil.Process.suspend, psutil.Process.kill):
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    act(process)
    wait_until(lambda: all(map(is_gone, family)))
    assert modes(out) == {0o600}
    assert os.listdir(scratch)
    run(site.url, "--max-pages", 1, *flags)
    wait_until(lambda: not os.listdir(scratch))


def test_a_split_sitemap_replaces_only_its_own_parts(serve, tmp_path, out, monkeypatch):
    site = serve({"/": links("/a", title="Home"), "/a": links(title="A")})
    crawl(site.url, scope="host", store=tmp_path / "s.db", in_process=True).run()
    monkeypatch.setattr("sitewalk.formats.sitemap.MAX_URLS", 1)
    (out / "map-2.xml").write_text("mine")
    with pytest.raises(UsageError, match="sitewalk did not write"):
        export(tmp_path / "s.db", out / "map.xml")
    assert [file.read_text() for file in out.iterdir()] == ["mine"]
    (out / "map-2.xml").unlink()
    for _ in range(2):
        assert export(tmp_path / "s.db", out / "map.xml") == 2


@pytest.mark.parametrize("option", ["output", "files", "cache"])
def test_a_check_writes_to_no_path_that_only_a_store_names(site, tmp_path, out, option):
    store = tmp_path / "s.db"
    options = {option: out / "theirs", "download": ".zip" if option == "files" else ()}
    crawl(site.url, store=store, scope="host", max_pages=1, in_process=True, **options).run()
    shutil.rmtree(out)
    with pytest.raises(UsageError, match=f"made with --{option}"):
        check(site.url, store=store, resume=True, max_pages="none", in_process=True)
    assert not out.exists()
