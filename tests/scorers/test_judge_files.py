import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from redraft import Judge, RedraftError
from redraft.cli.main import app
from redraft.scorers.judges.rubric import BUILT_IN_JUDGES
from support.scripted_server import judgement

TEXT = st.text(st.characters(exclude_categories=["Cs"]), min_size=1).filter(str.strip)


@given(TEXT, st.tuples(*[TEXT] * 5), st.integers(2, 5), st.booleans())
def test_any_judge_comes_back_from_its_file(rubric, anchors, pass_mark, sees):
    judge = Judge(name="j", rubric=rubric, anchors=anchors, pass_mark=pass_mark, sees_sources=sees)
    assert Judge.from_yaml(judge.to_yaml().encode()) == judge


def test_a_file_has_the_version_of_the_judge_that_it_came_from_and_cant_claim_one(server):
    judge = BUILT_IN_JUDGES["correctness"]
    assert Judge.from_yaml(judge.to_yaml()).version == judge.version
    assert Judge.from_yaml(f"name: a\nrubric: b\npinned: {judge.version}").version != judge.version


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name: a", "rubric"),
        ("name: a\nrubric: b\npassmark: 3", "passmark"),
        ("name: a\nrubric: b\nanchors: {0: Bad, 10: Good}", "anchor for 0"),
        ("name: a\nrubric: b\nanchors: [Bad, Good]", "anchors"),
        ("- a", "keys and values"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(RedraftError, match=cause):
        Judge.from_yaml(text)


def test_the_command_line_takes_a_file(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cases.csv").write_text("question\nWhy?\n")
    (tmp_path / "tone.yaml").write_text(
        "name: tone\nrubric: Warm?\npass_mark: 3\nanchors: {5: Glowing}"
    )
    server.script(judge=[judgement(3)])
    start = ["eval", "cases.csv", "--variant", "direct", "--json", "--judge"]
    [variant] = json.loads(CliRunner().invoke(app, [*start, "tone.yaml"]).stdout)["variants"]
    assert (variant["scores"]["tone"]["mean"], variant["pass_rate"]) == (3, 1)
    assert "5: Glowing" in server.requests[-1].text
    assert CliRunner().invoke(app, [*start, "gone.yaml"]).exit_code == 2
    calibrated = CliRunner().invoke(app, ["calibrate", "--judge", "tone.yaml", "--json"])
    assert json.loads(calibrated.stdout)["judge_version"] == variant["scores"]["tone"]["version"]
