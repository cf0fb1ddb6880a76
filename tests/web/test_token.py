"""Only those who hold the token can read a crawl through `serve`."""

import re
from contextlib import contextmanager

import pytest
import requests

from sitewalk import crawl
from sitewalk.web.app import ROUTES
from tests.support.commands import run, start

TOKEN = "a-token-for-these-tests"


@pytest.fixture
def store(serve, tmp_path):
    site = serve({"/": "<title>Payroll</title>"})
    crawl(site.url, store=tmp_path / "s.db", in_process=True).run()
    return tmp_path / "s.db"


@contextmanager
def printed_url(store, *flags):
    with start("serve", store, "--port", 0, *flags) as server:
        try:
            yield re.search(r"http://127\S+", server.stderr.readline())[0]
        finally:
            server.terminate()


def test_every_route_needs_the_token_that_was_printed(store):
    with printed_url(store) as url:
        origin, _, token = url.partition("/?token=")
        for route in ROUTES:
            assert requests.get(origin + route.path).status_code == 401
        pages = origin + "/pages"
        for wrong in ("", token[:-1], token + "é"):
            assert requests.get(pages, {"token": wrong}).status_code == 401
            bearer = {"Authorization": f"Bearer {wrong}".strip()}
            assert requests.get(pages, headers=bearer).status_code == 401
        assert requests.get(url, headers={"Authorization": f"Bearer {token}"}).ok
        assert requests.get(pages, headers={"Authorization": f"Bearer {token}"}).ok

        session = requests.Session()
        assert token not in session.get(pages, params={"token": token}).text
        assert session.get(pages).ok
        assert token not in session.cookies.values()
        assert session.post(pages, headers={"Sec-Fetch-Site": "same-site"}).status_code == 401
        assert session.post(pages, headers={"Sec-Fetch-Site": "same-origin"}).status_code == 405


@pytest.mark.slow
def test_a_browser_signs_in_to_two_servers_by_the_url_and_by_the_form(store, tmp_path, tab):
    (tmp_path / "token").write_text(TOKEN + "\n")
    with printed_url(store) as first, printed_url(store, "--token-file", tmp_path / "token") as url:
        tab.goto(first)
        assert tab.url == first.partition("?")[0]
        assert TOKEN not in url
        assert tab.goto(url + "pages").status == 401
        tab.get_by_label("Token").fill(TOKEN)
        tab.get_by_role("button").click()
        tab.get_by_text("Payroll").wait_for()
        assert tab.url == url + "pages"
        assert tab.goto(first.partition("?")[0]).status == 200


@pytest.mark.parametrize("command", [("serve", "s.db"), ("mcp", "--port", 0)])
def test_a_weak_token_is_refused(tmp_path, command):
    (tmp_path / "token").write_text("short")
    assert "16 characters" in run(*command, "--token-file", tmp_path / "token", code=2).stderr
