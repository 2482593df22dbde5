"""Made-up histories of any size for the screen benchmark, in the real stored format.

Half a year of work: 45% of the runs are a live experiment, 30% are small evals, 15% are questions
asked by hand and 10% are one large eval, which is the newest. Every run has its own id, time and
case. For speed, 3,000 sets of answers, critiques, calls and scores are used in turn, too far apart
for the compression to see one twice.
"""

import json
import os
import random
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from hashlib import sha256
from itertools import accumulate, product
from pathlib import Path
from typing import Any

import pyarrow

from redraft import store
from redraft.core.project import Project
from redraft.core.records import (
    Call,
    Case,
    Critique,
    Issue,
    Preference,
    Round,
    Run,
    Score,
    Variant,
    fingerprint,
    now,
)
from redraft.evals.queries.definition import save_eval, state_rows
from redraft.experiments import lifecycle
from redraft.library.queries.lessons import add_lesson
from redraft.library.queries.variants import save_variant
from redraft.library.suites import save_suite
from redraft.review.queries.labels import Answer, label_row, save_labels
from redraft.review.queries.queues import SHUFFLED
from redraft.runs.queries.feedback import feedback_rows
from redraft.runs.queries.records import save_preferences
from redraft.scorers.checks import parse_check
from redraft.store.encoding import naive_utc
from redraft.store.runs import run_rows, start_rows

WORK = Path(__file__).parent / ".work"
EXPERIMENT, LARGE_SUITE = "does-reflection-pay", "all-questions"
RARE_WORD, COMMON_WORD = "Zeppelin", "Refund"

_DAYS = 180
_AT_ONCE = 10_240
_BODIES_OF_A_KIND = 500
_COMMONEST = (
    "the of and to a in is that for it you with as on be can are this or your not by will if from "
    "we order an have at more which when also may each account days use should after refund it’s "
    "customer about than first delivery don’t then — price because before support café £20 return"
)
_SYLLABLES = [a + b + c for a, b, c in product("bcdfglmnprstvw", "aeiou", ["", "n", "r", "s", "t"])]
_CATEGORIES = ("accuracy", "unsupported", "completeness", "instructions", "clarity", "tone")
_TOPICS = ("billing", "delivery", "returns", "accounts", "warranty")

Slot = tuple[datetime, dict[str, Any]]
"""When a run starts, and the fields that it is given."""


def history_of(runs: int) -> Path:
    """A data folder, built once a week for each stored format. It needs a model endpoint."""
    sources = [Path(__file__), *sorted(Path(store.__file__).parent.glob("migrations/*.sql"))]
    key = fingerprint([f"{now():%G-%V}", *(each.read_text() for each in sources)])
    folder = WORK / f"history-{runs}-{key}"
    if not folder.exists():
        for stale in WORK.glob(f"history-{runs}-*"):
            shutil.rmtree(stale)
        draft = folder.with_suffix(".draft")
        os.environ["REDRAFT_HOME"] = str(draft)
        Builder(Project.default(), runs).build()
        store.close()
        draft.rename(folder)
    return folder


