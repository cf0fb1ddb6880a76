"""A distinct secret is planted wherever one can be given or met, and none may come out."""

import gzip
import json
import zipfile

import pytest
import requests

from sitewalk import crawl, open_store
from sitewalk.cli.main import COMMANDS, main
from sitewalk.registry import Registry
from sitewalk.safetext import hide_tokens, placeholder_of
from tests.support.sites import Reply, closed_port, links, redirect
from tests.support.web_app import serving

GIVEN = ["seed", "header", "cookie_header", "auth", "jar", "other_jar", "state", "storage", "field"]
GIVEN += ["userinfo", "proxy", "database", "imported"]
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
SECRET["in_path"] = "c3x1ab-9f8e7d6c5b4a39281706f5e4"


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
        <a href="/reset/MQ/{s["in_path"]}/">Password</a>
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


def what_serve_shows(store, seed):
    from sitewalk.web.app import ROUTES

    with serving(store) as origin:
        query = {"url": hide_tokens(seed), "q": "home"}
        texts = [requests.get(origin + route.path, query, timeout=60).text for route in ROUTES]
    assert placeholder_of(SECRET["seed"]) in "".join(texts)
    return texts


def what_mcp_says(folder, seed):
    from tests.support.mcp_client import over_stdio

    with over_stdio(folder, "--allow-private") as assistant:
        names = [name for name, tool in assistant.tools().items() if takes_only_a_url(tool)]
        texts = [assistant.begin(name, {"url": seed}).result().content[0].text for name in names]
    assert placeholder_of(SECRET["seed"]) in "".join(texts), texts
    return [f"{name} {text}" for name, text in zip(names, texts, strict=True)]


def takes_only_a_url(tool):
    return tool.input_schema.get("required") == ["url"]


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
    for name, format in registry.report_formats.items():
        if "rules" in format.parts:
            run("redirects", "--from", "a.db", "--to", "b.db", "-f", name, "-o", f"rules-{name}")
            continue
        run("audit", "a.db", "-f", name, "-o", f"audit-{name}")
        if name not in ("html", "xlsx"):
            run("check", "a.db", "--offline", "-f", name, "-o", f"check-{name}")
    nowhere = closed_port().split("/")[2]
    run(seed.replace("//", f"//ann:{SECRET['userinfo']}@"), "-l", "-v", "--store", "c.db")
    proxy = f"http://ann:{SECRET['proxy']}@{nowhere}"
    run(seed, "-v", "--proxy", proxy, "--max-retries", "0", "--max-time", "3", "--store", "d.db")
    assert main(["export", f"postgresql://ann:{SECRET['database']}@{nowhere}/crawls"]) in (2, 3)
    run("check", seed, *identity, *login)
    run("scrape", seed, *identity, *login)
    run("diff", "a.db", "b.db", "-f", "json")
    run("embed", "a.db", "--model", "Xenova/all-MiniLM-L6-v2")
    run("search", "a.db", "home")
    run("watch", site.url, "--project", "project", *identity, *login)
    run("explain", "a.db", site(f"/post?id=1&_wpnonce={SECRET['link']}"))
    run("explain", "a.db", seed)
    run("sitemap", site(f"/sitemap.xml?token={SECRET['seed']}"), *identity)
    run("redirects", str(tmp_path / "given/map.csv"))

    queue = tmp_path / "given/storage/request_queues/default"
    queue.mkdir(parents=True)
    request = {"url": site.url, "uniqueKey": "a", "headers": {"Authorization": SECRET["imported"]}}
    (queue / "1.json").write_text(json.dumps(request))
    run("import", str(tmp_path / "given/storage"), "--store", "e.db")
    output += what_serve_shows(out / "a.db", seed)
    output += what_mcp_says(out / "mcp", seed)

    assert COMMANDS.keys() - ran == {"serve", "mcp"}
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
    [
        "/list?pageToken=abcdef123",
        "/a?key=colour",
        "a=1;csrfToken=e.value",
        "/token/how-to-use-oauth2-in-2024",
        "/reset/Factory_Reset_Instructions",
        '"?token="+encode(x)',
    ],
)
def test_what_is_no_secret_stays(text):
    assert hide_tokens(text) == text


def test_a_token_has_one_placeholder_however_it_is_escaped():
    hidden = hide_tokens("/a?token=ab%2Bcd%2Fef")
    assert hidden == hide_tokens("/a?token=ab+cd/ef") == hide_tokens(hidden)
    assert hidden != hide_tokens("/a?token=ab+cd/eg")


@pytest.mark.parametrize(
    "url",
    [
        "/cart/form_key/{}/",
        "/accounts/reset/MQ/{}/",
        "/feed/token/{}.ics",
        '"\\/invite\\/{}"',
        "/login?next=%2Fconfirm%2F{}",
    ],
)
@pytest.mark.parametrize("token", ["c3x1ab-9f8e7d6c5b4a39281706f5e4", "AbCdEfGhIjKlMnOp"])
def test_a_token_in_a_path_is_hidden(url, token):
    hidden = url.format(placeholder_of(token))
    assert hide_tokens(url.format(token)) == hide_tokens(hidden) == hidden


@pytest.fixture
def signed(serve):
    """A site whose home page does not change, and links to a page that needs a signature."""

    def home(seen):
        if seen.headers.get("If-None-Match"):
            return 304
        return Reply(links("/a?signature=theirs-123"), headers={"ETag": '"1"'})

    return serve({"/": home, "/a?signature=theirs-123": links(title="Signed")})


MEMBER = {"auth": "ann:pw", "scope": "host", "in_process": True}


@pytest.mark.parametrize(
    ("first", "second", "fetches"),
    [
        ({"store": "a.db"}, {"since": "a.db"}, 2),
        ({"store": "a.db", "archive": True}, {"since": "a.db"}, 2),
        ({"store": "a.db", "archive": True}, {"cache": "a.db", "offline": True}, 1),
        ({"cache": "c.db"}, {"cache": "c.db"}, 1),
        ({"cache": "c.db"}, {"cache": "c.db", "cache_age": 0}, 2),
    ],
)
def test_a_later_crawl_reaches_the_pages_whose_tokens_were_hidden(
    signed, tmp_path, monkeypatch, first, second, fetches
):
    monkeypatch.chdir(tmp_path)
    crawl(signed.url, **MEMBER, **first).run()
    assert "Signed" in [page.title for page in crawl(signed.url, **MEMBER, **second)]
    assert signed.paths.count("/a?signature=theirs-123") == fetches


def test_a_crawl_whose_tokens_are_new_is_resumed_compared_and_explained(serve, tmp_path, capsys):
    site = serve({"*": links(title="Page")})
    stores = [str(tmp_path / name) for name in ("first.db", "second.db")]
    for store, token in zip(stores, ("first-123", "second-123"), strict=True):
        site.pages["/"] = site.pages["/a"] = f'<a href=/a>A</a> <a href="/b?_wpnonce={token}">B</a>'
        crawl(site.url, store=store, max_pages=1, **MEMBER).run()
        crawl(site.url, store=store, resume=True, max_pages="none", **MEMBER).run()
    assert site.paths == ["/", "/a"] * 2
    assert main(["diff", *stores]) == 0
    assert site.origin not in capsys.readouterr().out
    main(["explain", stores[1], site("/b?_wpnonce=second-123")])
    assert "a token in _wpnonce" in capsys.readouterr().out
