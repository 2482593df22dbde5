"""Stored evals with a judge's scores, and labels for them."""

from datetime import timedelta

from redraft import store
from redraft.core.records import Case, Round, Run, Score, Variant, now
from redraft.evals.queries import definition
from redraft.review.queries.labels import Answer, label_row, save_labels
from redraft.review.queries.queues import SHUFFLED
from redraft.scorers.judges.rubric import BUILT_IN_JUDGES
from redraft.store.runs import run_rows


def pinned_judge(name="helpfulness", version="judge-model/one", **fields):
    return BUILT_IN_JUDGES[name].changed(edit=1, pinned=version, **fields)


JUDGE = pinned_judge()


def judged_run(case, variant, score, judge=JUDGE, answer=None, **fields):
    """A score of None is unscored."""
    passed = None if score is None else score >= judge.pass_mark
    grade = Score(
        round=0,
        scorer=judge.name,
        scorer_version=judge.version,
        value=score,
        passed=passed,
        reason="The judge's reasons.",
    )
    usual = {
        "case": Case(id=f"c{case}", input=f"Question {case}?"),
        "variant": Variant(name=variant, strategy="direct")
        if isinstance(variant, str)
        else variant,
        "model": "author-model",
        "stop_reason": "done",
        "delivered_round": 0,
        "rounds": [Round(round=0, answer=answer or f"Answer {case}.")],
        "scores": [grade],
    }
    return Run(**(usual | fields))


def store_eval(project, runs, scorers=(JUDGE,), suite="support", days_ago=0):
    eval_id = definition.save_eval(
        project,
        suite,
        list({run.case.id: run.case for run in runs}.values()),
        {run.variant.name: {} for run in runs},
        scorers,
        suite_id=suite,
        suite=suite,
        suite_version=1,
        repeats=1 + max(run.repeat for run in runs),
        options={},
    )
    for run in runs:
        run.started_at = now() - timedelta(days_ago)
    add_runs(project, eval_id, runs)
    return eval_id


def add_runs(project, eval_id, runs):
    for run in runs:
        run.eval_id, run.source = eval_id, "eval"
    store.append(
        project, store.merge(*map(run_rows, runs), definition.state_rows(eval_id, "finished"))
    )


def judged_eval(project, scores, judge=JUDGE, **options):
    """From {variant: [the judge's score of each case]}. Returns the eval's id."""
    runs = [
        judged_run(case, variant, score, judge)
        for variant, values in scores.items()
        for case, score in enumerate(values)
    ]
    return store_eval(project, runs, [judge], **options)


def label_randomly(project, eval_id, labels, answers, labeller="Ana", judge=JUDGE):
    """Label a person's first `answers` from the random queue. A label of None is a skip.

    `labels` is {variant: [the label of each case]}. Returns the answers, in the order drawn.
    """
    with store.read(project) as db:
        drawn = db.dicts(
            f"{SHUFFLED} ORDER BY place LIMIT $most",
            {"who": labeller, "judge": judge.name, "eval": eval_id, "most": answers},
        )
    found = [Answer(row["run_id"], row["round"]) for row in drawn]
    values = [labels[row["variant"]][int(row["case_id"][1:])] for row in drawn]
    save_labels(
        project,
        (
            label_row(answer, judge, labeller, "random", value)
            for answer, value in zip(found, values, strict=True)
        ),
    )
    return found
