"""What an eval found, and whether that passes a gate."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from redraft import store
from redraft.core.address import screen_url
from redraft.core.project import Project
from redraft.core.wording import count, format_cost, format_percent, shorten
from redraft.evals.early_stops import early_stop_warnings
from redraft.evals.queries import results as eval_results
from redraft.evals.queries.definition import Eval, load_eval, load_pins
from redraft.evals.sheet import run_sheet
from redraft.jobs.background import is_running
from redraft.jobs.progress import format_spend
from redraft.render.notebook import Display, TextTable
from redraft.runs.queries.endings import tool_use
from redraft.stats.intervals import Interval, t_interval, wilson_interval

if TYPE_CHECKING:
    import pandas as pd

NO_MODEL_FOR_A_GATE = (
    "There is no API key or endpoint, and a gate won't fall back to the small embedded model. Set "
    "OPENAI_API_KEY or OPENAI_BASE_URL, or choose the embedded model by name."
)


@dataclass(frozen=True)
class ScorerResult:
    """One scorer on one variant's delivered answers. `pass_rate` is passed ÷ scored."""

    version: str
    kind: str
    mean: float | None = None
    pass_rate: float | None = None
    scored: int = 0
    unscored: int = 0
    cases: int = 0
    case_sd: float | None = None

    @property
    def interval(self) -> Interval | None:
        return _rate_interval(self.pass_rate, self.cases)

    @property
    def mean_interval(self) -> Interval | None:
        if self.kind == "check":
            return self.interval
        found = None if self.mean is None else t_interval(self.mean, self.case_sd, self.cases)
        if found and self.kind == "judge":
            return Interval(max(found.low, 1), min(found.high, 5))
        return found


@dataclass(frozen=True)
class VariantResult:
    """`pass_rate` is passing runs ÷ all runs, and None where nothing can decide a pass."""

    name: str
    runs: int = 0
    cases: int = 0
    passed: int = 0
    failed: int = 0
    unscored: int = 0
    errors: int = 0
    not_run: int = 0
    cut_short: int = 0
    violations: int = 0
    failed_tool_calls: int = 0
    pass_rate: float | None = None
    cost: float | None = None
    median_seconds: float | None = None
    scores: dict[str, ScorerResult] = field(default_factory=dict)

    @property
    def interval(self) -> Interval | None:
        return _rate_interval(self.pass_rate, self.cases)


@dataclass(frozen=True, repr=False)
class EvalResults:
    """`spend` is None when some call had no known price; `known_spend` is the rest."""

    project: Project
    eval: Eval
    status: str
    variants: list[VariantResult]
    calls: int
    cached_calls: int
    spend: float | None
    known_spend: float
    fell_back: bool = False

    @property
    def eval_id(self) -> str:
        return self.eval.eval_id

    @property
    def errors(self) -> int:
        return sum(variant.errors for variant in self.variants)

    @property
    def not_run(self) -> int:
        return sum(variant.not_run for variant in self.variants)

    @property
    def spend_sentence(self) -> str:
        cached = f", {self.cached_calls:,} of them from the cache" if self.cached_calls else ""
        spend = format_spend(self.known_spend, self.spend is None)
        return f"{count(self.calls, 'model call')}{cached}. Spend, judges included: {spend}."

    def problems(self, min_pass_rate: float | None = None) -> list[str]:
        """Why a CI job should fail. Empty when it should pass."""
        found = []
        if self.status != "finished" or self.not_run:
            missing = f" {count(self.not_run, 'run')} missing." if self.not_run else ""
            found.append(f"The eval did not finish.{missing} {self.eval.status_detail}".strip())
        if self.errors:
            found.append(f"{count(self.errors, 'run')} ended in an error.")
        for name in self.eval.scorers:
            grades = [each.scores[name] for each in self.variants if each.scores[name].unscored]
            if not all(each.scored for each in grades):
                cause = eval_results.commonest_problems(self.project, self.eval_id, 1, name)[0][
                    "reason"
                ]
                found.append(f"{name} scored none of a variant's answers: {shorten(cause, 300)}")
        if self.fell_back and min_pass_rate is not None:
            found.append(NO_MODEL_FOR_A_GATE)
        # Or a change that mends a failing prompt could never pass.
        gated = [each for each in self.variants if each.name not in self.eval.baselines]
        for each in gated if min_pass_rate is not None else []:
            if each.pass_rate is None:
                found.append(f"{each.name} has no pass rate, as nothing was scored.")
            elif each.pass_rate < (min_pass_rate or 0):
                found.append(
                    f"{each.name} passed {each.passed:,} of {count(each.runs, 'run')} "
                    f"({format_percent(each.pass_rate)}), under the minimum of "
                    f"{format_percent(min_pass_rate)}."
                )
        return found

    def to_dict(self) -> dict[str, Any]:
        """The document that `redraft eval --json` prints."""
        return {
            "eval_id": self.eval_id,
            "name": self.eval.name,
            "status": self.status,
            "status_detail": self.eval.status_detail,
            "commit": self.eval.git_commit,
            "uncommitted_changes": self.eval.git_dirty,
            "cases": self.eval.cases,
            "repeats": self.eval.repeats,
            **_pick(self, "calls", "cached_calls", "spend"),
            "variants": [_variant_dict(variant) for variant in self.variants],
        }

    def to_frame(self) -> "pd.DataFrame":
        """One row for each run, with the columns of the CSV export."""
        import pandas as pd

        columns, rows = run_sheet(self.project, self.eval)
        return pd.DataFrame(list(rows), columns=columns)

    @property
    def url(self) -> str:
        return screen_url(self.project, "compare", eval=self.eval_id, tab="answers")

    def tables(self) -> tuple[TextTable, TextTable]:
        """By variant, and by variant and scorer."""
        rate = "pass rate (95% interval)"
        variants, scorers = [], []
        for v in self.variants:
            passes = format_rate(v.pass_rate, v.interval)
            counts = map("{:,}".format, (v.failed, v.unscored, v.errors))
            variants.append([v.name, f"{v.runs:,}", passes, *counts, format_cost(v.cost)])
            for name, s in v.scores.items():
                passes = format_rate(s.pass_rate, s.interval)
                mean = "–" if s.mean is None else f"{s.mean:.2f}"
                counts = map("{:,}".format, (s.scored, s.unscored))
                scorers.append([v.name, shorten(name, 40), passes, mean, *counts])
        return (
            (["variant", "runs", rate, "failed", "unscored", "errors", "cost"], variants),
            (["variant", "scorer", rate, "mean", "scored", "unscored"], scorers),
        )

    def __repr__(self) -> str:
        return self._display().text()

    def _repr_html_(self) -> str:
        return self._display().html()

    def _display(self) -> Display:
        said = [f"Eval {self.eval_id}: {self.eval.name}", *self.problems()]
        said += [*early_stop_notes(self), self.spend_sentence]
        return Display(said, self.tables(), self.url)


