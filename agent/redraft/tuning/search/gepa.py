"""GEPA's search, over Redraft's own runs and scores.

GEPA picks the prompt to build on and the cases to learn from, and keeps the Pareto front. It is
synchronous, so it has a thread, and hands each piece of real work to the job's event loop.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from typing import Any

import gepa

from redraft.core.records import Case
from redraft.tuning.search.prompt import feedback
from redraft.tuning.search.trials import Trial, Trials

_SYSTEM = "system"
_BATCH = 3
_MOST_FRUITLESS_REWRITES = 5

Work = Callable[[], Awaitable[Any]]


class _Abandoned(BaseException):
    """Unwinds GEPA, which would catch an Exception and try again."""


def paired_gain(before: Iterable[Trial], after: Iterable[Trial]) -> float:
    """The summed change on cases where both have a score."""
    pairs = ((old.value, new.value) for old, new in zip(before, after, strict=True))
    return round(sum(new - old for old, new in pairs if old is not None and new is not None), 9)


async def evolve(
    trials: Trials, system: str, learn: list[Case], choose: list[Case], seed: int
) -> None:
    """Search until nothing is left to try, or `trials` raises. What was found is in `trials`."""
    loop = asyncio.get_running_loop()
    requests: asyncio.Queue[tuple[Work, Future[Any]] | Exception | None] = asyncio.Queue()
    ended: Future[Any] = Future()

    def send(request: tuple[Work, Future[Any]] | Exception | None) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(requests.put_nowait, request)

    def ask(work: Work) -> Any:
        reply: Future[Any] = Future()
        send((work, reply))
        wait([reply, ended], return_when=FIRST_COMPLETED)
        if not reply.done():
            raise _Abandoned
        return reply.result()

    def search() -> None:
        try:
            _Adapter(trials, system, ask, len(learn)).optimise(learn, choose, seed)
        except _Abandoned:
            pass
        except Exception as error:
            send(error)
        else:
            send(None)

    threading.Thread(target=search, name="gepa", daemon=True).start()
    try:
        while request := await requests.get():
            if isinstance(request, Exception):
                raise request
            work, reply = request
            reply.set_result(await work())
    finally:
        ended.set_result(None)


class _Adapter:
    """GEPA's adapter, and also its rule for accepting a prompt, its stopper and its logger."""

    def __init__(self, trials: Trials, system: str, ask: Callable[[Work], Any], cases: int) -> None:
        self._trials, self._system, self._ask = trials, system, ask
        self._two_passes = 2 * -(-cases // _BATCH)
        self._idle_rounds = 0
        self._fruitless = 0

    def optimise(self, learn: list[Case], choose: list[Case], seed: int) -> None:
        roles: dict[str, Any] = {"adapter": self, "acceptance_criterion": self, "logger": self}
        gepa.optimize(
            {_SYSTEM: self._system},
            learn,
            choose,
            stop_callbacks=self._should_stop,
            reflection_minibatch_size=_BATCH,
            track_best_outputs=False,
            seed=seed,
            **roles,
        )

    def evaluate(
        self, batch: list[Case], candidate: dict[str, str], capture_traces: bool = False
    ) -> gepa.EvaluationBatch[Trial, Trial]:
        made = self._ask(lambda: self._trials.run(candidate[_SYSTEM], batch))
        return gepa.EvaluationBatch(made, list(map(self._number, made)), made)

    def make_reflective_dataset(
        self, candidate: dict[str, str], eval_batch: Any, components_to_update: list[str]
    ) -> dict[str, list[dict[str, str]]]:
        scored = [trial for trial in eval_batch.trajectories if trial.value is not None]
        at_fault = any(trial.value < 1 for trial in scored)
        return {_SYSTEM: [feedback(trial.run) for trial in scored] if at_fault else []}

    def propose_new_texts(
        self,
        candidate: dict[str, str],
        reflective_dataset: Mapping[str, Sequence[Mapping[str, Any]]],
        components_to_update: list[str],
    ) -> dict[str, str]:
        if not (records := reflective_dataset[_SYSTEM]):
            return {}
        proposed = self._ask(lambda: self._trials.rewrite(candidate[_SYSTEM], records))
        self._idle_rounds = 0
        self._fruitless = self._fruitless + 1 if proposed in (None, *self._trials.made) else 0
        return {_SYSTEM: proposed} if proposed else {}

    def should_accept(self, proposal: Any, state: Any) -> bool:
        known = proposal.candidate in state.program_candidates
        return (
            not known and paired_gain(proposal.eval_before.outputs, proposal.eval_after.outputs) > 0
        )

    def log(self, message: str) -> None:
        """GEPA's own logger prints to standard output."""

    def _should_stop(self, gepa_state: Any) -> bool:
        self._idle_rounds += 1
        return self._idle_rounds > self._two_passes or self._fruitless >= _MOST_FRUITLESS_REWRITES

    def _number(self, trial: Trial) -> float:
        """GEPA needs a number. A missing one is "no change": the first prompt's, or no fault."""
        first = self._trials.made[self._system].get(trial.run.case.id)
        known = (trial.value, first.value if first else None)
        return next((value for value in known if value is not None), 1.0)
