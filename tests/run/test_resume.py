"""Stopping, by any means, and going on."""

import os
import select
import shlex
import shutil
import signal
import sys
import time
from collections import Counter
from dataclasses import replace
from random import Random

import psutil
import pytest

from sitewalk import UsageError, crawl, open_store
from sitewalk.producer.commits import Commits
from sitewalk.reports.links import link_rules, run_check
from sitewalk.run import run as run_module
from sitewalk.run.spec import Seed
from tests.support.commands import consumers_of, is_gone, rows, run, start, wait_until
from tests.support.sites import Reply, links, redirect

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def fan(count):
    return {"/": links(*(f"/{n}" for n in range(count))), "*": ""}


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_a_hung_fetch_saves_and_prints_the_command_that_resumes(serve, number):
    site = serve({"/": links("/hang"), "/hang": [Reply(delay=600), "ok"]})
    process = start("-l", site.url, "--timeout", 600)
    wait_until(lambda: site.hits("/hang"))
    family = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, number)
    out, err = process.communicate(timeout=60)
    assert (process.returncode, out) == (130, site.url + "\n")
    assert "Traceback" not in err
    wait_until(lambda: all(map(is_gone, family)))
    again = shlex.split(err.partition("To go on: ")[2])[2:]
    assert run(*again).stdout == site("/hang") + "\n"


@posix
def test_a_second_signal_exits_at_once(serve):
    site = serve({"/": links(*(f"/{n}{'x' * 1500}" for n in range(200))), "*": ""})
    process = start("-l", site.url, "-f", "jsonl")
    # The first row is more than a pipe holds and nobody reads it, so once begun it blocks there.
    wait_until(lambda: select.select([process.stdout], [], [], 0)[0])
    wait_until(
        lambda: process.send_signal(signal.SIGINT) or time.sleep(0.2) or process.poll() is not None
    )
    assert process.returncode == 130


