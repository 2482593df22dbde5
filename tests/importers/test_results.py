from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redraft import store
from redraft.comparisons.score_file import compare_file
from redraft.comparisons.study import compare_eval, open_study
from redraft.core.errors import RedraftError
from redraft.evals.evaluate import score_eval
from redraft.importers.layout import HINTS, guess_layout
from redraft.importers.results import import_results
from redraft.importers.sheet import read_results
from redraft.tables import read_table


def read(text, name="results.csv"):
    table = read_table(text.encode(), name=name, hints=HINTS)
    return read_results(table, guess_layout(table))


def scores(results):
    return [(r.case.id, r.variant, *r.answers[-1].scores.values()) for r in results.runs]


@pytest.fixture
def compare(tmp_path):
    def run(text, baseline="A", **options):
        (tmp_path / "f.csv").write_text(text, encoding="utf-8")
        return compare_file(tmp_path / "f.csv", baseline, **options)

    return run


@pytest.mark.parametrize(
    "text",
    [
        "case,variant,score\n007,A,1\n007,B,0\nNA,A,\nNA,B,1\n",
        "Results\n\nCase ID;Model;Score\n007;A;1,0\n007;B;0\nNA;A;\nNA;B;1\n",
        "case,variant,prompt,context,score\n007,A,a,p,1\n007,B,b,q,0\nNA,A,c,r,\nNA,B,d,s,1\n",
        "id,A,B\n007,pass,fail\nNA,,pass\n",
        "id,A,B\n007,1,0\nNA,,1\nAverage,1,0.5\n",
        "id,A answer,A score,answer_B,score_B,tokens\n007,x,1,y,0,12\nNA,x,,y,1,14\n",
    ],
)
def test_long_and_wide_sheets_read_alike(text):
    assert scores(read(text)) == [
        ("007", "A", 1),
        ("007", "B", 0),
        ("NA", "A", None),
        ("NA", "B", 1),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("case,variant,score\n1,A,1\n1,B,n/a\n", 'row 3, column "score": "n/a" is not a number'),
        ("case,variant,score\n1,A,NaN\n1,B,1\n", "is not a number"),
        ("case,variant,score\n1,A,1e300\n1,B,1\n", "too large"),
        ("case,variant,score\n1,A,1\n,B,1\n", 'row 3, column "case" is blank'),
        ("case,variant,score\n1,A,1\n1,,1\n", 'row 3, column "variant" is blank'),
        ("case,variant,score\n", "no rows"),
        ("case,score\n1,1\n", 'needs the columns "case", "variant" and "score"'),
        ("variant,score\nA,1\nB,1\n", 'no "case" or "question" column'),
        ("case,variant,note\n1,A,good\n", 'no "score" column'),
        ("case,variant,score\n1,X,1\n1,Y,1\n", 'no variant called "A"'),
        ("case,variant,score,score\n1,A,1,0\n", '2 columns called "score"'),
        ("case,A,B,B\n1,1,0,1\n", 'two columns for "B"'),
        ("case,A,B\n1,1,0\n2,1,oops\n3,0,1\n", 'row 3, column "B"'),
        ("case,variant,tone,facts\n1,A,1,2\n", "Choose one with --scorer"),
        ("case,variant,scorer,score\n1,A,tone,1\n1,A,facts,0\n", "Choose one with --scorer"),
    ],
)
def test_a_sheet_that_could_mislead_is_refused(compare, text, message):
    with pytest.raises(RedraftError, match=message):
        compare(text)


def test_a_second_row_is_a_repeat_and_says_so(compare):
    findings = compare("case,variant,score\n1,A,0\n1,B,1\n1,B,0\n")
    assert (findings.contrasts[0].comparison.n, findings.contrasts[0].comparison.diff) == (1, 0.5)
    assert '"B" has case "1" more than once' in findings.notes[0]


def test_scorers_are_never_averaged_together(compare):
    long = "case,variant,scorer,score\n1,A,tone,1\n1,A,facts,2\n1,B,tone,5\n1,B,facts,3\n"
    columns = "case,variant,tone,facts\n1,A,1,2\n1,B,5,3\n"
    for text in (long, columns):
        findings = compare(text, scorer="facts")
        assert (findings.contrasts[0].comparison.diff, findings.summaries["B"].runs) == (1, 1)


def test_a_row_with_an_error_has_not_passed(compare):
    findings = compare("case,variant,score,error\n1,A,1,\n1,B,0,timed out\n2,A,1,\n2,B,1,false\n")
    assert (findings.summaries["B"].failures, findings.summaries["B"].mean) == (1, 0.5)


