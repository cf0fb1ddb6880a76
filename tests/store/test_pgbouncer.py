"""A store behind a real PgBouncer."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from sitewalk import UsageError, search
from tests.support.commands import wait_until
from tests.support.filling import fill, held, page
from tests.support.sites import closed_port

PROGRAM = shutil.which("pgbouncer", path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
pytestmark = [
    pytest.mark.xdist_group("stores"),
    pytest.mark.skipif(not PROGRAM, reason="needs PgBouncer"),
]


@contextmanager
def pooled(postgres, mode):
    port = urlsplit(closed_port()).port
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "users").write_text(f'"walker" "{postgres.password}"\n')
        (folder / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = md5\nauth_file = users\npool_mode = {mode}\nlogfile =\n"
        )
        user = "nobody" if os.geteuid() == 0 else None
        with subprocess.Popen(
            [PROGRAM, "ini"], cwd=folder, user=user, stderr=subprocess.DEVNULL
        ) as pool:
            try:
                wait_until(lambda: settings(postgres, port), "PgBouncer to start")
                yield port
            finally:
                pool.kill()


def settings(postgres, port):
    import psycopg

    try:
        with psycopg.connect(
            postgres.url(port=port).partition("?")[0], autocommit=True, application_name="other"
        ) as other:
            return other.execute("SELECT name, setting FROM pg_settings").fetchall()
    except psycopg.OperationalError:
        return None


def test_a_pool_in_transaction_mode_is_read_through_never_written_and_left_unchanged(postgres):
    fill(postgres.url("pooled"), page("/a", text="kettles"))
    with pooled(postgres, "transaction") as port:
        before = settings(postgres, port)
        assert search(postgres.url("pooled", port=port), "kettle").total == 1
        with pytest.raises(UsageError, match="pool in transaction mode"):
            fill(postgres.url(port=port), page("/b"))
        assert settings(postgres, port) == before


def test_a_pool_in_session_mode_takes_a_crawl(postgres):
    with pooled(postgres, "session") as port:
        assert held(fill(postgres.url(port=port), page("/a"))) == ["/a"]
