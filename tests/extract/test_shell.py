"""Which pages count as the empty shell of a single-page app."""

import pytest

from sitewalk import crawl, open_store
from sitewalk.answers import Answer, classify
from sitewalk.extract.document import Document
from sitewalk.extract.shell import looks_like_shell
from sitewalk.headers import Headers
from tests.support.commands import run
from tests.support.sites import links

SCRIPT = '<script src="/app.js"></script>'
SHELL = f'<div id="root"></div>{SCRIPT}'
PLAIN = {"render_js": False, "workers": 1}
MENU = '<nav><a href="/">Home</a> <a href="/about">About</a></nav>'
ARTICLE = "<p>" + "Many words that make up a real article. " * 60


@pytest.mark.parametrize(
    "html",
    [
        f'<div id="root"></div>{SCRIPT}',
        '<head><script type="module" src="/main.js"></script></head><div class="x">Loading…</div>',
        f"<h1>Kettle</h1><div id=details></div>{SCRIPT}",
        f'<div id="root"></div><script>if (old) location.href = "/old"</script>{SCRIPT}',
        f"<head><script>{'var a = 1 < 2; ' * 500}</script></head><div id=app></div>",
        f"<p>Wird geladen...</p>{SCRIPT}",
        f"<div id=page><img src=/spinner.gif></div>{SCRIPT}",
        f"<p>Turn on JavaScript to use this application.</p><div id=page></div>{SCRIPT}",
        f"<h1>Shop</h1><div id=app></div><footer><p>{'Small print. ' * 20}</footer>{SCRIPT}",
        f"{MENU}<main></main>{SCRIPT}",
        f"{MENU}<div role=main><p>Loading…</div><footer>{'Small print. ' * 20}</footer>{SCRIPT}",
        f"{MENU * 200}<main class=page>\n<div class=grid></div>\n</main>{SCRIPT}",
        f"<app-root>Loading…</app-root>{MENU}{SCRIPT}",
        f'<body><noscript>{ARTICLE}<a href="/help">Turn on JavaScript</a></noscript>{SCRIPT}',
        f"<body><script>{'var a = 1; ' * 500}</script><style>{'p { top: 0 } ' * 500}</style>",
    ],
)
def test_a_shell_is_recognised(html):
    assert looks_like_shell(Document("http://site.test/", html))


@pytest.mark.parametrize(
    "html",
    [
        "",
        '<div id="root"></div>',
        '<script type="application/ld+json">{}</script><p>Short',
        MENU + SCRIPT,
        f"{MENU}<main><h1>Thanks</h1></main>{SCRIPT}",
        f"{MENU}<main><img src=/sunset.jpg></main>{SCRIPT}",
        f"{MENU}<main><svg><circle r=5 /></svg></main>{SCRIPT}",
        f"{MENU}<main><canvas></canvas></main>{SCRIPT}",
        f"{MENU}<main></main>{ARTICLE}{SCRIPT}",
        f"{MENU}<main></main><table>{'<tr><td>A row of figures' * 200}</table>{SCRIPT}",
        f"<p>Thank you.{SCRIPT}",
        f"<img src=/poster.jpg>{SCRIPT}",
        f"<h1>Sunset</h1><div id=photo><img src=/sunset.jpg></div>{SCRIPT}",
        f"<h1>Thanks</h1><p>Your order will be with you on Monday.</p><div id=ad></div>{SCRIPT}",
        f"<h1>The end of part one</h1><p>To be continued...</p>{SCRIPT}",
        f"<h1>Downloading files</h1>{SCRIPT}",
        f"<div id=app><form><input name=user><button>Log in</button></form></div>{SCRIPT}",
        f"<h1>Contact</h1><p>{'We are open all week. ' * 9}</p><div id=app></div>{SCRIPT}",
        f"<h1>Snake</h1><canvas></canvas><div id=score></div>{SCRIPT}",
        f"<p>Redirecting…<script>location.replace('/new')</script>{SCRIPT}",
        f"<meta http-equiv=refresh content='0; url=/new'>{SCRIPT}",
        f'<div id="root">{MENU}</div>{SCRIPT}',
        f'<div id="app"></div>{ARTICLE}{SCRIPT}',
        f"{SCRIPT}<frameset><frame src=/a></frameset>",
    ],
)
def test_a_page_with_content_or_without_scripts_is_not(html):
    assert not looks_like_shell(Document("http://site.test/", html))


def test_what_is_not_html_is_not():
    plain = Headers({"Content-Type": "text/plain"})
    assert not looks_like_shell(Document("http://site.test/", SCRIPT, headers=plain))


def site_with_shells(serve, shells, plain):
    pages = {f"/app/{n}": SHELL for n in range(shells)} | {f"/{n}": "Text" for n in range(plain)}
    return serve({"/": links(*pages), **pages})


def test_an_unrendered_shell_is_a_gap_and_no_content(serve, new_store):
    site, store = site_with_shells(serve, 2, 9), new_store()
    assert crawl(site.url, store=store, **PLAIN).run().problem is None
    with open_store(store) as crawled:
        page = crawled.page(site("/app/1"))
        assert (classify(page), page.ok, page.duplicate_of) == (Answer.SHELL, False, None)
        assert [(gap.code, gap.count) for gap in crawled.coverage.gaps] == [("shells", 2)]
        assert not crawled.coverage.saw(page.url)


@pytest.mark.parametrize(("plain", "seeds"), [(7, ["/"]), (20, ["/", "/app/0"])])
def test_a_seed_or_a_fifth_of_the_pages_make_a_crawl_incomplete(serve, plain, seeds):
    site = site_with_shells(serve, 2, plain)
    log = run(*map(site, seeds), "--no-render-js", "-w", 1, code=3).stderr
    assert "and 1 more: empty without JavaScript: try --render-js" in log
