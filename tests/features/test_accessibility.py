"""axe-core runs on a few pages of each template, and the audit speaks for the rest."""

from collections import Counter

import pytest

from sitewalk import UsageError, audit, crawl, open_store
from sitewalk.store.notes import INSPECTIONS
from tests.support import browsers as fixtures
from tests.support.members import FORM, Members
from tests.support.sites import Reply

chromium = fixtures.chromium

POSTS = [f"/post/{number}" for number in range(6)]


def page(body):
    head = "<!doctype html><html lang=en><title>Title</title><link rel=stylesheet href=/site.css>"
    return Reply(head + body, headers={"Content-Security-Policy": "script-src 'none'"})


@pytest.mark.slow
def test_a_fault_of_a_template_is_named_once_with_all_of_its_pages(chromium, serve, tmp_path):
    listing = "".join(f"<p><a href={path}>Post at {path}</a></p>" for path in POSTS)
    pages = {path: page(f"<article><p class=faint>{path}</p></article>") for path in POSTS}
    pages["/"] = page(f"<main class=home><button class=menu></button>{listing}</main>")
    pages["/site.css"] = Reply(".faint{color:#ccc} button{padding:20px}", type="text/css")
    site = serve(pages)
    store = tmp_path / "site.db"
    crawl(site.url, store=store, accessibility=True, workers=1, timeout=120).run()

    result = audit(store, only="accessibility", examples=None)
    contrast, button = result.findings[0].examples
    assert (contrast.url, contrast.pages) == (
        site("/post/0#color-contrast:p.faint"),
        tuple(map(site, POSTS)),
    )
    assert "seen on 3 pages, shared by 6 pages with the template of" in contrast.detail
    assert (button.pages, '<button class="menu">' in button.detail) == ((site.url,), True)
    assert "3 other pages went unrendered" in result.notes[0]
    asked = Counter(path for path in site.paths if path in POSTS)
    assert sorted(asked.values()) == [1, 1, 1, 2, 2, 2]
    with open_store(store) as reader:
        assert reader.stats.pages == 7
        assert not any("render" in each.data for each in reader.pages())


@pytest.mark.slow
def test_a_page_that_could_not_be_tested_never_passes_and_a_resume_tests_it(
    chromium, serve, tmp_path
):
    answers = iter([page("<p>Fine"), Reply("Gone", 404), page("<p>Fine")])
    site = serve({"/": lambda seen: next(answers)})
    store = tmp_path / "site.db"
    crawl(site.url, store=store, accessibility=True, workers=1, timeout=120).run()
    assert audit(store).not_run["accessibility"] == "no page could be rendered (HTTP 404)"

    crawl(store=store, resume=True, workers=1).run()
    assert "accessibility" in audit(store).passed
    with open_store(store) as reader:
        assert len(reader.all(INSPECTIONS)) == 1


@pytest.mark.slow
@pytest.mark.parametrize("shows_form", [False, True])
def test_a_page_is_tested_as_its_member_sees_it_though_the_session_ended(
    chromium, serve, postgres, shows_form
):
    members = Members(serve, Reply(FORM.format(token=1, error="")) if shows_form else None)
    members.pages["/"] = page("<a href=/logout>Sign out</a><p><a href=/own>Own</a>")
    members.pages["/own"] = page("<main class=own><button></button></main>")
    asked = []

    def end_the_session_at_its_inspection(seen):
        asked.append(seen)
        if len(asked) == 2:
            members.live.clear()
        return members.page(seen)

    members.site.pages["/own"] = end_the_session_at_its_inspection
    store = postgres.url()
    members.crawl(store=store, accessibility=True, timeout=120).run()
    with open_store(store) as reader:
        tested = {each.url: each.barriers for each in reader.all(INSPECTIONS).values()}
    assert [each.rule for each in tested[members.site("/own")]] == ["button-name"]
    assert (members.logins, "/logout" in members.site.paths) == (2, False)


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "needs --store"), ({"store": "site.db", "robots": True}, "cannot be used together")],
)
def test_what_cannot_work_is_refused(serve, options, message):
    with pytest.raises(UsageError, match=message):
        crawl(serve({}).url, accessibility=True, **options).run()
