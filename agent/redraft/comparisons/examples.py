"""The answers behind the numbers. Text is loaded only for the examples that are shown."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from redraft.comparisons.measure import Measure
from redraft.comparisons.queries import load_definition
from redraft.comparisons.study import Study
from redraft.comparisons.verdicts import Findings
from redraft.core.project import Project
from redraft.core.records import Run
from redraft.core.wording import count
from redraft.runs.queries.records import load_runs
from redraft.stats.wording import format_value

_PROMPTS = {"system": "System prompt", "prompt": "Prompt template"}


@dataclass(frozen=True)
class Answer:
    """One side of a disagreement. `grade` is for the case, and so covers all its repeats."""

    variant: str
    run: Run
    grade: str
    reasons: list[str]
    won: bool


class Change(NamedTuple):
    name: str
    before: str
    after: str


def side_by_side(
    project: Project, findings: Findings, measure: Measure, variant: str, cases: pd.DataFrame
) -> list[tuple[Answer, Answer]]:
    """The baseline's and the variant's answer to each of `cases`, rows of `disagreements`.

    Among repeats, the one shown is the one most in line with the gap.
    """
    results = findings.results
    results = results[results["case"].isin(cases.index) & results["value"].notna()]
    repeats = dict(list(results[~results["error"]].groupby(["case", "variant"])))
    wanted = []
    for case, row in cases.iterrows():
        for name, mean in ((findings.baseline, row["baseline"]), (variant, row["variant"])):
            runs = repeats[case, name].set_index("run_id")["value"]
            higher = mean == max(row["baseline"], row["variant"])
            won = higher != findings.metric.lower_is_better
            grade = _grade(mean, len(runs), measure)
            wanted.append((runs.idxmax() if higher else runs.idxmin(), name, grade, won))
    loaded = {
        run.run_id: run for run in load_runs(project, [w[0] for w in wanted], with_calls=False)
    }
    answers = [
        Answer(name, run, grade, reasons(run, run.delivered_round, measure), won)
        if (run := loaded.get(run_id))
        else None
        for run_id, name, grade, won in wanted
    ]
    return [(a, b) for a, b in zip(answers[::2], answers[1::2], strict=True) if a and b]


def reasons(run: Run, round: int | None, measure: Measure) -> list[str]:
    """What the measure's scorers said of one round."""
    versions = {(scorer.name, scorer.version): scorer for scorer in measure.scorers}
    broken = run.violations if measure.with_rules and round == run.delivered_round else []
    lines = [f"It breaks a rule: {rule}" for rule in broken]
    for score in run.scores:
        scorer = versions.get((score.scorer, score.scorer_version))
        if scorer is None or score.round != round:
            continue
        if score.value is None:
            outcome = "unscored"
        elif scorer.kind == "check":
            outcome = "passed" if score.passed else "failed"
        else:
            outcome = f"{score.value:g}" + (" of 5" if scorer.kind == "judge" else "")
        lines.append(f"{score.scorer}: {outcome}. {score.reason}".strip())
    return lines


def definition_changes(
    study: Study, baseline: str, variant: str
) -> tuple[list[Change], list[Change]] | None:
    """How two variants' prompts differ, and their other settings. None for imported results."""
    imported = {each.eval_id for each in study.evals if each.imported}
    sides = [study.sides[baseline], study.sides[variant]]
    before, after = (
        None if s.eval_id in imported else load_definition(study.project, s) for s in sides
    )
    if before is None or after is None:
        return None
    labels = {"name", "version", "description"}
    old, new = before.model_dump(exclude=labels), after.model_dump(exclude=labels)
    changed = [key for key in old if old[key] != new[key]]
    prompts = [Change(_PROMPTS[key], old[key], new[key]) for key in changed if key in _PROMPTS]
    settings = [
        Change(key.replace("_", " ").capitalize(), _setting(old[key]), _setting(new[key]))
        for key in changed
        if key not in _PROMPTS
    ]
    return prompts, settings


def _grade(mean: float, repeats: int, measure: Measure) -> str:
    unit = measure.metric.unit
    if unit == "rate" and not measure.metric.lower_is_better:
        if repeats == 1:
            return "Passed" if mean else "Failed"
        return f"Passed {round(mean * repeats)} of {count(repeats, 'repeat')}"
    shown = f"Scored {mean:.3g}" if unit in ("rate", "score") else format_value(mean, unit)
    return shown if repeats == 1 else f"{shown} on average over {repeats} repeats"


def _setting(value: object) -> str:
    if isinstance(value, dict):
        value = [f"{key}: {each}" for key, each in value.items()]
    if isinstance(value, list):
        return ", ".join(map(str, value)) or "none"
    return "not set" if value is None else str(value)
