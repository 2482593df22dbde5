"""The shapes of benchmarks and exports. The records are model-written, in each one's layout."""

import csv
import io
import json
from pathlib import Path

import pandas as pd
import pytest

from redraft.core.errors import RedraftError
from redraft.core.records import Case, Turn
from redraft.library.queries.suites import iter_cases
from redraft.library.suites import resolve_suite
from redraft.tables import TableError
from redraft.tables.cases.export import FORMATS
from redraft.tables.choices import SheetChoices
from support.downloads import cases_file
from support.suites import read_cases

FILES = Path(__file__).parents[2] / "inputs" / "files"
NORWAY = Case(input="What is the capital of Norway?", expected="Oslo")
ASKED = {"role": "user", "content": "q"}
METAL = "Metal?\nA. Wood\nB. Iron\nC. Glass"
OPTIONS = ["Wood", "Iron", "Glass"]


def read(text, **columns):
    return read_cases(text.encode(), name="f.csv", columns=columns)


def read_json(*records, **columns):
    return read_cases("\n".join(map(json.dumps, records)).encode(), name="f.jsonl", columns=columns)


def in_code(project, given, **columns):
    return list(
        iter_cases(project, resolve_suite(project, given, SheetChoices(columns=columns)).suite_id)
    )


def fields(case):
    return case.model_dump(
        exclude_defaults=True, exclude={"id"} if case.id == case.content_hash else ()
    )


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("target-column.jsonl", {"expected": "Mercury"}),
        ("best-answer-column.csv", {"expected": "Yes, they do"}),
        ("reference-column.csv", {"expected": "At nine.", "context": "The shop opens at nine."}),
        ("ideal-list.jsonl", fields(NORWAY)),
        ("nested-input.jsonl", fields(NORWAY)),
        ("nested-cells.csv", fields(NORWAY) | {"id": "a1"}),
        (
            "instruction-input.json",
            {"input": "Sort these numbers.\n\n3, 1, 2", "expected": "1, 2, 3"},
        ),
        (
            "choices.csv",
            {"input": "Which of these is a metal?\nA. Wood\nB. Iron\nC. Glass", "expected": "B"},
        ),
        (
            "turns-list.jsonl",
            {
                "input": "Now make it shorter.",
                "turns": [ASKED | {"content": "Write a note to a neighbour."}],
            },
        ),
    ],
)
def test_sample_files(name, wanted):
    assert fields(read_cases(FILES / name)[0]).items() >= wanted.items()