@posix
def test_a_signal_cuts_no_row_short_on_an_unbuffered_stdout(serve, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    site = serve({"/": links(*(f"/{n}{'x' * 1500}" for n in range(200))), "*": ""})
    process = start("-l", site.url, "-f", "jsonl")
    wait_until(lambda: select.select([process.stdout], [], [], 0)[0])
    process.send_signal(signal.SIGINT)
    assert len(rows(process.communicate()[0])[0]["links"]) == 200


def chaos_file(number):
    return b"%d " % number * 20_000


def chaos_site(size):
    def page(seen):
        number = int(seen.path[2:])
        if seen.path[1] == "f":
            return Reply(chaos_file(number), type="application/zip")
        children = [
            f"/{'prpmp'[n % 5]}{n}" for n in range(3 * number + 1, 3 * number + 4) if n < size
        ]
        if seen.path[1] == "r":
            return redirect(f"/p{number}")
        if seen.path[1] == "m" and not children:
            return 404
        return Reply(links("/p0", *children, title=f"雨 {number}"), delay=0.02)

    return {"*": page}


@posix
@pytest.mark.slow
def test_a_crawl_that_is_killed_again_and_again_ends_like_an_unbroken_one(
    serve, tmp_path, new_store
):
    handler = tmp_path / "h.py"
    handler.write_text(
        "def handler(ctx):\n"
        "    ctx.push_data(ctx.url); ctx.enqueue_links()\n"
        "    if ctx.url[-1] in '02': ctx.download(ctx.url.replace('/p', '/f'), 'one-name.zip')"
    )
    site, random, files = serve(chaos_site(1200)), Random(7), tmp_path / "files"
    common = ["-l", site("/p0"), "--handler", handler, "-w", 2, "-s"]
    first = run(*common, "--files", tmp_path / "unbroken")
    unbroken = {row["url"]: row["status"] for row in rows(first.stdout)}
    pages = {url: status for url, status in unbroken.items() if "/f" not in url}
    needed = len(site.paths)
    site.requests.clear()
    location = new_store()
    args = [*common, "--store", location, "-o", tmp_path / "out.jsonl", "--resume"]
    args += ["--archive", "--files", files]
    process, family, kills = start(*args), [], Counter()
    while kills.total() < 24:
        target = len(site.requests) + random.randint(1, 30)
        if random.random() < 0.85:  # otherwise, kill it while it starts
            wait_until(lambda: len(site.requests) >= target)  # noqa: B023
        time.sleep(random.random() * 0.03)
        assert process.poll() is None, process.communicate()
        family += psutil.Process(process.pid).children(recursive=True)
        if (consumers := consumers_of(process.pid)) and random.random() < 0.5:
            random.choice(consumers).kill()
            kills["consumer"] += 1
        else:
            process.kill()
            process.communicate()
            process = start(*args)
            kills["producer"] += 1
    assert process.communicate(timeout=200) == ("", "")
    assert process.returncode == 0
    wait_until(lambda: all(map(is_gone, family)))

    written = rows((tmp_path / "out.jsonl").read_text(encoding="utf-8"))
    assert sorted((row["url"], row["status"]) for row in written) == sorted(unbroken.items())
    with open_store(location) as store:
        assert sorted((page.url, page.status) for page in store.pages()) == sorted(pages.items())
        assert sorted(store.items()) == sorted(
            url for url, status in pages.items() if status == 200
        )
        assert (store.stats.by_status, store.stats.queued) == (Counter(pages.values()), 0)
        archived = [store.responses.load(each) for each in store.responses.in_order()]
        assert sorted((each.url, each.status) for each in archived) == sorted(
            [*unbroken.items(), (site("/robots.txt"), 404)]
        )
        assert all(len(each.body()) == each.size for each in archived if each.status == 200)
        saved = list(store.files())
        assert sorted(file.url for file in saved) == sorted(unbroken.keys() - pages.keys())
        assert sorted(file.path for file in saved) == sorted(path.name for path in files.iterdir())
        assert store.stats.files == len(saved) > 100
        for file in saved:
            assert (files / file.path).read_bytes() == chaos_file(int(file.url.split("/f")[1]))
    print(f"{dict(kills)}: {(len(site.paths) - needed) / kills.total():.1f} pages refetched a kill")


def test_a_killed_consumer_loses_no_page(serve):
    site = serve({**fan(6), "/3": [lambda _: [c.kill() for c in consumers_of()] and 500, "ok"]})
    assert crawl(site.url, max_retries=0).run().by_status == {200: 7}


def test_a_page_that_kills_its_consumer_every_time_fails_alone(serve):
    site = serve(fan(8))
    walk = crawl(
        site.url,
        workers=2,
        per_host=8,
        handler=lambda ctx: os._exit(9) if ctx.url.endswith("/3") else ctx.enqueue_links(),
    )
    pages = site.by_path(walk)
    assert len(pages) == 9
    assert {path: page.error.kind for path, page in pages.items() if page.error} == {
        "/3": "consumer_crash"
    }


@posix
def test_a_hung_consumer_is_replaced(serve, monkeypatch):
    monkeypatch.setattr(run_module, "WATCHDOG_GRACE", 0)
    frozen = []

    def freeze(_):
        frozen.extend(consumers_of())
        frozen[0].suspend()
        return "never read"

    site = serve({"/": [freeze, links("/a")], "/a": ""})
    assert crawl(site.url, workers=1, timeout=2).run().by_status == {200: 2}
    assert is_gone(frozen[0])


@posix
def test_a_full_disk_exits_3_with_the_store_intact(serve, tmp_path):
    import resource

    site = serve(
        {"/": links(*(f"/{n}" for n in range(60))), "*": lambda seen: seen.path + "x" * 30_000}
    )
    args = [site.url, "--store", tmp_path / "s.db", "--bodies", "html", "-f", "urls"]
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))  # noqa: E731
    full = run(*args, code=3, preexec_fn=limit)
    assert "cannot write the store" in full.stderr
    rest = run(*args, "--resume")
    assert len(set((full.stdout + rest.stdout).split())) == 61
    with open_store(tmp_path / "s.db") as store:
        assert store.stats.pages == len(list(store.pages())) == 61


@pytest.mark.parametrize("damage", ["torn", "cut", "gone", "replaced"])
def test_the_output_file_is_continued_exactly(serve, tmp_path, damage):
    site, out = serve(fan(9)), tmp_path / "out.csv"
    crawl(site.url, output=out, max_pages=4).run()
    before = out.read_bytes()
    out.write_bytes(
        {"torn": before + b"http://half", "cut": before[:-9], "replaced": b"x" * 9000}.get(
            damage, b""
        )
    )
    if damage == "gone":
        out.unlink()
    crawl(site.url, resume=True, max_pages=None).run()
    assert out.read_bytes().startswith(before)
    urls = [line.split(",")[0] for line in out.read_text(encoding="utf-8-sig").splitlines()]
    assert sorted(urls) == sorted(["url", *map(site, site.paths)])


