"""The docs say all that there is, and their examples work."""

import configparser
import importlib
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys

import pytest

import sitewalk
from sitewalk import crawl, export
from sitewalk.cli.main import COMMANDS
from tests.support.commands import ROOT, run

PAGES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
}
EVERYTHING = "\n".join(PAGES.values())
EXAMPLES = {path.read_text(encoding="utf-8") for path in ROOT.glob("examples/*.py")}


def parsers():
    modules = {"crawl": "crawl", **{name: module for name, (module, _, _) in COMMANDS.items()}}
    return {
        name: importlib.import_module(f"sitewalk.cli.{module}").parser()
        for name, module in modules.items()
    }


def blocks(language, text):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def commands_in(text):
    for block in blocks("console", text):
        for line in re.findall(
            r"^\$ (?:\w+=(?:\$\(.*?\)|\S+) )*(?:sitewalk|python crawler\.py) (.*)",
            block.replace("\\\n", ""),
            re.M,
        ):
            yield shlex.split(re.split(r" (?:\||>|&&|&$)", line)[0], comments=True)


def test_the_generated_files_are_up_to_date():
    for path, text in runpy.run_path(str(ROOT / "scripts/generate.py"))["generated"]().items():
        assert path.read_text(encoding="utf-8") == text, "run: python scripts/generate.py"


def test_every_command_flag_and_public_name_is_documented():
    words = [f"sitewalk {name}" for name in COMMANDS] + sitewalk.__all__[1:]
    for parser in parsers().values():
        for action in parser._actions:
            words += [
                flag
                for flag in action.option_strings
                if flag != f"--no-{action.dest}".replace("_", "-")
            ]
    missing = {word for word in words if not re.search(rf"(?<![\w-]){word}(?![\w-])", EVERYTHING)}
    assert not missing


def test_requirements_txt_and_setup_cfg_agree():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    running = (ROOT / "requirements.txt").read_text().partition("\n\n")[0].splitlines()[1:]
    assert running == setup["options"]["install_requires"].strip().splitlines()


@pytest.mark.parametrize("name", PAGES)
def test_each_link_leads_somewhere(name):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", PAGES[name], flags=re.S)
    for target, fragment in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        path = (ROOT / name).parent / target if target else ROOT / name
        assert path.exists(), target
        if fragment:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert fragment in [
                re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
            ]


def test_the_readme_leads_to_every_page_and_the_docs_show_the_example_files():
    assert [name for name in PAGES if f"({name}" not in PAGES["README.md"]] == ["README.md"]
    shown = re.findall(r"\[(examples/\w+\.py)\]\S+\n\n```python\n(.*?)```", EVERYTHING, re.S)
    assert len(shown) == 5
    for path, code in shown:
        assert (ROOT / path).read_text(encoding="utf-8") == code


def test_the_architecture_names_every_folder_and_no_file_that_is_gone():
    page, package = PAGES["docs/architecture.md"], ROOT / "sitewalk"
    folders = {path.parent.name for path in package.glob("*/__init__.py")}
    table = page.partition("## The folders")[2].partition("\n## ")[0]
    assert set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\|.*?\|", table, re.M)))) == folders
    both = page + PAGES["docs/extending.md"]
    paths = re.findall(r"(?<!Save this as )`([\w/]+(?:\.py|/))`", both)
    assert len(paths) > 50
    assert not [
        path
        for path in paths
        if "NAME" not in path and not (package / path).exists() and not (ROOT / path).exists()
    ]


def test_each_command_shown_has_valid_flags_and_values():
    known, shown = parsers(), list(commands_in(EVERYTHING))
    assert len(shown) > 40
    for args in shown:
        parser = known[args.pop(0) if args[0] in COMMANDS else "crawl"]
        parser.given(parser.parse(args))


@pytest.fixture(scope="module")
def shop(loopback_only):
    server = runpy.run_path(str(ROOT / "examples/shop.py"))["start"]()
    yield f"http://localhost:{server.server_port}"
    server.shutdown()
    server.server_close()


@pytest.mark.slow
def test_the_readmes_commands_run_in_order(shop, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/README.md").write_text("# Top\n[Up](#top)\n")
    (tmp_path / "map.csv").write_text("/catalog.php,/products?page=1\n")
    jobs = [shlex.split(job) for job in re.findall(r"`sitewalk (.*?)`", PAGES["README.md"])]
    assert len(jobs) >= 7
    for args in [*commands_in(PAGES["README.md"]), *jobs]:
        if args[0] != "serve":  # it would not end
            finds_the_broken_link = args == ["check", "example.com"]
            run(
                *(arg.replace("example.com", shop) for arg in args),
                cwd=tmp_path,
                code=finds_the_broken_link,
            )


@pytest.fixture(scope="module")
def stores(shop, tmp_path_factory):
    """What the examples take for granted."""
    folder = tmp_path_factory.mktemp("stores")
    crawl(shop, store=folder / "site.db").run()
    export(folder / "site.db", folder / "storage", format="crawlee")
    for name in ("monday.db", "friday.db"):
        shutil.copy(folder / "site.db", folder / name)
    return folder


@pytest.mark.slow
@pytest.mark.xdist_group("docs")
@pytest.mark.parametrize(
    "code",
    [
        pytest.param(code, id=f"{name}-{number}")
        for name, text in PAGES.items()
        for number, code in enumerate(blocks("python", text))
        if code not in EXAMPLES and not re.match("docs/(tutorial|guides/)", name)  # test_guides.py
    ],
)
def test_each_python_example_runs(code, shop, stores, tmp_path):
    # A cluster and Scrapfly have their own tests. Here the rest of those examples runs.
    code = re.sub(r'ray="auto", store="site.db"|transport="scrapfly"', "workers=1", code)
    done = subprocess.run(
        [sys.executable, "-c", code.replace("https://example.com", shop)],
        cwd=shutil.copytree(stores, tmp_path / "work"),
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
