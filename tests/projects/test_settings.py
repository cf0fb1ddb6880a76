"""A project's settings file, and its schedule."""

from datetime import datetime, timedelta

import pytest

from sitewalk.errors import UsageError
from sitewalk.inputs.config_files import from_file
from sitewalk.projects.project import Project, Projects
from sitewalk.projects.schedules import next_after

WRITTEN = """# The shop
urls = ["http://shop.test/"]
max-pages = 50  # enough

[audit.severities]
noindex = "error"
"""


def test_saving_keeps_what_a_person_wrote_and_stays_a_config_file(tmp_path):
    project = Project(tmp_path)
    project.settings_path.write_text(WRITTEN, encoding="utf-16")
    settings = project.settings()
    settings.options |= {"max_pages": 60, "select": {"a": "h1"}, "delay": 1}
    settings.every = "1d"
    project.save(settings)

    assert project.settings() == settings
    assert "max-pages = 60  # enough" in project.settings_path.read_text()
    assert project.audit_config() == project.settings_path
    options = {"max_pages": 60, "select": {"a": "h1"}, "delay": 1}
    assert from_file(str(project.settings_path)) == (options, ["http://shop.test/"])


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("[watch]\nkep = 3", "did you mean keep"),
        ("[watch]\nkeep = 0", "keep takes a whole number"),
        ("[watch]\nevery = '5'", "a schedule is"),
        ("[watch]\nevery = '0 0 31 2 *'", "a schedule is"),
        ("store = 'x.db'", "takes no --store"),
        ("max_pages = ", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_file(tmp_path, line, why):
    project = Project(tmp_path)
    project.settings_path.write_text(f"urls = 'shop.test'\n{line}\n")
    with pytest.raises(UsageError, match=f"project.toml.*{why}"):
        project.new_run()
    assert not project.runs()


def test_the_next_run_follows_the_last():
    tuesday = datetime(2026, 3, 3, 9, 30).astimezone()
    assert next_after("6h", tuesday) == tuesday + timedelta(hours=6)
    assert next_after("0 7 * * fri", tuesday) == datetime(2026, 3, 6, 7).astimezone()


def test_a_name_stays_inside_the_folder_and_is_unique(tmp_path):
    projects = Projects(tmp_path)
    names = [projects.create("shop.test:81", name).name for name in (None, None, "../.x", "..")]
    assert names == ["shop.test-81", "shop.test-81-2", "x", "site"]
    assert projects.get("x").settings().urls == ["http://shop.test:81/"]
    assert projects.get("../" + tmp_path.name + "/x") is None
    with pytest.raises(UsageError, match="password"):
        projects.create("http://me:pw@shop.test")
