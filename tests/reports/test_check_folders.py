"""Checking a build or Markdown with no server, and crawling one."""

import os
import subprocess

import pytest

from sitewalk import UsageError, audit, check, crawl, diff
from sitewalk.config.seeds import is_path, path_hint
from sitewalk.inputs.folders import Folder
from sitewalk.inputs.path_seeds import path_seeds
from tests.support.commands import run
from tests.support.sites import folder, links, redirect, text

BASE = "https://docs.test/project/"
QUICK = {"workers": 1, "max_retries": 0}


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def write(files):
    for path, content in files.items():
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "w", encoding="utf-8") as file:
            file.write(content)


def found(targets):
    return {x.url: (x.reason, *((s.file, s.line) for s in x.sources)) for x in targets}


def test_a_build_is_checked_as_if_it_were_served_at_its_base():
    fine = (
        *(
            "guide/",
            "guide",
            "guide/index.html#a",
            "about",
            "about.html?v=1#team",
            "caf%C3%A9 x.html",
        ),
        *(
            f"{BASE}about",
            "http://docs.test/project/about#team",
            "/project",
            "//docs.test/project/",
        ),
    )
    bad = ("About.html", "empty/", "about/", f"{BASE}deleted/", "guide#lost", "/logo.png", "secret")
    write(
        {
            "site/index.html": links(*fine) + "".join(f"\n<a href={x}>x</a>" for x in bad),
            "site/guide/index.html": "<p id=a>\n<a href=#nowhere>x</a><a href=#/a>x</a>",
            "site/about.html": f"<p id=team><link rel=canonical href={BASE}old-about>",
            "site/café x.html": "<link rel=stylesheet href=a.css>",
            "site/empty/data.txt": "",
            "site/a.css": "\n\nb { background: url(gone.png) }",
            "site/unlinked.html": links("gone.html"),
            "site/robots.txt": "User-agent: *\nDisallow: /\nCrawl-delay: 500",
            "site/sitemap.xml": f"<urlset><url><loc>{BASE}listed/</loc></url></urlset>",
            "secret.html": links("never-read"),
        }
    )
    os.symlink("../secret.html", "site/secret.html")
    report = check("./site", base=BASE, offline=True, **QUICK)
    missing, home = "no such file", "site/index.html"
    assert found(report.broken) == {
        f"{BASE}About.html": ("no such file: about.html differs in case", (home, 2)),
        f"{BASE}empty/": (missing, (home, 3)),
        f"{BASE}about/": (missing, (home, 4)),
        f"{BASE}deleted/": (missing, (home, 5)),
        f"{BASE}guide#lost": ("no such fragment", (home, 6)),
        f"{BASE}guide/index.html#nowhere": ("no such fragment", ("site/guide/index.html", 2)),
        f"{BASE}old-about": (missing, ("site/about.html", 1)),
        f"{BASE}gone.png": (missing, ("site/a.css", 3)),
        f"{BASE}gone.html": (missing, ("site/unlinked.html", 1)),
        f"{BASE}listed/": (missing, ("site/sitemap.xml", None)),
    }
    assert found(report.unverified) == {
        "https://docs.test/logo.png": ("not under --base, and so not in the folder", (home, 7)),
        f"{BASE}guide/index.html#/a": (
            "no such fragment unless it is a route that a script reads",
            ("site/guide/index.html", 2),
        ),
        f"{BASE}secret.html": ("a symbolic link out of the folder",),
        f"{BASE}secret": ("a symbolic link out of the folder", (home, 8)),
    }
    assert (report.pages, report.incomplete) == (5, [])


@pytest.mark.parametrize(
    "path", ["..%2Fsecret.html", "%2e%2e%2fsecret", "..%5Csecret.html", "out/secret.html", "a%00"]
)
def test_no_url_leads_to_a_file_outside_the_folder(path):
    write({"site/index.html": "", "secret.html": ""})
    os.symlink("..", "site/out")
    site = Folder(BASE, os.path.realpath("site"), is_build=True)
    assert site.find(BASE + path).kind in ("missing", "outside")
    assert not site.holds("https://docs.test/project-two/")


