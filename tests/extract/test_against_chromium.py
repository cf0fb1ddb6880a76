"""Chromium is the oracle for what a page loads, shows and submits, and for a mirror's looks."""

import base64
import random

import pytest

from sitewalk import Document, crawl, export
from sitewalk.extract.content import page_text
from sitewalk.extract.login import read_login_page
from sitewalk.features.login.rules import filled
from tests.support import browsers as fixtures
from tests.support.browsers import javascript
from tests.support.sites import Reply, links, redirect

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("against_chromium")]
chromium = fixtures.chromium

GIF = Reply(
    base64.b64decode("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="), type="image/gif"
)


@pytest.fixture(scope="module")
def browser(chromium):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def tab(browser):
    with browser.new_context() as context:
        yield context.new_page()


def css(source):
    return Reply(source, type="text/css")


LOADER = """<script>
    for (const each of document.querySelectorAll("[data-src]")) each.src = each.dataset.src;
    for (const each of document.querySelectorAll("[data-srcset]"))
        each.srcset = each.dataset.srcset;
    for (const each of document.querySelectorAll("[data-bg]"))
        each.style.backgroundImage = `url(${each.dataset.bg})`;
</script>"""
IMAGES = """<base href=/d/><img src=" a b.gif"><img src="é.gif?q=é"><img srcset="w,1.gif 1x">
    <picture><source srcset=source.gif><img src=fallback.gif></picture><img src=old.gif>
    <img src=/more.gif?1>
    <img src="data:," data-src=lazy.gif><img data-srcset="lazy-set.gif 1x"><p data-bg=lazy-bg.gif>x
    <input type=image src=input.gif><video poster=poster.gif></video>
    <object data=object.gif></object>
    <svg><image href=svg.gif /><filter><feImage href=filter.gif /></filter></svg>
    <table background=table.gif><tr><td style="background:url('cell.gif')">x</table>
    <div><template shadowrootmode=open><img src=shadow.gif></template></div>
    <iframe srcdoc="<img src=framed.gif>"></iframe>
    <link rel=preload as=image imagesrcset="preload.gif 1x"><link rel=stylesheet href=s.css?v=1>
    <script src=plain.js></script>"""
MODULES = """<script type=importmap>{"imports": {"lib": "/lib.js"}}</script>
    <script type=module>import "/inline.js"; import "lib"</script>
    <script type=module src=/main.js></script><script>import("/classic.js")</script>"""
FILES = {
    "/d/s.css": css("@import '../more.css'; body{background:image-set('body.gif' 1x)}"),
    "/more.css": css("p::after{content:url(after.gif)} .none{background:url(unused.gif)}"),
    "/d/plain.js": javascript(
        "document.body.append(Object.assign(new Image(), {src: '/more.gif?1'}))"
    ),
    "/d/old.gif": redirect("/new.gif"),
    "/main.js": javascript("export * from './d/deep.js'; await import('./late.js')"),
    **dict.fromkeys(("/lib.js", "/inline.js", "/classic.js", "/late.js"), javascript("")),
    "/d/deep.js": javascript(""),
    "*": GIF,
}
ONLY_CHROMIUM_LOADS = {"/classic.js": "classic scripts are not read: that takes rendering"}
ONLY_WE_LOAD = {
    "/d/fallback.gif": "other browsers and screens choose other sources",
    "/unused.gif": "another page may use the rule",
}


def test_an_archive_asks_for_what_chromium_loads(serve, tab, tmp_path):
    def asked(site):
        seen = [each for each in site.requests if each.path not in ("/robots.txt", "/favicon.ico")]
        site.requests.clear()
        return {each.path: each.headers["Referer"] for each in seen}

    site = serve(
        {"/": MODULES.partition("\n")[0] + IMAGES + MODULES.partition("\n")[2] + LOADER, **FILES}
    )
    tab.goto(site.url, wait_until="networkidle")
    theirs = asked(site)
    crawl(site.url, store=tmp_path / "s.db", archive=True, in_process=True, render_js=False).run()
    ours = asked(site)
    assert theirs.keys() - ours.keys() == ONLY_CHROMIUM_LOADS.keys()
    assert ours.keys() - theirs.keys() == ONLY_WE_LOAD.keys()
    other_referrers = {path for path in ours.keys() & theirs.keys() if ours[path] != theirs[path]}
    assert other_referrers == {"/inline.js", "/lib.js"}  # for inline modules it names the <base>


