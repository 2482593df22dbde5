"""Getting a model's file from the Hugging Face hub."""

import functools
import io
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from redraft.models.embedded.catalogue import EmbeddedModel
from redraft.models.errors import ModelError

OnStatus = Callable[[str, float | None], None]
_DESCRIPTIONS = ("config.json", "tokenizer.json", "tokenizer_config.json")


def is_served(model: EmbeddedModel) -> bool:
    sources = [model.gguf, (model.safetensors, model.weights[0]) if model.safetensors else None]
    return any(_has_file(*source) for source in sources if source)


def fetch(model: EmbeddedModel, on_status: OnStatus) -> Path:
    """The model's GGUF file, downloaded if need be. It appears whole or not at all."""
    from filelock import FileLock, Timeout

    if model.path.is_file():
        return model.path
    from huggingface_hub import close_session

    try:
        model.path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(f"{model.path}.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            on_status(f"Waiting for another Redraft to download {model.name}", None)
            lock.acquire()
        try:
            if not model.path.is_file():
                workshop = Path(f"{model.path}.download")
                _make_gguf(model, workshop, on_status).replace(model.path)
                shutil.rmtree(workshop, ignore_errors=True)
        finally:
            lock.release()
            # The process goes on to serve the model, and should hold no outside connection.
            close_session()
    except ModelError:
        raise
    except Exception as error:
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise ModelError(
            f"{model.name} could not be downloaded to {model.path.parent} ({reason}). Check the "
            "internet connection and the disk space, or add an endpoint in Settings.",
            "embedded",
        ) from error
    return model.path


def _make_gguf(model: EmbeddedModel, folder: Path, on_status: OnStatus) -> Path:
    from huggingface_hub import hf_hub_download

    def download(repository: str, name: str, report: OnStatus) -> Path:
        bar = _progress_bar(model.name, report)
        return Path(hf_hub_download(repository, name, local_dir=folder, tqdm_class=bar))

    on_status(f"Downloading {model.name}. This happens once.", 0.0)
    if model.gguf and (not model.safetensors or _has_file(*model.gguf)):
        return download(*model.gguf, on_status)

    from redraft.models.embedded.convert import convert_to_gguf

    assert model.safetensors
    for name in _DESCRIPTIONS:
        download(model.safetensors, name, lambda *_: None)
    for name in model.weights:
        download(model.safetensors, name, on_status)
    label = f"Preparing {model.name} for this machine"
    return convert_to_gguf(
        folder, folder / "model.gguf", lambda done: on_status(label, done), bits=model.bits
    )


@functools.cache
def _has_file(repository: str, name: str) -> bool:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    try:
        get_hf_file_metadata(hf_hub_url(repository, name), timeout=15)
    except Exception:  # Refused, missing or offline: whichever it is, the file can't be had.
        return False
    return True


def _progress_bar(name: str, on_status: OnStatus) -> Any:
    from tqdm import tqdm

    class Progress(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            quiet = {"disable": False, "file": io.StringIO(), "mininterval": 0.25}
            super().__init__(*args, **(options | quiet))

        def display(self, *_: Any, **__: Any) -> None:
            if self.total:
                sizes = f"{self.n / 1e6:,.0f} of {self.total / 1e6:,.0f} MB"
                on_status(f"Downloading {name}: {sizes}", min(self.n / self.total, 1.0))

    return Progress
