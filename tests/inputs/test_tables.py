"""Every row of a seed list or a redirect map is read, or refused by its line."""

import csv
import gzip
import io
import logging
import random
import re
import tracemalloc

import openpyxl
import pytest

from sitewalk import UsageError, crawl
from sitewalk.formats.warc_index import WarcIndex
from sitewalk.inputs.redirect_maps import read_map
from sitewalk.inputs.seed_lists import read_seed_list
from sitewalk.reports.server_rules import SERVERS, rules_for

A, B, OLD = "https://a.test/x", "https://b.test/y", "https://old.test"


@pytest.fixture
def save(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "table").write_bytes(text.encode(encoding))
        return str(tmp_path / "table")

    return write


@pytest.fixture
def said(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("sitewalk"), "propagate", True)
    caplog.set_level("INFO", "sitewalk")
    return caplog


@pytest.mark.parametrize(
    "text",
    [
        f'Name,Address,Website\nA,"1 High St, Leeds",{A}\nB,2 St.Mary Rd,{B}',
        f"name,logo,website\nN,https://c.test/n.png,\nA,https://c.test/a.png,{A}\nB,,{B}",
        f"Referrer,Page URL\nhttps://c.test/,{A}\nhttps://c.test/,{B}",
        f"{A},200\n{B},404",
        f"{A};2024-05-01\n{B};2024-05-02",
        f"{A},Home page\n{B},About",
        f"url,note\n{A},\n,to do\nn/a,none\n{B},x",
        f"#,url\n#1,{A}\n#2,{B}",
        f'url,size\n{A},"5 inch\n{B},7 inch"',
        f"Firma;Netz\nA;{A}\nFirma;Netz\nB;{B}",
        f"Amazon.com,{A}\nB,{B}",
        f"| Name | Link |\n|---|---|\n| A | {A} |\n| B | {B} |",
    ],
)
def test_the_column_of_seeds_is_chosen_from_the_whole_table(save, text):
    assert read_seed_list(save(text)) == [A, B]


@pytest.mark.parametrize(
    "urls",
    [
        ["https://a.test/wiki/Washington,_D.C."],
        ["https://a.test/@52.1,13.4,5z", "https://a.test/news,12,title.html"],
        ["https://a.test/?ids=1,2", "https://a.test/?ids=3,4"],
        [A, B, "https://a.test/?u=a,https://b.test/", "https://a.test/x,200"],
    ],
)
def test_a_comma_in_a_url_stays_there(save, urls):
    assert read_seed_list(save("\n".join(urls))) == urls


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"From,To\n{A},{B}", r"column 1 \('From'\) and column 2 \('To'\) hold URLs.* --column"),
        (f"{A},12\n{B},7", "may end the URL or be part of it"),
        (f"url,hits\n{A},1,2\n{B},3", "line 2: it has more cells than the header"),
        (f"name,url\nA,{A}\n{B}", "line 3: it has no column 2"),
        (f"name,url\nA,acme com\nB,{B}", "line 2: 'acme com' is not a URL"),
        (f"htp://a.test\n{B}", "line 1: .* only http and https"),
        ("name,logo,website\nA,https://c.test/a.png,", "has no URLs in column 3"),
        (f'["{A}","{B}"]', "is JSON"),
        (f'{{"url":"{A}","parent":"{B}"}}', "is JSON"),
    ],
)
def test_an_unclear_seed_list_is_refused(save, text, message):
    with pytest.raises(UsageError, match=message):
        read_seed_list(save(text))


def test_a_comment_that_could_be_a_row_is_named(save, said):
    text = f"name,url\n#1 Plumbing,{A}\n# Closed,{A}\n#{A},{A}\nBolt,{B}"
    assert read_seed_list(save(text)) == [B]
    assert "# makes a comment of line 2. " in said.text


def test_a_saved_llms_txt_is_a_list_of_its_links(tmp_path):
    path = tmp_path / "llms.txt"
    path.write_text(f"# Site\n\n> About, at length\n\n## Docs\n- [A]({A}): first\n- [B]({B})")
    assert read_seed_list(str(path)) == [A, B]
    path.write_text(f"- [A]({A})\n- [B](/b)")
    with pytest.raises(UsageError, match="line 2: a relative link"):
        read_seed_list(str(path))


def test_column_settles_a_tie_and_the_log_names_the_choice(save, said):
    path = save(f"Links, May\n\nFrom,To,Hits\n{A},{B},1\n{A},,2")
    assert read_seed_list(path, "to") == read_seed_list(path, "2") == [B]
    assert "reading column 2 ('To'). The header is line 3, below a title on line 1." in said.text
    assert "column 2 ('To') is empty on line 5" in said.text
    with pytest.raises(UsageError, match=r"no column 'URL'\. Its headings: 'From', 'To', 'Hits'"):
        crawl(seeds=path, column="URL")
    with pytest.raises(UsageError, match="--column needs --seeds"):
        crawl(A, column="URL")


