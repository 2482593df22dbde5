"""What the critic is given besides the answer: tool results, requirements and link flags."""

import asyncio

import pytest

from redraft.core.errors import RedraftError
from redraft.core.records import Link, Variant
from redraft.runs.prepare import prepare
from redraft.tools import Tool, ToolResult
from support.running import run_plan, run_strategy
from support.scripted_server import Reply, critique, tool_call


def test_calls_in_one_step_run_in_parallel(project, server):
    meeting = asyncio.Barrier(2)

    async def meet(arguments):
        await meeting.wait()
        return ToolResult(arguments["who"])

    server.script(Reply(tool_calls=[("meet", {"who": "a"}), ("meet", {"who": "b"})]), "Met.")
    variant = Variant(name="v", strategy="direct")
    run = run_plan(
        project, prepare(project, variant, extra_tools=[Tool("meet", "Meet.", {}, meet)])
    )
    assert sorted(call.reply for call in run.calls if call.role == "tool") == ["a", "b"]
    assert "<tool_data>\nb\n</tool_data>" in server.requests[1].last


def test_a_failing_tool_is_an_error_for_the_model_and_the_run_goes_on(project, server):
    server.script(tool_call("calculator", expression="1/0"), "It is undefined.")
    run = run_strategy(project, "reflect", tools=["calculator"])
    assert (run.stop_reason, run.answer) == ("accepted", "It is undefined.")
    assert "Division by zero" in server.requests[1].last


def test_translation_is_a_recorded_utility_call(project, server):
    server.script(tool_call("translate", text="cat", language="French"), "chat", "It is chat.")
    run = run_strategy(project, "direct", tools=["translate"])
    assert sorted(call.role for call in run.calls) == ["author", "author", "tool", "utility"]


@pytest.mark.parametrize("strategy", ["reflect", "reflexion", "constitution"])
def test_the_critic_may_verify_a_claim(project, server, strategy):
    server.script(author=["It is 41.", tool_call("calculator", expression="6*7"), "done"])
    run = run_strategy(project, strategy, tools=["calculator"], critic_tools=True)
    (used,) = [call for call in run.calls if call.role == "tool"]
    assert (used.round, used.parameters["asked_by"]) == (0, "critic")
    assert "6*7 = 42" in server.requests[-1].text


def test_only_a_url_from_nowhere_is_flagged_to_the_critic(project, server):
    async def find(_):
        return ToolResult("Found.", [Link(url="https://found.example/a")])

    answer = "See https://found.example/a, https://given.example and https://made-up.example/x."
    server.script(
        tool_call("find"),
        tool_call("translate", text="https://made-up.example/x", language="French"),
        "https://made-up.example/x",
        answer,
    )
    variant = Variant(name="v", tools=["translate"])
    plan = prepare(project, variant, extra_tools=[Tool("find", "Find.", {}, find)])
    run = run_plan(project, plan, "Read https://given.example/ for me")
    assert run.rounds[0].details["unsourced_urls"] == ["https://made-up.example/x"]
    assert "link https://made-up.example/x, which no tool" in server.of_kind("critic")[0].text


@pytest.mark.parametrize("strategy", ["reflect", "reflexion", "constitution"])
def test_a_round_that_fails_a_requirement_is_not_accepted(project, server, strategy):
    server.script(author=["One two three four.", "Short."])
    run = run_strategy(project, strategy, requirements=["max_words:2"])
    assert (run.stop_reason, run.answer) == ("accepted", "Short.")
    assert "fails a requirement, max_words:2" in server.requests[1].text
    assert "fails a requirement, max_words:2" in server.of_kind("author")[1].text


@pytest.mark.parametrize("strategy", ["reflect", "reflexion"])
def test_it_is_not_delivered_over_one_that_passes(project, server, strategy):
    server.script(author=["Short.", "One two three four."], critic=[critique("revise", 1)])
    run = run_strategy(project, strategy, requirements=["max_words:2"], max_revisions=1)
    assert (run.stop_reason, run.answer) == ("max_revisions", "Short.")


@pytest.mark.parametrize("check", ["equals", "not_contains", "number:0.1", "json_equals"])
def test_a_check_that_needs_the_expected_answer_is_no_requirement(project, server, check):
    with pytest.raises(RedraftError, match="needs the expected answer"):
        prepare(project, Variant(name="v", requirements=[check]))
