"""Running the Firecrawl API, in this process or as a user does, and calling it."""

import re
import signal
import socket
import threading
from contextlib import contextmanager

import pytest
import requests
import uvicorn

from sitewalk.projects.runner import Runner
from sitewalk.web.api.app import open_api
from tests.support.commands import start, wait_until

KEY = "a-key-for-the-tests"


class Api:
    def __init__(self, url, folder):
        self.url = url
        self.folder = folder

    def send(self, method, path, body=None, *, status=200, headers=None, **more):
        reply = requests.request(
            method,
            path if path.startswith("http") else self.url + path,
            json=body,
            headers={"Authorization": f"Bearer {KEY}", **(headers or {})},
            timeout=200,
            **more,
        )
        assert reply.status_code == status, reply.text[:1000]
        assert reply.json()["success"] is (status == 200)
        return reply.json()

    def get(self, path, **more):
        return self.send("GET", path, **more)

    def post(self, path, status=200, **body):
        return self.send("POST", path, body, status=status)

    def scrape(self, url, **options):
        return self.post("/v2/scrape", url=url, **options)["data"]

    def finished(self, job):
        """The job's status once it has ended, with the documents of all its pages of results."""
        wait_until(lambda: self.get(job["url"])["status"] != "scraping")
        result = part = self.get(job["url"])
        while part["next"]:
            part = self.get(part["next"])
            result["data"] += part["data"]
        return result

    def crawl(self, url, **options):
        return self.finished(self.post("/v2/crawl", url=url, **options))

    def sdk(self):
        return pytest.importorskip("firecrawl").Firecrawl(api_key=KEY, api_url=self.url)


def paths_of(result, site):
    return sorted(each["metadata"]["url"].removeprefix(site.origin) for each in result["data"])


@contextmanager
def in_process(folder, allow_private=True, **runner_options):
    """Its limits can be lowered. Its workers and jobs are processes all the same."""
    with (
        Runner(folder, allow_private=allow_private, **runner_options) as runner,
        open_api(runner, KEY) as app,
        socket.create_server(("127.0.0.1", 0)) as sock,
    ):
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none"))
        thread = threading.Thread(target=server.run, args=([sock],))
        thread.start()
        try:
            yield Api(f"http://127.0.0.1:{sock.getsockname()[1]}", folder)
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def as_a_command(folder):
    """`sitewalk serve`. The Api has its `process`, which a test may kill."""
    key_file = folder.with_name("key.txt")
    key_file.write_text(KEY)
    process = start("serve", folder, "--port", 0, "--token-file", key_file, "--allow-private")
    try:
        api = Api(re.search(r"http://127[\d.:]+", process.stderr.readline())[0], folder)
        api.process = process
        yield api
    finally:
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
