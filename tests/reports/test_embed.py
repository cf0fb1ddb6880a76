"""`embed`, and search by meaning, with the real model and on both back ends."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitewalk import UsageError, crawl, embed, open_store, search
from sitewalk.cli.main import main
from sitewalk.reports.embed import DEFAULT_MODEL
from sitewalk.reports.passages import LENGTH, PageText
from tests.promises.conftest import load  # noqa: F401
from tests.promises.stored_crawls import FOLDER
from tests.support.filling import fill, outlined, page, paths
from tests.support.sites import links

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("stores")]

VACATION = "How much vacation do employees get?"
LEAVE = "Staff have 28 days of paid leave a year."
PAGES = {
    "/handbook": f"# Handbook\nWelcome.\n## Safety\nWear a helmet.\n## Time off\n{LEAVE}",
    "/garage": "# Garage\nWe repair cars and trucks.",
    "/kitchen": "# Kitchen\nGet soup and bread at noon.",
}


@pytest.fixture(scope="module", autouse=True)
def model_folder():
    hub = pytest.importorskip("huggingface_hub", reason="needs the embed extra")
    tokenizer = hub.try_to_load_from_cache(DEFAULT_MODEL, "tokenizer.json")
    if not isinstance(tokenizer, str):
        pytest.skip(f"needs: hf download {DEFAULT_MODEL} onnx/model.onnx tokenizer.json")
    return Path(tokenizer).parent


@pytest.fixture
def own_model(model_folder, tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    for name in ("onnx/model.onnx", "tokenizer.json"):
        (folder / Path(name).name).symlink_to(model_folder / name)
    return folder


def filled(location):
    return fill(location, *(outlined(path, text, ["time-off"]) for path, text in PAGES.items()))


@pytest.fixture(scope="module")
def location(new_store):
    location = filled(new_store())
    assert paths(search(location, VACATION).hits) == ["/kitchen"]
    embed(location)
    return location


def test_a_passage_with_none_of_the_words_answers_the_question(location):
    results = search(location, VACATION.replace("get", "receive"))
    hit = results.hits[0]
    assert (hit.text, hit.headings) == (f"Time off\n{LEAVE}", ["Handbook", "Time off"])
    assert hit.link.endswith("/handbook#time-off")
    assert results.by_meaning and "meaning" in results.notice


@pytest.mark.parametrize(
    ("query", "options", "expected"),
    [
        ("automobile", {}, "/garage"),
        ("automobile", {"url": "kitchen"}, ""),
        ('"automobile"', {}, ""),
        ("Who fixes an automobile? -trucks", {}, ""),
        ("soup", {}, "/kitchen"),
        ("What is quantum chromodynamics?", {}, ""),
    ],
)
def test_filters_and_operators_hold_and_the_unrelated_is_left_out(
    location, query, options, expected
):
    assert paths(search(location, query, **options).hits) == expected.split()


def test_paging_gives_each_page_once(location):
    query = "Do workers get holidays, lunch and vehicle repairs?"
    whole = search(location, query).hits
    assert len(whole) == 3
    assert [search(location, query, limit=1, offset=n).hits[0] for n in range(3)] == whole


def test_a_stopped_run_goes_on_and_search_says_what_is_missing(new_store):
    location = fill(new_store(), *(page(f"/{n}", text=f"Car number {n}.") for n in range(80)))

    def stop(done):
        if done.pages == 70:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        embed(location, on_progress=stop)
    results = search(location, "Which car has the number 79?")
    assert paths(results.hits)[0] == "/79"
    assert "Run embed again: it has not seen 17 pages" in results.notice
    done = embed(location)
    assert (done.embedded, done.reused) == (16, 64)
    assert search(location, "Which car is red?").warning is None
    assert embed(location).embedded == 0


def test_after_since_only_what_changed_is_embedded(serve, new_store):
    text = {"now": LEAVE}
    site = serve({"/": links("/a", "/b"), "/a": "We repair cars.", "/b": lambda _: text["now"]})
    old, new = new_store(), new_store()
    crawl(site.url, store=old, in_process=True).run()
    first = embed(old)
    text["now"] = "Lunch is at noon."
    crawl(site.url, store=new, since=old, in_process=True).run()
    second = embed(new, since=old if "://" in old else None)  # a password is never stored
    assert (second.embedded, second.reused) == (1, first.embedded - 1)
    assert search(new, "midday meal").hits[0].url == site("/b")


@pytest.mark.parametrize("name", sorted(path.name for path in FOLDER.glob("format-?.*")))
def test_a_released_store_can_be_embedded(load, name):  # noqa: F811
    location = load(name)
    assert not search(location, "teapot").hits
    embed(location)
    assert search(location, "teapot").hits[0].title == "Kettle"


def test_a_model_that_changed_or_is_gone_is_named_and_words_still_match(own_model, tmp_path):
    location = filled(str(tmp_path / "a.db"))
    first = embed(location, own_model)
    assert paths(search(location, "automobile").hits) == ["/garage"]
    other = shutil.copytree(own_model, tmp_path / "other", symlinks=True)
    (other / "1_Pooling").mkdir()
    (other / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    shutil.rmtree(own_model)
    results = search(location, VACATION)
    assert paths(results.hits) == ["/kitchen"]
    assert f"Only words were matched, since {own_model} is no folder" in results.notice
    assert embed(location, DEFAULT_MODEL).embedded == 0
    assert embed(location, other).embedded == first.embedded


@pytest.mark.parametrize(
    ("model", "message"),
    [("./absent", "is no folder with"), ("a/b/c d", "neither a folder"), (None, "cannot use the")],
)
def test_a_bad_model_is_refused_and_the_vectors_stay(location, own_model, model, message):
    (own_model / "model.onnx").unlink()
    (own_model / "model.onnx").write_text("not a model")
    with pytest.raises(UsageError, match=message):
        embed(location, model or own_model)
    assert search(location, "automobile").total == 1


def test_the_command_counts_and_makes_no_store(tmp_path, capsys):
    location = filled(str(tmp_path / "a.db"))
    assert main(["embed", location]) == 0
    assert f"Embedded 5 passages with {DEFAULT_MODEL}, and reused 0." in capsys.readouterr().err
    assert main(["embed", str(tmp_path / "absent.db")]) == 2
    assert not list(tmp_path.glob("absent*"))


def test_an_open_store_sees_new_vectors(new_store):
    location = filled(new_store())
    with open_store(location) as store:
        assert not search(store, "automobile").hits
        embed(location)
        assert search(store, "automobile").hits


def test_an_assistant_searches_by_meaning(serve, tmp_path):
    from tests.support.mcp_client import over_stdio

    crawl(serve({"/": "We repair cars."}).url, store=tmp_path / "a.db", in_process=True).run()
    embed(tmp_path / "a.db")
    with over_stdio(tmp_path) as assistant:
        found = assistant("search_pages", manifestPath="a.db", query="automobile")
    assert found["results"][0]["text"] == "We repair cars."


@given(st.lists(st.sampled_from(["## A", "word " * 150, "x" * 1500, "One. " * 300]), max_size=6))
def test_passages_are_short_and_hold_all_the_text(lines):
    text = PageText(outlined("/", "\n".join(lines)))
    pieces = [text.text[start:end] for start, end in text.passages()]
    assert all(len(piece) <= LENGTH for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.text.split())


def test_a_process_reads_the_vectors_once_and_keeps_one_stores(location, tmp_path, monkeypatch):
    from sitewalk.reports import meaning

    other = fill(str(tmp_path / "a.db"), page("/bikes", text="We mend cars and bicycles."))
    embed(other)
    assert paths(search(other, "automobile").hits) == ["/bikes"]
    read = []
    real = meaning.all_vectors
    monkeypatch.setattr(meaning, "all_vectors", lambda store: read.append(1) or real(store))
    found = [paths(search(each, "automobile").hits) for each in (location, location, other)]
    assert found == [["/garage"], ["/garage"], ["/bikes"]]
    assert len(read) == 2
