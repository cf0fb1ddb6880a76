"""`sitewalk watch`, as a user runs it."""

import signal
import time

import pytest

from sitewalk.cli.main import main
from sitewalk.projects.project import Project
from sitewalk.projects.settings import ProjectSettings
from sitewalk.projects.watching import wait_until_due
from tests.support.commands import run, start, wait_until
from tests.support.members import PASSWORD, Members
from tests.support.sites import Reply, links


@pytest.mark.slow
def test_a_login_is_needed_by_each_run_and_never_saved(tmp_path, serve):
    members = Members(serve)
    project = tmp_path / "members"
    login = ["--login", members.site("/login"), "--login-field", "user=ann"]
    run("watch", members.site.url, "--project", project, *login, f"--login-field=pass={PASSWORD}")
    files = [path for path in project.rglob("*") if path.is_file()]
    assert not [path for path in files if b"s3cret" in path.read_bytes()]

    assert "SITEWALK_LOGIN_FIELD" in run("watch", "--project", project, code=3).stderr
    (project / ".env").write_text(f'SITEWALK_LOGIN_FIELD="user=ann\npass={PASSWORD}"', "utf-8")
    members.pages["/item/3"] = 404
    told = run("watch", "--project", project, code=1).stdout
    assert told.startswith("members: runs are complete again, 1 new error\n")
    assert members.site("/item/3") in told


@pytest.mark.slow
def test_a_projects_own_secret_beats_one_in_the_environment(tmp_path, serve, monkeypatch):
    site = serve({"/": links(title="Home")})
    (tmp_path / ".env").write_text('SITEWALK_HEADER="X-Key: its-own"', "utf-8")
    monkeypatch.setenv("SITEWALK_HEADER", "X-Key: of-another-site")
    assert main(["watch", site.url, "--project", str(tmp_path)]) == 0
    assert {seen.headers["X-Key"] for seen in site.requests} - {None} == {"its-own"}


@pytest.mark.slow
def test_a_config_file_gives_its_watch_and_audit_tables_too(tmp_path, serve):
    site = serve({"/": links("/typo", title="Home")})
    config = tmp_path / "site.toml"
    config.write_text('[watch]\nkeep = 5\n[audit.severities]\nstatus_4xx = "off"', "utf-8")
    project = Project(tmp_path / "site")
    assert main(["watch", site.url, "--project", str(project.folder), "--config", str(config)]) == 0
    assert project.settings().keep == 5
    assert project.history()[0].errors == 0


def test_a_slip_in_the_settings_does_not_end_the_schedule(tmp_path, monkeypatch):
    project = Project(tmp_path)
    project.settings_path.write_text('urls = ["localhost:9"]\n[watch]\nevery = "1d', "utf-8")
    mended = project.settings_path.read_text("utf-8") + '"'
    monkeypatch.setattr(time, "sleep", lambda _: project.settings_path.write_text(mended, "utf-8"))
    assert wait_until_due(project)
    assert project.settings().every == "1d"


def test_deleting_a_project_leaves_the_other_files_of_its_folder(tmp_path):
    project = Project(tmp_path)
    project.save(ProjectSettings(urls=["localhost:9"]))
    project.new_run()
    project.dismiss("status_4xx")
    (tmp_path / "index.md").write_text("The site's source", "utf-8")
    project.remove()
    assert [path.name for path in tmp_path.iterdir()] == ["index.md"]


def test_a_new_example_or_recipe_keeps_the_old_recipe(tmp_path):
    project = Project(tmp_path)
    project.save(ProjectSettings(urls=["localhost:9"], example={"name": "Kettle"}))
    project.new_run()
    project.use_recipe("# edited")
    project.new_run()
    project.use_recipe("# another")
    assert (tmp_path / "recipe.old.toml").read_text("utf-8") == "# edited"

    edited = project.settings_path.read_text("utf-8").replace("Kettle", "Teapot")
    project.settings_path.write_text(edited, "utf-8")
    project.new_run()
    assert not project.recipe_path.exists()
    assert (tmp_path / "recipe.old.toml").read_text("utf-8") == "# another"


@pytest.mark.slow
def test_a_killed_watch_resumes_its_run_and_then_keeps_its_schedule(tmp_path, serve):
    slow = [Reply("never", delay=100), "now"]
    site = serve({"/": links("/slow", title="Home"), "/slow": slow})
    project = Project(tmp_path / "site")
    words = ["watch", site.url, "--project", project.folder, "--every", "1s", "-w", "1"]
    with start(*words) as first:
        wait_until(lambda: site.hits("/slow"))
        assert "another watch" in run(*words, code=2).stderr
        first.kill()
    with start(*words) as second:
        wait_until(lambda: len(project.history()) >= 2)
        second.send_signal(signal.SIGTERM)
        assert "Resuming run 1" in second.communicate()[1]
    assert second.returncode == 130
    assert [(each.run, each.pages, each.alert) for each in project.history()[:2]] == [
        (1, 2, None),
        (2, 2, None),
    ]


@pytest.mark.parametrize(
    ("words", "why"),
    [
        ([], "give the URL"),
        (["localhost:9", "--every", "often"], "a schedule is"),
        (["localhost:9", "--alert-on", "eror"], "--alert-on takes one of"),
        (["localhost:9", "--login", "localhost:9/login"], "--login needs"),
        (["localhost:9", "--recipe", "missing.toml"], "cannot read the recipe"),
        (["localhost:9", "--store", "x.db"], "does not take"),
    ],
)
def test_a_wrong_command_makes_no_project(tmp_path, capsys, words, why):
    assert main(["watch", "--project", str(tmp_path / "site"), *words]) == 2
    assert why in capsys.readouterr().err
    assert not (tmp_path / "site").exists()
