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
        "is 30 days",
        "Thumbs up.",
        "Just right",
        "## First draft",
        "https://example.org/refund",
        "### Critique: 2 out of 5, revise",
        "The policy says 30 days.",
        "## Revision 1 (delivered)",
        "Corrected the number of days.",
        "### Critique: 5 out of 5, accept",
        "## Question",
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
    nothing, said = (record["feedback"] for record in records)
    assert (nothing, said["thumb"], said["comment"]) == (None, "down", "Too curt")
    assert [each["role"] for each in said["thread"]] == ["reviewer"] * 2
    assert Run.model_validate(records[1]) == load_run(project, first.run_id)


def test_a_key_that_was_saved_later_is_still_left_out(project, monkeypatch):
    key = "a1b2c3d4e5f6a7b8c9d0"
    run = saved(project, direct_run(case=Case(input=f"{'x' * 65} {key}")))
    monkeypatch.setenv("SERPER_API_KEY", key)
    assert key[:12] not in exported(partial(export_json, project), [run.run_id]) + exported(
        partial(export_markdown, project), [run.run_id]
    )


def test_markdown_has_reasoning_tree_values_and_template_values(project):
    run = direct_run()
    run.case.vars = {"language": "Welsh"}
    run.rounds[0].details = {
        "reasoning": "Two twos.",
        "value": 4,
        "reason": "Sound.",
        "kept": False,
    }
    text = exported(partial(export_markdown, project), [saved(project, run).run_id])
    for part in ("## Value of language\n\n> Welsh", "> Two twos.", "4 of 5. Sound.", "- Pruned"):
        assert part in text


@pytest.mark.parametrize(
    ("answer", "fenced"),
    [
        ("See [it](https://a.example/b_(c)) or <https://a.example>.", False),
        ("![it](https://a.example/b.png)", True),
        ("[it](javascript:f())", True),
        ("[a](https://a.example) <img src=x>", True),
    ],
)
def test_a_link_stays_a_link_and_only_what_could_run_or_fetch_is_fenced(project, answer, fenced):
    run = direct_run()
    run.rounds[0].answer = answer
    text = exported(partial(export_markdown, project), [saved(project, run).run_id])
    assert ("```" in text, answer in text) == (fenced, True)
