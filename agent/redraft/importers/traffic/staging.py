"""Spans that are sent as they end become runs. One that comes late makes its run again."""

from datetime import timedelta

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Variant, now
from redraft.importers.traffic import queries
from redraft.importers.traffic.logged import Marks, as_run, rows_of
from redraft.importers.traffic.spans import assemble
from redraft.runs.queries.records import load_runs

QUIET_WITH_ROOT = timedelta(seconds=2)
QUIET_WITHOUT_ROOT = timedelta(seconds=60)
"""A trace's root ends last, so without it more is likely to come."""
KEPT_FOR = timedelta(days=1)
_AT_ONCE = 200


def settle_traces(project: Project) -> bool:
    """Make the runs of traces that have gone quiet. True if any others are waiting."""
    while (batch := _settle_some(project))[0] == _AT_ONCE:
        pass
    return batch[1] > 0


def _settle_some(project: Project) -> tuple[int, int]:
    """How many were settled, and how many were not."""
    quiet = now() - QUIET_WITH_ROOT, now() - QUIET_WITHOUT_ROOT
    with store.transaction(project):
        waiting = queries.waiting_traces(project, *quiet, _AT_ONCE + 1)
        settled = [each for each in waiting[:_AT_ONCE] if each.is_settled]
        spans = queries.staged_spans(project, [each.source_key for each in settled])
        made = load_runs(
            project, [each.run_id for each in settled if each.run_id], with_calls=False
        )
        before = {run.run_id: run for run in made}
        rows, remade, changed = [], [], []
        for key, run_id, _ in settled:
            try:
                logged = assemble(spans[key])
            except (RedraftError, ValueError, RecursionError):
                pass  # Such as a trace that has nothing to do with a model.
            else:
                run = as_run(
                    logged, Variant(name=logged.variant or "traces", strategy="direct"), Marks()
                )
                run.source, run.run_id = "live", run_id or run.run_id
                if old := before.get(run_id := run.run_id):
                    remade.append(run_id)
                    changed += [run_id] * ((old.answer, old.question) != (run.answer, run.question))
                rows.append(rows_of(run, logged, Marks()))
            rows.append(
                {"traces": [{"source_key": key, "run_id": run_id, "spans": len(spans[key])}]}
            )
        queries.store_traces(project, store.merge(*rows), remade, changed)
    return len(settled), len(waiting) - len(settled)


def forget_old_spans(project: Project) -> None:
    queries.forget_spans(project, now() - KEPT_FOR)
