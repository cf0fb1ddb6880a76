"""An audit can be trusted when it is silent, and each finding leads to every page to edit."""

import json

import pytest

from sitewalk import audit, crawl, diff, parse_sitemap
from sitewalk.cli.main import main
from sitewalk.extract.document import Document
from sitewalk.extract.meta import meta
from sitewalk.reports.richresults import rich_result_faults
from sitewalk.standards.indexing import zoom_blocker
from tests.support.sites import Reply, links, redirect, text

STYLED = "<link rel=stylesheet href=/site.css>"
CSS = Reply("p{}", type="text/css")


def keep(site, store, **options):
    crawl(site.url, store=store, in_process=True, max_retries=0, **options).run()
    return str(store)


def found(site, store, check):
    rows = (
        row for each in audit(store, only=check, examples=None).findings for row in each.examples
    )
    return {row.url.replace(site.origin, ""): row.detail.replace(site.origin, "") for row in rows}


@pytest.mark.parametrize(
    ("change", "check"),
    [
        ({"/site.css": 404}, "asset_broken"),
        ({"/robots.txt": text("User-agent: *\nDisallow: /site.css")}, "blocked_for_google"),
        (
            {"/robots.txt": text("User-agent: Googlebot\nDisallow: /"), "/a": 404, "/b": 404},
            "blocked_for_google",
        ),
    ],
)
def test_a_dead_stylesheet_or_a_shut_out_google_is_the_first_error(serve, tmp_path, change, check):
    site = serve({"/": STYLED + links("/a", "/b", title="T"), "/site.css": CSS})
    site.pages.update({"/a": "<title>A</title>", "/b": "<title>B</title>"})
    old = keep(site, tmp_path / "old.db", check_assets=True)
    site.pages.update(change)
    new = keep(site, tmp_path / "new.db", check_assets=True)
    assert check in audit(old).passed
    assert audit(new).findings[0].check == check
    assert diff(old, new).new_findings[0].check == check


def test_what_is_closed_to_every_crawler_is_meant_to_be(serve, tmp_path):
    rules = "User-agent: *\nDisallow: /cart\nUser-agent: Googlebot-Image\nDisallow: /"
    site = serve({"/": links("/cart"), "/cart": "Cart", "/robots.txt": text(rules)})
    store = keep(site, tmp_path / "s.db", ignore_robots=True, sitemaps=True)
    assert "blocked_for_google" in audit(store).passed


def test_a_check_that_lacked_its_evidence_says_so(serve, tmp_path):
    store = keep(serve({"/": STYLED + "<p>Hi"}), tmp_path / "s.db", ignore_robots=True)
    not_run = audit(store).not_run
    assert "--check-assets" in not_run["asset_broken"]
    assert "--check-assets" in not_run["script_blocking"]
    assert "--ignore-robots" in not_run["blocked_for_google"]
    assert "--accessibility" in not_run["accessibility"]
    for name in ("invalid", "broken", "one_way", "wrong_lang", "missing"):
        assert "--sitemaps" in not_run[f"hreflang_{name}"]


def sitemap(origin, **paths):
    alternates = "".join(
        f'<xhtml:link rel="alternate" hreflang="{code}" href="{origin}{path}"/>'
        for code, path in paths.items()
    )
    urls = "".join(f"<url><loc>{origin}{path}</loc>{alternates}</url>" for path in paths.values())
    return f"<urlset>{urls}</urlset>"


def test_a_sitemap_s_repeated_hreflang_is_kept_once():
    written = sitemap("http://a.test", en="/", de="/?a&amp;b")
    (group,) = parse_sitemap(written, "http://a.test/sitemap.xml").translations
    assert group.listed == ["http://a.test/", "http://a.test/?a&b"]
    assert (group.codes, group.urls) == (("de", "en"), tuple(reversed(group.listed)))


def test_hreflang_in_a_sitemap_is_judged_and_mended_there(serve, tmp_path):
    site = serve({"/": "<html lang=en>Hi", "/de/": "<html lang=de>Hallo"})
    listed = sitemap(site.origin, **{"en-UK": "/", "de": "/de/", "fr": "/fr/"})
    listed = listed[: listed.rindex("<url>")] + "</urlset>"  # /fr/ is named only as hreflang
    site.pages["/sitemap.xml"] = Reply(listed, type="application/xml")
    result = audit(keep(site, tmp_path / "s.db", sitemaps=True))
    hreflang = [each for each in result.findings if each.check.startswith("hreflang")]
    assert [each.check for each in hreflang] == ["hreflang_invalid", "hreflang_broken"]
    assert {row.pages for each in hreflang for row in each.examples} == {(site("/sitemap.xml"),)}


