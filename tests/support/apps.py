"""Sites built on real JavaScript libraries. `.ci/run` installs those beside the interpreter."""

from urllib.parse import parse_qs, urlsplit

from tests.support.browsers import javascript
from tests.support.npm import npm_file
from tests.support.sites import text

ITEMS, A_PAGE = 55, 10


def library(path):
    return javascript(npm_file(path).read_bytes())


def docsify():
    settings = "<script>window.$docsify = {loadSidebar: true, subMaxLevel: 2}</script>"
    return {
        "/": f"<!doctype html><div id=app></div>{settings}<script src=docsify.js></script>",
        "/docsify.js": library("docsify/lib/docsify.min.js"),
        "/_sidebar.md": text("- [Home](/)\n- [Guide](guide.md)\n- [Stores](stores.md)"),
        "/README.md": text("# Welcome\n\n## Start\n\nSee [the options](guide.md#options)."),
        "/guide.md": text("# The guide\n\n## Options\n\nOnly this links to [café](café.md)."),
        "/stores.md": text("# The stores\n\n## SQLite\n\nA file."),
        "/caf%C3%A9.md": text("# The café\n\nDeep."),
    }


def _items(seen):
    """The items of the page that is asked for, and the number of the next page, if any."""
    page = int(parse_qs(urlsplit(seen.path).query).get("page", ["0"])[0])
    numbers = range(ITEMS)[page * A_PAGE :][:A_PAGE]
    markup = "".join(f"<p class=item style='height: 150px'>item {n}</p>" for n in numbers)
    return markup, page + 1 if (page + 1) * A_PAGE < ITEMS else None


def load_more():
    """htmx's "click to load"."""

    def part(seen):
        markup, page = _items(seen)
        button = f"<button class=more hx-get='/part?page={page}' hx-swap=outerHTML>More</button>"
        return markup + (button if page else "")

    return {
        "/": lambda seen: f"<!doctype html><script src=/htmx.js></script><body>{part(seen)}",
        "/part": part,
        "/htmx.js": library("htmx.org/dist/htmx.min.js"),
    }


def infinite_scroll():
    """Metafizzy's Infinite Scroll."""
    start = """<script src=/scroll.js></script><script>new InfiniteScroll('main', {
        path() { return `/?page=${this.loadCount + 1}` }, append: '.item', history: false,
    })</script>"""

    def page(seen):
        markup, _ = _items(seen)
        return f"<!doctype html><main>{markup}</main>{start}" if markup else 404

    return {"/": page, "/scroll.js": library("infinite-scroll/dist/infinite-scroll.pkgd.min.js")}
