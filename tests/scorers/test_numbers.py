import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redraft.core.records import Case, Run, Variant
from redraft.scorers.checks import parse_check
from redraft.scorers.reading.notation import format_number
from redraft.scorers.reading.numbers import read_answer
from support.samples import applied

# fmt: off
READ = {
    "It costs $1,234.50.": "1234.5", "a loss of -$5": "-5", "$-5": "-5", "−3 degrees": "-3",
    "- 5": "5", "It is—5": "5", "It is —5": "-5", "negative 5": "-5", r"\boxed{- 5}": "-5",
    "Preis: 1.234,5": "1234.5", "1.234.567": "1234567", "1,00,000 rupees": "100000",
    "10'000 francs": "10000", "1 234,567": "1234.567", "3,5": "3.5", "0,125": "0.125",
    r"1\,000": "1000", "about .5": "0.5", "so...5": "5", "18!": "18", "_18_": "18", "*18*": "18",
    "1/4 of it": "0.25", "3 / 4": "0.75", "2-1/2 inches": "2.5", "¾": "0.75", "-2 ½": "-2.5",
    "2 and a half": "2.5", r"\dfrac12": "0.5", r"-\frac{3}{4}": "-0.75", r"$\$1{,}250$": "1250",
    "12 m^2 of H2O": "12", "12 m²": "12", "9.8 m s⁻²": "9.8", r"9.8 \mathrm{m/s^{2}}": "9.8",
    r"30^\circ": "30", "$18/day": "18", "60 km/h": "60", "50%": "50", "a 3-day trip": "3",
    "1.5e-3": "0.0015", "2¹⁰": "1024", "2**10": "1024", r"3 \times 10^{-2}": "0.03",
    "2.5 million": "2500000", "$5k": "5000", "5m": "5", "2 hundred thousand": "200000",
    "答案是-5。": "-5", "7万ドルです": "70000", "3万5000円": "35000", "5千克": "5", "１８个": "18",
    "มี๑๘คน": "18", "18입니다": "18", "It rose from 10 to 12.": "12",
    "In 1889 [2, 3].": "1889", "In 1889.²": "1889", "[18]": "18",
    "In 1889 [1].\n\n[1] Guide, 2019": "1889", "18, see https://a.example/42": "18",
    "She makes $18 (9 eggs at $2).": "18", "She makes $18.\nCheck: 18 / 2 = 9": "18",
    "Final answer: 22. Check: half of 22 is 11": "22",
    "Final answer: 22, since 22 / 2 = 11": "22", "**Final Answer**\n\n22\n\nHalf is 11.": "22",
    "So the answer is 22. Half of it is 11.": "22", "<answer>22</answer> not 11": "22",
    "Final answer: 22. A usual slip makes the answer: 11": "22",
    "The answer is 22. If the answer is 22, half is 11.": "22",
    "答案是18。验证：18/2=9": "18", "Réponse : 18. Elle vend 9 œufs.": "18",
    "**Answer:** 3 + 4 = 7 eggs in 2 days": "7", "Answer: 18 = 9 × 2": "18",
    "Answer: 9 eggs × $2 = $18": "18", "Final answer: She makes $18 in 2 days.": "18",
    "Answer: 5\nNo, wait.\nFinal answer: 6 (in 2 steps)": "6",
    "Answer: She has 16 eggs. She eats 3. So 13 are left.": "13",
    "Answer: 16 - 3 = 13 eggs.\n13 * 2 = 26": "26",
    "#### 2. Add them\nThat makes 9": "9", "#### 72\nOut of 80": "72",
    r"So \boxed{1{,}000} after 3 days": "1000", r"\boxed{\text{18 eggs}} and 2": "18",
    "Answer - 22. Half is 11": "22", "Result: 22. Half is 11": "22", "1,5 Millionen": "1500000",
    "Final answer:\n\n$$\n22\n$$\n\nCheck: 11": "22", '{"answer": 18, "confidence": 0.9}': "18",
    "She makes **$18** from 9 eggs.": "18", "1889 [Smith 2019]": "1889", "1,234 and not 5": "1234",
    "A: 5 apples\nB: 7 apples\nThat makes 12.": "12", "Q: How many?\nA: 5\nOut of 7": "5",
    r"\boxed{x = \frac{1}{2}}": "0.5",
}
UNCLEAR = [
    "pages 10-12", "10–12", "between 10 and 12", "3 to 4", "2,3,4", "version 1.2.3", "2024-01-05",
    "1/2/2024", "9:45", "3 : 4", "2 hours and 30 minutes", "5'3\"", "3 out of 4", "1/0", "5k",
    r"2\sqrt{3}", r"\sqrt{16}", r"4\pi", r"\frac{\pi}{2}", r"\frac{2}{x}", r"\frac{x+1}{2}",
    r"2^{x}", r"0.\overline{3}", r"\log 2", "5 ± 2", "3分之1", r"\boxed{2x + 3}", "eighteen",
    "Answer: 7 or 8", "Answer: 3, 4", "Answer: 7. Or maybe 8", "Final answer: 9 eggs × $2",
    "2 h 30", "Answer: 2 million 500 thousand", "3/4 of 8", r"$\boxed{3}$ or $\boxed{4}$",
    "Final answer: She sells 9 eggs for $18.",
]
# fmt: on


@pytest.mark.parametrize(("answer", "number"), READ.items())
def test_a_number_is_read_whole(answer, number):
    assert read_answer(answer) == (Decimal(number), None)


@pytest.mark.parametrize("answer", UNCLEAR)
def test_no_part_is_taken_for_the_whole(answer):
    value, unclear = read_answer(answer)
    assert value is None and unclear


@pytest.mark.parametrize(
    "answer", ["none", "It is 5 * 1", "She has 4 eggs. Final answer: it can't be known"]
)
def test_a_reply_may_give_no_number(answer):
    assert read_answer(answer) == (None, None)


def test_a_number_from_the_question_is_not_the_answer():
    question = "He runs 60 m a day. How far in 9 days?"
    assert read_answer("He runs 540 m in 9 days.", question).value == 540
    assert read_answer("He runs 540 m if each day he runs 60 m.", question).value == 540
    assert read_answer("After 540 m he has run for days: 9.", question).value == 9


@settings(max_examples=60)
@given(st.decimals(-(10**12), 10**12, places=2), st.integers(0, 999))
def test_a_written_number_is_read_back(value, other):
    for reply in (
        f"From {other} boxes we get {value:,}.",
        format_number(value),
        f"Final answer: {value:,}. That leaves {other}.",
        rf"\boxed{{{value}}}, not {other}",
        f"一共是{value:,}元。",
    ):
        assert read_answer(reply).value == value


def test_the_number_check_agrees_with_every_gsm8k_flag(reference_data):
    check, agreed = parse_check("number"), []
    with (reference_data / "gsm8k" / "example_model_solutions.jsonl").open() as lines:
        for row in map(json.loads, lines):
            case = Case(input=row["question"], expected=row["ground_truth"])
            run = Run(case=case, variant=Variant(name="v"))
            for recorded in (each for each in row.values() if isinstance(each, dict)):
                result = applied(check, recorded["solution"], run)
                agreed.append(result.passed is recorded["is_correct"])
    assert (len(agreed), sum(agreed)) == (5276, 5276)
