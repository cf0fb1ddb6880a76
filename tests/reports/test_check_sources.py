"""Docs sources are checked as their generators would build them."""

import re
import subprocess
from pathlib import Path

import pytest

from sitewalk import UsageError, check
from tests.support.docs_sources import HUGO, MKDOCS, SITES, VITEPRESS, write_site


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def checked(files, path=".", **options):
    write_site(files, Path())
    return check(path, offline=True, in_process=True, **options)


def places(targets):
    return sorted((x.file, x.line, x.text) for target in targets for x in target.sources)


def marked(files, text):
    return sorted(
        (name, number, text)
        for name, content in files.items()
        for number, line in enumerate(content.split("\n"), 1)
        for _ in re.findall(rf"\[{text}\]|>{text}<", line)
    )


def reasons(targets):
    return {each.url: each.reason for each in targets}


@pytest.mark.parametrize("name", SITES)
def test_a_link_is_broken_just_where_the_build_would_break_it(name):
    report = checked(SITES[name])
    assert places(report.broken) == marked(SITES[name], "dead"), reasons(report.targets)
    assert places(report.unverified) == marked(SITES[name], "later")
    assert (report.incomplete, report.notes) == ([], [])


def test_a_config_is_found_above_the_folder_that_is_named(tmp_path, monkeypatch):
    write_site(HUGO, tmp_path / "elsewhere")
    report = check(tmp_path / "elsewhere/content/guide/a.md", offline=True, in_process=True)
    assert [each.reason for each in report.broken] == ["the site's build makes no such page"]


def test_files_beside_a_site_are_still_read_as_on_github():
    report = checked(
        {**VITEPRESS, "README.md": "[x](docs/index.md) [x](docs/guide/a)"}, "README.md"
    )
    assert reasons(report.broken) == {"docs/guide/a": "no such file"}


def test_what_a_plugin_may_make_is_unverified_and_no_config_is_run():
    config = "plugins: [gen-files]\nx: !!python/object/apply:os.mkdir [ran]"
    report = checked({"mkdocs.yml": config, "docs/index.md": "[x](api/a.md)"})
    assert reasons(report.targets) == {
        "docs/api/a.md": "only the site's build can know this address"
    }
    assert report.passed
    assert not Path("ran").exists()


def test_a_link_that_may_work_hides_no_broken_link_to_the_same_place():
    files = {"book.toml": "", "src/SUMMARY.md": "[B](b.md)", "src/a.md": "[x](/c.png)"}
    report = checked({**files, "src/b.md": "[x](c.png)"})
    assert places(report.broken) == [("src/b.md", 1, "x")]
    assert places(report.unverified) == [("src/a.md", 1, "x")]


def test_a_config_that_cannot_be_parsed_is_refused():
    with pytest.raises(UsageError, match=r"cannot read the site's config mkdocs\.yml: .*line 1"):
        checked({**MKDOCS, "mkdocs.yml": "site_name: [a"})


def test_a_file_that_git_ignores_is_not_on_github_but_a_build_may_use_or_make_it():
    subprocess.run(["git", "init", "-q"], check=True)
    files = {
        ".gitignore": "local\napi\n",
        "README.md": "[x](local/notes.txt)",
        "local/notes.txt": "",
        "mkdocs.yml": "site_name: T",
        "docs/index.md": "[x](api/made.md) [x](api/not-yet.md) [x](gone.md)",
        "docs/api/made.md": "",
    }
    report = checked(files)
    assert reasons(report.broken) == {
        "local/notes.txt": "git ignores this file",
        "docs/gone.md": "no such file",
    }
    assert list(reasons(report.unverified)) == ["docs/api/not-yet.md"]


def test_mdx_is_read_with_no_generator():
    guide = (
        "import A from './a'\n\n# Here\n\n<Note>\n    [x](dead.md)\n</Note>\n\n<A href='no.md'/>"
    )
    report = checked(
        {"docs/guide.mdx": guide, "docs/a.md": "[g](guide.mdx#gone) [g](guide.mdx#here)"}
    )
    assert {x.url: x.sources[0].line for x in report.broken} == {
        "docs/dead.md": 6,
        "docs/no.md": 9,
        "docs/guide.mdx#gone": 1,
    }


def test_root_says_where_absolute_paths_start():
    files = {
        "docs/a.md": "[x](/b#b) [x](/b.md) [x](/) [x](/sub/#s) [x](../README.md) [x](/README.md)",
        "docs/b.md": "# B",
        "docs/sub/index.md": "# S",
        "README.md": "",
        "site/logo.png": "",
        "site/en/index.html": "<img src=/logo.png><img src=/en/logo.png>",
    }
    assert list(reasons(checked(files, "./docs", root="docs").broken)) == ["docs/README.md"]
    assert list(reasons(checked({}, "./site/en", root="site").broken)) == ["site/en/logo.png"]
    for root, message in (("docs", "not inside --root"), ("nowhere", "takes a folder")):
        with pytest.raises(UsageError, match=message):
            checked({}, "./site/en", root=root)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_markdown_is_read_as_it_was_saved(encoding):
    Path("a.md").write_bytes("# Café\r\n\r\n[x](#café) [x](#thé)".encode(encoding))
    assert places(checked({}).broken) == [("a.md", 3, "x")]


def test_a_joiner_stays_in_an_anchor_and_another_sites_route_is_no_news():
    report = checked({"a.md": "# 👩‍💻 Work\n[x](#\u200d-work) [x](https://other.example/app/#/y)"})
    assert (report.targets, report.notes) == ([], ["Not checked, with --offline: 1 outside link."])


@pytest.mark.parametrize(("piece", "count"), [("[x](y) ", 250_001), ("word ", 700_000)])
def test_markdown_past_a_limit_is_named_and_not_parsed(piece, count):
    report = checked({"a.md": piece * count, "b.md": ""})
    assert (report.verdict, report.gaps[0].code) == ("Failed", "unread_documents")
    assert report.incomplete[0].endswith("such as a.md")


def test_a_lone_file_that_is_too_large_is_named_as_the_cause(tmp_path):
    (tmp_path / "big.md").write_text("word " * 700_000)
    [cause] = check(tmp_path / "big.md", offline=True).incomplete
    assert "Markdown that is too long" in cause
