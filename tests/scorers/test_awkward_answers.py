"""Replies that trip other tools, through a whole eval. Each row names its right outcome."""

import csv
from pathlib import Path

import pytest

from support.evals import GOOD, quietly

ANSWERS = Path(__file__).parents[1] / "inputs" / "answers"
NO_SINGLE_NUMBER = {"3:45", "3:4", r"2\sqrt{3}"}


@pytest.mark.parametrize(
    ("file", "scorers"),
    [
        ("number-after-label", {"checks": "number"}),
        ("number-notation", {"checks": "number"}),
        ("number-unspaced-scripts", {"checks": "number"}),
        ("multiple-choice", {"checks": "choice"}),
        ("words-other-scripts", {}),
        ("promptfoo-quoted-lists", {}),
        ("loose-judge-json", {"judges": "helpfulness"}),
    ],
)
def test_each_row_gets_its_right_outcome(server, file, scorers):
    path = ANSWERS / f"{file}.csv"
    with path.open(encoding="utf-8", newline="") as lines:
        rows = {row["input"]: row for row in csv.DictReader(lines)}

    def reply(request):
        row = next(row for question, row in rows.items() if question in request.text)
        return row["judge_reply" if request.kind == "judge" else "reply"]

    server.responder = reply
    frame = quietly(path, GOOD, **scorers).to_frame()
    assert dict(zip(frame["question"], frame["outcome"], strict=True)) == {
        question: "unscored" if row.get("expected") in NO_SINGLE_NUMBER else row["right"]
        for question, row in rows.items()
    }
