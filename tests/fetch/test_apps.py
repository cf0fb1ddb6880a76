"""Getting the whole of a JavaScript app: waiting, scrolling, clicking, routes and sessions."""

import asyncio
import json
import logging

import pytest

from sitewalk import UsageError, audit, check, crawl, export, open_store
from sitewalk.config.fetching import FetchOptions
from sitewalk.extract.content import page_text
from sitewalk.extract.document import Document
from sitewalk.fetch.browser import interaction, settling
from sitewalk.fetch.protocol import Visitor
from tests.support import apps
from tests.support import browsers as fixtures
from tests.support.browsers import app, javascript
from tests.support.commands import rows
from tests.support.sites import Reply, links, text
from tests.support.transport_contract import Client

pytestmark = pytest.mark.xdist_group("apps")
slow, chromium = pytest.mark.slow, fixtures.chromium

PATIENT = {"workers": 1, "timeout": 120, "scope": "domain"}
SLEEP = "const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));"


@pytest.fixture(scope="module")
def shared(chromium):
    client = Client(render_js=True, tabs=1)
    yield client
    client.driver.close()


@pytest.fixture
def visit(shared, monkeypatch):
    """Renders one page in the shared browser. It has one tab, which is reused where it may be."""

    def visited(url, fields=None, **options):
        monkeypatch.setattr(shared.driver, "_options", FetchOptions(render_js=True, **options))
        response = shared.get(url, **fields or {})
        page = Document(url, response.body, response.status, response.headers)
        page.data, page.warnings = response.data, response.visit.warnings
        page.truncated = response.truncated
        return page

    return visited


@slow
def test_the_browser_tells_nobody_of_a_pages_forms(visit, serve):
    async def fill(page):
        await page.fill("input", "tea")

    page = visit(serve({"/": "<form><input name=q></form>"}).url, interact=fill)
    assert "failed" not in page.data["render"]


def items_of(page):
    return [each.text for each in page.doc.select(".item")]


@slow
@pytest.mark.parametrize(
    ("site", "options"),
    [(apps.load_more, {"click": ".more"}), (apps.infinite_scroll, {"scroll": True})],
)
def test_a_list_that_loads_in_parts_comes_out_whole(visit, serve, site, options):
    page = visit(serve(site()).url, **options)
    assert items_of(page) == [f"item {n}" for n in range(apps.ITEMS)]
    assert page.warnings == []


@slow
def test_docsify_comes_out_whole_from_a_seed_with_a_route(chromium, serve, tmp_path):
    site, store = serve(apps.docsify()), tmp_path / "crawl.db"
    pages = crawl(
        site("/#/stores"),
        hash_routes=True,
        store=store,
        select={"h": "article h1"},
        bodies="markdown",
        **PATIENT,
    )
    assert {path: page.data["h"] for path, page in site.by_path(pages).items()} == {
        "/": "Welcome",
        "/#/guide": "The guide",
        "/#/stores": "The stores",
        "/#/caf%C3%A9": "The café",
    }
    assert not [path for path in site.paths if "#" in path or "%23" in path]
    with open_store(store) as crawled:
        assert crawled.page(site("/#/café")).data["h"] == "The café"
    export(store, tmp_path / "chunks", format="chunks")
    cited = {row["url"] for row in rows((tmp_path / "chunks").read_text("utf-8"))}
    assert cited == {site(path) for path in ("/", "/#/guide", "/#/stores", "/#/caf%C3%A9")}


@slow
def test_a_check_names_a_route_whose_content_is_missing(chromium, serve):
    pages = apps.docsify()
    del pages["/stores.md"]
    site = serve(pages)
    report = check(site.url, hash_routes=True, workers=1, timeout=120)
    found = {target.url: target.sources[0].page for target in report.unverified}
    assert found == {site(path): site("/#/stores") for path in ("/stores.md", "/_404.md")}
    assert [(each.url, each.status) for each in report.broken] == [(site("/#/stores"), 200)]
    assert report.incomplete == []


def test_routes_that_are_passed_over_get_a_warning(serve, caplog):
    site = serve({"/": links("#/a", "#!/b", "#top")})
    with caplog.at_level(logging.WARNING):
        assert [page.url for page in crawl(site("/#/a"), workers=1)] == [site.url]
    assert f"the route of {site('/#/a')} is ignored without --hash-routes" in caplog.text
    assert "links only to routes such as #/page: try --hash-routes" in caplog.text


