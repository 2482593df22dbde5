"""Choosing, downloading and converting the embedded model, with a hub on loopback."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import gguf
import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import save

from redraft.core.settings import Settings, save_settings
from redraft.models import ModelError, choose
from redraft.models.embedded import catalogue, hub
from redraft.models.embedded.catalogue import embedded_model, local_models_folder
from redraft.models.embedded.convert import convert_to_gguf
from support.scripted_server import Reply, ScriptedServer

QUERY_WEIGHTS = np.arange(32, dtype=np.float32).repeat(32).reshape(32, 32)


def tiny_llama():
    config = {
        "model_type": "llama",
        "hidden_size": 32,
        "intermediate_size": 32,
        "num_attention_heads": 4,
        "num_hidden_layers": 1,
        "max_position_embeddings": 64,
        "rms_norm_eps": 1e-5,
        "rope_parameters": {"rope_type": "default", "rope_theta": 5000.0},
        "vocab_size": 4,
    }
    tokenizer = {
        "pre_tokenizer": {"type": "ByteLevel"},
        "model": {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]},
    }
    weights = {
        "model.layers.0.self_attn.q_proj.weight": QUERY_WEIGHTS,
        "model.norm.weight": np.ones(32, np.float16),
    }
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "tokenizer_config.json": b'{"chat_template": "{{ messages }}"}',
        "model.safetensors": save(weights),
    }


class Hub(ScriptedServer):
    def offer(self, repository, name, content, **faults):
        headers = {"ETag": hashlib.sha256(content).hexdigest(), "X-Repo-Commit": "a" * 40}
        self.routes[f"/{repository}/resolve/main/{name}"] = lambda request: Reply(
            body=content, headers=headers, **(faults if request.method == "GET" else {})
        )

    def offer_model(self, name):
        model = embedded_model(name)
        self.offer(*(model.gguf or (model.safetensors, "model.safetensors")), b"weights")


@pytest.fixture(autouse=True)
def fake_hub(tmp_path, monkeypatch):
    monkeypatch.setenv("REDRAFT_MODEL_CACHE", str(tmp_path / "cache"))
    with Hub() as served:
        template = served.origin + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setenv("HF_ENDPOINT", served.origin)
        monkeypatch.setattr(constants, "ENDPOINT", served.origin)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        hub._has_file.cache_clear()
        yield served
        hub._has_file.cache_clear()


@pytest.mark.parametrize(
    ("machine", "served", "picked", "notice"),
    [
        ((10, 32), ["Qwen3-4B-Instruct-2507", "SmolLM3-3B"], "SmolLM3-3B", None),
        ((2, 8), ["SmolLM3-3B", "SmolLM2-360M-Instruct"], "SmolLM3-3B", None),
        ((4, 8), ["SmolLM2-360M-Instruct"], "SmolLM2-360M-Instruct", "could not be downloaded"),
        ((2, 4), ["SmolLM3-3B", "SmolLM2-1.7B-Instruct"], "SmolLM2-1.7B-Instruct", "too small"),
        ((1, 8), ["SmolLM3-3B", "SmolLM2-360M-Instruct"], "SmolLM2-360M-Instruct", "too small"),
        ((2, 8), ["SmolLM2-135M-Instruct"], "SmolLM2-135M-Instruct", "could not be downloaded"),
        ((1, 1), ["SmolLM2-135M-Instruct"], "SmolLM2-135M-Instruct", "too small"),
    ],
)
def test_the_best_model_that_fits_is_picked(fake_hub, monkeypatch, machine, served, picked, notice):
    monkeypatch.setattr(catalogue, "machine", lambda: machine)
    for name in served:
        fake_hub.offer_model(name)
    choice = choose("author")
    assert (choice.ref, choice.small) == (f"{picked}@embedded", True)
    assert notice in choice.notice if notice else not choice.notice


def test_a_downloaded_model_needs_no_hub(fake_hub, monkeypatch):
    monkeypatch.setattr(catalogue, "machine", lambda: (8, 32))
    catalogue.model_cache().mkdir()
    embedded_model("Qwen3-1.7B").path.touch()
    assert (choose("author").name, fake_hub.other_requests) == ("Qwen3-1.7B", [])


def test_the_embedded_model_can_be_chosen(monkeypatch):
    save_settings(Settings(embedded_model="Qwen3-1.7B"))
    assert choose("critic").name == "Qwen3-1.7B"
    monkeypatch.setenv("REDRAFT_EMBEDDED_MODEL", "HuggingFaceTB/smollm2-135m-instruct")
    assert choose("critic").name == "SmolLM2-135M-Instruct"
    with pytest.raises(ModelError, match="add its endpoint in Settings"):
        choose("author", "gpt-4o")


def test_many_at_once_download_once_with_progress(fake_hub):
    model, fractions = embedded_model("Qwen3-1.7B"), []
    fake_hub.offer(*model.gguf, b"x" * 100_000)
    with ThreadPoolExecutor() as pool:
        paths = set(pool.map(hub.fetch, [model] * 3, [lambda _, done: fractions.append(done)] * 3))
    assert [path.read_bytes() for path in paths] == [b"x" * 100_000]
    assert [request.method for request in fake_hub.other_requests].count("GET") == 1
    assert {0, 1} <= set(fractions)
    assert not list(catalogue.model_cache().glob("*.download"))


def test_a_failed_download_leaves_no_model_and_can_be_tried_again(fake_hub):
    model = embedded_model("Qwen3-1.7B")
    fake_hub.offer(*model.gguf, b"weights", status=403)
    with pytest.raises(ModelError, match="could not be downloaded") as raised:
        hub.fetch(model, print)
    assert (raised.value.fatal, model.path.exists()) == (True, False)
    fake_hub.offer(*model.gguf, b"weights")
    assert hub.fetch(model, print).read_bytes() == b"weights"


def test_safetensors_are_converted_where_there_is_no_gguf(fake_hub):
    model = embedded_model("SmolLM2-360M-Instruct")
    for name, content in tiny_llama().items():
        fake_hub.offer(model.safetensors, name, content)
    reader = gguf.GGUFReader(hub.fetch(model, print))
    assert reader.fields["llama.rope.freq_base"].contents() == 5000
    assert reader.fields["tokenizer.ggml.tokens"].contents() == ["a", "b", "ab", "[PAD3]"]
    assert reader.fields["tokenizer.chat_template"].contents() == "{{ messages }}"
    [query] = [tensor for tensor in reader.tensors if tensor.name == "blk.0.attn_q.weight"]
    rows = gguf.quants.dequantize(query.data, query.tensor_type)[:8, 0]
    assert rows == pytest.approx([0, 4, 1, 5, 2, 6, 3, 7], abs=0.01)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("config.json", b'{"model_type": "qwen3"}', "only the plain Llama"),
        ("config.json", b'{"model_type": "llama"}', "is missing"),
        ("model.safetensors", b"not a safetensors file", "is damaged"),
        ("model.safetensors", tiny_llama()["model.safetensors"][:-99], "can't be converted"),
    ],
    ids=["architecture", "setting", "header", "cut short"],
)
def test_a_folder_that_cannot_be_converted_says_why(tmp_path, name, content, words):
    for each, data in (tiny_llama() | {name: content}).items():
        (tmp_path / each).write_bytes(data)
    with pytest.raises(ModelError, match=words):
        convert_to_gguf(tmp_path, local_models_folder() / "tuned.gguf")
    assert list(local_models_folder().iterdir()) == []


def test_a_local_file_is_a_model_and_a_damaged_one_is_named(server, caller):
    local_models_folder().mkdir()
    (local_models_folder() / "tuned.gguf").write_bytes(b"not a model")
    assert choose("author", "tuned").ref == "tuned@embedded"
    with pytest.raises(ModelError, match=r"tuned\.gguf may be damaged") as raised:
        caller.chat(choose("author", "tuned"))
    assert (raised.value.fatal, server.requests) == (True, [])
