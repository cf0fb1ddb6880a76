"""From an empty folder to a downloaded file in Chromium, with the server killed on the way."""

import csv
import os
import re
import threading
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.commands import start, wait_until
from tests.support.sites import Site, links, redirect
from tests.support.web_app import serious_faults, shows

pytest.importorskip("starlette", reason='needs pip install ".[web]"')
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("journeys")]


class Server:
    """`sitewalk serve`, with its token, on the same port at each start."""

    def __init__(self, *args, **options):
        self._args = args
        self._options = options
        self._port = 0
        self._start()

    def _start(self):
        flags = ("--port", self._port, "--allow-private")
        self._process = start("serve", *self._args, *flags, **self._options)
        self.url = re.search(r"http://\S+", self._process.stderr.readline())[0]
        self._port = re.search(r":(\d+)/", self.url)[1]

    def kill_and_start_again(self):
        self._process.kill()
        self._process.wait()
        self._process.stdout.close()
        self._process.stderr.close()
        self._start()

    def close(self):
        self._process.terminate()
        assert "Traceback" not in self._process.communicate()[1]


class Shop(Site):
    """A listing and its products. While the gate is shut, the last product does not answer."""

    def __init__(self, count):
        self.gate = threading.Event()
        self.last = f"/p/{count - 1}"
        cards = "".join(
            f"<li class=product><a href=/p/{n}>Stool no. {n}</a> <b class=price>£{n + 10}.50</b>"
            for n in range(count)
        )
        pages = {
            f"/p/{n}": f"<title>Stool no. {n}</title><h1>Stool no. {n}</h1>"
            f"<p class=price>£{n + 10}.50</p>"
            for n in range(count)
        }
        last_page = pages[self.last]
        pages[self.last] = lambda _: self.gate.wait(200) and last_page
        home = f"<title>Shop</title><h1>Shop</h1><ul>{cards}</ul>"
        super().__init__({"/": home, **pages})

    def close(self):
        self.gate.set()
        super().close()


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def downloaded(tab, name):
    with tab.expect_download() as download:
        tab.get_by_role("link", name=name, exact=True).click()
    return Path(download.value.path()).read_text(encoding="utf-8-sig")


def test_from_an_empty_folder_to_a_report_through_a_stop_and_a_kill(tmp_path, tab):
    with closing(Shop(8)) as shop, closing(Server(tmp_path)) as server:
        shop.pages["/p/0"] += links("/gone")
        tab.goto(server.url)
        tab.get_by_label("address").fill(shop.url)
        press(tab, "Start crawl")
        shows(tab, "#fetched").to_have_text("9 pages")
        press(tab, "Stop")
        shows(tab, "#progress .state").to_have_text("stopped")
        press(tab, "Resume")
        wait_until(lambda: sum(each.path == shop.last for each in shop.requests) == 2)

        server.kill_and_start_again()
        shows(tab, "#notice").to_contain_text("Reload this page to sign in")
        shop.gate.set()
        tab.goto(server.url)
        shows(tab, ".projects .state").to_have_text("done")
        tab.click(".projects h2 a")
        shows(tab, "#runs tbody tr").to_have_count(1)
        shows(tab, ".trends a").to_contain_text(["10"])
        assert "/gone" in downloaded(tab, "Download the report")
        asked = Counter(each.path for each in shop.requests)
        assert [asked[f"/p/{n}"] for n in range(7)] == [1] * 7

        tab.click("#runs a")
        tab.wait_for_url("**/runs/1/")  # until its script has loaded, typing starts no search
        shows(tab, "input[autofocus]").to_be_focused()
        tab.keyboard.type("Stool no. 3")
        tab.click(".hits a")
        shows(tab, "h1").to_have_text("Stool no. 3")


