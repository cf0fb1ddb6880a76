"""The rules for a map of awkward URLs, run by real nginx and real Apache."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests

from sitewalk import UsageError, redirects
from sitewalk.reports.server_rules import SERVERS, rules_for
from tests.support.sites import closed_port

MAP = {
    "/plain.html": "/new/plain/",
    "/plainxhtml": "/new/dot-is-no-wildcard/",
    "/About": "/about",
    "/folder": "/folder/",
    "/docs/index.html": "/docs/",
    "/?p=1": "/new/one/",
    "/?p=12": "/new/twelve/",
    "/list": "/new/list/",
    "/list?page=2": "/new/list/?page=2",
    "/search": "/search?q=all",
    "/caf%C3%A9%20au%20lait": "/new/th%C3%A9%20vert",
    "/latin-%E9": "/new/latin",
    "/a+b(c)[d]*:e": "/new/:splat*",
    "/a//b": "/new/slashes",
    "/a/b": "/new/slash",
    "/$host;'x'": "/new/a;b'c$host$1",
    "/say%22;%7D%0Areturn%20200": "/new/%22;%7D%0A",
    "/q?a=$uri&b=${HOME}\\&c=%25": "/new/100%25/%1/?x=%2",
    "/to-part": "/new/page#part",
    "/": "/",
}

NGINX = """daemon off; master_process off; pid {folder}/pid; error_log stderr; events {{}}
http {{
    access_log off; client_body_temp_path {folder}; proxy_temp_path {folder};
    fastcgi_temp_path {folder}; uwsgi_temp_path {folder}; scgi_temp_path {folder};
    server {{
        listen 127.0.0.1:{port}; root {folder}/www; index index.html; default_type text/html;
        include {folder}/rules;
        location / {{ try_files $uri $uri/ /page.html; }}
    }}
}}"""
APACHE = """ServerRoot {folder}
ServerName localhost
Listen 127.0.0.1:{port}
PidFile {folder}/pid
ErrorLog {folder}/log
User nobody
Group nogroup
LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
LoadModule dir_module /usr/lib/apache2/modules/mod_dir.so
LoadModule rewrite_module /usr/lib/apache2/modules/mod_rewrite.so
DocumentRoot {folder}/www
<Directory {folder}/www>
    AllowOverride All
    FallbackResource /page.html
</Directory>
"""


def written(server, rows):
    return "\n".join(SERVERS[server](rules_for(rows))) + "\n"


@contextmanager
def running(server, port, rows):
    """Serve the rules, and a page for every other URL. `htaccess` is Apache, too."""
    name = "nginx" if server == "nginx" else "apache2"
    program = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if program is None:
        pytest.skip(f"needs Debian's {name}")
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        folder.chmod(0o755)
        (folder / "www/docs").mkdir(parents=True)
        for page in ("index.html", "page.html", "docs/index.html"):
            (folder / "www" / page).write_text("<title>A page</title>")
        rules = folder / ("www/.htaccess" if server == "htaccess" else "rules")
        rules.write_text(written("nginx" if server == "nginx" else "apache", rows), "utf-8")
        config = (NGINX if server == "nginx" else APACHE).format(folder=folder, port=port)
        (folder / "conf").write_text(config + (f"Include {rules}" if server == "apache" else ""))
        flags = ["-e", "stderr", "-c"] if server == "nginx" else ["-DFOREGROUND", "-f"]
        with subprocess.Popen(
            [program, *flags, folder / "conf"], start_new_session=True
        ) as process:
            try:
                wait_for(port, process)
                yield
            finally:
                process.terminate()


def wait_for(port, process):
    while process.poll() is None:
        with socket.socket() as sock:
            if sock.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.02)
    pytest.fail("the server refused its configuration")


@pytest.fixture
def port():
    return int(closed_port().rstrip("/").rpartition(":")[2])


def led_to(url, **headers):
    return requests.get(url, headers=headers, allow_redirects=False).headers.get("Location")


@pytest.mark.slow
@pytest.mark.parametrize("server", ["nginx", "apache", "htaccess"])
def test_the_server_redirects_each_url_once_and_no_other(server, port):
    site = f"http://127.0.0.1:{port}"
    rows = [(site + old, site + new) for old, new in MAP.items()]
    with running(server, port, rows):
        report = redirects(rows, workers=1, ignore_robots=True)
        assert [(row.verdict, row.url, row.detail) for row in report.faults] == []
        assert report.passed
        assert led_to(f"{site}/plain.html?utm_source=x") == f"{site}/new/plain/?utm_source=x"
        assert led_to(f"{site}/to-part") == f"{site}/new/page#part"
        for other in ("/?p=123", "/x/plain.html", "/plain.html/x", "/ABOUT"):
            assert led_to(site + other) is None


@pytest.mark.slow
@pytest.mark.parametrize("server", ["nginx", "apache"])
def test_each_of_several_hosts_has_its_own_rules(server, port):
    rows = [
        ("http://a.test/x", "https://new.test/a"),
        ("http://b.test/x", "https://new.test/b"),
        ("http://b.test/?p=1", "https://new.test/1"),
    ]
    with running(server, port, rows):
        site = f"http://127.0.0.1:{port}"
        assert led_to(f"{site}/x", Host="a.test") == "https://new.test/a"
        assert led_to(f"{site}/x?y=1", Host="b.test") == "https://new.test/b?y=1"
        assert led_to(f"{site}/?p=1", Host="b.test") == "https://new.test/1"
        assert led_to(f"{site}/x", Host="new.test") is None


def test_netlify_gets_no_placeholder_and_no_rule_that_would_loop():
    paths = ["/plain.html", "/folder", "/?p=1", "/a+b(c)[d]*:e"]
    rules = written("netlify", [(f"https://a.test{old}", MAP[old]) for old in paths])
    assert rules.splitlines()[1:] == [
        "/ p=1 /new/one/ 301!",
        "/a+b(c)%5Bd%5D%2A:e /new/%3Asplat%2A 301",
        "# Netlify takes /folder and /folder/ for one path.",
        "/plain.html /new/plain/ 301",
    ]


def test_a_rule_that_leads_to_another_host_names_its_own_in_a_file_that_both_may_read():
    rows = [("https://a.test/x", "https://b.test/x")]
    assert written("netlify", rows).endswith("\nhttps://a.test/x https://b.test/x 301!\n")
    assert "\nRewriteCond %{HTTP_HOST} ^a\\.test$ [NC]\n" in written("apache", rows)


def test_a_path_with_two_slashes_does_not_become_another_host():
    (rule,) = rules_for([("https://a.test/x", "https://a.test//b.test/")])
    assert rule.origin + rule.target == "https://a.test//b.test/"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("/a", "/b"), ("/b", "/a")], "which it redirects too"),
        ([("/a", "/b"), ("/a", "/c")], "to two URLs"),
        ([("/a", "https://x$host.test/")], "is not a host"),
        ([("/" + "a" * 5000, "/b")], "too long"),
    ],
)
def test_a_map_that_would_give_bad_rules_is_refused(rows, message):
    with pytest.raises(UsageError, match=message):
        rules_for((f"https://a.test{old}", new) for old, new in rows)
