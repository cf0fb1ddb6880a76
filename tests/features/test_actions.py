import pytest

from sitewalk import crawl, open_store
from sitewalk.cli.main import main
from sitewalk.features.actions.rules import token_in, verb_in
from tests.support import browsers
from tests.support.sites import redirect

chromium = browsers.chromium

SITE = "https://example.com"
MEMBER = {"header": {"Cookie": "session=ann"}, "scope": "host"}


@pytest.mark.parametrize(
    "path",
    [
        "/index.php?title=Main_Page&action=rollback&from=Admin",
        "/index.php?title=A&action=markpatrolled",
        "/wp-admin/comment.php?action=approvecomment&c=1",
        "/wp-admin/plugins.php?plugin=a&_wpnonce=0a1b2c3d4e",
        "/index.php?option=com_content&task=articles.trash",
        "/index.php?r=post/delete&id=1",
        "/course/view.php?hide=3&sesskey=Xy12ab34Cd",
        "/?add-to-cart=5",
        "/cart?remove_item=9f8e",
        "/items/2/delete",
        "/items/2/archive/",
        "/Items/Delete/5",
        "/users/delete/ann",
        "/admin/deleteUser.aspx?id=4",
        "/item_delete.php?id=4",
        "/unsubscribe?u=1",
        "/notifications/mark-all-read",
        "/basket/add/7/",
        "/blog/5/delete",
        "/#/items/2/delete",
        "/?q=node/1/delete",
        "/?q=admin/reports/status/run-cron",
        "/viewtopic.php?t=1&bookmark=1&hash=1a2b3c4d",
        "/index.php?action=sticky;topic=1.0;a1b2c3d4e=" + "0f" * 16,
        "/index.php?option=com_users&" + "0f" * 16 + "=1",
        "/invitations/7?expires=1900000000&signature=" + "0f" * 32,
        "/wishlist/index/fromcart/item/5/form_key/AbCdEfGhIjKlMnOp/",
        "/checkout/cart/delete/id/5/uenc/aHR0cA",
        "/job/nightly/build?delay=0sec",
        "/job/nightly/doWipeOutWorkspace",
        "/safeRestart",
        "/watchers/watch?object_id=1&object_type=issue",
        "/posts/hello-world/like",
        "/users/ann/ban",
        "/admin/cache/flush",
        "/admin/delete-all-users",
        "/account/delete_my_account",
        "/vote?id=1&how=up",
        "/del_post.php?id=3",
        "/list.php?del=3",
        "/index.php?a=delete&id=3",
    ],
)
def test_urls_that_act(path):
    assert verb_in(SITE + path) or token_in(SITE + path)


@pytest.mark.parametrize(
    "path",
    [
        "/help/how-to-delete-an-item",
        "/wiki/Delete",
        "/index.php/Delete_key",
        "/ann/tool/src/branch/main/build",
        "/docs/api/remove.html",
        "/blog/cancel-culture",
        "/remove-red-wine-stains",
        "/wiki/Wikipedia:Articles_for_deletion",
        "/docs/latest/commands/del",
        "/docs/guide/linux/install",
        "/features/send-email",
        "/news/archive/2020/05",
        "/forum/viewforum.php?f=2&start=25",
        "/commit?hash=" + "0f" * 20,
        "/issues/1?back_url=/issues/1/delete",
        "/archive",
        "/archive/2020",
        "/watch?v=1",
        "/products/star-wars",
        "/icons/delete.png",
        "/photo.jpg?token=0a1b2c3d4e",
        "/search?q=delete",
        "/index.php?title=A&action=history",
        "/list?pageToken=0a1b2c3d4e",
        "/login?next=/items/2/delete",
        "/authorize?client_id=a&response_type=code&nonce=0a1b2c3d4e",
    ],
)
def test_urls_that_only_read(path):
    assert not (verb_in(SITE + path) or token_in(SITE + path))


ACTING = [
    "/post?action=trash",
    "/n?_wpnonce=0a1b2c3d4e",
    "/a",
    "/b",
    "/c",
    "/?tip=0",
    "/x/1/delete",
    "/logout",
]


@pytest.fixture
def site(serve):
    pages = dict.fromkeys(ACTING, "done")
    pages["/"] = """<a href="/post?action=trash">x</a> <a href="/n?_wpnonce=0a1b2c3d4e">x</a>
        <a href=/a onclick="return confirm('Sure?')">x</a> <a href=/b data-confirm=Sure>x</a>
        <a href=/c data-method=post>x</a> <a href=/logout>Bye</a> <img src=/x/1/delete>
        <a href=/items/1>Show</a> <a href=/items/1 data-method=delete data-confirm=Sure>x</a>
        <a href=/items/2 data-method=delete>x</a> <a href=/hop>x</a> <a href="/?tip=0">Dismiss</a>
        <a href=/help/how-to-delete-an-item>Help</a>"""
    pages["/hop"] = redirect("/x/1/delete")
    pages["/items/1"] = "<a href=/items/2>Next</a> <a href=/a>x</a>"
    pages["/items/2"] = pages["/help/how-to-delete-an-item"] = "text"
    return serve(pages)


def acted(site):
    return sorted(set(site.paths) & set(ACTING))


