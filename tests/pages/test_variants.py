import pytest

from parts.variants.form import TITLES
from redraft.core.records import Variant
from redraft.library.queries.variants import (
    load_variant,
    propose_variant,
    save_variant,
    variant_versions,
)
from redraft.library.variants import resolve_variant, variant_to_yaml
from redraft.strategies import STRATEGY_NAMES
from support.pages import checked, click, link_to, move_to, open_page, page_text, toasts, widget

EVERYTHING = Variant(
    name="mine", description="d", system=" s\n", prompt="{{input}}!", strategy="reflexion",
    model="m", critic_model="c", max_revisions=1, tools=["google", "calculator"], temperature=0,
    reasoning_effort="unusual", max_tokens=7, critic_tools=True, requirements=["max_words:9"],
    options={"pass_score": 4, "max_lessons": 3}, agent_url="http://127.0.0.1:9/v1",
    max_tool_steps=2, max_seconds=1.5, max_cost=0.0005,
)  # fmt: skip


def test_every_field_has_a_widget_and_none_is_changed_by_looking(project, server):
    assert {*TITLES, "name", "version", "options"} == set(Variant.model_fields)
    saved = save_variant(project, EVERYTHING)
    app = open_page("variants", variant="mine")
    assert set(TITLES.values()) <= set(page_text(app).splitlines())
    click(app, "Save as a new version")
    assert variant_versions(project, "mine") == [saved]


def test_each_strategy_shows_its_options(project, server):
    app = open_page("variants", variant="direct")
    assert len(widget(app, "selectbox", "Strategy").options) == 2
    app.toggle[0].set_value(True).run()
    for name in STRATEGY_NAMES:
        checked(widget(app, "selectbox", "Strategy").select(name).run())
        assert not app.error
    widget(app, "selectbox", "Strategy").select("self_consistency").run()
    widget(app, "number_input", "Samples").set_value(9).run()
    click(app, "Save as a new version")
    assert load_variant(project, "direct").options == {"samples": 9}


def test_an_edit_is_a_version_with_a_diff_and_can_be_undone(project, server):
    save_variant(project, Variant(name="mine", system="Be brief.", temperature=1))
    app = open_page("variants", variant="mine")
    widget(app, "text_area", "System prompt").input("Be kind.")
    widget(app, "number_input", "Temperature").set_value(None).run()
    assert "Unsaved changes to version 1" in page_text(app)
    click(app, "Save as a new version")
    assert load_variant(project, "mine") == Variant(name="mine", version=2, system="Be kind.")
    move_to(app, "variants", variant="mine", tab="versions")
    assert any("<ins>kind" in each.proto.body for each in app.get("html"))
    click(app, "Restore version 1")
    assert load_variant(project, "mine", 3).system == "Be brief."


def test_a_candidate_is_shown_can_be_tested_and_is_adopted_in_one_step(project, server):
    save_variant(project, Variant(name="mine", system="Be brief."))
    propose_variant(project, Variant(name="mine", system="Be kind."))
    assert "version 1 · 1 candidate" in page_text(open_page("variants"))
    picked = open_page("compare", new="1", suite="support-replies", variant=["mine", "mine@2"])
    assert "mine, version 2 (candidate)**: Be kind." in page_text(picked)
    form = open_page("experiments", baseline="mine", variant="mine@2")
    assert "Weight of mine, version 2 (candidate)" in page_text(form)

    app = open_page("variants", variant="mine")
    assert "from mine version 1 to mine version 2, which changes: system." in page_text(app)
    click(app, "Adopt version 2")
    assert load_variant(project, "mine") == Variant(name="mine", version=2, system="Be kind.")
    assert widget(app, "text_area", "System prompt").value == "Be kind."


def test_a_duplicate_needs_a_name_of_its_own(project, server):
    app = open_page("variants", variant="support-guided")
    move_to(app, "variants", **link_to(app, "Duplicate"))
    widget(app, "text_input", "Name").input("direct")
    assert 'already a variant called "direct"' in page_text(click(app, "Save variant"))
    widget(app, "text_input", "Name").input("mine")
    click(app, "Save variant")
    assert (
        load_variant(project, "mine").content_hash
        == load_variant(project, "support-guided").content_hash
    )


def test_a_tool_without_its_key_is_off_and_says_how_to_turn_it_on(server):
    app = open_page("variants", new="1")
    assert widget(app, "checkbox", "Brave :gray-badge[off]").disabled
    assert "BRAVE_API_KEY" in page_text(app)


@pytest.mark.parametrize(
    ("kind", "label", "text", "message"),
    [
        ("text_area", "Requirements", "max_wrds:5", "Did you mean max_words?"),
        ("text_input", "Your agent's address", "localhost", "must be a URL"),
        ("text_area", "Prompt template", "{{input}} {{expected}}", "would show the model"),
        ("text_area", "Prompt template", "Hello", "would never see the question"),
    ],
)
def test_a_fault_is_explained_while_typing(server, kind, label, text, message):
    app = open_page("variants", new="1")
    assert message in page_text(checked(widget(app, kind, label).input(text).run()))


def test_yaml_is_imported(project):
    app = open_page("variants")
    app.file_uploader[0].upload("bad.yaml", b"name: x\nstratgy: direct").run()
    assert "stratgy: no such key" in page_text(app)
    app.file_uploader[0].set_value(("v.yaml", variant_to_yaml(EVERYTHING).encode(), "")).run()
    click(app, "Import")
    assert load_variant(project, "mine") == EVERYTHING.model_copy(update={"version": 1})


def test_a_stale_editor_keeps_a_newer_prompt(project, server):
    save_variant(project, Variant(name="mine", system="Old."))
    app = open_page("variants", variant="mine")
    save_variant(project, Variant(name="mine", system="Newer."))
    widget(app, "text_input", "Description").input("Mine")
    assert "Nothing was done" in toasts(click(app, "Save as a new version"))
    click(app, "Save as a new version")
    saved = load_variant(project, "mine")
    assert (saved.version, saved.system, saved.description) == (3, "Newer.", "Mine")


@pytest.mark.parametrize(("choice", "system"), [("Keep mine", "Mine."), ("Use theirs", "Theirs.")])
def test_two_edits_of_one_field_are_both_shown_until_one_is_chosen(project, server, choice, system):
    save_variant(project, Variant(name="mine", system="Old."))
    app = open_page("variants", variant="mine")
    widget(app, "text_area", "System prompt").input("Mine.").run()
    save_variant(project, Variant(name="mine", system="Theirs."))
    move_to(move_to(app, "ask", variant="mine"), "variants", variant="mine")
    assert "Choose which to keep" in page_text(click(app, "Save as a new version"))
    assert (
        "Theirs." in page_text(app) and widget(app, "text_area", "System prompt").value == "Mine."
    )
    click(click(app, choice), "Save as a new version")
    assert load_variant(project, "mine").system == system


def test_an_archived_variant_leaves_the_lists_and_keeps_its_name(project, server):
    app = click(open_page("variants", variant="direct"), "Archive")
    assert "direct" not in widget(open_page("ask"), "selectbox", "Variant").options
    assert resolve_variant(project, "direct").version == 1
    click(app, "Bring back")
    assert "direct" in widget(open_page("ask"), "selectbox", "Variant").options
