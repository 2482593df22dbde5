"""Storing the example as a project of its own."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import chain

import numpy as np

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.project import FOLDER, Project
from redraft.core.records import Run, new_id, now
from redraft.core.settings import home
from redraft.evals.queries.definition import Pins, save_eval, state_rows
from redraft.experiments.lifecycle import design_experiment
from redraft.experiments.queries import assignment_rows, store_experiment
from redraft.experiments.releases import Event, record
from redraft.insights.themes import queries as themes
from redraft.library.queries.judges import judge_version_rows, save_judge
from redraft.library.queries.variants import save_variant
from redraft.library.suites import save_suite
from redraft.projects.example.naming import NAME, is_example
from redraft.projects.example.shop import Shop
from redraft.projects.queries.example import random_queue
from redraft.review.queries.labels import label_row, save_labels
from redraft.runs.queries.feedback import feedback_rows
from redraft.runs.queries.outcomes import outcome_rows
from redraft.runs.selection import Selection
from redraft.store.connection import alone
from redraft.store.errors import storage_failure
from redraft.store.runs import run_rows
from redraft.store.snapshot import scratch_folder

AUTHOR = "model-written"
EXPERIMENT, SUITE = "policy-first-trial", "customer-questions"
_CASES, _LABELS, _CUSTOMERS, _DAYS = 100, 120, 700, 30
_RESOLVED = {True: 0.88, False: 0.15}
_VECTOR_LENGTH = 384


def open_example() -> Project:
    """The example project, which is made if it isn't there."""
    folder = home() / FOLDER / NAME
    if not any(each.name.casefold() == NAME.casefold() for each in Project.every()):
        with scratch_folder(Project.default()) as scratch:
            draft = Project(scratch / NAME, NAME)
            draft.folder.mkdir(mode=0o700)
            _fill(draft)
            # In one step, so that nobody sees half of it.
            with alone(draft):
                try:
                    folder.parent.mkdir(mode=0o700, exist_ok=True)
                    draft.folder.rename(folder)
                except OSError as error:
                    if not folder.is_dir():
                        raise storage_failure(folder, error) from error
    if not is_example(project := Project.named(NAME)):
        raise RedraftError(f'The example needs the name "{NAME}", and a project of yours has it.')
    return project


def _fill(project: Project) -> None:
    shop = Shop()
    shop.variants = [save_variant(project, each) for each in shop.variants]
    shop.pin_judge(save_judge(project, shop.rubric))
    store.append(project, judge_version_rows([shop.judge]))
    _add_experiment(project, shop)
    _add_labels(project, shop, _add_eval(project, shop))
    _add_themes(project, shop)


def _add_experiment(project: Project, shop: Shop) -> None:
    end = now() - timedelta(hours=2)
    start = end - timedelta(days=_DAYS)
    design = design_experiment(
        project, EXPERIMENT, shop.variants, metric="resolved", smallest_lift=0.15
    )
    definition = design.model_dump(mode="json", exclude={"name", "status", "created_at"})
    store_experiment(project, EXPERIMENT, start, "stopped", definition)
    record(project, Event(EXPERIMENT, "started", AUTHOR, happened_at=start))
    record(project, Event(EXPERIMENT, "stopped", AUTHOR, happened_at=end))
    rows = []
    for number in range(_CUSTOMERS):
        user, at = f"customer-{number}", start + (end - start) * (number + 0.5) / _CUSTOMERS
        arm, asked = design.arm_of(user), shop.situation()
        live = {"source": "live", "experiment": EXPERIMENT, "user_id": user}
        run = shop.run(asked, shop.case(asked), arm.variant, at, **live)
        resolved = shop.chance.random() < _RESOLVED[shop.is_right[run.run_id]]
        about = {"run_id": run.run_id, "experiment": EXPERIMENT, "user": user}
        said = [outcome_rows(run.run_id, "resolved", float(resolved), **about)]
        if shop.chance.random() < 0.3:
            thumb = feedback_rows(
                run.run_id, "up" if resolved else "down", role="customer", who=user
            )
            said.append(thumb)
        rows.append(_dated(assignment_rows(EXPERIMENT, user, arm.name), at))
        rows.append(_dated(store.merge(*said), at + timedelta(minutes=5)))
        rows.append(_finished(run))
    store.append(project, store.merge(*rows))


def _add_eval(project: Project, shop: Shop) -> str:
    asked = [shop.situation() for _ in range(_CASES)]
    cases = [shop.case(each, f"question-{number}") for number, each in enumerate(asked, 1)]
    suite = save_suite(project, SUITE, cases)
    pins = {
        each.name: Pins(
            variant=each.model_dump(mode="json"),
            plan={"models": {}, "lessons": []},
            function=False,
            tools=[],
            fell_back=False,
        )
        for each in shop.variants
    }
    eval_id = save_eval(
        project,
        "Two prompts (model-written example)",
        cases,
        pins,
        [shop.judge],
        suite_id=suite.suite_id,
        suite=SUITE,
        suite_version=suite.version,
        repeats=1,
        options={},
    )
    at = now() - timedelta(minutes=1)
    runs = [
        shop.run(situation, case, variant, at, source="eval", eval_id=eval_id)
        for situation, case in zip(asked, cases, strict=True)
        for variant in shop.variants
    ]
    store.append(project, store.merge(*map(_finished, runs), state_rows(eval_id, "finished")))
    return eval_id


def _add_labels(project: Project, shop: Shop, eval_id: str) -> None:
    drawn = random_queue(project, shop.judge.name, eval_id, AUTHOR, _LABELS)
    values = {True: [4, 5, 5], False: [1, 2, 2]}
    save_labels(
        project,
        (
            label_row(
                each,
                shop.judge,
                AUTHOR,
                "random",
                shop.chance.choice(values[shop.is_right[each.run_id]]),
            )
            for each in drawn
        ),
    )


def _add_themes(project: Project, shop: Shop) -> None:
    faults = {each["problem"]: each["name"] for each in shop.data["faults"].values()}
    named: list[tuple[themes.Kind, str, str]] = [
        *(("topic", name, about) for name, about in shop.data["topics"].items()),
        *(("fault", name, problem) for problem, name in faults.items()),
    ]
    # No real text is near this centre, so runs that people add get themes of their own.
    nowhere = themes.packed(np.ones(_VECTOR_LENGTH, np.float32))
    made = {
        name: themes.Theme(new_id(), kind, name, about, nowhere, 1) for kind, name, about in named
    }
    store.append(project, themes.theme_rows(made.values()))

    def theme_of(item: themes.Item) -> str | None:
        fault = next((name for problem, name in faults.items() if problem in item.text), None)
        name = shop.topic_of.get(item.text, fault)
        return made[name].theme_id if name else None

    items: Iterable[themes.Item] = [
        *chain(*themes.items_of(project, "topic", Selection(), "unsorted")),
        *chain(*themes.items_of(project, "fault", Selection(), "unsorted")),
    ]
    themes.store_sorting(project, [(each, theme_of(each)) for each in items])


def _finished(run: Run) -> store.Rows:
    at = run.started_at + timedelta(seconds=run.seconds or 0)
    return _dated(run_rows(run, at), at)


def _dated(rows: store.Rows, at: datetime) -> store.Rows:
    """Rows are stamped when they are made, and these belong to the past."""
    stamps = {"assigned_at", "given_at", "scored_at"}
    return {
        table: [{**row, **dict.fromkeys(stamps & row.keys(), at)} for row in batch]
        for table, batch in rows.items()
    }
