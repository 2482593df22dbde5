"""The manual's examples run, and what it names exists."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import redraft
from redraft.cli.main import app
from redraft.insights.queries.views import view_columns
from redraft.insights.sql.examples import EXAMPLE_QUERIES
from redraft.library.variants import variant_from_yaml
from redraft.strategies import STRATEGY_NAMES, find_strategy
from support.filled import fill
from support.scripted_server import tool_call

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "benchmarks/README.md", *MANUAL]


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
    for code in (each for each in blocks(page, "python") if not each.startswith("# agent/")):
        assert not re.search(r"(from|import) redraft\.", code)
        exec(compile(code, page.name, "exec"), names)


def test_a_new_check_tool_or_strategy_is_one_file_and_one_line(server, tmp_path):
    for folder in ("agent", "data"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for block in blocks(ROOT / "docs/extending.md", "(?:python|diff)"):
        heading, *lines = block.splitlines()
        if heading.startswith("# agent/"):
            file = tmp_path / heading.removeprefix("# ")
            if file.exists():
                after, added = (line[1:] for line in lines)
                file.write_text(file.read_text().replace(after, f"{after}\n{added}"))
            else:
                file.write_text(block)
    (tmp_path / "cases.csv").write_text("question\nHow long is banana?\n")
    (tmp_path / "new.yaml").write_text("name: new\nstrategy: shorten\ntools: letters")
    server.script(tool_call("letters", word="banana"), "It has\nsix.", "Six.")
    command = ["eval", "cases.csv", "--variant", "new.yaml", "--check", "max_lines:1"]
    subprocess.run(
        [sys.executable, "-c", "from redraft.cli.main import main; main()", *command],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "agent")},
        check=True,
    )
    assert list(redraft.sql("SELECT passed FROM scores ORDER BY round").passed) == [False, True]
    assert list(redraft.sql("SELECT reply FROM calls WHERE role = 'tool'").reply) == ["6"]


def test_each_strategys_nodes_are_documented():
    rows = dict(re.findall(r"^\| `(\w+)` \| (.*) \|$", (ROOT / "docs/graphs.md").read_text(), re.M))
    for name in STRATEGY_NAMES:
        assert rows[name] == ", ".join(f"`{node.name}`" for node in find_strategy(name).nodes)


def test_sql_examples_give_rows_on_a_filled_history(project, server):
    shown = [query for page in PAGES for query in blocks(page, "sql")]
    called = [
        query for page in PAGES for query in re.findall(r'\bsql[ (]"(.+?)"', page.read_text())
    ]
    assert shown
    assert called
    fill(project, server)
    queries = [*shown, *called, *EXAMPLE_QUERIES.values()]
    assert [query for query in queries if redraft.sql(query).dropna(how="all").empty] == []


@pages_with("yaml")
def test_variant_and_judge_examples_can_be_read(page):
    for text in blocks(page, "yaml"):
        if text.startswith("name:") and not re.search("^(jobs|cases|url|mcp|command):", text, re.M):
            read = redraft.Judge.from_yaml if "\nrubric:" in text else variant_from_yaml
            assert read(text).name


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
    assert [page.name for page in MANUAL if f"(docs/{page.name})" not in readme] == []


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
