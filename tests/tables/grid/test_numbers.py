import pytest
from hypothesis import given
from hypothesis import strategies as st

from redraft.tables import TableError, parse_number, read_table


def column(*cells, separator="\t"):
    rows = [f'{at}{separator}"{cell}"' for at, cell in enumerate(cells)]
    text = "\n".join([f"case{separator}score", *rows])
    return read_table(text.encode(), name="f.csv", hints=["score"]).numbers("score")


@pytest.mark.parametrize(
    ("text", "value"),
    {
        "0,5": 0.5, "0,125": 0.125, "1.234": 1.234, "1,234.5": 1234.5, "1.234,5": 1234.5,
        "1 234,5": 1234.5, "1\u202f234": 1234, "1'234.5": 1234.5, "1,234,567": 1234567,
        "1.234.567": 1234567, "1,25,000": 125000, "7%": 0.07, "12,5 %": 0.125, "−3": -3,
        "(3.5)": -3.5, "+.5": 0.5, "1E-3": 0.001, "$1,200.50": 1200.5, "-$5": -5, "5 €": 5,
        "TRUE": 1, "false": 0, "Yes": 1, "fail": 0, "４": 4, " ": None,
    }.items(),
)  # fmt: skip
def test_numbers_as_people_type_them(text, value):
    assert parse_number(text) == value


@pytest.mark.parametrize(
    "text", ["NaN", "inf", "1e999", "NA", "#N/A", "-", "4/5", "1,2,3", "1 2", "--1", "1_0", "10²"]
)
def test_what_is_not_a_number_is_refused(text):
    with pytest.raises(TableError, match="not a number"):
        parse_number(text)


def test_a_number_that_could_mean_two_things_is_refused():
    with pytest.raises(TableError, match=r"could mean 1\.234 or 1234"):
        parse_number("1,234")


def test_the_rest_of_the_column_settles_the_decimal_mark():
    assert column("1,234", "0,5", "") == [1.234, 0.5, None]
    assert column("1,234", "0.5") == [1234, 0.5]
    assert column("1.234", "0,5") == [1234, 0.5]
    assert column("1.234", "2") == [1.234, 2]
    assert column("50%", "0.25", "1") == [0.5, 0.25, 1]


@pytest.mark.parametrize(
    ("cells", "separator", "message"),
    [
        (["2", "1,234"], "\t", 'row 3, column "score": "1,234" could mean'),
        (["2", "1.234"], ";", "could mean"),
        (["0,5", "0.5", "1.234"], "\t", "row 4.*could mean"),
        (["50%", "50"], "\t", "not in the same unit"),
        (["$5", "€5"], "\t", "not in the same unit"),
        (["1", "nan"], "\t", 'row 3, column "score": "nan" is not a number'),
    ],
)
def test_a_column_that_cannot_be_settled_names_its_row(cells, separator, message):
    with pytest.raises(TableError, match=message):
        column(*cells, separator=separator)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_float_reads_back_exactly(number):
    assert parse_number(repr(number)) == number
    assert column(repr(number).replace(".", ","), "0,5") == [number, 0.5]
