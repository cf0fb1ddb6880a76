"""`serve DIR` over plain HTTP: its guards, its forms, and what each one changes."""

import html
import http.client
import io
import re
import shutil
import time
import tomllib
import zipfile
from contextlib import closing

import pytest
import requests

from tests.support.commands import run, wait_until
from tests.support.shops import Shop
from tests.support.sites import Reply, Site, closed_port, links, redirect
from tests.support.web_app import get, serving, table

pytest.importorskip("starlette", reason='needs pip install ".[web]"')
pytestmark = pytest.mark.xdist_group("workspace")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("workspace") / "new folder"


@pytest.fixture(scope="module")
def app(folder):
    with serving(folder, "--allow-private") as url:
        yield url


@pytest.fixture(scope="module")
def guarded_app(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("guarded")) as url:
        yield url


def post(url, status=200, files=None, /, **fields):
    reply = requests.post(url, fields, files=files, timeout=60)
    assert reply.status_code == status, reply.text[-1500:]
    return reply


def words(reply):
    main = reply.text.partition("<main>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", main)).split())


def ended(url):
    """The page of a job or a project, once nothing on it is under way."""

    def page_if_ended():
        time.sleep(0.1)  # polling faster would take the CPU from the job
        page = get(url)
        return page if 'id="progress"' not in page.text else None

    return wait_until(page_if_ended)


def new_project(app, site):
    return post(app, url=site.url, settings_first="").url.removesuffix("/settings")


def save(project, status=200, **changes):
    """Post the settings as a browser would, with a few fields changed."""
    from bs4 import BeautifulSoup

    form = BeautifulSoup(get(project + "/settings").text, "html.parser").select_one("form.settings")
    fields = {
        **{each["name"]: each["value"] for each in form.select("input[value]")},
        **{each["name"]: "on" for each in form.select("[checked]")},
        **{each["name"]: each.text.replace("\n", "\r\n") for each in form.select("textarea")},
        **{each.parent["name"]: each.get("value", each.text) for each in form.select("[selected]")},
    }
    return post(project + "/settings", status, **{**fields, **changes})


def file_of(folder, project):
    return folder / project.rpartition("/")[2] / "project.toml"


def test_a_private_address_is_refused_wherever_it_is_typed(guarded_app, serve):
    site = serve({"*": "private"})
    for path in ("/", "/tables", "/mirrors"):
        assert "private" in words(post(guarded_app + path, 400, url=site.url))
    reply = requests.post(guarded_app + "/redirects", {"pasted": site("/a")}, timeout=60)
    assert "private" in words(ended(reply.url) if reply.ok else reply)
    assert site.requests == []


@pytest.mark.parametrize("typed", ["", "./site", "/tmp", "file:///tmp/index.html", "a b"])
def test_what_is_no_web_address_is_refused_and_stays_in_its_box(app, typed):
    for path in ("/", "/tables", "/mirrors"):
        reply = post(app + path, 400, url=typed)
        assert 'role="alert"' in reply.text
        assert f'value="{typed}"' in reply.text


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_page_of_another_origin_starts_nothing_even_with_no_token(app, serve, headers):
    site = serve({"*": "hello"})
    assert requests.post(app, {"url": site.url}, headers=headers).status_code == 403
    to_api = requests.post(app + "/v2/scrape", json={"url": site.url}, headers=headers)
    assert to_api.status_code == 403
    assert str(site.port) not in get(app).text
    assert site.requests == []


