"""How each kind of thing is read from its file, found in the app, and saved there."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Case, Variant
from redraft.library.queries import judges, suites, variants
from redraft.library.suites import save_suite, starters
from redraft.library.variants import variant_from_yaml, variant_to_yaml
from redraft.scorers.checks import parse_check
from redraft.scorers.judges.rubric import BUILT_IN_JUDGES, Judge
from redraft.tables.cases.export import case_record
from redraft.tables.cases.sheet import open_cases
from redraft.tables.cases.suite_file import suite_file
from redraft.tables.yaml_files import dump_yaml


@dataclass(frozen=True)
class Item:
    """`text` is its YAML in one spelling, so that two are the same if their texts are."""

    name: str
    text: str
    save: Callable[[Project], object]
    is_starter: bool = False


@dataclass(frozen=True)
class Kind:
    noun: str
    read: Callable[[bytes, str], Item]
    names: Callable[[Project], list[str]]
    load: Callable[[Project, str], Item | None]

    @property
    def folder(self) -> str:
        return f"{self.noun}s"


def _variant(variant: Variant) -> Item:
    is_starter = variant.version == 1 and variant.name in variants.starter_variants()
    save = partial(variants.save_variant, variant=variant)
    return Item(variant.name, variant_to_yaml(variant), save, is_starter)


def _saved_variant(project: Project, name: str) -> Item | None:
    found = next((each for each in variants.all_variants(project) if each.name == name), None)
    return _variant(found) if found else None


def _judge(judge: Judge) -> Item:
    is_starter = judge.edit == 1 and judge.name in BUILT_IN_JUDGES
    return Item(judge.name, judge.to_yaml(), partial(judges.save_judge, judge=judge), is_starter)


def _saved_judge(project: Project, name: str) -> Item | None:
    return next(map(_judge, judges.judge_edits(project, name)[-1:]), None)


def _suite(name: str, description: str, cases: list[Case], is_starter: bool = False) -> Item:
    about = {"description": description} if description else {}
    text = dump_yaml({"name": name, **about, "cases": list(map(case_record, cases))})
    save = partial(save_suite, name=name, cases=cases, description=description)
    return Item(name, text, save, is_starter)


def _read_suite(content: bytes, origin: str) -> Item:
    if (found := suite_file(content, origin)) is None:
        raise RedraftError(f"{origin} is not a suite: it has no `cases:`.")
    cases = open_cases(content, name=origin, need_question=False, validate_check=parse_check)
    return _suite(found.name, found.description, list(cases))


def _saved_suite(project: Project, name: str) -> Item | None:
    if (found := suites.find_suite(project, name)) is None:
        return None
    cases = list(suites.iter_cases(project, found.suite_id))
    return _suite(name, found.description.strip(), cases, found.version == 1 and name in starters())


VARIANTS = Kind(
    "variant",
    lambda content, origin: _variant(variant_from_yaml(content, origin)),
    lambda project: list(variants.offered_variants(project)),
    _saved_variant,
)
JUDGES = Kind(
    "judge",
    lambda content, origin: _judge(Judge.from_yaml(content, origin)),
    lambda project: [each.name for each in judges.list_judges(project)],
    _saved_judge,
)
SUITES = Kind(
    "suite",
    _read_suite,
    lambda project: [each.name for each in suites.list_suites(project)],
    _saved_suite,
)
KINDS = (VARIANTS, JUDGES, SUITES)