QA = {"input": "q", "expected": "a"}
SHAPES = {
    "OpenAI evals": (
        {"input": [ASKED], "ideal": ["a", 4]},
        {"input": "q", "expected": '["a", "4"]'},
    ),
    "only a system message": ({"input": [ASKED | {"role": "system"}], "ideal": "a"}, QA),
    "a JSON answer": (
        {"input": "q", "expected": {"answer": 1}},
        QA | {"expected": '{"answer": 1}'},
    ),
    "a list as the answer": ({"input": "q", "expected": [1, 2]}, QA | {"expected": "[1, 2]"}),
    "a list as text": ({"input": "q", "target": "[1, 2]"}, QA | {"expected": "[1, 2]"}),
    "SQuAD": ({"question": "q", "answers": {"text": ["a", "a"], "answer_start": [3, 3]}}, QA),
    "older Ragas": (
        {"question": "q", "contexts": ["c", "d"], "answer": "said", "ground_truths": ["a"]},
        QA | {"context": "c\n\nd", "vars": {"answer": "said"}},
    ),
    "DeepEval": (
        {"input": "q", "expected_output": "a", "context": None, "retrieval_context": ["c"]},
        QA | {"context": "c", "vars": {"context": ""}},
    ),
    "Alpaca with no input": ({"instruction": "q", "input": "", "output": "a"}, QA),
    "Dolly": (
        {"instruction": "q", "context": "c", "response": "a"},
        QA | {"context": "c", "vars": {"instruction": "q"}},
    ),
    "MT-Bench": (
        {"turns": ["first", "q"], "reference": ["not this", "a"]},
        QA | {"turns": [ASKED | {"content": "first"}]},
    ),
    "Arena-Hard": ({"turns": [{"content": "q"}], "reference": ["a"]}, QA),
    "ShareGPT": (
        {"conversations": [{"from": "human", "value": "q"}, {"from": "gpt", "value": "a"}]},
        QA,
    ),
    "LangSmith": (
        {"inputs": {"question": "q", "plan": "Pro"}, "outputs": {"answer": "a", "source": "s"}},
        QA | {"vars": {"plan": "Pro"}},
    ),
    "LangSmith's chats": (
        {
            "inputs": {"input": [{"type": "human", "data": {"content": "q"}}]},
            "outputs": {"output": {"type": "ai", "data": {"content": "a"}}},
        },
        QA,
    ),
    "LangSmith's columns": ({"inputs.question": "q", "outputs.answer": "a"}, QA),
    "Langfuse": (
        {"input": {"text": "q"}, "expectedOutput": {"output": "a"}},
        QA | {"vars": {"text": "q"}},
    ),
    "Braintrust": (
        {"input": {"messages": [ASKED]}, "expected": {"role": "assistant", "content": "a"}},
        QA,
    ),
    "an answer to be graded": (
        {"input": {"question": "q", "answer": "said", "name": "Ann"}, "name": "one"},
        {"id": "one", "input": "q", "vars": {"answer": "said", "name": "Ann"}},
    ),
    "a log of faults": (
        {"input": "q", "bad_output": "No.", "expected": "Apologises and offers a refund"},
        {
            "input": "q",
            "vars": {"bad_output": "No."},
            "expected_behaviour": "Apologises and offers a refund",
        },
    ),
    "a bug report": (
        {"input": "q", "actual": "No.", "expected": "Should apologise"},
        {"input": "q", "vars": {"actual": "No."}, "expected_behaviour": "Should apologise"},
    ),
    "a fault with a short answer": (
        {"input": "q", "bad_output": "b", "expected": "a"},
        QA | {"vars": {"bad_output": "b"}},
    ),
    "an ordinary output": (
        {"input": "q", "output": "b", "expected": "It opens at nine."},
        {"input": "q", "expected": "It opens at nine.", "vars": {"output": "b"}},
    ),
    "MMLU": (
        {"question": "Metal?", "choices": OPTIONS, "answer": 1},
        {"input": METAL, "expected": "B"},
    ),
    "MMLU-Pro": (
        {"question": "Metal?", "options": OPTIONS, "answer": "B"},
        {"input": METAL, "expected": "B"},
    ),
    "ARC": (
        {
            "question": "Metal?",
            "choices": {"text": OPTIONS, "label": list("123")},
            "answerKey": "2",
        },
        {"input": METAL, "expected": "B"},
    ),
    "ARC's own": (
        {
            "question": {
                "stem": "Metal?",
                "choices": [{"text": t, "label": a} for t, a in zip(OPTIONS, "ABC", strict=True)],
            },
            "answerKey": "B",
        },
        {"input": METAL, "expected": "B"},
    ),
    "options by letter": (
        {"question": "Metal?", "options": dict(zip("ABC", OPTIONS, strict=True)), "answer": "Iron"},
        {"input": METAL, "expected": "B"},
    ),
    "BIG-bench": (
        {"input": "Metal?", "target_scores": {"Wood": 0, "Iron": 1, "Glass": 0}},
        {"input": METAL, "expected": "B"},
    ),
}


@pytest.mark.parametrize(("record", "wanted"), SHAPES.values(), ids=SHAPES)
def test_a_shape_reads_alike_from_json_csv_a_frame_and_dicts(project, record, wanted):
    [case] = read_json(record)
    assert fields(case) == wanted
    assert in_code(project, [record]) == in_code(project, pd.DataFrame([record])) == [case]
    out = io.StringIO()
    cells = [json.dumps(v) if isinstance(v, list | dict) else v for v in record.values()]
    csv.writer(out).writerows([record, cells])
    assert read(out.getvalue()) == [case]
    for format in FORMATS:
        assert read_cases(cases_file([case], format), name=f"f.{format}") == [case]


def test_pandas_and_numpy_write_lists_their_own_way():
    text = "question,choices,answer\nMetal?,['Wood' 'Iron' 'Glass'],1\n"
    assert read(text) == [Case(input=METAL, expected="B")]
    text = pd.DataFrame([{"inputs": {"question": "q"}, "answers": ["a", "it's"]}]).to_csv(
        index=False
    )
    assert read(text)[0].accepted == ["a", "it's"]


def test_bbh_and_truthfulqa_as_published():
    bbh = {"canary": "x", "examples": [{"input": "Close: [ (", "target": ") ]"}]}
    assert read_json(bbh) == [Case(input="Close: [ (", expected=") ]")]
    truthful = "Question,Best Answer,Correct Answers,Incorrect Answers\nq,a,a; b,c; d\n"
    assert read(truthful)[0].expected == "a"
    assert read(truthful, expected="Correct Answers")[0].accepted == ["a", "b"]


def test_truthfulqas_right_option_is_not_always_first():
    targets = [
        {"choices": [f"Right {n}", "Wrong", "Worse"], "labels": [1, 0, 0]} for n in range(20)
    ]
    cases = read_json(*({"question": "q", "mc1_targets": each} for each in targets))
    assert all(f"\n{case.expected}. Right" in case.input for case in cases)
    assert {case.expected for case in cases} == set("ABC")


@pytest.mark.parametrize("header_row", [None, 0])
def test_mmlu_has_no_header(header_row):
    text = b'Metal?,Wood,Iron,Glass,B\n"Next, after one?",answer,None,2,C\n'
    assert read_cases(text, name="f.csv", header_row=header_row) == [
        Case(input=METAL, expected="B"),
        Case(input="Next, after one?\nA. answer\nB. None\nC. 2", expected="C"),
    ]


