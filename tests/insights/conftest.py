import json

import pytest
from typer.testing import CliRunner

import redraft
from redraft.cli.main import app
from support.traffic import Planted, knowing


@pytest.fixture
def command():
    def run(*words, status=0):
        result = CliRunner().invoke(app, [*map(str, words), "--json"], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout)

    return run


@pytest.fixture
def plant(server, tmp_path):
    server.responder = knowing

    def run(runs, seed=0):
        planted = Planted(runs, seed)
        redraft.import_runs(planted.write(tmp_path / "shop.jsonl"))
        return planted

    return run