@slow
@pytest.mark.parametrize(
    "work",
    [
        "for (const n of [1, 2, 3]) await (await fetch('/api/' + n)).text()",
        "await sleep(300); await sleep(300); await fetch('/api'); await sleep(900)",
        "await import('/late.js')",
        "for (let n = 0; n < 5; n++) await new Promise(requestAnimationFrame)",
        "await new Promise((end) => { let n = 0; setInterval(() => ++n == 3 && end(), 60) })",
        "await new Promise((end) => indexedDB.open('a').onsuccess = end)",
    ],
    ids=["requests", "timers", "import", "frames", "interval", "database"],
)
def test_content_that_comes_late_is_read(visit, serve, work):
    script = f"{SLEEP} (async () => {{ {work}; document.title = 'late' }})()"
    pages = {"/": app(script, "Loading"), "/late.js": javascript(""), "*": Reply("a", delay=0.1)}
    assert visit(serve(pages).url).title == "late"


@slow
def test_a_page_that_is_plainly_finished_is_not_waited_on(visit, serve, monkeypatch):
    monkeypatch.setattr(settling, "QUIET", 1000)
    script = "setTimeout(() => {}, 60_000); show(await (await fetch('/api')).text())"
    page = visit(serve({"/": app(script), "/api": "<p class=item>a"}).url)
    assert (items_of(page), page.data["render"]) == (["a"], {"settled": True, "requests": 1})


@slow
def test_a_tab_is_reused_within_a_session_and_leaves_nothing_to_the_next_page(visit, shared, serve):
    script = """
        const had = [document.cookie, localStorage.a, sessionStorage.a, name, history.length > 2];
        document.title = had.join('|');
        document.cookie = 'a=1'; localStorage.a = sessionStorage.a = name = 'left';
    """
    site, tabs = serve({"*": app(script, "text")}), []
    for n, session in enumerate([1, 1, 1, 2]):
        fields = {"visitor": Visitor(session, [], {"a": f"of {session}"})}
        assert visit(site(f"/{n}"), fields).title == f"|of {session}|||false"
        fixtures.wait_for_idle_tab(shared.driver, session, tabs)
    assert [tab is tabs[0] for tab in tabs] == [True, True, True, False]


@slow
def test_an_endless_list_ends_at_the_bound_and_says_so(visit, serve, monkeypatch):
    monkeypatch.setattr(interaction, "MAX_ROUNDS", 3)
    site = serve({"/": app("more.onclick = () => show('<p class=item>x')", "<b id=more>More</b>")})
    page = visit(site.url, click="#more")
    assert (len(items_of(page)), page.truncated) == (3, True)
    assert page.warnings == [page.data["render"]["truncated"]]
    assert "--click stopped at the limit of 3 rounds" in page.warnings[0]


@slow
def test_each_toggle_is_left_open_and_links_that_a_pager_removes_are_kept(visit, serve):
    script = """
        for (const each of document.querySelectorAll('.toggle')) each.onclick = () =>
            each.innerHTML = each.children.length ? 'open' : '<p class=item>the whole story';
        let n = 0;
        next.onclick = () => n < 2 && (root.innerHTML = `<a href=/${++n}>a</a>`);
    """
    markup = "<div class=toggle>open</div><div class=toggle>open</div><button id=next>Next</button>"
    site = serve({"/": app(script, markup)})
    page = visit(site.url, click=".toggle, #next")
    assert len(items_of(page)) == 2
    assert {link.url for link in page.links} == {site("/1"), site("/2")}
    assert page.warnings == []


@slow
@pytest.mark.parametrize(
    "turn",
    [
        "list.innerHTML = rows().map((row) => `<li class=item>${row}`).join('')",
        "rows().forEach((row, at) => list.children[at].firstChild.data = row)",
        "list.outerHTML = `<ul id=list>${rows().map((row) => `<li class=item>${row}`).join('')}`",
        "setTimeout(() => rows().map((row) => list.innerHTML += `<li class=item>${row}`), 1500)",
    ],
    ids=["replaced", "overwritten", "drawn again", "slow"],
)
def test_a_pager_comes_out_with_each_steps_rows_in_order(visit, serve, turn):
    script = f"""
        let n = 0;
        const rows = () => [`Book ${{2 * n}}`, `Book ${{2 * n + 1}}`];
        next.onclick = () => {{ if (n < 2) {{ n++; {turn} }} }};
    """
    markup = "<ul id=list><li class=item>Book 0<li class=item>Book 1</ul><button id=next>Next"
    page = visit(serve({"/": app(script, markup)}).url, click="#next")
    assert (items_of(page), page.truncated) == ([f"Book {n}" for n in range(6)], False)


@slow
def test_a_new_api_answer_is_progress_though_the_page_shows_nothing_of_it(visit, serve):
    script = """more.onclick = async () =>
        await (await fetch('/api')).text() == 'last' && (root.innerHTML = '<p class=item>x')"""
    site = serve({"/": app(script, "<b id=more>More</b>"), "/api": ["a", "b", "last"]})
    assert items_of(visit(site.url, click="#more")) == ["x"]


