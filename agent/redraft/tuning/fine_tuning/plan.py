"""A fine-tune from start to verdict, on this machine or at a provider."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Case, Variant, new_id, now
from redraft.core.wording import count
from redraft.evals.estimate import estimate
from redraft.library.queries.suites import SuiteInfo, iter_cases
from redraft.library.queries.variants import propose_variant
from redraft.library.suites import resolve_suite
from redraft.library.variants import override
from redraft.models import choose
from redraft.models.endpoints import EMBEDDED, is_azure, is_openai, list_endpoints
from redraft.stats.paired import FEWEST_CASES
from redraft.strategies.template import TemplateError, opening_messages
from redraft.tables.errors import listed
from redraft.tuning import jobs
from redraft.tuning.comparison import compare, set_up_scoring
from redraft.tuning.fine_tuning import hosted, local
from redraft.tuning.fine_tuning.training_sets import TrainingSet, load_set, prompt_texts
from redraft.tuning.fine_tuning.validation import FEWEST, readiness
from redraft.tuning.jobs import HeldOut, Scoring, Training, TuningJob
from redraft.tuning.questions import Questions, case_texts, identities, marked, wording

DEFAULT_EPOCHS, MOST_EPOCHS = 3, 50


@dataclass(frozen=True)
class FineTune:
    """A fine-tune that has been checked, and has spent and stored nothing yet."""

    project: Project
    job: TuningJob
    cases: list[Case]
    sentence: str

    def start(self) -> TuningJob:
        job = self.job.model_copy(update={"job_id": new_id(), "created_at": now()}, deep=True)
        job.held_out.suite_id = resolve_suite(
            self.job.project, self.cases, need_question=False
        ).suite_id
        with store.transaction(self.job.project):
            _check_twins(job)
            jobs.start(job, lambda: carry_on(job))
        return job


def plan_fine_tune(
    training_set: TrainingSet,
    variant: Variant,
    suite: SuiteInfo,
    scoring: Scoring,
    *,
    where: Literal["local", "hosted"],
    base_model: str,
    epochs: int = DEFAULT_EPOCHS,
    suffix: str = "tuned",
    learning_rate: float | None = None,
    seed: int = 0,
) -> FineTune:
    """Base and tuned model will both answer `suite` with the variant's prompt and no critic."""
    _check_options(epochs, suffix, learning_rate, seed)
    warnings = [readiness(training_set.train)] if training_set.train < FEWEST else []
    endpoint, max_tokens = None, variant.max_tokens
    if where == "local":
        base = local.check_trainable(base_model, training_set)
        name, reference = base.name, f"{base.name}@{EMBEDDED}"
        max_tokens = max_tokens or base.answer_tokens
    else:
        choice = choose("author", base_model)
        name, reference, endpoint = choice.name, choice.ref, choice.endpoint
        if endpoint is None:
            raise RedraftError(f"{name} is not hosted. Train it on this machine instead.")
        if base_model.strip() != reference and len(list_endpoints()) > 1:
            raise RedraftError(
                f"Say which endpoint may have the training set, as in {reference}. There is: "
                f"{listed(each.name for each in list_endpoints())}."
            )
        if is_openai(endpoint):
            warnings.append("OpenAI has closed self-serve fine-tuning, so it will likely refuse.")
        if is_azure(endpoint):
            warnings.append(
                "Azure answers only through deployments. Once training ends, deploy both models "
                "under their own names, and then carry on with the comparison."
            )
    baseline = _answering_directly(variant, reference, max_tokens)
    cases = _unseen_cases(suite, training_set, baseline)
    if seen := suite.size - len(cases):
        warnings.append(
            f"The training set holds {seen:,} of the {count(suite.size, 'case')} in {suite.name}. "
            "They are left out of the comparison."
        )
    if len(cases) < FEWEST_CASES:
        raise RedraftError(
            f"{suite.name} has {count(len(cases), 'case')} that the training set lacks, and a "
            f"verdict needs at least {FEWEST_CASES}. Use more test cases, or build the set again "
            "with this suite kept out."
        )
    setup = set_up_scoring(training_set.project, suite, [baseline], scoring)
    testing = estimate(replace(setup, suite=replace(suite, size=len(cases)), repeats=2))
    training = Training(
        set_id=training_set.set_id,
        set_name=training_set.name,
        examples=training_set.train,
        base_model=name,
        epochs=epochs,
        suffix=suffix,
        seed=seed,
        learning_rate=learning_rate,
        endpoint=endpoint,
    )
    job = TuningJob(
        project=training_set.project,
        kind=where,
        variant=variant,
        baseline=baseline,
        held_out=HeldOut(suite=suite.name, suite_id="", size=len(cases), scoring=scoring),
        warnings=warnings + setup.warnings,
        training=training,
    )
    job.warnings += _check_twins(job)
    billed = f" The set is sent to {endpoint.url}, which sets the price." if endpoint else ""
    sentence = (
        f"Training reads about {training_set.tokens * epochs:,} tokens.{billed} The comparison on "
        f"{count(len(cases), 'held-out case')} then takes {testing.sentence}"
    )
    return FineTune(training_set.project, job, cases, sentence)


