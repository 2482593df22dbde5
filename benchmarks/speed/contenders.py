"""The same eval for each contender, and the proof that it did all of it."""

import json
import sqlite3
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from measure import HERE, Model, Usage, measure
from workload import (
    AUTHOR_MODEL,
    CONCURRENCY,
    CRITIC_MODEL,
    JUDGE_MODEL,
    RUBRIC,
    SYSTEM_PROMPTS,
    questions,
)

REDRAFT = str(Path(sys.executable).with_name("redraft"))

_STORED = """
WITH mine AS (
    SELECT run_id FROM runs WHERE eval_id = '{eval_id}' AND stop_reason IN ('done', 'accepted')
)
SELECT
    (SELECT count(*) FROM mine) AS runs,
    (SELECT count(*) FROM rounds JOIN mine USING (run_id) WHERE answer <> '') AS rounds,
    (SELECT count(*) FROM calls JOIN mine USING (run_id) WHERE cost > 0) AS calls,
    (SELECT count(*) FROM scores JOIN mine USING (run_id) WHERE passed) AS scores
"""

_INSPECT_TASK = f"""
from inspect_ai import Task, task
from inspect_ai.dataset import Sample, csv_dataset
from inspect_ai.scorer import model_graded_qa
from inspect_ai.solver import generate, system_message


@task
def support():
    cases = csv_dataset("cases.csv")
    samples = [
        Sample(case.input, target={RUBRIC!r}, metadata={{"system": system}})
        for case in cases
        for system in {list(SYSTEM_PROMPTS.values())!r}
    ]
    solver = [system_message("{{system}}"), generate()]
    return Task(samples, solver=solver, scorer=model_graded_qa())
"""


@dataclass(frozen=True)
class Trial:
    """A folder with a sheet of cases in it, where a contender keeps all that it stores."""

    model: Model
    folder: Path
    cases: int
    strategy: str = "direct"

    @property
    def calls(self) -> dict[str, int]:
        """By model. With one revision, each of the two answers is critiqued and judged."""
        if self.strategy == "direct":
            return dict.fromkeys((AUTHOR_MODEL, JUDGE_MODEL), self.runs)
        return dict.fromkeys((AUTHOR_MODEL, CRITIC_MODEL, JUDGE_MODEL), 2 * self.runs)

    @property
    def runs(self) -> int:
        return self.cases * len(SYSTEM_PROMPTS)

    def time(
        self, command: list[str], settings: dict[str, str], *, cached: bool = False
    ) -> tuple[Usage, str]:
        (self.folder / "cases.csv").write_text("\n".join(["input", *questions(self.cases)]))
        usage, printed = measure(command, self.folder, self.model.environment | settings)
        calls, peak = self.model.take_calls()
        wanted = {} if cached else self.calls
        expect(f"calls by {command[0]}", calls, wanted)
        return usage._replace(calls_at_once=peak), printed


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        sys.exit(f"Wrong {what}: {found}, where there should be {wanted}.")


def bare(trial: Trial) -> Usage:
    command = [sys.executable, str(HERE / "bare_client.py"), str(trial.cases), trial.strategy]
    usage, passed = trial.time(command, {})
    expect("verdicts for the bare client", int(passed), trial.runs)
    return usage


def redraft(
    trial: Trial, *, cache: bool = False, cached: bool = False, langchain: bool = False
) -> Usage:
    command = [REDRAFT, "eval", "cases.csv", "--judge=helpfulness", f"--judge-model={JUDGE_MODEL}"]
    command += [f"--concurrency={CONCURRENCY}", "--json", *([] if cache else ["--no-cache"])]
    for name, system in SYSTEM_PROMPTS.items():
        variant = {"name": name, "system": system, "strategy": trial.strategy}
        variant |= {"model": AUTHOR_MODEL, "critic_model": CRITIC_MODEL}
        (trial.folder / f"{name}.yaml").write_text(json.dumps(variant))
        command.append(f"--variant={name}.yaml")
    home = trial.folder / "redraft"
    settings = {"REDRAFT_HOME": str(home)}
    # Azure's dated API is Chat Completions too, and goes through LangChain.
    if langchain:
        address = trial.model.environment["OPENAI_BASE_URL"]
        settings["OPENAI_BASE_URL"] = f"{address}?api-version=2024-10-21"
    usage, printed = trial.time(command, settings, cached=cached)

    expect("work left for the next reader", list((home / "spool").iterdir()), [])
    query = _STORED.format(eval_id=json.loads(printed)["eval_id"])
    _, stored = measure([REDRAFT, "sql", query, "--json"], trial.folder, settings)
    answers, calls = trial.calls[AUTHOR_MODEL], sum(trial.calls.values())
    wanted = {"runs": trial.runs, "rounds": answers, "scores": answers, "calls": calls}
    expect("rows in Redraft's history", json.loads(stored), [wanted])
    return usage


def promptfoo(trial: Trial, program: str) -> Usage:
    question = {"role": "user", "content": "{{input}}"}
    config = {
        "providers": [f"openai:chat:{AUTHOR_MODEL}"],
        "prompts": [
            json.dumps([{"role": "system", "content": system}, question])
            for system in SYSTEM_PROMPTS.values()
        ],
        "tests": "file://cases.csv",
        "defaultTest": {
            "assert": [{"type": "llm-rubric", "value": RUBRIC}],
            "options": {"provider": f"openai:chat:{JUDGE_MODEL}"},
        },
    }
    (trial.folder / "promptfooconfig.json").write_text(json.dumps(config))
    command = [program, "eval", "--config=promptfooconfig.json", f"--max-concurrency={CONCURRENCY}"]
    command += ["--no-cache", "--no-share", "--no-table", "--no-progress-bar"]
    off = ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION", "DEBUG_LOG")
    settings = {f"PROMPTFOO_DISABLE_{name}": "1" for name in off}
    usage, _ = trial.time(command, settings | {"PROMPTFOO_CONFIG_DIR": str(trial.folder)})

    with closing(sqlite3.connect(trial.folder / "promptfoo.db")) as db:
        [passed] = db.execute("SELECT count(*) FROM eval_results WHERE success").fetchone()
    expect("passes in promptfoo's database", passed, trial.runs)
    return usage


def inspect(trial: Trial, program: str) -> Usage:
    (trial.folder / "support.py").write_text(_INSPECT_TASK)
    # The limit is for each model, so the samples in flight are limited too.
    limits = [f"--max-connections={CONCURRENCY}", f"--max-samples={CONCURRENCY}"]
    grader = {"model": f"openai/{JUDGE_MODEL}", "max_connections": CONCURRENCY}
    grader["model_args"] = {"responses_api": False}
    command = [program, "eval", "support.py", f"--model=openai/{AUTHOR_MODEL}", *limits]
    command += ["-M", "responses_api=false", f"--model-role=grader={json.dumps(grader)}"]
    usage, _ = trial.time([*command, "--display=none", "--no-log-realtime"], {})

    [log] = (trial.folder / "logs").glob("*.eval")
    _, header = measure([program, "log", "dump", "--header-only", str(log)], trial.folder, {})
    [score] = json.loads(header)["results"]["scores"]
    found = score["scored_samples"], score["metrics"]["accuracy"]["value"]
    expect("samples and accuracy in Inspect AI's log", found, (trial.runs, 1))
    return usage
