"""What a build reads from `check` and `audit`: their formats, and the baseline."""

import json
import re
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from sitewalk import UsageError, check, crawl
from sitewalk.cli.main import main
from sitewalk.extract.document import Document
from sitewalk.reports.ci import formats
from sitewalk.reports.ci.formats import Problem, Result, Rule
from tests.support.npm import npm_file
from tests.support.sites import Site, links

pytestmark = pytest.mark.xdist_group("ci")
HOSTILE = "x\n::error::forged\r##[add-mask]y %0A | <img src=x> [a](b) @you {0} ]]> \x00\ufffe"


def crawled(store, pages):
    """Each crawl is on a port of its own, as previews are."""
    site = Site({"/": links(*pages), "/closed": 403, **pages})
    crawl(site.url, store=store, workers=1, max_retries=0).run()
    site.close()
    return SimpleNamespace(store=str(store), site=site)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Eight pages link to /gone. Then one is mended, one is added, and one links to /lost."""
    folder = tmp_path_factory.mktemp("ci")
    pages = {f"/{n}": links("/gone") + str(n) for n in range(8)}
    old = crawled(folder / "old.db", pages)
    mended = {**pages, "/7": "<title>Mended</title>"}
    new = {**mended, "/1": links("/gone", "/lost"), "/8": links("/gone")}
    return SimpleNamespace(
        old=old, mended=crawled(folder / "mended.db", mended), new=crawled(folder / "new.db", new)
    )


@pytest.fixture
def say(capsys):
    def run(*args, code):
        exit_code, printed = main(list(map(str, args))), capsys.readouterr()
        assert exit_code == code, printed
        return printed.out + printed.err

    return run


@pytest.mark.parametrize("most", [[], ["--max-sources", 0], ["--max-sources", 2]])
def test_only_new_links_fail_however_few_places_the_baseline_lists(runs, say, tmp_path, most):
    baseline = tmp_path / "links.json"
    say("check", runs.old.store, "--offline", "-o", baseline, *most, code=1)
    against = ("--offline", "--baseline", baseline, *most)
    shown = say("check", runs.mended.store, *against, code=0)
    assert shown.startswith("Against the baseline: 0 new, 7 known, 1 fixed.\nPassed: 1 broken")
    shown = say("check", runs.new.store, *against, code=1)
    assert "2 new, 7 known, 1 fixed" in shown
    assert re.findall(r"on http://[\d.:]+(\S+)", shown) == ([] if 0 in most else ["/8", "/1"])
    say("check", runs.new.store, *against, "-o", baseline, code=1)
    assert "0 new, 9 known, 0 fixed" in say("check", runs.new.store, *against, code=0)


def test_a_report_that_only_counted_its_places_shows_a_rise_and_never_passes(runs, tmp_path):
    report = check(runs.old.store, offline=True, max_sources=2).to_dict()
    del report["broken"][0]["unlisted"]
    (tmp_path / "old.json").write_text(json.dumps(report), "utf-16")
    same = check(runs.old.store, offline=True, baseline=tmp_path / "old.json")
    assert (same.passed, same.failures) == (False, [])
    assert str(same.baseline) == "Against the baseline: 0 new, 2 known, 6 uncertain."
    assert "write it again" in same.incomplete[0]
    report["broken"][0]["source_count"] = 7
    (tmp_path / "old.json").write_text(json.dumps(report))
    assert check(runs.old.store, offline=True, baseline=tmp_path / "old.json").baseline.new == 1


def test_a_link_that_was_only_unverified_is_new_once_it_is_broken(runs, tmp_path):
    report = check(runs.old.store, offline=True).to_dict()
    report["broken"], report["unverified"] = [], report["broken"]
    (tmp_path / "old.json").write_text(json.dumps(report))
    assert check(runs.old.store, offline=True, baseline=tmp_path / "old.json").baseline.new == 8


def test_unverified_links_fail_on_request(say, tmp_path):
    pages = {"/": links("/a#x"), "/a": '<meta http-equiv=refresh content="0; url=/">'}
    store = crawled(tmp_path / "site.db", pages).store
    assert "::warning " in say("check", store, "--offline", "-f", "github", code=0)
    strict = ("check", store, "--offline", "--fail-on", "unverified")
    assert "::error " in say(*strict, "-f", "github", code=1)
    say(*strict, "-o", tmp_path / "known.json", code=1)
    say(*strict, "--baseline", tmp_path / "known.json", code=0)


def test_only_new_findings_fail_an_audit_whose_baseline_lists_five(runs, say, tmp_path):
    baseline, only = tmp_path / "audit.json", ("--only", "title_missing", "--examples", 5)
    say("audit", runs.old.store, *only, "-o", baseline, code=0)
    shown = say("audit", runs.mended.store, *only, "--baseline", baseline, code=0)
    assert "0 new, 8 known, 1 fixed" in shown
    shown = say("audit", runs.new.store, *only, "--baseline", baseline, "-f", "github", code=1)
    assert re.findall(r"^::\w+ .*?::(\S+):", shown, re.M) == [runs.new.site("/8")]
    say("audit", runs.new.store, *only, "--baseline", baseline, "-o", baseline, code=1)
    say("audit", runs.new.store, *only, "--baseline", baseline, code=0)


def test_a_fix_hides_no_new_finding_from_a_baseline_that_only_counts(runs, say, tmp_path):
    """One page got its title, and a new one has none."""
    baseline, only = tmp_path / "audit.json", ("--only", "title_missing")
    report = json.loads(say("audit", runs.old.store, *only, "--examples", 0, "-f", "json", code=0))
    del report["findings"][0]["unlisted"]
    baseline.write_text(json.dumps(report))
    against = ("audit", runs.new.store, *only, "--baseline", baseline)
    shown = say(*against, code=3)
    assert "0 new, 0 known, 9 uncertain." in shown
    assert "write it again" in shown
    assert "::error title=The audit is incomplete" in say(*against, "-f", "github", code=3)
    say(*against, "-o", baseline, code=3)
    say(*against, code=0)


def test_a_bad_baseline_or_output_is_refused_before_the_check(runs, say, tmp_path):
    say("audit", runs.old.store, "-o", tmp_path / "audit.json", code=0)
    with pytest.raises(UsageError, match="not a report of `check -f json`"):
        check("localhost:1", baseline=tmp_path / "audit.json")
    (tmp_path / "a.md").write_text("kept")
    for args, message in (
        (("audit", runs.old.store, "--baseline", tmp_path / "a.md"), "not a report of `audit"),
        (("check", runs.old.store, "--baseline", tmp_path / "none.json"), "none.json"),
        (("check", runs.old.store, "-f", "json", "-o", runs.old.store), "also reads it"),
        (("check", tmp_path / "a.md", "-o", tmp_path / "a.md"), "also reads it"),
        (("check", runs.old.store, "-o", tmp_path / "no" / "a.json"), "no such folder"),
        (("check", runs.old.store, "-o", tmp_path / "a.pdf"), "or give --format"),
    ):
        assert message in say(*args, code=2)


def hostile(format):
    rule = Rule("broken_link", "Broken link", "Mend it.")
    problems = [
        Problem(rule=rule, level=level, fails=level == "error", subject=HOSTILE + level, **place)
        for level, place in (
            ("error", {"page": "p", "file": "a,b::c\n d.md", "line": 3}),
            ("notice", {"page": "http://a.test/[x]|y"}),
        )
    ]
    result = Result(command="check", summary=[HOSTILE], problems=problems, gaps=[HOSTILE])
    return "".join(getattr(formats, format)(result))


@pytest.mark.parametrize("format", ["github", "junit", "sarif", "markdown"])
def test_crawled_text_forges_no_workflow_command_in_any_format(format):
    text = hostile(format)
    commands = [line for line in text.splitlines() if line.lstrip().startswith("::")]
    assert len(commands) == (3 if format == "github" else 0)
    assert "##[" not in text


def test_an_annotation_names_its_file_and_line():
    line = hostile("github").splitlines()[1]
    assert line.startswith("::error file=a%2Cb%3A%3Ac  d.md,line=3,title=Broken link::")
    assert "%250A" in line


def test_crawled_text_stays_text_in_markdown():
    html = MarkdownIt().enable("table").render(hostile("markdown"))
    page = Document("http://a.test/", html).doc
    assert (len(page.select("td")), page.select("a, img"), "@you" in html) == (6, [], False)


@pytest.fixture
def reports(runs, say, tmp_path):
    def written(ending, format):
        say("check", runs.new.store, "--offline", "-o", tmp_path / f"c{ending}", code=1)
        say("audit", runs.new.store, "-o", tmp_path / f"a{ending}", code=0)
        return [*((tmp_path / f"{x}{ending}").read_text("utf-8") for x in "ca"), hostile(format)]

    return written


def test_junit_and_sarif_hold_each_finding(reports):
    counts = [ElementTree.fromstring(each)[0].attrib for each in reports(".xml", "junit")]
    assert (counts[0]["failures"], counts[2]["errors"], counts[2]["skipped"]) == ("2", "1", "1")
    of_check, of_audit, _ = (json.loads(x)["runs"][0] for x in reports(".sarif", "sarif"))
    assert len(of_check["results"]) == 9
    assert [each["ruleId"] for each in of_audit["results"]].count("title_missing") == 9


def test_sarif_is_within_what_github_accepts():
    rule = Rule("broken_link", "Broken link", "Mend it.")
    page = "http://a.test:8000/b?c=1"
    problem = Problem(rule=rule, level="error", fails=True, subject="gone", page=page)
    result = Result(command="check", summary=[], problems=[problem] * 25_002, gaps=[])
    (run,) = json.loads("".join(formats.sarif(result)))["runs"]
    first = run["results"][0]
    uri = first["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert (len(run["results"]), uri) == (25_000, "a.test%3A8000/b%3Fc%3D1")
    assert first["message"]["text"] == f"{page}: gone"
    assert "And 2 more" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]


def test_sarif_meets_its_schema(reports):
    jsonschema = pytest.importorskip("jsonschema")
    file = npm_file("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json")
    schema = json.loads(file.read_bytes())
    validator = jsonschema.validators.validator_for(schema)(schema)
    for each in reports(".sarif", "sarif"):
        validator.validate(json.loads(each))
        assert not validator.is_valid(json.loads(each.replace('"ruleId"', '"rule_id"')))


def test_junit_meets_the_schema_of_jenkins(reports):
    xmlschema = pytest.importorskip("xmlschema")
    schema = xmlschema.XMLSchema(npm_file("mocha-junit-reporter/test/resources/jenkins-junit.xsd"))
    for each in reports(".xml", "junit"):
        schema.validate(ElementTree.fromstring(each))
        assert not schema.is_valid(ElementTree.fromstring(each.replace(" tests=", " cases=")))