async def carry_on(job: TuningJob) -> None:
    """Do whatever is left: training, saving the variant, comparing."""
    training = job.training
    assert training
    if training.model is None and job.kind == "local":
        await local.train(job, load_set(job.project, training.set_id))
    elif training.model is None:
        if not training.remote_file:
            await hosted.submit(job)
        await hosted.follow(job)
    if job.result is None:
        changes = {"name": f"{job.variant.name[:130]}-{training.suffix}", "model": training.model}
        tuned = job.baseline.model_copy(update=changes | {"description": f"{job.title}."})
        job.result = propose_variant(job.project, tuned)
        job.save()
    if training.endpoint:
        _require_same_address(training)
    await compare(job)


def _check_twins(job: TuningJob) -> list[str]:
    """Refuse to pay twice for one training, and warn where that can't be ruled out."""
    order = {"set_id", "base_model", "epochs", "suffix", "seed", "endpoint"}
    orders = job.model_dump(include={"training": order})
    warnings = []
    for other in jobs.list_jobs(job.project, ["hosted"]):
        if not other.unsettled or other.model_dump(include={"training": order}) != orders:
            continue
        if jobs.current(other)[1] in ("running", "detached"):
            raise RedraftError(
                f"The job {other.job_id} is doing this very training. Follow it, or cancel it."
            )
        if other.at_provider:
            warnings.append(f"The job {other.job_id} is the same. {hosted.MAY_BE_BILLING}")
    return warnings


def _require_same_address(training: Training) -> None:
    """A job outlives its process, and an endpoint's name may since have been given to another."""
    assert training.endpoint
    found = choose("author", training.model).endpoint
    if not found or found.url != training.endpoint.url:
        raise RedraftError(
            f"The model was trained at {training.endpoint.url}, which the endpoint "
            f"'{training.endpoint.name}' no longer points to. Point it back, and carry on."
        )


def _answering_directly(variant: Variant, model: str, max_tokens: int | None) -> Variant:
    plain = override(variant, strategy="direct", model=model, max_tokens=max_tokens)
    changes = {"name": f"{variant.name[:130]} (base model)", "version": None, "agent_url": None}
    return plain.model_copy(update=changes)


def _unseen_cases(suite: SuiteInfo, training_set: TrainingSet, variant: Variant) -> list[Case]:
    cases = list(iter_cases(training_set.project, suite.suite_id))
    keys = identities(case_texts(case, variant) for case in cases)
    examples = (*training_set.read("train"), *training_set.read("validation"))
    taught = [prompt_texts(each) for each in examples]
    seen = Questions(keys).found_in({text for texts in taught for text in texts})
    seen |= marked(keys, set(training_set.asked))
    # A short question inside a template's words is found only by wording the case the same way.
    prompts = {tuple(map(wording, texts)) for texts in taught}
    seen |= {key for case, key in zip(cases, keys, strict=True) if _sent(variant, case) in prompts}
    return [case for case, key in zip(cases, keys, strict=True) if key not in seen]


def _sent(variant: Variant, case: Case) -> tuple[str, ...]:
    try:
        return tuple(map(wording, prompt_texts({"messages": opening_messages(variant, case)})))
    except TemplateError:  # Setting up the comparison reports it.
        return ()


def _check_options(epochs: int, suffix: str, learning_rate: float | None, seed: int) -> None:
    if not 1 <= epochs <= MOST_EPOCHS:
        raise RedraftError(f"Epochs must be from 1 to {MOST_EPOCHS}.")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", suffix):
        raise RedraftError("The suffix is up to 64 letters, digits, hyphens and underscores.")
    if learning_rate is not None and not 0 < learning_rate < 1:
        raise RedraftError("The learning rate must be between 0 and 1, such as 0.0005.")
    if not 0 <= seed < 2**31:
        raise RedraftError(f"The seed must be from 0 to {2**31 - 1:,}.")
