"""Searching for a better system prompt, and testing it on cases that the search never saw."""

from dataclasses import dataclass, replace

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Case, Variant, fingerprint, new_id, now
from redraft.core.wording import count, format_cost, shorten
from redraft.evals.estimate import Estimate, estimate
from redraft.evals.setup import Setup, destinations
from redraft.jobs.pacing import Limits, open_gateway
from redraft.library.queries.suites import SuiteInfo, iter_cases
from redraft.library.queries.variants import propose_variant
from redraft.library.suites import resolve_suite
from redraft.models import ModelChoice, choose, estimate_cost
from redraft.models.budget import Budget, check_priced
from redraft.models.choice import Team, role_model
from redraft.stats.paired import FEWEST_CASES
from redraft.tuning import jobs
from redraft.tuning.comparison import compare, set_up_scoring
from redraft.tuning.jobs import HeldOut, Scoring, Search, TuningJob
from redraft.tuning.queries.examples import searched_cases
from redraft.tuning.questions import Questions, case_texts, identities, marked, marks, split
from redraft.tuning.search.prompt import recurring_issues
from redraft.tuning.search.trials import BudgetSpent, Trials

HELD_OUT_SHARE = 0.4
_FEWEST_TO_SEARCH = 4
_FEWEST_TO_DIVIDE = 16
_MOST_TO_CHOOSE_BY = 50
_FEW_HELD_OUT = 30
_DEFAULT_TRIES = 10
_NOTHING_LEFT = 1e-9
_SCORED_SHARE = 0.8
"""A prompt that leaves more cases unscored than this allows is not trusted."""


@dataclass(frozen=True)
class Split:
    """Faults on `learn` are shown to the rewriting model, and `choose` ranks its prompts.

    `short` counts the questions that the share asked for and earlier searches have used up.
    """

    learn: list[Case]
    choose: list[Case]
    held_out: list[Case]
    hidden: Questions
    short: int

    @property
    def searched(self) -> int:
        return len({case.id for case in (*self.learn, *self.choose)})


@dataclass(frozen=True)
class PromptSearch:
    """A search that has been checked, and has spent and stored nothing yet."""

    project: Project
    job: TuningJob
    setup: Setup
    cases: Split
    rewriter: ModelChoice
    name: str
    sentence: str

    def start(self) -> TuningJob:
        job = self.job.model_copy(update={"job_id": new_id(), "created_at": now()}, deep=True)
        held_out = resolve_suite(self.job.project, self.cases.held_out, need_question=False)
        job.held_out.suite_id = held_out.suite_id
        jobs.start(job, lambda: self._run(job, replace(held_out, name=job.held_out.suite)))
        return job

    async def _run(self, job: TuningJob, held_out: SuiteInfo) -> None:
        issues = recurring_issues(
            self.job.project, job.variant.name, self.cases.hidden, self.rewriter.address
        )
        assert job.search
        cap = job.search.max_spend
        budget = Budget(cap) if cap else None
        job.progress.begin("Searching")
        async with open_gateway(job.project, self.setup.limits, job.progress, budget) as gateway:
            trials = Trials(job.project, job, self.setup, self.rewriter, issues, gateway)
            system = await _search(job, trials, self.cases)
        if system is None:
            return
        if cap and budget:
            job.held_out.max_spend = max(cap - budget.spent, _NOTHING_LEFT)
        about = f"A prompt suggested for {job.variant.name}, from a search on {job.held_out.suite}."
        changes = {"name": self.name, "system": system, "description": about}
        job.result = propose_variant(self.job.project, job.variant.model_copy(update=changes))
        job.save()
        # The plan is copied, so that both sides have the very same models and lessons.
        [plan] = self.setup.plans
        plans = [plan, replace(plan, variant=job.result)]
        await compare(job, replace(self.setup, suite=held_out, plans=plans))


