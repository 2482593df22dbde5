"""Projects from the command line, over the API, in the background and in a backup."""

import json
import os
import subprocess
import sys

import pytest

import redraft
from redraft.core.project import Project
from redraft.core.settings import Endpoint, changing_settings, load_settings
from redraft.projects.backup.making import back_up
from redraft.projects.backup.restoring import restore
from redraft.runs.queries.log import has_runs
from redraft.runs.queries.records import load_run
from support.evals import set_price
from support.live import greeting, serving, wait_until
from support.samples import saved_run


def command(*arguments, **env):
    main = [sys.executable, "-c", "from redraft.cli.main import main; main()"]
    return subprocess.run([*main, *arguments], capture_output=True, text=True, env=os.environ | env)


def test_a_command_that_writes_makes_its_project_and_one_that_reads_does_not(project, server):
    missing = command("--project", "Team", "sql", "FROM runs")
    assert (missing.returncode, Project.every()) == (2, [project])
    asking = ["ask", "Why?", "--strategy", "direct", "--system", "In {{x}}.", "--var", "x=a=b"]
    assert command("--project=Team", *asking).returncode == 0
    assert server.requests[0].messages[0]["content"] == "In a=b."
    listed = command("sql", "SELECT question FROM runs", "--json", REDRAFT_PROJECT="team")
    assert json.loads(listed.stdout) == [{"question": "Why?"}]
    assert redraft.sql("FROM runs").empty


@pytest.mark.parametrize("name", ["", "..", "a/b", "a\\b", "nul", "end.", "x" * 65, "a\nb"])
def test_a_name_that_is_no_folders_is_refused(project, name):
    with pytest.raises(redraft.RedraftError, match="can't be called"):
        Project.named(name, make=True)
    assert Project.every() == [project]


def test_the_api_names_a_project_and_the_worker_judges_its_runs(project, server):
    set_price()
    other = Project.named("Support team", make=True)
    greeting(other, judge="helpfulness", judge_share=1)
    body = {"model": "greeting", "user": "u", "messages": [{"role": "user", "content": "Hi"}]}
    with serving(project) as api:

        def post(project):
            return api.http.post(f"{project}/chat/completions", json=body)

        assert post("").json()["error"]["code"] == "model_not_found"
        assert post("/projects/gone").json()["error"]["code"] == "project_not_found"
        run_id = post("/projects/Support team").json()["id"]
        wait_until(lambda: load_run(other, run_id).scores)
    assert not has_runs(project)


def test_a_backup_holds_every_project_and_a_restore_takes_nothing(project, tmp_path, monkeypatch):
    runs = {name: saved_run(Project.named(name, make=True)) for name in ("default", "Café")}
    with changing_settings() as settings:
        settings.timeout_seconds, settings.max_retries = 7, 1
        settings.endpoints = [Endpoint(name=n, url=f"http://old.test/{n}") for n in "ab"]
    back_up(backup := tmp_path / "all.zip")

    monkeypatch.setenv("REDRAFT_HOME", str(tmp_path / "taken"))
    saved_run(Project.named("café", make=True))
    with pytest.raises(redraft.RedraftError, match="already holds work"):
        restore(backup)
    assert not has_runs(Project.default()) and load_settings().endpoints == []

    monkeypatch.setenv("REDRAFT_HOME", str(tmp_path / "new"))
    with changing_settings() as settings:
        settings.timeout_seconds = 9
        settings.endpoints = [Endpoint(name="b", url="http://new.test")]
    assert restore(backup) == (2, ["default", "Café"], ["the endpoint b", "timeout seconds"])
    assert {name: load_run(Project.named(name), run.run_id) for name, run in runs.items()} == runs
    now = load_settings()
    assert (now.timeout_seconds, now.max_retries) == (9, 1)
    assert [each.url for each in now.endpoints] == ["http://new.test", "http://old.test/a"]
