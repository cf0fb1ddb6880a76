"""What macOS and Windows need, as far as Linux can show it."""

import os
import re
import subprocess
import sys

from tests.support.commands import ROOT, run
from tests.support.sites import links

# It runs at the start of the producer and of every consumer. The two libraries choose their
# Unix code by `sys.platform`, and have other code for Windows, so they are imported first.
LIKE_WINDOWS = """
import os, signal, sys
import platformdirs, psutil
for name in ("fcntl", "grp", "pwd", "resource", "termios"):
    sys.modules[name] = None
for name in ("fork", "getuid", "geteuid", "killpg", "sched_getaffinity", "setsid"):
    delattr(os, name)
for name in ("setitimer", "SIGALRM"):
    delattr(signal, name)
"""


def test_the_main_path_needs_nothing_that_only_unix_has(serve, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(LIKE_WINDOWS)
    (tmp_path / "h.py").write_text(
        "import os\n"
        "def handler(ctx):\n"
        "    assert not hasattr(os, 'fork')\n"
        "    ctx.enqueue_links()\n"
    )
    site, env = serve({"/": links("/a"), "/a": ""}), {**os.environ, "PYTHONPATH": str(tmp_path)}
    done = run(site.url, "--handler", tmp_path / "h.py", "--min-items", 0, "-f", "urls", env=env)
    assert done.stdout.split() == [site.url, site("/a")]


def test_no_process_is_forked_and_no_multiprocessing_queue_is_used():
    banned = re.compile(r"os\.fork|get_context\((?!\"spawn\")|multiprocessing.*\b\w*Queue\b")
    sources = list((ROOT / "sitewalk").rglob("*.py"))
    assert sources
    assert [path.name for path in sources if banned.search(path.read_text(encoding="utf-8"))] == []


def test_a_consumer_starts_with_no_help_from_its_producer(serve):
    """On Windows, the thread that gave it would print a traceback if the consumer was killed."""
    script = (
        "import sys, sitewalk\n"
        "print(sitewalk.crawl(sys.argv[1]).run().pages)\n"
        "helper = sys.modules.get('multiprocessing.resource_sharer')\n"
        "print(helper and helper._resource_sharer._thread)"
    )
    command = [sys.executable, "-c", script, serve({"/": "a"}).url]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert (done.stdout.split(), done.stderr) == (["1", "None"], "")
