import json
import subprocess
import sys
import threading
from typing import TypedDict

import pytest
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import interrupt

import redraft
from redraft import Case, RedraftError, Variant
from redraft.library.queries.variants import UnknownVariant
from redraft.library.variants import resolve_variant
from support.billing import INPUT, OUTPUT, Meter
from support.scripted_server import DEFAULT_MODEL, critique, tool_call


@tool
def order_status(order_id: str) -> str:
    """Say where an order is."""
    return "It left the depot."


def model():
    return ChatOpenAI(model=DEFAULT_MODEL, max_retries=0)


def tool_agent(checkpointer=None):
    bound = model().bind_tools([order_status])
    graph = StateGraph(MessagesState).add_node("tools", ToolNode([order_status]))
    graph.add_node("think", lambda state: {"messages": [bound.invoke(state["messages"])]})
    graph.add_edge(START, "think").add_edge("tools", "think")
    return graph.add_conditional_edges("think", tools_condition).compile(checkpointer)


def one_node(keys, node):
    schema = TypedDict("State", dict.fromkeys(keys, str))
    return StateGraph(schema).add_node("only", node).add_edge(START, "only").compile()


def looks_up_first(request):
    if request.tools and request.messages[-1]["role"] != "tool":
        return tool_call("order_status", order_id="17")
    return None


def in_a_lambda():
    graph = tool_agent()
    return lambda prompt: graph.invoke({"messages": [("user", prompt)]})["messages"][-1].content


@pytest.mark.parametrize("make", [tool_agent, in_a_lambda])
def test_its_model_and_tool_calls_tokens_and_cost_are_recorded(server, make):
    Meter(server, says=looks_up_first)
    results = redraft.evaluate(["Where is 17?"], {"mine": make()}, checks="tool_used:order_status")
    assert results.variants[0].pass_rate == 1
    calls = redraft.sql("SELECT * FROM calls ORDER BY started_at")
    assert list(calls.model) == [DEFAULT_MODEL, "order_status", DEFAULT_MODEL]
    [run] = redraft.sql("SELECT * FROM runs").itertuples()
    assert (run.answer, run.output_tokens) == ("An answer.", 505)
    assert run.cost == pytest.approx((run.input_tokens * INPUT + 505 * OUTPUT) / 1e6)


def test_the_critic_sees_what_its_tools_said_and_its_checkpoints_are_left_alone(server):
    said = [tool_call("order_status", order_id="17"), "Draft.", "Better."]
    server.script(critic=[critique("revise"), critique()], author=said)
    saver = InMemorySaver()
    run = redraft.ask("Where is 17?", "reflect", function=tool_agent(saver))
    assert (run.answer, run.cost) == ("Better.", None)
    assert "It left the depot." in next(r for r in server.requests if r.kind == "critic").text
    assert list(saver.list(None)) == []


def test_redrafts_own_graph_as_an_agent_has_its_calls_recorded(server):
    meter = Meter(server)
    run = redraft.ask("Why?", redraft.graph(Variant(name="inner")))
    assert [call.role for call in run.calls] == ["author", "critic"]
    assert run.cost == pytest.approx(meter.billed)


def chain(template):
    return ChatPromptTemplate.from_template(template) | model() | StrOutputParser()


@pytest.mark.parametrize(
    ("make", "sent"),
    [
        (model, "Why?"),
        (lambda: model() | StrOutputParser(), "Why?"),
        (lambda: chain("Q: {thing}"), "Q: Why?"),
        (lambda: chain("{question} in {city}"), "Why? in Oslo"),
        (lambda: RunnableLambda(str.upper) | model(), "WHY?"),
    ],
)
def test_a_runnable_is_given_what_it_takes(server, make, sent):
    server.script("Because.")
    run = redraft.ask(Case(input="Why?", expected="SECRET", vars={"city": "Oslo"}), make())
    assert (run.stop_detail, run.answer) == ("", "Because.")
    assert [request.text for request in server.requests] == [sent]


