import sys
import time

import psutil
import pytest

from redraft.core.errors import RedraftError
from redraft.models.embedded.catalogue import embedded_models, local_models_folder
from redraft.tuning import control
from redraft.tuning.comparison import outcome
from redraft.tuning.fine_tuning import local
from redraft.tuning.fine_tuning import plan as fine_tuning
from redraft.tuning.fine_tuning.examples import preference_example
from redraft.tuning.fine_tuning.trainer import training_rows
from redraft.tuning.fine_tuning.training_sets import read_set
from support.tuning import NUMBER, brief, chat, doubling, doubling_set, ended, jsonl

WORKER = """
import json, os, sys
order = json.loads(sys.stdin.readline())
def report(**fields): print(json.dumps(fields), flush=True)
os.makedirs(os.path.dirname(order["target"]), exist_ok=True)
open(order["target"], "w").close()
print("A library's chatter")
report(loss={"step": 1, "train": 2.5})
report(device=str(os.getpid()))
"""


def plan(project, training_set=None, base_model=local.DEFAULT_BASE, **options):
    arguments = (
        training_set or doubling_set(project),
        brief(project, max_tokens=4),
        doubling(project, 6),
        NUMBER,
    )
    return fine_tuning.plan_fine_tune(*arguments, where="local", base_model=base_model, **options)


@pytest.fixture
def worker(monkeypatch):
    """Stands a short script in for the training process, and skips the comparison."""

    async def no_comparison(job):
        pass

    monkeypatch.setattr(local, "is_installed", lambda: True)
    monkeypatch.setattr(fine_tuning, "compare", no_comparison)
    return lambda ending="": monkeypatch.setattr(
        local, "WORKER", [sys.executable, "-c", WORKER + ending]
    )


def test_without_the_extra_it_says_how_to_install_it(project, monkeypatch):
    monkeypatch.setattr(local, "find_spec", lambda name: None)
    with pytest.raises(RedraftError, match=r'pip install .*"trl'):
        plan(project)


def test_each_tuned_model_can_be_picked_under_a_name_of_its_own(project, worker):
    worker()
    first, second = (ended(project, plan(project).start())[0] for _ in range(2))
    names = [f"{local.DEFAULT_BASE}-tuned", f"{local.DEFAULT_BASE}-tuned-2"]
    assert [first.result.model, second.result.model] == [f"{name}@embedded" for name in names]
    assert sorted(model.name for model in embedded_models() if model.local_file) == names
    assert [loss.train for loss in first.training.losses] == [2.5]


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        ("report(error='CUDA out of memory'); sys.exit(1)", "CUDA out of memory"),
        ("raise ImportError('No module named trl')", "ImportError: No module named trl"),
    ],
)
def test_a_failure_is_explained_and_leaves_no_model(project, worker, ending, reason):
    worker(ending)
    job, status = ended(project, plan(project).start())
    assert (status, job.detail) == ("failed", f"Training failed: {reason}.")
    assert list(local_models_folder().iterdir()) == []


def test_cancelling_ends_the_process_and_leaves_no_model(project, worker):
    worker("sys.stdin.read()")
    job = plan(project).start()
    while not job.training.device:
        assert job.status == "unfinished"
        time.sleep(0.02)
    control.cancel(job)
    assert ended(project, job)[1] == "cancelled"
    assert not psutil.pid_exists(int(job.training.device))
    assert list(local_models_folder().iterdir()) == []


def test_what_cannot_be_trained_here_is_refused(project, worker):
    calling = chat("Hi")
    calling["messages"][1]["tool_calls"] = [{"function": {"name": "f"}}]
    for options, message in [
        ({"base_model": "Qwen3-1.7B"}, "can't be tuned on this machine"),
        ({"suffix": "../up"}, "The suffix is"),
        ({"epochs": 0}, "Epochs must be"),
        ({"training_set": read_set(project, jsonl(calling), "f").save()}, "tool calls or images"),
        (
            {"training_set": read_set(project, jsonl(chat("x" * 40_000)), "f").save()},
            "can read only 8,192",
        ),
    ]:
        with pytest.raises(RedraftError, match=message):
            plan(project, **options)


def test_every_answer_of_a_conversation_is_learnt_unless_its_weight_is_zero():
    messages = [
        *chat("A", "1")["messages"],
        *chat("B", "2")["messages"],
        *chat("C", "3")["messages"],
    ]
    messages[3]["weight"] = 0
    rows = training_rows({"messages": messages})
    assert [(len(row["prompt"]), row["completion"][0]["content"]) for row in rows] == [
        (1, "1"),
        (5, "3"),
    ]


@pytest.mark.real_model
@pytest.mark.timeout(1200)
@pytest.mark.skipif(not local.is_installed(), reason="the tune extra is not installed")
@pytest.mark.parametrize("pairs", [False, True], ids=["answers", "pairs"])
def test_real_training_gives_a_model_that_the_embedded_engine_serves(project, pairs):
    from redraft.jobs.background import find_job

    asked = [chat(f"Say {n}", str(n)) for n in range(4)]
    examples = [preference_example(each["messages"][:1], "Yes", "No") for each in asked]
    training_set = read_set(
        project, jsonl(*(examples if pairs else asked)), "tiny", validation_share=0
    ).save()
    job = plan(project, training_set, epochs=3).start()
    find_job(project, job.key).wait()
    assert job.status == "finished", job.detail
    assert job.training.losses[-1].train < job.training.losses[0].train
    assert outcome(job).contrast.comparison.n == 6
