import pytest

from redraft.core.records import Case, Variant
from redraft.evals.queries.definition import count_evals, load_eval, load_options
from redraft.evals.queries.results import grid_cases, grid_runs
from redraft.evals.results import job_key, load_results
from redraft.jobs.background import find_job
from redraft.library.queries.judges import load_judge
from redraft.library.queries.suites import find_suite
from redraft.library.queries.variants import save_variant, variant_versions
from redraft.library.suites import save_suite
from redraft.library.uploads import keep_sheet
from support.evals import GOOD, SLOPPY, doubler, query, quietly, set_price, sums
from support.pages import (
    checked,
    click,
    link_to,
    move_to,
    open_page,
    page_text,
    parameter,
    toasts,
    widget,
)
from support.scripted_server import error, hang, judgement
from support.suites import saved_cases

CHECKS = "Checks: rules that are exact and free"


def finished_page(project):
    eval_id = load_eval(project, "last").eval_id
    assert find_job(project, job_key(eval_id)).wait(60)
    return open_page("compare", tab="answers", eval=eval_id)


def test_from_the_form_through_cancel_and_resume_to_results(project, server):
    set_price()
    save_suite(project, "sums", sums(4))
    save_variant(project, GOOD)
    save_variant(project, SLOPPY)
    server.responder = lambda request: hang()
    app = open_page("compare", new="1", suite="sums", variant=["good@1", "sloppy"])
    assert "8 runs and 16 model calls, judges included, costing roughly $" in page_text(app)
    assert "same model as the author" in page_text(app)
    click(app, "Run")
    server.wait_for_requests(8)
    click(open_page("compare", tab="answers", eval="last"), "Cancel")
    app = finished_page(project)
    assert "This eval was cancelled." in page_text(app)

    server.responder = doubler
    click(app, "Resume")
    text = page_text(finished_page(project))
    assert "sloppy | 50.0% (15.0 to 85.0) | 2 | 2 | 0 | 0" in text
    assert "sums" in page_text(open_page("compare"))


def test_written_prompts_are_saved_without_replacing_another_and_lead_to_the_verdict(
    project, server
):
    server.responder = doubler
    save_suite(project, "sums", sums(4))
    save_variant(project, Variant(name="prompt-a", system="Somebody else's."))
    app = open_page("compare", new="1", suite="sums")
    widget(app, "text_area", "Prompt A").input("Be sloppy.")
    widget(app, "text_area", "Prompt B").input("Be right.")
    widget(app, "text_input", "Name for B (optional)").input("right")
    checked(app.checkbox[0].check().run())
    names = ["prompt-a-2", "right", "prompt-a-2-reflect", "right-reflect"]
    assert ", ".join(f"**{name}**" for name in names) in page_text(app)
    assert variant_versions(project, "right") == []

    click(app, "Run")
    finished_page(project)
    assert load_eval(project, "last").variants == names
    assert [each.system for each in variant_versions(project, "prompt-a")] == ["Somebody else's."]
    [reflecting] = variant_versions(project, "right-reflect")
    assert (reflecting.system, reflecting.strategy) == ("Be right.", "reflect")

    assert parameter(app, "eval") == load_eval(project, "last").eval_id
    assert "Against prompt-a-2" in page_text(move_to(app, "compare", eval="last", tab="verdict"))

    again = open_page("compare", new="1", suite="sums")
    checked(widget(again, "text_area", "Prompt A").input("Be sloppy.").run())
    assert "when you run: **prompt-a-2**." in page_text(again)


def test_the_form_says_what_is_wrong_and_offers_no_run(project, server):
    save_suite(project, "bare", [Case(input="Why?")])
    app = open_page("compare", new="1", suite="bare", variant="direct")
    widget(app, "multiselect", CHECKS).select("number").run()
    assert "'number' needs an expected answer, and no case in bare" in page_text(app)
    assert "Run" not in [button.label for button in app.button]


def test_the_grid_filters_and_errors_are_retried_alone(project, server):
    def flaky(request):
        if "Double 2" in request.text and "sloppy" in request.text:
            return error(400, "Too *odd*")
        return "?" if request.kind == "judge" and "Double 4" in request.text else doubler(request)

    server.responder = flaky
    eval_id = quietly(sums(4), [GOOD, SLOPPY], judges="correctness").eval_id
    assert grid_cases(project, eval_id) == {
        "all": [0, 1, 2, 3],
        "failures": [0, 2],
        "disagreements": [0, 2],
        "errors": [1],
        "unscored": [3],
    }
    assert {run["case_id"] for run in grid_runs(project, eval_id, [0, 2])} == {"c1", "c3"}

    app = open_page("compare", tab="answers", eval=eval_id)
    assert "Too *odd*" in page_text(app)
    [(run_id,)] = query(project, "SELECT run_id FROM runs WHERE answer = 'Perhaps 3'")
    checked(app.button(key=f"eval-cell:{run_id}").click().run())
    assert "case c1" in "".join(caption.value for caption in app.caption)

    server.responder = doubler
    click(app, "Retry 3 runs")
    assert "don't count as passes" not in page_text(finished_page(project))
    assert [variant.passed for variant in load_results(project, eval_id).variants] == [4, 2]


