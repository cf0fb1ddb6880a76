"""What a handler does to no effect is pointed out, and nothing else is."""

import pytest

from sitewalk import Router, crawl
from tests.support.commands import run

FOUND = []


def warnings_for(caplog, **options):
    crawl("localhost", **options).close()
    return caplog.messages


def test_a_list_or_dict_that_is_only_filled_is_named(caplog):
    titles, urls, router = {}, set(), Router()

    def remember(url):
        return [urls.add(each) for each in [url]]

    @router.default
    def handler(ctx):
        titles[ctx.url.lower()] = ctx.title
        remember(ctx.url)

    messages = warnings_for(caplog, handler=router, extractors={"a": lambda doc: FOUND.append(1)})
    assert [message.split("'")[1] for message in messages] == ["FOUND", "titles", "urls"]
    assert "ctx.push_data" in messages[0]


def test_one_that_is_also_read_is_not(caplog):
    cache, seen, nested, shared, passed, settings = {}, set(), {"a": {}}, [], [], {}

    def count():
        return len(shared)

    def handler(ctx):
        if ctx.url not in cache:
            cache[ctx.url] = 1
        seen.add(ctx.url)
        nested["a"][ctx.url] = count()
        shared.append(1)
        own = [url for url in ctx.links if url in seen]
        own.append(1)
        ctx.user_data["all"] = passed
        ctx.user_data[settings["key"]] = 1

    assert warnings_for(caplog, handler=handler) == []


@pytest.mark.parametrize(
    ("pushed", "flags", "warnings"),
    [
        ([1], ["-o", "out.csv"], 0),
        ([1], ["-o", "out.csv", "-f", "csv"], 1),
        ([], ["-o", "out.csv", "--min-items", 0], 0),
        ([1], ["-o", "out.jsonl"], 0),
        ([1], ["-o", "out.csv", "--store", "s.db"], 0),
    ],
)
def test_items_that_go_nowhere_are_a_warning(serve, tmp_path, pushed, flags, warnings):
    (tmp_path / "h.py").write_text(f"def handler(ctx): ctx.push_data({pushed})")
    done = run("-l", serve({"/": ""}).url, "--handler", "h.py", *flags, cwd=tmp_path)
    assert done.stderr.count("items are not being kept") == warnings


def test_one_that_is_read_under_another_name_is_not(caplog):
    held, given = set(), []
    settings = {"seen": held}

    def handler(ctx, earlier=given):
        held.add(ctx.url)
        given.append(ctx.url)
        ctx.push_data([len(settings["seen"]), len(earlier)])

    assert warnings_for(caplog, handler=handler) == []