STYLE = """<style>.gone{display:none} @media print{.ink{display:none}}
    .back{display:none} div .back{display:inline}</style>"""
WRAPPERS = [
    *("<div>{}</div>", "<span>{}</span>", "<b>{}</b>", "<ul><li>{}</li></ul>", "{}<br>"),
    *("<span hidden>{}</span>", "<span style='display:none'>{}</span>", "<i class=gone>{}</i>"),
    *(
        "<i class=ink>{}</i>",
        "<div><i class=back>{}</i></div>",
        "<span style='display:block'>{}</span>",
    ),
    *("<span hidden style='display:inline'>{}</span>", "<template>{}</template>"),
    *("<dialog>{}</dialog>", "<table><tr><td>{}<td>c</table>", "<!-- c -->{}"),
    "<div style='display:flex'><span>{}</span><span>f</span></div>",
]
DIFFERENT_TEXT = {
    "<details><summary>a</summary>b</details>": "a closed details element is content",
    "<i>$15.99</i><i aria-hidden=true>$1599</i>": "a stylesheet hides one of the two copies",
    "10<sup>6</sup>": "a power keeps its meaning",
    "a<span class=d-none>b</span>": "a framework's class is taken at its word",
    "<div><template shadowrootmode=open>a</template></div>": "innerText has no shadow roots",
}


