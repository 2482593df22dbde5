"""A grid of answers. It is one eval, which the usual runner fills wherever it has no answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Self

from redraft import store
from redraft.comparisons.side_by_side import queries
from redraft.comparisons.side_by_side.draft import Column, Draft, as_text
from redraft.comparisons.side_by_side.queries import Cell
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import UNFINISHED, Case, Preference, Variant, fingerprint, new_id
from redraft.core.wording import shorten
from redraft.evals.estimate import Estimate, estimate, estimate_scoring
from redraft.evals.queries.definition import Eval, load_eval, load_pins
from redraft.evals.results import job_key
from redraft.evals.runner import Sitting, eval_job
from redraft.evals.setup import Setup, pin_for_rescoring, set_up
from redraft.jobs.background import is_running
from redraft.library.queries.suites import SuiteInfo, find_suite, iter_cases, suite_info
from redraft.library.queries.variants import all_variants, propose_variant
from redraft.library.suites import resolve_suite, save_suite
from redraft.library.uploads import summarise
from redraft.library.written_prompts import named_apart
from redraft.review.queries.calibration import NOT_BLIND
from redraft.runs.scoring import resolve_scorers
from redraft.scorers.scoring import Scorer

JUDGE = "helpfulness"


@dataclass(frozen=True)
class Grid:
    project: Project
    record: Eval
    draft: Draft
    cases: list[Case]
    columns: list[Column]
    cells: dict[tuple[str, str], Cell]

    @classmethod
    def load(cls, project: Project, eval_id: str) -> Self:
        with store.read(project):
            if (definition := queries.load_definition(project, eval_id)) is None:
                raise RedraftError("There is no such grid. Its runs may have been deleted.")
            record = load_eval(project, eval_id)
            cases = list(iter_cases(project, record.suite_id or ""))
            cells = {(c.case_id, c.variant): c for c in queries.load_cells(project, eval_id)}
        context, files = cases[0].context or "", cases[0].attachments
        draft = Draft(as_text(cases), context=context, attachments=files, **definition)
        return cls(project, record, draft, cases, draft.columns, cells)

    @property
    def eval_id(self) -> str:
        return self.record.eval_id

    @property
    def is_running(self) -> bool:
        return is_running(self.project, job_key(self.eval_id))

    @property
    def is_scored(self) -> bool:
        """It is then an eval like any other, and a change starts a new grid."""
        return bool(self.record.scorers)

    def row(self, case: Case, *, blind: bool = False) -> list[tuple[Column, Cell | None]]:
        cells = [(each, self.cells.get((case.id, each.variant.name))) for each in self.columns]
        place = [self.eval_id, case.id]
        return (
            sorted(cells, key=lambda c: fingerprint([place, c[0].variant.name])) if blind else cells
        )

    def winners(self, who: str) -> dict[str, str]:
        """Run ids by case. A pick lapses when its row gets a new answer."""
        rows = {
            case.id: {c.run_id for _, c in self.row(case) if c and answered(c)}
            for case in self.cases
        }
        return {
            pick.case_id: pick.run_id
            for pick in queries.load_picks(self.project, self.eval_id, who)
            if pick.run_id in rows.get(pick.case_id, ())
            and rows[pick.case_id] <= {pick.run_id, *pick.rivals}
        }

    def pick(self, case: Case, winner: Cell | None, who: str, *, blind: bool) -> None:
        """It is stored as a choice over each other answer of the row. None takes a pick back."""
        shown = [cell for _, cell in self.row(case, blind=blind) if cell and answered(cell)]
        choices = []
        for rival in (each for each in shown if winner and each != winner):
            first, second = (each for each in shown if each in (winner, rival))
            choices.append(
                Preference(
                    preference_id=f"pick-{new_id()}",
                    first_run_id=first.run_id,
                    first_round=first.delivered_round or 0,
                    second_run_id=second.run_id,
                    second_round=second.delivered_round or 0,
                    choice="first" if first == winner else "second",
                    chooser=who,
                    chooser_version="" if blind else NOT_BLIND,
                    by_person=True,
                )
            )
        queries.replace_pick(self.project, self.eval_id, case.id, who, choices)

    def save_column(self, column: Column) -> Variant:
        return propose_variant(
            self.project, named_apart(column.variant, all_variants(self.project))
        )

    def judging(self) -> Estimate:
        """What `make_eval` would take."""
        done = [cell for cell in self.cells.values() if answered(cell)]
        answers = sum(1 + (cell.revisions or 0) for cell in done)
        suite = suite_info(self.project, self.record.suite_id or "")
        return estimate_scoring(self._judges(), len(done), answers, suite)

    def make_eval(self) -> str:
        """Keep its questions as a suite, and have a judge score the answers that it has."""
        project, judges = self.project, self._judges()
        with store.transaction(project):
            self.require_idle()
            record = load_eval(project, self.eval_id)
            if record.suite_version is None:
                stem = shorten(self.cases[0].input, 40)
                names = (f"{stem} {n}" if n > 1 else stem for n in count(1))
                name = next(each for each in names if not find_suite(project, each))
                cases = iter_cases(project, record.suite_id or "")
                suite = save_suite(project, name, cases, "The questions of a side by side.")
                queries.point_at(project, self.eval_id, suite, name)
        eval_job(project, Sitting(self.eval_id, add=judges)).start()
        return self.eval_id

    def _judges(self) -> list[Scorer]:
        judges = resolve_scorers(self.project, judges=[JUDGE])
        return pin_for_rescoring(self.project, judges, self.eval_id)[0]

    def require_idle(self) -> None:
        if self.is_running:
            raise RedraftError("This grid is still being filled. Let it finish, or cancel it.")


def answered(cell: Cell) -> bool:
    return cell.answer is not None and cell.stop_reason not in (None, *UNFINISHED)


def to_run(project: Project, draft: Draft, grid: Grid | None) -> Estimate | None:
    """What it takes to answer the cells that are new, changed or failed. None if there are none."""
    made = queries.made_cells(project, grid.eval_id) if grid and not grid.is_scored else set()
    cases, parts = draft.cases, []
    setup = _set_up(project, draft, summarise(cases, ""))
    for plan in setup.plans:
        if missing := [c for c in cases if (c.id, plan.variant.content_hash) not in made]:
            plan.briefing(missing[0])
            parts.append(estimate(replace(setup, suite=summarise(missing, ""), plans=[plan])))
    return _together(parts, estimate(setup).sent_to) if parts else None


def run_grid(project: Project, draft: Draft, grid: Grid | None) -> str:
    """Start on what is missing, and return the grid's id."""
    cases = draft.cases
    to_run(project, draft, grid)  # So that what it refuses stores nothing.
    setup = _set_up(project, draft, replace(resolve_suite(project, cases), name=""))
    definition = {"prompts": draft.prompts, "models": draft.models, "critic": draft.critic}
    if grid is None or grid.is_scored:
        eval_id = setup.save(f"Side by side: {shorten(cases[0].input, 60)}")
        queries.save_definition(project, eval_id, definition)
    else:
        eval_id = grid.eval_id
        with store.transaction(project):
            grid.require_idle()
            if load_eval(project, eval_id) != grid.record:
                raise RedraftError("This grid has just been changed. Look at it, and press again.")
            # A column keeps the settings that its answers were made with.
            earlier = load_pins(project, eval_id)
            pins = {name: earlier.get(name, new) for name, new in setup.pins.items()}
            queries.reshape(project, eval_id, setup.suite, cases, pins)
            queries.save_definition(project, eval_id, definition)
    eval_job(project, Sitting(eval_id)).start()
    return eval_id


def _set_up(project: Project, draft: Draft, suite: SuiteInfo) -> Setup:
    if not (suite.size and draft.models):
        raise RedraftError("A grid needs a question and a model.")
    return set_up(project, suite, [(column.variant, None) for column in draft.columns])


def _together(parts: Sequence[Estimate], sent_to: str) -> Estimate:
    unpriced = sorted({name for each in parts for name in each.unpriced})
    return Estimate(
        sum(each.runs for each in parts),
        sum(each.fewest_calls for each in parts),
        sum(each.most_calls for each in parts),
        None if unpriced else sum(each.least_cost or 0 for each in parts),
        None if unpriced else sum(each.most_cost or 0 for each in parts),
        unpriced,
        judged=False,
        sent_to=sent_to,
    )
