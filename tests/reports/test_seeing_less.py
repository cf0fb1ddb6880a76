"""Seeing less never gives better news.

A site is generated with faults on and behind one page, the hub. It is crawled whole, then changed,
and crawled again in each way that hides the hub. No report may then call a fault passed or fixed,
or a live page removed or deleted.
"""

import json
import random
import re
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

import sitewalk
from sitewalk import FetchError, FetchResponse, audit, check, crawl, diff, export, redirects
from sitewalk.answers import ERROR_KINDS
from sitewalk.cli.main import main
from sitewalk.config.options import options_of
from sitewalk.frontier.scope import Scope
from sitewalk.gaps import SKIP_REASONS
from sitewalk.store import open_store
from sitewalk.store.notes import STATS
from sitewalk.store.writer import Batch
from sitewalk.tasks import Skip
from tests.support.filling import writing

pytestmark = pytest.mark.xdist_group("seeing_less")

SEED = 29
SITE = "http://127.0.0.1:9"
HIDDEN = ("/hub", "/landing")
QUICK = {"in_process": True, "max_retries": 0, "base_delay": 0, "max_wait": 0.01}
CHECKS = "status_4xx,title_missing,h1_missing,image_alt_missing,redirect_linked"
BOUNDS = {"scope", "exclude", "include", "nofollow", "robots", "logout", "login", "action"}
"""What lies outside these is not part of the site that the user asked about."""
LIMITS = {
    *("depth", "single_depth", "domain_limit", "max_pages", "max_time"),
    *("trap", "trap_depth", "url_length", "repeated_segments", "shells"),
}
"""A report may pass in part within these."""