def split_cases(
    project: Project, cases: list[Case], variant: Variant, share: float, seed: int
) -> Split:
    if not 0.1 <= share <= 0.9:
        raise RedraftError("The held-out share must be from 0.1 to 0.9.")
    keys = identities(case_texts(case, variant) for case in cases)
    key_of = {case.id: key for case, key in zip(cases, keys, strict=True)}
    used = _searched_before(project, keys)
    rest, held_out = split(cases, keys, share, seed, used)
    hidden = Questions(held_keys := {key_of[case.id] for case in held_out})
    rest = [case for case in rest if not hidden.found_in(case_texts(case, variant))]
    short = round(len(set(keys)) * share) - len(held_keys)
    if short and len(held_keys) < FEWEST_CASES:
        raise RedraftError(
            f"Earlier searches have used all but {len(held_keys):,} of these questions, and a "
            f"verdict needs {FEWEST_CASES} that none has seen. Add new cases to the suite."
        )
    if len(held_keys) < FEWEST_CASES or len(rest) < _FEWEST_TO_SEARCH:
        raise RedraftError(
            f"There are too few different questions: {len(held_keys):,} to hold out and "
            f"{len(rest):,} to search with. A verdict needs {FEWEST_CASES} and a search "
            f"{_FEWEST_TO_SEARCH}. Use a suite of at least 15 cases, and 100 if you can."
        )
    rest.sort(key=lambda case: fingerprint([seed, "search", key_of[case.id]]))
    if len(rest) < _FEWEST_TO_DIVIDE:
        return Split(rest, rest, held_out, hidden, short)
    cut = min(len(rest) // 2, _MOST_TO_CHOOSE_BY)
    return Split(rest[cut:], rest[:cut], held_out, hidden, short)


def _searched_before(project: Project, keys: list[str]) -> set[str]:
    """Whatever the suite or variant: a prompt can be copied, edited and renamed since its search.

    A job's marks outlive its runs. The runs also show a question that was inside a longer one.
    """
    searches = (job.search for job in jobs.list_jobs(project, ["prompt"]))
    known = {mark for search in searches if search and search.tried for mark in search.seen}
    tried = (
        case_texts(Case(**row["asked"]), Variant(**row["put_to"]))
        for row in searched_cases(project)
    )
    return marked(keys, known) | Questions(keys).found_in({t for texts in tried for t in texts})


def plan_search(
    project: Project,
    variant: Variant,
    suite: SuiteInfo,
    scoring: Scoring,
    *,
    max_calls: int | None = None,
    max_spend: float | None = None,
    model: str | None = None,
    held_out: float = HELD_OUT_SHARE,
    seed: int = 0,
    concurrency: int | None = None,
) -> PromptSearch:
    """`max_calls` is for the search. `max_spend` covers the last comparison too."""
    setup = set_up_scoring(
        project, suite, [variant], scoring, Limits(concurrency, max_spend=max_spend)
    )
    setup = replace(setup, limits=Limits(concurrency))
    cases = split_cases(project, list(iter_cases(project, suite.suite_id)), variant, held_out, seed)
    own = None if role_model("critic") or variant.agent_url else variant.model
    author = None if variant.agent_url else setup.plans[0].author
    team = Team([author.address] if author else [])
    rewriter = choose("critic", model or variant.critic_model or own, team=team)
    check_priced([rewriter] if max_spend else [])

    # One try runs a batch with the old prompt and with the new, and then ranks the new one.
    calls_a_case = _estimate(setup, suite.size).fewest_calls / suite.size
    first, one_try = len(cases.choose) * calls_a_case, (len(cases.choose) + 6) * calls_a_case + 1
    least = round(first + one_try)
    max_calls = int(round(first + _DEFAULT_TRIES * one_try, -1)) if max_calls is None else max_calls
    if max_calls < least:
        raise RedraftError(f"A search here needs at least {least:,} model calls to try one prompt.")

    texts = (text for case in (*cases.learn, *cases.choose) for text in case_texts(case, variant))
    search = Search(
        seed=seed,
        cases=cases.searched,
        model=rewriter.name,
        max_calls=max_calls,
        max_spend=max_spend,
        seen=sorted(marks(texts)),
    )
    size = len(cases.held_out)
    job = TuningJob(
        project=project,
        kind="prompt",
        variant=variant,
        baseline=variant,
        held_out=HeldOut(suite=suite.name, suite_id="", size=size, scoring=scoring),
        warnings=setup.warnings + _warnings(project, suite, cases, rewriter),
        search=search,
    )
    sentence = (
        f"The search uses {count(cases.searched, 'case')} and at most {max_calls:,} model calls"
        f"{_search_cost(setup, rewriter, search, one_try)}. If it finds a prompt, the comparison "
        f"on {count(size, 'held-out case')} adds {_estimate(setup, size, sides=2).size_and_cost}"
        f"{f' The cap of ${max_spend:g} covers both.' if max_spend else ''} "
        f"{destinations(setup.plans, setup.scorers, rewriter=rewriter)}"
    )
    name = f"{variant.name.removesuffix('-suggested')[:180]}-suggested"
    # A suggestion that is searched from again needs another name, to be told apart in the eval.
    name = f"{name}-again" if name == variant.name else name
    return PromptSearch(project, job, setup, cases, rewriter, name, sentence)


async def _search(job: TuningJob, trials: Trials, cases: Split) -> str | None:
    """The best prompt found, or None, with the reason in the job's `detail`."""
    from redraft.tuning.search.gepa import evolve, paired_gain

    search, system = job.search, job.variant.system
    assert search
    try:
        firsts = await trials.run(system, cases.choose)
    except BudgetSpent as spent:
        raise RedraftError(f"The budget ran out before any prompt was tried. {spent}") from None
    scored = [trial for trial in firsts if trial.value is not None]
    if len(scored) < len(firsts) / 2:
        problem = next(trial.problem for trial in firsts if trial.value is None)
        raise RedraftError(
            f"Only {len(scored):,} of the first {len(firsts):,} runs got a score, which is too few "
            f"to search with. {shorten(problem, 300)}"
        )
    choose_by = [trial.run.case for trial in scored]
    if all(trial.value == 1 for trial in scored):
        job.detail = (
            f"No better prompt was found. This one gets full marks on all {len(scored):,} cases "
            "that would rank the prompts, so add harder cases or stricter scorers."
        )
        return None
    trials.keep_back(2 * len(cases.held_out))
    try:
        await evolve(trials, system, cases.learn, choose_by, search.seed)
        search.stopped = "It stopped early, as it had nothing new to try."
    except BudgetSpent as spent:
        search.stopped = str(spent)

    gains = {}
    for prompt, made in trials.made.items():
        own = [made[case.id] for case in choose_by if case.id in made]
        with_score = sum(trial.value is not None for trial in own)
        if len(own) == len(choose_by) and with_score >= _SCORED_SHARE * len(own):
            gains[prompt] = paired_gain(scored, own)
    best = max(gains, key=lambda prompt: (gains[prompt], -len(prompt)))
    if gains[best] > 0:
        return best
    if not search.tried and trials.last_refusal:
        raise RedraftError(
            f"{search.model} wrote no prompt that could be used. {trials.last_refusal} "
            "Choose a stronger model to rewrite the prompt."
        )
    job.detail = f"No better prompt was found in {count(search.tried, 'try', 'tries')}."
    return None


def _estimate(setup: Setup, cases: int, sides: int = 1) -> Estimate:
    suite = setup.suite
    judged = round(suite.with_behaviour * cases / suite.size)
    part = replace(suite, size=cases, with_behaviour=judged)
    part.characters = round(suite.mean_characters * cases)
    return estimate(replace(setup, suite=part, plans=setup.plans * sides))


def _search_cost(setup: Setup, rewriter: ModelChoice, search: Search, one_try: float) -> str:
    if search.max_spend is not None:
        return ""
    runs, rewrite = _estimate(setup, setup.suite.size), estimate_cost(rewriter, 2500, 500)
    if runs.most_cost is None or rewrite is None:
        return ", at an unknown cost"
    cost = search.max_calls * (runs.most_cost / max(runs.most_calls, 1) + rewrite / one_try)
    return f", costing up to roughly {format_cost(cost)}" if cost else ", at no cost"


def _warnings(project: Project, suite: SuiteInfo, cases: Split, rewriter: ModelChoice) -> list[str]:
    warnings, held_out = [], len(cases.held_out)
    if cases.short:
        warnings.append(
            f"Only {count(held_out, 'case')} can be held out, as earlier searches used the rest."
        )
    if held_out < _FEW_HELD_OUT:
        warnings.append(f"With {held_out} held-out cases, only a large gain will show as clear.")
    if rewriter.small:
        warnings.append("The embedded model is too small to write prompts well. Choose another.")
    earlier = [
        j
        for j in jobs.list_jobs(project, ["prompt"])
        if j.held_out.suite == suite.name and j.result
    ]
    if earlier:
        warnings.append(
            f"{suite.name} has tested {count(len(earlier), 'suggested prompt')} already. Each "
            "further try is another chance of a lucky win, so confirm one on new cases."
        )
    return warnings
