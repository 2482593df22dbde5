"""Making one run on the command line, and printing it."""

from typing import Any

import typer

from redraft.cli.common import print_json, say, show
from redraft.cli.progress import ProgressLine
from redraft.core.records import Run
from redraft.core.wording import (
    answer_warnings,
    count,
    critique_label,
    format_cost,
    issue_label,
    round_label,
    shorten,
    stop_label,
)
from redraft.runs.attachments.evidence import charts_of
from redraft.runs.live import LiveRun
from redraft.tools.urls import marked_answer


def finish(live: LiveRun) -> Run:
    line = ProgressLine(lambda: live.progress)
    live.on_change = line.show
    try:
        with line:
            live.finish()
    except KeyboardInterrupt:
        live.run.stop_reason = live.run.stop_reason or "cancelled"
    return live.run


def print_run(run: Run, as_json: bool) -> None:
    if as_json:
        print_json(_document(run))
    elif (answer := marked_answer(run)) is not None:
        show(answer)
    _summarise(run)
    if run.stop_reason in ("error", "cancelled"):
        raise typer.Exit(1)


def _document(run: Run) -> dict[str, Any]:
    shown = {"run_id", "stop_reason", "stop_detail", "delivered_round", "model", "seconds"}
    shown |= {"steered_from", "steered_round", "violations"}
    rounds = [each.model_dump(exclude={"details"}) for each in run.rounds]
    return run.model_dump(include=shown) | {
        "answer": run.answer,
        "cost": run.cost,
        "cut_short": run.cut_short,
        "rounds": rounds,
        "warnings": answer_warnings(run),
        "withheld": run.fallback is not None,
        "queries": [call.result for call in run.calls if call.result],
    }


def _summarise(run: Run) -> None:
    say("")
    for each in run.rounds:
        if critique := each.critique:
            say(f"{round_label(run, each)}: {critique_label(each)}. {critique.summary}")
            for number, issue in enumerate(critique.issues, 1):
                say(f"  {number}. {issue_label(issue)}: {shorten(issue.problem, 160)}")
    say(f"{stop_label(run.stop_reason)}. {run.stop_detail}".strip())
    for warning in answer_warnings(run):
        say(warning)
    if charts := charts_of(run):
        say(f"It drew {count(len(charts), 'chart')}. To look, open this run in the app's log.")
    say(f"Cost: {format_cost(run.cost)}. Run {run.run_id}.")
