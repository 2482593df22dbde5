"""Training sets: made from history or from a file, and kept in the data folder."""

import json
import shutil
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Case, Variant, fingerprint, new_id, now
from redraft.core.settings import redactor
from redraft.core.wording import count
from redraft.library.queries.suites import SuiteInfo, iter_cases
from redraft.store.errors import storage_failure
from redraft.strategies.template import TemplateError, opening_messages
from redraft.tables.errors import listed, quoted
from redraft.tuning.fine_tuning import examples
from redraft.tuning.fine_tuning.examples import Example, Format
from redraft.tuning.fine_tuning.validation import validate_file
from redraft.tuning.queries import jobs as stored
from redraft.tuning.queries.examples import (
    ExampleFilter,
    RunText,
    filter_choices,
    matching_runs,
    run_texts,
    turned_down,
)
from redraft.tuning.questions import Questions, case_texts, identities, marks, split

Part = Literal["train", "validation"]

MOST_EXAMPLES = 5000
VALIDATION_SHARE = 0.1
_REASONS = {
    "bad_signs": "with a bad sign, such as a thumb down, an escalation or a failed scorer",
    "search_trials": "from a prompt search's trials",
    "test_cases": "that ask what a test case asks",
    "duplicates": "that repeat another example",
    "used_tools": "that rest on tool results or files, which the example would lack",
    "cut_off": "that were cut off or refused",
    "unusable": "that don't fit the prompt template, or whose draft is empty or unchanged",
    "over_limit": "older ones, past the limit",
}


class TrainingSet(BaseModel):
    """`test_suite` names the suite whose cases were kept out.

    `asked` marks the cases behind the examples, which a prompt template may have disguised.
    """

    project: Project = Field(exclude=True)
    set_id: str = Field(default_factory=new_id)
    created_at: datetime = Field(default_factory=now)
    name: str
    format: Format
    train: int
    validation: int
    tokens: int
    left_out: dict[str, int] = Field(default_factory=dict)
    variants: list[str] = Field(default_factory=list)
    test_suite: str | None = None
    seed: int = 0
    asked: list[str] = Field(exclude=True)

    @property
    def folder(self) -> Path:
        return self.project.folder / "tuning" / "sets" / self.set_id

    @property
    def sentence(self) -> str:
        noun = "example" if self.format == "chat" else "pair"
        return (
            f"{count(self.train, noun)} to train on (about {self.tokens:,} tokens) and "
            f"{self.validation:,} for validation."
        )

    @property
    def left_out_sentence(self) -> str:
        parts = [f"{number:,} {_REASONS[why]}" for why, number in self.left_out.items()]
        return f"Left out: {'; '.join(parts)}." if parts else ""

    def path(self, part: Part) -> Path:
        return self.folder / f"{part}.jsonl"

    def content(self, part: Part) -> bytes:
        try:
            return self.path(part).read_bytes()
        except OSError as error:
            raise RedraftError(f"Can't read {self.path(part)}: {error.strerror}.") from None

    def read(self, part: Part) -> Iterator[Example]:
        return map(json.loads, self.content(part).splitlines())


@dataclass(frozen=True)
class Preview:
    """A training set that is not saved yet."""

    summary: TrainingSet
    train: list[Example]
    validation: list[Example]

    def save(self, name: str = "") -> TrainingSet:
        if not self.train:
            raise RedraftError(f"There is nothing to train on. {self.why_empty}")
        named = {"name": name.strip() or self.summary.name, "set_id": new_id(), "created_at": now()}
        saved, redact = self.summary.model_copy(update=named), redactor()
        parts: dict[Part, list[Example]] = {"train": self.train, "validation": self.validation}
        try:
            saved.folder.mkdir(parents=True)
            for part, own in parts.items():
                with saved.path(part).open("w", encoding="utf-8", newline="\n") as file:
                    file.writelines(f"{redact(json.dumps(e, ensure_ascii=False))}\n" for e in own)
        except OSError as error:
            shutil.rmtree(saved.folder, ignore_errors=True)
            raise storage_failure(self.summary.project.folder, error) from error
        definition = saved.model_dump(mode="json") | {"asked": saved.asked}
        stored.save_set(self.summary.project, saved.set_id, saved.created_at, definition)
        return saved

    @property
    def why_empty(self) -> str:
        if self.summary.left_out:
            return self.summary.left_out_sentence
        if self.summary.format == "preference":
            return (
                "No run matches. A pair needs a revision that a scorer or a person put above its "
                "first draft: run an eval with a variant that reflects."
            )
        return (
            "No answer matches. Answers count once they have passed an eval's scorers, a label in "
            "Review, or been given a thumb up."
        )


