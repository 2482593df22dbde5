import asyncio
import pickle
import subprocess
import sys
from pathlib import Path

from redraft.core.records import Variant
from redraft.evals.pending import Pending
from redraft.evals.queries.definition import load_eval
from redraft.evals.setup import restore_plans, set_up
from redraft.library.suites import resolve_suite
from redraft.runs.scoring import resolve_scorers
from support.evals import GOOD, SLOPPY, doubler, sums

REFLECTING = Variant(name="reflecting", system=GOOD.system)

WORKER = """
import asyncio, pickle, sys
from redraft.evals.unit import UnitListener, do_unit
from redraft.models import Gateway

class Memory(dict):
    put = dict.__setitem__

class Keeping(UnitListener):
    async def finished(self, run, scores):
        records.append((run, scores))

async def main():
    async with Gateway(Memory()) as gateway:
        await do_unit(pickle.load(sys.stdin.buffer), gateway, Keeping())

records = []
asyncio.run(main())
pickle.dump((records, list(sys.modules)), sys.stdout.buffer)
"""


def units_of(project, variants, **options):
    scorers = resolve_scorers(project, ["number"], ["helpfulness"])
    sides = [(variant, None) for variant in variants]
    setup = set_up(project, resolve_suite(project, sums(2)), sides, scorers, **options)
    record = load_eval(project, setup.save())
    plans = restore_plans(project, record.eval_id, {})

    async def read():
        return [u async for u in Pending(project, record, "missing").units(plans, setup.scorers)]

    return asyncio.run(read())


def test_a_unit_is_one_case_with_the_variants_that_share_its_draft(project, server):
    units = units_of(project, [GOOD, SLOPPY, REFLECTING], repeats=2)
    assert [[(t.case.id, t.repeat, t.plan.variant.name) for t in u.tasks] for u in units] == [
        [(case, repeat, name) for name in names]
        for case in ("c1", "c2")
        for repeat in (0, 1)
        for names in (["good", "reflecting"], ["sloppy"])
    ]


def test_a_pickled_unit_is_done_in_a_process_with_no_history(
    project, server, tmp_path, monkeypatch
):
    server.responder = doubler
    sent = pickle.dumps(units_of(project, [GOOD, REFLECTING])[0])
    assert b"sk-test" not in sent and bytes(project.folder) not in sent

    elsewhere = tmp_path / "worker"
    monkeypatch.setenv("REDRAFT_HOME", str(elsewhere))
    done = subprocess.run([sys.executable, "-c", WORKER], input=sent, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    records, modules = pickle.loads(done.stdout)

    found = {
        run.variant.name: (run.answer, run.stop_reason, [score.value for score in scores])
        for run, scores in records
    }
    assert found == {
        "good": ("It is 2", "done", [1, 5]),
        "reflecting": ("It is 2", "accepted", [1, 5]),
    }
    assert sorted(request.kind for request in server.requests) == ["author", "critic", "judge"]
    assert not [name for name in modules if name.startswith(("redraft.store", "duckdb"))]
    assert not list(Path(elsewhere).rglob("*"))
