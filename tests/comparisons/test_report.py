import json
from html.parser import HTMLParser

import pytest

from redraft.comparisons.report import comparison_report
from redraft.comparisons.study import open_study
from redraft.core.records import Case, Variant
from redraft.render.report import Report
from redraft.scorers.judges.rubric import Judge
from support.compared import ERROR, graded_eval, graded_run
from support.labelled import JUDGE, label_randomly, store_eval

MARKUP = "</script><img src=x onerror=alert(1)><!--plotly-->{{7*7}}"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.charts, self.text, self.addresses = [], [], "", []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.charts += [json.loads(value) for name, value in attrs if name == "data-chart"]
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        if self.lasttag not in ("script", "style"):
            self.text += data


def report_of(project, eval_id, scorer=None):
    study = open_study(project, [eval_id])
    measure = study.measure(scorer)
    return Page(
        comparison_report(project, study.compare(measure, next(iter(study.sides))), study, measure)
    )


def test_a_report_has_verdicts_charts_cost_examples_and_method(project):
    page = report_of(
        project, graded_eval(project, {"A": [1] * 9 + [5], "B": [[1, 5]] * 9 + [[5, 1]]})
    )
    for expected in (
        "B is better than A: 80.0 points higher",
        "The judge helpfulness has not been checked against people",
        "Reflection helped.",
        "it fixed 9 and broke 1",
        "Judges",
        "$0.0200",
        "B wrote round 1 for c9",
        "helpfulness: 1 of 5. It earns 1.",
        "exact McNemar",
    ):
        assert expected in page.text
    assert len(page.charts) == 7
    assert page.addresses == ["data:,"]


def test_a_corrected_difference_stands_beside_its_verdict(project):
    eval_id = graded_eval(project, {"A": [2, 3] * 15, "B": [4, 5] * 15})
    label_randomly(project, eval_id, {"A": [3, 4] * 15, "B": [3, 4] * 15}, 60)
    text = report_of(project, eval_id, "helpfulness").text
    assert "B is better than A: 2.00 higher" in text
    assert "Corrected by people's labels, B minus A is 0.00" in text


def test_all_text_stays_text(project):
    runs = [
        graded_run(
            Case(input=f"{MARKUP}{n}", vars={MARKUP: f"{MARKUP}{n % 2}"}),
            Variant(name=name, system=name),
            scores,
        )
        for n in range(4)
        for name, scores in ((f"<b>{MARKUP}", 1), (MARKUP, [1, 5]))
    ]
    page = report_of(project, store_eval(project, runs, suite=MARKUP))
    assert "img" not in page.tags and page.tags.count("script") == 2
    assert MARKUP in page.text
    assert "<img" not in json.dumps(page.charts) and "</script" not in json.dumps(page.charts)


@pytest.mark.parametrize("scorer", [None, "helpfulness", "cost", "latency"])
def test_a_report_on_next_to_nothing_has_no_nan(project, scorer):
    page = report_of(
        project, graded_eval(project, {"A": [ERROR], "B": [[None]], "C": [[5]]}, price=None), scorer
    )
    assert "No comparison" in page.text
    assert "nan" not in page.text.lower() and "None" not in page.text


def test_keys_stay_out_even_where_a_passage_is_cut(monkeypatch):
    key = "sk-live-" + "0123456789" * 4
    monkeypatch.setenv("OPENAI_API_KEY", key)
    report = Report(key)
    report.example("Question", [("Answer", "x" * 1310 + key + "y" * 2000, key)])
    assert key[:16] not in report.html()


def test_words_line_up_on_the_left_and_figures_on_the_right():
    report = Report("Table")
    report.table(["Case", "Reason", "Interval"], [["7", "Wrong by 2", "−9.4 to +1.1"]])
    assert '<td class="words">Wrong by 2</td><td>−9.4 to +1.1</td>' in report.html()


def test_the_report_has_the_rubric_that_gave_its_scores(project):
    judge = Judge(name="tone", rubric="Is it <b>warm</b>?", model=JUDGE.model, pinned="m/one")
    study = open_study(project, [graded_eval(project, {"A": [1] * 6, "B": [5] * 6}, judge=judge)])
    page = comparison_report(project, study.compare(study.measure(), "A"), study, study.measure())
    assert "Is it &lt;b&gt;warm&lt;/b&gt;?" in page and judge.anchors[0] in page
