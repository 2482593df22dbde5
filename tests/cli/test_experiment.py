import json

import pytest
from typer.testing import CliRunner

from redraft.cli.main import app
from redraft.experiments.definition import load_experiment
from support.live import FAILS, add_runs, add_users, greeting


def run(*arguments):
    return CliRunner().invoke(app, ["experiment", *map(str, arguments)])


def as_json(*arguments):
    result = run(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture
def sheet(tmp_path):
    def write(text=None, **arms):
        lines = [f"{arm}{n},{arm},{v}" for arm, own in arms.items() for n, v in enumerate(own)]
        path = tmp_path / "users.csv"
        path.write_text("\n".join(["user,variant,value", *lines, text or ""]), encoding="utf-8")
        return "report", "--file", path, "--baseline", "a"

    return write


def test_a_file_gives_the_contracts_keys_with_the_user_as_the_unit(sheet):
    chatty = "\n".join(["b0,b,0"] * 999)
    command = sheet(chatty, b=[0] + [1, 1, 1, 0] * 100 + [""] * 9, a=[1, 0] * 200)
    found = as_json(*command)
    (comparison,) = found["comparisons"]
    assert found["sample_ratio_ok"] is True and found["winner"] == "b"
    assert (comparison["variant"], comparison["verdict"]) == ("b", "better")
    assert comparison["diff"] == pytest.approx(300 / 401 - 0.5)
    assert 0 < comparison["ci_low"] < comparison["diff"] < comparison["ci_high"]
    assert comparison["relative"] == pytest.approx(comparison["diff"] / 0.5)
    assert [arm["no_outcome"] for arm in found["arms"]] == [0, 9]
    assert as_json(*command, "--lower-is-better")["comparisons"][0]["verdict"] == "worse"
    assert run(*command).stdout.startswith("b wins.")


def test_an_even_split_is_assumed_unless_weights_are_given(sheet):
    command = sheet(a=[1, 2] * 900, b=[4, 5] * 100)
    assumed = as_json(*command)
    assert not assumed["sample_ratio_ok"] and "--weights" in assumed["cautions"][0]
    assert assumed["comparisons"][0]["verdict"] == "inconclusive"
    assert as_json(*command, "--weights", "b=10, a=90")["winner"] == "b"
    assert not as_json(*command, "--weights", "a=9,b=1,c=1")["sample_ratio_ok"]


def test_an_arm_with_no_values_is_null_and_explained(sheet):
    found = as_json(*sheet(a=[0, 0, 1], b=["", "", ""]))
    assert found["comparisons"][0].items() >= {"diff": None, "verdict": "inconclusive"}.items()
    assert "b has 3 users, but none has a value" in found["cautions"][0]


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        ("u,a,1\nu,b,1", (), "in both 'a' and 'b'"),
        ("u,a,1\nv,b,high", (), "row 3"),
        ("u,a,1\nv,b,NaN", (), "row 3"),
        ("u,a,1\nv,b,1e200", (), "row 3"),
        ("u,a,1\n,b,1", (), "blank"),
        ("u,x,1\nv,y,1", (), "not among the variants: x, y"),
        ("u,a,1", (), "one variant"),
        ("u,a,1\nv,b,1\nw,A.,1", (), "'a' and 'A.' look like one"),
        ("", (), "no rows"),
        ("u,a,1\nv,b,1", ("--weights", "a=1"), "leave out b"),
        ("u,a,1\nv,b,1", ("--weights", "a=1,b=0"), "above zero"),
        ("u,a,1\nv,b,1", ("greeting",), "either"),
        ("u,a,1\nv,b,1", ("--metric", "basket"), "give --count-as"),
        ("u,a,1\nv,b,1", ("--metric", "cost", "--count-as", "total"), "always counted"),
    ],
)
def test_bad_input_exits_2_with_its_cause(sheet, text, flags, words):
    result = run(*sheet(text), *flags)
    assert result.exit_code == 2 and words in result.stderr, result.output


def test_an_experiment_from_creation_to_roll_back(project, server, tmp_path):
    greeting(project, "earlier", start=False)
    arms = "--variant", "plain", "--variant", "warm"
    made = as_json("create", "live", *arms, "--metric", "resolved", "--smallest-lift", 0.1)
    assert (made["status"], made["users_needed"]) == ("draft", 1510)
    assert as_json("start", "live")["status"] == "running"
    assert run("promote", "live", "--as", "support").exit_code == 2
    add_users(project, load_experiment(project, "live"), "plain", [1, 0, None] * 150)
    add_users(
        project, load_experiment(project, "live"), "warm", [1, [1, 0, 0], None, 1, 1, None] * 75
    )

    stored = as_json("report", "live", "--baseline", "plain")
    export = run("export", "live")
    assert export.stderr.endswith("--baseline plain --weights plain=1,warm=1 --metric resolved\n")
    (tmp_path / "out.csv").write_bytes(export.stdout_bytes)
    exported = as_json("report", "--file", tmp_path / "out.csv", "--baseline", "plain")
    assert exported["comparisons"][0] == pytest.approx(stored["comparisons"][0])
    assert exported["arms"][1] == pytest.approx(stored["arms"][1])
    assert as_json("report", "live", "--baseline", "warm")["comparisons"][0]["verdict"] == "worse"

    assert as_json("promote", "live", "--as", "support", "--who", "Ada")["variant"] == "warm"
    assert as_json("roll-back", "support")["variant"] == "plain"
    listed = as_json("list")
    assert [each["status"] for each in listed["experiments"]] == ["stopped", "draft"]
    assert listed["live"][0]["variant"] == "plain"
    assert "There is: live, earlier" in run("report", "nope").stderr


