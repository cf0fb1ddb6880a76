import shutil

import pytest

from tests.promises.stored_crawls import FOLDER


@pytest.fixture
def load(request, tmp_path):
    """A function that gives the location of a new copy of a saved store, by its file's name."""

    def load(name):
        saved = FOLDER / name
        if saved.suffix == ".db":
            return str(shutil.copy(saved, tmp_path))
        crawl = saved.stem.replace("-", "")
        postgres = request.getfixturevalue("postgres")
        postgres.sql(f"DROP SCHEMA IF EXISTS sitewalk_{crawl} CASCADE")  # an earlier test's
        postgres.sql(saved.read_text(encoding="utf-8"))
        return postgres.url(crawl)

    return load
