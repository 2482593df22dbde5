import json
from functools import partial

import lxml.html
import pytest
from markdown_it import MarkdownIt

from redraft.core.records import Case, Run
from redraft.runs.export import export_json, export_markdown
from redraft.runs.queries.feedback import give_feedback
from redraft.runs.queries.records import load_run
from redraft.runs.selection import Selection
from support.downloads import written
from support.sample_runs import REVISION, direct_run, reflected_run, saved


def exported(write, run_ids):
    return written(write, Selection(run_ids=run_ids)).decode()


def test_markdown_tells_the_whole_story_with_the_answer_first(project):
    run = saved(project, reflected_run())
    give_feedback(project, run.run_id, "up", "Just right")
    text = exported(partial(export_markdown, project), [run.run_id])
    in_order = [
        "# How long is the refund window?",
        "Thumbs up. Just right",
        "## Delivered answer",
        "is 30 days",
        "## First draft",
        "https://example.org/refund",
        "### Critique: 2 out of 5, revise",
        "The policy says 30 days.",
        "## Revision 1 (delivered)",
        "Corrected the number of days.",
        "### Critique: 5 out of 5, accept",
    ]
    places = [text.index(part) for part in in_order]
    assert places == sorted(places)


@pytest.mark.parametrize(
    "hostile",
    [
        "<img src=http://x.test/a.png> ![a](http://x.test/a.png)",
        "````\n<script>f()</script>",
        "[a](javascript:f())",
        "```\nan unclosed fence\n# and a heading",
    ],
)
def test_a_markdown_viewer_runs_and_fetches_nothing(project, hostile):
    run = reflected_run(hostile)
    run.rounds[0].answer = run.rounds[1].note = run.rounds[0].critique.issues[0].quote = hostile
    viewer = MarkdownIt("commonmark", {"html": True})
    page = lxml.html.fromstring(
        viewer.render(exported(partial(export_markdown, project), [saved(project, run).run_id]))
    )
    assert page.xpath("//img | //script | //a") == []
    assert "Revision 1 (delivered)" in [heading.text for heading in page.iter("h2")]
    assert hostile.removeprefix("```\n") in page.text_content()


def test_json_holds_whole_runs_newest_first(project):
    first, second = saved(project, reflected_run()), saved(project, direct_run())
    give_feedback(project, first.run_id, "down", "Too curt")
    records = json.loads(
        exported(partial(export_json, project), [first.run_id, "missing", second.run_id])
    )
    assert [record["answer"] for record in records] == ["Four.", REVISION]
    assert [record["feedback"] for record in records] == [
        None,
        {"thumb": "down", "comment": "Too curt"},
    ]
    assert Run.model_validate(records[1]) == load_run(project, first.run_id)


def test_a_key_that_was_saved_later_is_still_left_out(project, monkeypatch):
    key = "a1b2c3d4e5f6a7b8c9d0"
    run = saved(project, direct_run(case=Case(input=f"{'x' * 65} {key}")))
    monkeypatch.setenv("SERPER_API_KEY", key)
    assert key[:12] not in exported(partial(export_json, project), [run.run_id]) + exported(
        partial(export_markdown, project), [run.run_id]
    )
