from redraft.core.records import Variant
from redraft.core.settings import Endpoint, RoleSettings, changing_settings, load_settings, secret
from redraft.library.queries.variants import save_variant
from redraft.models import choose
from redraft.models.endpoints import add_endpoint, extra_headers, key_for
from support.pages import checked, click, move_to, open_page, page_text, widget
from support.scripted_server import ScriptedServer, error

KEY = "sk-typed-0123456789"
HEADERS = "Extra headers, as Name: value; Name: value"


def test_from_no_endpoint_to_a_tested_one_whose_key_is_never_shown():
    app = open_page("settings")
    assert "runs on this machine" in page_text(app)
    widget(app, "text_input", "Address").set_value("not a URL")
    assert "must be a URL" in page_text(click(app, "Connect"))
    with ScriptedServer() as server:
        widget(app, "text_input", "Address").set_value(server.url)
        assert "Paste your OpenAI API key" in page_text(click(app, "Connect"))
        widget(app, "text_input", "API key").set_value(KEY)
        click(app, "Connect")
        assert "runs on this machine" not in page_text(app) and "Structured reply" in page_text(app)
        assert KEY not in page_text(app) + str([field.value for field in app.text_input])
        assert "scripted-model works" in page_text(click(app, "Test connection"))
        assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
        server.script(error(401, f"![x](http://a.example/{KEY})"))
        assert "![x](http://a.example/[redacted])" in page_text(click(app, "Test connection"))


def test_an_endpoint_that_fails_its_check_is_kept_only_on_request():
    with ScriptedServer() as server:
        server.responder = lambda request: error(401, "Incorrect key.")
        app = open_page("settings")
        widget(app, "text_input", "Address").set_value(server.url)
        widget(app, "text_input", "API key").set_value(KEY)
        assert "Nothing was saved" in page_text(click(app, "Connect"))
        assert (load_settings().endpoints, key_for(server.url)) == ([], None)

        widget(app, "checkbox", "Check it with a few tiny calls first").uncheck()
        click(app, "Connect")
        assert key_for(server.url) == KEY

        app = open_page("settings")
        addresses = [field for field in app.text_input if field.label == "Address"]
        addresses[-1].set_value(server.url)
        widget(app, "text_input", "API key").set_value("sk-another-0123456789")
        assert "already connected" in page_text(click(app, "Connect"))
        assert key_for(server.url) == KEY


def test_an_azure_deployment_becomes_the_author():
    with ScriptedServer() as server:
        app = open_page("settings")
        checked(widget(app, "pills", "Provider").set_value("Azure").run())
        widget(app, "text_input", "Address").set_value(server.origin)
        widget(app, "text_input", "API version").set_value("2026-01-01")
        widget(app, "text_input", "API key").set_value(KEY)
        assert "Azure deployments" in page_text(click(app, "Connect"))
        widget(app, "text_input", "Deployment name").set_value("ours")
        click(app, "Connect")
        assert server.requests[0].path == "/openai/deployments/ours/chat/completions"
        assert choose("judge").ref == "ours@azure"


def test_a_typed_model_and_extra_headers_serve_an_endpoint_with_no_list():
    with ScriptedServer() as server:
        server.routes["/v1/models"] = lambda request: error(401)
        app = open_page("settings")
        checked(widget(app, "pills", "Provider").set_value("Other").run())
        widget(app, "text_input", "Address").set_value(server.url)
        widget(app, "text_input", "Default model").set_value("typed")
        widget(app, "text_input", HEADERS).set_value(f"X-Key: {KEY}")
        click(app, "Connect")
        assert (server.requests[0].model, server.requests[0].headers["x-key"]) == ("typed", KEY)
        assert KEY not in page_text(app) + str([field.value for field in app.text_input])
        click(app, "Save endpoint")
        assert (choose("judge").name, extra_headers(server.url)) == ("typed", {"x-key": KEY})
        click(app, "Remove the endpoint")
        assert extra_headers(server.url) == {}


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setattr("redraft.models.endpoints.has_extra", lambda extra: False)
    app = checked(widget(open_page("settings"), "pills", "Provider").set_value("Anthropic").run())
    assert 'pip install "langchain-anthropic' in page_text(app)
    assert widget(app, "button", "Connect").disabled