def generated(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b ", " c", "é1"])
    parts = (generated(rng, rng.randrange(depth)) for _ in range(rng.randint(1, 3)))
    return rng.choice(WRAPPERS).format("".join(parts))


def test_text_has_the_words_that_chromium_shows(tab):
    rng = random.Random(31)
    bodies = [generated(rng, 4) for _ in range(300)] + list(DIFFERENT_TEXT)
    bodies = ["x" + body + "y" for body in bodies]
    tab.set_content(f"<!doctype html>{STYLE}")
    read = "all => all.map(html => (document.body.setHTMLUnsafe(html), document.body.innerText))"
    differing = set()
    for body, shown in zip(bodies, tab.evaluate(read, bodies), strict=True):
        document = Document("http://a.test/", f"<!doctype html>{STYLE}<body>{body}")
        if page_text(document).split() != shown.split():
            differing.add(body[1:-1])
    assert differing == DIFFERENT_TEXT.keys()


LOGIN = "<input name=user><input type=password name=pass>"
FORMS = [
    f"""<table><form method=post><tr><td>{LOGIN}<td><button name=go value=1></table></form>
        <input name=after>""",
    f"""<body>é€<table>\r\n<form method=post><input type=hidden name=t value=1><tr><td>{LOGIN}
        <!-- </form> -->ééé<input type=submit name=go></td></tr></form><input name=z></table>""",
    f"<div><form method=post></div>{LOGIN}<input type=image name=go></form>",
    f"""<form method=post id=f>{LOGIN}<textarea name=t>\na\nb</textarea>
        <input type=hidden name=_charset_>
        <select name=s multiple><option selected>a  b<option selected value="">c<option>d</select>
        <select name=o><option disabled>a<option>b</select><input type=checkbox name=c checked>
        <input type=checkbox name=e value="" checked><input type=radio name=r value=1>
        <fieldset disabled><input name=d></fieldset><input name=x form=other>
        <button name=first value=é>a</button><button name=second>b</button></form>
        <input name=y form=f>""",
    f"<form method=post accept-charset=windows-1252>{LOGIN}<button></button></form>",
]


def test_a_login_form_is_sent_as_chromium_sends_it(serve, tab):
    fields = {"user": "Zoë 雨", "pass": "a&b=c"}
    site = serve({})
    for html in FORMS:
        site.pages["/"] = html
        tab.goto(site.url)
        for name, value in fields.items():
            tab.fill(f"[name={name}]", value)
        with tab.expect_navigation():
            tab.press("[name=pass]", "Enter")
        form = read_login_page(Document(site.url, html), fields).form
        assert filled(form, site.url, fields)[1].body == site.hits("/")[-1].body, html


DOWNLOADS = {
    "/sheet.php?part=8": ("application/pdf", "attachment"),
    "/report?id=2": ("application/pdf", "attachment"),
    "/plans.zip?v=2": ("application/zip", "attachment"),
    "/caf%C3%A9.bin": ("application/octet-stream", "attachment"),
    "/code.tar.gz?v=1": ("application/gzip", "attachment"),
    "/photo.jpeg?w=1": ("image/jpeg", "attachment"),
    "/get/1": ("application/zip", 'attachment; filename="one.zip"'),
    "/get/2": ("text/csv", "attachment; filename=x.csv; filename*=UTF-8''%E9%9B%A8.csv"),
    "/get/3": ("application/zip", 'attachment; filename="two words.zip"'),
    "/old.zip": None,
}
DIFFERENT_NAMES = {
    "/get/3": "a name holds no space",
    "/old.zip": "a file keeps the name that was linked",
}


def test_a_download_has_the_name_that_chromium_gives_it(serve, tab, tmp_path):
    site = serve(
        {
            "/": links(*DOWNLOADS),
            "/old.zip": redirect("/blob"),
            "/blob": Reply("/old.zip", type="application/zip"),
        }
    )
    for path, kind in DOWNLOADS.items():
        if kind:
            site.pages[path] = Reply(path, type=kind[0], headers={"Content-Disposition": kind[1]})
    crawl(site.url, download="re::\\d+/.", files=tmp_path, in_process=True).run()
    ours = {file.read_text(): file.name for file in tmp_path.rglob("*") if file.is_file()}
    tab.goto(site.url)
    theirs = {}
    for path in DOWNLOADS:
        with tab.expect_download() as download:
            tab.evaluate("path => { location = path }", path)
        theirs[path] = download.value.suggested_filename
    differing = {path: (ours[path], name) for path, name in theirs.items() if ours[path] != name}
    assert differing.keys() == DIFFERENT_NAMES.keys(), differing


LOOKS = """() => ({
    text: document.body.innerText,
    images: [...document.images].map(image => image.naturalWidth),
    shadow: document.querySelector("div").shadowRoot.querySelector("img").naturalWidth,
    content: getComputedStyle(document.querySelector("p"), "::before").content,
})"""


@pytest.mark.parametrize("encoding", ["utf-8", "windows-1252", "shift_jis"])
def test_a_mirror_looks_like_its_original(serve, tab, tmp_path, encoding):
    html = f"<link rel=stylesheet href=/sign.css>{IMAGES}§ ° Zoë 雨{LOADER}"
    site = serve(
        {
            "/": Reply(
                html.encode(encoding, "xmlcharrefreplace"), type=f"text/html; charset={encoding}"
            ),
            "/sign.css": css("p::before{content:'§'}".encode(encoding)),
            **FILES,
        }
    )
    tab.goto(site.url)
    original = tab.evaluate(LOOKS)
    assert all(original["images"])
    crawl(site.url, store=tmp_path / "s.db", archive=True, in_process=True, render_js=False).run()
    export(tmp_path / "s.db", tmp_path / "m", format="mirror")

    missed = []
    tab.on("requestfailed", lambda request: missed.append(request.url))
    site.requests.clear()
    tab.goto((tmp_path / "m" / f"127.0.0.1_{site.port}" / "index.html").as_uri())
    assert tab.evaluate(LOOKS) == original
    assert (missed, set(site.paths) - {"/favicon.ico"}) == ([], set())


BEACON = "document.body.append(Object.assign(new Image(), {src: '/seen.gif'}))"


def test_what_a_mirrors_script_adds_is_not_asked_of_the_live_site(serve, tab, tmp_path):
    site = serve({"/": "<p>Words<script src=/a.js></script>", "/a.js": javascript(BEACON)})
    crawl(site.url, store=tmp_path / "s.db", archive=True, in_process=True, render_js=False).run()
    export(tmp_path / "s.db", tmp_path / "m", format="mirror")
    tab.goto((tmp_path / "m" / f"127.0.0.1_{site.port}" / "index.html").as_uri())
    assert tab.evaluate("document.images[0].src").startswith("file:")
    assert "/seen.gif" not in site.paths
