"""The other crawlers: installing them apart from ours, and the commands that run them."""

from __future__ import annotations

import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
CRAWLERS = HERE / "crawlers"
NAMES = {
    "crawlee-js": "Crawlee for JS 3.18, storage on disk",
    "crawlee-js-memory": "Crawlee for JS 3.18, storage in memory",
    "crawlee-python": "Crawlee for Python 1.11, storage in memory",
    "scrapy": "Scrapy 2.19, queue in memory",
    "scrapling": "Scrapling 0.5, queue in memory",
    "spider-rs": "spider-rs 0.0.157",
    "wget": "wget",
    "wget2": "wget2",
}
LINKS_ONLY = ("wget", "wget2", "spider-rs")
"""These follow links and scrape nothing."""
_PACKAGES = {
    **dict.fromkeys(("crawlee-js", "crawlee-js-memory"), ("@crawlee/cheerio", "3.18")),
    "spider-rs": ("@spider-rs/spider-rs", "0.0.157"),
}
_PYTHON = HERE / ".peers/python"
_NODE = HERE / ".peers/node"
_REQUIREMENTS = {
    "scrapy": "scrapy==2.19.*",
    "crawlee-python": "crawlee[parsel]==1.11.*",
    "scrapling": "scrapling[fetchers]==0.5.*",
}


def install(peer: str) -> None:
    """Do nothing if it is there already."""
    if peer in ("wget", "wget2"):
        _need(peer)
    elif peer in _PACKAGES:
        package, version = _PACKAGES[peer]
        if not (_NODE / "node_modules" / package).exists():
            options = ["--prefix", str(_NODE), "--no-audit", "--no-fund"]
            _run(_need("npm"), "install", *options, f"{package}@{version}")
    elif not any(_PYTHON.glob(f"lib/*/site-packages/{peer.removesuffix('-python')}")):
        _run(sys.executable, "-m", "venv", str(_PYTHON))
        _run(str(_PYTHON / "bin/pip"), "install", "--quiet", _REQUIREMENTS[peer])


def command(peer: str, url: str, job: str = "shop") -> list[str]:
    """`job` is `shop`, which writes items.json, or for Scrapy also `links` or `default-links`."""
    python = str(_PYTHON / "bin/python")
    node = "env", f"NODE_PATH={_NODE / 'node_modules'}", "node"
    return {
        "crawlee-js": [*node, str(CRAWLERS / "with_crawlee.cjs"), url, "disk"],
        "crawlee-js-memory": [*node, str(CRAWLERS / "with_crawlee.cjs"), url, "memory"],
        "crawlee-python": [python, str(CRAWLERS / "with_crawlee.py"), url],
        "scrapy": [python, str(CRAWLERS / "with_scrapy.py"), url, job],
        "scrapling": [python, str(CRAWLERS / "with_scrapling.py"), url],
        "spider-rs": [*node, str(CRAWLERS / "with_spider.cjs"), url],
        "wget": [
            *("wget", "--quiet", "--recursive", "--level=inf", "--follow-tags=a"),
            *("--delete-after", "--no-directories", url),
        ],
        "wget2": [
            *("wget2", "--quiet", "--recursive", "--level=inf", "--follow-tags=a/href"),
            *("--ignore-tags=img/src,link/href,script/src", "--delete-after", url),
        ],
    }[peer]


def _need(program: str) -> str:
    return shutil.which(program) or sys.exit(f"install {program}, or leave its peer out of --peers")


def _run(*command: str) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr)