@pytest.mark.parametrize(
    "text",
    [
        "URL to redirect,Redirect URL\n/a.html,/b",
        "Redirect URL,URL to redirect\n/b,/a.html",
        "old,new\na.html,/b",
        "old,new,confidence,reason\n/a.html,/b,high,the same text as /c",
        "/a.html /b;",
        'map $uri $new {\n  default "";\n  /a.html  /b;  # moved\n}',
        "location = /a.html {\n  return 301 /b;\n}",
        "rewrite ^/a\\.html$ /b permanent;",
        "/a.html /b 301",
        "/a.html 301 /b",
        "/a.html > /b",
        "# moved\n/a.html   /b   302!",
        "RedirectPermanent /a.html /b",
        "RewriteEngine On\nRewriteRule ^a\\.html/?$ /b [R=301,L]",
    ],
)
def test_a_map_is_read_from_tables_and_from_rules(save, text):
    assert read_map(save(text), OLD, None) == [(f"{OLD}/a.html", "/b")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("old,new\nabout-us,team\n/a,/b", "line 2: 'about-us' is neither a URL nor a path"),
        ("old,new\nold-page,new-page\n/a,/b", "line 2: 'old-page' is neither"),
        ("new-office,team\n/a,/b", "line 1: 'new-office' is neither"),
        ("/a /b 301\n/blog/* /news/:splat 301", r"line 2: '/blog/\*' is a pattern"),
        ("/a /b 301\n/app /index.html 200", "line 2: .* is not a redirect"),
        ("rewrite ^/a/(.*)$ /b/$1 permanent;", "line 1: .* is a pattern"),
        ("Redirect 301 /a /b\nHeader set A b", "line 2: .* is not a redirect"),
    ],
)
def test_a_row_of_a_map_that_cannot_be_read_is_refused_by_its_line(save, text, message):
    with pytest.raises(UsageError, match=message):
        read_map(save(text), OLD, None)


@pytest.mark.parametrize("server", SERVERS)
@pytest.mark.parametrize("hosts", [[OLD], [OLD, "https://www.old.test"]])
def test_the_rules_that_are_written_for_a_server_are_read_back(save, server, hosts):
    paths = ["/a", "/a.b/index.html", "/caf%C3%A9", "/a%20b(1)", "/p?id=1&x=2", "/x+y,z", "/a%22b"]
    pairs = [(host + path, f"https://new.test/n%C3%A9w{path}") for host in hosts for path in paths]
    text = "\n".join(SERVERS[server](rules_for(pairs)))
    assert sorted(read_map(save(text), OLD, None)) == sorted(pairs)


NOTES = ["", "ok", "a, b; c", 'a 5" nail', "two\nlines", "#3", "200", "é|ü", "St.Mary Rd"]
MISTAKES = ["about-us", "a b", "htp://a.test", "#REF!", "old-page", "TBD"]


def random_table(chance, headings, url_cells):
    """Return a table's text, and the line at which each of its rows starts."""
    order = chance.sample(range(len(headings) + 2), len(headings) + 2)
    text = io.StringIO()
    quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=chance.choice(",;\t|"), quoting=quoting)
    text.write(chance.choice(["", "Our report\r\n", "# mine, all mine\r\n\r\n"]))
    writer.writerow([[*headings, "Name", "Notes"][at] for at in order])
    lines = []
    for cells in url_cells:
        text.write(chance.choice(["", "", "", "\r\n", "# later\r\n"]))
        lines.append(text.getvalue().count("\n") + 1)
        row = [*cells, chance.choice(NOTES), chance.choice(NOTES)]
        writer.writerow([row[at] for at in order])
    return text.getvalue(), lines


def random_url(chance):
    return f"https://a.test/{chance.randrange(999)}" + chance.choice(["", ",200", ";b", "?a=1,2"])


@pytest.mark.parametrize("headings", [["Website"], ["Old URL", "New URL"]])
def test_every_row_is_read_or_the_first_bad_one_is_refused_by_its_line(save, said, headings):
    chance = random.Random(38)
    for _ in range(600):
        rows = [[random_url(chance) for _ in headings] for _ in range(chance.randint(2, 6))]
        odd = chance.randrange(len(rows))
        change = chance.choice(["none", "mistake", "empty"])
        if change == "mistake":
            rows[odd] = [chance.choice(MISTAKES) for _ in headings]
        elif change == "empty":
            rows[odd][-1] = ""
        text, lines = random_table(chance, headings, rows)
        path = save(text, chance.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
        try:
            if len(headings) == 1:
                found = [[url] for url in read_seed_list(path)]
            else:
                found = [[old, new or ""] for old, new in read_map(path, None, None)]
        except UsageError as error:
            found = re.findall(r", line (\d+):", str(error))
        expected = [str(lines[odd])] if change == "mistake" else list(filter(any, rows))
        assert found == expected, text


def peak_memory(read):
    tracemalloc.start()
    try:
        return read(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_follows_the_size_of_the_file(save, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Made for", "example.test"])
    sheet = book.create_sheet("Pages")
    for row in range(1, 301):
        sheet.cell(row, 1, A)
        sheet.cell(row, 16_384).number_format = "0.00"
    book.save(tmp_path / "a.xlsx")
    for path, seeds in ((save(A), [A]), (str(tmp_path / "a.xlsx"), [A] * 300)):
        found, peak = peak_memory(lambda: read_seed_list(path))  # noqa: B023
        assert found == seeds
        assert peak < 15e6


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("start", [b"", b"WARC/1.0\r\nWARC-Type: "])
def test_a_warc_with_an_endless_line_is_refused(tmp_path, start, pack):
    (tmp_path / "a.warc").write_bytes(pack(start + b"x" * 3_000_000))
    with pytest.raises(UsageError, match="a header line of more than 1 MiB"):
        WarcIndex(str(tmp_path / "a.warc"), 1000)
