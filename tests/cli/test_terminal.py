"""What a person sees on a terminal, and that a pipe sees none of it."""

import json
import os
import subprocess
import time
from contextlib import suppress
from importlib import import_module

import pytest

from sitewalk import crawl
from sitewalk.cli.main import COMMANDS
from tests.support.commands import command, run
from tests.support.sites import links
from tests.support.terminal import left_on_screen


def on_a_terminal(*args):
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    ours, theirs = pytest.importorskip("pty").openpty()
    shown = b""
    with subprocess.Popen(command(*args), stdout=theirs, stderr=theirs, env=env), suppress(OSError):
        os.close(theirs)
        while data := os.read(ours, 4096):
            shown += data
    os.close(ours)
    return shown.decode()


def test_h_fits_one_screen_and_is_what_no_arguments_print():
    short = run("-h", env={**os.environ, "SITEWALK_PROGRAM": "python crawler.py"}).stdout
    lines = short.splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert {"-l", "-w", "-r", "-sd", "-v", "-s", *COMMANDS} <= set(short.split())
    assert run(code=2).stderr == run("-h").stdout
    assert "--max-redirects" in run("--help").stdout


def test_an_error_is_marked_on_a_terminal_alone(serve):
    site = serve({"/": links("/gone")})
    assert f"{site.url}\r\n" in (shown := on_a_terminal(site.url))
    assert f"{site('/gone')}  [404]\r\n" in shown
    assert run(site.url).stdout == f"{site.url}\n{site('/gone')}\n"


@pytest.mark.slow
def test_the_progress_line_gives_way_to_results_and_leaves_the_cursor_shown(serve):
    def late(seen):
        time.sleep(1.5)
        return links("/gone")

    site = serve({"/": links("/late"), "/late": late})
    shown = on_a_terminal(site.url, "-l")
    assert "1 done, 1 queued, 0 failed" in shown
    assert shown.rfind("\x1b[?25h") > shown.rfind("\x1b[?25l")
    assert left_on_screen(shown)[:3] == [site.url, site("/late"), site("/gone") + "  [404]"]
    assert not any("queued" in line for line in left_on_screen(shown))


@pytest.mark.slow
def test_records_that_a_store_keeps_do_not_flood_a_terminal(serve, tmp_path):
    site = serve({"/": "<p>Hello"})
    plain = (site.url, "-s", "--bodies", "text")
    kept = (*plain, "--store", str(tmp_path / "s.db"), "--overwrite")
    assert on_a_terminal(*kept) == f"{site.url}\r\n"
    for shown in (on_a_terminal(*kept, "-f", "jsonl"), on_a_terminal(*plain), run(*kept).stdout):
        assert json.loads(shown)["text"] == "Hello"


@pytest.mark.parametrize("command", COMMANDS)
def test_each_commands_h_fits_one_screen(command):
    module = import_module("sitewalk.cli." + {"import": "importing"}.get(command, command))
    usage, *rest = module.parser().short_help().splitlines()
    assert command in usage
    assert len(rest) < 24
    assert max(map(len, rest)) <= 80


def test_a_commands_h_has_its_own_flags_and_help_has_the_crawls_too():
    short, whole = run("check", "-h").stdout, run("check", "--help").stdout
    assert "--baseline" in short
    assert "--max-redirects" not in short
    assert "--max-redirects" in whole


def test_v_shows_each_url_once(serve):
    site = serve({"/": links("/a"), "/a": ""})
    assert on_a_terminal(site.url, "-v").count(site("/a")) == 1


@pytest.mark.slow
def test_an_export_says_what_it_counted_and_that_a_csv_of_pages_lacks_the_items(serve, tmp_path):
    pytest.importorskip("warcio")
    site, store = serve({"/": "<p>Hello"}), tmp_path / "s.db"
    crawl(site.url, handler=lambda ctx: ctx.push_data(1), store=store, archive=True).run()
    assert "1 item: give --items" in run("export", store, "-o", tmp_path / "a.csv").stderr
    assert "--items" not in run("export", store, "--items", "-o", tmp_path / "a.csv").stderr
    assert "Wrote 2 responses" in run("export", store, "-o", tmp_path / "a.warc").stderr
