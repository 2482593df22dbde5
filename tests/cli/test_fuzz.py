"""Whatever is done to a file, a command reads it or names what is wrong, and never crashes."""

import json
import random
from pathlib import Path

import pytest
from google.protobuf.json_format import Parse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from typer.testing import CliRunner

from redraft.cli.main import app
from redraft.core.errors import RedraftError
from redraft.importers.traffic import otlp
from redraft.runs.attachments.attaching import attach
from redraft.scorers.checks import parse_check
from support.traffic import LOGS

TRIES = 40
PIECES = [*(each.encode() for each in '{}[]",:\n\t-&*!|>#\'\\0'), b"", b"null", b"1e999", b"\xff",
          b"\x00", b"{{", b": [", b"- ", b"true", b"\\ud800", b"  ", b"9" * 30]  # fmt: skip
SUITE = b"""name: s
cases:
  - input: Where is order 7?
    expected: Friday
    vars: {order: 007}
    checks: ["contains:Friday"]
    turns: [{role: user, content: Hello}, {role: assistant, content: Hi}]
    tool_results: {find: On its way}
"""
TOOL = b"""name: find
description: Finds an order.
url: http://127.0.0.1:1/orders/{{id}}
method: GET
headers: {X-Shop: "{{id}}"}
parameters: {type: object, properties: {id: {type: string}}, required: [id]}
"""
CONFIG = b"cases: s\nvariants: [direct]\nchecks: ['max_words:5']\nrepeats: 2\nmin_pass_rate: 0.5\n"
SCORES = b"case,variant,score\n1,a,0\n1,b,1\n2,a,2\n2,b,0\n3,a,1\n3,b,2\n4,a,0\n4,b,1\n"
FILES = {
    "suites/s.yaml": (SUITE, ["cases", "suites/s.yaml"]),
    "tool.yaml": (TOOL, ["tools", "add", "tool.yaml"]),
    "redraft.yaml": (CONFIG, ["push", "--dry-run"]),
    "scores.csv": (SCORES, ["compare", "--file", "scores.csv", "--baseline", "a"]),
} | {
    log.name: (log.read_bytes(), ["import", log.name])
    for log in sorted(LOGS.iterdir())
    if log.suffix != ".md"
}


def damaged(content, seed, tries=TRIES):
    chance = random.Random(seed)
    for _ in range(tries):
        data = bytearray(content)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(data))
            data[at : at + chance.choice([0, 1, 1, 8])] = chance.choice(PIECES)
        yield bytes(data)


@pytest.mark.parametrize("name", FILES)
def test_commands(name, tmp_path, monkeypatch):
    content, arguments = FILES[name]
    monkeypatch.chdir(tmp_path)
    Path("suites").mkdir()
    for number, data in enumerate([content, *damaged(content, name)]):
        Path(name).write_bytes(data)
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code in ((0, 1, 2) if number else (0,)), result.output
        assert result.exit_code != 2 or "Error: " in result.stderr


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", 'day;amount;note\n31.01.2026;"1.200,50 €";"a ""b"""\n01.02.2026;3;c\n'.encode()),
        ("t.json", b'[{"a": 1, "b": {"c": [2]}}, {"a": 2.5, "b": null}]'),
        ("notes.md", b"# Title\n\nSome text.\n\n## Part\n\n- more\n"),
    ],
)
def test_attachments(project, tmp_path, name, content):
    outcomes = []
    for data in [content, *damaged(content, name, 12)]:
        (tmp_path / name).write_bytes(data)
        try:
            outcomes.append(attach(project, tmp_path / name).name)
        except RedraftError as error:
            assert name in str(error) and "Traceback" not in str(error)
    assert set(outcomes) == {name}


def test_traces_in_protobuf():
    record = json.loads((LOGS / "otlp.jsonl").read_text("utf-8").splitlines()[0])
    content = Parse(json.dumps(record), ExportTraceServiceRequest()).SerializeToString()
    read = 0
    for data in damaged(content, 0, 500):
        try:
            read += len(list(otlp.spans(otlp.from_protobuf(data))))
        except RedraftError as error:
            assert str(error)
    assert read


def test_a_check_on_a_tools_arguments():
    for data in damaged(b"tool_used:refund(order_id, amount=20, to={{card}})", 0, 500):
        try:
            assert parse_check(data.decode(errors="replace")).name
        except RedraftError as error:
            assert str(error)
