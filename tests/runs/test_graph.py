import asyncio
import random
from typing import TypedDict

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

import redraft
from redraft import Case, RedraftError, Round, Variant
from redraft.strategies import STRATEGY_NAMES
from redraft.strategies.state import add_rounds
from support.billing import Meter
from support.scripted_server import critique, error, hang, tool_call

REFLECT = Variant(name="r")
THREAD = {"configurable": {"thread_id": "1"}}


def question(text="Why?"):
    return {"messages": [("user", text)]}


def answers(state):
    return [each.answer for each in state["rounds"]]


def one_revision(server):
    server.script(author=["Draft.", "Better."], critic=[critique("revise"), critique()])


def test_it_answers_with_all_that_it_did_in_its_state_and_stores_nothing(server, home):
    one_revision(server)
    graph = redraft.graph(REFLECT)
    state = graph.invoke(question())
    assert set(graph.nodes) == {START, "draft", "critique", "revise"}
    assert [(each.type, each.text) for each in state["messages"]] == [
        ("human", "Why?"),
        ("ai", "Better."),
    ]
    assert [each.critique.verdict for each in state["rounds"]] == ["revise", "accept"]
    assert [call.role for call in state["calls"]] == ["author", "critic"] * 2
    assert (state["outcome"].stop_reason, state["outcome"].delivered_round) == ("accepted", 1)
    assert state["seconds"] == pytest.approx(sum(call.seconds for call in state["calls"]))
    assert state["spend"] is None
    assert [path for path in home.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize("name", STRATEGY_NAMES)
def test_every_strategy_gives_what_a_stored_run_gives_though_paused_at_each_node(server, name):
    variant = Variant(name=name, strategy=name)
    run = redraft.ask("Why?", variant)
    saver = InMemorySaver()
    graph = redraft.graph(variant, saver)
    state = graph.invoke(question(), THREAD, interrupt_before="*")
    while graph.get_state(THREAD).next:
        state = redraft.graph(variant, saver).invoke(None, THREAD, interrupt_before="*")
    assert state["messages"][-1].text == run.answer
    assert [each.model_dump(exclude={"details"}) for each in state["rounds"]] == [
        each.model_dump(exclude={"details"}) for each in run.rounds
    ]
    assert (state["outcome"].stop_reason, len(state["calls"])) == (run.stop_reason, len(run.calls))


@pytest.mark.parametrize("name", STRATEGY_NAMES)
def test_a_threads_next_question_is_a_new_run_that_sees_the_conversation(server, name):
    graph = redraft.graph(Variant(name=name, strategy=name), InMemorySaver())
    first = graph.invoke(question("First?"), THREAD)
    second = graph.invoke(question("Second?"), THREAD)
    assert [each.type for each in second["messages"]] == ["human", "ai"] * 2
    assert (len(second["rounds"]), len(second["calls"])) == (
        len(first["rounds"]),
        len(first["calls"]),
    )
    assert all(
        "First?" in str(c.messages) and "Second?" in str(c.messages) for c in second["calls"]
    )


def test_it_streams_each_node_its_steps_and_the_answer(server):
    async def collect():
        modes = ["updates", "custom", "messages"]
        return [
            part async for part in redraft.graph(REFLECT).astream(question(), stream_mode=modes)
        ]

    one_revision(server)
    parts = asyncio.run(collect())
    updates = [item for mode, part in parts if mode == "updates" for item in part.items()]
    assert [(node, answers(update)) for node, update in updates] == [
        ("draft", ["Draft."]),
        ("critique", ["Draft."]),
        ("revise", ["Better."]),
        ("critique", ["Better."]),
    ]
    assert next(part for mode, part in parts if mode == "custom") == {"step": "Drafting"}
    assert [part[0].text for mode, part in parts if mode == "messages"] == ["Better."]


def test_a_critique_edited_at_an_interrupt_is_the_one_revised_against(server):
    one_revision(server)
    graph = redraft.graph(REFLECT, InMemorySaver())
    [draft] = graph.invoke(question(), THREAD, interrupt_before=["revise"])["rounds"]
    draft.critique.issues[0].fix = "Say it in French."
    graph.update_state(THREAD, {"rounds": [draft]})
    assert graph.invoke(None, THREAD)["messages"][-1].text == "Better."
    assert (
        "in French" in server.requests[2].last and "Add an example" not in server.requests[2].last
    )
    assert len(server.requests) == 4


def test_a_failed_node_raises_and_resumes_without_paying_for_the_draft_again(server):
    server.script("Draft.", error(401), critique())
    graph = redraft.graph(REFLECT, InMemorySaver())
    with pytest.raises(RedraftError):
        graph.invoke(question(), THREAD)
    assert graph.invoke(None, THREAD)["messages"][-1].text == "Draft."
    assert [request.kind for request in server.requests] == ["author", "critic", "critic"]


@pytest.mark.parametrize("name", ["reflect", "reflexion", "constitution"])
def test_it_starts_from_a_round_with_a_given_critique(server, name):
    server.script(author=["Better."])
    given = {"round": 3, "answer": "Mine.", "critique": critique("revise", summary="TOO-SHORT")}
    variant = Variant(name=name, strategy=name, max_revisions=0)
    state = redraft.graph(variant).invoke(question() | {"rounds": [given]})
    assert [(each.answer, each.parent) for each in state["rounds"]] == [
        ("Mine.", None),
        ("Better.", 0),
    ]
    assert "TOO-SHORT" in server.requests[0].text


def test_it_goes_back_to_an_earlier_round_of_a_finished_thread(server):
    one_revision(server)
    graph = redraft.graph(REFLECT, InMemorySaver())
    draft = graph.invoke(question(), THREAD)["rounds"][0]
    server.script(author=["Other."])
    state = graph.invoke({"rounds": [draft]}, THREAD)
    assert (answers(state), state["messages"][-1].text) == (["Draft.", "Other."], "Other.")
    assert len(state["calls"]) == 2


def test_a_given_answer_is_held_to_the_requirements(server):
    server.script(author=["Short."])
    given = [{"answer": "Far too many words.", "critique": critique("accept")}]
    graph = redraft.graph(REFLECT, requirements=["max_words:2"])
    assert graph.invoke(question() | {"rounds": given})["messages"][-1].text == "Short."
    unchecked = redraft.graph(REFLECT).invoke(question() | {"rounds": given})
    assert (unchecked["messages"][-1].text, unchecked["calls"]) == ("Far too many words.", [])


def test_nested_in_a_graph_that_keeps_its_rounds_it_answers_each_question_afresh(server):
    class Parent(MessagesState):
        rounds: list

    class Services(TypedDict):
        shop: str

    def look_up(state):
        return {"messages": [ToolMessage("It left today.", tool_call_id="1")]}

    parent = StateGraph(Parent, context_schema=Services)
    parent.add_sequence([look_up, ("answer", redraft.graph(REFLECT))]).add_edge(START, "look_up")
    graph = parent.compile(InMemorySaver())
    server.script(author=["One.", "Two."])
    graph.invoke(question("First?"), THREAD, context={"shop": "a"})
    state = graph.invoke(question("Second?"), THREAD, context={"shop": "a"})
    assert (answers(state), state["messages"][-1].text) == (["Two."], "Two.")
    assert "It left today." in server.requests[0].last


def test_a_case_fills_the_template_and_tool_turns_outlive_a_pause(server):
    server.script(author=[tool_call("calculator", expression="6*7"), "Draft."])
    variant = Variant(name="t", prompt="{{input}} in {{city}}", tools=["calculator"])
    graph = redraft.graph(variant, InMemorySaver())
    given = question() | {"case": Case(vars={"city": "Oslo"})}
    graph.invoke(given, THREAD, interrupt_after=["draft"])
    graph.invoke(None, THREAD)
    assert server.requests[0].last == "Why? in Oslo"
    assert "42" in server.requests[-1].last


def test_the_spending_limit_holds_across_nodes(server):
    meter = Meter(
        server, says=lambda request: critique("revise") if request.schema else str(id(request))
    )
    state = redraft.graph(REFLECT, max_cost=0.03, max_revisions=20).invoke(question())
    assert state["outcome"].stop_reason == "budget"
    assert state["spend"] == pytest.approx(meter.billed) and meter.billed <= 0.03


def test_the_time_limit_delivers_the_best_so_far_or_says_that_there_is_none(server):
    server.script("Draft.", hang(), hang())
    graph = redraft.graph(REFLECT, InMemorySaver(), max_seconds=60)
    graph.invoke(question(), THREAD, interrupt_after=["draft"])
    graph.update_state(THREAD, {"elapsed": 60})
    state = graph.invoke(None, THREAD)
    assert (state["outcome"].stop_reason, state["messages"][-1].text) == ("budget", "Draft.")
    with pytest.raises(RedraftError, match="time limit"):
        redraft.graph(REFLECT, max_seconds=0.05).invoke(question())


@pytest.mark.parametrize(
    ("variant", "given", "cause"),
    [
        (REFLECT, {"messages": []}, "no question"),
        (REFLECT, {"messages": [AIMessage("Hello")]}, "no question"),
        (REFLECT, {"messages": [HumanMessage([{"type": "image", "url": "x"}])]}, "image"),
        (REFLECT, question() | {"rounds": [{"answer": "A", "critique": {"score": 9}}]}, "score"),
        (
            Variant(name="d", strategy="direct"),
            question() | {"rounds": [{"answer": "A"}]},
            "reflect",
        ),
    ],
)
def test_bad_input_is_refused_before_any_call(server, variant, given, cause):
    with pytest.raises(RedraftError, match=cause):
        redraft.graph(variant).invoke(given)
    assert server.requests == []


def test_rounds_stay_in_order_and_after_their_parents_whatever_is_added():
    draw = random.Random(1)
    for _ in range(200):
        rounds = []
        for _ in range(12):
            number = draw.randrange(8)
            parent = draw.randrange(number) if number else None
            rounds = add_rounds(rounds, [Round(round=number, parent=parent, answer="")])
            assert [each.round for each in rounds] == list(range(len(rounds)))
            assert all(each.parent is None or each.parent < each.round for each in rounds)
