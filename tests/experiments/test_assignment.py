import re
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, chisquare

from redraft.experiments.assignment import assign, user_number

# Worked out with sha256sum and the shell's arithmetic, not with the code under test.
VECTORS = [
    ("greeting", "alice", 77465425668647, (50, 50), 0),
    ("greeting", "Alice", 10316404549353, (50, 50), 1),
    ("tone", "alice", 73772893615361, (50, 50), 1),
    ("greeting", "42", 259791307425721, (1, 1, 1), 1),
    ("greeting", "user:7", 55107720869331, (31, 69), 1),
    ("greeting", "Zoë", 213750794882687, (1, 1, 1), 2),
    ("greeting", "用户", 225805876387207, (90, 10), 0),
]
USERS = [f"user-{n}" for n in range(20_000)]


@pytest.mark.parametrize(("experiment", "user", "number", "weights", "arm"), VECTORS)
def test_vectors(experiment, user, number, weights, arm):
    assert user_number(experiment, user) == number
    assert assign(experiment, user, weights) == arm


def test_the_docs_give_these_vectors():
    page = (Path(__file__).parents[2] / "docs" / "experiments.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)` \| `(.+)` \| (\d+) \| ([\d, ]+) \| (\d) \|$", page, re.M)
    read = [(e, u, int(n), tuple(map(int, w.split(","))), int(arm)) for e, u, n, w, arm in rows]
    assert read == VECTORS


def test_users_follow_the_weights():
    counts = Counter(assign("split", user, (70, 20, 10)) for user in USERS)
    assert chisquare([counts[0], counts[1], counts[2]], [14_000, 4_000, 2_000]).pvalue > 0.01


def test_experiments_with_similar_names_are_independent():
    pairs = Counter((assign("test-1", u, (1, 1)), assign("test-2", u, (1, 1))) for u in USERS)
    assert chi2_contingency([[pairs[a, b] for b in (0, 1)] for a in (0, 1)]).pvalue > 0.01


@given(st.text(min_size=1), st.lists(st.integers(1, 10_000), min_size=2, max_size=8))
def test_any_user_gets_an_arm(user, weights):
    assert assign("any", user, weights) in range(len(weights))
