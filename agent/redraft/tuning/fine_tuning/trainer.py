"""The child process that trains a LoRA adapter, merges it, and writes the model as GGUF.

It reads one line of JSON, reports in lines of JSON, and ends when its input closes, which is when
its parent ends, however that happens.
"""

import json
import math
import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from redraft.models.embedded.catalogue import CONTEXT_TOKENS, thread_count
from redraft.tuning.fine_tuning.examples import Example, format_of, text_of

Report = Callable[..., None]

_TOKENISER = ("tokenizer.json", "tokenizer_config.json")
_RANK = 16
_BATCH = 4
_LONG_TOKENS = 512
_POINTS_ON_CHART = 200
_LEARNING_RATES = {"chat": 5e-4, "preference": 5e-5}


def main() -> None:
    # Ctrl-C is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    order = json.loads(sys.stdin.readline())
    reports = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # The libraries print too.

    def report(**fields: Any) -> None:
        print(json.dumps(fields), file=reports, flush=True)

    threading.Thread(target=_end_with_parent, args=[order["scratch"]], daemon=True).start()
    try:
        _make_model(order, report)
    except Exception as error:
        report(error=(str(error).strip() or type(error).__name__).splitlines()[0])
        os._exit(1)
    os._exit(0)


def training_rows(example: Example) -> list[dict[str, Any]]:
    """TRL's prompt and completion, once for each assistant turn, so only answers are learnt."""

    def plain(messages: list[dict[str, Any]]) -> list[dict[str, str]]:
        roles = {"developer": "system"}
        return [{"role": roles.get(m["role"], m["role"]), "content": text_of(m)} for m in messages]

    if format_of(example) == "preference":
        prompt = plain(example["input"]["messages"])
        better, worse = plain(example["preferred_output"]), plain(example["non_preferred_output"])
        return [{"prompt": prompt, "chosen": better, "rejected": worse}]
    messages = example["messages"]
    return [
        {"prompt": plain(messages[:at]), "completion": plain([message])}
        for at, message in enumerate(messages)
        if at and message["role"] == "assistant" and message.get("weight") != 0
    ]


def _end_with_parent(scratch: str) -> None:
    os.read(0, 1)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)


def _make_model(order: dict[str, Any], report: Report) -> None:
    from huggingface_hub import snapshot_download

    from redraft.models.embedded.convert import convert_to_gguf

    report(status=f"Fetching {order['repository']}")
    files = ["config.json", "generation_config.json", "model.safetensors", *_TOKENISER]
    base = Path(snapshot_download(order["repository"], allow_patterns=files))
    report(status="Loading the model")
    trainer = _trainer(order, base, report)
    if trainer.eval_dataset:
        trainer.evaluate()
    trainer.train()

    report(status="Preparing the tuned model for the embedded engine")
    merged = Path(order["scratch"], "merged")
    trainer.model.merge_and_unload().save_pretrained(merged)
    for name in _TOKENISER:
        shutil.copyfile(base / name, merged / name)
    convert_to_gguf(merged, Path(order["target"]))


def _trainer(order: dict[str, Any], base: Path, report: Report) -> Any:
    import torch
    import trl
    from datasets import Dataset
    from peft import LoraConfig
    from transformers import AutoModelForCausalLM, AutoTokenizer, set_seed

    device = torch.accelerator.current_accelerator(check_available=True)
    half = torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    if device is None:
        torch.set_num_threads(thread_count())
    report(
        device=torch.cuda.get_device_name() if torch.cuda.is_available() else str(device or "CPU")
    )
    set_seed(order["seed"])

    train, validation = (
        [
            row
            for line in Path(order[part]).read_bytes().splitlines()
            for row in training_rows(json.loads(line))
        ]
        for part in ("train", "validation")
    )
    if not train:
        raise ValueError("no example has a prompt and an answer to learn from")
    # Long examples go through one at a time, or their logits would fill the memory.
    at_once = 1 if order["longest"] > _LONG_TOKENS else _BATCH
    steps = math.ceil(len(train) / _BATCH) * order["epochs"]
    pairs = order["format"] == "preference"
    config = (trl.DPOConfig if pairs else trl.SFTConfig)(
        output_dir=order["scratch"],
        num_train_epochs=order["epochs"],
        learning_rate=order["learning_rate"] or _LEARNING_RATES[order["format"]],
        warmup_steps=0.05,
        per_device_train_batch_size=at_once,
        per_device_eval_batch_size=at_once,
        gradient_accumulation_steps=_BATCH // at_once,
        gradient_checkpointing=at_once == 1,
        max_length=CONTEXT_TOKENS,
        eval_strategy="epoch" if validation else "no",
        logging_steps=math.ceil(steps / _POINTS_ON_CHART),
        logging_nan_inf_filter=False,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
        use_cpu=device is None,
        bf16=half,
        seed=order["seed"],
    )
    return (trl.DPOTrainer if pairs else trl.SFTTrainer)(
        model=AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32),
        args=config,
        train_dataset=Dataset.from_list(train),
        eval_dataset=Dataset.from_list(validation) if validation else None,
        processing_class=AutoTokenizer.from_pretrained(base),
        peft_config=LoraConfig(
            r=_RANK, lora_alpha=2 * _RANK, target_modules="all-linear", task_type="CAUSAL_LM"
        ),
        callbacks=[_reporter(report)],
    )


def _reporter(report: Report) -> Any:
    from transformers import TrainerCallback

    class Reporter(TrainerCallback):
        def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            report(step=state.global_step, steps=state.max_steps)

        def on_log(self, args: Any, state: Any, control: Any, logs: Any, **_: Any) -> None:
            names = {"loss": "train", "eval_loss": "validation"}
            losses = {name: float(logs[key]) for key, name in names.items() if key in logs}
            if not all(map(math.isfinite, losses.values())):
                raise ValueError("the loss is no longer a number. Try a lower learning rate")
            if losses:
                report(loss={"step": state.global_step} | losses)

    return Reporter()


if __name__ == "__main__":
    main()
