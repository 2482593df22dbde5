from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redraft.tools import ToolError
from redraft.tools.calculator import calculate


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("0.1 + 0.2", "0.3"),
        ("2 * 3^2", "18"),
        ("-2^2", "-4"),
        ("1,250 × 4 ÷ 2 =", "2500"),
        ("2^64", "18446744073709551616"),
        ("1/3", "0.33333333333333333333 (rounded from 1/3)"),
        ("round(2.5) + round(1.005, 2)", "4.01"),
        ("max(1,2) + sqrt(16)", "6"),
        ("comb(52, 5)", "2598960"),
        ("round(1000 * (1 + 0.05/365)^3650, 2)", "1648.66"),
        ("17 % 5 + 17 // 5", "5"),
    ],
)
def test_arithmetic(expression, value):
    assert calculate(expression) == value


@pytest.mark.parametrize(
    ("expression", "error"),
    [
        ("print(1)", "Only arithmetic"),
        ("(1).real", "Only arithmetic"),
        ("'a' * 9", "Only arithmetic"),
        ("[x for x in (1, 2)]", "Only arithmetic"),
        ("True + 1", "Only arithmetic"),
        ("1 << 9999999999", "Only arithmetic"),
        ("9^9^9^9", "too large"),
        ("factorial(10^9)", "too large"),
        ("1e999999999", "too large"),
        ("round(1, 10^9)", "too large"),
        ("1/0", "Division by zero"),
        ("(-8)^0.5", "not a real number"),
        ("sqrt(-1)", "can't be worked out"),
        ("max(1,000, 5)", "thousands separators"),
        ("1,5 + 1", "Only arithmetic"),
        ("", "not an arithmetic expression"),
        ("1+" * 300, "longer than"),
    ],
)
def test_anything_else_is_refused(expression, error):
    with pytest.raises(ToolError, match=error):
        calculate(expression)


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*"019.e+-*/^%(), ", "99999", "factorial(", "round(", "exp("])))
def test_any_input_gives_a_short_value_or_a_tool_error(pieces):
    with suppress(ToolError):
        assert 0 < len(calculate("".join(pieces))) < 1300
