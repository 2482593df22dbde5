from typing import get_args

import pytest

from redraft.core.records import Score, StopReason
from redraft.core.wording import (
    format_cost,
    format_seconds,
    outcome_sentence,
    score_label,
    stop_label,
)
from support.sample_runs import reflected_run


@pytest.mark.parametrize(
    ("dollars", "shown"),
    [
        (None, "unknown"),
        (float("nan"), "unknown"),
        (0, "$0"),
        (0.00001, "under $0.0001"),
        (0.0123, "$0.0123"),
        (1234.5, "$1,234.50"),
    ],
)
def test_only_a_free_call_costs_nothing(dollars, shown):
    assert format_cost(dollars) == shown


@pytest.mark.parametrize(
    ("seconds", "shown"),
    [(0.2, "0.20 s"), (6.24, "6.2 s"), (59.7, "1 min 0 s"), (3720, "1 h 2 min"), (None, "unknown")],
)
def test_times(seconds, shown):
    assert format_seconds(seconds) == shown


@pytest.mark.parametrize("reason", get_args(StopReason))
def test_every_stop_reason_has_plain_words(reason):
    assert "_" not in stop_label(reason)
    run = reflected_run(stop_reason=reason, delivered_round=0)
    assert outcome_sentence(run).endswith("First draft was delivered.")


def test_an_unscored_round_is_not_called_failed():
    scores = [(None, None), (0, False), (4, True), (0.5, None)]
    assert [score_label(Score(round=0, scorer="s", value=v, passed=p)) for v, p in scores] == [
        "unscored",
        "failed",
        "4, passed",
        "0.5",
    ]
