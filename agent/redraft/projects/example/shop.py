"""Runs drawn by chance from the situations in data/example.yaml. No model is asked."""

import random
from datetime import datetime, timedelta
from typing import Any

from redraft.core.records import (
    Call,
    CallRole,
    Case,
    Critique,
    Issue,
    Round,
    Run,
    Score,
    Variant,
    fingerprint,
)
from redraft.core.settings import asset_root
from redraft.projects.example.naming import MODELS
from redraft.scorers.judges.rubric import Judge
from redraft.tables.yaml_files import read_yaml

_CRITIC_NOTICES, _FALSE_ALARMS, _ALARMS_THAT_HARM, _JUDGE_ERRS = 0.5, 0.12, 0.5, 0.04
_DOLLARS_A_TOKEN = 2e-6

Situation = dict[str, str]


class Shop:
    """`is_right` has, for each run's id, whether its delivered answer follows the policy."""

    def __init__(self) -> None:
        self.data = read_yaml((asset_root() / "data" / "example.yaml").read_bytes(), "The example")
        self.chance = random.Random(1)
        self.variants = [
            Variant(
                name=each["name"],
                description=each["description"],
                system=f"{each['system']}\n\nThe policy:\n{self.data['policy']}",
                max_revisions=1,
            )
            for each in self.data["variants"]
        ]
        self.rubric = Judge(**self.data["judge"], sees_sources=True)
        self.judge = self.rubric
        self.is_right: dict[str, bool] = {}
        self.topic_of: dict[str, str] = {}
        self._orders = iter(range(40_100, 99_999, 7))

    def pin_judge(self, saved: Judge) -> None:
        version = f"{MODELS['judge']}/{fingerprint(saved.rubric)[:8]}"
        self.judge = saved.changed(model=MODELS["judge"], pinned=version)

    def situation(self) -> Situation:
        blanks = {"item": self.chance.choice(self.data["items"]), "order": next(self._orders)}
        drawn = self.chance.choice(self.data["situations"])
        filled = {key: text.format_map(blanks) for key, text in drawn.items()}
        self.topic_of[filled["ask"]] = filled["topic"]
        return filled

    def case(self, situation: Situation, name: str = "") -> Case:
        return Case(id=name, input=situation["ask"])

    def run(
        self, situation: Situation, case: Case, variant: Variant, at: datetime, **fields: Any
    ) -> Run:
        run = Run(
            run_id=f"{int(at.timestamp() * 1000):011x}{self.chance.getrandbits(52):013x}",
            case=case,
            variant=variant,
            model=MODELS["author"],
            critic_model=MODELS["critic"],
            started_at=at,
            stop_reason="accepted",
            **fields,
        )
        answers = self._answers(situation, variant)
        for number, (answer, fault, issue) in enumerate(answers):
            critique = Critique(
                summary=issue.problem if issue else "It answers the question.",
                issues=[issue] if issue else [],
                score=2 if issue else 5,
                verdict="revise" if issue else "accept",
            )
            origin: dict[str, Any] = {"kind": "revision", "parent": 0} if number else {}
            run.rounds.append(Round(round=number, answer=answer, critique=critique, **origin))
            self._call(run, "author", number, case.input, answer)
            self._call(run, "critic", number, answer, critique.model_dump_json(exclude_unset=True))
            run.delivered_round, self.is_right[run.run_id] = number, fault is None
        run.seconds = sum(call.seconds for call in run.calls)
        lenient = self.chance.random() < _JUDGE_ERRS
        for number, (_, fault, _) in enumerate(answers):
            self._score(run, number, None if lenient else fault)
        return run

    def _answers(
        self, situation: Situation, variant: Variant
    ) -> list[tuple[str, str | None, Issue | None]]:
        """For each round: its text, the fault that it has, and the issue that the critic raises."""
        chance, alarm = self.chance.random, self.data["false_alarm"]
        right, wrong = (f"{situation[key]} {situation['then']}" for key in ("right", "wrong"))
        skill = next(v["right"] for v in self.data["variants"] if v["name"] == variant.name)
        if chance() > skill:
            fault = situation["fault"]
            if chance() > _CRITIC_NOTICES:
                return [(wrong, fault, None)]
            issue = _issue(self.data["faults"][fault], situation["wrong"], "major")
            return [(wrong, fault, issue), (right, None, None)]
        if chance() > _FALSE_ALARMS:
            return [(right, None, None)]
        harms = chance() < _ALARMS_THAT_HARM
        softened = f"{right} {alarm['harmful' if harms else 'harmless']}"
        issue = _issue(alarm, situation["right"], "minor")
        return [(right, None, issue), (softened, "promise" if harms else None, None)]

    def _score(self, run: Run, number: int, fault: str | None) -> None:
        value = self.chance.choice([1, 2, 2] if fault else [4, 5, 5])
        reason = self.data["faults"][fault]["problem"] if fault else "It follows the policy."
        self._call(run, "judge", number, run.rounds[number].answer, reason, self.judge.name)
        run.scores.append(
            Score(
                round=number,
                scorer=self.judge.name,
                scorer_version=self.judge.version,
                value=value,
                passed=not fault,
                reason=reason,
            )
        )

    def _call(
        self, run: Run, role: CallRole, number: int, sent: str, reply: str, scorer: str = ""
    ) -> None:
        read, written = len(run.variant.system + sent) // 4, len(reply) // 4
        run.calls.append(
            Call(
                call_id=f"{run.run_id}{len(run.calls)}",
                round=number,
                role=role,
                model=MODELS[role],
                scorer=scorer or None,
                messages=[
                    {"role": "system", "content": run.variant.system},
                    {"role": "user", "content": sent},
                ],
                reply=reply,
                finish_reason="stop",
                input_tokens=read,
                output_tokens=written,
                cost=(read + 4 * written) * _DOLLARS_A_TOKEN,
                seconds=self.chance.uniform(0.6, 1.6),
                started_at=run.started_at + timedelta(seconds=len(run.calls)),
            )
        )


def _issue(about: dict[str, Any], quote: str, severity: str) -> Issue:
    said = {key: about[key] for key in ("category", "problem", "fix")}
    return Issue.model_validate(said | {"quote": quote, "severity": severity})
