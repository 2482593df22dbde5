"""A file, or a long context, is stored once and goes wherever its run goes."""

import json
import random
import shutil

import pytest

import redraft
from redraft import Case, RedraftError, store
from redraft.insights.regressions import case_from_run, save_run_as_case
from redraft.library.queries.suites import delete_suite
from redraft.library.suites import save_suite
from redraft.projects.backup.making import back_up
from redraft.projects.backup.restoring import restore
from redraft.projects.deletion.removal import delete_runs
from redraft.runs.conversation import follow_up
from redraft.runs.selection import Selection
from redraft.store.files import kept_ids
from redraft.tables.cases.export import FORMATS, write_cases
from redraft.tables.cases.sheet import open_cases
from support.attached import POLICY, SALES, query
from support.evals import quietly
from support.scripted_server import critique


def querying(request):
    if request.kind == "author":
        return request.last if request.messages[-1]["role"] == "tool" else query()
    return None


def holders(home, text):
    store.close()
    return [f.name for f in home.rglob("*") if f.is_file() and text.encode() in f.read_bytes()]


def test_a_file_follows_its_run_to_a_case_an_eval_a_backup_and_deletion(
    project, home, server, tmp_path, monkeypatch
):
    server.responder = querying
    gone = shutil.copy(SALES, tmp_path)
    run = redraft.ask("By region?", "direct", files=[gone, POLICY])
    (tmp_path / "sales.csv").unlink()
    assert "1201.73" in redraft.ask(follow_up(run, "And again?"), "direct").answer
    other = redraft.ask("Another matter?", "direct", files=POLICY)
    assert len(kept_ids(project)) == 2

    save_run_as_case(project, run, case_from_run(project, run, "Gives totals."), "saved")
    results = quietly("saved", ["direct"], checks=["contains:1201.73"])
    assert results.variants[0].pass_rate == 1
    [judged] = [each.text for each in server.requests if each.kind == "judge"]
    assert ["Gift cards" in judged, "GROUP BY 1" in judged] == [True, True]

    back_up(tmp_path / "backup.zip")
    deletion = delete_runs(project, Selection(run_ids=[run.run_id]))
    assert "1 attached file: sales.csv" in deletion.copies
    assert "1 attached file still in use elsewhere: policy.pdf" in deletion.stays
    assert holders(home, "1200.50") == []
    delete_runs(project, Selection(run_ids=[other.run_id]))
    assert (kept_ids(project), holders(home, "Gift cards")) == (set(), [])
    with pytest.raises(RedraftError, match="not in this project"):
        redraft.ask(run.case, "direct")

    monkeypatch.setenv("REDRAFT_HOME", str(tmp_path / "elsewhere"))
    restore(tmp_path / "backup.zip")
    assert "1201.73" in redraft.ask(run.case, "direct").answer


def test_a_file_that_only_a_suite_has_outlasts_other_deletions_and_goes_with_it(project, server):
    attachment = redraft.attach(SALES)
    assert kept_ids(project) == set()
    save_suite(project, "own", [Case(input="Total?", attachments=[attachment])])
    run = redraft.ask("Else?", "direct", files=attachment)
    delete_runs(project, Selection(run_ids=[run.run_id]))
    assert kept_ids(project) == {attachment.id}
    delete_suite(project, "own")
    assert kept_ids(project) == set()


def test_one_question_of_two_files_is_two_cases(server, tmp_path):
    (other := tmp_path / "sales.csv").write_text("Region,Amount\nEast,5\n")
    server.responder = querying
    cases = [Case(input="Total?", attachments=[redraft.attach(each)]) for each in (SALES, other)]
    assert quietly(cases, ["direct"], checks=["contains:East"]).variants[0].pass_rate == 0.5


@pytest.mark.parametrize("format", FORMATS)
def test_an_exported_suite_reads_back_with_its_files(tmp_path, format):
    files = [redraft.attach(SALES), redraft.attach(POLICY)]
    cases = [Case(input="Total?", attachments=files, vars={"attachments": "two"})]
    write_cases(path := tmp_path / f"suite.{format}", lambda: cases, format)
    assert list(open_cases(path)) == cases


def test_a_sheet_cant_name_a_file_on_the_machine():
    with pytest.raises(RedraftError, match="doesn't load files named in a cell"):
        list(open_cases(f"question,attached files\nWhat?,{SALES}\n".encode()))


def test_a_long_context_is_stored_once_and_read_whole_everywhere(project, home, server):
    context = 'A "café"\\\n\t\x1f\x0b😀 marker-' + random.Random(0).randbytes(20_000).hex()
    server.responder = lambda r: critique("revise") if r.schema else f"Try {len(server.requests)}"
    runs = [redraft.ask(Case(input=asked, context=context)) for asked in ("One?", "Two?")]
    with store.read(project) as db:
        sizes = [("calls", "messages"), ("run_starts", "case_definition"), ("texts", "escaped")]
        stored = sum(db.value(f"SELECT sum(length({c})) FROM store.{t}") for t, c in sizes)
    assert len(server.requests) == 16
    assert stored < 2 * len(context)
    sent = [each.messages for each in server.requests]
    assert list(map(json.loads, redraft.sql("FROM calls ORDER BY started_at").messages)) == sent

    save_run_as_case(project, runs[0], case_from_run(project, runs[0], "Is right."), "saved")
    deletion = delete_runs(project, Selection(run_ids=[runs[0].run_id]))
    assert "whole suite" in " ".join(deletion.copies)
    left = redraft.load_run(runs[1].run_id)
    assert (left.case, [call.messages for call in left.calls]) == (runs[1].case, sent[8:])
    delete_runs(project, Selection(run_ids=[runs[1].run_id]))
    with store.read(project) as db:
        assert db.column("FROM store.texts") == []
