"""One server for the tests that need none of their own."""

import pytest


@pytest.fixture(scope="module")
def api(loopback_only, tmp_path_factory):
    pytest.importorskip("uvicorn")
    from tests.support.api_server import in_process

    folder = tmp_path_factory.mktemp("api")
    with pytest.MonkeyPatch.context() as patch, in_process(folder) as server:
        patch.setattr("sitewalk.web.api.jobs._TIDY_EVERY", 0.5)
        yield server
