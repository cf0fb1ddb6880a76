"""Files of the npm packages that `.ci/run` installs beside the interpreter."""

import sys
from pathlib import Path

import pytest


def npm_file(path):
    file = Path(sys.prefix, "node_modules", path)
    if not file.is_file():
        pytest.skip("needs the npm packages that .ci/run installs")
    return file
