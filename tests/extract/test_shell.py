"""Which pages count as the empty shell of a single-page app."""

import pytest

from sitewalk.extract.document import Document
from sitewalk.extract.shell import looks_like_shell
from sitewalk.headers import Headers
from tests.support.commands import run

SCRIPT = '<script src="/app.js"></script>'
MENU = '<nav><a href="/">Home</a> <a href="/about">About</a></nav>'
ARTICLE = "<p>" + "Many words that make up a real article. " * 60


@pytest.mark.parametrize(
    "html",
    [
        f'<div id="root"></div>{SCRIPT}',
        '<head><script type="module" src="/main.js"></script></head><div class="x">Loading…</div>',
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


def test_only_a_seed_that_is_a_shell_gets_the_hint(serve):
    shell = f'<div id="root"></div>{SCRIPT}'
    site = serve({"/": MENU + SCRIPT, "/about": shell, "/app": shell})
    log = run(site.url, site("/app"), "-w", 1).stderr
    (hint,) = (line for line in log.splitlines() if "--render-js" in line)
    assert hint.endswith(f"{site('/app')} looks empty without JavaScript: try --render-js")
