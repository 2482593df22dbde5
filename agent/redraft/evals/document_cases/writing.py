"""Spreading questions over a document, and keeping only those that code can stand behind."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

from pydantic import BaseModel

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Call, Case, Message, fingerprint, new_id
from redraft.core.wording import count, format_cost, joined
from redraft.evals.document_cases import prompts
from redraft.jobs.background import Job
from redraft.jobs.fan_out import fan_out
from redraft.jobs.pacing import Limits, open_gateway
from redraft.jobs.state import JobState
from redraft.models import Gateway, ModelChoice, ModelError, estimate_cost, estimate_tokens
from redraft.models.destinations import sent_to
from redraft.models.gateway import OnCall
from redraft.store.runs import spend_rows
from redraft.tools.attached.checking import letters
from redraft.tools.attached.contents import Attached, pages_of
from redraft.tools.attached.passages import Passage, best_passages, pieces

T = TypeVar("T", bound=BaseModel)

MOST_CASES = 200
LABEL = "model-written"
_SECTION_CHARACTERS, _SHORTEST_SECTION, _SHORTEST_QUOTE = 2000, 200, 15
_MOST_A_SECTION, _UNANSWERABLE_SHARE, _PASSAGES_CHECKED = 5, 0.15, 4
_PROMPT_TOKENS, _TOKENS_A_CASE = 250, 120
_ALIKE, _ALIKE_ON_ONE_QUOTE = 88, 65


class _Task(NamedTuple):
    """With no `questions`, it is for one that the document can't answer."""

    section: Passage
    questions: int


class _Candidate(NamedTuple):
    case: Case
    quote: str


@dataclass
class Writing:
    """`cases` and `report` say what came of its job, however far that got."""

    document: Attached
    wanted: int
    model: ModelChoice
    _found: dict[int, list[_Candidate]] = field(default_factory=dict)
    _dropped: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.document.contents.pages:
            raise RedraftError(
                f"{self.document.name} is a table. If its rows are cases, choose Upload a file."
            )

    @cached_property
    def tasks(self) -> list[_Task]:
        sections = _sections(self.document)
        unanswerable = min(
            round(self.wanted * _UNANSWERABLE_SHARE) or self.wanted > 1, len(sections)
        )
        places = _spread(len(sections), self.wanted - unanswerable)
        return [
            *(_Task(sections[at], min(n, _MOST_A_SECTION)) for at, n in Counter(places).items()),
            *(_Task(sections[at], 0) for at in _spread(len(sections), unanswerable)),
        ]

    @property
    def estimate(self) -> str:
        # A question that should have no answer takes a second call, to see that it has none.
        calls = [
            (task, share) for task in self.tasks for share in ([1] if task.questions else [1, 2])
        ]
        read = sum(estimate_tokens(task.section.text) * n + _PROMPT_TOKENS for task, n in calls)
        written = sum(_TOKENS_A_CASE * max(task.questions, 1) for task, _ in calls)
        each = estimate_cost(self.model, read / len(calls), written / len(calls))
        cost = f"costing roughly {format_cost(each * len(calls))}" if each else "at no cost"
        if each is None:
            cost = f"at an unknown cost, as there is no price for {self.model.name}"
        most = count(sum(max(task.questions, 1) for task in self.tasks), "case")
        sections = count(len({task.section for task in self.tasks}), "section")
        return (
            f"Up to {most} from {sections}: {count(len(calls), 'model call')}, {cost}. "
            f"{sent_to([('utility', self.model)], [])}"
        )

    @property
    def cases(self) -> list[Case]:
        """In the document's order, and then those that it can't answer."""
        kept: list[_Candidate] = []
        for each in (each for at in sorted(self._found) for each in self._found[at]):
            if not any(_repeats(each, other) for other in kept):
                kept.append(each)
        return [each.case for each in kept]

    @property
    def description(self) -> str:
        return f"Model-written by {self.model.name}, from {self.document.name}."

    @property
    def report(self) -> str:
        cases, dropped = self.cases, Counter(self._dropped)
        dropped["that repeated another"] = sum(map(len, self._found.values())) - len(cases)
        unanswerable = sum(case.expected_behaviour == prompts.CANNOT_ANSWER for case in cases)
        why = joined([f"{number} {reason}" for reason, number in dropped.items() if number])
        return (
            f"{self.model.name} wrote {count(len(cases), 'case')}, with {unanswerable} that the "
            "document should not be able to answer." + f" Left out: {why}." * bool(why)
        )

    def job(self, project: Project) -> Job:
        """Not yet started. A later one does only what this left undone."""
        # A cached reply would be a copy of the document, out of reach of deletion.
        state = JobState(limits=Limits(cache=False))

        def on_call(call: Call) -> None:
            state.progress.add_spend([call])
            store.submit(project, spend_rows([call]))

        async def do(gateway: Gateway, at: int) -> None:
            try:
                self._found[at] = await self._write(
                    self.tasks[at], _Ask(gateway, self.model, on_call)
                )
                state.progress.advance()
            except ModelError as error:
                if error.fatal:
                    raise
                state.progress.advance(str(error))

        async def work() -> None:
            state.progress.expect(len(undone := self.undone), "section")
            async with open_gateway(project, state.limits, state.progress, None) as gateway:
                await fan_out(undone, partial(do, gateway), state.limits.at_once([self.model]))

        job = Job(project, f"cases-{new_id()}", work, state)
        job.key_recurs = False
        return job

    @property
    def undone(self) -> list[int]:
        return [at for at in range(len(self.tasks)) if at not in self._found]

    async def _write(self, task: _Task, ask: "_Ask") -> list[_Candidate]:
        section = task.section
        if not task.questions:
            return await self._write_unanswerable(section, ask)
        reply = await ask(prompts.answerable(section.text, task.questions), prompts.Questions)
        kept = []
        for each in reply.questions[: task.questions]:
            if not (each.question.strip() and each.good_answer.strip()):
                self._dropped.append("that had no question or no answer")
            elif len(quote := letters(each.quote)) < _SHORTEST_QUOTE or quote not in letters(
                section.text
            ):
                self._dropped.append("whose quoted source is not in its passage of the file")
            else:
                behaviour = (
                    f"Says in effect: {each.good_answer.strip()}\nSource: “{each.quote.strip()}”"
                )
                kept.append(_Candidate(_case(each.question, section.headed, behaviour), each.quote))
        return kept

    async def _write_unanswerable(self, section: Passage, ask: "_Ask") -> list[_Candidate]:
        """The model saw one section, so the rest of the document is searched for an answer."""
        question = (await ask(prompts.unanswerable(section.text), prompts.Unanswerable)).question
        if not question.strip():
            self._dropped.append("that had no question or no answer")
            return []
        nearest = [section, *best_passages([self.document], question, _PASSAGES_CHECKED)]
        passages = "\n\n".join(dict.fromkeys(each.headed for each in nearest))
        if (await ask(prompts.is_answered(passages, question), prompts.Finding)).answered:
            self._dropped.append("meant to have no answer, which the document does answer")
            return []
        return [_Candidate(_case(question, section.headed, prompts.CANNOT_ANSWER), "")]


