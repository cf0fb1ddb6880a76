"""`redirects`: a migration in which each way to go wrong happens once."""

import csv
import json
from contextlib import closing

import openpyxl
import pytest

from sitewalk import UsageError, redirects
from sitewalk.cli.main import main
from sitewalk.inputs.redirect_maps import read_map
from sitewalk.inputs.seed_lists import read_seed_list
from tests.support.sites import Reply, Site, closed_port, links, redirect, text

pytestmark = pytest.mark.xdist_group("redirect_map")

CASES = {
    # old: (answer, expected, verdict)
    "/good": (redirect("/new", 301), "/new", "ok"),
    "/also-good": (redirect("/new?utm_source=old", 308), "/new", "ok"),
    "/anywhere": (redirect("/new", 301), None, "ok"),
    "/stays": ("<p>Still here", None, "ok"),
    "/meant-home": (redirect("/", 301), "/", "ok"),
    "/q?b=1&a=2&utm_source=x": (redirect("/new", 301), "/new", "ok"),
    "/q?a=2&b=1": (redirect("/other", 301), "/new", "wrong_target"),
    "/forgotten": ("<p>No redirect", "/new", "wrong_target"),
    "/lazy": (redirect("/", 301), "/new", "home_page"),
    "/lazy-too": (redirect("/", 301), None, "home_page"),
    "/for-now": (redirect("/new", 302), "/new", "temporary"),
    "/twice": (redirect("/good", 301), "/new", "chain"),
    "/round": (redirect("/about", 301), "/new", "loop"),
    "/lost": (404, "/new", "error"),
    "/to-lost": (redirect("/lost", 301), "/lost", "error"),
    "/to-hidden": (redirect("/hidden", 301), "/hidden", "noindex"),
    "/to-file": (redirect("/hidden.pdf", 301), None, "noindex"),
    "/to-copy": (redirect("/copy", 301), "/copy", "not_indexable"),
    "/to-private": (redirect("/private", 301), "/private", "blocked"),
    "/old-map.xml": (redirect("/map.xml", 301), "/map.xml", "ok"),
}


@pytest.fixture(scope="module")
def site():
    pages = {
        **{path: answer for path, (answer, _, _) in CASES.items()},
        "/robots.txt": text("User-agent: *\nDisallow: /private"),
        "/about": redirect("/round", 301),
        "/hidden": "<meta name=robots content=noindex>",
        "/hidden.pdf": Reply(b"%PDF", headers={"X-Robots-Tag": "noindex"}, type="application/pdf"),
        "/copy": "<link rel=canonical href=/new>",
        "*": links("/never"),
    }
    with closing(Site(pages)) as served:
        urlset = f"<urlset><url><loc>{served('/never')}</loc></url></urlset>"
        pages["/map.xml"] = Reply(urlset, type="application/xml")
        yield served


@pytest.fixture(scope="module")
def report(site):
    pairs = [(path, expected) for path, (_, expected, _) in CASES.items()]
    return redirects([*pairs, pairs[0]], old_site=site.url, workers=1)


def test_each_old_url_gets_one_row_with_its_verdict(site, report):
    expected = [(site(path), verdict) for path, (_, _, verdict) in CASES.items()]
    assert [(row.url, row.verdict) for row in report.rows] == [*expected, expected[0]]
    assert (report.passed, len(report.faults), report.counts["home_page"]) == (False, 13, 2)


def test_a_row_says_how_it_got_there(site, report):
    rows = {row.url: row for row in report.rows}
    new = site("/new")
    assert rows[site("/twice")].cells()[1:] == [new, new, 200, 2, True, True, "chain"]
    assert rows[site("/for-now")].cells()[3:7] == [200, 1, False, True]
    assert rows[site("/lost")].cells()[2:7] == [site("/lost"), 404, 0, None, False]
    assert rows[site("/lazy")].detail == f"301 to {site.url}, expected {new}"