def test_a_temporary_redirect_is_no_canonical_but_may_pick_a_language(serve, tmp_path):
    site = serve({"/a": "<link rel=canonical href=/pick>", "/pick": redirect("/", 302)})
    site.pages["/"] = f"<link rel=alternate hreflang=x-default href={site('/pick')}>" + links("/a")
    store = keep(site, tmp_path / "s.db", check_assets=True)
    assert found(site, store, "canonical_broken") == {"/a": "/pick: 302 to /"}
    assert found(site, store, "hreflang_broken") == {}


@pytest.mark.parametrize(
    "link",
    [
        "<link rel=alternate type=application/rss+xml hreflang=en href=/feed>",
        "<link rel=alternate media=handheld hreflang=en href=/m>",
        "<link rel=canonical hreflang=en href=/en>",
        "<link rel=canonical media=print href=/print>",
    ],
)
def test_a_link_that_google_ignores_is_ignored(link):
    tags = meta(Document("http://a.test/", link))
    assert (tags.canonical, tags.hreflang) == (None, [])


@pytest.mark.parametrize(
    ("markup", "is_found"),
    [
        ("<a onclick=\"goto('/x')\">X</a>", True),
        ("<a href=\"javascript:goTo('/x')\">X</a>", True),
        ("<a href=# onclick=\"window.location = '/x'\">X</a>", True),
        ("<a routerLink=/x>X</a>", True),
        ("<span href=/x>X</span>", True),
        ("<table><tr data-href=/x><td>X</table>", True),
        ("<a href=/y onclick=\"window.open('/x')\">X</a>", False),
        ("<a href=/x>X</a><b onclick=\"location='/x'\">X</b>", False),
        ("<b onclick=\"location='/x?id=' + id\">X</b>", False),
        ("<a href='javascript:void(0)' onclick='toggle()'>X</a>", False),
        ("<div data-href=/x></div>", False),
    ],
)
def test_a_link_that_only_a_script_can_follow_is_noted(markup, is_found):
    notes = meta(Document("http://a.test/", markup)).html
    assert notes.script_links == (("http://a.test/x",) if is_found else ())


def test_zoom_is_blocked_below_twice_the_size():
    assert all(
        map(zoom_blocker, ("user-scalable = NO", "a=1;user-scalable=0", "maximum-scale=1.5"))
    )
    assert not any(map(zoom_blocker, ("user-scalable=yes", "maximum-scale=10", "initial-scale=1")))


def crumbs(*steps):
    numbered = [{"position": at, **step} for at, step in enumerate(steps, 1)]
    return {"@type": "BreadcrumbList", "itemListElement": numbered}


def product(**more):
    return {"@type": "Product", "name": "A", "offers": {"price": "9.90"}, **more}


HOME = {"name": "Home", "item": "http://a.test/"}
REVIEW = {"@id": "#r", "@type": "Review", "author": "B", "reviewRating": {"ratingValue": "60%"}}


@pytest.mark.parametrize(
    ("thing", "fault"),
    [
        (crumbs(HOME, {"name": "B"}), None),
        (crumbs({"item": {"@id": "/", "name": "Home"}}, {"name": "B"}), None),
        (crumbs(HOME, {"name": "B"}, {"name": "C"}), "lacks item in step 2"),
        ({"@type": "WebPage", "breadcrumb": crumbs({"item": "/"})}, "lacks name in step 1"),
        ({"@type": "Article", "datePublished": "2024-02-29T10:00:00+01:00"}, None),
        ({"@type": "Article", "datePublished": "2023-02-29"}, "is not an ISO 8601 date"),
        (product(offers={"price": "9,90 €"}), 'offers.price "9,90 €" is not a plain number'),
        (product(offers={"price": 9, "availability": "https://schema.org/InStock"}), None),
        (product(aggregateRating={"ratingValue": 8, "ratingCount": 2}), "8 is not from 1 to 5"),
        (product(offers={"@id": "#o"}), "nothing on the page has the @id #o"),
        (product(offers={"@id": "#o"}, isRelatedTo={"offers": {"@id": "#o", "price": 1}}), None),
        ({"@graph": [product(review={"@id": "#r"}), REVIEW]}, None),
    ],
)
def test_structured_data_is_judged_as_google_does(thing, fault):
    lacks, bad_values = rich_result_faults([{"@context": "https://schema.org", **thing}])
    faults = lacks + bad_values
    assert fault in faults[0] if fault else faults == ()


