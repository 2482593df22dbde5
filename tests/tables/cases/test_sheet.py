import json
from pathlib import Path

import pytest

from redraft.core.records import Case, Round, Run, Turn, Variant
from redraft.scorers.checks import parse_check
from redraft.tables import TableError
from redraft.tables.cases.sheet import open_cases
from redraft.tables.choices import SheetChoices
from support.downloads import csv_file
from support.samples import applied
from support.suites import read_cases

INPUTS = Path(__file__).parents[2] / "inputs"
FOUR = [
    Case(input="Where is my café order?", expected="Tomorrow"),
    Case(input="Refund of €5, or $10; which?", expected="€5"),
    Case(input='Is {{name}} or {"a": 1} allowed?', expected="007"),
    Case(input="Line one\nline two", expected="NA"),
]


def read(text, input_column=None, **options):
    reading = SheetChoices(columns={"input": input_column} if input_column else {})
    sheet = open_cases(text.encode(), reading, name="f.csv", validate_check=parse_check, **options)
    return list(sheet), sheet.notes


@pytest.mark.parametrize(
    "name",
    [
        "clean.csv",
        "semicolon-bom.csv",
        "windows-1252.csv",
        "unicode-text.txt",
        "title-and-gaps.csv",
    ],
)
def test_the_same_four_cases(name):
    assert read_cases(INPUTS / name) == FOUR


def test_with_no_question_column_the_columns_are_listed():
    path = INPUTS / "no-question-column.csv"
    with pytest.raises(TableError, match=r'"region", "owner", "notes".*--input-column'):
        read_cases(path)
    others = {"region": "north", "owner": "team a"}
    assert read_cases(path, columns={"input": "NOTES"}) == [Case(input="call back", vars=others)]
    assert read_cases(path, need_question=False) == [Case(vars=others | {"notes": "call back"})]


def test_every_field_has_a_column():
    columns = ["Case ID", "PROMPT", "expected_output", "Context", "Instructions", "Earlier turns",
               "Checks", "Expected behavior", "What went wrong", "Plan"]  # fmt: skip
    row = ["007", "q", "a", "c", "i", "User: hi\nthere\nAssistant: yes?", "json\nmax_words:5",
           "b", "w", ""]  # fmt: skip
    turns = [Turn(role="user", content="hi\nthere"), Turn(role="assistant", content="yes?")]
    assert read_cases(csv_file(columns, [row])) == [
        Case(id="007", input="q", expected="a", context="c", instructions="i", turns=turns,
             checks=["json", "max_words:5"], expected_behaviour="b", went_wrong="w",
             vars={"Plan": ""})
    ]  # fmt: skip


def test_the_plainest_name_wins_and_a_tie_is_a_question():
    assert read("question,input\na,b\n")[0] == [Case(input="b", vars={"question": "a"})]
    with pytest.raises(TableError, match='could be the question: "question", "prompt"'):
        read("question,prompt\na,b\n")
    assert read("question,prompt\na,b\n", input_column="prompt")[0][0].input == "b"


def test_chat_messages_become_instructions_turns_and_a_question():
    said = [
        ("system", "s"),
        ("user", "u1"),
        ("assistant", "a1"),
        ("user", "u2"),
        ("assistant", "a2"),
    ]
    line = json.dumps({"messages": [{"role": role, "content": text} for role, text in said]})
    turns = [Turn(role="user", content="u1"), Turn(role="assistant", content="a1")]
    assert read(line)[0] == [Case(input="u2", expected="a2", instructions="s", turns=turns)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("input,expected\na,1\n ,2\n", 'row 3, column "input": the question is empty'),
        ("input,expected\n\u200b,2\n", "the question is empty"),
        ("input\n#NAME?\n", "spreadsheet error #NAME"),
        ("input,expected\n", "no cases"),
        ("input,checks\na,max_wrds:5\n", 'row 2, column "checks": There is no check'),
        ("input,turns\na,3\n", 'column "turns": Start each earlier turn'),
        ("input,plan,plan\na,b,c\n", '2 columns called "plan"'),
        ("id,input\n1,a\n2,b\n1,c\n", 'rows 2 and 4 are different cases with the same id, "1"'),
        ("input,__prefix\na,Hello\n", '"__prefix": Redraft has no such setting'),
        ("input,__expected\nfile://q.txt,yes\n", "doesn't load files"),
    ],
)
def test_a_row_that_cannot_be_a_case_is_named(text, message):
    with pytest.raises(TableError, match=message):
        read(text)


def test_a_repeated_row_counts_once_and_says_so():
    cases, notes = read("input\na\nb\na\na\n")
    assert [case.input for case in cases] == ["a", "b"]
    assert notes[0].startswith("Row 4 repeats row 2 (2 such in all)")


