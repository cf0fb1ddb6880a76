import ast
import os
import runpy
import subprocess
import sys

import pytest

from sitewalk import open_store
from tests.support.commands import ROOT, rows, run

SHOP = runpy.run_path(str(ROOT / "examples/shop.py"))


@pytest.fixture
def shop():
    server = SHOP["start"]()
    yield f"http://localhost:{server.server_port}"
    server.shutdown()
    server.server_close()


def example(name, *args, **variables):
    done = subprocess.run(
        [sys.executable, ROOT / "examples" / name, *args],
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, "PYTHONPATH": str(ROOT), **variables},
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_the_shop_crawls_itself():
    assert len(example("shop.py", "--crawl")) == 13


def test_getting_started(shop):
    lines = example("getting_started.py", shop)
    assert lines[0] == f"200 {shop}/ The Corner Shop"
    assert f"404 {shop}/sale Not found" in lines
    assert len(lines) == 8


def test_list_and_detail(shop):
    items = map(ast.literal_eval, example("list_and_detail.py", shop))
    assert sorted((item["name"], item["price"]) for item in items) == sorted(
        (product["name"], product["price"]) for product in SHOP["PRODUCTS"]
    )


def test_json_api(shop):
    assert example("json_api.py", shop) == list(SHOP["NAMES"])


def test_login(shop):
    lines = example("login.py", shop, SHOP_PASSWORD="teapot")
    assert lines[-1] == f"200 {shop}/account ['Kettle', 'Lamp']"


def test_custom_extractor(shop):
    assert {"Kettle 15", "Basket 45"} < set(example("custom_extractor.py", shop))


def test_the_audit_config(shop, tmp_path):
    run("--config", ROOT / "examples/config/full-site-audit.toml", shop, cwd=tmp_path)
    with open_store(tmp_path / "audit.db") as store:
        assert store.page(f"{shop}/p/1").data["seo"]["h1"] == "Kettle"


def test_the_content_config(shop, tmp_path):
    run("--config", ROOT / "examples/config/content-discovery.toml", shop, cwd=tmp_path)
    pages = {row["url"]: row for row in rows((tmp_path / "content.jsonl").read_text())}
    assert "Made to last. **15** euros" in pages[f"{shop}/p/1"]["markdown"]


def test_the_local_seo_config(serve, tmp_path):
    contact = '<a href="tel:5550100">Call</a><address>1 High St</address>'
    site = serve({"/": '<a href="/contact">Contact</a>', "/contact": contact})
    run("--config", ROOT / "examples/config/local-seo.toml", site.url, cwd=tmp_path)
    header, *lines = (tmp_path / "local.csv").read_text().splitlines()
    assert header.endswith(",phone,address")
    assert len(lines) == 2
    assert lines[1].endswith(",tel:5550100,1 High St")
