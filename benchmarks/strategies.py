"""All seven strategies on a sample of the json-extraction suite, as a Markdown table.

    python benchmarks/strategies.py --cases 20 --minutes 60

Replies are cached in --home, so running it again replays what was done and carries on.
"""

import argparse
import os
import platform
import random
import sys
import time
from pathlib import Path
from typing import Any

from redraft import sql
from redraft.comparisons.study import open_study
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Variant
from redraft.evals.evaluate import evaluate
from redraft.evals.results import EvalResults
from redraft.library.queries.suites import iter_cases
from redraft.library.suites import resolve_suite
from redraft.models.embedded.catalogue import machine
from redraft.stats.wording import format_diff, format_interval, format_p, format_value

SUITE = "json-extraction"
BASELINE = "direct"
CASES_A_STEP = 2

# Smaller than the starters, since two cores write some 15 tokens a second.
OPTIONS: dict[str, dict[str, Any]] = {
    "direct": {},
    "reflect": {},
    "chain_of_thought": {},
    "self_consistency": {"samples": 3},
    "reflexion": {},
    "constitution": {"principles": ["Every value matches the message."]},
    "tree_of_thoughts": {"breadth": 2, "keep": 1, "depth": 2},
}


def variants(model: str, max_tokens: int, only: list[str] | None) -> list[Variant]:
    """Alike but for their strategy. Those that revise start from the baseline's own answer."""
    return [
        Variant(
            name=strategy,
            strategy=strategy,
            options=options,
            system="Reply with JSON only.",
            model=model,
            temperature=0,
            max_tokens=max_tokens,
            max_revisions=1,
            max_seconds=3600,
        )
        for strategy, options in OPTIONS.items()
        if strategy in (BASELINE, *(only or OPTIONS))
    ]


def run(project: Project, arguments: argparse.Namespace) -> EvalResults:
    """Grow the eval a few cases at a time, so that a time limit leaves every case complete."""
    cases = list(iter_cases(project, resolve_suite(project, SUITE).suite_id))
    random.Random(0).shuffle(cases)
    del cases[arguments.cases :]
    chosen = variants(arguments.model, arguments.max_tokens, arguments.strategy)
    started = time.monotonic()
    for size in range(CASES_A_STEP, len(cases) + CASES_A_STEP, CASES_A_STEP):
        results = evaluate(cases[:size], chosen, name="Strategies benchmark")
        minutes = (time.monotonic() - started) / 60
        print(f"{len(cases[:size])} of {len(cases)} cases, {minutes:.1f} min", file=sys.stderr)
        if results.status != "finished":
            raise RedraftError(f"The eval stopped. {results.eval.status_detail}")
        if minutes >= arguments.minutes:
            break
    return results


def table(results: EvalResults) -> str:
    study = open_study(results.project, [results.eval_id])
    findings = study.compare(study.measure(pass_rate=True), BASELINE)
    used = sql(
        "SELECT variant, avg(input_tokens + output_tokens)::INTEGER::VARCHAR AS tokens FROM runs "
        f"WHERE eval_id = '{results.eval_id}' GROUP BY variant"
    )
    tokens = dict(zip(used["variant"], used["tokens"], strict=True))
    lines = [
        "| Strategy | Right | 95% interval | Against direct | 95% interval | Won / lost "
        "| Adjusted p | Verdict | Errors | Tokens a run |",
        "|---" * 10 + "|",
    ]
    for variant in results.variants:
        summary = findings.summaries[variant.name]
        right = f"{variant.passed} of {len(summary.values)} ({format_value(summary.mean, 'rate')})"
        ends = [format_value(end, "rate") for end in summary.interval or (None, None)]
        against = [""] * 5
        if variant.name != BASELINE:
            paired = findings.contrast(variant.name).comparison
            against = [
                format_diff(paired.diff, "rate"),
                format_interval(paired.ci_low, paired.ci_high, "rate"),
                f"{paired.wins} / {paired.losses}",
                format_p(paired.p_adjusted),
                paired.verdict,
            ]
        cells = [f"`{variant.name}`", right, " to ".join(ends), *against, str(variant.errors)]
        lines.append(f"| {' | '.join([*cells, tokens[variant.name]])} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=20, choices=range(2, 53), metavar="N")
    parser.add_argument("--minutes", type=float, default=60, help="Start no case after this.")
    parser.add_argument("--model", default="SmolLM2-360M-Instruct@embedded")
    parser.add_argument("--strategy", choices=OPTIONS, action="append", help="Only these.")
    parser.add_argument("--max-tokens", type=int, default=160)
    parser.add_argument("--home", type=Path, default=Path(__file__).parent / ".work" / "strategies")
    arguments = parser.parse_args()
    os.environ["REDRAFT_HOME"] = str(arguments.home)
    project = Project.default()
    try:
        results = run(project, arguments)
    except RedraftError as error:
        sys.exit(str(error))
    print(
        f"{results.eval.cases} random cases of `{SUITE}`, with {arguments.model} and "
        f"{arguments.max_tokens} tokens a reply, on {machine()[0]} {platform.machine()} cores.\n"
    )
    print(table(results))


if __name__ == "__main__":
    main()
