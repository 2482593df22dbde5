import json

from typer.testing import CliRunner

from redraft.cli.main import app
from redraft.runs.queries.records import load_runs
from support.samples import saved_run


def test_delete_lists_the_copies_before_it_asks(project):
    run = saved_run(project, source="live", user_id="ann\x1b[2J")
    later = saved_run(project, follows=run.run_id)
    command = ["data", "delete", "--user", run.user_id, "--json"]
    refused = CliRunner().invoke(app, command, input="n\n")
    listing, _, _ = refused.stderr.partition("Delete 1 run and its copies for good?")
    assert later.run_id in listing and "backups" in listing and "\x1b" not in listing
    assert len(load_runs(project, [run.run_id, later.run_id])) == 2

    done = json.loads(CliRunner().invoke(app, [*command, "--yes"]).stdout)
    assert (done["deleted"], len(done["copies"])) == (1, 2)
    assert not load_runs(project, [run.run_id, later.run_id])
