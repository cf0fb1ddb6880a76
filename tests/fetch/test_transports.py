"""The default transport and curl keep what every transport promises."""

import pytest

from tests.support.transport_contract import Contract


class TestRequests(Contract):
    options = {"transport": "requests"}


class TestCurl(Contract):
    options = {"transport": "curl"}

    @pytest.fixture(autouse=True)
    def pycurl(self):
        pytest.importorskip("pycurl")
