"""What macOS and Windows need, as far as Linux can show it."""

import os
import re

from tests.support.commands import ROOT, run
from tests.support.sites import links

# It runs at the start of the producer and of every consumer.
LIKE_WINDOWS = """
import os, signal, sys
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
    done = run(site.url, "--handler", tmp_path / "h.py", "-f", "urls", env=env)
    assert done.stdout.split() == [site.url, site("/a")]


def test_no_process_is_forked_and_no_multiprocessing_queue_is_used():
    banned = re.compile(r"os\.fork|get_context\((?!\"spawn\")|multiprocessing.*\b\w*Queue\b")
    sources = list((ROOT / "sitewalk").rglob("*.py"))
    assert sources
    assert [path.name for path in sources if banned.search(path.read_text(encoding="utf-8"))] == []