def test_settings_go_to_the_projects_file_and_no_field_can_name_a_file(app, folder, serve):
    project = new_project(app, serve({}))
    file = file_of(folder, project)
    file.write_text("max_retries = 7\n" + file.read_text())
    unlisted = dict.fromkeys(["handler", "plugins", "output", "cookies", "store"], "named.py")
    changes = {"max_pages": "40", "exclude": "/a\r\n\r\n/b", "sitemaps": "", "render_js": "False"}
    save(project, every="own", own_schedule="0 7 * * 1", keep="3", **changes, **unlisted)
    saved = tomllib.loads(file.read_text().replace("-", "_"))
    assert (saved["max_pages"], saved["exclude"], saved["max_retries"]) == (40, ["/a", "/b"], 7)
    assert (saved["sitemaps"], saved["render_js"]) == (False, False)
    assert (saved["watch"]["every"], saved["watch"]["keep"]) == ("0 7 * * 1", 3)
    assert "named.py" not in file.read_text()
    before = file.read_text()
    save(project)
    assert file.read_text() == before
    save(project, max_pages="")
    assert "max_pages" not in file.read_text().replace("-", "_")


def test_a_project_with_credentials_cannot_be_pointed_at_another_site(app, folder, serve):
    site = serve({})
    project = new_project(app, site)
    with file_of(folder, project).open("a") as file:
        file.write('[watch]\nsecrets = ["header"]\n')
    assert "has credentials" in words(save(project, 400, urls=serve({}).url))
    save(project, urls=site("/members"))
    assert 'secrets = ["header"]' in file_of(folder, project).read_text()


@pytest.mark.parametrize(
    ("field", "typed", "named"),
    [
        ("max_pages", "0", "“Most pages” takes"),
        ("delay", "soon", "“Pause between requests” takes"),
        ("exclude", "re:(", "“Leave out these addresses”"),
        ("scope", "everything", "“Stay on”"),
        ("keep", "few", "“Runs to keep”"),
        ("own_schedule", "61 * * * *", "61 * * * *"),
        ("column1", "price", "needs both"),
    ],
)
def test_a_bad_setting_is_named_by_its_label_and_loses_nothing(app, serve, field, typed, named):
    project = new_project(app, serve({}))
    reply = save(project, 400, every="own", user_agent="Mine/1", **{field: typed})
    assert named in words(reply)
    assert "--" not in words(reply)
    assert 'value="Mine/1"' in reply.text
    assert "Mine/1" not in get(project + "/settings").text
    post(project + "/delete")
    get(project, 404)


@pytest.mark.parametrize(
    "path",
    [
        "/projects/..",
        "/projects/%2E%2E%2Fx/settings",
        "/projects/%00",
        "/tables/..%2F",
        "/mirrors/x",
    ],
)
def test_an_address_that_names_nothing_is_not_found(app, path):
    assert requests.get(app + path.replace("..", "%2E%2E%2E")).status_code == 404


def test_a_form_that_is_too_large_is_refused_before_it_is_read(app):
    with closing(http.client.HTTPConnection(app.removeprefix("http://"))) as connection:
        connection.request("POST", "/redirects", headers={"Content-Length": str(10**9)})
        assert connection.getresponse().status == 413


@pytest.fixture(scope="module")
def watched(app):
    """A project with three runs: as it was, with a noindex, and with a dead link as well."""
    pages = {
        "/": links("/a", "/b", title="Home"),
        "/a": "<title>A</title>",
        "/b": "<title>B</title>",
    }
    with closing(Site(pages)) as site:
        project = post(app, url=site.url).url
        ended(project)
        for path, page in (("/a", "<meta name=robots content=noindex>"), ("/b", links("/gone"))):
            site.pages[path] += page
            assert post(app, url=site.url).url == project  # typed again, it is no new project
            ended(project)
        yield project


@pytest.mark.slow
def test_any_two_runs_compare_in_either_order(watched):
    assert "/gone" in words(get(watched + "/runs/3/changes"))
    assert "noindex" not in words(get(watched + "/runs/3/changes"))
    reply = get(watched + "/compare?old=3&new=1")
    assert reply.url == watched + "/runs/3/since/1/changes"
    assert "noindex" in words(reply)
    get(watched + "/compare?old=3&new=3", 400)
    get(watched + "/runs/9/", 404)
    assert [each["pages"] for each in get(watched + "/history.json").json()] == [3, 3, 4]
    assert "Pages in each run: 3, 3, 4" in get(watched).text