def test_counters_run_time_and_settings_carry_on(serve):
    site = serve({**fan(5), "/0": [500, "ok"]})
    first = crawl(site.url, max_pages=3, user_agent="mine", base_delay=0).run()
    second = crawl(site.url, resume=True, max_pages=5).run()
    assert (second.pages, second.retries, second.queued) == (5, 1, 1)
    assert second.elapsed > first.elapsed
    assert {seen.headers["User-Agent"] for seen in site.requests} == {"mine"}


def test_saved_excludes_hold_and_new_ones_apply_to_the_queue(serve, tmp_path):
    site, store = serve({"/": links("/a", "/old", "/new"), "/a": links("/old2")}), tmp_path / "s.db"
    crawl(site.url, store=store, exclude="old", max_pages=1).run()
    assert crawl(store=store, resume=True, max_pages=2).run().by_skip_reason == {"exclude": 2}
    stats = crawl(store=store, resume=True, max_pages=None, exclude="new").run()
    assert sorted(site.paths) == ["/", "/a", "/old", "/old2"]
    assert (stats.by_skip_reason, stats.queued) == ({"exclude": 1}, 0)


def test_a_resume_may_go_deeper(serve, tmp_path):
    site = serve({"*": lambda seen: links(seen.path + "x")})
    crawl(site.url, store=tmp_path / "s.db", max_depth=1).run()
    pages = crawl(store=tmp_path / "s.db", resume=True, max_depth=3)
    assert [page.url for page in pages] == [site("/xx"), site("/xxx")]


def test_retry_failed_tries_failures_again_and_leaves_one_row_for_each(serve, tmp_path):
    site = serve({"/": links("/flaky", "/gone"), "/flaky": [500, links("/behind")], "/behind": ""})
    options = {"store": tmp_path / "s.db", "output": tmp_path / "out.jsonl"}
    assert crawl(site.url, max_retries=0, **options).run().failed == 1
    assert crawl(resume=True, **options).run().failed == 1
    stats = crawl(resume=True, retry_failed=True, **options).run()
    assert (stats.failed, stats.by_status) == (0, {200: 3, 404: 1})
    assert sorted(row["status"] for row in rows(options["output"].read_text())) == [
        200,
        200,
        200,
        404,
    ]
    assert len(site.hits("/gone")) == 1


def test_pages_that_the_loop_never_got_come_with_the_resume_and_state_agrees(serve):
    site, seen = serve(fan(30)), []
    for resume in (False, True):
        walk = crawl(site.url, resume=resume, per_host=8)
        for page in walk:
            seen.append(page.url)
            walk.state["count"] = walk.state.get("count", 0) + 1
            if len(seen) == 3:
                break
    assert len(seen) == len(set(seen)) == walk.state["count"] == 31


def test_an_existing_store_needs_resume_or_overwrite(serve, tmp_path):
    site, store, out = serve(fan(1)), tmp_path / "s.db", tmp_path / "out.txt"
    crawl(site.url, store=store, output=out).run()
    assert "--resume or --overwrite" in run(site.url, "--store", store, "-o", out, code=2).stderr
    assert len(out.read_text().split()) == 2
    with pytest.raises(UsageError, match="--fold-slash cannot change"):
        crawl(store=store, resume=True, fold_slash=True).run()
    assert crawl(site("/0"), store=store, overwrite=True).run().pages == 1


def test_bad_input_is_refused_before_overwrite_replaces_the_store(serve, tmp_path, monkeypatch):
    site, store = serve(fan(1)), tmp_path / "s.db"
    crawl(site.url, store=store).run()
    with pytest.raises(UsageError, match="cannot load the handler"):
        crawl(site.url, store=store, overwrite=True, handler="typo.py").run()
    monkeypatch.setenv("http_proxy", "ftp://nowhere")
    with pytest.raises(UsageError, match="http_proxy"):
        crawl(site.url, store=store, overwrite=True).run()
    with open_store(store) as kept:
        assert kept.stats.pages == 2


def test_a_resume_with_no_store_to_go_on_is_refused(tmp_path):
    assert "no store at" in run("--resume", "--store", tmp_path / "typo.db", code=2).stderr
    assert not (tmp_path / "typo.db").exists()


