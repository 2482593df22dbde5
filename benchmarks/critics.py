"""The built-in critic and the starter critics on the same drafts, as Markdown tables.

    python benchmarks/critics.py --gsm8k example_model_solutions.jsonl --minutes 120

Its evals are kept in --home, so running it again carries on with more cases. `--tuning` uses
cases that are set aside for reading critiques and mending prompts, and that no figure rests on.
"""

import argparse
import asyncio
import json
import os
import random
import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd

from redraft.comparisons.critics import compare_critics
from redraft.comparisons.reflection.queries import round_results
from redraft.comparisons.reflection.replay import approved
from redraft.comparisons.study import open_study
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import CRITIC_FIELDS, Case, Variant, fingerprint
from redraft.evals.queries.definition import list_evals
from redraft.evals.runner import Sitting, run_eval
from redraft.evals.setup import set_up
from redraft.jobs.background import run_sync
from redraft.library.queries.suites import iter_cases
from redraft.library.queries.variants import starter_variants
from redraft.library.suites import resolve_suite
from redraft.stats.intervals import mean_interval, wilson_interval
from redraft.stats.wording import format_diff, format_interval

SET_ASIDE = 8
CRITICS = ("reflect", "critic-verify-first", "critic-grounded", "critic-instructions")
AUTHORS = {"GSM8K": "maths-reflect", "support-replies": "support-reflect"}


def cases_of(project: Project, suite: str, arguments: argparse.Namespace) -> list[Case]:
    if suite == "GSM8K":
        rows = map(json.loads, arguments.gsm8k.read_text(encoding="utf-8").splitlines())
        cases = [
            Case(
                input=row["question"],
                expected=row["ground_truth"].rpartition("A: ")[2],
                checks=["number"],
            )
            for row in rows
        ]
    else:
        cases = list(iter_cases(project, resolve_suite(project, suite).suite_id))
    random.Random(0).shuffle(cases)
    return cases[:SET_ASIDE] if arguments.tuning else cases[SET_ASIDE:]


def variants(suite: str, model: str) -> list[Variant]:
    starters = starter_variants()
    author = {"system": starters[AUTHORS[suite]].system, "model": model, "temperature": 0}
    return [
        Variant(
            name=name,
            max_revisions=1,
            max_seconds=7200,
            **author,
            **starters[name].model_dump(include={*CRITIC_FIELDS}),
        )
        for name in CRITICS
    ]


def eval_of(project: Project, suite: str, arguments: argparse.Namespace) -> str:
    """The one that was begun with this model and these prompts, or else a new one."""
    setup = set_up(
        project,
        resolve_suite(project, cases_of(project, suite, arguments)),
        [(each, None) for each in variants(suite, arguments.model)],
        judge_model=arguments.judge_model or arguments.model,
    )
    made_of = [(plan.variant.content_hash, plan.wording) for plan in setup.plans]
    name = f"{suite} {fingerprint([made_of, arguments.tuning, arguments.judge_model])}"
    begun = (each.eval_id for each in list_evals(project) if each.name == name)
    return next(begun, None) or setup.save(name)


async def carry_on(project: Project, eval_id: str, minutes: float) -> None:
    """Cases go in a shuffled order and the clock stops them, so no result decides the sample."""
    with suppress(TimeoutError):
        async with asyncio.timeout(minutes * 60):
            await run_eval(project, Sitting(eval_id))


def table(project: Project, eval_id: str) -> str:
    """On the cases that every critic finished."""
    study = open_study(project, [eval_id])
    measure = study.measure(pass_rate=True)
    rounds = {
        name: round_results(project, study.sides[name], measure.scorer_names) for name in CRITICS
    }
    scored = (
        each.groupby("case")["passed"].agg(lambda p: p.notna().all()) for each in rounds.values()
    )
    cases = set.intersection(*(set(each.index[each]) for each in scored))
    lines = [
        "| Critic | Failing drafts missed | Passing drafts sent back | Fixed | Broken "
        "| Net change (points) | Tokens a run |",
        "|---" * 7 + "|",
    ]
    for name in CRITICS:
        own = rounds[name][rounds[name]["case"].isin(cases)]
        own = own.assign(approved=approved(own))
        drafts = own.drop_duplicates("case").set_index("case")
        after = own[own["delivered"]].set_index("case")["passed"]
        right = drafts["passed"] == 1
        net = measure.metric.compare(drafts["passed"], after)
        tokens = study.results(measure, name).set_index("case")["tokens"][list(cases)]
        low, high = mean_interval(tokens) or (tokens.mean(),) * 2
        cells = [
            f"`{name}`",
            *map(_share, (drafts["approved"][~right], ~drafts["approved"][right])),
            *map(_share, (after[~right] == 1, after[right] == 0)),
            f"{format_diff(net.diff, 'rate')} ({format_interval(net.ci_low, net.ci_high, 'rate')})",
            f"{tokens.mean():,.0f} ({low:,.0f} to {high:,.0f})",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join([*lines, "", *(d.sentence for d in compare_critics(study, measure, CRITICS))])


def _share(hits: pd.Series) -> str:
    interval = wilson_interval(hits.sum(), len(hits))
    ends = f" ({interval.low:.0%} to {interval.high:.0%})" if interval else ""
    return f"{hits.sum()} of {len(hits)}{ends}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gsm8k", type=Path, required=True, help="From grade-school-math.")
    parser.add_argument("--minutes", type=float, default=120, help="0 only prints the tables.")
    parser.add_argument("--suite", choices=AUTHORS, action="append")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--model", default="SmolLM3-3B@embedded")
    parser.add_argument("--judge-model", help="For support-replies. By default, --model.")
    parser.add_argument("--home", type=Path, default=Path(__file__).parent / ".work" / "critics")
    arguments = parser.parse_args()
    os.environ["REDRAFT_HOME"] = str(arguments.home)
    project, suites = Project.default(), arguments.suite or list(AUTHORS)
    try:
        for suite in suites:
            eval_id = eval_of(project, suite, arguments)
            if arguments.minutes:
                run_sync(carry_on(project, eval_id, arguments.minutes / len(suites)))
            print(f"\n{suite}\n\n{table(project, eval_id)}")
    except RedraftError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
