"""One selection means the same runs to every feature that takes it."""

import json
from dataclasses import fields
from datetime import UTC, date, datetime
from functools import partial

from redraft import store
from redraft.core.records import Case, Score, Variant
from redraft.experiments.queries import assignment_rows
from redraft.insights.queries.drift import suite_evals
from redraft.insights.queries.trends import totals
from redraft.projects.deletion.removal import preview_deletion
from redraft.runs.export import export_json
from redraft.runs.queries.feedback import give_feedback
from redraft.runs.queries.log import find_runs
from redraft.runs.queries.outcomes import run_outcome_rows
from redraft.runs.selection import Selection
from redraft.tuning.queries.examples import ExampleFilter, matching_runs
from support.downloads import written
from support.sample_runs import direct_run, model_call, reflected_run, saved

MARCH, MAY = datetime(2026, 3, 10, tzinfo=UTC), datetime(2026, 5, 10, tzinfo=UTC)


def test_each_field_selects_the_same_runs_everywhere(project):
    wanted = reflected_run(
        started_at=MARCH,
        source="live",
        model="wanted",
        eval_id="e",
        experiment="x",
        user_id="u",
        conversation="talk",
        import_id="i",
        scores=[Score(round=1, scorer="check", value=1, passed=True)],
    )
    for call in wanted.calls:
        call.started_at = MARCH
    other = direct_run(
        started_at=MAY,
        case=Case(input="Other"),
        steered_from="another",
        violations=["Be kind."],
        variant=Variant(name="other", strategy="direct"),
        calls=[model_call("author", 0, cost=7, started_at=MAY)],
    )
    saved(project, wanted)
    saved(project, other)
    give_feedback(project, wanted.run_id, "up")
    values = {
        "search": "refund",
        "since": date(2026, 5, 10),
        "until": date(2026, 3, 10),
        "before": MAY,
        "variant": "careful",
        "model": "wanted",
        "source": "live",
        "stop_reason": "accepted",
        "eval": "e",
        "experiment": "x",
        "revised": True,
        "steered": False,
        "category": "accuracy",
        "tool": "wikipedia",
        "thumbs": "up",
        "passed": True,
        "run_ids": [wanted.run_id],
        "users": ["u", *map(str, range(60))],
        "conversation": "talk",
        "import_id": "i",
        "outcome": "low_csat",
        "in_evals": True,
        "themes": ["t"],
        "broke_rule": False,
    }
    assert {each.name for each in fields(Selection)} == {
        *values,
        "superseded",
        "fault",
        "rule",
        "rule_status",
    }
    item = {"run_id": wanted.run_id, "item": "question", "theme_id": "t", "by_person": False}
    store.append(project, {"theme_items": [item]} | run_outcome_rows(wanted, {"csat": 1}))
    store.append(project, store.merge(*(assignment_rows("x", str(n), "a") for n in range(60))))

    for name, value in values.items():
        selection, run = Selection(**{name: value}), other if name == "since" else wanted
        assert find_runs(project, selection, limit=5).run_ids == [run.run_id], name
        figures = totals(project, selection)
        assert (figures["runs"], figures["spend"]) == (1, run.cost), name
        assert suite_evals(project, selection) == []
        [exported] = json.loads(written(partial(export_json, project), selection))
        assert exported["run_id"] == run.run_id, name
        teachable = matching_runs(project, ExampleFilter(selection, unchecked=True), pairs=False)
        assert list(teachable) == [run.run_id] * (not run.violations), name
        assert preview_deletion(project, selection).runs == 1, name
