import re

import pytest

import redraft
from redraft import RedraftError
from redraft.evals.document_cases.writing import Writing
from redraft.models import choose
from redraft.runs.attachments.attaching import attach
from support.attached import FILES, SALES, manual
from support.evals import set_price
from support.scripted_server import error


def written(question, quote):
    return {"question": question, "quote": quote, "good_answer": "The rule."}


def write(project, writing):
    job = writing.job(project).start()
    assert job.wait(120)
    return job


def test_questions_spread_over_the_document_at_the_cost_that_was_shown(project, server, tmp_path):
    def reply(request):
        rule, fields = re.search(r"Rule (\d+)", request.last)[1], request.schema["properties"]
        if "questions" in fields:
            return {"questions": [written(f"What is rule {rule}?", "follow the usual steps")] * 2}
        return {"question": f"Who made rule {rule}?", "closest": "", "answered": False}

    server.responder = reply
    set_price()
    writing = Writing(attach(project, manual(tmp_path)), 12, choose("utility"))
    assert writing.estimate.startswith("Up to 12 cases from 10 sections: 14 model calls, costing")
    assert server.requests == []
    write(project, writing)
    cases = writing.cases
    assert [int(re.search(r"\d+", case.input)[0]) for case in cases] == [*range(3, 40, 4), 11, 31]
    assert cases[0].context.startswith("[manual.md, part 3]\n# Rule 3")
    assert "doesn't cover" in cases[-1].expected_behaviour
    assert all(case.id.startswith("model-written-") for case in cases)
    assert list(redraft.sql("SELECT messages FROM calls").messages) == ["[]"] * 14


def test_what_cant_be_stood_behind_is_dropped_and_a_failed_section_is_tried_again(project, server):
    refund = "A refund is given within 30 days of purchase"
    by_section = {
        "Refunds": [
            written("How long do I have to get a refund?", refund),
            written("How long do I have to get my refund?", refund.upper()),
            written("Can I have cash?", "Cash is always given on request"),
        ],
        "Delivery": [written("Is it in the file?", "… [made up entirely by the model] …")],
        "Warranty": [written("How long is the warranty?", "a warranty of 24 months")],
    }
    failing = ["Warranty"]

    def reply(request):
        if "questions" not in request.schema["properties"]:
            return {"question": "Is limescale a fault?", "closest": "It isn't.", "answered": True}
        section = re.search(r"# (\w+)", request.last)[1]
        return error(400) if section in failing else {"questions": by_section[section]}

    server.responder = reply
    writing = Writing(attach(project, FILES / "policy.docx"), 10, choose("utility"))
    assert write(project, writing).progress.errors == len(writing.undone) == 1
    failing.clear()
    asked = len(server.requests)
    write(project, writing)
    assert len(server.requests) == asked + 1
    assert [case.input[:12] for case in writing.cases] == ["How long do ", "How long is "]
    for reason in ("2 whose quoted source", "2 meant to have no answer", "1 that repeated"):
        assert reason in writing.report


def test_a_table_is_no_document(project, server):
    with pytest.raises(RedraftError, match="is a table"):
        Writing(attach(project, SALES), 5, choose("utility"))