def job_key(eval_id: str) -> str:
    return f"eval-{eval_id}"


def current_status(project: Project, record: Eval) -> str:
    """running, finished, cancelled, stopped, or interrupted if its process died."""
    if is_running(project, job_key(record.eval_id)):
        return "running"
    # It may have ended since `record` was read.
    status = (
        load_eval(project, record.eval_id).status
        if record.status == "unfinished"
        else record.status
    )
    return "interrupted" if status == "unfinished" else status


def load_results(project: Project, eval_id: str) -> EvalResults:
    """The results so far of the eval with this id, or of the newest for `last`."""
    record = load_eval(project, eval_id)
    # The status first, so that "finished" never comes with figures from before the end.
    status = current_status(project, record)
    with store.read(project):
        record = load_eval(project, record.eval_id)
        totals = eval_results.variant_totals(project, record.eval_id)
        by_scorer = eval_results.scorer_totals(project, record.eval_id)
        scorers = eval_results.scorer_facts(project, record.eval_id)
        spent = eval_results.spending(project, record.eval_id)
        tools = tool_use(project, record.eval_id)
        pins = load_pins(project, record.eval_id)

    def scored(name: str, scorer: eval_results.ScorerFacts) -> ScorerResult:
        blank = ScorerResult(scorer["scorer_version"], scorer["kind"])
        found = by_scorer.get((name, scorer["scorer"]))
        return replace(blank, **found) if found else blank

    def variant(name: str) -> VariantResult:
        found = VariantResult(name, **totals[name]) if name in totals else VariantResult(name)
        runs = found.runs
        decided = runs and any(scorer["decides"] for scorer in scorers)
        return replace(
            found,
            failed_tool_calls=tools[name]["failed"] if name in tools else 0,
            not_run=0 if record.imported else max(record.cases * record.repeats - runs, 0),
            pass_rate=found.passed / runs if decided else None,
            scores={each["scorer"]: scored(name, each) for each in scorers},
        )

    return EvalResults(
        project,
        record,
        status,
        [variant(name) for name in record.variants],
        calls=spent["calls"],
        cached_calls=spent["cached_calls"],
        spend=None if spent["unpriced"] else spent["known_spend"],
        known_spend=spent["known_spend"],
        fell_back=any(each["fell_back"] for each in pins.values()),
    )


def describe_gaps(results: EvalResults) -> list[str]:
    """The commonest reasons why runs errored or went without a score."""
    unscored = any(each.unscored for v in results.variants for each in v.scores.values())
    if not unscored and not results.errors:
        return []
    return [
        f"{count(cause['runs'], 'run')} "
        + (f"got no score from {cause['scorer']}" if cause["scorer"] else "ended in an error")
        + f": {shorten(cause['reason'], 300)}"
        for cause in eval_results.commonest_problems(results.project, results.eval_id)
    ]


def early_stop_notes(results: EvalResults) -> list[str]:
    """Which variants had runs that lost a tool, or that a critic, a limit or a filter ended."""
    with store.read(results.project):
        return [
            warning
            for name in results.eval.variants
            for warning in early_stop_warnings(results.project, results.eval_id, name)
        ]


def format_rate(rate: float | None, interval: Interval | None) -> str:
    """Such as "68.5% (61.8 to 74.5)"."""
    if rate is None or interval is None:
        return format_percent(rate)
    return f"{format_percent(rate)} ({interval.low * 100:.1f} to {interval.high * 100:.1f})"


def _rate_interval(rate: float | None, cases: int) -> Interval | None:
    """Wilson's, on the number of cases: repeats of a case are not further evidence."""
    return None if rate is None else wilson_interval(round(rate * cases, 9), cases)


def _variant_dict(variant: VariantResult) -> dict[str, Any]:
    counts = ("runs", "errors", "passed", "failed", "unscored", "not_run", "cut_short")
    return {
        **_pick(variant, "name", *counts, "pass_rate"),
        **_ends(variant.interval),
        **_pick(variant, "cost", "median_seconds", "failed_tool_calls", "violations"),
        "scores": {
            name: _pick(each, "mean", "pass_rate", "scored", "unscored", "version")
            | _ends(each.interval)
            for name, each in variant.scores.items()
        },
    }


def _pick(source: object, *names: str) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}


def _ends(interval: Interval | None) -> dict[str, float | None]:
    low, high = interval or (None, None)
    return {"ci_low": low, "ci_high": high}
