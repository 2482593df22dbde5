"""A small model that turns texts into vectors, on this machine and with no key."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from redraft.models.embedded.catalogue import model_cache, thread_count
from redraft.models.errors import ModelError

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_FILES = ("tokenizer.json", "onnx/model.onnx")
_LONGEST_TOKENS = 128
_LONGEST_CHARACTERS = 1000
_TOKENS_AT_ONCE = 1024

Vectors = NDArray[np.float32]


def embed(texts: Sequence[str], on_status: Callable[[str], object] = id) -> Vectors:
    """A vector of length 1 for the start of each text. The model is fetched on first use."""
    tokenizer, session = _load(*_fetch(on_status))
    tokens = [tokenizer.encode(text[:_LONGEST_CHARACTERS]).ids for text in texts]
    vectors = np.zeros((len(texts), 384), np.float32)
    # Texts of one length go together, so that no time goes on padding.
    by_length: dict[int, list[int]] = {}
    for at, each in enumerate(tokens):
        by_length.setdefault(len(each), []).append(at)
    for length, places in by_length.items():
        for start in range(0, len(places), step := _TOKENS_AT_ONCE // length):
            ids = np.array([tokens[at] for at in places[start : start + step]], np.int64)
            feed = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": ids * 0,
            }
            vectors[places[start : start + step]] = session.run(None, feed)[0].mean(axis=1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _fetch(on_status: Callable[[str], object]) -> list[Path]:
    folder = model_cache() / REPOSITORY.rpartition("/")[2]
    for name in (each for each in _FILES if not (folder / each).is_file()):
        from huggingface_hub import hf_hub_download

        on_status("Downloading a model of 90 MB that groups texts. This happens once.")
        try:
            hf_hub_download(REPOSITORY, name, local_dir=folder)
        except Exception as error:
            reason = (str(error).strip() or type(error).__name__).splitlines()[0]
            raise ModelError(
                f"{REPOSITORY} could not be downloaded ({reason}). Check the internet connection, "
                f"or put its {' and '.join(_FILES)} in {folder}.",
                "embedded",
            ) from error
    return [folder / name for name in _FILES]


@cache
def _load(words: Path, weights: Path) -> tuple[Any, Any]:
    import onnxruntime
    from tokenizers import Tokenizer

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    tokenizer = Tokenizer.from_file(str(words))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_LONGEST_TOKENS)
    session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
    return tokenizer, session
