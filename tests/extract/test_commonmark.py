import pytest

from sitewalk.extract.assets import find_anchors, find_assets
from sitewalk.extract.commonmark import read
from sitewalk.extract.content import main_markdown
from sitewalk.extract.document import Document
from sitewalk.headers import Headers

SAMPLE = """\
---
title: "The guide"
see: https://no.test/front-matter
---
# Start [here](4)

A `code span
[no](no)` and [a link
that wraps](8 "and a
title") then [ref][r], <https://a.test/10>,
bare https://a.test/11. and www.a.test/12?x&#10;
![image](12) <a
href="12">html</a> [![badge](13)](13)

```
[no](no) https://no.test/
```

    [no](no)

| a | b |
|---|---|
| [x](23) | `[no](no)` |
| y | [x](24) |

> - quoted [x](26)
>   - nested[^1]
>     [x](28)

<div>
  <img src="31"> <!-- <a href=no> -->
</div>

[^1]: A note [x](34)

Use the <title> tag, $a[i](no)$, for $5 [x](36) or $6.

[r]: 10 "a title
in two lines"

Setext [x](41)
======
"""


def page(markdown):
    return read(
        Document("http://a.test/", markdown, 200, Headers({"content-type": "text/markdown"}))
    )


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_each_link_is_on_its_source_line_and_code_has_none(ending):
    document = page(b"\xef\xbb\xbf" + SAMPLE.replace("\n", ending).encode())
    found = sorted((link.line, link.url) for link in document.links + find_assets(document))
    assert [line for line, _ in found] == [
        *(5, 8, 10, 10, 11, 11, 12, 12, 13, 13, 23, 24, 26, 28, 31, 34, 36, 41)
    ]
    assert not [url for _, url in found if "no" in url]
    assert (11, "https://a.test/11") in found and (10, "http://a.test/10") in found
    assert document.title == "The guide"


@pytest.mark.parametrize(
    ("markdown", "anchors"),
    [
        ("# Hello, World!", ["hello-world"]),
        ("# A\n# A\n# A-1\n# A", ["a", "a-1", "a-1-1", "a-2"]),
        ("## `run()` & *friends* -- v1.2_b", ["run--friends----v12_b"]),
        ("# Über 日本語 हिन्दी", ["über-日本語-हिन्दी"]),
        ("# 🚀 Go", ["-go"]),
        ("# [Link](x) <b>bold</b> &amp;", ["link-bold-"]),
        ("# Title {#own}\n## Two {: .big #Other }", ["own", "Other"]),
        ("Text [](){#spot} `{#code}`\n\n<a name=old></a>", ["spot", "old"]),
        ("# A\n<h2 align=center><b>A</b></h2>\n\n# A", ["a", "a-1", "a-2"]),
        ("<!-- <h1>No</h1> -->\n\n<H3 id=own>Q &amp; A</H3>", ["own", "q--a"]),
        ("```\n# comment\n```", []),
    ],
)
def test_anchors_are_githubs(markdown, anchors):
    assert find_anchors(page(markdown)) == anchors


def test_the_first_heading_is_the_title_and_stays_text():
    assert page("intro\n\n## a `</title><b>` {#x}\n# b").title == "a </title><b>"
    assert page("no heading").title is None


def test_formulas_stay_tex():
    markdown = "So $a_1 < \\pi$.\n\n$$\\frac{a}{b}$$"
    assert main_markdown(page(markdown)).strip() == markdown
