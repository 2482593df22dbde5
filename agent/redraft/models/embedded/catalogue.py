"""The models that can run on this machine."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from redraft.core.settings import SettingsError, home, load_settings
from redraft.models.errors import ModelError

CONTEXT_TOKENS = 8192


@dataclass(frozen=True)
class EmbeddedModel:
    """`gguf` is a repository and a file in it; `safetensors` is a repository to convert.

    One with `short_prompts` loses its way in long ones. `template` replaces its own chat template.
    """

    name: str
    gguf: tuple[str, str] | None = None
    safetensors: str | None = None
    shards: int = 1
    bits: int = 8
    template: str | None = None
    short_prompts: bool = True
    local_file: Path | None = None
    gigabytes: float = 0.0
    min_cores: int = 1
    min_memory_gb: float = 0.0
    calls_tools: bool = False
    answer_tokens: int = 320
    tokens_a_second: float | None = None
    """On two cores, by benchmarks/embedded.py."""

    @property
    def summary(self) -> str:
        """Its download and its speed, in words."""
        size = "downloaded" if self.path.is_file() else f"{self.gigabytes:g} GB to download"
        facts = ["your file" if self.local_file else size]
        if self.tokens_a_second:
            facts.append(f"about {self.tokens_a_second * 0.75:.0f} words a second on 2 cores")
        return ", ".join([*facts, *["calls tools"] * self.calls_tools])

    @property
    def path(self) -> Path:
        return self.local_file or model_cache() / f"{self.name}.gguf"

    @property
    def weights(self) -> list[str]:
        if self.shards == 1:
            return ["model.safetensors"]
        return [f"model-{n + 1:05}-of-{self.shards:05}.safetensors" for n in range(self.shards)]

    @property
    def identity(self) -> str:
        """Changes when a local file is replaced, so that its old replies aren't reused."""
        return f"{self.name} {self.local_file.stat().st_mtime_ns}" if self.local_file else self.name


# All are under Apache 2.0. Only those that have been measured are ever picked unasked.
CATALOGUE = (
    EmbeddedModel(
        "Qwen3-4B-Instruct-2507",
        gguf=("unsloth/Qwen3-4B-Instruct-2507-GGUF", "Qwen3-4B-Instruct-2507-Q4_K_M.gguf"),
        gigabytes=2.5,
        min_cores=8,
        min_memory_gb=12,
        short_prompts=False,
        calls_tools=True,
        answer_tokens=1024,
    ),
    EmbeddedModel(
        "Qwen3-1.7B",
        gguf=("unsloth/Qwen3-1.7B-GGUF", "Qwen3-1.7B-Q4_K_M.gguf"),
        gigabytes=1.1,
        min_cores=4,
        min_memory_gb=6,
        calls_tools=True,
        answer_tokens=768,
    ),
    EmbeddedModel(
        "SmolLM3-3B",
        gguf=("ggml-org/SmolLM3-3B-GGUF", "SmolLM3-Q4_K_M.gguf"),
        safetensors="HuggingFaceTB/SmolLM3-3B",
        shards=2,
        bits=4,
        template="smollm3.jinja",
        short_prompts=False,
        gigabytes=1.9,
        min_cores=2,
        min_memory_gb=5.5,
        calls_tools=True,
        answer_tokens=768,
        tokens_a_second=8.9,
    ),
    EmbeddedModel(
        "SmolLM2-1.7B-Instruct",
        bits=4,
        gguf=("HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF", "smollm2-1.7b-instruct-q4_k_m.gguf"),
        safetensors="HuggingFaceTB/SmolLM2-1.7B-Instruct",
        gigabytes=1.1,
        min_cores=2,
        min_memory_gb=3.5,
        answer_tokens=512,
        tokens_a_second=13.3,
    ),
    EmbeddedModel(
        "SmolLM2-360M-Instruct",
        gguf=("HuggingFaceTB/SmolLM2-360M-Instruct-GGUF", "smollm2-360m-instruct-q8_0.gguf"),
        safetensors="HuggingFaceTB/SmolLM2-360M-Instruct",
        gigabytes=0.4,
        min_memory_gb=1.8,
        tokens_a_second=35.2,
    ),
    EmbeddedModel(
        "SmolLM2-135M-Instruct", safetensors="HuggingFaceTB/SmolLM2-135M-Instruct", gigabytes=0.15
    ),
)
_BY_NAME = {model.name: model for model in CATALOGUE}
BETTER, QUICKER = _BY_NAME["SmolLM3-3B"], _BY_NAME["SmolLM2-360M-Instruct"]
LAST_RESORT = CATALOGUE[-1]


def model_cache() -> Path:
    """Downloads are large and can be fetched again, so all data folders share them."""
    named = os.environ.get("REDRAFT_MODEL_CACHE")
    return Path(named).expanduser() if named else platformdirs.user_cache_path("redraft", False)


def local_models_folder() -> Path:
    """A GGUF file put here, such as a fine-tuned model, can be picked by its name."""
    return home() / "models"


def embedded_models() -> list[EmbeddedModel]:
    files = sorted(local_models_folder().glob("*.gguf"))
    return [*CATALOGUE, *(EmbeddedModel(file.stem, local_file=file) for file in files)]


def find_embedded(name: str, *, exact: bool = False) -> EmbeddedModel | None:
    """Unless `exact`, letter case and a hub prefix such as HuggingFaceTB/ don't matter."""
    models = embedded_models()
    found = [model for model in models if model.name == name]
    if not found and not exact:
        found = [model for model in models if model.name.lower() == name.split("/")[-1].lower()]
    return found[-1] if found else None


def embedded_model(name: str) -> EmbeddedModel:
    if model := find_embedded(name):
        return model
    names = ", ".join(model.name for model in embedded_models())
    raise ModelError(
        f'There is no embedded model called "{name}". To use a hosted model, add its endpoint in '
        f"Settings or set OPENAI_API_KEY. The embedded models are: {names}.",
        "unknown_model",
    )


def thread_count() -> int:
    named = os.environ.get("REDRAFT_EMBEDDED_THREADS", "").strip()
    if named and not (named.isdecimal() and int(named) > 0):
        raise SettingsError("REDRAFT_EMBEDDED_THREADS must be a whole number, 1 or more.")
    return int(named or load_settings().embedded_threads or min(machine()[0], 8))


def machine() -> tuple[int, float]:
    """The cores and the gigabytes of memory that this process may use, in a container too."""
    import psutil

    cores = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    memory = psutil.virtual_memory().total
    if sys.platform == "linux":
        cores = min(cores, len(os.sched_getaffinity(0)))
        quota = _limits("cpu.max") or _limits("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
        if len(quota) == 2:
            cores = min(cores, max(quota[0] // quota[1], 1))
        memory = min([memory, *_limits("memory.max"), *_limits("memory/memory.limit_in_bytes")])
    return cores, memory / 2**30


def _limits(*names: str) -> list[int]:
    try:
        words = [w for name in names for w in Path("/sys/fs/cgroup", name).read_text().split()]
    except OSError:
        return []
    return [int(word) for word in words] if all(map(str.isdecimal, words)) else []
