"""Telling the example from a person's own project."""

from redraft.core.project import Project
from redraft.projects.queries.example import has_judge_on

NAME = "Example shop"
NOTE = (
    "This example is model-written. Its shop, answers, scores and labels are made up: no person "
    "gave them, and they show nothing about any real model."
)
MODELS = {role: f"made-up-{role}" for role in ("author", "critic", "judge")}


def is_example(project: Project) -> bool:
    return project.name == NAME and has_judge_on(project, MODELS["judge"])


def names_the_example(name: str) -> bool:
    found = (each for each in Project.every() if each.name.casefold() == name.strip().casefold())
    return any(map(is_example, found))
