"""Fine-tune SmolLM2-135M-Instruct for real: from history, through training, to a verdict.

The task is to name which of four teams should get a customer's message. The messages are put
together from model-written sentences. Test messages use sentences and products that no history
message has, so the model can't pass by remembering.

History is made by an ordinary eval of a keyword router, a Python function that stands for an
existing agent. Its answers that pass the check become the training set. Then the base and the
tuned model both answer the test messages.

Needs the `tune` extra. It downloads the model, and uses a data folder of its own.
"""

import argparse
import os
import random
import tempfile
import time
from itertools import product

from redraft.comparisons.study import compare_eval
from redraft.core.project import Project
from redraft.core.records import Case, Variant
from redraft.evals.evaluate import evaluate
from redraft.jobs.background import find_job
from redraft.library.suites import save_suite
from redraft.tuning.comparison import outcome
from redraft.tuning.fine_tuning.plan import plan_fine_tune
from redraft.tuning.fine_tuning.training_sets import build_set
from redraft.tuning.jobs import Scoring
from redraft.tuning.queries.examples import ExampleFilter

MODEL = "SmolLM2-135M-Instruct"
# The last three sentences of each team are for the test.
SENTENCES = {
    "billing": [
        "I was charged twice for the {}.",
        "The invoice for my {} shows the wrong amount.",
        "Why is there an extra fee on the bill for the {}?",
        "My card payment for the {} was declined.",
        "Please send me a receipt for the {} I paid for.",
        "You took too much money for the {}.",
        "My bank statement lists two payments for one {}.",
        "The price I was billed for the {} is not the one advertised.",
        "Can I get a tax invoice for the {}?",
    ],
    "shipping": [
        "My {} still has not arrived.",
        "The tracking number for my {} does not work.",
        "When will the {} be delivered?",
        "The courier left the {} at the wrong address.",
        "The parcel with my {} is a week late.",
        "Has my {} been shipped yet?",
        "The delivery of my {} has been stuck at the depot for days.",
        "Where is the package with my {}?",
        "Can you send the {} by express delivery?",
    ],
    "repair": [
        "My {} is broken.",
        "The {} stopped working after two days.",
        "Can you fix my {}? It makes a loud noise.",
        "The {} will not turn on.",
        "There is a crack in my {} and it needs mending.",
        "My {} is faulty and keeps overheating.",
        "The switch on my {} broke off.",
        "Smoke came out of the {} and now it is dead.",
        "My {} no longer works and needs to be fixed.",
    ],
    "account": [
        "I forgot my password, so I can't review the {}.",
        "I can't log in to look at the {}.",
        "How do I change the email on my profile before I buy a {}?",
        "My account is locked and I wanted a {}.",
        "Please delete my account. I only made it for the {}.",
        "The site rejects my username when I save a {} to my list.",
        "I need to reset my password to order a {}.",
        "Signing in fails each time I open the page for the {}.",
        "Someone else got into my account and added a {}.",
    ],
}
PRODUCTS = ["kettle", "lamp", "printer", "blender", "fan", "radio", "toaster", "heater", "drill"]
OPENINGS = ["", "Hello. ", "Hi there. ", "Please help. ", "", "Good morning. ", "Quick question. "]

KEYWORDS = {
    "billing": ("charged", "invoice", "bill", "pay", "paid"),
    "shipping": ("arrive", "tracking", "deliver", "courier", "parcel", "shipped"),
    "repair": ("broken", "working", "fix", "crack", "faulty"),
    "account": ("password", "log in", "profile", "account"),
}
TASK = "Classify the message as billing, shipping, repair or account. Answer with one word."


def keyword_router(question: str) -> str:
    found = (team for team, words in KEYWORDS.items() if any(w in question for w in words))
    return next(found, "unsure")


def make_cases(size: int, *, test: bool) -> list[Case]:
    """As many cases for each team, spread evenly over its sentences."""
    chance = random.Random(0)
    products, openings = (PRODUCTS[6:], OPENINGS[4:]) if test else (PRODUCTS[:6], OPENINGS[:4])
    cases = []
    for team, sentences in SENTENCES.items():
        own = sentences[6:] if test else sentences[:6]
        fillings = [chance.sample(list(product(openings, products)), 9) for _ in own]
        texts = [
            opening + sentence.format(thing)
            for turn in zip(*fillings, strict=True)
            for sentence, (opening, thing) in zip(own, turn, strict=True)
        ]
        cases += [Case(input=text, expected=team) for text in texts[: size // len(SENTENCES)]]
    return cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--history", type=int, default=160, help="messages answered first (216 at most)"
    )
    parser.add_argument("--test", type=int, default=36, help="held-out messages (108 at most)")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--home", help="a data folder to keep, to look at it in the app")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["REDRAFT_HOME"] = options.home or folder
        run(Project.default(), options.history, options.test, options.epochs)


def run(project: Project, history_size: int, test_size: int, epochs: int) -> None:
    variant = Variant(name="route", strategy="direct", system=TASK, temperature=0, max_tokens=12)
    test = save_suite(project, "routing-test", make_cases(test_size, test=True))
    began = time.monotonic()

    asked = make_cases(history_size, test=False)
    [answered] = evaluate(asked, keyword_router, checks="equals").variants
    print(f"History: {answered.passed} of {answered.runs} answers passed.")
    training_set = build_set(project, ExampleFilter(), test_suite=test, prompt_from=variant).save()
    print(training_set.sentence, training_set.left_out_sentence, flush=True)

    scoring = Scoring(checks=["equals", "contains"], scorer="equals")
    job = plan_fine_tune(
        training_set, variant, test, scoring, where="local", base_model=MODEL, epochs=epochs
    ).start()
    running = find_job(project, job.key)
    assert running and job.training
    while not running.wait(20):
        print(job.progress.sentence, flush=True)
    if (found := outcome(job)) is None:
        raise SystemExit(job.detail)

    losses = [loss.validation for loss in job.training.losses if loss.validation is not None]
    print(f"Validation loss on the {job.training.device}:", *(f"{loss:.3f}" for loss in losses))
    print(found.contrast.sentence, found.contrast.basis, *found.contrast.warnings, sep="\n")
    print(f"p = {found.contrast.comparison.p_value:.2g}. {found.advice}")
    lenient = compare_eval(project, job.eval_id or "", scorer="contains").contrasts[0]
    print(f"If the team may be anywhere in the answer: {lenient.basis}")
    print(f"In all: {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    main()