def test_a_lean_store_goes_when_its_queue_is_empty_or_it_is_30_days_old(serve, tmp_path):
    site, other, state = serve(fan(2)), serve(fan(0)), tmp_path / "state"
    crawl(site.url, max_pages=1).run()
    (old,) = state.iterdir()
    os.utime(old, (0, time.time() - 31 * 86400))
    crawl(other.url).run()
    assert list(state.iterdir()) == []


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")
def test_the_limits_hold_under_a_cap_on_memory_and_cpu_time(serve):
    import gzip
    import resource

    import brotli

    squeezer = brotli.Compressor(quality=1)
    bombs = {
        "gzip": gzip.compress(b" " * 2**24) * 128,
        "br": b"".join(squeezer.process(b" " * 2**24) for _ in range(64)) + squeezer.finish(),
    }
    pages = {
        f"/{coding}": Reply(body, headers={"Content-Encoding": coding})
        for coding, body in bombs.items()
    }
    pages["/nested"] = "<div><b>" * 300_000
    pages["/many"] = links(*(f"//127.0.0.2/{n}" for n in range(60_000)))
    pages["/robots.txt"] = Reply(
        "User-agent: *\n" + "Disallow: /*a*b*c*z\n" * 200_000, type="text/plain"
    )
    pages["/sitemap.xml"] = Reply(bombs["gzip"], type="application/gzip")
    site = serve({"/": links(*list(pages)[:4]), **pages})

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (700 * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    done = run("-l", site.url, "--sitemaps", "-f", "jsonl", "--store", ":memory:", preexec_fn=cap)
    found = {row["url"].removeprefix(site.origin): row for row in rows(done.stdout)}
    assert [(found[p]["size"], found[p]["truncated"]) for p in ("/gzip", "/br")] == [
        (32 * 2**20, True)
    ] * 2
    assert len(found["/many"]["links"]) == 50_000
    assert not any(row["error"] for row in found.values())
    assert "a consumer" not in done.stderr


def test_a_lean_store_that_is_resumed_by_name_goes_too(serve, tmp_path):
    crawl(serve(fan(2)).url, max_pages=1).run()
    (lean,) = (tmp_path / "state").iterdir()
    copy = shutil.copy(lean, tmp_path)
    for store in (lean, copy):
        assert crawl(store=store, resume=True, max_pages=None).run().stop_reason == "done"
    assert (lean.exists(), os.path.exists(copy)) == (False, True)


def die_at_the_first_commit(monkeypatch, walk):
    """Seeds are committed one at a time."""
    commit = Commits.commit

    def commit_and_die(commits):
        commit(commits)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("sitewalk.run.wiring._SEED_BATCH", 1)
        patch.setattr(Commits, "commit", commit_and_die)
        with pytest.raises(KeyboardInterrupt):
            walk.run()


def test_a_store_with_only_some_of_its_seeds_is_not_resumed_without_them(
    serve, tmp_path, monkeypatch
):
    site, store = serve({"*": ""}), tmp_path / "s.db"
    seeds = [site("/a"), site("/b")]
    die_at_the_first_commit(monkeypatch, crawl(seeds, store=store))
    with pytest.raises(UsageError, match="holds no crawl to resume"):
        crawl(store=store, resume=True).run()
    assert sorted(site.by_path(crawl(seeds, store=store, resume=True))) == ["/a", "/b"]


def test_a_new_exclude_applies_to_the_failures_that_are_retried(serve, tmp_path):
    site, store = serve({"/": links("/bad"), "/bad": 500}), tmp_path / "s.db"
    crawl(site.url, store=store, max_retries=0).run()
    stats = crawl(store=store, resume=True, retry_failed=True, exclude="/bad").run()
    assert (len(site.hits("/bad")), stats.failed, stats.by_skip_reason) == (1, 0, {"exclude": 1})


def test_a_kept_crawl_whose_seed_failed_prints_the_command_that_tries_again(serve, tmp_path):
    site = serve({"/": [500, ""]})
    failed = run(site.url, "--store", tmp_path / "s.db", "--max-retries", 0, code=3)
    again = shlex.split(failed.stderr.partition("To go on: ")[2].splitlines()[0])[2:]
    assert run(*again).stdout == site.url + "\n"


def test_a_resume_that_wants_more_than_was_kept_says_so(serve, tmp_path, caplog):
    site = serve(fan(2))
    crawl(site.url, max_pages=1).run()
    crawl(site.url, resume=True, max_pages=None, output=tmp_path / "out.jsonl").run()
    assert "were kept without: links" in caplog.text


@pytest.mark.parametrize("late", ["/", "/gate"])
def test_a_stop_in_the_middle_of_a_cookie_check_loses_no_page(serve, tmp_path, late):
    """On the resume both hops start at once, and either may answer first."""
    home, gate = redirect("/gate"), redirect("/", Set_Cookie="ok=1")
    first = crawl((site := serve()).url, store=tmp_path / "s.db")
    site.pages.update({"/": home, "/gate": lambda seen: first.stop() or Reply(delay=600)})
    assert first.run().queued == 2

    def answer(seen):
        if seen.headers["Cookie"]:
            return "welcome"
        wait_until(lambda: len(site.paths) >= 4, "both hops")
        return replace(home if seen.path == "/" else gate, delay=0.3 * (seen.path == late))

    site.pages.update({"/": answer, "/gate": answer})
    pages = site.by_path(crawl(store=tmp_path / "s.db", resume=True))
    assert {path: (page.status, page.error) for path, page in pages.items()} == {
        "/": (200, None),
        "/gate": (302, None),
    }


def test_a_lean_store_stays_while_the_loop_is_owed_a_page(serve):
    site = serve({"/": redirect("/home"), "/home": ""})  # a chain's pages come in one batch
    with crawl(site.url) as walk:
        assert next(walk).url == site.url
    assert [page.url for page in crawl(site.url, resume=True)] == [site("/home")]
    assert site.paths == ["/", "/home"]


def test_overwrite_spares_the_store_that_since_names_in_another_spelling(serve, tmp_path):
    site, store = serve({"/": ""}), tmp_path / "s.db"
    crawl(site.url, store=store).run()
    with pytest.raises(UsageError, match="two stores"):
        crawl(site.url, since=store, store=f"{tmp_path}/./s.db", overwrite=True).run()
    with open_store(store) as kept:
        assert kept.page(site.url).status == 200


@pytest.mark.parametrize("named", [True, False])
def test_a_stop_does_not_wait_for_a_long_list_of_seeds(serve, tmp_path, monkeypatch, caplog, named):
    site, store = serve({"*": ""}), tmp_path / "s.db" if named else None
    seeds, read, found = [site(f"/{n}") for n in range(50)], [], Seed.found

    def stop_at_the_fifteenth(seed, *arguments):
        read.append(seed)
        if len(read) == 15:
            walk.stop()
        return found(seed, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr("sitewalk.run.wiring._SEED_BATCH", 10)
        patch.setattr("sitewalk.producer.control._STRETCH", 10)
        patch.setattr(Seed, "found", stop_at_the_fifteenth)
        walk = crawl(seeds, store=store)
        assert (walk.run().stop_reason, len(read), site.paths) == ("stopped", 20, [])
    assert "stopped before the queue was ready" in caplog.text
    if named:
        with pytest.raises(UsageError, match="holds no crawl to resume"):
            crawl(store=store, resume=True).run()
    assert len(site.by_path(crawl(seeds, store=store, resume=True))) == 50


def test_a_resume_that_queued_only_some_new_seeds_needs_them_again(serve, tmp_path, monkeypatch):
    site, store = serve({"*": ""}), tmp_path / "s.db"
    crawl(site.url, store=store).run()
    seeds = [site("/a"), site("/b")]
    die_at_the_first_commit(monkeypatch, crawl(seeds, store=store, resume=True))
    with pytest.raises(UsageError, match="give them again"):
        crawl(store=store, resume=True).run()
    assert sorted(site.by_path(crawl(seeds, store=store, resume=True))) == ["/a", "/b"]
    assert crawl(store=store, resume=True).run().pages == 3


@pytest.mark.parametrize("overwrite", [True, False])
def test_a_check_that_is_stopped_among_its_seeds_is_incomplete(
    serve, tmp_path, monkeypatch, caplog, overwrite
):
    site = serve({"*": ""})
    monkeypatch.setattr("sitewalk.producer.control._STRETCH", 2)

    def stop_at_once(walk):
        walk.stop()
        walk.run()

    given = {"store": str(tmp_path / "s.db"), "overwrite": overwrite}
    report = run_check([site(f"/{n}") for n in range(5)], link_rules(), given, run=stop_at_once)
    assert report.incomplete == ["the crawl stopped before its queue was ready"]
    assert ("--resume" in caplog.text) != overwrite
