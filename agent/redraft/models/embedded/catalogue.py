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
    """`gguf` is a repository and a file in it; `safetensors` is a repository to convert."""

    name: str
    gguf: tuple[str, str] | None = None
    safetensors: str | None = None
    local_file: Path | None = None
    gigabytes: float = 0.0
    min_cores: int = 1
    min_memory_gb: float = 0.0
    calls_tools: bool = False
    answer_tokens: int = 320

    @property
    def path(self) -> Path:
        return self.local_file or model_cache() / f"{self.name}.gguf"

    @property
    def identity(self) -> str:
        """Changes when a local file is replaced, so that its old replies aren't reused."""
        return f"{self.name} {self.local_file.stat().st_mtime_ns}" if self.local_file else self.name


# Best first. All are under Apache 2.0.
CATALOGUE = (
    EmbeddedModel(
        "Qwen3-4B-Instruct-2507",
        gguf=("unsloth/Qwen3-4B-Instruct-2507-GGUF", "Qwen3-4B-Instruct-2507-Q4_K_M.gguf"),
        gigabytes=2.5,
        min_cores=8,
        min_memory_gb=12,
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
        "SmolLM2-1.7B-Instruct",
        gguf=("HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF", "smollm2-1.7b-instruct-q4_k_m.gguf"),
        safetensors="HuggingFaceTB/SmolLM2-1.7B-Instruct",
        gigabytes=1.1,
        min_cores=6,
        min_memory_gb=7,
        answer_tokens=512,
    ),
    EmbeddedModel(
        "SmolLM2-360M-Instruct",
        gguf=("HuggingFaceTB/SmolLM2-360M-Instruct-GGUF", "smollm2-360m-instruct-q8_0.gguf"),
        safetensors="HuggingFaceTB/SmolLM2-360M-Instruct",
        gigabytes=0.4,
        min_memory_gb=1.8,
    ),
    EmbeddedModel(
        "SmolLM2-135M-Instruct", safetensors="HuggingFaceTB/SmolLM2-135M-Instruct", gigabytes=0.15
    ),
)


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
