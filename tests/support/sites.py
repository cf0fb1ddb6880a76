"""A tiny site, a line a page, served over real HTTP on loopback. It records what it was asked."""

import json
import mimetypes
import socket
import socketserver
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler
from itertools import pairwise
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit


@dataclass
class Reply:
    body: str | bytes = ""
    status: int = 200
    headers: dict | list = field(default_factory=dict)
    type: str | None = "text/html; charset=utf-8"
    delay: float = 0


@dataclass
class Raw:
    """Bytes for the wire, as they are, or an iterable of them. Then the connection is closed."""

    data: object


@dataclass
class Seen:
    method: str
    path: str
    headers: Message
    body: bytes
    start: float
    client: str = ""
    end: float | None = None
    """Just before the answer was sent."""


def links(*hrefs, title=None):
    head = f"<title>{title}</title>" if title else ""
    return head + "".join(f'<a href="{href}">{href}</a>' for href in hrefs)


def redirect(to, status=302, **headers):
    more = {name.replace("_", "-"): value for name, value in headers.items()}
    return Reply(status=status, headers={"Location": to, **more})


def text(body):
    return Reply(body, type="text/plain")


def folder(root):
    """Pages from the files under a folder."""

    def page(seen):
        path = Path(root, unquote(seen.path.partition("?")[0]).lstrip("/"))
        path = path / "index.html" if path.is_dir() else path
        if ".." in path.parts or not path.is_file():
            return 404
        kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
        return Reply(path.read_bytes(), type=kind)

    return {"*": page}


def closed_port():
    """A loopback URL at which nothing listens."""
    with socket.create_server(("127.0.0.1", 0)) as sock:
        return f"http://127.0.0.1:{sock.getsockname()[1]}/"


_USED_PORTS = set()
"""A server that outlives one test remembers robots.txt by origin, so no two sites share one."""


class Site:
    """`pages` maps a path, with or without its query, or `*`, to an answer.

    An answer is HTML, a status, a Reply, a Raw, a function from a Seen to an answer, or a list of
    answers that are given in turn, the last for ever. `pages` may be changed at any time.
    """

    def __init__(self, pages=None, host="127.0.0.1", tls=None, port=0):
        self.pages = {} if pages is None else pages
        self.requests = []
        self.connections = 0
        self.most_at_once = 0
        self.closing = threading.Event()
        self._at_once = 0
        self._turns = {}
        self._lock = threading.Lock()
        self._server = _Server(host, port, self, tls)
        while not port and self._server.server_address[1] in _USED_PORTS:
            self._server.server_close()
            self._server = _Server(host, port, self, tls)
        _USED_PORTS.add(self._server.server_address[1])
        self.port = self._server.server_address[1]
        self.origin = f"http{'s' * bool(tls)}://{f'[{host}]' if ':' in host else host}:{self.port}"
        self.url = self.origin + "/"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def __call__(self, path):
        return self.origin + path

    @property
    def paths(self):
        """What was requested, in order, less robots.txt."""
        return [seen.path for seen in self.requests if seen.path != "/robots.txt"]

    def hits(self, path):
        return [seen for seen in self.requests if seen.path == path]

    def gaps(self):
        """From the end of each answer to the start of the next request."""
        return [after.start - before.end for before, after in pairwise(self.requests)]

    def by_path(self, pages):
        """Crawled pages of this site, by path. No path may come twice."""
        pages = list(pages)
        found = {page.url.removeprefix(self.origin): page for page in pages}
        assert len(found) == len(pages), sorted(page.url for page in pages)
        return found

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
        for sock in list(self._server.open_sockets):
            with suppress(OSError):
                socket.socket.shutdown(sock, socket.SHUT_RDWR)

    def answer(self, seen):
        with self._lock:
            self.requests.append(seen)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            answer = self._choose(seen)
            if isinstance(answer, Reply) and answer.delay:
                self.closing.wait(answer.delay)
            return answer
        finally:
            with self._lock:
                self._at_once -= 1
                seen.end = time.monotonic()

    def _choose(self, seen):
        wild = None if seen.path == "/robots.txt" else "*"
        key = next(
            (k for k in (seen.path, seen.path.partition("?")[0], wild) if k in self.pages), None
        )
        answer = self.pages.get(key, 404)
        if isinstance(answer, list):
            with self._lock:
                turn = self._turns[seen.path] = self._turns.get(seen.path, -1) + 1
            answer = answer[min(turn, len(answer) - 1)]
        if callable(answer):
            answer = answer(seen)
        if isinstance(answer, int):
            return Reply(f"status {answer}", answer)
        return Reply(answer) if isinstance(answer, str | bytes) else answer


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    block_on_close = False
    allow_reuse_address = True
    request_queue_size = 512

    def __init__(self, host, port, site, tls):
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.site, self.tls, self.open_sockets = site, tls, set()
        super().__init__((host, port), _Handler)

    def finish_request(self, request, address):
        self.site.connections += 1
        with suppress(OSError):  # crawlers hang up
            sock = self.tls.wrap_socket(request, server_side=True) if self.tls else request
            self.open_sockets.add(sock)
            try:
                super().finish_request(sock, address)
            finally:
                self.open_sockets.discard(sock)
                sock.close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        target = self.requestline.split(" ")[1]
        answer = self.server.site.answer(
            Seen(self.command, target, self.headers, body, time.monotonic(), self.client_address[0])
        )
        if isinstance(answer, Raw):
            self.close_connection = True
            for chunk in [answer.data] if isinstance(answer.data, bytes) else answer.data:
                self.wfile.write(chunk)
            return
        content = answer.body.encode() if isinstance(answer.body, str) else answer.body
        pairs = list(answer.headers.items() if isinstance(answer.headers, dict) else answer.headers)
        pairs += [("Content-Type", answer.type)] * bool(answer.type) + [
            ("Content-Length", len(content))
        ]
        head = (
            f"HTTP/1.1 {answer.status} X\r\n" + "".join(f"{k}: {v}\r\n" for k, v in pairs) + "\r\n"
        )
        bodiless = self.command == "HEAD" or answer.status in (204, 304)
        self.wfile.write(head.encode("latin-1") + (b"" if bodiless else content))

    do_HEAD = do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, *args):
        pass


def api(count, shape=lambda items, total: {"results": items}, size=None):
    """An API of the numbers below `count`. `size` overrules the limit that is asked for."""

    def answer(seen):
        query = {name: each[0] for name, each in parse_qs(urlsplit(seen.path).query).items()}
        asked = json.loads(seen.body) if seen.body else query
        offset = int(asked["offset"])
        items = list(range(count))[offset : offset + (size or int(asked["limit"]))]
        return Reply(json.dumps(shape(items, count)), type="application/json")

    return answer


QUERY = "?offset={offset}&limit={limit}"
