"""An unfinished crawl with an archive, a cache, a trap and downloads.

Run as a module, it is saved in today's store format.
"""

import sys
import tempfile
from contextlib import closing, contextmanager

from sitewalk import crawl
from sitewalk.features.traps import families
from sitewalk.store.schema import FORMAT
from tests.promises.stored_crawls import FOLDER, dump
from tests.support.postgres import Server
from tests.support.sites import Reply, Site, links, redirect, text

LIBRARY = "http://library.test"
STORY = " ".join(f"Word{number}" for number in range(200))


def _tagged(body, type="text/html; charset=utf-8"):
    """An answer that is a 304 for whoever has it already."""

    def answer(seen):
        if seen.headers["If-None-Match"] == '"1"':
            return Reply(status=304, headers={"ETag": '"1"'})
        return Reply(body, headers={"ETag": '"1"'}, type=type)

    return answer


def _calendar(seen):
    day = int(seen.path.rpartition("=")[2])
    return f'<title>Events</title><p>Nothing is on.</p><a href="/events?day={day + 1}">Next</a>'


_PAGES = {
    "/robots.txt": text("User-agent: *\nDisallow: /private"),
    "/": _tagged(
        "<link rel=stylesheet href=/style.css>"
        + links("/old", "/gone", "/rules.zip", "/events?day=1", title="Library")
    ),
    "/style.css": _tagged("body { background: url(/paper.png) }", "text/css"),
    "/paper.png": _tagged(b"\x89PNG", "image/png"),
    "/old": redirect("/story", 301),
    "/story": _tagged(f"<title>Story</title><main>{STORY}</main>"),
    "/rules.zip": _tagged(b"PK rules", "application/zip"),
    "/events": _calendar,
    "/later": f"<title>Retold</title><main>{STORY}</main>"
    + links("/rules.zip", "/map.zip", "/events?day=900"),
    "/map.zip": Reply(b"PK map", type="application/zip"),
}


@contextmanager
def library(changed=None):
    """Behind a proxy, so that its URLs are the same on every run. Gives it, and crawl options."""
    pages = {LIBRARY + path: answer for path, answer in (_PAGES | (changed or {})).items()}
    with closing(Site(pages)) as proxy:
        yield proxy, {"proxy": proxy.origin, "resolve": {"library.test": "127.0.0.1"}, "workers": 1}


def _crawl_into(store):
    """The whole site, and then /later as a seed that --max-pages leaves queued."""
    with library() as (_, options), tempfile.TemporaryDirectory() as files:
        saving = {"archive": True, "download": "re:zip$", "files": files}
        crawl(LIBRARY, store=store, per_host=1, **saving, **options).run()
        crawl(f"{LIBRARY}/later", store=store, resume=True, max_pages=1, **options).run()


if __name__ == "__main__":
    file = FOLDER / f"archive-{FORMAT}.db"
    if file.exists():
        sys.exit(f"{file} exists, and a released store is never rewritten")
    families.SMALL_SITE = 57  # so that the calendar is cut where it is in the earlier archives
    _crawl_into(file)
    with library() as (_, options):
        crawl(LIBRARY, cache=FOLDER / f"cache-{FORMAT}.db", exclude="/events", **options).run()
    with closing(Server()) as server:
        _crawl_into(server.url(f"archive{FORMAT}"))
        dump(server, f"archive{FORMAT}", file.with_suffix(".sql"))