def test_markdown_is_checked_as_github_shows_it():
    fine = ("docs", "docs/#usage", "/docs/a.md#Über-uns", "docs/a.md#own", "src/x.py#L3", "src/")
    write(
        {
            "README.md": " ".join(f"[x]({x})" for x in fine)
            + "\n\n[x](docs/a) `[x](code)`\n![x](logo.png) [x][ref]\n<a href='#nope'>x</a>"
            + "\n[x](../README.md) [x](../../issues) https://out.test/\n\n[ref]: docs/a.md#title",
            "docs/README.md": "# Usage\n[x](../src/x.py) [x](ignored.md#there)",
            "docs/a.md": "# Title {#own}\n# Über uns\n[x](b.md)",
            "docs/ignored.md": "# There\n[x](not-checked)",
            "docs/theme.html": "<a href={{url}}>x</a>",
            "other.md": "[x](not-named)",
            "src/x.py": "",
            ".gitignore": "ignored.md",
        }
    )
    subprocess.run(["git", "init", "-q"], check=True)
    report = check(["README.md", "./docs"], offline=True, **QUICK)
    assert found(report.broken) == {
        "docs/a": ("no such file", ("README.md", 3)),
        "logo.png": ("no such file", ("README.md", 4)),
        "docs/a.md#title": ("no such fragment", ("README.md", 4)),
        "README.md#nope": ("no such fragment", ("README.md", 5)),
        "../README.md": ("leads out of the folder", ("README.md", 6)),
        "docs/b.md": ("no such file", ("docs/a.md", 3)),
        "docs/ignored.md": ("git ignores this file", ("docs/README.md", 2)),
    }
    assert list(found(report.unverified)) == ["../../issues"]
    assert (report.pages, report.notes) == (3, ["Not checked, with --offline: 1 outside link."])


def test_git_hides_ignored_markdown_but_not_a_named_build():
    write(
        dict.fromkeys(("a.md", "site/index.html", "site/copy.md", "node_modules/x/b.md"), "")
        | {".gitignore": "site\nnode_modules"}
    )

    def names(*paths):
        seeds = path_seeds(paths, None)
        return [url.split("/", 3)[3] for url in seeds.starts + seeds.others]

    assert names(".") == ["a.md", "site/copy.md", "site/index.html"]
    subprocess.run(["git", "init", "-q"], check=True)
    assert (names("."), names("./site"), names("site/copy.md")) == (
        ["a.md"],
        [""],
        ["site/copy.md"],
    )


def test_which_words_are_paths():
    write({"example.com/index.html": "", "README.md": ""})
    assert all(map(is_path, ("./x", "../x", ".", "/x", "file:///x", "README.md")))
    assert not any(map(is_path, ("example.com", "other.md", "//example.com", "file:8000")))
    assert path_seeds(["example.com"], BASE).starts == [BASE]
    assert path_seeds([f"file://{os.getcwd()}/example.com"], BASE).starts == [BASE]


def test_what_cannot_be_read_as_a_folder_is_refused():
    write({"site/index.html": "", "two/index.html": "", "empty/a.txt": ""})
    for seeds, options, message in (
        ("./nothing", {}, "no such file or folder"),
        ("./empty", {}, "holds no HTML or Markdown"),
        ("./empty/a.txt", {}, "neither HTML nor Markdown"),
        (["./site", "http://localhost/"], {}, "either files and folders or URLs"),
        (["./site", "./two"], {"base": BASE}, "one build"),
        ("./site", {"base": "/project/"}, "the URL at which"),
        ("./site", {"untrusted_seeds": True}, "not a valid seed"),
        ("./site", {"render_js": True}, "cannot render a folder"),
        ("localhost", {"folders": {}}, "unknown option"),
    ):
        with pytest.raises(UsageError, match=message):
            crawl(seeds, **options)


@pytest.mark.slow
def test_the_command_names_file_and_line_and_hints_at_a_folder(loopback_only):
    write({"localhost/index.html": "\n" + links("gone")})
    shown = run("check", "./localhost", "-w", 1, code=1).stdout
    assert shown.startswith(
        'broken localhost/gone: no such file\n  on localhost/index.html:2 "gone"'
    )
    for command in (["check"], []):
        failed = run(*command, "localhost", "--max-retries", 0, code=3)
        assert "for the folder, write ./localhost" in failed.stderr
    assert "write ./localhost" in run("check", "localhost", "--offline", code=2).stderr


