"""A released crawl keeps its archive, its cache, its traps and its downloads."""

from pathlib import Path

import pytest

from sitewalk import audit, crawl, diff, export, open_store
from sitewalk.features.traps import families
from sitewalk.store.traps import traps_of
from tests.promises.stored_archives import LIBRARY, library
from tests.promises.stored_crawls import FOLDER

pytestmark = pytest.mark.xdist_group("stores")


@pytest.fixture(params=sorted(path.name for path in FOLDER.glob("archive-*")))
def archive(request, load):
    return load(request.param)


@pytest.fixture(params=sorted(path.name for path in FOLDER.glob("cache-*")))
def cache(request, load):
    return load(request.param)


@pytest.fixture
def made_in(archive):
    """The format that the archive was saved in."""
    with open_store(archive) as store:
        return store.db.revision().format


TRAP_BY_FORMAT = {
    2: (55, 1, ["--ignore-param", "day"]),
    3: (54, 1, ["--exclude", r"re://[^/]+/events/?\?(?=.*\bday=)"]),
}


def asked(proxy):
    return sorted({seen.path.removeprefix(LIBRARY) for seen in proxy.requests} - {"/robots.txt"})


def statuses(pages):
    return {page.url.removeprefix(LIBRARY): page.status for page in pages}


def test_it_opens_whole(archive, made_in, tmp_path):
    with open_store(archive) as store:
        assert (len(list(store.pages())), store.stats.queued) == (59, 1)
        assert [(file.path, file.size) for file in store.files()] == [("library.test/rules.zip", 8)]
        (trap,) = traps_of(store)
        assert (trap.fetched, trap.skipped, trap.flags) == TRAP_BY_FORMAT[made_in]
        assert [gap.code for gap in store.coverage.gaps] == ["unfinished", "trap"]
    export(archive, tmp_path / "mirror", format="mirror")
    assert (tmp_path / "mirror/library.test/paper.png").read_bytes() == b"\x89PNG"


def test_a_resume_repeats_no_download_and_ends_the_trap_again(
    archive, made_in, tmp_path, monkeypatch
):
    monkeypatch.setattr(families, "SMALL_SITE", 20)
    files = tmp_path / "files"
    with library() as (proxy, options):
        stats = crawl(store=archive, resume=True, max_pages=None, files=files, **options).run()
    # What was cut stays cut. Format 2 kept too little to judge a new way into the calendar by.
    days = [f"/events?day={day}" for day in range(900, 900 + stats.pages - 60)]
    assert asked(proxy) == [*days, "/later", "/map.zip"]
    assert 0 < len(days) < 50 if made_in == 2 else days == []
    assert (stats.files, stats.queued, stats.problem) == (2, 0, None)
    with open_store(archive) as store:
        assert [trap.skipped for trap in traps_of(store)] == ([1, 1] if made_in == 2 else [2])
    assert stats.by_skip_reason == {"trap": 2}
    assert (files / "library.test/map.zip").read_bytes() == b"PK map"
    (finding,) = (each for each in audit(archive).findings if each.check == "near_duplicate")
    (pair,) = finding.examples
    assert pair.url == f"{LIBRARY}/story" and pair.detail.endswith(f"{LIBRARY}/later")


def test_since_takes_bodies_from_it_and_diff_finds_only_the_change(archive, tmp_path):
    new, files = tmp_path / "new.db", tmp_path / "files"
    saving = {"archive": True, "download": "re:zip$", "files": files, "per_host": 1}
    saving["exclude"] = "day=56"  # where the released version cut the calendar
    with library({"/gone": "<title>Back</title>"}) as (proxy, options):
        crawl(LIBRARY, store=new, since=archive, **saving, **options).run()
    revalidated = {seen.path for seen in proxy.requests if seen.headers["If-None-Match"]}
    assert revalidated >= {f"{LIBRARY}/", f"{LIBRARY}/story", f"{LIBRARY}/style.css"}
    assert (files / "library.test/rules.zip").read_bytes() == b"PK rules"
    result = diff(archive, new)
    assert [change.url for change in result.changed] == [f"{LIBRARY}/gone"]
    assert (result.added, result.removed, result.unchanged) == ([], [], 58)


def test_it_answers_an_offline_crawl(archive):
    pages = statuses(crawl(LIBRARY, cache=archive, offline=True, max_depth=1, workers=1))
    assert pages.items() >= {"/": 200, "/old": 301, "/story": 200, "/gone": 404}.items()


def test_a_released_cache_is_unchanged_offline_and_is_added_to_online(cache):
    before = Path(cache).read_bytes()
    pages = statuses(crawl(LIBRARY, cache=cache, offline=True, workers=1))
    assert pages == {"/": 200, "/old": 301, "/story": 200, "/gone": 404, "/rules.zip": 200}
    assert Path(cache).read_bytes() == before

    for expected in (["/later", "/map.zip"], []):
        with library() as (proxy, options):
            crawl([LIBRARY, f"{LIBRARY}/later"], cache=cache, exclude="/events", **options).run()
        assert asked(proxy) == expected
