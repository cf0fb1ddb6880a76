"""Sites that go down or limit their rate, served by nginx, and crawled at default settings.

    scripts/isolated python -m benchmarks.struggling [--rows ...] [--down 120] [--checkout DIR]

The rows run side by side, since they mostly wait. The figures come from nginx's log.
`--checkout` names another copy of sitewalk to measure.
"""

import argparse
import resource
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

PAGES, FEW_PAGES, RATE_SECONDS = 3000, 400, 60
CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log error.log crit;
events {{}}
http {{
  client_body_temp_path .; proxy_temp_path .;
  fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  log_format brief '$msec $status $uri';
  default_type text/html; reset_timedout_connection on; keepalive_requests 100000;
  limit_req_zone $server_port zone=ten:1m rate=10r/s;
  limit_req_zone $server_port zone=twenty:1m rate=20r/s;
  limit_req_zone $server_port zone=slow:1m rate=50r/s;
  limit_conn_zone $server_port zone=open:1m;
  server {{ listen 127.0.0.1:{port}; root {root}; access_log access.log brief; {rules} }}
}}
"""
# Answers wait their turn at 50 a second, so requests overlap. Status 444 resets the connection.
FOUR_AT_ONCE = """location / { limit_conn open 4; limit_conn_status 502; %s
    proxy_pass http://127.0.0.1:$server_port/app$uri; }
  location /app/ { rewrite ^/app(.*) $1 break; access_log off; limit_req zone=slow burst=100; }"""


class Bench:
    """Runs each row's crawl against an nginx of its own."""

    def __init__(self, folder, checkout, down):
        self.folder, self.checkout, self.down = folder, checkout, down
        for size in (PAGES, FEW_PAGES):
            (root := folder / f"site-{size}").mkdir()
            for n in range(size):
                children = range(3 * n + 1, min(3 * n + 4, size))
                (root / str(n)).write_text("<p>" + "".join(f"<a href=/{c}>a</a>" for c in children))

    def outage(self, status):
        with self.nginx("if (-f HERE/down) { return %d; }" % status) as (url, here):  # noqa: UP031
            process = self.crawl(url, here)
            while len(self.log(here)) < 300 and process.poll() is None:
                time.sleep(0.02)
            (here / "down").touch()
            time.sleep(self.down)
            (here / "down").unlink()
            code, log = process.wait(), self.log(here)
        sent = sum(each[1] == status for each in log)
        return f"{served(log):,} of {PAGES:,} pages; {sent:,} requests while down; exit {code}"

    def rate(self, per_second, rule, status=429):
        with self.nginx(f"limit_req {rule}; limit_req_status {status};") as (url, here):
            self.crawl(url, here, "--max-time", f"{RATE_SECONDS}s").wait()
            log = self.log(here)
        refused = sum(each[1] == status for each in log) / len(log)
        share = served(log) / RATE_SECONDS / per_second
        return f"{share:.0%} of the rate; {refused:.1%} of answers are {status}"

    def overload(self, rule):
        with self.nginx(rule, FEW_PAGES) as (url, here):
            code, log = self.crawl(url, here).wait(), self.log(here)
        errors = sum(each[1] in (444, 502) for each in log)
        return f"{errors} errors; {served(log)} of {FEW_PAGES} pages; exit {code}"

    def healthy(self):
        with self.nginx("") as (url, here):
            before, started = children_cpu(), time.monotonic()
            self.crawl(url, here).wait()
            cpu, seconds, log = children_cpu() - before, time.monotonic() - started, self.log(here)
        return f"{served(log):,} pages, {len(log):,} requests; {seconds:.1f} s; {cpu:.2f} s of CPU"

    def crawl(self, url, here, *flags):
        command = [sys.executable, self.checkout / "crawler.py", url, "-s", *flags]
        env = {"SITEWALK_STATE_DIR": str(here / "state")}
        quiet = subprocess.DEVNULL
        return subprocess.Popen(command, stdout=quiet, stderr=quiet, env=env, cwd=here)

    @contextmanager
    def nginx(self, rules, size=PAGES):
        here = Path(tempfile.mkdtemp(dir=self.folder))
        with socket.create_server(("127.0.0.1", 0)) as sock:
            port = sock.getsockname()[1]
        root, rules = self.folder / f"site-{size}", rules.replace("HERE", str(here))
        (here / "nginx.conf").write_text(CONFIG.format(port=port, root=root, rules=rules))
        program = shutil.which("nginx") or "/usr/sbin/nginx"
        with subprocess.Popen([program, "-p", here, "-c", "nginx.conf", "-e", "stderr"]) as server:
            try:
                while not (here / "nginx.pid").exists():
                    if server.poll() is not None:
                        raise SystemExit("nginx did not start")
                    time.sleep(0.02)
                yield f"http://127.0.0.1:{port}/0", here
            finally:
                server.terminate()

    def log(self, here):
        rows = [line.split() for line in (here / "access.log").read_text().split("\n")[:-1]]
        return [(float(at), int(status), path) for at, status, path in rows]


def served(log):
    return len({path for _, status, path in log if status == 200})


def children_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


RESET = "error_page 502 = @reset;"
ROWS = {
    "down-503": lambda bench: bench.outage(503),
    "down-resets": lambda bench: bench.outage(444),
    "rate-10": lambda bench: bench.rate(10, "zone=ten"),
    "rate-20-burst-5": lambda bench: bench.rate(20, "zone=twenty burst=5 nodelay"),
    "rate-10-by-503": lambda bench: bench.rate(10, "zone=ten", 503),
    "four-at-once-502": lambda bench: bench.overload(FOUR_AT_ONCE % ""),
    "four-at-once-resets": lambda bench: bench.overload(
        FOUR_AT_ONCE % RESET + "location @reset { return 444; }"
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    names = ["healthy", *ROWS]
    parser.add_argument("--rows", nargs="+", choices=names, default=names)
    parser.add_argument(
        "--down", type=float, default=50, help="how long an outage lasts, in seconds"
    )
    parser.add_argument("--checkout", type=Path, default=Path(__file__).parents[1])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(ROWS)) as threads:
        bench = Bench(Path(folder), args.checkout.resolve(), args.down)
        print("| Site | Result |\n|---|---|")
        if "healthy" in args.rows:  # alone, since it is timed
            print(f"| healthy | {bench.healthy()} |", flush=True)
        running = {name: threads.submit(ROWS[name], bench) for name in ROWS if name in args.rows}
        for name, result in running.items():
            print(f"| {name} | {result.result()} |", flush=True)


if __name__ == "__main__":
    main()
