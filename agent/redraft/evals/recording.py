"""Storing the records of an eval's units, and counting them towards its progress."""

import asyncio
from collections import defaultdict
from concurrent.futures import Future

from redraft import store
from redraft.core.project import Project
from redraft.core.records import UNFINISHED, Call, Run, Score
from redraft.evals.unit import UnitListener
from redraft.jobs.progress import Progress
from redraft.runs.execute import Recorder
from redraft.scorers.failures import first_failure
from redraft.store.runs import call_rows, score_rows, superseded_rows
from redraft.strategies.listener import Listener


class _Spending(Listener):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def call_made(self, call: Call) -> None:
        self._progress.add_spend([call])


class Recording(UnitListener):
    def __init__(self, project: Project, progress: Progress) -> None:
        self._project = project
        self._progress = progress
        self._spending = _Spending(progress)
        self._unconfirmed: defaultdict[str, list[Future[None]]] = defaultdict(list)

    async def making(self, run: Run, replaces: str | None) -> Listener:
        if replaces:
            # First, so that no crash can leave two runs in one place.
            await store.save(self._project, superseded_rows([replaces]))
        return Recorder(self._project, run, self._spending)

    def scorer_called(self, run: Run, call: Call) -> None:
        self._submit(run, call_rows(run, [call]))
        self._spending.call_made(call)

    def scored(self, run: Run, scores: list[Score]) -> None:
        self._submit(run, score_rows(run.run_id, scores))

    async def finished(self, run: Run, scores: list[Score]) -> None:
        for write in reversed(self._unconfirmed.pop(run.run_id, [])):
            if not write.done():
                await asyncio.wrap_future(write)
            write.result()
        if run.stop_reason in UNFINISHED or run.answer is None:
            self._progress.advance(run.stop_detail or "It ended with no answer.")
        else:
            self._progress.advance(first_failure(scores))

    def _submit(self, run: Run, rows: store.Rows) -> None:
        self._unconfirmed[run.run_id].append(store.submit(self._project, rows))
