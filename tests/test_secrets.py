"""A distinct secret is planted wherever one can be given or met, and none may come out."""

import gzip
import json
import zipfile

import pytest

from sitewalk import crawl, open_store
from sitewalk.cli.main import COMMANDS, main
from sitewalk.registry import Registry
from sitewalk.safetext import hide_tokens, placeholder_of
from tests.support.sites import Reply, closed_port, links, redirect

GIVEN = ["seed", "header", "cookie_header", "auth", "jar", "other_jar", "state", "storage", "field"]
GIVEN += ["userinfo", "proxy", "database"]
MET = [
    "link",
    "feed",
    "asset",
    "hop",
    "nested",
    "json",
    "listed",
    "canonical",
    "set_cookie",
    "form",
]
SECRET = {
    name: f"SECRET{number}x{name.replace('_', '')}" for number, name in enumerate(GIVEN + MET)
}


def members_site(serve):
    s = SECRET
    home = f"""<title>Home</title><h1>Home</h1><p>Welcome, Ann.</p>
        <link rel=canonical href="/?token={s["canonical"]}">
        <link rel=alternate type=application/atom+xml href="/api?feed=1&amp;wltoken={s["feed"]}">
        <img src="/missing.png?token={s["asset"]}">
        <script>let next = "\\/n?a=1\\u0026_wpnonce={s["json"]}"</script>
        <a href="/post?id=1&#038;_wpnonce={s["link"]}">Trash</a>
        <a href="/go?to=%2Fa%3Ftoken%3D{s["nested"]}">Gone</a>
        <a href="/page?access_token={s["seed"]}">Page</a> <a href=/hop>Hop</a>
        <a href=/logout>Log out</a>"""
    form = f"""<form method=post><input type=hidden name=csrf value={s["form"]}>
        <input name=user><input type=password name=password></form>"""

    def login(seen):
        return redirect("/", set_cookie=f"id={s['set_cookie']}") if seen.method == "POST" else form

    def front(seen):
        return home if s["set_cookie"] in seen.headers.get("Cookie", "") else redirect("/login")

    site = serve({"/": front, "/login": login, "/page": "<title>Page</title>Text", "/file": "File"})
    listed = site(f"/file?signature={s['listed']}")
    sitemap = f"<urlset><url><loc>{listed}</loc></url></urlset>"
    site.pages["/sitemap.xml"] = Reply(sitemap, type="application/xml")
    site.pages["/hop"] = redirect(f"/file?api_key={s['hop']}")
    return site


def credentials(site, folder):
    s = SECRET
    folder.mkdir()
    (folder / "jar").write_text(
        f"127.0.0.1\tFALSE\t/\tFALSE\t0\tjar\t{s['jar']}\n"
        f"bank.example\tFALSE\t/\tFALSE\t0\tjar\t{s['other_jar']}\n"
    )
    cookie = {"name": "state", "value": s["state"], "domain": "127.0.0.1", "path": "/"}
    origin = {"origin": site.origin, "localStorage": [{"name": "jwt", "value": s["storage"]}]}
    (folder / "state").write_text(json.dumps({"cookies": [cookie], "origins": [origin]}))
    identity = [
        *("-H", f"X-Api-Key: {s['header']}", "-H", f"Cookie: given={s['cookie_header']}"),
        *("--auth", f"ann:{s['auth']}", "--cookies", str(folder / "jar")),
    ]
    login = [
        *("--login", site("/login"), "--login-field", "user=ann"),
        *("--login-field", f"password={s['field']}", "--storage-state", str(folder / "state")),
    ]
    return identity, login


def contents_of(path):
    """Yield a file's name and bytes, and those of whatever is compressed inside it."""
    data = path.read_bytes()
    yield str(path).encode() + data
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            yield from map(archive.read, archive.namelist())
    elif data.startswith(b"\x1f\x8b"):
        yield gzip.decompress(data)
    elif data.startswith(b"PAR1"):
        yield repr(pytest.importorskip("pyarrow.parquet").read_table(path).to_pylist()).encode()
    elif data.startswith(b"SQLite"):
        with open_store(path) as store:
            responses = store.responses
            yield from (responses.load(each).body() or b"" for each in responses.in_order())


def leaks(folder, output):
    files = [path for path in folder.rglob("*") if path.is_file()]
    places = {path.name: b"".join(contents_of(path)) for path in files}
    places["output"] = output.encode()
    return [
        (place, name)
        for place, data in places.items()
        for name, secret in SECRET.items()
        if secret.encode() in data
    ]


