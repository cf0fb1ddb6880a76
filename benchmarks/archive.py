"""What an archive costs on Debian's Python documentation, and the memory of a 1 GiB download.

python benchmarks/archive.py
"""

import resource
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

DOCS = Path("/usr/share/doc/python3.11/html")
CRAWLER = Path(__file__).resolve().parents[1] / "crawler.py"


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


def serve(folder):
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder))
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def measure(name, written, *args):
    """Memory is the peak of the summed RSS of all its processes, sampled every 50 ms."""
    before, started, peak = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic(), 0
    command = [sys.executable, CRAWLER, *map(str, args), "-s"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                family = [parent, *parent.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{name}: exit {process.returncode}")
    after, wall = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic() - started
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    size = sum(path.stat().st_size for path in [written, *written.rglob("*")] if path.is_file())
    print(
        f"| {name} | {wall:.1f} | {cpu:.1f} | {peak / 2**20:.0f} | {size / 1e6:.1f} |", flush=True
    )


def main():
    print("| Run | Seconds | CPU seconds | Memory, MiB | Written, MB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        docs = [serve(DOCS) + "/index.html", "--scope", "origin"]
        plain, archive, urls = work / "plain.db", work / "archive.db", work / "urls.txt"
        measure("--store", plain, *docs, "--store", plain)
        measure("--store --archive", archive, *docs, "--store", archive, "--archive")
        measure("URLs, live", urls, *docs, "-o", urls)
        measure("URLs, --offline", urls, *docs, "-o", urls, "--cache", archive, "--offline")
        for format, path in (("mirror", work / "mirror"), ("warc", work / "site.warc.gz")):
            measure(f"export -f {format}", path, "export", archive, "-f", format, "-o", path)
        with (work / "big.bin").open("wb") as file:
            file.truncate(2**30)
        big, files = serve(work) + "/big.bin", work / "files"
        for transport in ("requests", "curl"):
            flags = ["--download", ".bin", "--files", files, "--transport", transport]
            measure(f"1 GiB download, {transport}", files, big, "--scope", "origin", *flags)


if __name__ == "__main__":
    main()