@dataclass
class _Collector:
    """Takes examples, keeping out duplicates and the test suite's cases."""

    project: Project
    test_suite: SuiteInfo | None
    validation_share: float
    seed: int
    kept: list[tuple[Example, list[str]]] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    _seen: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        if not 0 <= self.validation_share <= 0.5:
            raise RedraftError("The share for validation must be from 0 to 0.5.")
        cases = iter_cases(self.project, self.test_suite.suite_id) if self.test_suite else ()
        self._tested = Questions(identities(map(case_texts, cases)))

    def add(self, example: Example, texts: list[str], same_as: object) -> bool:
        if self._tested.found_in(texts):
            self.left_out["test_cases"] += 1
        elif (key := fingerprint(same_as)) in self._seen:
            self.left_out["duplicates"] += 1
        else:
            self._seen.add(key)
            self.kept.append((example, texts))
            return True
        return False

    def preview(self, **facts: Any) -> Preview:
        keys = identities(texts for _, texts in self.kept)
        kept = [example for example, _ in self.kept]
        train, validation = split(kept, keys, self.validation_share, self.seed)
        summary = TrainingSet(
            project=self.project,
            train=len(train),
            validation=len(validation),
            tokens=sum(map(examples.count_tokens, train)),
            left_out=dict(self.left_out),
            test_suite=self.test_suite.name if self.test_suite else None,
            seed=self.seed,
            asked=sorted(marks(text for _, texts in self.kept for text in texts)),
            **facts,
        )
        return Preview(summary, train, validation)


def build_set(
    project: Project,
    chosen: ExampleFilter,
    format: Format = "chat",
    *,
    test_suite: SuiteInfo | None = None,
    prompt_from: Variant | None = None,
    validation_share: float = VALIDATION_SHARE,
    seed: int = 0,
    limit: int = MOST_EXAMPLES,
) -> Preview:
    """Examples from history, newest first, with one answer for each question.

    An example has the opening messages of its run, without critiques, or else those that the
    variant `prompt_from` would send.
    """
    _check_names(project, chosen)
    pairs = format == "preference"
    matching, unwanted = matching_runs(project, chosen, pairs=pairs), turned_down(project)
    run_ids = [run_id for run_id, fault in matching.items() if not fault]
    collector = _Collector(project, test_suite, validation_share, seed)
    collector.left_out.update(filter(None, matching.values()))
    authors: Counter[str] = Counter()
    for done, row in enumerate(run_texts(project, run_ids, pairs=pairs)):
        if len(collector.kept) >= limit:
            collector.left_out["over_limit"] = len(run_ids) - done
            break
        case = Case(**row["case_definition"])
        variant = prompt_from or Variant(**row["variant_definition"])
        try:
            prompt, fault = opening_messages(variant, case), _fault(row, pairs, unwanted)
        except TemplateError:
            fault = "unusable"
        if fault:
            collector.left_out[fault] += 1
            continue
        if pairs:
            example = examples.preference_example(prompt, row["answer"], row["draft"])
        else:
            example = examples.chat_example(prompt, row["answer"])
        texts = case_texts(case, variant)
        if collector.add(example, texts, [text.casefold().split() for text in texts]):
            authors[variant.name] += 1
    names = [name for name, _ in authors.most_common()]
    name = f"{names[0] if len(names) == 1 else 'history'} {'pairs' if pairs else 'answers'}"
    return collector.preview(name=name, format=format, variants=names)


def read_set(
    project: Project,
    source: Path | bytes,
    name: str,
    *,
    test_suite: SuiteInfo | None = None,
    validation_share: float = VALIDATION_SHARE,
    seed: int = 0,
) -> Preview:
    """The examples of a valid JSONL file."""
    collector = _Collector(project, test_suite, validation_share, seed)
    found = validate_file(source, on_example=lambda e: collector.add(e, prompt_texts(e), e))
    if not found.valid:
        raise RedraftError(f"{quoted(name)} can't be trained on. {found.errors[0]}")
    return collector.preview(name=name, format=found.format)


def prompt_texts(example: Example) -> list[str]:
    """An example's last question, and then all else that the model is given."""
    given = [m for m in examples.all_messages(example) if m["role"] != "assistant"]
    given.sort(key=lambda message: message["role"] == "user")
    return [examples.text_of(message) for message in reversed(given)] or [""]


def list_sets(project: Project) -> list[TrainingSet]:
    return [TrainingSet(project=project, **definition) for definition in stored.list_sets(project)]


def load_set(project: Project, reference: str) -> TrainingSet:
    """By id, by name (the newest that has it), or `last`."""
    sets = list_sets(project)
    for each in sets:
        if reference in (each.set_id, each.name, "last"):
            return each
    known = f"The sets are {listed([each.name for each in sets])}." if sets else "Build one first."
    raise RedraftError(f"There is no training set called {quoted(reference, 200)}. {known}")


def delete_set(doomed: TrainingSet) -> None:
    shutil.rmtree(doomed.folder, ignore_errors=True)
    stored.delete_set(doomed.project, doomed.set_id)


def _fault(row: RunText, pairs: bool, unwanted: set[str]) -> str | None:
    if row["digest"] in unwanted:
        return "bad_signs"
    if pairs and row["draft"].strip() in ("", row["answer"].strip()):
        return "unusable"
    if row["used_tools"] or row["case_definition"].get("attachments"):
        return "used_tools"
    return "cut_off" if row["cut_off"] else None


def _check_names(project: Project, chosen: ExampleFilter) -> None:
    variants, scorers = filter_choices(project)
    wanted = [("variant", name, variants) for name in chosen.runs.variants]
    wanted += [("scorer", chosen.scorer, scorers)] if chosen.scorer else []
    for noun, name, known in wanted:
        if name not in known:
            others = f"It has {listed(known)}." if known else "It has none yet."
            raise RedraftError(f"History has no {noun} called {quoted(name)}. {others}")