def test_one_id_with_two_questions_is_not_paired(compare):
    text = "case,question,variant,score\n1,Hi?,A,1\n1,,B,0\n2,Old?,A,1\n2,New?,B,0\n"
    findings = compare(text)
    assert (findings.contrasts[0].comparison.n, findings.contrasts[0].unpaired) == (1, 2)
    assert "Only rows that agree are paired" in findings.notes[0]


def test_an_id_that_numbers_the_rows_is_not_the_case(compare):
    text = "id,question,variant,score\n1,Hi?,A,1\n2,Hi?,B,0\n3,Bye?,A,1\n4,Bye?,B,0\n"
    assert compare(text).contrasts[0].comparison.n == 2


def test_a_variant_spelt_two_ways_is_pointed_out(compare):
    assert "spelt differently" in compare("case,variant,score\n1,A,1\n1,B,1\n2,b,1\n").notes[0]


def test_an_import_gives_the_same_comparison_as_its_file(project, compare):
    rows = [
        f"{n},Same question?,{v},{(n * k) % 5 + 1},t{n % 2}"
        for n in range(12)
        for v, k in (("A", 1), ("B", 3))
    ]
    text = "\n".join(["case,question,variant,score,topic", *rows, "3,,B,2,", "99,Last?,A,,t0"])
    eval_id = import_results(project, "Mine", read(text), lower_is_better=["score"])
    stored, direct = compare_eval(project, eval_id, "A"), compare(text, lower_is_better=True)
    assert stored.contrasts[0].sentence == direct.contrasts[0].sentence
    assert stored.contrasts[0].basis == direct.contrasts[0].basis
    assert stored.contrasts[0].comparison.n == 12
    assert "topic" in open_study(project, [eval_id]).columns("A")


def test_two_sheets_of_one_variant_each_can_be_paired(project):
    old = import_results(project, "Old", read("case,score\n1,0\n2,0\n3,1\n", "old.csv"))
    new = import_results(project, "New", read("case,score\n3,1\n2,1\n4,1\n", "new.csv"))
    result = compare_eval(project, [old, new]).contrast("new").comparison
    assert (result.n, result.wins) == (2, 1)


def test_imported_answers_can_be_scored_here(project):
    text = "question,answer,old,new\nWhat is 2+2?,4,5,4\nWhat is 3+3?,6,7,6\nWhat is 1+1?,2,2,\n"
    eval_id = import_results(project, "Sums", read(text))
    with pytest.raises(RedraftError, match="no scorer"):
        compare_eval(project, eval_id)
    score_eval(eval_id, checks="number")
    findings = compare_eval(project, eval_id)
    assert (findings.contrast("new").comparison.wins, findings.summaries["new"].errors) == (2, 1)


def test_imported_rounds_show_what_reflection_did_and_spend_nothing(project):
    rows = ["1,R,2,1,0.5", "1,R,1,0,0.25", "2,R,1,1,0.25", "3,R,1,1,0.25", "3,R,2,0,0.5"]
    study = open_study(
        project,
        [import_results(project, "R", read("\n".join(["case,variant,round,score,cost", *rows])))],
    )
    found = study.reflection(study.measure(), "R")
    assert [len(runs) for runs in found.flows.values()] == [1, 1, 1, 0]
    assert found.extra_cost == 1
    with store.read(project) as db:
        assert db.value("SELECT count(*) FROM calls WHERE NOT cached") == 0


def test_imported_rounds_with_no_pass_mark_and_no_cost(project):
    rows = ["case,variant,round,score", "1,R,0,7", "1,R,1,3", "2,R,0,2", "2,R,1,2"]
    study = open_study(
        project, [import_results(project, "R", read("\n".join(rows)), lower_is_better=["score"])]
    )
    found = study.reflection(study.measure(), "R")
    assert found.tally.endswith("it improved 1 and worsened 0.")
    assert found.extra_cost is found.what_if.points[0].cost is None


def test_game24_as_a_file(reference_data):
    findings = compare_file(reference_data / "game24" / "scores.csv", "direct")
    found = findings.contrasts[0].comparison
    assert (found.n, found.verdict) == (100, "worse")
    assert (found.diff, found.ci_low, found.ci_high) == pytest.approx(
        (-0.0331, -0.0655, -0.0007), abs=5e-5
    )


CELLS = st.sampled_from([None, 0, 1, 2.5, -3])


