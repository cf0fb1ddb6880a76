"""A real PostgreSQL server in a temporary folder, on loopback.

    def test_it(postgres):
        run(site.url, "--store", postgres.url())

`new_store` is the same for a test that is to run on both back ends. conftest.py provides both.
"""

import itertools
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests.support.commands import wait_until


def _programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = debian[-1] if debian else shutil.which("initdb")
    return found and Path(found).resolve().parent


class Server:
    """`durable=False` turns fsync off, which only a crash of the machine could notice."""

    def __init__(self, *, durable=False):
        self.password = "pw" + secrets.token_hex(8)
        self._durable = durable
        self._names = itertools.count(1)
        self._process = None
        self._folder = Path(tempfile.mkdtemp(prefix="sitewalk-postgres-"))
        self._as_user = {"cwd": self._folder}
        secret = self._folder / "password"
        secret.write_text(self.password)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            self._as_user.update(user="nobody", group=65534, extra_groups=[])
            shutil.chown(self._folder, "nobody")
            shutil.chown(secret, "nobody")
        with socket.create_server(("127.0.0.1", 0)) as sock:
            self.port = sock.getsockname()[1]
        flags = "-D data -U walker -A md5 --pwfile password -E UTF8 --locale C --no-sync"
        try:
            command = [_programs() / "initdb", *flags.split()]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._as_user)
            self.start()
        except BaseException:
            self.close()
            raise

    def url(self, crawl=None, *, port=None, database="postgres"):
        """The URL of a crawl that does not exist yet, or of the one named."""
        address = f"127.0.0.1:{port or self.port}/{database}"
        crawl = crawl or f"test{next(self._names)}"
        return f"postgresql://walker:{self.password}@{address}?crawl={crawl}"

    def connect(self):
        import psycopg

        return psycopg.connect(self.url("any").partition("?")[0], autocommit=True)

    def sql(self, statement, *parameters):
        with self.connect() as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def start(self):
        flags = f"-D data -h 127.0.0.1 -p {self.port} -c unix_socket_directories="
        command = [_programs() / "postgres", *flags.split(), *["-F"] * (not self._durable)]
        with open(self._folder / "log", "ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self._as_user)
        wait_until(self._answers, "PostgreSQL to start")

    def stop(self, *, crash=False):
        """After a `crash` the next start recovers from the log."""
        if self._process:
            self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self._process.wait(120)
            self._process = None

    def close(self):
        self.stop(crash=True)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _answers(self):
        import psycopg

        assert self._process.poll() is None, (self._folder / "log").read_text()
        try:
            return self.sql("SELECT 1")
        except psycopg.OperationalError:
            return False


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg", reason='needs psycopg: pip install ".[postgres]"')
    if os.name == "nt" or not _programs():
        pytest.skip("needs a PostgreSQL server's programs: Debian's postgresql")
    with closing(Server()) as server:
        yield server


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def new_store(request, tmp_path_factory):
    """A function that gives the location of a store that does not exist yet."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgres").url
    return lambda: str(tmp_path_factory.mktemp("store") / "crawl.db")


class Relay:
    """Passes connections on to the server. `cut` says how to break the next that sends COMMIT."""

    def __init__(self, port):
        self.cut, self.cuts, self._unanswered = None, 0, None
        self._target, self._sockets = ("127.0.0.1", port), []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        for sock in (self._listener, *self._sockets):
            self._hang_up(sock)
            sock.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                ends = self._listener.accept()[0], socket.create_connection(self._target)
                self._sockets += ends
                for way in (ends, ends[::-1]):
                    way[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pass_on, args=way, daemon=True).start()

    def _pass_on(self, source, sink):
        with suppress(OSError):
            while (data := source.recv(65536)) and sink is not self._unanswered:
                if self.cut and b"COMMIT" in data:
                    cut, self.cut, self.cuts = self.cut, None, self.cuts + 1
                    if cut == "answer lost":
                        self._unanswered = source
                    else:
                        self._hang_up(source)
                        if cut == "commit lost":
                            break
                        return  # and the server never learns that its client has gone
                sink.sendall(data)
        self._hang_up(sink)

    def _hang_up(self, sock):
        with suppress(OSError):
            sock.shutdown(socket.SHUT_RDWR)


def disconnect(postgres, database):
    (pid,) = database.rows("SELECT pg_backend_pid()")[0]
    assert postgres.sql("SELECT pg_terminate_backend(%s, 60000)", pid) == [(True,)]
