"""The command line as people meet it: formats, errors, the terminal and the log."""

import csv
import io
import os
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support.commands import command, rows, run, start
from tests.support.sites import Raw, Reply, links
from tests.support.terminal import left_on_screen


@pytest.fixture
def site(serve):
    home = (
        links("/a", "/drop", title="=1+1 雨\x1b[31m") + "<b class=price>7</b><b class=price>8</b>"
    )
    return serve({"/": home, "/drop": Raw(b"")})


def test_urls_lists_what_answered_and_links_says_from_where(site):
    assert run(site.url, "--max-retries", 0).stdout.split() == [site.url, site("/a")]
    assert (
        run(site.url, "--max-retries", 0, "-f", "links").stdout == f"{site.url} -> {site('/a')}\n"
    )


def test_jsonl_has_the_whole_record_and_a_row_for_each_failure(site):
    done = run(site.url, "--max-retries", 0, "-f", "jsonl", "--per-host", 1, "--bodies", "html")
    home, missing, dropped = rows(done.stdout)
    assert list(home) == [
        *(
            "url",
            "status",
            "error",
            "depth",
            "parent",
            "redirect_to",
            "content_type",
            "title",
            "size",
        ),
        *(
            "truncated",
            "duplicate_of",
            "fetched_at",
            "elapsed_ms",
            "links",
            "data",
            "items",
            "html",
        ),
    ]
    assert home["links"][0] == {"url": site("/a"), "text": "/a", "rel": "", "kind": "a"}
    assert home["html"] == site.pages["/"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]{12}Z", home["fetched_at"])
    assert (missing["status"], dropped["status"], dropped["error"]["kind"]) == (
        404,
        None,
        "connection",
    )


def test_a_csv_file_is_utf_8_whatever_the_console_and_holds_no_formula(site, tmp_path):
    selections = ["--select", "price=.price", "--select", "all[]=.price", "--select", "next=a@href"]
    env = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    args = [site.url, "--max-pages", 1, *selections]
    subprocess.run(
        command(*args, "-o", tmp_path / "o.CSV"), env=env, check=True, capture_output=True
    )
    (row,) = csv.DictReader(io.StringIO((tmp_path / "o.CSV").read_text(encoding="utf-8-sig")))
    assert row["title"] == "'=1+1 雨\ufffd[31m"
    assert (row["price"], row["all"], row["next"]) == ("7", '["7","8"]', site("/a"))
    assert "雨" in run(*args, "-s", env=env).stdout


def test_sd_fills_a_csv_file_with_the_links(site):
    table = csv.DictReader(io.StringIO(run(site.url, "-sd", "-f", "csv").stdout))
    assert [(row["url"], row["text"], row["parent"]) for row in table] == [
        (site(path), path, site.url) for path in ("/a", "/drop")
    ]