@pytest.mark.slow
def test_every_link_of_a_run_stays_in_it_works_and_names_no_flag_or_file(app, folder, watched):
    prefix = watched.removeprefix(app) + "/runs/3/since/1/"
    seen = set()
    queue = [prefix]
    while queue and len(seen) < 150:
        reply = requests.get(app + queue.pop(), timeout=60)
        reply = get(reply.url, reply.status_code if reply.status_code != 202 else 200)
        assert reply.ok, reply.url
        if "attachment" in reply.headers.get("Content-Disposition", ""):
            continue
        assert not re.search(r"\s--[a-z]", words(reply)), reply.url
        assert str(folder) not in reply.text, reply.url
        hrefs = set(
            re.findall(r'href="(/[^"#]*)', html.unescape(reply.text.partition("<header>")[2]))
        )
        assert all(href.startswith(watched.removeprefix(app)) for href in hrefs), reply.url
        queue += {href for href in hrefs if href.startswith(prefix)} - seen
        seen |= hrefs
    assert len(seen) > 30


@pytest.mark.slow
def test_a_dismissed_finding_leaves_the_views_and_the_reports_until_it_is_restored(watched):
    def listed():
        rows = table(get(watched + "/runs/3/findings.csv?check=h1_missing"))
        return [row["url"].rpartition("/")[2] for row in rows]

    (home, *_) = table(get(watched + "/runs/3/findings.csv?check=h1_missing"))
    assert listed() == ["", "b"]
    post(watched + "/runs/2/dismiss", check="h1_missing", url=home["url"])
    assert listed() == ["b"]
    post(watched + "/runs/3/dismiss", check="h1_missing")
    assert listed() == []
    assert "was dismissed" in words(get(watched + "/runs/3/findings/h1_missing"))
    assert "h1_missing" not in get(watched + "/runs/3/audit.html").text
    post(watched + "/runs/3/restore", check="h1_missing")
    assert listed() == ["b"]
    post(watched + "/runs/3/dismiss", 400, check="no_such_check")


@pytest.mark.slow
def test_the_report_takes_a_heading_and_a_logo(watched):
    address = watched + "/runs/3/audit.html"
    report = post(address, 200, {"logo": ("a.gif", b"GIF89a")}, title="For <Acme>").text
    assert "For &lt;Acme&gt;" in report
    assert "data:image/gif;base64," in report
    assert "that was chosen is not a PNG" in words(post(address, 400, {"logo": ("a.gif", b"text")}))


@pytest.mark.slow
def test_a_damaged_store_hides_neither_its_project_nor_the_other_runs(app, folder, watched):
    copy = folder / "a copy #1"
    shutil.copytree(file_of(folder, watched).parent, copy)
    for number in (1, 3):
        (copy / f"runs/{number}/crawl.db").write_text("not a database")
    project = app + re.search(r'href="([^"]*)">a copy #1', get(app).text)[1]
    assert "Run now" in words(get(project))
    assert "noindex" in words(get(project + "/runs/2/findings"))
    assert "crawl.db" in words(get(project + "/runs/3/", 400))
    post(project + "/delete")
    assert not copy.exists()


@pytest.mark.slow
def test_a_run_that_stops_at_its_limit_says_so_by_the_settings_name(app, serve):
    project = new_project(app, serve({"*": links("/a", "/b", "/c")}))
    save(project, max_pages="2", run="")
    assert "only a part of the site" in words(ended(project))
    assert "stopped at “Most pages”" in words(get(project + "/runs/1/findings"))


@pytest.mark.slow
def test_a_button_leaves_an_endless_family_out_of_the_next_run(app, serve):
    project = post(app, url=serve({"*": links("a/", "b/", "c/", "d/")}).url).url
    ended(project)
    overview = get(project + "/runs/1/")
    assert "--" not in words(overview)
    trap = html.unescape(re.search('name="trap" value="([^"]*)', overview.text)[1])
    post(project + "/runs/1/leave-out", trap=trap)
    assert re.search(r'name="exclude"[^>]*>(re|glob):', get(project + "/settings").text)