@dataclass(frozen=True)
class _Ask:
    gateway: Gateway
    model: ModelChoice
    on_call: OnCall

    async def __call__(self, messages: list[Message], shape: type[T]) -> T:
        return await self.gateway.structured(
            self.model, messages, shape, role="utility", on_call=self.on_call
        )


def _case(question: str, context: str, behaviour: str) -> Case:
    """Its id carries the label, into any suite and any export."""
    case_id = f"{LABEL}-{fingerprint([question, context, behaviour])[:8]}"
    return Case(id=case_id, input=question.strip(), context=context, expected_behaviour=behaviour)


def _sections(document: Attached) -> list[Passage]:
    """Cut at headings where there are any. A scrap, such as a title, joins what follows it."""
    sections = []
    for page in pages_of([document]):
        parts = [""]
        for part in re.split(r"(?m)^(?=#{1,6} )", page.text):
            if len(parts[-1].strip()) < _SHORTEST_SECTION:
                parts[-1] += part
            else:
                parts.append(part)
        sections += [Passage(page, text) for p in parts for text in pieces(p, _SECTION_CHARACTERS)]
    return [each for each in sections if len(each.text) >= _SHORTEST_SECTION // 4] or sections


def _spread(size: int, number: int) -> Sequence[int]:
    return [(2 * at + 1) * size // (2 * number) for at in range(number)]


def _repeats(one: _Candidate, other: _Candidate) -> bool:
    """Questions that differ in a figure, such as 30 days and 60, are not the same."""
    from rapidfuzz import fuzz, utils

    first, second = one.case.input, other.case.input
    if re.findall(r"\d+", first) != re.findall(r"\d+", second):
        return False
    alike = fuzz.token_sort_ratio(first, second, processor=utils.default_process)
    same_source = one.quote and letters(one.quote) == letters(other.quote)
    return alike >= (_ALIKE_ON_ONE_QUOTE if same_source else _ALIKE)
