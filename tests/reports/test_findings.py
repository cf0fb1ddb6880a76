"""The one comparison of findings, and the checks and formats that a plug-in adds."""

import json
import random
import subprocess
import sys
from types import SimpleNamespace

import pytest

from sitewalk import audit, check, crawl, diff
from sitewalk.cli.main import main
from sitewalk.reports.findings import Affected, Finding, Run, compare
from tests.support.sites import links, redirect

PLUGIN = """
from sitewalk.reports.audit import Check, OnPage

def draft(page):
    return page.title if "Draft" in page.title else None

def first_column(report):
    yield report.columns[0]

def register(registry):
    registry.add_check(Check("draft", "error", "Says <draft>", "Finish it.", OnPage(draft)))
    registry.add_report_format("first", first_column, endings=[".first"])
"""


def run_of(pairs, listed):
    """A run that lists so many places of each check, and keeps keys for the rest."""
    findings = []
    for name in {name for name, _ in pairs}:
        urls = sorted(url for each, url in pairs if each == name)
        rows = [Affected(url) for url in urls[:listed]]
        words = {"check": name, "severity": "error", "title": "", "fix": ""}
        findings.append(Finding(**words, count=len(urls), examples=rows, unlisted=urls[listed:]))
    return Run(findings, key=str)


def pairs_in(findings):
    return {(x.check, url) for x in findings for url in [*(r.url for r in x.examples), *x.unlisted]}


def test_each_finding_is_new_known_fixed_or_unseen_as_sets_say():
    chance = random.Random(1)
    every = [(name, url) for name in "abc" for url in "12345"]
    for _ in range(200):
        old, new, seen = (set(chance.sample(every, chance.randrange(15))) for _ in range(3))
        coverage = SimpleNamespace(shows_fixed=lambda x, key, seen=seen: (x.check, key) in seen)
        changes = compare(run_of(old, chance.randrange(6)), run_of(new, 5), coverage)
        assert pairs_in(changes.new) == new - old
        assert pairs_in(changes.known) == new & old
        assert pairs_in(changes.fixed) == (old - new) & seen
        assert pairs_in(changes.unseen) == old - new - seen


@pytest.mark.parametrize(
    ("change", "options", "fixed"),
    [
        ({"/a": "Mended"}, {}, 1),
        ({"/gone": "Back"}, {}, 1),
        ({"/": "No link to the page"}, {}, 0),
        ({}, {"ignore": "/gone"}, 0),
        ({}, {"ignore": "/a"}, 0),
    ],
)
def test_a_broken_link_is_not_fixed_by_not_looking(serve, tmp_path, change, options, fixed):
    site = serve({"/": links("/a"), "/a": links("/gone")})
    baseline = tmp_path / "old.json"
    baseline.write_text(json.dumps(check(site.url, in_process=True).to_dict()))
    site.pages.update(change)
    counts = check(site.url, baseline=baseline, in_process=True, **options).baseline
    assert (counts.fixed, counts.unseen) == (fixed, 1 - fixed)


def two_crawls(site, change, folder):
    old, new = str(folder / "old.db"), str(folder / "new.db")
    crawl(site.url, store=old, in_process=True).run()
    site.pages.update(change)
    crawl(site.url, store=new, in_process=True).run()
    return old, new


def test_a_linked_redirect_that_dies_is_not_fixed(serve, tmp_path):
    site = serve({"/": links("/old", "/new"), "/old": redirect("/new"), "/new": "New"})
    assert diff(*two_crawls(site, {"/old": 404}, tmp_path)).fixed_findings == []


@pytest.fixture
def drafts(serve, tmp_path):
    site = serve({"/": "<title>Draft</title>"})
    old, new = two_crawls(site, {"/": "<title>Done</title>"}, tmp_path)
    (tmp_path / "house.py").write_text(PLUGIN)
    return SimpleNamespace(site=site, old=old, new=new, plugin=str(tmp_path / "house.py"))


def test_a_plug_ins_check_is_run_compared_and_shown(drafts, tmp_path):
    old, new, plugin = drafts.old, drafts.new, drafts.plugin
    (finding,) = audit(old, only="draft", plugins=plugin, severities={"draft": "notice"}).findings
    assert (finding.severity, finding.examples[0].detail) == ("notice", "Draft")
    assert "draft" not in audit(new).passed
    assert "draft" in [each.check for each in diff(old, new, plugins=plugin).fixed_findings]
    assert main(["audit", old, "--plugin", plugin, "--only", "draft", "--fail-on", "error"]) == 1
    assert main(["audit", new, "--plugin", plugin, "-o", str(tmp_path / "a.html")]) == 0
    assert "<li>Says &lt;draft&gt;</li>" in (tmp_path / "a.html").read_text("utf-8")


def test_a_plug_ins_format_serves_every_report(drafts, tmp_path):
    (tmp_path / "map.txt").write_text(drafts.site.url)
    for command, first in (
        (["audit", drafts.old], "severity"),
        (["check", drafts.old, "--offline"], "verdict"),
        (["diff", drafts.old, drafts.new], "change"),
        (["redirects", str(tmp_path / "map.txt")], "url"),
    ):
        assert main([*command, "--plugin", drafts.plugin, "-o", str(tmp_path / "a.first")]) == 0
        assert (tmp_path / "a.first").read_text() == first
    assert main(["diff", drafts.old, drafts.new, "-f", "sarif"]) == 2


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("return page.title if", "return page.titel if", "house.py failed in its check draft"),
        ("report.columns", "report.colums", "house.py failed in its report format first"),
        ('"error"', '"fatal"', "house.py failed in register: draft: the severity 'fatal'"),
    ],
)
def test_a_plug_ins_mistake_names_it(drafts, tmp_path, capsys, right, wrong, message):
    (tmp_path / "house.py").write_text(PLUGIN.replace(right, wrong))
    assert main(["audit", drafts.old, "--plugin", drafts.plugin, "-f", "first"]) in (2, 3)
    assert message in capsys.readouterr().err


def test_jinja_is_loaded_only_for_html():
    commands = ", ".join(f"sitewalk.cli.{name}" for name in ("audit", "check", "diff", "redirects"))
    code = f"import sys, {commands}; sys.exit('jinja2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
