import random

import pytest

from support.kills import SCENARIOS, kill_and_finish
from support.scripted_server import judgement

ROWS = {
    "importing a log": 2500,
    "taking traces": 500,
    "attaching a table": 100_000,
    "scoring in place": 150,
}


@pytest.mark.parametrize("work", SCENARIOS)
def test_work_that_is_killed_and_done_again_stores_what_unbroken_work_does(work, server, tmp_path):
    server.responder = lambda request: judgement(random.Random(request.text).randint(1, 5))

    stored, _ = kill_and_finish(SCENARIOS[work], tmp_path / "work", random.Random(work), times=2)

    assert stored[0] == ROWS[work] if work in ROWS else all(stored)