@pytest.mark.slow
def test_a_test_alert_reaches_a_webhook_and_a_mail_server_and_shows_no_secret(app, serve):
    from aiosmtpd.controller import Controller

    class Mailbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(envelope.rcpt_tos)
            return "250 OK"

    mailbox = Mailbox()
    port = int(closed_port().split(":")[2].strip("/"))
    mail = Controller(mailbox, hostname="127.0.0.1", port=port)
    mail.start()
    hook = serve({"*": "ok"})
    alerts = new_project(app, serve({})) + "/alerts"
    try:
        post(alerts, url=hook("/hook/s3cr3t-in-the-path"))
        post(alerts, to="ada+site@example.test", server=f"127.0.0.1:{port}", security="insecure")
        assert "was sent" in words(post(alerts + "/test"))
    finally:
        mail.stop()
    assert mailbox == [["ada+site@example.test"]]
    assert [each.path for each in hook.requests] == ["/hook/s3cr3t-in-the-path"]
    failed = post(alerts + "/test", 400)
    assert "s3cr3t" not in failed.text
    assert "s3cr3t" not in post(alerts, 400, url="nonsense://user:s3cr3t@host").text
    for id in re.findall(r'name="id" value="([^"]*)', failed.text):
        post(alerts + "/remove", id=id)
    assert "Nowhere yet" in words(get(alerts))


@pytest.mark.slow
def test_a_table_that_is_watched_keeps_its_columns(app, folder, serve):
    job = post(app + "/tables", url=serve(Shop().pages).url).url
    ended(job)
    project = post(job + "/watch").url.removesuffix("/settings")
    learned = folder / ".jobs" / job.rpartition("/")[2] / "recipe.toml"
    assert file_of(folder, project).with_name("recipe.toml").read_bytes() == learned.read_bytes()


@pytest.mark.slow
def test_a_mirror_downloads_as_a_zip_that_works_offline(app, serve):
    image = Reply(b"GIF89a", type="image/gif")
    site = serve({"/": links("/a") + "<img src=/i.gif>", "/a": "<p>Inner", "/i.gif": image})
    job = post(app + "/mirrors", url=site.url).url
    assert "Download ZIP" in words(ended(job))
    with zipfile.ZipFile(io.BytesIO(get(job + "/mirror.zip").content)) as mirror:
        names = {name.rpartition("/")[2] for name in mirror.namelist()}
        assert {"index.html", "a.html", "i.gif"} <= names
    get(job.replace("/mirrors/", "/tables/"), 404)
    post(job + "/delete")
    get(job, 404)


@pytest.mark.slow
def test_a_redirect_map_is_checked_from_a_file_and_a_bad_one_is_refused(app, folder, serve):
    site = serve({"/a": redirect("/new", 301), "/b": redirect("/new", 302), "/new": "New"})
    upload = {"map": ("../my map.csv", "old,new\n/a,/new\n/b,/new\n/c,/new\n".encode("utf-16"))}
    refused = words(post(app + "/redirects", 400, upload))
    assert "“Old site”" in refused
    assert "/tmp" not in refused
    job = post(app + "/redirects", 200, upload, old_site=site.url).url
    assert "Addresses 3 Right 1 Wrong 2" in words(ended(job))
    verdicts = [row["verdict"] for row in table(get(job + "/redirects.csv"))]
    assert verdicts == ["ok", "temporary", "error"]
    assert not list(folder.parent.rglob("my map.csv"))


def test_flags_that_cannot_work_get_one_line(tmp_path):
    assert "needs a token" in run("serve", "--host", "0.0.0.0", "--no-token", code=2).stderr
    assert "any two runs" in run("serve", tmp_path, "--since", "a.db", "--port", 0, code=2).stderr
