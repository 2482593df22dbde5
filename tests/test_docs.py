"""The manual's examples run, and what it names exists."""

import re
import shlex
from pathlib import Path

import pytest
import typer

import redraft
from redraft import store
from redraft.cli.main import app
from redraft.insights.sql.query import view_columns
from redraft.library.variants import variant_from_yaml

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with("python")
@pytest.mark.filterwarnings("ignore:.*judge.*:UserWarning")
def test_python_examples_run_on_the_public_api(page, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for code in blocks(page, "python"):
        assert not re.search(r"(from|import) redraft\.", code)
        exec(compile(code, page.name, "exec"), names)


@pages_with("sql")
def test_sql_examples_run(project, page):
    with store.read(project) as db:
        for query in blocks(page, "sql"):
            assert db.execute(query).description


@pages_with("yaml")
def test_variant_examples_can_be_read(page):
    for text in blocks(page, "yaml"):
        if text.startswith("name:") and "jobs:" not in text:
            assert variant_from_yaml(text).name


@pages_with("(?:sh|bash|console)")
def test_commands_have_the_flags_shown(page):
    script = "\n".join(blocks(page, "(?:sh|bash|console)")).replace("\\\n", " ")
    for line in re.findall(r"^(?:\$ )?(?:\w+=\S+ )*redraft (.*)", script, re.M):
        words = shlex.split(line, comments=True)
        words = words if words and not words[0].startswith("-") else ["ui", *words]
        command = typer.main.get_command(app)
        while hasattr(command, "get_command"):
            command = command.get_command(None, words.pop(0))
            assert command, line
        flags = {flag for option in command.params for flag in option.opts + option.secondary_opts}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= flags, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in slugs


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_every_view_is_documented_with_its_columns(project):
    rows = re.findall(r"^\| `(\w+)` \|.*\| (.*) \|$", (ROOT / "docs/sql.md").read_text(), re.M)
    actual = {
        view: ", ".join(name for name, _ in each) for view, each in view_columns(project).items()
    }
    assert dict(rows) == actual


def test_every_public_name_is_documented_and_exists():
    table = (ROOT / "docs/python.md").read_text().partition("## All public names")[2]
    listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (.*?) \|", table, re.M)))
    assert sorted(listed) == sorted(redraft.__all__)
    assert all(callable(getattr(redraft, name)) for name in listed)