def test_a_console_that_lacks_a_character_does_not_crash():
    done = subprocess.run(
        command("雨 雨"), env={**os.environ, "PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)


def test_a_handler_file_may_import_its_neighbours_and_its_traceback_is_shown(site, tmp_path):
    (tmp_path / "neighbour.py").write_text("def double(n): return 2 * int(n)")
    (tmp_path / "h.py").write_text(
        "from neighbour import double\n"
        "def good(ctx): ctx.push_data(double(ctx.doc.select_one('.price').text))\n"
        "def bad(ctx): ctx.doc.select_one('.none').text\n"
    )
    assert rows(run(site.url, "--handler", f"{tmp_path}/h.py:good").stdout)[0]["items"] == [14]
    failed = run(site.url, "--handler", f"{tmp_path}/h.py:bad", "--max-retries", 0, code=3)
    assert f"error on {site.url}" in failed.stderr
    assert 'h.py", line 3, in bad' in failed.stderr
    assert "did you mean good" in run(site.url, "--handler", f"{tmp_path}/h.py:god", code=2).stderr


def test_seeds_come_from_stdin_and_flags_in_any_order(site):
    done = run("--max-depth", 0, site("/a"), "--seeds", "-", site("/b"), input=site.url)
    assert sorted(done.stdout.split()) == [site.url, site("/a"), site("/b")]


def test_flags_beat_variables_which_beat_the_file(site, tmp_path):
    (tmp_path / "c.toml").write_text(f'urls = ["{site.url}"]\nuser-agent = "file"\nmax_depth = 0')
    variable = {"env": {**os.environ, "SITEWALK_USER_AGENT": "variable"}}
    run("--config", tmp_path / "c.toml")
    run("--config", tmp_path / "c.toml", **variable)
    run("--config", tmp_path / "c.toml", "--user-agent", "flag", **variable)
    assert [seen.headers["User-Agent"] for seen in site.hits("/")] == ["file", "variable", "flag"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["http://"], "not a valid seed"),
        (["localhost", "-w", "0"], "--workers takes a whole number"),
        (["localhost", "--max-page", "3"], "did you mean --max-pages?"),
        (["localhost", "--delay", "soon"], "a time such as"),
        (["localhost", "-r", "--ignore-robots"], "cannot be used together"),
        (["localhost", "-l", "-o", "/no/such/folder/out"], "cannot write /no/such/folder/out"),
        (["localhost", "-l", "--store", "same", "-o", "same"], "also uses it"),
        (["localhost", "-H", "Bearer s3cret"], "NAME: VALUE"),
        (["localhost", "--proxy", "ftp://me:s3cret@x"], "a proxy URL"),
        (["--seeds", "missing.txt"], "cannot read the seed list"),
        (["-s", "check", "localhost"], "the command comes first"),
        (["--seeds", "http://localhost"], "takes a file of URLs"),
        (["crawl", "localhost"], "no crawl command"),
        (["serach", "localhost"], "did you mean search?"),
        (["urls.txt"], "did you mean --seeds urls.txt?"),
        (["--resume", "site.db"], "did you mean --store site.db?"),
        (["http://me:a/s3cret#@localhost"], "'http://***@localhost' is not a valid seed"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(args, message, tmp_path):
    done = run(*args, code=2, cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert message in line
    assert "s3cret" not in line


def test_help_opens_with_examples_and_the_six_short_flags():
    opening = run("--help").stdout.partition("commands")[0]
    assert "examples:" in opening
    assert re.findall(r"^  (-\w+)", opening, re.M)[-6:] == ["-w", "-l", "-v", "-r", "-sd", "-s"]


def test_the_summary_says_why_it_stopped_and_what_was_skipped(site):
    done = run(site.url, "-l", "-e", "drop")
    assert re.fullmatch(
        r"Done: 2 pages in .*s \(1 × 200, 1 × 404\).\nSkipped: 1 excluded.\n", done.stderr
    )


def test_a_closed_pipe_ends_the_crawl_quietly(serve):
    process = start("-l", serve({"*": lambda seen: links(seen.path + "a", seen.path + "b")}).url)
    assert process.stdout.readline().startswith("http")
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (0, "")


def test_the_json_log_is_what_bunyan_reads(site):
    lines = rows(
        run(site.url, "--max-retries", 0, "--log-format", "json", "--log-level", "debug").stderr
    )
    assert all(
        {"v", "level", "name", "hostname", "pid", "time", "msg"} <= set(line) for line in lines
    )
    assert {line["level"] for line in lines} == {20, 30, 40}
    assert lines[-1]["stats"]["pages"] == 2
    assert "--retry-failed" in lines[-2]["msg"]
    warnings = run(site.url, "--max-retries", 0, "--log-format", "json", "--log-level", "warning")
    assert [line["url"] for line in rows(warnings.stderr)] == [site("/drop")]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_one_live_progress_line(serve, no_color):
    site = serve({"/": links("/slow", "/drop"), "/slow": Reply(delay=0.5), "/drop": Raw(b"")})
    ours, theirs = os.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    process = start("-l", site.url, "--max-retries", 0, stderr=theirs, env=env)
    os.close(theirs)
    screen = b""
    with suppress(OSError):  # how Linux ends a terminal
        while chunk := os.read(ours, 4096):
            screen += chunk
    assert len(process.communicate()[0].split()) == 2
    assert re.search(rb"\d done, \d queued, \d failed, [\d.]+ pages/s\r", screen)
    *lines, last = left_on_screen(screen.decode())
    assert (len(lines), last) == (5, "")
    assert not any("pages/s" in line for line in lines)
    assert (b"\x1b[33m" in screen) != bool(no_color)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_a_crawl_runs_with_its_standard_streams_closed(serve, tmp_path):
    site, out = serve({"/": ""}), tmp_path / "out"
    subprocess.run(
        ["sh", "-c", '"$@" <&- >&- 2>&-', "sh", *command(site.url, "-o", out)], check=True
    )
    assert out.read_text() == site.url + "\n"


def test_ctrl_c_while_the_first_consumer_is_prepared_shows_no_traceback():
    script = """
import sys
class Interrupts:
    def find_spec(self, name, *_):
        if name == "multiprocessing":
            raise KeyboardInterrupt
sys.meta_path.insert(0, Interrupts())
from sitewalk.cli.main import main
raise SystemExit(main())"""
    done = subprocess.run([sys.executable, "-c", script, "--nope"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "")
