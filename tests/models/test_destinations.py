"""Text and keys go only where the person sent them. `server` is the shell's endpoint."""

import os
import stat

import pytest
from typer.testing import CliRunner

import redraft
from redraft.cli.main import app
from redraft.core import settings
from redraft.core.errors import RedraftError
from redraft.core.records import Variant
from redraft.core.settings import Endpoint, RoleSettings, load_settings, save_settings
from redraft.models import ModelError, choose
from redraft.models.choice import Team
from redraft.models.endpoints import add_endpoint, key_for, list_endpoints
from redraft.models.providers import OPENAI_URL
from redraft.review.queries.labels import Answer, label_row, save_labels
from redraft.review.rescoring import current_judge
from redraft.runs.prepare import prepare
from support.evals import quietly
from support.scripted_server import ScriptedServer, error

KEY = "sk-test-0123456789abcdef"
PRIVATE = Variant(name="private", model="llama@ollama", tools=["translate"])


@pytest.fixture
def ollama(server):
    """It is not the default: the shell's address is saved first, as "cloud"."""
    with ScriptedServer() as local:
        local.models = ["llama", "qwen"]
        add_endpoint(Endpoint(name="cloud", url=server.url))
        add_endpoint(Endpoint(name="ollama", url=local.url))
        yield local


def set_role(role, model):
    saved = load_settings()
    saved.roles[role] = RoleSettings(model=model)
    save_settings(saved)


def test_a_saved_endpoint_and_its_key_beat_the_shells(server):
    with ScriptedServer() as local:
        add_endpoint(Endpoint(name="ollama", url=local.url))
        quietly(["Why?"], "reflect", judges="helpfulness")
    assert [request.kind for request in local.requests] == ["author", "critic", "judge"]
    assert server.requests + server.other_requests == []
    add_endpoint(Endpoint(name="cloud", url=server.url), "sk-saved-9876543210")
    assert key_for(server.url) == "sk-saved-9876543210"


@pytest.mark.parametrize("general", [None, "gpt-6", "gpt-6@cloud"])
@pytest.mark.parametrize("saved_author", [None, "gpt-6@cloud"])
def test_every_role_stays_on_the_authors_endpoint(
    project, server, ollama, monkeypatch, general, saved_author
):
    monkeypatch.setenv("REDRAFT_MODEL", general or "")
    set_role("author", saved_author)
    plan = prepare(project, PRIVATE.model_copy(update={"critic_model": "qwen"}))
    assert [each.ref for each in plan.models.values()] == [
        "llama@ollama",
        "qwen@ollama",
        "llama@ollama",
    ]
    results = quietly(["Why?"], PRIVATE, judges="helpfulness")
    redraft.score_eval(results.eval_id, judges=redraft.Judge(name="tone", rubric="Is it kind?"))
    assert [request.model for request in ollama.of_kind("judge")] == ["qwen", "qwen"]
    assert server.requests + server.other_requests == []


def test_the_critic_follows_the_author_in_settings_and_not_the_shells_model(
    project, ollama, monkeypatch
):
    monkeypatch.setenv("REDRAFT_MODEL", "gpt-6")
    set_role("author", "llama@ollama")
    assert prepare(project, Variant(name="plain")).critic.ref == "llama@ollama"


def test_a_person_can_choose_another_endpoint(server, ollama):
    quietly(["One?"], PRIVATE, judges="helpfulness", judge_model="big@cloud")
    set_role("judge", "strict@cloud")
    quietly(["Two?"], PRIVATE, judges="helpfulness")
    assert [request.model for request in server.requests] == ["big", "strict"]


def test_a_judge_of_several_endpoints_is_on_this_machine_or_must_be_named():
    urls = {"a": "https://a.example/v1", "b": "https://b.example/v1", "c": "http://localhost:9/v1"}
    for name, url in urls.items():
        add_endpoint(Endpoint(name=name, url=url))

    def judge(*addresses, model="m"):
        return choose("judge", model, team=Team(addresses)).endpoint_name

    assert (judge(), judge(urls["b"]), judge(urls["a"], urls["c"])) == ("a", "b", "c")
    assert judge(urls["a"], "embedded", model="SmolLM2-135M-Instruct") == "embedded"
    with pytest.raises(ModelError, match="may not see each other's text"):
        judge(urls["a"], urls["b"])
    with pytest.raises(ModelError, match="is not set up now"):
        judge("https://gone.example/v1")
    assert judge(urls["a"], urls["b"], model="m@b") == "b"


def test_labelled_answers_are_not_sent_to_a_judge_that_never_saw_them(project, server, ollama):
    quietly(["One?"], "direct", judges="helpfulness")
    judge = current_judge(project, "helpfulness")
    assert judge.choice.endpoint_name == "cloud"
    run = redraft.ask("Private?", PRIVATE)
    save_labels(project, [label_row(Answer(run.run_id, 0), judge, "Ana", "random", 4)])
    assert current_judge(project, "helpfulness").choice.endpoint_name == "ollama"


def test_a_resume_does_not_follow_the_shell_to_another_host(project, server, monkeypatch):
    pins = prepare(project, Variant(name="plain")).pins()
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(RedraftError, match=r"127\.0\.0\.1, and the variables now name api\.openai"):
        prepare(project, Variant(name="plain"), pins=pins)


@pytest.mark.parametrize(
    ("address", "key"),
    [("OPENAI_BASE_URL", "OPENAI_API_KEY"), ("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY")],
)
def test_a_key_goes_only_to_the_address_that_came_with_it(tmp_path, monkeypatch, address, key):
    file, url = tmp_path / "secrets.toml", "https://elsewhere.example/v1"
    monkeypatch.setenv(key, KEY)
    file.write_text(f'{address} = "{url}"')
    assert ([each.url for each in list_endpoints()], key_for(url)) == ([url], None)
    file.write_text(f'{address} = "{url}"\n{key} = "its-own-key"')
    assert key_for(url) == "its-own-key"
    monkeypatch.delenv(key)
    monkeypatch.setenv(address, OPENAI_URL)
    assert key_for(OPENAI_URL) is None


def test_commands_name_the_endpoints_that_get_the_text(server, ollama, tmp_path):
    here, there = (each.origin.removeprefix("http://") for each in (ollama, server))
    said = CliRunner().invoke(app, ["ask", "Why?", "--model", "llama@ollama"]).stderr
    assert f"Text goes to ollama ({here})." in said
    (cases := tmp_path / "cases.csv").write_text("question\nWhy?\nHow?\n")
    (variant := tmp_path / "private.yaml").write_text("name: private\nmodel: llama@ollama")
    judge = ["--judge", "helpfulness", "--judge-model", "big@cloud"]
    both = f"ollama ({here}) for the author and critic, and to cloud ({there}) for the judge."
    ollama.script(error(400))
    for command in ([str(cases), "--variant", str(variant), *judge], ["--resume", "last"]):
        assert both in CliRunner().invoke(app, ["eval", *command]).stderr
    said = CliRunner().invoke(app, ["eval", "--score", "last", "--judge", "groundedness"]).stderr
    assert f"ollama ({here})" in said


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such modes")
def test_the_data_folder_is_closed_to_other_accounts(home):
    home.mkdir()
    home.chmod(0o755)
    assert stat.S_IMODE(settings.home().stat().st_mode) == 0o700
    home.chmod(0o1777)
    with pytest.raises(RedraftError, match="open to other accounts"):
        settings.home()
    assert stat.S_IMODE(home.stat().st_mode) == 0o1777
