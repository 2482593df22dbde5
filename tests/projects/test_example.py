from concurrent.futures import ThreadPoolExecutor

import pytest

from parts.shared.navigation import SCREENS
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.projects.example.building import open_example
from redraft.projects.example.naming import NAME, NOTE
from support.command import redraft_command
from support.pages import click, open_page, page_text

ANSWERS = [
    ("compare", {"eval": "last"}, "policy-first is better than friendly-first"),
    ("compare", {"eval": "last", "tab": "answers"}, "follows-policy"),
    ("compare", {"eval": "last", "tab": "reflection"}, "Reflection helped"),
    ("insights", {}, "Promises what the policy rules out"),
    ("insights", {"tab": "reflection"}, "Reflection helped"),
    ("insights", {"tab": "trends"}, "Pass rate"),
    ("insights", {"tab": "review"}, "Work through the inbox"),
    ("judges", {"tab": "trust"}, "Trustworthy"),
    ("experiments", {"experiment": "policy-first-trial"}, "policy-first wins"),
]


def test_one_click_answers_the_three_questions_with_no_model(home):
    click(open_page("log"), "Open the example")

    assert [each.name for each in Project.every()] == ["default", NAME]
    for screen, query, answer in [*ANSWERS, *((name, {}, "") for name in SCREENS)]:
        app = open_page(screen, project=NAME, **query)
        assert [each.value for each in app.error] == [], (screen, query)
        assert NOTE in page_text(app) and answer in page_text(app), (screen, query)
    assert not list(home.glob("models/*")), "nothing was downloaded"
    assert NOTE in redraft_command("--project", NAME, "compare", "last").stderr


def test_it_is_made_once_and_can_be_removed():
    with ThreadPoolExecutor() as tabs:
        first, second = tabs.map(lambda _: open_example(), range(2))
    assert first == second

    click(open_page("compare", project=NAME), "Remove the example")

    assert Project.every() == [Project.default()]


def test_a_persons_project_of_that_name_is_left_alone():
    Project.named(NAME, make=True)

    with pytest.raises(RedraftError, match="a project of yours has it"):
        open_example()
    assert NOTE not in page_text(open_page("log", project=NAME))
