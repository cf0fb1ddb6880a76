"""Taking over Crawlee's and scrapfly-crawler's crawls, and handing one back to Crawlee."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from sitewalk import StoreError, UsageError, crawl, import_crawl, open_store, search
from sitewalk.formats import crawlee
from sitewalk.formats.crawlee import unique_key, write_crawlee
from tests.support.commands import ROOT, run
from tests.support.sites import links, redirect

SITE = "http://127.0.0.1:9"
"""For stores that are never resumed."""
HANDLED = "2026-01-15T10:30:00.123Z"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CRAWLEE_STORAGE_DIR", raising=False)


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(
            content if isinstance(content, bytes) else json.dumps(content).encode()
        )


def queue(*requests):
    write(
        {
            f"storage/request_queues/default/{number}.json": {"uniqueKey": each["url"], **each}
            for number, each in enumerate(requests)
        }
    )


def read_all(pattern):
    paths = sorted(Path().glob(pattern))
    return [json.loads(path.read_bytes()) for path in paths if "__metadata__" not in path.name]


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def real_crawlee(folder, most, *seeds):
    pytest.importorskip("crawlee")
    done = subprocess.run(
        [sys.executable, str(ROOT / "tests/support/crawlee_user.py"), str(most), *seeds],
        env={**os.environ, "CRAWLEE_STORAGE_DIR": folder},
        capture_output=True,
        encoding="utf-8",
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.slow
def test_a_crawl_goes_from_crawlee_to_us_and_back_and_no_page_is_fetched_twice(serve):
    def handler(ctx):
        ctx.push_data({"url": ctx.url, "label": ctx.label, "n": ctx.user_data.get("n")})
        ctx.enqueue_links(label="ours", user_data={"n": 2})

    back = ("/", "/old", "/new", "/broken")
    site = serve(
        {
            "/": links("/old", "/broken", "/a", "/c"),
            "/old": redirect("/new"),
            "/new": "leaf",
            "/broken": 500,
            "/a": links(*back, "/d", "/D"),
            "*": links(*back, "/a"),
        }
    )
    assert len(real_crawlee("first", 3, site.url)["items"]) == 2
    stats = import_crawl("first", "s.db")
    assert (stats.queued, stats.failed, stats.items) == (4, 1, 3)

    pages = list(crawl(store="s.db", resume=True, handler=handler, concurrency=1, max_pages=4))
    assert [page.url for page in pages] == [site("/a"), site("/c"), site("/form")]
    (post,) = site.hits("/form")
    assert (post.method, post.body, post.headers["X-Own"]) == ("POST", "q=é".encode(), "yes")
    with open_store("s.db") as store:
        values = {key: store.get_value(key, "?") for key in sorted(store.keys())}
        assert values == {"a/b": {"é": 1}, "text": "é", "raw": b"\xff", "no": None}
        assert write_crawlee(store, "second") == 6

    found = real_crawlee("second", 100)
    assert [(i["url"].removeprefix(site.origin), i["label"], i["n"]) for i in found["items"]] == [
        *[("/", None, None), ("/old", "detail", 1)],
        *[("/a", "detail", 1), ("/c", "detail", 1), ("/form", None, None)],
        *[("/c", "twice", None), ("/d", "ours", 2), ("/D", "ours", 2)],
    ]
    assert found["prices"] == [{"price": 1.5}]
    assert found["values"] == [repr({"é": 1}), repr("é"), repr(b"\xff")]
    assert sorted(site.paths) == sorted([*back, "/a", "/c", "/c", "/form", "/d", "/D"])


@pytest.mark.slow
def test_our_key_for_a_url_is_crawlees():
    requests = pytest.importorskip("crawlee._utils.requests")
    targets = ["/", "/A/b/", "/?b=2&a=1", "/a/?utm_x=1", "/a?flag", "/caf%C3%A9?q=a%20b+c"]
    targets += ["/a,b;c=d/@e?u=http://x/y?z&w=1,2", "/%7Ea?a[]=1&a[]=0", "/a?x=%26%3D%2B;"]
    for url in (f"https://example.com{target}" for target in targets):
        assert unique_key(url) == requests.compute_unique_key(url)


def test_an_import_resumes_from_the_command_line_with_no_other_flag(serve, monkeypatch):
    site, other = serve({"*": links("/", "/done", "/found")}), serve({"/": "other"})
    deeper = {"userData": {"__crawlee": {"crawlDepth": 1}}}
    queue(
        {"url": site.url, "handledAt": HANDLED},
        {"url": site("/done"), "handledAt": HANDLED, **deeper},
        {"url": site("/last"), "orderNo": 9, **deeper},
        {"url": site("/next"), "orderNo": 5, **deeper},
        {"url": site("/front"), "orderNo": -7, **deeper},
        {"url": other.url, "orderNo": 8, **deeper},
    )
    monkeypatch.setenv("CRAWLEE_STORAGE_DIR", str(Path("storage").rename("elsewhere")))
    assert "2 URLs handled, 4 queued" in run("import", "--store", "s.db").stderr
    monkeypatch.setenv("SITEWALK_PER_HOST", "1")
    assert len(run("--resume", "--store", "s.db").stdout.split()) == 5
    assert (site.paths, other.paths) == (["/front", "/next", "/last", "/found"], ["/"])


def test_javascripts_dialect_is_read():
    request = {"url": SITE, "uniqueKey": SITE, "userData": {"label": "L", "a_b": 1}}
    write(
        {
            "storage/request_queues/default/x.json": {"orderNo": 1, "json": json.dumps(request)},
            "storage/key_value_stores/default/INPUT.json": {"a": 1},
            "storage/key_value_stores/default/SDK_SESSION_POOL_STATE.json": {"cookie": "x"},
            "storage/key_value_stores/shots/home.png": b"\x89PNG",
            "storage/datasets/default/000000001.json": b'{"cut": "\\ud83d", "n": NaN}',
        }
    )
    import_crawl(None, "s.db")
    with open_store("s.db") as store:
        (entry,) = store.entries("queued")
        assert (entry.task.extras.label, entry.task.extras.user_data) == ("L", {"a_b": 1})
        values = {key: store.get_value(key) for key in sorted(store.keys())}
        assert values == {"INPUT": {"a": 1}, "shots/home": b"\x89PNG"}
        assert list(store.items()) == [{"cut": "?", "n": None}]


def test_a_requests_credentials_are_not_stored(caplog):
    queue(
        {"url": SITE, "headers": {"Authorization": "Bearer hush-hush"}},
        {"url": "http://me:hush-hush@127.0.0.1:9/a"},
    )
    assert import_crawl(None, "s.db").queued == 2
    assert b"hush-hush" not in Path("s.db").read_bytes()
    assert "credentials are never stored" in caplog.text


def test_an_export_keeps_the_keys_that_crawlee_gave():
    keys = {"/A": f"{SITE}/A", "/b": "mine", "/c": f"{SITE}/c"}
    queue(*({"url": SITE + path, "uniqueKey": key} for path, key in keys.items()))
    import_crawl(None, "s.db")
    with open_store("s.db") as store:
        write_crawlee(store, "out")
    requests = read_all("out/request_queues/default/*")
    assert {each["url"].removeprefix(SITE): each["uniqueKey"] for each in requests} == keys


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("datasets/default/000000002.json", b'{"cut', "000000002.json is not valid JSON"),
        ("request_queues/default/x.json", [], "x.json is not as Crawlee writes it"),
        ("request_queues/default/x.json", {"url": "file:///a", "uniqueKey": "a"}, "not an http"),
        (
            "request_queues/default/x.json",
            {"url": SITE, "uniqueKey": "a", "headers": {"A": "b\r\nC: d"}},
            "x.json: the value of header A",
        ),
    ],
)
def test_a_failed_import_leaves_no_store_and_spares_the_old_one(name, content, complaint):
    queue({"url": SITE})
    import_crawl(None, "old.db")
    write({f"storage/{name}": content})
    before = everything()
    for store in ("new.db", "old.db"):
        with pytest.raises(UsageError, match=complaint):
            import_crawl(None, store, overwrite=True)
    assert everything() == before


def test_an_import_replaces_only_a_store_and_only_when_told_to():
    queue({"url": SITE})
    import_crawl(None, "s.db")
    queue({"url": SITE}, {"url": SITE + "/a"})
    write({"notes.txt": b"mine"})
    before = everything()
    with pytest.raises(UsageError, match="give --overwrite"):
        import_crawl(None, "s.db")
    with pytest.raises(UsageError, match="not a sitewalk store"):
        import_crawl(None, "notes.txt", overwrite=True)
    assert everything() == before
    import_crawl(None, "s.db", overwrite=True)
    with open_store("s.db") as store:
        assert store.stats.queued == 2


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("missing", "nothing to import"),
        ("postgres://me:hush@localhost/crowlr", "^only files can be imported[^@]*$"),
        (".", "not a Crawlee storage folder"),
        ("output", r"such as output.a\.state\.json"),
        ("output/a.state.json", "not a scrapfly-crawler state file"),
    ],
)
def test_what_cannot_be_imported_is_named(source, complaint):
    write({"output/a.state.json": {"links": 1}})
    with pytest.raises(UsageError, match=complaint):
        import_crawl(source, "s.db")


def scrapfly_crawlers_files(origin, key):
    call = f"https://api.scrapfly.io/scrape?key={key}&url=x"
    status = {"": "completed", "/done": "completed", "/bad": "failed", "/torn": "in_progress"}
    status |= {"/next": "pending", "/admin/1": "pending"}
    entries = {origin + path: {"status_code": None, "final_url": call} for path in status}
    entries[origin + "/bad"]["error"] = f"422 for url: {call} with {key}"
    state = {"base_url": origin, "exclude_patterns": ["/admin"], "links": entries}
    state["status"] = {origin + path: each for path, each in status.items()} | {call: "pending"}
    metadata = {"content_type": "application/json", "crawled_at": "2025-04-14T12:30:00"}
    line = {"url": origin, "final_url": call, "html": "<title>Hé</title>", "metadata": metadata}
    write({"o/a.state.json": state, "o/a.jsonl": json.dumps(line).encode() + b'\n{"url": "ht'})
    return "o/a.state.json"


def test_scrapfly_crawlers_crawl_is_finished_here_and_its_key_is_left_behind(serve):
    site, key = serve({"*": links("/", "/done", "/bad", "/admin/2", "/found")}), "0a1b2c3d4e5f"
    said = run("import", scrapfly_crawlers_files(site.origin, key), "--store", "s.db").stderr
    assert "3 URLs handled (1 failed), 2 queued, 1 skipped" in said
    assert "1 broken line" in said
    assert key not in said
    assert key.encode() not in Path("s.db").read_bytes()
    with open_store("s.db") as store:  # before the resume, which must have nowhere else to go
        assert {entry.task.host for entry in store.entries()} == {f"127.0.0.1:{site.port}"}
        home = store.page(site.url)
        assert (home.status, home.title, home.content_type) == (200, "Hé", "text/html")
        assert home.html == "<title>Hé</title>"
        assert store.page(site("/bad")).error.message.startswith("422")
    assert sorted(run("--resume", "--store", "s.db").stdout.split()) == sorted(
        map(site, ["/torn", "/next", "/found"])
    )
    assert sorted(site.paths) == ["/found", "/next", "/torn"]


@pytest.fixture
def store():
    import_crawl(scrapfly_crawlers_files(SITE, "key"), "s.db")
    with open_store("s.db") as opened:
        yield opened


def test_without_items_the_dataset_holds_the_pages(store):
    assert write_crawlee(store, None) == 3
    assert read_all("storage/datasets/default/*") == [page.to_dict() for page in store.pages()]
    handled = [bool(each["handledAt"]) for each in read_all("storage/request_queues/default/*")]
    assert sorted(handled) == [False] * 2 + [True] * 3


def test_an_export_never_writes_over_crawlees_data(store):
    write({"storage/key_value_stores/default/INPUT": b"mine", "file": b"mine"})
    before = everything()
    with pytest.raises(UsageError, match="already holds data"):
        write_crawlee(store, None)
    with pytest.raises(StoreError, match="cannot write file"):
        write_crawlee(store, "file")
    assert everything() == before


def test_a_failed_export_leaves_nothing_for_crawlee_to_find(store, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(crawlee, "_write_datasets", full_disk)
    with pytest.raises(StoreError, match="No space"):
        write_crawlee(store, "out")
    assert list(Path("out").iterdir()) == []


def test_a_value_cannot_leave_its_folder_or_replace_the_metadata(caplog):
    keys = ["../../up", "..", "__metadata__.json", "é" * 200]
    for number, key in enumerate(keys):
        path = f"storage/key_value_stores/default/{number}"
        write({path: b"1", f"{path}.__metadata__.json": {"key": key}})
    write({"storage/datasets/default/1.json": 7})
    import_crawl(None, "s.db")
    with open_store("s.db") as store:
        write_crawlee(store, "out")
    folder = Path("out/key_value_stores/default")
    assert (folder / "..%2F..%2Fup").read_bytes() == b"1"
    assert json.loads((folder / "__metadata__.json").read_bytes())["name"] == "default"
    assert caplog.text.count("left out the value") == 3
    assert read_all("out/datasets/default/*") == [{"value": 7}]


@pytest.mark.slow
def test_reports_do_not_take_a_url_that_crawlee_handled_for_broken_or_queued(serve):
    site = serve({"/": "home", "/next": links("/")})
    queue({"url": site.url, "handledAt": HANDLED}, {"url": site("/next")})
    import_crawl(None, "s.db")
    crawl(store="s.db", resume=True).run()
    assert "handled by another crawler" in run("explain", "s.db", site.url).stdout
    assert "0 broken" in run("check", "s.db", code=3).stdout  # that page's links were never read


def test_a_dataset_gets_a_name_that_crawlee_can_open(caplog):
    for name in ("my-data", "my_data", "v1.0_"):
        (folder := Path("storage/datasets", name)).mkdir(parents=True)
        (folder / "1.json").write_text(json.dumps({"from": name}))
    import_crawl("storage", "s.db")
    with open_store("s.db") as store:
        write_crawlee(store, "out")
    items = Path("out/datasets").glob("*/0*.json")
    assert {path.parent.name: json.loads(path.read_text())["from"] for path in items} == {
        "my-data": "my-data",
        "my-data-2": "my_data",
        "v1-0": "v1.0_",
    }
    assert "'v1.0_' is written as v1-0" in caplog.text


def test_a_search_of_an_import_says_that_it_has_no_text():
    queue({"url": "http://localhost:9/kettle", "handledAt": HANDLED})
    import_crawl(None, "s.db")
    with pytest.raises(UsageError, match="another crawler fetched its pages"):
        search("s.db", "kettle")