def test_rows_that_differ_only_in_id_are_kept_with_a_note():
    cases, notes = read("id,input\n1,a\n2,a\n")
    assert [case.id for case in cases] == ["1", "2"]
    assert "only in its id" in notes[0]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("input\nMy cafÃ© order\n", "wrong encoding"),
        ("input,n\na,1\n\nExported today,\n", "footnote"),
    ],
)
def test_a_doubtful_question_gets_a_note(text, note):
    assert note in read(text)[1][0]


def assertion(cell):
    data = csv_file(["input", "city", "__expected"], [["q", "Paris", cell]])
    return next(iter(open_cases(data, name="f.csv", validate_check=parse_check)))


@pytest.mark.parametrize(
    ("cell", "passes", "fails"),
    [
        ("Paris", "Paris", "paris"),
        ("Note: 1+1 (two)", "Note: 1+1 (two)", "Note: 11 two"),
        ("equals: 4", "4", "44"),
        ("not-equals: 4", "44", "4"),
        ("contains: Paris", "In Paris.", "In paris."),
        ("contains: {{city}}", "In Paris.", "{{city}}"),
        ("icontains: a|B", "A|b", "a"),
        ("icontains: C:\\", "c:\\temp", "c:"),
        ("not-icontains: sorry", "Fine", "SORRY"),
        ("not-contains: Sorry", "sorry", "Sorry"),
        ("contains-any: red, Blue", "Blue", "blue"),
        ("icontains-any: red, Blue", "blue", "green"),
        ("contains-all: a, B", "B\na", "a b"),
        ("icontains-all: a, B", "b a", "a"),
        ("not-contains-all: a, B", "a", "a B"),
        ("icontains: refund", "Refunded", "fund"),
        ('contains-all: "2,500",boxes', "2,500 boxes", "2 or 500 boxes"),
        ('contains-any: "red" , "blue",,', "blue", '""'),
        ('not-icontains-any: "sorry, no",cannot', "No, sorry", "Sorry, no such item."),
        (r'contains-any: "a ""b"" c", "say \"hi\""', 'a "b" c', "say hi, a b c"),
        ('contains-any: 5" nail, " x"', 'a 5" nail', "x"),
        ("starts-with: Dear", "Dear you", "dear you"),
        (r"regex: ^[A-Z]\d$", "A1", "a1"),
        ("is-json", "[1]", "```json\n[1]\n```"),
        ('is-json: {"required": ["a"]}', '{"a": 1}', "{}"),
        ("contains-json", 'Here: {"a": 1}', "Here"),
        ("word-count: 2", "two words", "one"),
    ],
)
def test_promptfoo_assertions_keep_their_meaning(cell, passes, fails):
    case = assertion(cell)

    def passed(answer):
        run = Run(case=case, variant=Variant(name="v"), rounds=[Round(round=0, answer=answer)])
        return all(applied(parse_check(check), answer, run).passed for check in case.checks)

    assert (passed(passes), passed(fails)) == (True, False)
    assert case.vars == {"city": "Paris"}


def test_promptfoo_limits_and_rubrics():
    assert assertion("latency(1500)").checks == ["max_seconds:1.5"]
    assert assertion("cost(0.002)").checks == ["max_cost:0.002"]
    assert assertion("llm-rubric: Is polite").expected_behaviour == "Is polite"
    assert assertion("python").expected == "python"


@pytest.mark.parametrize(
    ("cell", "name"),
    [
        ("javascript: output.length < 9", '"javascript" assertion would run code'),
        ("not-python: True", '"python" assertion would run code'),
        ('contains-any: "red,blue', "must end with a quote"),
        ("fn: true", '"fn" assertion would run code'),
        ("file://check.py", '"file://" assertion would run code'),
        ("equals: file://check.js", "would run code"),
        ("similar(0.8): Hello", 'no check like promptfoo\'s "similar"'),
        ("contains:", "needs a value"),
    ],
)
def test_promptfoo_assertions_that_cannot_be_kept_are_refused_by_name(cell, name):
    with pytest.raises(TableError, match=f'row 2, column "__expected": .*{name}'):
        assertion(cell)


def test_several_promptfoo_columns_and_json_tests():
    cases, notes = read(
        "question,__expected1,__expected2,__description\nq,is-json,icontains: a,d\n"
    )
    assert cases == [Case(input="q", checks=["json:strict", "regex:(?i)a"])]
    assert "__description" in notes[0]
    test = {"vars": {"question": "q"}, "assert": [{"type": "icontains-any", "value": ["a,b", "c"]}]}
    assert read(json.dumps([test]))[0] == [Case(input="q", checks=["regex:(?i)a,b|c"])]
