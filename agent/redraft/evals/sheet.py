"""An eval's runs as the rows of a sheet."""

from collections.abc import Iterator
from typing import Any

from redraft.core.project import Project
from redraft.evals.queries.definition import Eval
from redraft.evals.queries.results import ResultRun, result_rows

Sheet = tuple[list[str], Iterator[list[Any]]]


def run_sheet(project: Project, record: Eval) -> Sheet:
    """One row for each run, with three columns for each scorer."""
    plain = ["variant", "repeat", "question", "expected", "answer", "outcome"]
    graded = [f"{name}{part}" for name in record.scorers for part in ("", " passed", " reason")]

    def rows() -> Iterator[list[Any]]:
        for run in each_run(project, record):
            grades = [run["grades"].get(name) for name in record.scorers]
            yield [
                run["case_id"],
                *(run.get(name) for name in plain),
                *(
                    each and each.get(part)
                    for each in grades
                    for part in ("value", "passed", "reason")
                ),
                run["stop_detail"] if run["errored"] else None,
                *(run.get(name) for name in ("cost", "seconds", "run_id", "cut_short")),
                "\n".join(run["violations"]) or None,
            ]

    last = ["error", "cost", "seconds", "run_id", "cut_short", "violations"]
    return ["case", *plain, *graded, *last], rows()


def each_run(project: Project, record: Eval) -> Iterator[ResultRun]:
    return result_rows(project, record.eval_id, record.cases, len(record.variants) * record.repeats)
