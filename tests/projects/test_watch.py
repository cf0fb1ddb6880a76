"""`sitewalk watch`, as a user runs it."""

import signal

import pytest

from sitewalk.cli.main import main
from sitewalk.projects.project import Project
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
        (["localhost:9", "--store", "x.db"], "unknown flag"),
    ],
)
def test_a_wrong_command_makes_no_project(tmp_path, capsys, words, why):
    assert main(["watch", "--project", str(tmp_path / "site"), *words]) == 2
    assert why in capsys.readouterr().err
    assert not (tmp_path / "site").exists()