def html(body, status=200, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return FetchResponse(status, {"content-type": "text/html", **headers}, body.encode())


def generate(seed):
    """Return a site before and after a release, which mends one fault and moves some links."""
    rng = random.Random(seed)

    def page(path, *hrefs, head="<title>{}</title>", body="<h1>{}</h1>"):
        words = " ".join(f"w{rng.randrange(10**6)}" for _ in range(40))
        anchors = "".join(f'<a href="{href}">{href} page</a> ' for href in hrefs)
        return f"{head.format(path)}{body.format(path)}<p>{words}</p>{anchors}"

    leaves = [f"/leaf{n}" for n in range(rng.randint(3, 5))]
    untitled, headless, linker = rng.sample(leaves, 3)
    both = {path: page(path, "/") for path in (*leaves, "/moved", "/shared", "/unlinked")}
    both[untitled] = page(untitled, "/", head="")
    both[headless] = page(headless, "/", body="<img src=/logo.png>")
    both[linker] = page(linker, "/dead", "/hop", "/shared")
    both["/"] = page("/", "/news", "/section")
    both["/section"] = page("/section", "/", "/news", "/hub", "/hub#lost")
    both["/landing"] = page("/landing") + "<meta name=robots content=noindex>"
    both["/logo.png"] = "logo"
    hub = page("/hub", *rng.sample(leaves, len(leaves)))
    before = {
        "/hub": hub,
        "/news": page("/news", "/moved", "/shared", "/unlinked", "/mended", "/typo"),
    }
    after = {"/hub": hub + '<a href="/moved">m</a><a href="/typo">t</a>', "/news": page("/news")}
    return both | before, both | after


@dataclass
class Scripted:
    """A transport that serves a site from memory. `hide` answers for the hidden pages."""

    pages: dict
    hide: object = None
    more: dict = field(default_factory=dict)

    def fetch(self, request):
        path = urlsplit(request.url).path
        if path in self.more:
            return self.more[path]()
        if path in ("/hop", "/old"):
            return html("", 301, location="/" if path == "/hop" else "/landing")
        if path not in self.pages:
            return html("Not found", 404)
        if self.hide and path in HIDDEN:
            return self.hide(self.pages[path])
        if path.endswith(".png"):
            return FetchResponse(200, {"content-type": "image/png"}, b"png")
        return html(self.pages[path])


def failing(kind):
    def hide(body=None):
        raise FetchError(kind, f"scripted {kind}", retry=False)

    return hide


def cut(**how):
    return lambda body: FetchResponse(200, {"content-type": "text/html"}, body[:90].encode(), **how)


LOGIN = "<title>Log in</title><form method=post><input name=u><input type=password name=p></form>"
SHELL = "<title>App</title><div id=app></div><script src=/logo.png></script>"
WAYS = {
    **{f"skip {reason}": {"skip": reason, "code": reason} for reason in SKIP_REASONS},
    **{
        f"error {kind}": {"hide": failing(kind), "code": f"{kind}s"}
        for kind in (*ERROR_KINDS, "never_heard_of")
    },
    **{
        f"status {status}": {"hide": lambda body, status=status: html("No", status)}
        for status in (401, 403, 429, 500, 503)
    },
    "error shell": {"hide": failing("shell"), "code": "shells"},
    "max_pages": {"options": {"max_pages": 3}, "code": "max_pages"},
    "max_time": {"options": {"max_time": 0.001, "delay": 0.2}, "code": "max_time"},
    "max_depth": {"options": {"max_depth": 1}, "code": "depth"},
    "max_pages_per_domain": {"options": {"max_pages_per_domain": 3}, "code": "domain_limit"},
    "max_links": {"options": {"max_links": 2}},
    "exclude": {"options": {"exclude": "/hub"}, "code": "exclude"},
    "robots.txt": {
        "more": {"/robots.txt": lambda: html("User-agent: *\nDisallow: /hub")},
        "code": "robots",
    },
    "Cloudflare's wall": {"hide": lambda body: html("Wait", 403, cf_mitigated="challenge")},
    "AWS's wall": {"hide": lambda body: html("Wait", 202, x_amzn_waf_action="challenge")},
    "shell": {"hide": lambda body: html(SHELL), "code": "shells"},
    "outage": {"more": dict.fromkeys(("/", "/robots.txt"), lambda: html("Down", 503))},
    "expired login": {
        "hide": lambda body: html("", 302, location="/login?next=/hub"),
        "more": {"/login": lambda: html(LOGIN)},
        "options": {"header": {"Cookie": "session=expired"}},
    },
    "body past the limit": {"hide": cut(truncated=True)},
    "body that broke off": {"hide": cut(incomplete=True)},
    "offline cache": {"offline": True},
    "kill": {"options": {"max_pages": 3}, "kill": True},
}


def crawled(store, transport, **options):
    crawl(SITE, store=store, transport=transport, check_assets=True, **QUICK | options).run()
    return store


def checked(transport, **options):
    return check(SITE, transport=transport, **QUICK | options)


def deleted_pages(whole, new, folder):
    export(new, folder / "changes.jsonl", format="chunks", changed_since=whole.old)
    rows = map(json.loads, (folder / "changes.jsonl").read_text().splitlines())
    gone = {row["id"] for row in rows if row.get("deleted")}
    return {path for path, ids in whole.chunks.items() if ids <= gone}


def fixed_in(result):
    return {
        (finding.check, row.url.removeprefix(SITE))
        for finding in result.fixed_findings
        for row in finding.examples
    }


def audit_against(whole, new, folder):
    report = folder / "audit.json"
    main(["audit", str(new), "--only", CHECKS, "--baseline", whole.audit, "-o", str(report)])
    return json.loads(report.read_bytes())["baseline"]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """What the reports say when they see everything."""
    folder = tmp_path_factory.mktemp("whole")
    before, after = generate(SEED)
    seen = SimpleNamespace(after=after, chunks={})
    seen.old = crawled(folder / "old.db", Scripted(before))
    seen.new = crawled(folder / "new.db", Scripted(after))
    seen.audit = str(folder / "old.json")
    main(["audit", str(seen.old), "--only", CHECKS, "-o", seen.audit])
    seen.links = folder / "links.json"
    seen.links.write_text(json.dumps(checked(Scripted(before)).to_dict()))
    export(seen.old, folder / "chunks.jsonl", format="chunks")
    for row in map(json.loads, (folder / "chunks.jsonl").read_text().splitlines()):
        seen.chunks.setdefault(urlsplit(row["url"]).path, set()).add(row["id"])
    seen.faults = {finding.check for finding in audit(seen.new).findings}
    seen.fixed = fixed_in(diff(seen.old, seen.new))
    return seen


def test_a_whole_crawl_finds_the_faults_and_gives_the_good_news(whole, tmp_path):
    assert whole.faults >= set(CHECKS.split(","))
    assert audit(whole.new).passed
    assert ("status_4xx", "/mended") in whole.fixed
    assert ("status_4xx", "/typo") not in whole.fixed
    removed = {page.url.removeprefix(SITE) for page in diff(whole.old, whole.new).removed}
    assert removed == {"/unlinked", "/mended"}
    assert "/unlinked" in deleted_pages(whole, whole.new, tmp_path) <= {"/unlinked", "/news"}
    report = checked(Scripted(whole.after), baseline=whole.links)
    broken = {target.url.removeprefix(SITE) for target in report.broken}
    assert broken == {"/dead", "/typo", "/hub#lost"}
    assert report.baseline.fixed == 2  # the two links that /news had
    moves = redirects({SITE + "/old": "/landing"}, transport=Scripted(whole.after))
    assert moves.counts == {"noindex": 1}


@pytest.mark.parametrize("name", WAYS)
def test_seeing_less_never_gives_better_news(whole, name, tmp_path, monkeypatch):
    way = WAYS[name]
    transport = Scripted(whole.after, way.get("hide"), way.get("more", {}))
    options = way.get("options", {})
    if reason := way.get("skip"):
        skip_the_hub(monkeypatch, reason)
    if way.get("offline"):
        options = {"cache": tmp_path / "cache.db"}
        crawled(tmp_path / "partly.db", transport, max_depth=1, **options)
        options["offline"] = True
    new = crawled(tmp_path / "new.db", transport, **options)
    if way.get("kill"):
        forget_the_ending(new)
    is_bound = way.get("code") in BOUNDS
    is_limit = way.get("code") in LIMITS
    with open_store(new) as store:
        assert store.record(SITE + "/leaf0") is None, "this way hides nothing"

    changes = diff(whole.old, new)
    assert {page.url.removeprefix(SITE) for page in changes.removed} <= {"/unlinked", "/mended"}
    assert {each for each in fixed_in(changes) - whole.fixed if each[0] in CHECKS} == set()
    assert main(["diff", str(whole.old), str(new), "--fields", "removed", "--exit-code"]) != 0
    assert deleted_pages(whole, new, tmp_path) <= {"/unlinked", "/news"}
    assert (audit_against(whole, new, tmp_path)["fixed"] or 0) <= 1  # /mended

    if way.get("offline") or way.get("kill"):
        report = check(new, offline=True, baseline=whole.links)
    else:
        report = checked(transport, baseline=whole.links, **options)
    assert (report.baseline.fixed or 0) <= 2
    if is_bound:
        return

    assert report.verdict in (("Failed", "Passed in part") if is_limit else ("Failed",))
    result = audit(new)
    assert result.gaps
    assert whole.faults.isdisjoint([*result.passed, *result.not_applicable])
    if not is_limit:
        assert main(["audit", str(new), "--only", "title_missing", "--fail-on", "error"]) != 0


@pytest.mark.parametrize("name", [name for name, way in WAYS.items() if "hide" in way])
def test_a_redirect_to_a_page_that_was_not_read_is_not_ok(name):
    way = WAYS[name]
    transport = Scripted(generate(SEED)[1], way["hide"], way.get("more", {}))
    options = {key: value for key, value in QUICK.items() if key in options_of("sitemap")}
    assert not redirects({SITE + "/old": "/landing"}, transport=transport, **options).passed


def test_every_error_kind_in_the_source_is_declared():
    made = re.compile(r'(?:FetchError|PageError|page_error)\(\s*"(\w+)"')
    files = Path(sitewalk.__file__).parent.rglob("*.py")
    kinds = {kind for file in files for kind in made.findall(file.read_text(encoding="utf-8"))}
    assert {"dns", "login"} <= kinds <= set(ERROR_KINDS)


def skip_the_hub(monkeypatch, reason):
    """Have the crawl skip the hub as a page, as the rule with this reason would."""
    judge = Scope.judge

    def judged(self, found, *more, **named):
        if found.url == SITE + "/hub" and found.kind == "page":
            return Skip(reason, "scripted")
        return judge(self, found, *more, **named)

    monkeypatch.setattr(Scope, "judge", judged)


def forget_the_ending(path):
    """Leave a store as `kill -9` does: with URLs queued, and no reason for stopping."""
    with open_store(path) as store:
        stats = store.stats
    stats.stop_reason = None
    with writing(path, "resume") as writer:
        batch = Batch()
        batch.set(STATS, stats)
        writer.commit(batch)
