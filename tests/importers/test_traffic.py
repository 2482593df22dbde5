import json
import random
from datetime import UTC, datetime

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import redraft
from redraft.cli.main import app
from redraft.core.errors import RedraftError
from redraft.importers.traffic.reading import Traffic
from redraft.importers.traffic.values import as_time
from redraft.tables.choices import AUTOMATIC
from support.live import rows
from support.traces import traces
from support.traffic import LOGS

WHOLE = ["chats.jsonl", "langfuse.json", "langsmith.jsonl", "otlp.jsonl"]
MORNING = datetime(2026, 3, 2, 9, tzinfo=UTC)


def runs():
    found = redraft.sql("SELECT run_id FROM runs ORDER BY started_at, run_id")
    return [redraft.load_run(each) for each in found.run_id]


def command(*words, status=0):
    result = CliRunner().invoke(app, [*map(str, words), "--json"])
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


@pytest.fixture
def bring(tmp_path):
    def run(content, name="log.jsonl", **options):
        if not isinstance(content, str):
            content = "\n".join(e if isinstance(e, str) else json.dumps(e) for e in content)
        (tmp_path / name).write_text(content, encoding="utf-8")
        return redraft.import_runs(tmp_path / name, **options)

    return run


@pytest.mark.parametrize("name", [*WHOLE, "langfuse.csv", "rounds.csv"])
def test_every_format_gives_the_same_two_runs_once(name):
    assert redraft.import_runs(LOGS / name)["imported"] == 2
    again = redraft.import_runs(LOGS / name)
    assert (again["imported"], again["already"], again["import_id"]) == (0, 2, None)
    first, second = runs()
    assert (first.question, first.answer) == ("Where is order 007?", "It ships on Friday.")
    assert (first.started_at, first.user_id, first.source) == (MORNING, "u1", "import")
    assert first.cost == pytest.approx(0.003)
    assert (second.question, second.answer) == ("Do you sell café tables?", "No, only chairs.")
    assert second.user_id == "u2"


@pytest.mark.parametrize("name", WHOLE)
def test_model_tokens_tools_and_feedback_are_kept_and_nothing_counts_twice(project, name):
    redraft.import_runs(LOGS / name)
    first, second = runs()
    assert (first.model, first.conversation) == ("gpt-4o", "s1")
    assert first.case.instructions == "You help a shop's customers."
    tokens = "SELECT input_tokens, output_tokens FROM runs WHERE user_id = 'u1'"
    assert rows(project, tokens) == [(30, 12)]
    [tool] = [call for call in first.calls if call.role == "tool"]
    assert (tool.model, tool.reply) == ("find_order", "Ships Friday")
    assert json.loads(tool.messages[0]["content"]) == {"order": "007"}
    assert second.cost is None and not first.scores
    if name != "otlp.jsonl":
        assert rows(project, "SELECT customer_thumb FROM feedback") == [("down",)]
        assert rows(project, "SELECT metric, value FROM store.outcomes") == [("csat", 2)]


def test_a_tables_rounds_keep_each_critique_beside_the_answer_that_it_is_of():
    redraft.import_runs(LOGS / "rounds.csv")
    draft, revision = (run := runs()[0]).rounds
    assert (draft.answer, draft.critique.summary) == ("Soon.", "Give the day.")
    assert (draft.critique.verdict, revision.critique, revision.parent) == (None, None, 0)
    assert sorted((each.round, each.passed) for each in run.scores) == [(0, False), (1, True)]


def test_the_self_refine_log_gives_its_stated_figures(reference_data):
    roles = {"run": "record_id", "round": "attempt", "input": "review", "critique": "feedback"}
    roles |= {"answer": "transferred_review", "score": "on_target"}
    flags = [word for role, name in roles.items() for word in (f"--{role}-column", name)]
    done = command("import", reference_data / "self-refine" / "gpt4-log.jsonl", *flags)
    assert (done["imported"], done["skipped"]) == (494, [])
    found = command("insights")["reflection"]
    assert (found["n"], found["fixed"], found["broken"]) == (445, 144, 32)
    assert found["diff"] == pytest.approx(112 / 445) and found["ci_low"] > 0


def test_bad_records_are_skipped_and_listed_with_their_lines(bring):
    good = {"question": "Q?", "answer": "A.", "time": "2026-03-02"}
    lines = ['wer": "cut"}', good, "[1]", good | {"time": "soon"}, good | {"question": ""}]
    done = bring([*lines, good | {"cost": -1}, good | {"answer": None}, '{"question": "Q'])
    assert [each["line"] for each in done["skipped"]] == [1, 3, 4, 5, 6, 8]
    assert '"soon" is not a time' in done["skipped"][2]["reason"]
    assert sorted(run.stop_reason for run in runs()) == ["done", "error"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("latency,totalCost\n1,2\n", '"latency", "totalCost"'),
        ("question,answer,round\nQ,A,1\n", "which run"),
        ("question,answer,date\nQ,A,3/4/2026\n", "the day or the month"),
        ("question,answer\n,A\n", "no question"),
    ],
)
def test_an_unknown_or_ambiguous_shape_is_refused_whole(bring, content, cause):
    with pytest.raises(RedraftError, match=cause):
        bring(content, "log.csv")
    assert not runs()


