"""Turning a model of the Llama architecture, or SmolLM3, from safetensors into GGUF."""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from redraft.models.errors import ModelError

_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
_Q8, _Q4 = gguf.GGMLQuantizationType.Q8_0, gguf.GGMLQuantizationType.Q4_0
_ROWS_AT_ONCE = 4096
_SMOLLM_VOCABULARY = 49152


def convert_to_gguf(
    folder: Path, target: Path, on_progress: Callable[[float], None] | None = None, *, bits: int = 8
) -> Path:
    """Write the model in `folder` to `target`, at 8 or 4 `bits`. Merge any adapter first."""
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _write(folder, draft, on_progress or (lambda _: None), bits)
        draft.replace(target)
    except (OSError, ValueError, KeyError, TypeError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        message = f"The model in {folder} can't be converted to GGUF: {reason}."
        raise ModelError(message, "embedded") from error
    finally:
        draft.unlink(missing_ok=True)
    return target


def _write(folder: Path, path: Path, on_progress: Callable[[float], None], bits: int) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    plain_rope = rope.get("rope_type", rope.get("type", "default")) == "default"
    architecture = config.get("model_type")
    if architecture not in ("llama", "smollm3") or not plain_rope:
        raise ValueError("only the plain Llama architecture and SmolLM3's are supported")
    heads = config["num_attention_heads"]
    key_heads = config.get("num_key_value_heads") or heads
    head_size = config.get("head_dim") or config["hidden_size"] // heads

    writer = gguf.GGUFWriter(path, architecture)
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_Q{bits}_0"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(key_heads)
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(rope.get("rope_theta") or config.get("rope_theta", 10000.0))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    _add_vocabulary(writer, folder, config["vocab_size"], architecture)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = list(_tensors(folder))
    if not tensors:
        raise ValueError("it has no .safetensors file")
    for done, (name, stored) in enumerate(tensors, 1):
        gguf_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
        if gguf_name is None:
            raise ValueError(f"the tensor {name} is not part of a Llama model")
        if ".q_proj." in name or ".k_proj." in name:
            stored = _interleaved(stored, heads if ".q_proj." in name else key_heads)
        if stored.ndim == 2 and stored.shape[1] % 32 == 0:
            # The embeddings choose each next token too, and suffer most from fewer bits.
            kind = _Q4 if bits == 4 and ".layers." in name else _Q8
            blocks = (
                stored[at : at + _ROWS_AT_ONCE] for at in range(0, len(stored), _ROWS_AT_ONCE)
            )
            packed = np.concatenate([gguf.quants.quantize(_as_float32(b), kind) for b in blocks])
            writer.add_tensor(gguf_name, packed, raw_dtype=kind)
        else:
            writer.add_tensor(gguf_name, _as_float32(stored))
        on_progress(done / len(tensors))
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _add_vocabulary(writer: gguf.GGUFWriter, folder: Path, size: int, architecture: str) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    splitter = json.dumps(tokenizer.get("pre_tokenizer"))
    if "ByteLevel" not in splitter or ("Split" in splitter and architecture != "smollm3"):
        raise ValueError("its tokeniser is not the byte-level kind that SmolLM2 has")
    entries: dict[int, tuple[str, int]] = {
        number: (text, gguf.TokenType.NORMAL)
        for text, number in tokenizer["model"]["vocab"].items()
    }
    for added in tokenizer.get("added_tokens", []):
        kind = gguf.TokenType.CONTROL if added.get("special") else gguf.TokenType.USER_DEFINED
        entries[added["id"]] = added["content"], kind
    tokens = [entries.get(n, (f"[PAD{n}]", gguf.TokenType.UNUSED)) for n in range(size)]
    writer.add_tokenizer_model("gpt2")
    is_smollm = "Digits" in splitter or size == _SMOLLM_VOCABULARY
    writer.add_tokenizer_pre(
        "llama-bpe" if architecture == "smollm3" else "smollm" if is_smollm else "gpt-2"
    )
    if architecture == "smollm3":
        writer.add_add_bos_token(False)
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def _tensors(folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Mapped from disk by hand, since the safetensors package needs torch to read bfloat16."""
    for path in sorted(folder.glob("*.safetensors")):
        data = np.memmap(path, np.uint8, "r")
        start = 8 + int.from_bytes(data[:8].tobytes(), "little")
        if start > len(data):
            raise ValueError(f"{path.name} is damaged")
        header: dict[str, Any] = json.loads(data[8:start].tobytes())
        for name, entry in header.items():
            if name != "__metadata__" and not name.endswith("inv_freq"):
                first, last = entry["data_offsets"]
                stored = data[start + first : start + last].view(_STORED_AS[entry["dtype"]])
                yield name, stored.reshape(entry["shape"])


def _as_float32(stored: np.ndarray) -> np.ndarray:
    if stored.dtype == np.uint16:  # bfloat16 is the upper half of a float32.
        return (np.asarray(stored, np.uint32) << 16).view(np.float32)
    return np.array(stored, np.float32)


def _interleaved(weights: np.ndarray, heads: int) -> np.ndarray:
    """Transformers rotates the two halves of a head; llama.cpp rotates neighbouring rows."""
    halves = weights.reshape(heads, 2, weights.shape[0] // heads // 2, *weights.shape[1:])
    return np.ascontiguousarray(halves.swapaxes(1, 2)).reshape(weights.shape)