def test_a_first_run_offers_quicker_or_better_and_names_the_model(monkeypatch, tmp_path):
    monkeypatch.setenv("REDRAFT_MODEL_CACHE", str(tmp_path))
    monkeypatch.setattr("redraft.models.embedded.catalogue.machine", lambda: (2, 8))
    app = open_page("ask")
    assert "SmolLM3-3B writes" in page_text(app) and "calculator" in app.multiselect[0].value
    checked(app.radio[0].set_value("SmolLM2-360M-Instruct").run())
    assert load_settings().embedded_model == "SmolLM2-360M-Instruct"
    assert "SmolLM2-360M-Instruct writes" in page_text(app) and not app.multiselect


def test_editing_an_address_drops_its_key():
    with ScriptedServer() as first, ScriptedServer() as second:
        add_endpoint(Endpoint(name="mine", url=first.url), KEY)
        app = open_page("settings")
        widget(app, "text_input", "Address").set_value(second.url)
        assert "forgets: Its saved key" in page_text(click(app, "Save endpoint"))
        assert key_for(first.url) == KEY
        widget(app, "checkbox", "I can give them again").check()
        assert "No key" in page_text(click(app, "Save endpoint"))
        assert key_for(first.url) is None
        assert ["authorization" in request.headers for request in second.other_requests] == [False]
        click(app, "Remove the endpoint")
    assert load_settings().endpoints == []


def test_a_roles_model_is_picked_from_the_list_with_a_shutdown_warning(server):
    server.models = ["staying", {"id": "going", "shutdown_date": "2999-01-14"}]
    app = open_page("settings", tab="models")
    widget(app, "selectbox", "Author model").set_value("going@environment")
    widget(app, "number_input", "Temperature").set_value(0.0)
    assert "going shuts down on 14 January 2999" in page_text(checked(app.run()))
    assert choose("author").name == "staying"
    click(app, "Save")
    assert (choose("author").name, choose("author").temperature) == ("going", 0)
    assert "going shuts down" in page_text(open_page("ask"))


def test_tool_keys_hosts_prices_and_limits_are_saved(server):
    app = open_page("settings", tab="tools")
    assert "set the environment variable SERPER_API_KEY" in page_text(app)
    widget(app, "text_input", "Google key (SERPER_API_KEY)").set_value(KEY)
    checked([each for each in app.button if each.label == "Save key"][1].click().run())
    assert secret("SERPER_API_KEY") == KEY
    assert "set the environment variable SERPER_API_KEY" not in page_text(app)

    widget(app, "text_area", "Hosts, one on a line").set_value("Wiki.example\nhttp://b.example:81/")
    click(app, "Save hosts")
    assert "Price unknown" in page_text(move_to(app, "settings", tab="prices"))
    widget(app, "text_input", "Model").set_value("scripted-model")
    widget(app, "number_input", "Input price").set_value(0.075)
    widget(app, "number_input", "Output price").set_value(2.5)
    assert "$0.075 in, $2.50 out" in page_text(click(app, "Set price"))
    move_to(app, "settings", tab="advanced")
    widget(app, "number_input", "Time-out in seconds").set_value(30)
    click(app, "Save limits")
    widget(app, "selectbox", "Embedded model").set_value("Qwen3-1.7B")
    click(app, "Save embedded model")
    saved = load_settings()
    assert saved.allowed_hosts == ["wiki.example", "b.example:81"]
    assert (saved.timeout_seconds, saved.embedded_model) == (30, "Qwen3-1.7B")
    assert "Price unknown" in page_text(
        click(move_to(app, "settings", tab="prices"), "Remove price")
    )


def test_removing_an_endpoint_says_all_that_goes_with_it(project, server):
    add_endpoint(Endpoint(name="mine", url=f"{server.origin}/other/v1", model="m"), KEY)
    save_variant(project, Variant(name="pinned", model="m@mine"))
    with changing_settings() as settings:
        settings.roles["judge"] = RoleSettings(model="m@mine")
    text = page_text(open_page("settings"))
    assert all(each in text for each in ("saved key", "m@mine as the judge", "variant pinned"))


def test_a_stale_tab_changes_only_what_was_changed_in_it(server):
    stale, other = open_page("settings", tab="advanced"), open_page("settings", tab="advanced")
    widget(other, "number_input", "Time-out in seconds").set_value(30)
    click(other, "Save limits")
    widget(stale, "number_input", "Retries when it is busy or fails").set_value(9).run()
    click(stale, "Save limits")
    assert (load_settings().timeout_seconds, load_settings().max_retries) == (30, 9)
