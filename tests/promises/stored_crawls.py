"""A small unfinished crawl. Run as a module, it is saved in today's store format."""

import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

from sitewalk import Request, crawl
from sitewalk.store.schema import FORMAT
from tests.support.postgres import Server, _programs
from tests.support.sites import Reply, Site, links, redirect, text

FOLDER = Path(__file__).parent
SHOP = "http://shop.test"
_PAGES = {
    "/robots.txt": text("User-agent: *\nDisallow: /private"),
    "/sitemap.xml": text(f"{SHOP}/kettle"),
    "/": Reply(
        links("/old", "/broken", "/gone", "/private", "/skip", "/later", title="Shop"),
        headers={"Set-Cookie": "visitor=1"},
    ),
    "/old": redirect("/kettle", 301),
    "/kettle": "<title>Kettle</title><h1>Kettle</h1><p>Copper kettles. 東京都の天気",
    "/broken": 500,
    "/later": "<title>Teapot</title><p>A copper teapot.",
    "/order": "<title>Thanks</title>",
}


@contextmanager
def shop(changed=None):
    """Behind a proxy, so that its URLs are the same on every run. Gives it, and crawl options."""
    proxy = Site({SHOP + path: answer for path, answer in _PAGES.items()} | (changed or {}))

    def handler(ctx):
        ctx.push_data({"title": ctx.title, "label": ctx.label, **ctx.user_data})
        ctx.enqueue_links()
        if ctx.depth == 0:
            ctx.set_value("logo", b"\x89PNG")
            ctx.enqueue(Request.form("/order", {"n": 2}, label="order", user_data={"id": 7}))

    try:
        yield proxy, {"proxy": proxy.origin, "handler": handler}
    finally:
        proxy.close()


def _crawl_into(store):
    with shop() as (_, options):
        limits = {"max_pages": 4, "per_host": 1, "max_retries": 0, "exclude": "/skip"}
        more = {"sitemaps": True, "bodies": "html", "resolve": {"shop.test": "127.0.0.1"}}
        walk = crawl(SHOP, store=store, **options, **limits, **more)
        walk.state["note"] = "kept"
        walk.run()


def dump(server, name, path):
    """Save one crawl of a PostgreSQL server as SQL."""
    flags = ["--inserts", "--no-owner", "--no-privileges", f"--schema=sitewalk_{name}"]
    command = [_programs() / "pg_dump", *flags, server.url(name).partition("?")[0]]
    sql = subprocess.check_output(command, text=True)
    # Without psql's own commands, any client can load it.
    lines = [line for line in sql.splitlines() if line and not line.startswith(("\\", "--"))]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    file = FOLDER / f"format-{FORMAT}.db"
    if file.exists():
        sys.exit(f"{file} exists, and a released store is never rewritten")
    _crawl_into(file)
    with closing(Server()) as server:
        _crawl_into(server.url(f"format{FORMAT}"))
        dump(server, f"format{FORMAT}", file.with_suffix(".sql"))
