"""A small shop on loopback, for the other examples to crawl.

python examples/shop.py           serves it at http://localhost:8000 until Ctrl-C
python examples/shop.py --later   serves it as it is a week later: a new price, a stray noindex
                                  and mended redirects
python examples/shop.py --crawl   serves it on a free port, crawls it and stops
"""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

NAMES = ("Kettle", "Lamp", "Blanket", "Stool", "Mirror", "Teapot", "Basket")
PRODUCTS = [{"id": n, "name": name, "price": 10 + 5 * n} for n, name in enumerate(NAMES, 1)]
PER_PAGE = 3


def listing(number: int) -> str:
    shown = PRODUCTS[(number - 1) * PER_PAGE : number * PER_PAGE]
    rows = "".join(f'<li class="product"><a href="/p/{p["id"]}">{p["name"]}</a>' for p in shown)
    if number * PER_PAGE >= len(PRODUCTS):
        return f"<ul>{rows}</ul>"
    return f'<ul>{rows}</ul><a class="next" href="/products?page={number + 1}">Next</a>'


LOGIN_FORM = """<form method="post"><input type="hidden" name="token" value="t0k3n">
<input name="user"> <input type="password" name="password"> <button>Log in</button></form>"""

PAGES = {
    "/": ("The Corner Shop", '<a href="/products?page=1">Products</a> <a href="/sale">Sale</a>'),
    "/about": ("About us", '<p>Open since Tuesday. <a href="/admin">Staff only</a>'),
    "/login": ("Log in", LOGIN_FORM),
    **{f"/products?page={n}": (f"Products, page {n}", listing(n)) for n in (1, 2, 3)},
    **{
        f"/p/{p['id']}": (
            str(p["name"]),
            f'<p>Made to last. <b class="price">{p["price"]}</b> euros',
        )
        for p in PRODUCTS
    },
}
PAGES_LATER = {**PAGES, "/p/1": ("Kettle", '<p>Made to last. <b class="price">19</b> euros')}
ACCOUNT = {
    "/account": (
        "Your orders",
        '<li class="order"><a href="/account/1">Kettle</a>'
        '<li class="order"><a href="/account/2">Lamp</a></li><a href="/logout">Log out</a>',
    ),
    "/account/1": ("Order 1", '<p class="state">Delivered'),
    "/account/2": ("Order 2", '<p class="state">On its way'),
}
OLD_URLS = {
    "/catalog.php": (301, "/products?page=1"),
    "/kettle.php": (301, "/"),
    "/lamp.php": (302, "/p/2"),
}
OLD_URLS_LATER = {**OLD_URLS, "/kettle.php": (301, "/p/1"), "/lamp.php": (301, "/p/2")}


class Shop(BaseHTTPRequestHandler):
    later = False

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        pages, old_urls = (PAGES_LATER, OLD_URLS_LATER) if self.later else (PAGES, OLD_URLS)
        if url.path == "/robots.txt":
            self.answer(200, "User-agent: *\nDisallow: /admin\n", "text/plain")
        elif url.path == "/api/products":
            query = dict(parse_qsl(url.query))
            found = PRODUCTS[int(query.get("offset", 0)) :][: int(query.get("limit", PER_PAGE))]
            self.answer(
                200, json.dumps({"total": len(PRODUCTS), "results": found}), "application/json"
            )
        elif self.path in ACCOUNT and "user=ada" in self.headers.get("Cookie", ""):
            self.page(200, *ACCOUNT[self.path])
        elif self.path in ACCOUNT:
            self.answer(302, "", "text/plain", ("Location", "/login"))
        elif self.path == "/logout":
            self.answer(302, "", "text/plain", ("Location", "/"), ("Set-Cookie", "user="))
        elif self.path in old_urls:
            status, target = old_urls[self.path]
            self.answer(status, "", "text/plain", ("Location", target))
        elif self.path in pages:
            self.page(200, *pages[self.path])
        else:
            self.page(404, "Not found", "")

    def do_POST(self) -> None:
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if form == {"user": "ada", "password": "teapot", "token": "t0k3n"}:
            self.answer(303, "", "text/plain", ("Location", "/account"), ("Set-Cookie", "user=ada"))
        else:
            self.page(401, "Wrong password", "")

    def page(self, status: int, title: str, main: str) -> None:
        nav = '<nav><a href="/">Home</a> <a href="/about">About</a></nav>'
        head = f"<!doctype html>\n<title>{title}</title>"
        if self.later and self.path == "/about":
            head += '<meta name="robots" content="noindex">'
        html = f"{head}\n{nav}\n<main><h1>{title}</h1>\n{main}</main>"
        self.answer(status, html, "text/html; charset=utf-8")

    def answer(self, status: int, body: str, kind: str, *headers: tuple[str, str]) -> None:
        self.send_response(status)
        for header in (("Content-Type", kind), ("Content-Length", str(len(body))), *headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def start(port: int = 0) -> ThreadingHTTPServer:
    server = ThreadingHTTPServer(("127.0.0.1", port), Shop)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


if __name__ == "__main__":
    if "--crawl" in sys.argv:
        url = f"http://localhost:{start().server_port}"
        print(f"$ python crawler.py -l {url}", file=sys.stderr)
        crawler = Path(__file__).resolve().parent.parent / "crawler.py"
        sys.exit(subprocess.call([sys.executable, crawler, "-l", url]))
    Shop.later = "--later" in sys.argv
    print(f"Serving the shop at http://localhost:{start(8000).server_port}", flush=True)
    with suppress(KeyboardInterrupt):
        threading.Event().wait()
