"""HTTP and SOCKS proxies that record where they were sent. Every name leads to 127.0.0.1."""

import selectors
import socket
import socketserver
import threading
from base64 import b64encode
from contextlib import suppress
from urllib.parse import quote, urlsplit


class Proxy:
    """`scheme` is http, https (give `tls`), socks4, socks4a, socks5 or socks5h."""

    def __init__(self, scheme="http", login=None, tls=None):
        self.targets = []
        """The (host, port) of each connection that it made."""
        self._scheme, self._login, self._tls = scheme, login, tls
        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), self._serve)
        self._server.daemon_threads, self._server.block_on_close = True, False
        self.port = self._server.server_address[1]
        self.url = self.url_with(login)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def url_with(self, login):
        userinfo = ":".join(quote(part, safe="") for part in login) + "@" if login else ""
        return f"{self._scheme}://{userinfo}127.0.0.1:{self.port}"

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _serve(self, client, *_):
        greet = {"http": self._http, "socks4": self._socks4, "socks5": self._socks5}[
            self._scheme.removesuffix("s").rstrip("ah")
        ]
        with suppress(OSError, EOFError):
            client = self._tls.wrap_socket(client, server_side=True) if self._tls else client
            with client:
                if upstream := greet(client):
                    with upstream:
                        _relay(client, upstream)

    def _connect(self, host, port):
        self.targets.append((host, port))
        return socket.create_connection(("127.0.0.1", port))

    def _http(self, client):
        first, *lines = _until(client, b"\r\n\r\n").decode("latin-1").split("\r\n")
        method, target, version = first.split(" ")
        given = [line.split()[-1] for line in lines if line.lower().startswith("proxy-auth")]
        if self._login and given != [b64encode(":".join(self._login).encode()).decode()]:
            client.sendall(
                b"HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm=x"
                b"\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
            )
            return None
        where = urlsplit(f"//{target}" if method == "CONNECT" else target)
        upstream = self._connect(where.hostname, where.port)
        if method == "CONNECT":
            client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
        else:
            kept = [line for line in lines if not line.lower().startswith("proxy-")]
            head = [f"{method} /{target.split('/', 3)[3]} {version}", *kept, "", ""]
            upstream.sendall("\r\n".join(head).encode("latin-1"))
        return upstream

    def _socks4(self, client):
        head = _exactly(client, 8)
        _until(client, b"\0")  # the user's name
        named = head[4:7] == b"\0\0\0"
        host = _until(client, b"\0").decode() if named else socket.inet_ntoa(head[4:])
        upstream = self._connect(host, int.from_bytes(head[2:4]))
        client.sendall(b"\0\x5a" + bytes(6))
        return upstream

    def _socks5(self, client):
        _exactly(client, 1)
        _counted(client)
        client.sendall(b"\5\2" if self._login else b"\5\0")
        if self._login:
            _exactly(client, 1)
            right = (_counted(client).decode(), _counted(client).decode()) == self._login
            client.sendall(b"\1\0" if right else b"\1\1")
            if not right:
                return None
        named = _exactly(client, 4)[3] == 3
        host = _counted(client).decode() if named else socket.inet_ntoa(_exactly(client, 4))
        upstream = self._connect(host, int.from_bytes(_exactly(client, 2)))
        client.sendall(b"\5\0\0\1" + bytes(6))
        return upstream


def _exactly(sock, size):
    data = b""
    while len(data) < size:
        if not (more := sock.recv(size - len(data))):
            raise EOFError
        data += more
    return data


def _counted(sock):
    return _exactly(sock, _exactly(sock, 1)[0])


def _until(sock, end):
    data = b""
    while not data.endswith(end):
        data += _exactly(sock, 1)
    return data.removesuffix(end)


def _relay(one, other):
    """On one thread, since a TLS socket cannot be shared by two."""
    with selectors.DefaultSelector() as selector:
        selector.register(one, selectors.EVENT_READ, other)
        selector.register(other, selectors.EVENT_READ, one)
        while True:
            for key, _ in selector.select():
                if not (data := key.fileobj.recv(65536)):
                    return
                key.data.sendall(data)