def test_a_graph_with_keys_of_its_own_never_gets_the_expected_answer():
    graph = one_node(["question", "notes", "answer"], lambda s: {"notes": "-", "answer": str(s)})
    run = redraft.ask(Case(input="Why?", expected="SECRET"), graph)
    assert run.answer == "{'question': 'Why?'}"


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        (one_node(["left", "right"], lambda s: {}), "which is for the question"),
        (one_node(["question", "a", "b"], lambda s: {"a": "1", "b": "2"}), "which is the answer"),
        (one_node(["question"], lambda s: {}), "which is the answer"),
        (one_node(["question"], lambda s: interrupt("Sure?")), "interrupted"),
        (lambda prompt: sys.exit(3), "SystemExit"),
    ],
)
def test_what_is_not_plainly_an_answer_is_an_error(agent, cause):
    run = redraft.ask("Why?", agent)
    assert (run.stop_reason, run.answer) == ("error", None)
    assert cause in run.stop_detail


@pytest.mark.parametrize(("given", "cause"), [(StateGraph(MessagesState), "compile"), (7, "int")])
def test_what_is_no_agent_is_refused(given, cause):
    with pytest.raises(RedraftError, match=cause):
        redraft.evaluate(["Why?"], [given])


@pytest.mark.parametrize("kind", ["plain", "async", "graph"])
def test_max_seconds_frees_the_caller_and_stops_the_agents_next_call(server, kind):
    release, ended, llm = threading.Event(), threading.Event(), model()

    def slow(given):
        try:
            release.wait()
            return llm.invoke("Late.").text
        finally:
            ended.set()

    async def blocking(given):
        return slow(given)

    agent = {"plain": slow, "async": blocking, "graph": one_node(["question"], slow)}[kind]
    run = redraft.ask("Why?", agent, max_seconds=1)
    assert (run.stop_reason, ended.is_set()) == ("budget", False)
    release.set()
    assert ended.wait(30) and server.requests == []


def test_a_spending_limit_stops_an_agent_that_loops(server):
    meter, llm = Meter(server), model()

    def endless(prompt):
        while True:
            llm.invoke(prompt)

    run = redraft.ask("Why?", endless, max_cost=0.012)
    assert (run.stop_reason, len(server.requests)) == ("budget", 3)
    assert run.cost == pytest.approx(meter.billed)


def test_an_evals_cap_counts_what_the_agent_spends(server):
    Meter(server)
    with pytest.warns(UserWarning, match="spend cap"):
        results = redraft.evaluate(list("abcdef"), model(), checks="json", max_spend=0.012)
    assert (results.status, results.variants[0].runs, len(server.requests)) == ("stopped", 3, 3)


def command(folder, *words):
    program = [sys.executable, "-c", "from redraft.cli.main import main; main()"]
    return subprocess.run([*program, *words], cwd=folder, capture_output=True, text=True)


def test_the_command_line_names_an_agent_and_must_name_it_again_to_retry(tmp_path):
    (tmp_path / "cases.csv").write_text("question,expected\nhello,HELLO\n")
    (tmp_path / "agent.py").write_text("def shout(prompt): raise OSError")
    mine = ["--variant", "agent:shout", "--json"]
    assert command(tmp_path, "eval", "cases.csv", "--check", "equals", *mine).returncode == 1
    (tmp_path / "agent.py").write_text("def shout(prompt): return prompt.upper()")
    unnamed = command(tmp_path, "eval", "--retry", "last")
    assert unnamed.returncode == 2 and "--variant agent:shout" in unnamed.stderr
    [variant] = json.loads(command(tmp_path, "eval", "--retry", "last", *mine).stdout)["variants"]
    assert (variant["name"], variant["pass_rate"]) == ("agent:shout", 1)
    assert command(tmp_path, "ask", "hi", "--variant", "agent.py:shout").stdout == "HI\n"
    missing = command(tmp_path, "ask", "hi", "--variant", "agent:whisper")
    assert missing.returncode == 2 and "Traceback" not in missing.stderr


def test_a_program_ends_although_its_agent_never_does():
    code = (
        "import redraft, time; print(redraft.ask('Hi', lambda p: time.sleep(9e3), max_seconds=1))"
    )
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert "stop_reason='budget'" in ran.stdout


def test_what_screens_files_and_the_api_resolve_is_never_code(project):
    with pytest.raises(UnknownVariant):
        resolve_variant(project, "os:getcwd")
