"""The rules of the layout that import-linter does not check."""

import ast
import re
from functools import cache
from graphlib import TopologicalSorter

import pytest

from tests.support.commands import ROOT

pytestmark = pytest.mark.xdist_group("layout")

SQL = re.compile(
    r"\b(SELECT .* FROM|INSERT INTO|DELETE FROM|UPDATE \w+ SET|ORDER BY|[pu]\.\w+ = \?)"
)
STORE_INTERNALS = {"db", "scan", "select_entries", "note"}


@cache
def parsed(path):
    return list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))


def nodes(folder, without=None):
    for path in sorted((ROOT / folder).rglob("*.py")):
        if not (without and path.is_relative_to(ROOT / without)):
            name = path.relative_to(ROOT)
            yield from ((name, node) for node in parsed(path))


def is_sql(node):
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str) and bool(SQL.search(" ".join(node.value.split())))
    return isinstance(node, ast.Attribute) and node.attr in STORE_INTERNALS


def test_sql_is_only_in_the_store():
    assert any(is_sql(node) for _, node in nodes("sitewalk/store"))
    outside = nodes("sitewalk", without="sitewalk/store")
    assert [f"{path}:{node.lineno}" for path, node in outside if is_sql(node)] == []


def test_no_module_uses_the_private_names_of_another():
    defined, used = {}, []
    for path, node in nodes("sitewalk"):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            defined.setdefault(node.name, set()).add(path)
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self":
            defined.setdefault(node.attr, set()).add(path)
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) != "super()":
            used.append((path, node.attr))
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("sitewalk"):
            assert not [each.name for each in node.names if re.match("_[^_]", each.name)], path
    private = [(path, name) for path, name in used if re.match("_[^_]", name) and name in defined]
    assert [(path, name) for path, name in private if path not in defined[name]] == []


@pytest.mark.parametrize("folder", ["extract", "producer", "consumer", "frontier", "features"])
def test_a_folder_has_no_circle_of_imports(folder):
    imports = {}
    for path, node in nodes(f"sitewalk/{folder}"):
        if isinstance(node, ast.ImportFrom):
            imports.setdefault(".".join(path.with_suffix("").parts), set()).add(node.module)
    assert set(TopologicalSorter(imports).static_order()) >= imports.keys()


def test_no_test_module_imports_another():
    found = [
        str(path)
        for path, node in nodes("tests")
        if isinstance(node, ast.Import | ast.ImportFrom)
        and re.search(r"\btest_", ast.unparse(node))
    ]
    assert found == []
