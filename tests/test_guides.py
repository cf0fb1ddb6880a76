"""The tutorial and the guides, followed step by step as a reader would."""

import os
import re
import runpy
import shlex
import subprocess
import sys

import pytest

from tests.support.commands import ROOT, command

GUIDES = [
    ROOT / "docs/tutorial.md",
    *sorted(ROOT.glob("docs/guides/*.md")),
]
STEP = re.compile(
    r"Save this as `(?P<name>[^`]+)`:\n\n```\w+\n(?P<file>.*?)^```|^```console\n(?P<typed>.*?)^```",
    re.M | re.S,
)


class Reader:
    """Someone with the example shop in one terminal, and an empty folder in another."""

    def __init__(self, folder, programs, shop):
        self.folder, self.shop, self.commands = folder, shop, 0
        self.variables = {
            **os.environ,
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(ROOT),
        }

    def follow(self, text):
        text = re.sub(r"(?<=localhost[:_])8000", str(self.shop.server_port), text)
        for step in STEP.finditer(text):
            if step["name"]:
                path = self.folder / step["name"]
                path.parent.mkdir(exist_ok=True)
                path.write_text(step["file"], encoding="utf-8")
                continue
            for typed in re.split(r"^\$ ", step["typed"].replace("\\\n", ""), flags=re.M)[1:]:
                line, *shown = typed.splitlines()
                if line == "python examples/shop.py --later":
                    self.shop.RequestHandlerClass.later = True
                elif not re.search(r"example\.com|old\.db", line):  # the reader's own site
                    self.run(line, shown)

    def run(self, line, shown):
        done = subprocess.run(
            line,
            shell=True,
            cwd=self.folder,
            env=self.variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=200,
        )
        self.commands += 1
        session = f"$ {line}\n{done.stdout}"
        code = re.search(r"# exits (\d+)$", line)
        assert done.returncode == (int(code[1]) if code else 0), session
        assert "Traceback" not in done.stdout, session
        for expected in filter(None, shown):
            pattern = ".*".join(map(re.escape, expected.split("…")))
            assert re.search(f"^\ufeff?{pattern}$", done.stdout, re.M), f"{expected}\n{session}"


@pytest.fixture
def reader(loopback_only, tmp_path_factory, tmp_path):
    programs = tmp_path_factory.mktemp("programs")
    for name, words in (("sitewalk", command()), ("python", [sys.executable])):
        (programs / name).write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        (programs / name).chmod(0o755)
    shop = runpy.run_path(str(ROOT / "examples/shop.py"))["start"]()
    yield Reader(tmp_path, programs, shop)
    shop.shutdown()
    shop.server_close()


@pytest.mark.slow
@pytest.mark.parametrize("path", GUIDES, ids=lambda path: path.stem)
def test_each_step_gives_the_output_that_is_shown(path, reader):
    for extra in ("xlsxwriter", "warcio"):
        pytest.importorskip(extra)
    reader.follow(path.read_text(encoding="utf-8"))
    assert reader.commands >= 4


@pytest.mark.slow
@pytest.mark.parametrize("typed", ["$ echo 15 euros\n19 …", "$ false", "$ true  # exits 1"])
def test_a_guide_that_is_wrong_fails(typed, reader):
    with pytest.raises(AssertionError):
        reader.follow(f"```console\n{typed}\n```")
