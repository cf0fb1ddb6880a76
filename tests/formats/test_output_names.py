"""An output is what its name says, or is refused."""

import json

import pytest

from sitewalk import UsageError, crawl, export
from sitewalk.formats.rows import csv_line
from tests.support.commands import run
from tests.support.sites import links


def test_a_json_file_is_one_document_after_a_stop_a_crash_and_a_resume(serve, tmp_path):
    site = serve({"/": links("/a", "/b"), "/a": "A", "/b": "B"})
    store, out = tmp_path / "a.db", tmp_path / "out.json"
    crawl(site.url, store=store, output=out, max_pages=1, in_process=True).run()
    assert [row["url"] for row in json.loads(out.read_text())] == [site.url]
    out.write_text(out.read_text().removesuffix("\n]\n") + ',\n{"url":"torn')
    crawl(store=store, resume=True, output=out, max_pages=9, in_process=True).run()
    assert sorted(row["url"] for row in json.loads(out.read_text())) == [
        *map(site, ["/", "/a", "/b"])
    ]
    assert export(store, tmp_path / "again.json") == 3
    assert (tmp_path / "again.json").read_text() == out.read_text()
    export(store, out, status=404)
    assert json.loads(out.read_text()) == []


def test_a_url_as_an_output_is_not_supported(serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    site = serve({"/": "Text"})
    with pytest.raises(UsageError, match="s3:// is not supported"):
        crawl(site.url, output="s3://b/x").run()
    assert not site.requests
    crawl(site.url, store="a.db", bodies="markdown", in_process=True).run()
    for format in ("csv", "markdown"):
        with pytest.raises(UsageError, match="s3:// is not supported"):
            export("a.db", "s3://b/x", format=format)
    assert "gs:// is not supported" in run("audit", "a.db", "-o", "gs://b/x.html", code=2).stderr
    assert not (tmp_path / "s3:").exists()


def test_a_plain_number_is_no_formula():
    assert csv_line(["-5.2", "-.5", "-5.2e3", "-1+2", "-e1"]) == "-5.2,-.5,-5.2e3,'-1+2,'-e1\r\n"
