"""The statistics give the figures that others published for real model outputs."""

import csv
import json
from collections import defaultdict

import numpy as np
import pytest
from scipy import stats

from redraft.stats.paired import compare_paired
from redraft.stats.preferences import tally_preferences


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def agent_scores(reference_data):
    by_model = defaultdict(list)
    for row in rows(reference_data / "self-reflection" / "scores.csv"):
        by_model[row["model"]].append(row)
    # A blank means that the question was not retried, so the first answer stands.
    return lambda model, agent: [float(row[agent] or row["baseline"]) for row in by_model[model]]


def test_all_72_published_self_reflection_rows(reference_data, agent_scores):
    published = rows(reference_data / "self-reflection" / "published.csv")
    assert len(published) == 72
    for row in published:
        model = row["Model Name"]
        result = compare_paired(
            agent_scores(model, "baseline"), agent_scores(model, row["Agent Name"])
        )
        assert result.n == int(row["Num Problems"])
        assert result.baseline_mean == pytest.approx(float(row["Baseline Accuracy"]))
        assert result.variant_mean == pytest.approx(float(row["Agent Accuracy"]))
        assert result.wins - result.losses == int(row["Difference Score"])
        # The paper's statistic is continuity-corrected chi-square, which fixes how many differ.
        differ = result.wins + result.losses
        corrected = max(abs(result.wins - result.losses) - 1, 0) ** 2
        assert corrected == pytest.approx(float(row["Test Statistic"]) * differ)
        assert result.p_value == pytest.approx(
            stats.binomtest(result.wins, differ).pvalue, abs=0, rel=1e-6
        )
        assert (result.verdict == "better") == (float(row["p-value"]) < 0.05)


@pytest.mark.parametrize(
    ("agent", "wins", "losses", "p_value", "verdict"),
    [("explanation", 60, 11, 2.6e-9, "better"), ("keywords", 25, 20, 0.551, "inconclusive")],
)
def test_reflection_against_a_plain_retry(agent_scores, agent, wins, losses, p_value, verdict):
    result = compare_paired(agent_scores("gpt-4", "retry"), agent_scores("gpt-4", agent))
    assert result.baseline_mean == pytest.approx(0.827)
    assert (result.wins, result.losses, result.verdict) == (wins, losses, verdict)
    assert result.p_value == pytest.approx(p_value, rel=0.02)


def test_gsm8k(reference_data):
    text = (reference_data / "gsm8k" / "example_model_solutions.jsonl").read_text("utf-8")
    problems = [json.loads(line) for line in text.splitlines()]
    names = ["6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification"]
    correct = {name: [each[name]["is_correct"] for each in problems] for name in names}
    assert [sum(correct[name]) for name in names] == [286, 515, 458, 742]
    result = compare_paired(correct["175b_finetuning"], correct["6b_verification"])
    assert (result.n, result.wins, result.losses) == (1319, 209, 152)
    assert result.p_value == pytest.approx(0.00315, abs=5e-6)


def test_game24_counts_cases_not_repeats(reference_data):
    repeats = defaultdict(lambda: defaultdict(list))
    for row in rows(reference_data / "game24" / "scores.csv"):
        repeats[row["variant"]][row["case"]].append(float(row["score"]))
    direct = repeats.pop("direct")
    (chain,) = repeats.values()
    result = compare_paired(
        [np.mean(chain[case]) for case in direct], [np.mean(direct[case]) for case in direct]
    )
    assert (result.n, result.method) == (100, "t")
    figures = (result.diff, result.ci_low, result.ci_high)
    assert figures == pytest.approx((0.0331, 0.0007, 0.0655), abs=5e-5)
    assert result.p_value == pytest.approx(0.045, abs=5e-4)


@pytest.fixture(scope="module")
def llmbar(reference_data):
    verdicts = rows(reference_data / "llmbar" / "verdicts.csv")

    def tally(keep):
        """The answer that people preferred plays the variant."""

        def pick(row, order):
            if not row[order]:
                return None
            return "variant" if row[order] == row["label"] else "baseline"

        kept = filter(keep, verdicts)
        return tally_preferences(
            (pick(r, "winner_original"), pick(r, "winner_swapped")) for r in kept
        )

    return tally


@pytest.mark.parametrize(
    ("judge", "subset", "accuracy", "agreement"),
    [
        ("GPT-4", "Natural", 95.5, 95.0),
        ("GPT-4", "Neighbor", 78.7, 93.3),
        ("ChatGPT", "Natural", 81.5, 71.0),
        ("ChatGPT", "Neighbor", 19.4, 71.6),
    ],
)
def test_llmbar_in_both_orders(llmbar, judge, subset, accuracy, agreement):
    wanted = (judge, subset, "Vanilla")
    tally = llmbar(lambda row: (row["judge"], row["subset"], row["strategy"]) == wanted)
    assert round(100 * (tally.wins + tally.ties / 2) / tally.n, 1) == accuracy
    assert round(100 * (1 - tally.flip_rate), 1) == agreement


def test_llmbar_blanks_are_neither_ties_nor_flips(llmbar):
    tally = llmbar(lambda row: True)
    assert (tally.unreadable, tally.n, tally.ties) == (15, 5616 - 15, tally.flips)
