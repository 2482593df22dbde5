"""What a labeller is shown: all that the judge saw, and nothing that names a variant or a score."""

from collections.abc import Sequence
from dataclasses import dataclass

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Run
from redraft.review.queries.labels import Answer
from redraft.review.queries.queues import variant_prompts
from redraft.runs.queries.records import load_runs
from redraft.scorers.judges.prompt import material
from redraft.scorers.judges.rubric import Judge

QUEUES = {
    "random": "Random sample",
    "drafts": "Before and after reflection",
    "judge_vs_check": "Judge against check",
    "judge_vs_thumbs": "Judge against thumbs",
    "broken": "Broken by reflection",
    "second_opinion": "Second opinion",
    "skipped": "Skipped earlier",
}

_BATCH = 50
_TITLES = {"earlier_turns": "Earlier in the conversation"}
_VARIANT_SECTIONS = ("system_prompt", "prompt_template")


@dataclass(frozen=True)
class BlindView:
    """`background` is (title, text). `prompts` is for a judge that counts them as sources."""

    question: str
    background: list[tuple[str, str]]
    prompts: list[str]
    answers: list[str]


def blind_view(
    project: Project, answers: Sequence[Answer], judge: Judge | None = None
) -> BlindView:
    """One or more answers to the same case. With no judge, the expected answer is shown too."""
    judge = judge or Judge(name="person", rubric="Which is better?", sees_expected=True)
    runs = load_runs(project, [each.run_id for each in answers], with_calls=judge.sees_sources)
    if len(runs) < len(answers):
        raise RedraftError("This answer has been deleted.")
    # A case's columns are shown if a template uses them, so here all the templates count as one.
    prompts = _prompts(project, runs[0])
    anyone = runs[0].variant.model_copy(update={"system": " ".join(prompts)})
    sections = dict(material(judge, runs[0].model_copy(update={"variant": anyone})))
    question = sections.pop("question", "") or sections.pop("variables", "")
    return BlindView(
        question,
        [
            (_TITLES.get(tag, tag.replace("_", " ").capitalize()), text)
            for tag, text in sections.items()
            if tag not in _VARIANT_SECTIONS
        ],
        prompts if judge.sees_sources else [],
        [each.rounds[answer.round].answer for each, answer in zip(runs, answers, strict=True)],
    )


def same_to_read(
    project: Project, answer: Answer, others: Sequence[Answer], judge: Judge
) -> list[Answer]:
    """The answer, and those of `others` that a labeller couldn't tell from it."""
    if not others:
        return [answer]
    runs = load_runs(
        project, [each.run_id for each in (answer, *others)], with_calls=judge.sees_sources
    )
    rounds = dict([answer, *others])

    def reading(run: Run) -> tuple[str, str | None]:
        return run.rounds[rounds[run.run_id]].answer, dict(material(judge, run)).get("tool_results")

    return [Answer(r.run_id, rounds[r.run_id]) for r in runs if reading(r) == reading(runs[0])]


def next_goal(done: int, left: int | None = None) -> int:
    """The next round number to aim for, since nobody labels a whole eval."""
    goal = (done // _BATCH + 1) * _BATCH
    return goal if left is None else min(goal, done + left)


def _prompts(project: Project, run: Run) -> list[str]:
    """The prompts of every variant in the run's eval: its own alone would give it away."""
    texts = {run.variant.system, run.variant.prompt}
    for row in variant_prompts(project, run.eval_id) if run.eval_id else []:
        texts |= {row["system"], row["prompt"]}
    return sorted(text for text in texts if text.strip() not in ("", "{{input}}"))
