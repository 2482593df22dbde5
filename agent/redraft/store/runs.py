"""Runs as rows, rows as runs, and ending those whose process died."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from redraft.core.records import Call, Round, Run, Score, now
from redraft.store.database import Database
from redraft.store.spool import Rows, merge
from redraft.store.texts import restore, sharing
from redraft.strategies.violations import hold_to_rules
from redraft.tools.attached.briefing import shown_in

_RUN_FIELDS = (
    "run_id", "started_at", "source", "eval_id", "repeat", "model", "critic_model",
    "experiment", "user_id", "follows", "seen", "wording", "steered_from", "steered_round",
    "conversation", "import_id", "source_key",
)  # fmt: skip
_END_FIELDS = ("stop_reason", "stop_detail", "delivered_round", "seconds", "details", "fallback")


def start_rows(run: Run, lease: str | None = None) -> Rows:
    row = {name: getattr(run, name) for name in _RUN_FIELDS} | {
        "lease": lease,
        "case_id": run.case.id,
        "case_hash": run.case.content_hash,
        "question": run.question,
        "case_definition": run.case.model_dump(exclude_defaults=True),
        "variant": run.variant.name,
        "variant_version": run.variant.version,
        "variant_hash": run.variant.content_hash,
        "strategy": run.variant.strategy,
        "variant_definition": run.variant.model_dump(mode="json"),
    }
    rows = sharing("run_starts", [row], "case_definition", [run.case.context])
    files = [
        {"run_id": run.run_id, "attachment_id": each.id, "name": each.name}
        for each in run.case.attachments
    ]
    return merge(rows, {"attachments": files}) if files else rows


def round_rows(run_id: str, finished: Round) -> Rows:
    row = finished.model_dump(exclude={"critique"})
    return {"rounds": [row | {"run_id": run_id, "words": len(finished.answer.split())}]}


def critique_rows(run_id: str, reviewed: Round) -> Rows:
    where = {"run_id": run_id, "round": reviewed.round}
    critique = reviewed.critique.model_dump() if reviewed.critique else {}
    issues = critique.pop("issues", [])
    return {
        "critiques": [where | critique | {"details": reviewed.details}],
        "issues": [where | issue | {"position": at} for at, issue in enumerate(issues)],
    }


def call_rows(run: Run | None, calls: Sequence[Call]) -> Rows:
    rows = [call.model_dump() | {"run_id": run and run.run_id} for call in calls]
    texts = [run.case.context, shown_in(calls) if run.case.attachments else ""] if run else []
    return sharing("calls", rows, "messages", texts)


def spend_rows(calls: Iterable[Call]) -> Rows:
    """Calls of no run, without their text, which no deletion could find."""
    blank: dict[str, Any] = {"messages": [], "reply": "", "tool_requests": [], "result": None}
    return call_rows(None, [call.model_copy(update=blank) for call in calls])


def score_rows(run_id: str, scores: Iterable[Score]) -> Rows:
    """A score replaces an earlier one of the same round, scorer and scorer version."""
    where = {"run_id": run_id, "scored_at": now()}
    return {"scores": [score.model_dump() | where for score in scores]}


def end_rows(run: Run, finished_at: datetime | None = None) -> Rows:
    own_calls = [call for call in run.calls if call.scorer is None and call.role != "tool"]
    row = {name: getattr(run, name) for name in _END_FIELDS} | {
        "run_id": run.run_id,
        "finished_at": finished_at or now(),
        "revisions": sum(each.kind == "revision" for each in run.rounds),
        "answer_words": None if run.answer is None else len(run.answer.split()),
        "input_tokens": _known_sum(call.input_tokens for call in own_calls),
        "output_tokens": _known_sum(call.output_tokens for call in own_calls),
        "cost": run.cost,
        "cut_short": run.cut_short,
        "violations": None if run.made_elsewhere else run.violations,
    }
    return {"run_ends": [row]}


def run_rows(run: Run, finished_at: datetime | None = None) -> Rows:
    """All of a finished run that was made elsewhere."""
    return merge(
        start_rows(run),
        *(round_rows(run.run_id, each) for each in run.rounds),
        *(critique_rows(run.run_id, each) for each in run.rounds if each.critique),
        call_rows(run, run.calls),
        score_rows(run.run_id, run.scores),
        end_rows(run, finished_at),
    )


def superseded_rows(run_ids: Iterable[str]) -> Rows:
    """Takes runs that an eval makes again out of every view but `calls`."""
    return {"superseded": [{"run_id": run_id} for run_id in run_ids]}


def end_interrupted_runs(db: Database, leases: Sequence[str] | None) -> None:
    """End the unfinished runs of dead processes, or of all, with their best answer so far."""
    unfinished = db.mapping(
        "SELECT run_id, lease FROM store.run_starts ANTI JOIN store.run_ends USING (run_id)"
    )
    run_ids = [run_id for run_id, lease in unfinished.items() if leases is None or lease in leases]
    runs = list(runs_from(db, run_ids, with_calls=True).values()) if run_ids else []
    for run in runs:
        run.stop_reason = "interrupted"
        run.stop_detail = "Redraft stopped before this run had finished."
        run.delivered_round = run.best_round()
        hold_to_rules(run)
    db.insert("run_ends", [row for run in runs for row in end_rows(run)["run_ends"]])


def runs_from(db: Database, run_ids: list[str], with_calls: bool) -> dict[str, Run]:
    def fetch(table: str, order: str = "run_id") -> list[dict[str, Any]]:
        marks = ", ".join("?" * len(run_ids))
        query = f"SELECT * FROM store.{table} WHERE run_id IN ({marks}) ORDER BY {order}"
        rows = db.dicts(query, run_ids)
        return [{name: value for name, value in row.items() if value is not None} for row in rows]

    runs: dict[str, dict[str, Any]] = {
        row["run_id"]: row
        | {"case": row["case_definition"], "variant": row["variant_definition"]}
        | {"rounds": [], "calls": [], "scores": []}
        for row in restore(db, fetch("run_starts"), "case_definition")
    }
    for row in fetch("run_ends"):
        runs.get(row["run_id"], {}).update(row)
    rounds = {(row["run_id"], row["round"]): row for row in fetch("rounds", "round")}
    critiques = fetch("critiques", "rowid")
    for row in critiques:
        reviewed = rounds.get((row["run_id"], row["round"]), {})
        reviewed["details"] = reviewed.get("details", {}) | row.get("details", {})
        if "verdict" in row or "summary" in row:
            reviewed["critique"] = {"verdict": None} | row | {"issues": []}
    for row in fetch("issues", "position") if critiques else []:
        if critique := rounds.get((row["run_id"], row["round"]), {}).get("critique"):
            critique["issues"].append(row)
    calls = fetch("calls", "started_at, call_id") if with_calls else []
    parts = {
        "rounds": list(rounds.values()),
        "calls": restore(db, calls, "messages"),
        "scores": fetch("scores", "round, scorer, scored_at"),
    }
    for part, rows in parts.items():
        for row in rows:
            if row["run_id"] in runs:
                runs[row["run_id"]][part].append(row)
    return {run_id: _as_run(fields) for run_id, fields in runs.items()}


def _as_run(fields: dict[str, Any]) -> Run:
    run = Run.model_validate(fields)
    # Rounds are found by position, so a damaged spool file must not shift them.
    sound = next((at for at, each in enumerate(run.rounds) if each.round != at), len(run.rounds))
    run.rounds = run.rounds[:sound]
    if run.delivered_round is not None and run.delivered_round >= sound:
        run.delivered_round = None
    for each in run.rounds:
        if "same_as" in each.details:
            each.critique = each.critique or run.rounds[each.details["same_as"]].critique
    return run


def _known_sum(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
