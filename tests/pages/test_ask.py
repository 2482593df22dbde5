import threading

import pytest

from redraft.core.records import Variant
from redraft.library.queries.variants import save_variant
from redraft.runs.live import find_run
from redraft.runs.queries.records import load_run
from redraft.strategies import STRATEGY_NAMES
from redraft.tools import keyless_tools
from support.pages import checked, click, move_to, open_page, page_text, parameter, widget
from support.scripted_server import Reply, critique, error


def run_id(app):
    return parameter(app, "run")


def live_run(project, app):
    return find_run(project, run_id(app))


def finish(project, app):
    assert live_run(project, app).wait(120)
    return checked(app.run())


def ask(app, question, field="Question", button="Ask"):
    widget(app, "text_area", field).input(question)
    return click(app, button)


def test_a_question_is_drafted_critiqued_and_revised(project, server):
    server.script("Paris is in Spain.", critique("revise"), "Paris is in France.", critique())
    app = open_page("ask")
    widget(app, "text_area", "System prompt").input("Be brief.")
    widget(app, "text_area", "Context").input("An atlas.")
    text = page_text(finish(project, ask(app, "Where is Paris?")))

    assert text.index("in France") < text.index("It gives no example.") < text.index("in Spain")
    assert "Accepted" in text
    assert "cost unknown" in text
    first = server.requests[0]
    assert first.messages[0] == {"role": "system", "content": "Be brief."}
    assert "An atlas." in first.last
    assert first.tools == ["datetime", "calculator", "translate"]
    stored = load_run(project, run_id(app))
    assert (stored.source, stored.variant.version) == ("ask", None)


def test_an_empty_question_is_refused_and_nothing_typed_is_lost(server):
    app = open_page("ask")
    widget(app, "text_area", "Context").input("A long document.")
    ask(app, "  ")
    assert "The question is empty" in app.error[0].value
    assert widget(app, "text_area", "Context").value == "A long document."
    assert server.requests == []


def test_an_example_fills_the_form_and_asks_nothing(server):
    app = click(open_page("ask"), "Answer from a policy")
    assert "kettle" in widget(app, "text_area", "Question").value
    assert "30 days" in widget(app, "text_area", "Context").value
    assert server.requests == []


def test_a_linked_variant_version_asks_for_the_names_in_its_template(project, server):
    prompt = "Greet {{Customer name}} in {{language}}."
    save_variant(project, Variant(name="greeter", strategy="direct", prompt=prompt))
    save_variant(project, Variant(name="greeter", strategy="direct"))
    app = open_page("ask", variant="greeter@1")
    assert "Question" not in [area.label for area in app.text_area]
    widget(app, "text_area", "Customer name").input("Ana")
    finish(project, ask(app, "Welsh", field="language"))
    assert server.requests[0].last == "Greet Ana in Welsh."
    assert load_run(project, run_id(app)).variant.version == 1


def test_a_link_cannot_name_a_file(server, tmp_path):
    (tmp_path / "v.yaml").write_text("name: from-a-file\nsystem: A private prompt")
    app = open_page("ask", variant=str(tmp_path / "v.yaml"))
    assert "no saved variant" in app.error[0].value
    assert widget(app, "selectbox", "Variant").value == "assistant"


def test_a_follow_up_sees_the_delivered_answer_and_not_the_draft(project, server):
    server.script("A poor draft.", critique("revise"), "The good answer.", critique())
    app = finish(project, ask(open_page("ask", variant="reflect"), "First?"))
    first_id = run_id(app)
    finish(project, ask(app, "And then?", "Follow-up question", "Follow up"))
    sent = [message["content"] for message in server.of_kind("author")[-1].messages]
    assert sent == ["First?", "The good answer.", "And then?"]
    assert load_run(project, run_id(app)).follows == first_id
    assert widget(click(app, "New question"), "text_area", "Question").value == ""


def test_a_failure_is_explained_and_can_be_tried_again(project, server):
    server.script(error(401, "Bad key ![x](http://x.test/a.png)"), "It works now.")
    app = finish(project, ask(open_page("ask", variant="direct"), "Hello?"))
    assert "key" in app.error[0].value
    assert "![x](" not in app.error[0].value
    assert "It works now." in page_text(finish(project, click(app, "Try again")))


def test_progress_shows_and_stop_keeps_the_draft(project, server):
    server.script("The draft.", Reply(gate=threading.Event()))
    app = ask(open_page("ask", variant="reflect"), "Hello?")
    server.wait_for_requests(2)
    live_run(project, app).progress.report("Downloading a model", 0.4)
    text = page_text(app.run())
    assert "Critiquing the draft" in text
    assert (app.progress[0].value, app.progress[0].proto.text) == (40, "Downloading a model")
    text = page_text(finish(project, click(app, "Stop")))
    assert "Stopped" in text
    assert "The draft." in text


@pytest.mark.parametrize("strategy", STRATEGY_NAMES)
def test_every_strategy_can_be_asked_and_read(project, server, strategy):
    save_variant(project, Variant(name="mine", strategy=strategy))
    app = finish(project, ask(open_page("ask", variant="mine"), "What is 2 + 2?"))
    assert load_run(project, run_id(app)).answer in page_text(app)
    assert not app.error


def test_with_no_endpoint_it_says_that_the_small_model_is_weak():
    text = page_text(open_page("ask"))
    assert "weak" in text
    assert "Connect a better model" in text


def test_a_deleted_run_leaves_a_way_on():
    app = open_page("ask", run="gone")
    assert "no run with the id gone" in app.error[0].value
    assert widget(click(app, "New question"), "text_area", "Question")


@pytest.mark.parametrize("context", ["", "A policy."])
def test_web_tools_are_on_with_no_context_or_with_the_box_ticked(server, context):
    app = open_page("ask")
    assert f"Text goes to environment ({server.origin.removeprefix('http://')})." in page_text(app)
    assert "goes to the web, through" in page_text(app)
    widget(app, "text_area", "Question").set_value("Why?")
    widget(app, "text_area", "Context").set_value(context)
    widget(app, "checkbox", "Use web tools even with a context or files").set_value(bool(context))
    click(app, "Ask")
    server.wait_for_requests(2)
    assert set(server.requests[0].tools) == set(keyless_tools())


def test_what_is_typed_outlasts_other_screens_and_a_new_question_starts_clean(project, server):
    app = open_page("ask", variant="direct")
    widget(app, "text_area", "Question").input("Why?")
    widget(app, "text_area", "Context").input("A private letter.").run()
    assert "Answer from a policy" not in page_text(app)
    move_to(move_to(app, "variants"), "ask")
    click(finish(project, click(app, "Ask")), "New question")
    finish(project, ask(app, "And this?"))
    assert ["private" in each.text for each in server.requests] == [True, False]


def test_a_name_typed_in_the_system_prompt_gets_a_field(project, server):
    app = open_page("ask", variant="direct")
    widget(app, "text_area", "System prompt").input("Answer in {{language}}.")
    ask(app, "Why?")
    assert server.requests == []
    widget(app, "text_area", "language").input("Welsh")
    finish(project, click(app, "Ask"))
    assert server.requests[0].messages[0]["content"] == "Answer in Welsh."