@pytest.mark.slow
def test_production_is_asked_only_for_what_is_beside_the_base_and_by_its_own_rules(serve):
    live = serve({"/robots.txt": text("User-agent: *\nDisallow: /closed"), "/blog": links("/x")})
    live.pages["/project/deleted"] = "still there"
    old = serve({"/moved": redirect(live("/project/deleted"))}, host="127.0.0.2")
    write(
        {
            "site/index.html": links("/blog", "/gone", "/closed", old("/moved")),
            "site/new.html": "",
            "README.md": f"{live('/project/new')} and [x](site/new.html)",
        }
    )
    options = {"allow_private": True, "soft_404": False, **QUICK}
    report = check(["./site", "README.md"], base=live("/project/"), **options)
    assert set(found(report.broken)) == {live("/gone"), old("/moved")}
    assert (list(found(report.unverified)), report.incomplete) == ([live("/closed")], [])
    assert set(live.paths) == {"/blog", "/gone", "/project/deleted"}


@pytest.mark.slow
def test_a_crawled_build_resumes_and_can_be_audited_and_compared_with_production(serve, new_store):
    pages = {"index.html": links("a/index.html", "b"), "a/index.html": links("../c/index.html")}
    pages |= {"b.html": "<title>Old</title>", "c/index.html": links("../d"), "d.html": "d"}
    write({f"site/{name}": html for name, html in pages.items()})
    live = serve({**folder("site"), "/b": pages["b.html"], "/d": "d"})
    crawl(live.url, store="live.db", **QUICK).run()
    live.close()
    write({"site/b.html": "<title>New</title>", "site/orphan.html": "<img src=gone.png>"})
    write({"site/sitemap.xml": f"<urlset><url><loc>{live.url}</loc></url></urlset>"})
    store = new_store()
    crawl("./site", base=live.url, store=store, max_pages=2, **QUICK).run()
    assert crawl(store=store, resume=True, max_pages=None).run().pages == 6
    changes = diff("live.db", store)
    assert [page.url for page in changes.added] == [live("/orphan")]
    assert ([page.url for page in changes.changed], changes.removed) == ([live("/b")], [])
    assert list(found(check(store).broken)) == [live("/gone.png")]
    (orphans,) = audit(store, only=["orphan"]).findings
    assert [each.url for each in orphans.examples] == [live("/orphan")]


def test_a_stray_slash_hides_no_link_and_is_shown():
    write({"site/index.html": links("a//index.html"), "site/a/index.html": links("../x.html")})
    write({"site/a/x.html": "", "README.md": "[x](README.md/)"})
    assert list(found(check("./site", offline=True, **QUICK).broken)) == ["site/x.html"]
    assert list(found(check("README.md", offline=True, **QUICK).broken)) == ["README.md/"]


def test_a_file_that_is_not_there_is_named_when_it_fails_as_a_host():
    assert "no such file" in path_hint(["REDME.md"])
    assert path_hint(["example.com", "https://example.com/a.md"]) == ""


def test_a_build_that_needs_scripts_says_to_serve_it():
    write({"dist/index.html": "<div id=root></div><script src=a.js></script>", "dist/a.js": ""})
    report = check("./dist", offline=True, **QUICK)
    assert report.notes == [
        "Not checked: could not read dist/index.html "
        "(empty without JavaScript: serve it, and try --render-js)"
    ]


def test_a_file_with_only_routes_does_not_make_a_check_incomplete():
    write({"_sidebar.md": "[Guide](#/guide)"})
    report = check("_sidebar.md", offline=True, **QUICK)
    assert report.passed
    assert report.notes[0].endswith("serve it, and try --hash-routes")


def test_a_build_is_audited_with_its_own_robots_txt_and_without_its_404_page():
    write({"site/index.html": links("a.html", title="Home"), "site/a.html": "<title>A</title>"})
    write({"site/404.html": "<title>404 - Not found</title>"})
    crawl("./site", base="https://docs.test/", store="old.db", **QUICK).run()
    assert "blocked_for_google" in audit("old.db").passed
    assert "404.html" not in str(audit("old.db", examples=None).findings)

    write({"site/robots.txt": "User-agent: *\nDisallow: /"})
    assert crawl("./site", base="https://docs.test/", store="new.db", **QUICK).run().pages >= 3
    assert audit("new.db").findings[0].check == "blocked_for_google"
    assert "now closed to Google" in diff("old.db", "new.db").groups[0].summary

    crawl("./site", base=BASE, store="part.db", **QUICK).run()
    assert "not at its host's root" in audit("part.db").not_run["blocked_for_google"]


def test_markdown_that_is_too_long_to_read_fails_the_check_until_it_is_ignored():
    write({"README.md": "# Fine", "long.md": "[x](gone.md)" + "\n" * 250_000})
    assert "(Markdown that is too long) were not read, such as long.md" in "".join(
        run("check", ".", "--offline", code=3).stdout.splitlines()
    )
    run("check", ".", "--offline", "--ignore", "long.md")