@settings(max_examples=30)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=8), st.randoms())
def test_shape_and_row_order_never_change_the_scores(pairs, random):
    cells = [["" if each is None else each for each in pair] for pair in pairs]
    wide = "\n".join(["case,A,B", *(f"c{n},{a},{b}" for n, (a, b) in enumerate(cells))])
    rows = [
        f"c{n},{v},{x}" for n, pair in enumerate(cells) for v, x in zip("AB", pair, strict=True)
    ]
    random.shuffle(rows)
    assert set(scores(read("\n".join(["case,variant,score", *rows])))) == set(scores(read(wide)))


def test_what_a_sheet_lacks_is_unscored_and_not_taken_for_empty_or_instant(project, server):
    sheet = "case,variant,answer,score,cost\n1,A,Yes,1,0.5\n2,A,,0,0.5\n"
    checks = ["max_words:5", "max_seconds:1", "tool_used", "max_cost:1"]
    results = score_eval(
        import_results(project, "x", read(sheet)), checks=checks, judges="helpfulness"
    )
    scored = {name: each.scored for name, each in results.variants[0].scores.items()}
    assert [scored[name] for name in [*checks, "helpfulness"]] == [1, 0, 0, 2, 1]
    assert len(server.of_kind("judge")) == 1


def slower(column):
    rows = "".join(f"{n},A,1,{n + 1}\n{n},B,1,{2 * n + 9}\n" for n in range(12))
    return f"case,variant,score,{column}\n{rows}"


@pytest.mark.parametrize(
    "column", ["latency", "cost", "seconds", "error", "latencyMs", "Total cost (USD)", "p95_time_s"]
)
def test_more_of_a_cost_a_time_or_an_error_is_worse(compare, column):
    assert compare(slower(column), scorer=column).contrasts[0].comparison.verdict == "worse"
    overruled = compare(slower(column), scorer=column, lower_is_better=False)
    assert overruled.contrasts[0].comparison.verdict == "better"


@pytest.mark.parametrize("column", ["cost_savings", "tokens per second", "error_free", "toxicity"])
def test_a_name_that_could_mean_either_direction_is_refused(compare, column):
    with pytest.raises(RedraftError, match="--lower-is-better or --higher-is-better"):
        compare(slower(column), scorer=column)


def test_a_judges_prompt_is_not_the_question():
    file = Path(__file__).parents[1] / "inputs" / "files" / "scores-with-judge-prompt.jsonl"
    comparison = compare_file(file, "old").contrasts[0].comparison
    assert (comparison.n, comparison.diff) == (8, -5)


def test_scores_imported_with_no_answers_cannot_be_scored_again(project):
    eval_id = import_results(project, "r", read("case,A,B\n1,1,0\n2,1,1"))
    with pytest.raises(RedraftError, match="imported with no answers"):
        score_eval(eval_id, checks="contains:a")
    assert [each.mean for each in compare_eval(project, eval_id).summaries.values()] == [1, 0.5]


@pytest.mark.parametrize("counter", ["No.", "#", "Unnamed: 0"])
def test_a_column_that_numbers_the_rows_is_no_variant(counter):
    found = read(f"{counter},question,A,B\n1,Q1,1,0\n2,Q2,0,0\n3,Q3,1,1\n")
    assert {run.variant for run in found.runs} == {"A", "B"}


def test_pass_and_fail_beside_an_expected_answer_are_scores():
    found = read("question,expected,A,B\nQ1,Paris,pass,fail\nQ2,Rome,pass,pass\n")
    assert [each[1:] for each in scores(found)] == [("A", 1), ("B", 0), ("A", 1), ("B", 1)]


def test_cells_that_could_be_answers_or_marks_are_not_guessed():
    with pytest.raises(RedraftError):
        read("question,expected,A,B\nQ1,yes,yes,no\nQ2,no,yes,yes\n")


def test_prompts_that_recur_on_every_case_are_the_variants():
    found = read("case,prompt,score\n1,terse,1\n1,warm,0\n2,terse,1\n2,warm,1\n")
    assert scores(found) == [
        ("1", "terse", 1),
        ("1", "warm", 0),
        ("2", "terse", 1),
        ("2", "warm", 1),
    ]


def test_a_second_score_is_kept_and_a_count_of_tokens_is_not():
    found = read("case,variant,score,tone,tokens\n1,A,1,4,90\n1,B,0,2,70\n2,A,1,5,9\n2,B,1,3,8\n")
    assert found.runs[0].answers[-1].scores == {"score": 1, "tone": 4}