def test_urls_are_requested_as_typed_and_no_link_is_followed(site, report):
    assert {"/q?b=1&a=2&utm_source=x", "/q?a=2&b=1"} <= set(site.paths)
    assert not {"/never", "/private"} & set(site.paths)


def test_the_command_writes_a_table_and_fails_on_a_fault(site, tmp_path, capsys):
    table, out = tmp_path / "map.csv", tmp_path / "out.csv"
    secret = site("/good").replace("//", "//me:s3cret@")
    table.write_text(f"Old URL;New URL\n{secret};/new\n{site('/lazy')};/new\n{closed_port()};\n")
    assert main(["redirects", str(table), "-o", str(out), "-w", "1", "--max-retries", "0"]) == 1
    header, *rows = csv.reader(out.read_text("utf-8-sig").splitlines())
    assert (
        " ".join(header) == "url expected final_url final_status hops permanent indexable verdict"
    )
    assert [row[-1] for row in rows] == ["ok", "home_page", "error"]
    said = capsys.readouterr().err
    assert "3 URLs: 1 error, 1 home_page, 1 ok." in said
    assert "s3cret" not in said + out.read_text()
    table.write_text("/good -> /new\n")
    assert main(["redirects", str(table), "--old-site", site.url, "-f", "json", "-w", "1"]) == 0
    assert json.loads(capsys.readouterr().out)["counts"] == {"ok": 1}
    assert (
        main(["redirects", str(table), "--old-site", site.url, "-o", str(table), "-f", "csv"]) == 2
    )


A, B = "https://old.test/a,b;c", "https://new.test/b"


@pytest.mark.parametrize(
    "saved",
    [
        f'"{A}",{B}\r\n'.encode("utf-8-sig"),
        f"Redirects, May\n\nOld URL\tNew URL\tNotes\n{A}\t{B}\tsee Ann\n\t\t\n".encode("utf-16"),
        f'sep=;\n#;Ziel (to);Status;Quelle (from)\n1;{B};301;"{A}"\n'.encode("cp1252"),
        f"# moved in May\n{A} {B}\n".encode(),
        f"{A}  =>  {B}".encode(),
        f'old,new,note\n"{A}",{B},a\ttab\n'.encode(),
        f"{A}\t{B}\n".encode(),
        f"Redirect 301 /a,b;c {B}\n".encode(),
        f"| source | target |\n|---|---|\n| /a,b;c | {B} |\n".encode(),
        f'Address,Redirect To,Found on\n"{A}",{B},https://x.test/\n'.encode(),
    ],
)
def test_a_map_is_read_as_people_save_it(tmp_path, saved):
    (tmp_path / "map").write_bytes(saved)
    assert read_map(str(tmp_path / "map"), "https://old.test", None) == [(A, B)]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("old,new\n", "has no URLs"),
        ("/a,/b\n", "line 1: '/a' is a path: give --old-site"),
        (f"old,new\n{B},{B}\n,{B}\n", "line 3: the old URL is missing"),
        (f"old,new\n{B},#REF!\n", "line 2: '#REF!' is neither a URL nor a path"),
        (f"{B},{B},{B}\n", "3 columns hold URLs"),
    ],
)
def test_a_map_that_is_unclear_is_refused_by_its_line(tmp_path, saved, message):
    (tmp_path / "map.csv").write_text(saved)
    with pytest.raises(UsageError, match=message):
        redirects(tmp_path / "map.csv")


def test_a_workbook_serves_as_a_map_and_as_seeds(tmp_path):
    book, path = openpyxl.Workbook(), str(tmp_path / "map.xlsx")
    for row in (["Migration"], [], ["URL", "New", "Hits"], [A, f'=HYPERLINK("{B}","New")', 3]):
        book.active.append(row)
    book.save(path)
    assert read_map(path, None, None) == [(A, B)]
    assert read_seed_list(path) == [A]
    (tmp_path / "map.xlsx").write_text("not a workbook")
    with pytest.raises(UsageError, match="not a workbook"):
        read_seed_list(path)