def test_a_sheet_is_read_as_its_flags_say(tmp_path):
    rows = [f"{arm}{n};{arm};{int(n < k)}" for arm, k in (("é", 90), ("b", 30)) for n in range(300)]
    path = tmp_path / "tickets.csv"
    path.write_text("\n".join(["From;the;desk", "who;side;Escalated", *rows]), encoding="mac_roman")
    command = "report", "--file", path, "--baseline", "é", "--encoding", "mac_roman"
    assert "--value-column" in run(*command).stderr
    columns = "--user-column", "who", "--variant-column", "side", "--value-column", "escalated"
    found = as_json(*command, "--header-row", 2, *columns)
    assert (found["winner"], found["metric"], found["counted_as"]) == ("b", "escalated", "event")
    assert "--sheet is for files" in run("report", "greeting", "--sheet", "users").stderr


def test_a_files_rows_give_no_verdict_until_it_is_said_how_they_add_up(sheet):
    def last_of(arm, messages, share):
        every = [(n, at) for n in range(1000) for at in range(1, messages + 1)]
        return [f"{arm}{n},{arm},{int(at == messages and n < 1000 * share)}" for n, at in every]

    command = *sheet("\n".join(last_of("a", 2, 0.3) + last_of("b", 4, 0.33))), "--lower-is-better"
    unsaid = as_json(*command)
    assert unsaid["winner"] is None and "--count-as" in unsaid["summary"]
    for flags in (("--count-as", "event"), ("--metric", "escalated")):
        assert as_json(*command, *flags)["comparisons"][0]["diff"] == pytest.approx(0.03)
    assert as_json(*command, "--count-as", "average")["winner"] == "b"


def test_a_file_of_ones_and_blanks_is_an_event(sheet):
    found = as_json(*sheet(a=[1, "", "", ""] * 100, b=[1, ""] * 200))
    assert (found["winner"], [arm["mean"] for arm in found["arms"]]) == ("b", [0.25, 0.5])


def test_in_a_file_silence_wins_nothing_and_a_real_gain_wins_with_a_stated_cap(sheet):
    usual = [5, 4, 2, 1, "", "", "", ""] * 200
    quieter = as_json(*sheet(a=usual, b=[5, 4, 2, "", "", "", "", ""] * 200))
    assert quieter["winner"] is None and quieter["comparisons"][0]["ci_low"] > 0
    assert "50.0% in a, 37.5% in b" in quieter["comparisons"][0]["doubt"]
    better = as_json(*sheet(a=usual, b=[5, 5, 4, 2, "", "", "", ""] * 200))
    assert (better["winner"], better["cap"]) == ("b", 5) and "capped at 5.00" in better["summary"]


@pytest.mark.parametrize(
    ("metric", "count_as"), [("csat", None), ("basket", None), ("basket", "total"), ("cost", None)]
)
def test_an_export_with_the_flags_it_names_gives_the_experiments_report(
    project, server, tmp_path, metric, count_as
):
    experiment = greeting(project, metric=metric, count_as=count_as)
    if metric != "cost":
        add_users(project, experiment, "plain", [2, [1, 4], None] * 100)
        add_users(project, experiment, "warm", [3, [5, 2, 2], None] * 100)
    else:
        add_users(project, experiment, "plain", [None] * 300)
        add_users(project, experiment, "warm", [None] * 300)
        add_runs(project, experiment, "plain", [[1, 3], [2], [2]] * 100)
        add_runs(project, experiment, "warm", [[1], [2, 2, 5], [1]] * 100)
    add_runs(project, experiment, "warm", [[FAILS], [], []] * 100)
    export = run("export", "greeting")
    (tmp_path / "out.csv").write_bytes(export.stdout_bytes)
    flags = export.stderr.split(": ")[-1].split()
    exported = as_json("report", "--file", tmp_path / "out.csv", *flags)
    stored = as_json("report", "greeting")
    assert exported["comparisons"][0] == pytest.approx(stored["comparisons"][0])
    assert exported["arms"][1] == pytest.approx(stored["arms"][1])


def test_rows_of_totals_are_neither_users_nor_arms(sheet):
    result = run(*sheet("Total,a,1\nTotal,b,2\nAverage,,0.75", a=[1, 0], b=[1, 1]), "--json")
    arms = json.loads(result.stdout)["arms"]
    assert [(arm["users"], arm["mean"]) for arm in arms] == [(2, 0.5), (2, 1)]
    assert result.stderr.count("is a total, and is left out") == 3