class Prose:
    """Cuts from one long text whose words follow Zipf's law, so it compresses as prose does."""

    def __init__(self, chance: random.Random, words: int) -> None:
        self.chance = chance
        coined = ("".join(chance.choices(_SYLLABLES, k=2 + n % 2)) for n in range(20_000))
        vocabulary = [*_COMMONEST.split(), *coined]
        weights = list(accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))
        sentences = (
            chance.choices(vocabulary, cum_weights=weights, k=14) for _ in range(words // 14)
        )
        endings = (". ", ". ", ". ", ".\n\n", ".\n\n- ")
        self.text = "".join(" ".join(s).capitalize() + chance.choice(endings) for s in sentences)

    def __call__(self, about: int) -> str:
        start = self.text.index(". ", self.chance.randrange(len(self.text) - 20_000)) + 2
        return self.text[start : start + int(about * self.chance.uniform(0.75, 1.25))].strip()


class Builder:
    def __init__(self, project: Project, runs: int) -> None:
        self.project = project
        self.runs = runs
        self.chance = random.Random(runs)
        self.prose = Prose(self.chance, words=2_000_000)
        self.end = now() - timedelta(hours=1)
        self.start = self.end - timedelta(days=_DAYS)
        self.variants = [
            save_variant(project, Variant(name=name, strategy=strategy, system=self.prose(400)))
            for name, strategy in (("plain", "direct"), ("careful", "reflect"))
        ]
        draft = lifecycle.design_experiment(
            project,
            EXPERIMENT,
            self.variants,
            metric="resolved",
            smallest_lift=0.02,
            judge="helpfulness",
        )
        lifecycle.save_draft(project, draft, "Ana")
        self.experiment = lifecycle.start(project, EXPERIMENT, "Ana")
        assert self.experiment.judge
        self.judge, self.check = self.experiment.judge, parse_check("max_words:720")
        self.eval_ids: list[str] = []
        self.users: set[str | None] = set()
        self.made: Counter[object] = Counter()
        self.bodies: dict[object, store.Rows] = {}

    def build(self) -> None:
        evals = self._eval_slots()
        live = [self._live_slot() for _ in range(self.runs * 45 // 100)]
        asked = [self._asked_slot() for _ in range(self.runs - len(evals) - len(live))]
        slots = sorted([*evals, *live, *asked], key=lambda slot: slot[0])
        for done in range(0, len(slots), _AT_ONCE):
            print(f"\rBuilding {done:,} of {self.runs:,} runs", end="", file=sys.stderr)
            rows = store.merge(*(self.rows_of(slot) for slot in slots[done : done + _AT_ONCE]))
            with store.transaction(self.project) as db:
                for table, batch in rows.items():
                    if batch:
                        db.cursor.register("batch", pyarrow.Table.from_pylist(batch))
                        db.execute(f"INSERT INTO store.{table} BY NAME FROM batch")
        print(file=sys.stderr)
        self._label()
        for _ in range(30):
            add_lesson(self.project, "reflexion", self.prose(150))

    def _case(self, name: str = "") -> Case:
        topic = {"topic": self.chance.choice(_TOPICS)} if name else {}
        return Case(id=name, input=self.prose(160) + "?", vars=topic)

    def _any_time(self) -> datetime:
        return self.start + timedelta(days=self.chance.uniform(0, _DAYS))

    def _live_slot(self) -> Slot:
        at = self._any_time()
        # People come back over a few days, with about three questions each.
        user = f"user-{int((at - self.start) / timedelta(_DAYS) * self.runs * 0.15)}"
        variant = self.experiment.arm_of(user).variant
        fields = {"source": "live", "experiment": EXPERIMENT, "user_id": user}
        return at, fields | {"case": self._case(), "variant": variant}

    def _asked_slot(self) -> Slot:
        source, variant = self.chance.choice(["ask", "cli"]), self.chance.choice(self.variants)
        return self._any_time(), {"source": source, "case": self._case(), "variant": variant}

    def _eval_slots(self) -> list[Slot]:
        small = max(6, self.runs // 1600)
        smoke = [self._case(f"s{n}") for n in range(self.runs * 15 // 100 // small)]
        every = [self._case(f"q{n}") for n in range(self.runs // 20)]
        slots = []
        for number in range(small):
            slots += self._eval("smoke", smoke, self.start + timedelta(_DAYS * number / small))
        return [*slots, *self._eval(LARGE_SUITE, every, self.end - timedelta(days=1))]

    def _eval(self, name: str, cases: list[Case], at: datetime) -> Iterator[Slot]:
        suite = save_suite(self.project, name, cases)
        pins = {arm.name: arm.pins or {} for arm in self.experiment.arms}
        about = {"suite_id": suite.suite_id, "suite": name, "suite_version": suite.version}
        scorers = [self.check, self.judge]
        eval_id = save_eval(
            self.project, name, cases, pins, scorers, **about, repeats=1, options={}
        )
        store.append(self.project, state_rows(eval_id, "finished"))
        with store.transaction(self.project) as db:
            db.execute("UPDATE store.evals SET created_at = ? WHERE eval_id = ?", [at, eval_id])
        self.eval_ids.append(eval_id)
        for number, (case, variant) in enumerate(product(cases, self.variants)):
            fields = {"source": "eval", "eval_id": eval_id, "case": case, "variant": variant}
            yield at + timedelta(seconds=number), fields

    def rows_of(self, slot: Slot) -> store.Rows:
        at, fields = slot
        run = Run(run_id=self._id(at), started_at=at, model=self.judge.choice.name, **fields)
        body = self._body(run)
        while run.experiment and _is_judged(run.run_id) != bool(body["scores"]):
            run.run_id = self._id(at)
        at = naive_utc(at)
        rows = {table: [_moved(row, run.run_id, at) for row in body[table]] for table in body}
        rows["run_starts"] = [_flat(row) for row in start_rows(run)["run_starts"]]
        if run.experiment:
            who = {"experiment": EXPERIMENT, "user_id": run.user_id}
            resolved = self.chance.random() < (0.62 if run.variant.name == "careful" else 0.6)
            outcome = {"outcome_id": run.run_id, "run_id": run.run_id, "given_at": at}
            rows["outcomes"] = [who | outcome | {"metric": "resolved", "value": int(resolved)}]
            if run.user_id not in self.users:
                self.users.add(run.user_id)
                rows["assignments"] = [who | {"arm": run.variant.name, "assigned_at": at}]
        return rows

    def _id(self, at: datetime) -> str:
        return f"{int(at.timestamp() * 1000):011x}{self.chance.getrandbits(52):013x}"

    def _body(self, run: Run) -> store.Rows:
        """The rows of a run like this one, other than its start."""
        kind = bool(run.eval_id), run.experiment, run.variant.name
        self.made[kind] += 1
        turn = kind, self.made[kind] % _BODIES_OF_A_KIND
        if turn not in self.bodies:
            run.seconds = self.chance.lognormvariate(2, 0.5)
            if self.chance.random() < 0.01:
                run.stop_reason, run.stop_detail = "error", "The endpoint did not answer in time."
            else:
                self._answer(run)
            rows = dict(run_rows(run))
            if not run.eval_id and run.rounds and self.chance.random() < 0.2:
                thumb = "up" if self.chance.random() < 0.75 else "down"
                rows |= feedback_rows(run.run_id, thumb, self.prose(80) if thumb == "down" else "")
            del rows["run_starts"]
            self.bodies[turn] = {table: [_flat(row) for row in rows[table]] for table in rows}
        return self.bodies[turn]

    def _answer(self, run: Run) -> None:
        chance, reflects = self.chance, run.variant.strategy == "reflect"
        asked = f"{run.variant.system}\n\n{run.question}"
        if run.source == "ask" and chance.random() < 0.5:
            tool = chance.choice(["wikipedia", "calculator", "read_page"])
            self._call(run, "tool", 0, run.question, self.prose(1000), model=tool)
        last = chance.choices([0, 1, 2], [5, 4, 1])[0] if reflects else 0
        for number in range(last + 1):
            answer = self.prose(4000)
            if len(self.bodies) % 400 < 2:
                answer += f" {RARE_WORD}."
            parent = {"kind": "revision", "parent": number - 1} if number else {}
            run.rounds.append(Round(round=number, answer=answer, **parent))
            self._call(run, "author", number, asked, answer)
            if reflects:
                critique = run.rounds[-1].critique = self._critique(answer, number == last)
                self._call(run, "critic", number, answer, critique.model_dump_json())
            if run.eval_id or (run.experiment and number == last and _is_judged(run.run_id)):
                self._score(run, number, answer)
        run.stop_reason, run.delivered_round = "accepted" if reflects else "done", last

    def _critique(self, answer: str, accepts: bool) -> Critique:
        issues = [
            Issue(
                quote=answer[200 * n : 200 * n + 40],
                category=self.chance.choice(_CATEGORIES),
                severity="major",
                problem=self.prose(120),
                fix=self.prose(80),
            )
            for n in range(0 if accepts else 2)
        ]
        return Critique(
            summary=self.prose(200),
            strengths=[self.prose(60)],
            issues=issues,
            score=self.chance.choice([4, 5] if accepts else [2, 3]),
            verdict="accept" if accepts else "revise",
        )

    def _score(self, run: Run, number: int, answer: str) -> None:
        value = self.chance.choices(range(1, 6), [1, 2, 3, 8, 6 + number])[0]
        reason, short = self.prose(250), len(answer) < 4800
        self._call(run, "judge", number, answer, reason, scorer=self.judge.name)
        grades = [(self.judge, value, value >= self.judge.pass_mark, reason)]
        if run.eval_id:
            grades.append((self.check, float(short), short, "" if short else "It is too long."))
        run.scores += [
            Score(
                round=number,
                scorer=scorer.name,
                scorer_version=scorer.version,
                value=value,
                passed=passed,
                reason=reason,
            )
            for scorer, value, passed, reason in grades
        ]

    def _call(self, run: Run, role: str, number: int, sent: str, reply: str, **more: Any) -> None:
        fields = {
            "role": role,
            "round": number,
            "model": run.model,
            "messages": [{"role": "user", "content": sent}],
            "reply": reply,
            "input_tokens": len(sent) // 4,
            "output_tokens": len(reply) // 4,
            "cost": None if role == "tool" else (len(sent) + 4 * len(reply)) / 1e7,
            "seconds": self.chance.uniform(0.5, 5),
            "finish_reason": "stop",
        }
        run.calls.append(Call(call_id=f"{len(run.calls):02}", **fields | more))

    def _label(self) -> None:
        """Two people's random labels of the large eval, and some A-or-B choices."""
        for who, most in (("Ana", max(60, self.runs // 200)), ("Ben", 30)):
            where = {"who": who, "judge": self.judge.name, "eval": self.eval_ids[-1], "most": most}
            with store.read(self.project) as db:
                drawn = db.dicts(
                    f"SELECT run_id, round, value FROM ({SHUFFLED}) JOIN scores "
                    "USING (run_id, round) WHERE scorer = $judge ORDER BY place LIMIT $most",
                    where,
                )
            answers = [Answer(row["run_id"], row["round"]) for row in drawn]
            values = [int(row["value"]) + self.chance.choice([-1, 0, 0, 0, 1]) for row in drawn]
            save_labels(
                self.project,
                (
                    label_row(answer, self.judge, who, "random", min(5, max(1, value)))
                    for answer, value in zip(answers, values, strict=True)
                ),
            )
            save_preferences(
                self.project,
                (
                    Preference(
                        first_run_id=first.run_id,
                        first_round=first.round,
                        second_run_id=second.run_id,
                        second_round=second.round,
                        choice=self.chance.choice(["first", "second", "tie"]),
                        chooser=who,
                        by_person=True,
                    )
                    for first, second in zip(answers[:30:2], answers[1:30:2], strict=True)
                ),
            )


def _flat(row: Mapping[str, Any]) -> dict[str, Any]:
    """Arrow is several times faster than `Database.insert`, but takes nested values as text."""
    return {
        name: json.dumps(v, ensure_ascii=False) if isinstance(v, dict | list) else naive_utc(v)
        for name, v in row.items()
    }


def _moved(row: Mapping[str, Any], run_id: str, at: datetime) -> dict[str, Any]:
    moved = {**row, "run_id": run_id}
    if number := row.get("call_id"):
        moved |= {"call_id": run_id + number, "started_at": at + timedelta(seconds=int(number))}
    for name in row.keys() & {"finished_at", "scored_at", "given_at"}:
        moved[name] = at + timedelta(seconds=20)
    return moved


def _is_judged(run_id: str) -> bool:
    """The experiment's own tenth, so that the app's background judge finds nothing left to do."""
    return int(sha256(f"judge:{run_id}".encode()).hexdigest()[:8], 16) < 0.1 * 2**32
