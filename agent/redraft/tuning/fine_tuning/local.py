"""Fine-tuning on this machine, in a process of its own."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from itertools import count as count_from
from pathlib import Path
from typing import IO, Any

from redraft.core.errors import RedraftError
from redraft.core.extras import install_command
from redraft.models.embedded.catalogue import (
    CATALOGUE,
    CONTEXT_TOKENS,
    EmbeddedModel,
    find_embedded,
    local_models_folder,
)
from redraft.models.endpoints import EMBEDDED
from redraft.tables.errors import listed, quoted
from redraft.tuning.fine_tuning.examples import all_messages, count_tokens
from redraft.tuning.fine_tuning.training_sets import TrainingSet
from redraft.tuning.jobs import Loss, TuningJob

INSTALL = install_command("tune")
DEFAULT_BASE = "SmolLM2-135M-Instruct"
# -P: a user's own json.py in the current folder must not be imported.
WORKER = [sys.executable, "-P", "-m", "redraft.tuning.fine_tuning.trainer"]
_ENVIRONMENT = {"HF_HUB_DISABLE_TELEMETRY": "1", "OMP_WAIT_POLICY": "PASSIVE"}


def is_installed() -> bool:
    return all(map(find_spec, ("torch", "trl", "peft")))


def base_models() -> dict[str, EmbeddedModel]:
    """The embedded models whose tuned weights can be converted back. Smallest first."""
    return {model.name: model for model in reversed(CATALOGUE) if model.safetensors}


def check_trainable(base: str, training_set: TrainingSet) -> EmbeddedModel:
    if not is_installed():
        raise RedraftError(f"Training on this machine needs PyTorch, TRL and PEFT: {INSTALL}")
    found = find_embedded(base.removesuffix(f"@{EMBEDDED}"))
    if found is None or not found.safetensors:
        raise RedraftError(
            f"{quoted(base)} can't be tuned on this machine. Choose from {listed(base_models())}."
        )
    for example in (*training_set.read("train"), *training_set.read("validation")):
        if not all(map(_is_text, all_messages(example))):
            raise RedraftError(f"The set has tool calls or images, which {found.name} can't use.")
        if (tokens := count_tokens(example)) > CONTEXT_TOKENS:
            raise RedraftError(
                f"An example has about {tokens:,} tokens, and {found.name} can read only "
                f"{CONTEXT_TOKENS:,}. Leave the longest examples out."
            )
    return found


async def train(job: TuningJob, training_set: TrainingSet) -> None:
    """Leaves the tuned model among the embedded ones, or nothing at all."""
    training = job.training
    assert training
    folder = local_models_folder()
    # Under a name that no picker lists, so that the final one is taken only by a whole model.
    draft = folder / f".{job.job_id}.tuned"
    with tempfile.TemporaryDirectory(prefix="redraft-") as scratch, tempfile.TemporaryFile() as log:
        order = training.model_dump(include={"epochs", "seed", "learning_rate"}) | {
            "repository": base_models()[training.base_model].safetensors,
            "format": training_set.format,
            "train": str(training_set.path("train")),
            "validation": str(training_set.path("validation")),
            "longest": max(map(count_tokens, training_set.read("train"))),
            "scratch": scratch,
            "target": str(draft),
        }
        try:
            await _run_worker(job, order, log)
            target = _free_name(folder, f"{training.base_model}-{training.suffix}")
            draft.replace(target)
        finally:
            for leftover in folder.glob(f".*{job.job_id}*"):
                leftover.unlink()
    training.model = f"{target.stem}@{EMBEDDED}"


async def _run_worker(job: TuningJob, order: dict[str, Any], log: IO[bytes]) -> None:
    assert job.training
    environment = _ENVIRONMENT | dict(os.environ)
    pipe = subprocess.PIPE
    with subprocess.Popen(WORKER, stdin=pipe, stdout=pipe, stderr=log, env=environment) as worker:
        assert worker.stdin and worker.stdout
        failure = None
        try:
            with suppress(BrokenPipeError):  # It has ended already, which is reported below.
                os.write(worker.stdin.fileno(), f"{json.dumps(order)}\n".encode())
            while line := await asyncio.to_thread(worker.stdout.readline):
                match _read_report(line):
                    case {"status": status}:
                        job.progress.begin(status)
                    case {"device": device}:
                        job.training.device = device
                    case {"loss": loss}:
                        job.training.losses.append(Loss(**loss))
                    case {"step": step, "steps": steps}:
                        if not job.progress.total:
                            job.progress.begin("Training")
                            job.progress.expect(steps, "step")
                        job.progress.done = step
                    case {"error": error}:
                        failure = error
            status = await asyncio.to_thread(worker.wait)
        finally:
            worker.kill()
    if status:
        log.seek(0)
        last_line = "".join(log.read().decode(errors="replace").strip().splitlines()[-1:])
        killed = "its process was killed, most likely for lack of memory" if status < 0 else None
        reason = failure or killed or last_line or f"exit status {status}"
        raise RedraftError(f"Training failed: {reason.rstrip('.')}.")


def _read_report(line: bytes) -> Any:
    with suppress(ValueError):
        return json.loads(line)
    return None


def _free_name(folder: Path, name: str) -> Path:
    """A variant may rely on an earlier model, so none is ever replaced."""
    paths = (folder / f"{name}{f'-{n}' if n > 1 else ''}.gguf" for n in count_from(1))
    return next(path for path in paths if not path.exists())


def _is_text(message: dict[str, Any]) -> bool:
    content = message.get("content")
    parts = content if isinstance(content, list) else []
    calls = message.get("tool_calls") or message.get("function_call")
    plain = all(part["type"] == "text" for part in parts)
    return plain and not calls and message["role"] not in ("tool", "function")
