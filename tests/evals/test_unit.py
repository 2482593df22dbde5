import asyncio

from redraft.core.records import Variant
from redraft.evals.pending import Pending
from redraft.evals.queries.definition import load_eval
from redraft.evals.setup import restore_plans, set_up
from redraft.library.suites import resolve_suite
from redraft.runs.scoring import resolve_scorers
from support.evals import GOOD, SLOPPY, sums

REFLECTING = Variant(name="reflecting", system=GOOD.system)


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