@pytest.mark.parametrize("kind", ["header", "auth", "cookies", "storage_state", "plugins", "seed"])
def test_a_crawl_with_any_credentials_reads_every_page_and_does_not_act(site, tmp_path, kind):
    (tmp_path / "jar").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\tann\n")
    (tmp_path / "state.json").write_text('[{"name": "id", "value": "ann", "domain": "127.0.0.1"}]')
    (tmp_path / "sign.py").write_text("def on_request(request):\n    pass\n")
    options = {
        "header": {"header": {"Authorization": "Bearer ann"}},
        "auth": {"auth": "ann:pw"},
        "cookies": {"cookies": tmp_path / "jar"},
        "storage_state": {"storage_state": tmp_path / "state.json"},
        "plugins": {"plugins": [str(tmp_path / "sign.py")]},
        "seed": {},
    }[kind]
    seed = site.url.replace("//", "//ann:pw@" if kind == "seed" else "//")
    stats = crawl(seed, scope="host", check_assets=True, in_process=True, **options).run()
    assert acted(site) == []
    assert {"/items/1", "/items/2", "/help/how-to-delete-an-item"} <= set(site.paths)
    assert stats.by_skip_reason == {"action": 8, "logout": 1}
    assert stats.problem is None


def test_a_visitor_follows_every_link(site):
    crawl(site.url, scope="host", in_process=True).run()
    assert acted(site) == sorted(ACTING)


def test_follow_actions_follows_all_but_the_logout(site):
    crawl(site.url, follow_actions=True, in_process=True, **MEMBER).run()
    assert acted(site) == sorted(set(ACTING) - {"/logout"})


@pytest.mark.parametrize(
    "handler",
    [
        lambda ctx: ctx.enqueue_links(),
        lambda ctx: ctx.enqueue(ctx.links),
        lambda ctx: [ctx.enqueue(link.url) for link in ctx.links],
        lambda ctx: [ctx.download(link) for link in ctx.links],
    ],
)
def test_a_handlers_links_and_downloads_do_not_act(site, tmp_path, handler):
    crawl(site.url, handler=handler, files=tmp_path, in_process=True, **MEMBER).run()
    assert "/items/1" in site.paths
    assert acted(site) == []


def test_a_url_that_was_queued_before_a_link_marked_it_is_not_fetched(serve):
    site = serve(
        {
            "/": "<a href=/list>x</a> <a href=/a>x</a>",
            "/list": "<a href=/a data-confirm=Sure>x</a>",
            "/a": "done",
        }
    )
    crawl(site.url, in_process=True, concurrency=1, **MEMBER).run()
    assert "/list" in site.paths
    assert "/a" not in site.paths


def test_a_resume_remembers_what_acts_until_it_is_told_to_follow(site, tmp_path):
    options = {"store": tmp_path / "s.db", "in_process": True, **MEMBER}
    crawl(site.url, max_pages=1, **options).run()
    crawl(site.url, resume=True, max_pages="none", **options).run()
    assert "/items/1" in site.paths
    assert acted(site) == []
    crawl(site.url, resume=True, follow_actions=True, **options).run()
    assert {"/a", "/post?action=trash"} <= set(site.paths)


@pytest.mark.parametrize("of_store", [False, True])
def test_check_lists_them_as_unverified_and_explain_names_the_sign(
    site, tmp_path, capsys, of_store
):
    store = str(tmp_path / "s.db")
    header = ["-H", "Cookie: session=ann"]
    if of_store:
        crawl(site.url, store=store, max_depth=0, in_process=True, **MEMBER).run()
        main(["check", store, *header, "-f", "csv"])
    else:
        main(["check", site.url, "--store", store, *header, "-f", "csv"])
    rows = capsys.readouterr().out.splitlines()
    assert acted(site) == []
    assert any("unverified" in row and site("/b") + "," in row for row in rows)
    main(["explain", store, site("/b")])
    assert "may change something (data-confirm)" in capsys.readouterr().out


def test_a_store_keeps_only_the_cookies_of_hosts_that_the_crawl_met(site, tmp_path):
    jar = tmp_path / "jar"
    jar.write_text(
        "127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\tneeded-cookie\n"
        "bank.example\tFALSE\t/\tFALSE\t0\tsession\tother-cookie\n"
    )
    store = tmp_path / "s.db"
    crawl(site.url, cookies=jar, store=store, max_pages=1, in_process=True).run()
    with open_store(store) as opened:
        assert opened.options.has_credentials
    assert b"needed-cookie" in store.read_bytes()
    assert b"other-cookie" not in store.read_bytes()


@pytest.mark.slow
def test_a_rendered_pages_links_and_navigations_do_not_act(serve, chromium):
    written = "<a href=/a data-confirm=Sure>x</a> <a href=/leaves>x</a>"
    site = serve(
        {
            "/": f"<body><script>document.body.innerHTML = '{written}'</script>",
            "/leaves": "<script>location = '/x/1/delete'</script>",
            "*": "done",
        }
    )
    stats = crawl(site.url, render_js=True, workers=1, **MEMBER).run()
    assert "/leaves" in site.paths
    assert acted(site) == []
    assert stats.by_skip_reason == {"action": 2}