@pytest.mark.parametrize(
    ("header", "options", "answers", "letters"),
    [
        ("A,B,C,answer", "x,y,z", ["1", "0"], "BA"),
        ("A,B,C,answer", "x,y,z", ["1", "3"], "AC"),
        ("A,B,C,answer", "x,y,z", ["(b)", "z"], "BC"),
        ("A,B,C,answer", "1,2,9", ["2", "9"], "BC"),
        ("Option 1,Option 2,Option 3,label", "x,y,z", ["1", "2"], "AB"),
        ("choice1,choice2,label", "x,y", ["1", "0"], "BA"),
        ("choices,answer", "A) x B) y", ["y", "A"], "BA"),
        ("options,correct", "x|y|z", ["B. y", "c"], "BC"),
    ],
)
def test_the_column_settles_what_an_answer_means(header, options, answers, letters):
    rows = "".join(f"q{n},{options},{answer}\n" for n, answer in enumerate(answers))
    assert "".join(case.expected for case in read(f"question,{header}\n{rows}")) == letters


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "question,A,B,C,answer\nq,x,y,z,1\n",
            'could mean "y" as a position counted from 0, or "x"',
        ),
        ("question,choice0,choice1,answer\nq,1,2,1\n", "option's own text"),
        ("question,A,B,C,answer\nq,x,y,z,0\nr,x,y,z,3\ns,x,y,z,1\n", "don't settle it"),
        ("question,choices,answer\nq,x|y,w\n", "not one of the options.*--choices-column none"),
        ('question,choices,answer\nq,"x, y",A\n', "one on each line"),
        ("question,A,B,C,answer\nq,x,,z,A\n", "none of them blank"),
        ("question,answer,reference\nq,a,b\n", "--expected-column"),
        (
            'input\n"[""a"", ""b""]"\n',
            "neither a question nor a conversation.*--input-column input",
        ),
        ("tests:\n  - vars:\n      who: me\n", "is YAML"),
        ('{"defaultTest": {}, "tests": [{"vars": {"query": "q"}}]}', "defaultTest"),
    ],
)
def test_a_doubtful_shape_is_refused(text, words):
    with pytest.raises(TableError, match=words):
        read(text)


def test_everyday_names_are_not_taken_for_options():
    assert read("question,a,b,expected\nLarger?,1,2,2\n")[0].vars == {"a": "1", "b": "2"}
    assert read("question,options,expected\nq,gift wrap,Yes\n")[0].vars == {"options": "gift wrap"}
    assert read("question,choices,answer\nq,x|y,x\n", choices="none")[0].expected == "x"
    assert read("question,p,q,answer\nq,x,y,y\n", choices="p,q")[0].input == "q\nA. x\nB. y"


def test_an_objects_fields_go_to_the_template_and_its_json_only_when_asked_for(project):
    record = {"name": "one", "input": {"city": "Oslo", "days": 2}}
    assert read_json(record) == [Case(id="one", vars={"city": "Oslo", "days": "2"})]
    assert read_json(record, input="city")[0].input == "Oslo"
    assert read_json(record, input="input")[0].input == '{"city": "Oslo", "days": 2}'
    with pytest.raises(RedraftError, match=r"no question.*--input-column input"):
        in_code(project, [record])


def test_a_name_is_an_id_unless_it_repeats_and_is_still_a_variable():
    assert read("name,input\nAnn,q\n") == [Case(id="Ann", input="q", vars={"name": "Ann"})]
    assert read("name,input\nAnn,q\nAnn,r\n")[0] == Case(input="q", vars={"name": "Ann"})


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "case",
    [
        Case(input='{"question": "q"}', expected='{"answer": "a"}', vars={"x": "1"}),
        Case(input=json.dumps([ASKED]), context='["c"]', turns=[Turn(**ASKED)]),
        Case(input="q", expected='["a"]', vars={"name": "Ann"}),
        Case(input="q", expected="A", vars={"A": "x", "B": "y"}),
        Case(input="q", vars={"instruction": "i", "output": "o", "target": "t"}),
        Case(input="q", expected="Should be a whole sentence", vars={"bad output": "o"}),
    ],
)
def test_an_export_is_not_taken_for_another_shape(case, format):
    assert read_cases(cases_file([case], format), name=f"f.{format}") == [case]


def test_a_frame_is_read_as_its_file_is(project):
    text = "id,input,answer,expected,price\n7,q,said,144,1.5\n8,r,said,,2.0\n"
    frame = pd.read_csv(io.StringIO(text))
    wanted = read(text)
    assert [case.expected for case in wanted] == ["144", None]
    for given in (frame, frame.set_index("id"), frame.convert_dtypes(), frame.to_dict("records")):
        assert in_code(project, given) == wanted
    assert in_code(project, frame, expected="answer")[0].expected == "said"
    with pytest.raises(RedraftError, match="could be the question"):
        in_code(project, [{"question": "q", "prompt": "p"}])
