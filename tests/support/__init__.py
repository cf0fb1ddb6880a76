"""Servers and helpers that the tests share."""

import pytest

pytest.register_assert_rewrite("tests.support.transport_contract")
