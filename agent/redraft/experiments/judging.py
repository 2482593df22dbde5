"""An experiment's background judge, which is one more rule."""

import asyncio

from redraft.core.project import Project
from redraft.experiments.definition import Experiment, list_experiments
from redraft.insights.rules import Rule, apply_rules, list_rules, pins, rule_status
from redraft.stats.wording import format_value


def all_rules(project: Project) -> list[Rule]:
    return [*filter(None, map(_rule_of, list_experiments(project))), *list_rules(project)]


async def judge_waiting_runs(project: Project) -> bool:
    """A batch for each experiment and standing rule. True if more are ready."""
    return await apply_rules(project, await asyncio.to_thread(all_rules, project))


def judging_status(project: Project, experiment: Experiment) -> tuple[str, str]:
    """A sentence on what has been judged and spent, and why judging has stopped if it has."""
    if rule := _rule_of(experiment):
        return rule_status(project, rule)
    if not experiment.judge:
        return "", ""
    share = f"{experiment.judge_share * 100:g}% of runs are judged for {experiment.judge.name}"
    return f"{share}, under a cap of {format_value(experiment.judge_cap, 'dollars')}.", ""


def _rule_of(experiment: Experiment) -> Rule | None:
    if not (experiment.judge and experiment.scorer) or experiment.status == "draft":
        return None
    return Rule(
        name=experiment.name,
        pinned=pins([experiment.judge]),
        share=experiment.judge_share,
        cap=experiment.judge_cap,
        experiment=experiment.name,
    )