def test_an_eval_with_no_scorers_leads_to_scoring(project, server):
    server.responder = doubler
    app = open_page("compare", tab="answers", eval=quietly(sums(2), SLOPPY).eval_id)
    assert "Score these answers" in page_text(app)
    widget(app, "multiselect", CHECKS).select("number").run()
    click(app, "Score")
    assert "sloppy | 50.0%" in page_text(finished_page(project))
    assert len(server.requests) == 2


def test_a_changed_sheet_is_its_suites_next_version(project):
    versions = [keep_sheet(project, sums(size), "sheet").version for size in (2, 2, 3)]
    assert (versions, find_suite(project, "sheet").size) == ([1, 1, 2], 3)
    assert keep_sheet(project, sums(2), "word-problems").version == 2


def test_the_whole_form_outlasts_a_trip_to_write_a_rubric(project, server):
    set_price()
    app = open_page("compare")
    app.file_uploader[0].upload("s.csv", b"question,answer,gold\nDouble 1,wrong,2\n").run()
    widget(app, "selectbox", "Expected answer").select("gold").run()
    widget(app, "text_area", "Prompt A").input("Be right.")
    widget(app, "multiselect", CHECKS).select("number")
    widget(app, "number_input", "Repeats").set_value(2)
    widget(app, "number_input", "Spend cap ($)").set_value(0.005).run()

    move_to(app, "judges", new="1")
    widget(app, "text_input", "Name").input("tone")
    widget(app, "text_area", "What should it look for?").input("Is it warm?")
    click(app, "Save")
    move_to(app, "compare", **link_to(app, "Use it in an eval"))
    click(app, "Run")
    finished_page(project)
    record = load_eval(project, "last")
    assert (record.repeats, record.scorers) == (2, ["number", "correctness", "tone"])
    assert load_options(project, record.eval_id)["max_spend"] == 0.005
    assert saved_cases(project, "s")[0].expected == "2"


def test_running_again_keeps_the_judges_model_every_check_the_repeats_and_the_cap(project, server):
    set_price()
    save_suite(project, "sums", sums(2))
    checks = ["contains:a", "contains:b", "not_contains:c"]
    settings = {"judge_model": "scripted-model@environment", "repeats": 2, "max_spend": 90}
    first = quietly("sums", ["direct"], checks=checks, judges="correctness", **settings).eval
    app = open_page("compare", eval=first.eval_id)
    move_to(app, "compare", **link_to(app, "Change and run again"))
    assert widget(app, "selectbox", "The judges' model").value == settings["judge_model"]
    click(app, "Run")
    finished_page(project)
    again = load_eval(project, "last")
    assert again.eval_id != first.eval_id
    assert (again.scorers, again.repeats, again.suite) == (first.scorers, 2, "sums")
    assert load_options(project, again.eval_id) == load_options(project, first.eval_id)


@pytest.mark.parametrize(
    ("label", "value"), [("Spend cap ($)", 0), ("Repeats", 2.5), ("Repeats", None)]
)
def test_a_wrong_number_blocks_the_run(project, server, label, value):
    app = open_page("compare", new="1", suite="word-problems")
    widget(app, "number_input", label).set_value(value)
    assert f"Nothing was done. “{label}” must" in page_text(click(app, "Run"))
    assert (count_evals(project), server.requests) == (0, [])


def test_a_judges_file_is_imported_and_then_is_its_next_edit(project):
    for rubric in ("Warm?", "Kind?", "Kind?"):
        app = open_page("judges")
        app.file_uploader[0].upload("bad.yaml", b"name: tone").run()
        assert "rubric: Field required" in page_text(app)
        app.file_uploader[0].set_value(
            ("t.yaml", f"name: tone\nrubric: {rubric}".encode(), "")
        ).run()
        click(app, "Import")
    assert (load_judge(project, "tone").rubric, load_judge(project, "tone").edit) == ("Kind?", 2)


def test_a_rubric_is_tried_saved_and_edited(project, server):
    app = open_page("judges", new="1")
    assert "Give the judge a name" in page_text(click(app, "Save"))
    widget(app, "text_input", "Name").input("tone")
    widget(app, "text_area", "What should it look for?").input("Is it warm?")
    widget(app, "text_input", "Score 5").input("Like a friend")
    widget(app, "text_area", "Question").input("Where is it?")
    widget(app, "text_area", "Answer").input("Look yourself.")
    server.script(judge=[judgement(1, "It is curt.")])
    assert "It is curt." in page_text(click(app, "Score this answer"))
    assert "5: Like a friend" in server.requests[0].text
    click(app, "Save")

    app = open_page("judges", judge="tone")
    widget(app, "text_area", "What should it look for?").input("Is it kind?")
    assert "Saved as edit 2" in toasts(click(app, "Save"))
    assert (load_judge(project, "tone").rubric, load_judge(project, "tone").anchors[4]) == (
        "Is it kind?",
        "Like a friend",
    )
