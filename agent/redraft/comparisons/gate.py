"""Why a comparison should fail a build."""

from redraft.comparisons.study import Study
from redraft.comparisons.verdicts import Contrast, Findings
from redraft.core.errors import RedraftError
from redraft.evals.results import NO_MODEL_FOR_A_GATE, load_results
from redraft.stats.wording import Unit, format_diff


def gate_failures(
    findings: Findings, study: Study | None, *, if_worse: bool, min_lift: float | None
) -> list[str]:
    unit = findings.metric.unit
    if min_lift is not None and not abs(min_lift) < (1 if unit == "rate" else float("inf")):
        raise RedraftError("--min-lift is in the metric's units. For a rate, 5 points is 0.05.")
    failures = [each.sentence for each in findings.contrasts if if_worse and _is_worse(each)]
    if min_lift is not None:
        failures += filter(None, (_shortfall(each, min_lift, unit) for each in findings.contrasts))
    for results in [load_results(study.project, e.eval_id) for e in study.evals] if study else ():
        if results.fell_back:
            failures.append(NO_MODEL_FOR_A_GATE)
        if min_lift is not None and results.status != "finished":
            failures.append(f"The eval {results.eval_id} has not finished.")
    return list(dict.fromkeys(failures))


def _is_worse(contrast: Contrast) -> bool:
    """A gate is not passed by a fall that only lacks its verdict."""
    result = contrast.comparison
    return (
        result.verdict == "worse"
        or not result.n
        or bool(result.withheld and not result.leans_better)
    )


def _shortfall(contrast: Contrast, wanted: float, unit: Unit) -> str | None:
    """A lift is shown when the whole interval reaches it. One below zero is a loss to allow."""
    result, points = contrast.comparison, " points" * (unit == "rate")
    asked = f"{contrast.variant} doesn't show a lift of {format_diff(wanted, unit)}{points}"
    if result.ci_low is None or result.ci_high is None or result.withheld or contrast.could_become:
        return " ".join([f"{asked}.", contrast.sentence, *contrast.warnings])
    least = -result.ci_high if result.lower_is_better else result.ci_low
    if least >= wanted and (wanted < 0 or result.verdict == "better"):
        return None
    return f"{asked}: it may be as low as {format_diff(least, unit)}{points}."