@slow
@pytest.mark.parametrize("after", ["draw(location.pathname)", "draw(path)"])
def test_a_row_that_opens_a_page_when_it_is_clicked_is_a_link(visit, serve, after):
    script = f"""
        let shown;
        const rows = '<p class=item>one</p><p class=item>two</p>';
        const draw = (path) =>
            shown == path || (root.innerHTML = (shown = path) == '/' ? rows : path);
        root.onclick = ({{target}}) => {{
            const path = '/' + target.textContent;
            history.pushState(0, '', path);
            {after};
        }};
        (onpopstate = () => draw(location.pathname))();
    """
    site = serve({"/": app(script)})
    page = visit(site.url, click=".item")
    assert [link.url for link in page.links] == [site("/one"), site("/two")]
    assert items_of(page) == ["one", "two"]


@slow
def test_text_follows_computed_styles_and_the_flat_tree(visit, serve):
    css = ".gone { display: none } .unseen { visibility: hidden } .row { display: flex }"
    markup = """<link rel=stylesheet href=/a.css><style>.late { display: none }</style>
        <p id=price><span class=gone>99</span><span class=unseen>88</span>15</p>
        <p id=weight class=row><span>Weight</span><span>2 kg</span></p>
        <p id=shown>In <b class=late>stock</b></p>
        <p id=cost><b slot=price>40</b><a href=/unslotted>never</a></p>
        <iframe srcdoc="<body onload='document.body.append(6 * 7)'>Is "></iframe>
    """
    script = """cost.attachShadow({mode: 'open'}).innerHTML =
        'Costs <slot name=price>nothing</slot> euros'"""
    css += " #shown [class] { display: inline }"
    site = serve({"/": app(script, markup), "/a.css": Reply(css, type="text/css")})
    page = visit(site.url)
    assert " ".join(page_text(page).split()) == "15 Weight 2 kg In stock Costs 40 euros Is 42"
    assert [link.url for link in page.links] == [site("/unslotted")]


@slow
def test_a_list_in_a_box_of_its_own_is_scrolled_too(visit, serve):
    script = """
        let n = 0;
        new IntersectionObserver(([seen]) => seen.isIntersecting && n++ < 3 &&
            end.insertAdjacentHTML('beforebegin', '<p class=item style="height: 900px">x'),
        ).observe(end);
    """
    box = "<div style='height: 300px; overflow: auto'><p id=end>end</div>"
    assert len(items_of(visit(serve({"/": app(script, box)}).url, scroll=True))) == 3


@slow
def test_a_list_above_a_tall_footer_is_scrolled_to_its_end(visit, serve):
    script = """
        let n = 0;
        new IntersectionObserver(async ([seen]) => {
            if (!seen.isIntersecting || n++ > 3) return;
            await fetch('/api');
            show('<p class=item style="height: 900px">x');
        }).observe(end);
    """
    home = app(script, "<p id=end>end<footer style='height: 2500px'>")
    site = serve({"/": home, "/api": Reply("a", delay=0.3)})
    assert len(items_of(visit(site.url, scroll=True))) == 4


@slow
@pytest.mark.parametrize(("status", "is_cut"), [(503, True), (404, False)])
def test_a_list_whose_api_fails_is_not_taken_for_whole(visit, serve, status, is_cut):
    script = "more.onclick = async () => (await fetch('/api')).ok && show('<p class=item>x')"
    site = serve({"/": app(script, "<b id=more>More</b>"), "/api": ["a", status]})
    page = visit(site.url, click="#more")
    assert (len(items_of(page)), page.truncated) == (1, is_cut)
    said = f"--click may have stopped early: {site('/api')} failed (HTTP 503)"
    assert page.warnings == ([said] if is_cut else [])


@slow
def test_a_list_that_stopped_early_is_not_blamed_on_max_body(chromium, serve, caplog):
    home = app("more.onclick = () => fetch('/api')", "<b id=more>More</b>")
    site = serve({"/": home, "/api": 500})
    with caplog.at_level(logging.WARNING):
        stats = crawl(site.url, click="#more", max_retries=0, **PATIENT).run()
    assert stats.truncated == 1
    assert "--max-body" not in caplog.text


@slow
def test_options_that_match_nothing_get_a_warning(chromium, serve, caplog):
    home = app("await fetch('/api')", links("/a"))
    site = serve({"/": home, "/a": home + "<p>a", "/api": "ok"})
    with caplog.at_level(logging.WARNING):
        crawl(site.url, click=".mistyped", capture="/api", **PATIENT).run()
    assert "--click matched nothing, on 2 pages" in caplog.text
    assert "--capture" not in caplog.text


