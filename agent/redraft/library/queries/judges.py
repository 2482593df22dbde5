"""Saved rubrics, and the versions of judges that have given scores."""

from collections.abc import Iterable
from pathlib import Path

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import now
from redraft.core.settings import key_guard
from redraft.library.queries.versions import add_version, require_seen
from redraft.scorers.checks import CASE_CHECKS, CHECKS
from redraft.scorers.judges.rubric import BUILT_IN_JUDGES, Judge
from redraft.scorers.scoring import Scorer
from redraft.store.connection import read, transaction
from redraft.store.spool import Rows
from redraft.tables.yaml_files import file_content, names_yaml

_SAVED = "SELECT json_merge_patch(definition, json_object('edit', edit)) FROM store.judges"


class UnknownJudge(RedraftError):
    pass


def save_judge(project: Project, judge: Judge, *, after: int | None = None) -> Judge:
    """Save as the next edit of its name. One that equals the latest makes no new edit.

    `after` is the edit that the person saw, or 0 if they saw none.
    """
    if judge.name.lower().removeprefix("not_") in {*CHECKS, CASE_CHECKS} or ":" in judge.name:
        raise RedraftError(f"'{judge.name}' would be taken for a check. Choose another name.")
    _refuse_keys_in(judge)
    with transaction(project):
        edits = judge_edits(project, judge.name)
        require_seen("judge", judge.name, after, edits[-1].edit if edits else 0)
        if edits and edits[-1] == judge.changed(edit=edits[-1].edit):
            return edits[-1]
        fields = {"definition": judge.changed().model_dump(mode="json", exclude={"edit"})}
        built_in = int(judge.name in BUILT_IN_JUDGES)
        added = add_version(project, "judges", judge.name, fields, unstored=built_in)
    return judge.changed(edit=added.number)


def _refuse_keys_in(judge: Scorer) -> None:
    key_guard()(f"The judge '{judge.name}'", judge.definition)


def judge_edits(project: Project, name: str) -> list[Judge]:
    """Every edit of a judge's rubric, oldest first. A built-in judge starts with our own."""
    with read(project) as db:
        saved = db.column(f"{_SAVED} WHERE name = ? ORDER BY edit", [name])
    built_in = [BUILT_IN_JUDGES[name].changed(edit=1)] if name in BUILT_IN_JUDGES else []
    return built_in + [Judge(**each) for each in saved]


def list_judges(project: Project) -> list[Judge]:
    """The latest edit of each judge: the built-in ones, then the rest by name."""
    with read(project) as db:
        saved = db.column(f"{_SAVED} ORDER BY lower(name), edit")
    built_in = {name: judge.changed(edit=1) for name, judge in BUILT_IN_JUDGES.items()}
    return list((built_in | {each["name"]: Judge(**each) for each in saved}).values())


def load_judge(project: Project, name: str) -> Judge:
    """The latest edit of a judge, not yet pinned to a model."""
    if edits := judge_edits(project, name):
        return edits[-1]
    names = ", ".join(judge.name for judge in list_judges(project))
    raise UnknownJudge(f"There is no judge called '{name}'. The judges are {names}.")


def resolve_judge(project: Project, reference: str | Path | Judge) -> Judge:
    """A saved judge by name, or else a YAML file."""
    if isinstance(reference, Judge):
        return reference
    if not isinstance(reference, str | Path):
        kind = type(reference).__name__
        raise RedraftError(f"A judge is a saved name, a YAML file or a Judge, not {kind}.")
    if names_yaml(reference) and not judge_edits(project, str(reference)):
        return Judge.from_yaml(file_content(Path(reference), "judge"), str(reference))
    return load_judge(project, str(reference))


def judge_version_rows(scorers: Iterable[Scorer]) -> Rows:
    """Store these with a judge's scores, so that `load_judge_version` can explain them."""
    judges = [each.pin() for each in scorers if each.kind == "judge"]
    for judge in judges:
        _refuse_keys_in(judge)
    rows = [
        {"name": judge.name, "version": judge.version, "definition": judge.definition}
        for judge in judges
    ]
    return {"judge_versions": [row | {"first_used_at": now()} for row in rows]}


def judge_versions(project: Project, name: str | None = None) -> list[Judge]:
    """The pinned judges that have been used, of one name or of all, newest first."""
    with read(project) as db:
        used = db.column(
            "SELECT definition FROM store.judge_versions WHERE name = coalesce(?, name) "
            "ORDER BY first_used_at DESC",
            [name],
        )
    return [Judge(**each) for each in used]


def is_outdated(project: Project, judge: Judge) -> bool:
    """Whether its name has another rubric today."""
    edits = judge_edits(project, judge.name)
    return bool(edits) and not judge.has_rubric_of(edits[-1])


def load_judge_version(project: Project, name: str, version: str) -> Judge:
    """The judge behind a score's `scorer` and `scorer_version`."""
    for judge in judge_versions(project, name):
        if judge.version == version:
            return judge
    raise UnknownJudge(f"The judge '{name}' has no version {version}.")