def test_microdata_and_rdfa_are_judged_like_json_ld(serve, tmp_path):
    site = serve(
        {
            "/": "<p itemscope itemtype=https://schema.org/Product><b itemprop=review>Good</b>"
            + links("/event"),
            "/event": "<p vocab=https://schema.org/ typeof=Event><b property=name>A</b>"
            "<b property=location>B</b><b property=startDate>next Friday</b>",
        }
    )
    store = keep(site, tmp_path / "s.db")
    assert found(site, store, "schema_incomplete") == {"/": "Product lacks name"}
    assert found(site, store, "schema_bad_value") == {
        "/event": 'Event.startDate "next Friday" is not an ISO 8601 date'
    }


def test_each_copy_is_named_and_a_noindex_page_is_not(serve, tmp_path):
    hidden = "<meta name=robots content=noindex>Contents"
    site = serve({"/": links("/da", "/en", "/toc"), "/da": "Same", "/en": "Same", "/toc": hidden})
    store = keep(site, tmp_path / "s.db")
    for check in ("description_missing", "h1_missing"):
        assert set(found(site, store, check)) == {"/", "/da", "/en"}


def test_every_output_leads_to_every_page_that_must_be_edited(serve, tmp_path, capsys):
    paths = ["/page-1", "/page-2", "/page-3"]
    site = serve({path: f"{path}<img src=/logo.png><a href=/gone></a>" for path in paths})
    site.pages["/"] = links(*paths)
    store = keep(site, tmp_path / "s.db")
    for check in ("image_alt_missing", "anchor_empty", "status_4xx"):
        for format in ("text", "json", "csv", "html", "github", "junit", "sarif", "markdown"):
            main(["audit", store, "--only", check, "-f", format])
            written = capsys.readouterr().out
            assert all(path in written for path in paths), (check, format)
    main(["audit", store, "--only", "anchor_empty", "-f", "json"])
    assert json.loads(capsys.readouterr().out)["findings"][0]["page_count"] == 3


def test_a_dead_entry_of_a_sitemap_leads_to_that_sitemap(serve, tmp_path):
    site = serve({"/": "Home"})
    site.pages["/sitemap.xml"] = text(site("/gone"))
    store = keep(site, tmp_path / "s.db", sitemaps=True)
    (finding,) = audit(store, only="sitemap_not_indexable").findings
    assert finding.examples[0].to_edit == (site("/sitemap.xml"),)


def test_a_fault_in_a_pages_hreflang_hides_none_in_the_sitemap(serve, tmp_path):
    site = serve({"/": "<link rel=alternate hreflang=en href=./>"})
    listed = (
        '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" '
        f'xmlns:xhtml="http://www.w3.org/1999/xhtml"><url><loc>{site.url}</loc>'
        f'<xhtml:link rel="alternate" hreflang="en-UK" href="{site.url}"/></url></urlset>'
    )
    site.pages["/sitemap.xml"] = Reply(listed, type="application/xml")
    store = keep(site, tmp_path / "s.db", sitemaps=True)
    (row,) = audit(store, only="hreflang_invalid").findings[0].examples
    assert row.detail.startswith('./ is not a whole http(s) URL; "en-UK"')
    assert row.to_edit == (site.url, site("/sitemap.xml"))


def test_an_excluded_file_is_neither_requested_nor_called_unanswered(serve, tmp_path):
    other = serve({"/logo.png": Reply(b"x", type="image/png")})
    site = serve({"/": f"<img src={other('/gravatar/1.png')}><img src={other('/logo.png')}>"})
    options = {"check_assets": True, "allow_private": True, "exclude": "gravatar"}
    result = audit(keep(site, tmp_path / "s.db", **options))
    assert set(other.paths) - {"/robots.txt"} == {"/logo.png"}
    assert "image_broken" in result.passed


def test_a_finding_with_no_page_to_edit_still_has_its_page_count_in_json(serve, tmp_path):
    store = keep(serve({"/": "<p>Home"}), tmp_path / "s.db", sitemaps=True)
    assert audit(store, only="sitemap_unreadable").to_dict()["findings"][0]["page_count"] == 0


@pytest.mark.parametrize(
    ("type", "properties", "lacks"),
    [
        ("Bakery", {}, "address"),
        ("EducationEvent", {"startDate": "2030", "location": {"name": "x"}}, "location.address"),
        ("Event", {"startDate": "2030", "location": {"url": "https://a.test/"}}, None),
        ("Product", {"offers": {"@type": "AggregateOffer", "lowPrice": 3}}, "offers.priceCurrency"),
        ("Product", {"offers": {"@type": "Offer", "price": 3}}, None),
    ],
)
def test_subtypes_and_parts_need_what_google_requires(type, properties, lacks):
    thing = {"@context": "https://schema.org", "@type": type, "name": "N", **properties}
    faults = [fault.removesuffix(" or url") for fault in rich_result_faults([thing]).lacks]
    assert faults == ([f"{type} lacks {lacks}"] if lacks else [])
