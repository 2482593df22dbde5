import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import redraft
from redraft import Variant
from redraft.cli.main import app
from redraft.core.settings import Endpoint
from redraft.models import ModelError, choose
from redraft.models.endpoints import add_endpoint
from redraft.models.listing import list_models
from redraft.models.text import tool_turn
from redraft.strategies.listener import Listener
from support.calling import QUESTION, TOOL, Caller, DictCache
from support.evals import quietly
from support.providers import DRAFT, FINAL, KEY, READ, WRITTEN, compatible, native
from support.scripted_server import ScriptedServer, error

PROFILES = [
    *(compatible.Vllm, compatible.Ollama, compatible.Grok, compatible.GeminiCompatible),
    *(compatible.DeepSeek, compatible.OpenRouter, compatible.Mistral, compatible.Groq),
    *(compatible.Azure, compatible.AzureDated),
    *(native.OpenAI, native.AzureResponses, native.Anthropic, native.Gemini),
]
LEARNT_ONCE = ("response_format", "stream_options")


@pytest.fixture(params=PROFILES)
def provider(request, monkeypatch):
    monkeypatch.setattr("redraft.models.sender.FIRST_BACK_OFF", 0.001)
    for name in ("ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY", "AZURE_OPENAI_AD_TOKEN"):
        monkeypatch.setenv(name, "for-another-address-0123")
    with ScriptedServer() as server:
        found = request.param(server)
        if request.param is compatible.Azure:
            monkeypatch.setattr("redraft.models.endpoints._AZURE_HOSTS", ("127.0.0.1",))
        fields = {name: getattr(found, name) for name in ("url", "api", "api_version", "model")}
        add_endpoint(Endpoint(name="hosted", **fields), KEY)
        yield found
    assert [each for each in found.refusals if not any(n in each for n in LEARNT_ONCE)] == []
    assert not any("for-another" in str(each.headers) for each in found.requests)


@pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("tool_steps", [6, 1], ids=["", "at the tool limit"])
def test_a_reflecting_tool_using_judged_eval(provider, monkeypatch, streamed, tool_steps):
    shown = []
    monkeypatch.setattr(Listener, "wants_text", streamed)
    monkeypatch.setattr(Listener, "text", lambda self, so_far: shown.append(so_far))
    variant = Variant(name="v", tools=["calculator"], max_tool_steps=tool_steps, max_tokens=500)
    results = quietly(["17 times 23?"], variant, checks="tool_used", judges="helpfulness")
    run = redraft.load_run(results.to_frame().run_id[0])
    assert (results.problems(1), run.stop_reason) == (
        [],
        "accepted" if tool_steps > 1 else "budget",
    )
    assert [each.answer for each in run.rounds] == [DRAFT, FINAL][: 1 + (tool_steps > 1)]
    tokens = {(c.input_tokens, c.output_tokens) for c in run.calls if c.role != "tool"}
    assert tokens == {(READ, WRITTEN + provider.thinking)}
    assert shown[-1:] == [run.answer] * streamed


def test_a_tool_turn_from_the_cache_goes_back_as_it_came(provider):
    caller = Caller(DictCache())
    caller.chat(tools=[TOOL])
    caller.cache = DictCache(json.loads(json.dumps(caller.cache)))
    call = caller.chat(tools=[TOOL])
    result = {"role": "tool", "tool_call_id": call.tool_requests[0].id, "content": "Noon"}
    messages = [*QUESTION, tool_turn(call.tool_requests, "", call.turn), result]
    assert call.cached and caller.chat(messages=messages, tools=[TOOL]).reply == DRAFT


def test_retries_are_ours_alone(provider):
    provider.reply = lambda request: error(503)
    with pytest.raises(ModelError, match="HTTP 503"):
        Caller().chat()
    assert len(provider.requests) == 5


def test_the_doctor_finds_nothing_that_fails(provider):
    done = CliRunner().invoke(app, ["doctor", "--json"])
    [report] = json.loads(done.stdout)["models"]
    states = {each["check"]: each["state"] for each in report["checks"]}
    assert (done.exit_code, len(states), report["model"]) == (0, 5, f"{provider.model}@hosted")
    assert states["Reply"] == states["Stream"] == states["Tools"] == "works"


@pytest.mark.parametrize("provider", [native.Anthropic, native.Gemini], indirect=True)
def test_their_own_lists_are_read(provider):
    assert [each.name for each in list_models(choose("author").endpoint)] == [provider.model]


def test_a_compatible_server_needs_neither_langchain_nor_an_sdk(server):
    code = (
        "import redraft, sys; assert redraft.ask('Hi', strategy='direct').answer;"
        "print([m for m in sys.modules if m.startswith(('langchain', 'langgraph', 'openai'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