def test_a_longer_export_adds_only_what_is_new_and_like_rows_are_separate_runs(bring):
    row = {"question": "Hi", "answer": "Hello"}
    assert bring([row, row])["imported"] == 2
    assert bring([row, row, row], "later.jsonl", variant="chats")["imported"] == 1
    assert bring([row, row, row], "later.jsonl", variant="chats")["already"] == 3


def test_two_logs_that_both_number_their_runs_from_one_do_not_collide(bring):
    assert bring([{"id": 1, "question": "Hi", "answer": "Hello"}])["imported"] == 1
    assert bring([{"id": 1, "question": "Bye", "answer": "Later"}])["imported"] == 1


def test_a_preview_stores_nothing_and_an_import_is_undone_without_a_trace(project):
    assert command("import", LOGS / "otlp.jsonl", "--dry-run")["imported"] == 2
    assert not runs()
    done = command("import", LOGS / "chats.jsonl")
    assert command("data", "delete", "--import", done["import_id"], "--yes")["deleted"] == 2
    assert not traces(project, "order 007") and not rows(project, "FROM store.outcomes")
    assert command("import", LOGS / "chats.jsonl")["imported"] == 2


def test_a_bulk_export_in_parquet_reads_as_the_lines_do(tmp_path):
    lines = map(json.loads, (LOGS / "langsmith.jsonl").read_text("utf-8").splitlines())
    flat = [{k: json.dumps(v) if isinstance(v, dict) else v for k, v in e.items()} for e in lines]
    pd.DataFrame(flat).to_parquet(tmp_path / "runs.parquet")
    assert redraft.import_runs(tmp_path / "runs.parquet")["imported"] == 2
    assert redraft.import_runs(LOGS / "langsmith.jsonl")["already"] == 2
    assert runs()[0].cost == pytest.approx(0.003)


def test_anthropics_blocks_are_read_and_thinking_is_no_answer(bring):
    use = {"type": "tool_use", "id": "t", "name": "look", "input": {"q": 1}}
    reply = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Done."}]
    said = ["Q?", [use], [{"type": "tool_result", "tool_use_id": "t", "content": "R"}], reply]
    chat = [{"role": ["user", "assistant"][at % 2], "content": c} for at, c in enumerate(said)]
    bring([{"messages": chat}])
    [run] = runs()
    assert (run.question, run.answer, run.calls[0].reply) == ("Q?", "Done.", "R")


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-02T09:00:00Z",
        "2026-03-02 10:00+01:00",
        "1772442000",
        1772442000000,
        "2/3/26 9:00",
        "2 Mar 2026 09:00",
        "March 2, 2026 9:00 AM",
        "46083.375",
    ],
)
def test_times_as_logs_write_them(text):
    assert as_time(text, day_first=True) == MORNING


def read(lines):
    traffic = Traffic("\n".join(lines).encode(), AUTOMATIC, "log.jsonl")
    return {run.key: (run.case.input, run.rounds, len(run.calls)) for run in traffic.runs()}


@pytest.mark.parametrize("name", ["langsmith.jsonl", "otlp.jsonl"])
def test_neither_the_order_of_spans_nor_their_coming_twice_matters(name):
    lines = (LOGS / name).read_text("utf-8").splitlines()
    for seed in range(10):
        assert read(random.Random(seed).sample(lines * 2, 2 * len(lines))) == read(lines)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["role", "type", "content", "id", "value"]), inner)
    ),
    max_leaves=5,
)


@settings(max_examples=300)
@given(st.sampled_from(WHOLE), st.randoms(use_true_random=False), JSON)
def test_any_value_in_any_place_is_read_or_refused_and_never_crashes(name, chance, value):
    text = (LOGS / name).read_text("utf-8")
    records = json.loads(text if name.endswith(".json") else f"[{','.join(text.splitlines())}]")
    holder = chance.choice(records)
    while True:
        key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (holder[key] and isinstance(holder[key], dict | list)) or chance.random() < 0.25:
            break
        holder = holder[key]
    holder[key] = value
    traffic = Traffic("\n".join(map(json.dumps, records)).encode(), AUTOMATIC, "log.jsonl")
    assert len(list(traffic.runs())) + len(traffic.skipped) >= 1


@pytest.mark.parametrize("field", ["question", "answer", "user", "comment", "variant", "critique"])
def test_half_an_emoji_costs_no_more_than_its_own_record(bring, field):
    good = {"question": "Q?", "answer": "A."}
    done = bring([good | {field: "Cut \ud83d"}, good | {field: "Whole"}])
    assert done["imported"] + len(done["skipped"]) == 2 and len(runs()) == done["imported"] > 0


@pytest.mark.parametrize("gap", ["", "NaN", "n/a"])
def test_a_round_with_no_cost_makes_its_runs_cost_unknown(bring, gap):
    bring((LOGS / "rounds.csv").read_text("utf-8").replace("0.002", gap), "log.csv")
    assert [run.cost for run in runs()] == [None, 0.001]