def test_from_the_default_folder_to_a_table_through_a_kill(tmp_path, tab):
    environment = {**os.environ, "HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)}
    with closing(Shop(60)) as shop, closing(Server(env=environment)) as server:
        tab.goto(server.url)
        tab.get_by_role("link", name="Tables").click()
        tab.get_by_label("address of a page").fill(shop.url)
        press(tab, "Get the table")
        wait_until(lambda: any(each.path == shop.last for each in shop.requests))

        server.kill_and_start_again()
        shop.gate.set()
        tab.goto(server.url)
        tab.get_by_role("link", name="Tables").click()
        tab.click("main .rows a")
        shows(tab, ".state").to_have_text("done")
        shows(tab, "#total").to_have_text("60 rows")
        rows = list(csv.DictReader(downloaded(tab, "Download CSV").splitlines()))
        assert sorted(float(row["price"]) for row in rows) == [n + 10.5 for n in range(60)]

        tab.get_by_role("link", name="Choose the columns by example").click()
        tab.get_by_label("Column 1").fill("cost")
        tab.get_by_label("Value 1").fill("£12.50")
        press(tab, "Get the table")
        shows(tab, ".state").to_have_text("done")
        shows(tab, "#rows th").to_contain_text(["cost"])
        press(tab, "Watch it for changes")
        shows(tab, "[name=column1]").to_have_value("cost")
        press(tab, "Save and run")
        shows(tab, ".trends section:has-text('Rows') a").to_have_text("60")
    assert list(tmp_path.rglob("project.toml"))


def test_every_screen_passes_axe_and_fits_a_phone(tmp_path, tab):
    faults = set()

    def look():
        tab.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")
        tab.set_viewport_size({"width": 320, "height": 700})
        assert tab.evaluate("document.documentElement.scrollWidth") <= 320, tab.url
        faults.update(serious_faults(tab))

    with closing(Shop(4)) as shop, closing(Server(tmp_path)) as server:
        origin = server.url.partition("/?")[0]
        for url in (origin, server.url):  # the first asks for the token
            tab.goto(url)
            look()
        tab.get_by_label("address").fill(shop.url)
        press(tab, "Start crawl")
        project = tab.url
        look()
        shop.gate.set()
        shows(tab, "#runs .state").to_have_text("done")
        shop.pages["/p/1"] = redirect("/gone")
        press(tab, "Run now")
        shows(tab, "#runs .state").to_have_text(["done", "done"])
        for path in ("", "/alerts", "/settings", "/runs/2/changes", "/runs/2/findings"):
            tab.goto(project + path)
            shows(tab, "h1").not_to_contain_text("Reading")
            look()
        for path, field, button in [
            ("/tables", "url", "Get the table"),
            ("/mirrors", "url", "Make a mirror"),
            ("/redirects", "pasted", "Check the redirects"),
        ]:
            tab.goto(origin + path)
            look()
            tab.fill(f"[name={field}]", shop.url)
            press(tab, button)
            shows(tab, "#progress").to_have_count(0)
            look()
        tab.goto(origin)
        look()
    assert sorted(faults) == []


def test_another_machine_signs_in_and_posts_but_a_page_of_another_site_cannot(
    tmp_path, serve, browser, chromium
):
    """A name that is not loopback's gets no `Sec-Fetch-Site` from the browser."""
    rules = "--host-resolver-rules=MAP *.test 127.0.0.1"
    with (
        closing(browser.browser_type.launch(executable_path=chromium, args=[rules])) as remote,
        closing(Server(tmp_path, "--host", "0.0.0.0")) as server,
    ):
        url = server.url.replace("127.0.0.1", "office.test")
        tab = remote.new_page()
        tab.goto(url)
        other = serve({})
        other.pages["/"] = (
            f"<form method=post action={tab.url}><button name=url value={other.url}>Go"
        )
        tab.get_by_label("address").fill(other.url)
        press(tab, "Choose settings first")
        shows(tab, "form.settings").to_be_visible()
        tab.goto(other.url.replace("127.0.0.1", "office.test"))
        press(tab, "Go")
        shows(tab, "body").to_contain_text("Sign in")
        tab.goto(url)
        shows(tab, ".projects article").to_have_count(1)