@pytest.mark.slow
def test_no_command_or_format_lets_a_secret_out(serve, tmp_path, capfd, monkeypatch):
    site = members_site(serve)
    identity, login = credentials(site, tmp_path / "given")
    seed = site(f"/?access_token={SECRET['seed']}")
    (tmp_path / "given/map.csv").write_text(f"old,new\n{seed},{site('/page')}\n")
    out = tmp_path / "out"
    out.mkdir()
    monkeypatch.chdir(out)
    registry = Registry()
    ran = set()
    output = []

    def run(*words):
        ran.add(words[0])
        code = main(list(words))
        output.extend(capfd.readouterr())
        assert code in (0, 1, 3), (words, output[-1])

    crawling = [seed, "-l", "--in-process", "-v", *identity, *login]
    whole = ["--sitemaps", "--check-assets", "--archive", "--bodies", "html,text,markdown"]
    run(*crawling, *whole, "--store", "a.db", "--cache", "cache.db", "--log-format", "json")
    run(*crawling, "--store", "b.db", "--max-pages", "1")
    run(*crawling, "--store", "b.db", "--resume", "--max-pages", "none", "--follow-actions")
    run(*crawling, "--download", "/file", "--files", "files", "--since", "b.db")
    for name in registry.row_formats:
        run(*crawling, "-f", name, "-o", f"rows-{name}")
    for name in (*registry.row_formats, *registry.export_formats):
        run("export", "a.db", "-f", name, "-o", f"export-{name}")
    for name in registry.report_formats:
        run("audit", "a.db", "-f", name, "-o", f"audit-{name}")
        if name not in ("html", "xlsx"):
            run("check", "a.db", "--offline", "-f", name, "-o", f"check-{name}")
    nowhere = closed_port().split("/")[2]
    run(seed.replace("//", f"//ann:{SECRET['userinfo']}@"), "-l", "-v", "--store", "c.db")
    proxy = f"http://ann:{SECRET['proxy']}@{nowhere}"
    run(seed, "-v", "--proxy", proxy, "--max-retries", "0", "--max-time", "3", "--store", "d.db")
    assert main(["export", f"postgresql://ann:{SECRET['database']}@{nowhere}/crawls"]) in (2, 3)
    run("check", seed, *identity, *login)
    run("diff", "a.db", "b.db", "-f", "json")
    run("search", "a.db", "home")
    run("explain", "a.db", site(f"/post?id=1&_wpnonce={SECRET['link']}"))
    run("explain", "a.db", seed)
    run("sitemap", site(f"/sitemap.xml?token={SECRET['seed']}"), *identity)
    run("redirects", str(tmp_path / "given/map.csv"))

    # The servers show only what a store holds, and the stores are searched.
    # `import` reads another crawler's files.
    assert COMMANDS.keys() - ran == {"serve", "mcp", "import"}
    sent = " ".join(f"{seen.path} {seen.headers} {seen.body}" for seen in site.requests)
    for name in ("seed", "header", "cookie_header", "jar", "state", "field", "hop", "asset"):
        assert SECRET[name] in sent
    assert placeholder_of(SECRET["link"]) in (out / "export-jsonl").read_text()
    assert leaks(out, "".join(output)) == []


def test_a_seeds_token_is_hidden_and_a_public_pages_own_are_not(serve):
    site = serve({"/": links("/a?token=mine-123", "/b?token=public-123"), "*": "text"})
    pages = list(crawl(site("/?token=mine-123"), scope="host", in_process=True))
    hidden = placeholder_of("mine-123")
    assert sorted(site.paths) == ["/?token=mine-123", "/a?token=mine-123", "/b?token=public-123"]
    assert set(site.by_path(pages)) == {
        f"/?token={hidden}",
        f"/a?token={hidden}",
        "/b?token=public-123",
    }


def test_a_resume_asks_for_the_seeds_token_and_keeps_those_of_queued_links(serve, tmp_path):
    site = serve({"/": links("/a?token=mine-123", "/b?signature=theirs-123"), "*": "text"})
    seed = site("/?token=mine-123")
    options = {"store": tmp_path / "s.db", "auth": "ann:pw", "in_process": True, "scope": "host"}
    crawl(seed, max_pages=1, **options).run()
    assert b"mine-123" not in options["store"].read_bytes()
    stats = crawl([], resume=True, max_pages="none", **options).run()
    assert "give the seeds again" in stats.problem
    assert crawl(seed, resume=True, **options).run().problem is None
    assert sorted(site.paths) == [
        "/?token=mine-123",
        "/a?token=mine-123",
        "/b?signature=theirs-123",
    ]
    with open_store(options["store"]) as store:
        assert store.page(seed).url == site("/?token=" + placeholder_of("mine-123"))
        assert store.notes("queued_tokens") == {}


@pytest.mark.parametrize(
    "text",
    ["/list?pageToken=abcdef123", "/a?key=colour", "a=1;csrfToken=e.value", '"?token="+encode(x)'],
)
def test_what_is_no_secret_stays(text):
    assert hide_tokens(text) == text


def test_a_token_has_one_placeholder_however_it_is_escaped():
    hidden = hide_tokens("/a?token=ab%2Bcd%2Fef")
    assert hidden == hide_tokens("/a?token=ab+cd/ef") == hide_tokens(hidden)
    assert hidden != hide_tokens("/a?token=ab+cd/eg")
