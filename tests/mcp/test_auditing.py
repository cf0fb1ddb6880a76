"""The audit and diff tools say what the commands say, in brief."""

import json
from contextlib import closing
from types import SimpleNamespace

import pytest

from sitewalk import audit, diff
from sitewalk.mcp.auditing import audit_in_brief
from sitewalk.reports.audit import CHECKS, Affected, Finding
from tests.support.mcp_client import over_stdio
from tests.support.sites import Site, links

pytestmark = pytest.mark.xdist_group("mcp_auditing")

PATHS = [f"/{'long-' * 20}{number}" for number in range(28)]
STORY = " ".join(f"Sentence {n} is about walnuts." for n in range(60))


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("auditing")
    pages = {path: f"<p>{STORY}<p>{path}<img src=/lost.png>" for path in PATHS}
    site = Site({"/": links(*PATHS), **pages})
    with closing(site), over_stdio(folder, "--allow-private") as ask:
        ask("crawl", url=site.url, saveToFile="old.db", checkAssets=True, sitemaps=True)
        for path in PATHS:
            site.pages[path] = f"<meta name=robots content=noindex><p>{path * 9}"
        ask("crawl", url=site.url, saveToFile="new.db")
        yield SimpleNamespace(ask=ask, site=site, old=folder / "old.db", new=folder / "new.db")


def size(result):
    return len(json.dumps(result, separators=(",", ":")))


def test_audit_gives_every_finding_of_the_command_in_brief(world):
    result = world.ask("audit", manifestPath="old.db")
    counts = {each["check"]: each["count"] for each in result["findings"]}
    assert counts == {each.check: each.count for each in audit(world.old).findings}
    assert (counts["near_duplicate"], counts["image_broken"]) == (27, 1)
    assert size(result) < 8000


def test_audit_lists_one_finding_a_window_at_a_time(world):
    asked = {"manifestPath": "old.db", "check": "near_duplicate"}
    first = world.ask("audit", **asked)
    rest = world.ask("audit", **asked, offset=first["nextOffset"])
    (finding,) = audit(world.old, only="near_duplicate", examples=None).findings
    assert [x["url"] for x in first["urls"] + rest["urls"]] == [x.url for x in finding.examples]
    assert first["fix"] == finding.fix
    assert "did you mean noindex" in world.ask.error("audit", manifestPath="old.db", check="noindx")


def test_even_every_finding_at_once_is_under_8_kb(world):
    result, examples = audit(world.old), [Affected("http://a.test/" + "x" * 900, "y" * 900)] * 3
    result.findings[:] = [
        Finding(
            check=x.name, severity=x.severity, title=x.title, fix="", count=9, examples=examples
        )
        for x in CHECKS.values()
    ]
    brief = audit_in_brief(result)
    assert (len(brief["findings"]), size(brief) < 8000) == (len(CHECKS), True)


def test_diff_leads_with_the_harm_and_opens_each_part(world):
    both = {"oldManifestPath": "old.db", "newManifestPath": "new.db"}
    result, whole = world.ask("diff", **both), diff(world.old, world.new)
    assert result["changes"][0]["summary"] == "28 pages: no longer indexable (noindex)"
    assert [x["check"] for x in result["newFindings"]] == [x.check for x in whole.new_findings]
    assert size(result) < 8000
    assert world.ask("diff", **both, change=0, limit=50)["urls"] == whole.groups[0].urls
    page = world.ask("diff", **both, url=world.site(PATHS[0]))
    assert page["fields"]["indexable"] == {"old": True, "new": False}
    assert len(world.ask("diff", **both, check="noindex", limit=50)["new"]) == 28
    assert "there is no change" in world.ask.error("diff", **both, change=999)