@slow
def test_interact_is_bounded_kept_to_the_guard_and_blamed_for_its_errors(visit, shared, serve):
    denied = serve({"*": "secret"}, host="127.0.0.2")
    site = serve({"/": "<p>text"})

    async def dawdle(page):
        asked = page.request.get(denied.url), page.evaluate(f"fetch('{denied.url}')")
        answers = await asyncio.gather(*asked, return_exceptions=True)
        refused = sum(isinstance(each, Exception) for each in answers)
        await page.evaluate(f"document.title = 'refused {refused}'")
        await asyncio.sleep(1000)

    async def stumble(page):
        raise KeyError("oops")

    page = visit(site.url, {"timeout": 8}, interact=dawdle)
    assert (page.title, denied.connections) == ("refused 2", 0)
    assert page.warnings == [
        "interact was stopped, for want of time: "
        "raise --timeout, unless it waits for something that this page lacks"
    ]
    with pytest.raises(Exception, match="interact raised KeyError: 'oops'"):
        visit(site.url, interact=stumble)


@slow
def test_a_crawl_interacts_captures_and_counts_sub_requests(chromium, serve, caplog):
    async def search(page):
        await page.fill("input", "tea")

    def handler(ctx):
        ctx.push_data([[each.status, each.json()] for each in ctx.responses])

    script = "q.oninput = async () => { await fetch('/other'); fetch('/api?key=k&q=' + q.value) }"
    answer = Reply('{"found": ["tea"]}', type="application/json")
    site = serve({"/": app(script, "<input id=q>"), "/api": answer, "/other": "x"})
    with caplog.at_level(logging.INFO, "sitewalk"):
        (page,) = crawl(
            site.url, interact=search, capture="/api", handler=handler, robots=True, **PATIENT
        )
    assert page.items == [[200, {"found": ["tea"]}]]
    assert [each["url"] for each in page.data["responses"]] == [site("/api?key=***&q=tea")]
    assert "made 2 sub-requests" in caplog.text


@slow
def test_a_saved_state_and_cookies_reach_an_api_on_a_sibling_host(chromium, serve, tmp_path):
    site = serve()
    www, api = (f"http://{name}.shop.test:{site.port}" for name in ("www", "api"))
    script = f"""
        await fetch('{api}/me', {{credentials: 'include'}});
        document.title = localStorage.token + '|' + document.cookie;
    """
    cors = {"Access-Control-Allow-Origin": www, "Access-Control-Allow-Credentials": "true"}
    site.pages |= {
        "/": Reply(app(script, links("/next")), headers={"Set-Cookie": "www=1; HttpOnly"}),
        "/next": app(script, "end"),
        "/me": Reply(headers={"Set-Cookie": "api=1", **cors}),
        "/robots.txt": text(""),
    }
    state = {
        "cookies": [
            {"name": "sid", "value": "7", "domain": ".shop.test", "httpOnly": True},
            {"name": "theme", "value": "dark", "domain": "www.shop.test"},
        ],
        "origins": [{"origin": www, "localStorage": [{"name": "token", "value": "jwt"}]}],
    }
    (file := tmp_path / "state.json").write_text(json.dumps(state))
    resolve = {"www.shop.test": "127.0.0.1", "api.shop.test": "127.0.0.1"}
    pages = crawl(www, render_js=True, storage_state=file, resolve=resolve, **PATIENT)
    assert [page.title for page in pages] == ["jwt|theme=dark"] * 2
    sent = [set(seen.headers["Cookie"].split("; ")) for seen in site.hits("/me")]
    assert sent == [{"sid=7"}, {"sid=7", "api=1"}]


def test_what_cannot_work_is_refused():
    with pytest.raises(UsageError, match="interact takes an async function"):
        crawl("127.0.0.1", interact=lambda page: None)


@slow
def test_a_shell_that_is_rendered_unasked_does_not_act_as_the_user(chromium, serve, tmp_path):
    source = """fetch("/seen", {method: "POST"}).catch(() => {});
        fetch("/mail").then(r => r.text()).then(t => root.textContent = t.repeat(3000))"""
    shell = f"<div id=root></div><script>{source}</script>"
    home = links("/inbox") + "Many words. " * 1000
    site = serve({"/": home, "/inbox": shell, "/mail": text("Hello ")})
    store = tmp_path / "crawl.db"
    pages = site.by_path(crawl(site.url, auth="ann:secret", store=store, **PATIENT))
    assert "/mail" in site.paths and "/seen" not in site.paths
    assert "give --render-js" in pages["/inbox"].data["render"]["failed"][site("/seen")]
    (finding,) = [each for each in audit(store).findings if each.check == "uncompressed"]
    assert [row.url for row in finding.examples] == [site("/")]
