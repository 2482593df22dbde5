"""Comparing the variants of stored evals: which sides and measures there are, and their results."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import pandas as pd

from redraft import store
from redraft.comparisons import queries as stored
from redraft.comparisons.measure import COST, EVERY_SCORER, LATENCY, Measure
from redraft.comparisons.proof import UNPROVEN, confirms_gain, shared_judges
from redraft.comparisons.queries import EvalScorer, Side
from redraft.comparisons.reflection import queries as by_round
from redraft.comparisons.reflection.analysis import DELIVERED, Reflection, analyse_reflection
from redraft.comparisons.verdicts import Findings, compare_results, require_variant
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.wording import count
from redraft.evals.early_stops import early_stop_warnings
from redraft.evals.queries.definition import Eval, load_eval
from redraft.importers.results import IMPORTED_LOWER_IS_BETTER
from redraft.library.queries.judges import load_judge_version
from redraft.review.corrected import Arm, Correction, correct_difference, correct_gain
from redraft.stats.metric import Metric
from redraft.stats.paired import FEWEST_CASES, Verdict
from redraft.tables.errors import listed, quoted


class Column(NamedTuple):
    """Where a column is in a case, and whether it has few enough values to be worth showing."""

    path: list[str]
    makes_groups: bool


@dataclass(frozen=True)
class Study:
    """One or more evals, side by side. `sides` is keyed by a label that no other side has.

    `measures` rest only on scorers that every eval has in the same version; `unshared` names the
    rest, each with the reason. `unsound` is why its runs can give no verdict at all.
    """

    project: Project
    evals: list[Eval]
    sides: dict[str, Side]
    measures: list[Measure]
    unshared: dict[str, str]
    unsound: str = ""

    def label(self, name: str) -> str:
        """The side that `name` means. A variant that several evals have means the first eval's."""
        if name in self.sides:
            return name
        found = next((label for label, side in self.sides.items() if side.variant == name), name)
        require_variant(found, list(self.sides))
        return found

    def reference(self, label: str) -> str | None:
        """A side as `NAME@VERSION`, if it is a saved variant."""
        side = self.sides[label]
        if side.version is None:
            return None
        return f"{side.variant.removesuffix(f'@{side.version}')}@{side.version}"

    def written_by(self, model: str, labels: Sequence[str]) -> list[str]:
        """Those of `labels` whose answers came from this model."""
        with store.read(self.project):
            found = {
                label: stored.load_definition(self.project, self.sides[label]) for label in labels
            }
        return [label for label, variant in found.items() if variant and variant.model == model]

    def measure(self, scorer: str | None = None, *, pass_rate: bool = False) -> Measure:
        """A scorer's values, or how often it passes. With no scorer, the overall pass rate."""
        graded = [each for each in self.measures if each.scorers]
        if scorer is None:
            if graded:
                return graded[0]
            advice = "Score its answers first, or compare on cost or latency."
            raise RedraftError(
                " ".join(self.unshared.values()) or f"The eval has no scorer. {advice}"
            )
        own = [each for each in graded if each.scorer_names == [scorer] and not each.with_rules]
        if own and pass_rate and own[0].column != "passed" and own[0].metric.unit != "rate":
            raise RedraftError(f"{quoted(scorer)} has no pass mark, so it has no pass rate.")
        if own:
            return own[0] if pass_rate else own[-1]
        if scorer in self.unshared:
            raise RedraftError(self.unshared[scorer])
        if built_in := {"cost": COST, "latency": LATENCY}.get(scorer):
            return built_in
        names = [*dict.fromkeys(name for each in graded for name in each.scorer_names)]
        raise RedraftError(
            f"There is no scorer called {quoted(scorer)}. Choose from "
            f"{listed([*names, 'cost', 'latency'])}."
        )

    def results(self, measure: Measure, label: str) -> pd.DataFrame:
        frame = stored.delivered_results(self.project, self.sides[label], measure.scorer_names)
        if measure.with_rules:
            frame.loc[frame["broke_rule"] & ~frame["error"], "passed"] = 0.0
        return frame.assign(variant=label, value=frame[measure.column])

    def compare(
        self, measure: Measure, baseline: str, variants: Sequence[str] | None = None
    ) -> Findings:
        """Compare `variants`, or every other side, with `baseline`."""
        baseline = self.label(baseline)
        variants = list(self.sides if variants is None else map(self.label, variants))
        labels = dict.fromkeys([baseline, *variants])
        sides = [self.sides[each] for each in labels]
        with store.read(self.project):
            results = pd.concat([self.results(measure, each) for each in labels], ignore_index=True)
            early = {each: self._early_stops(each) for each in labels}
            later_look = stored.compared_before(self.project, sides, FEWEST_CASES)
            barred = {
                label: verdict
                for label in labels
                if (verdict := self._barred(measure, baseline, label))
            }
        stale = results["replayed"]
        if len({side.eval_id for side in sides}) == 1:
            # Answers that were all replayed together were also made together.
            not_new = (stale | results["error"]).groupby([results["case"], results["repeat"]])
            stale = stale & ~not_new.transform("all")
        found = compare_results(
            results.assign(stale=stale),
            measure.metric,
            baseline,
            variants,
            self._notes(results),
            later_look=later_look,
            barred=barred,
        )
        unknown = _unknown_amounts(measure, found)
        return _warned(found, {label: early[label] + unknown.get(label, []) for label in labels})

    def reflection(self, measure: Measure, label: str) -> Reflection:
        if not measure.scorers:
            raise RedraftError("Reflection is measured by a scorer, not by cost or latency.")
        # It is the critic that checks principles, and it can't be its own scorer.
        side, measure = self.sides[label], measure.by_scorers_alone
        with store.read(self.project):
            rounds = by_round.round_results(self.project, side, measure.scorer_names)
            spending, runs = (
                by_round.step_spending(self.project, side),
                self.results(measure, label),
            )
            issues = by_round.revision_causes(self.project, side)
            early = self._early_stops(label)
            shared = shared_judges(side, measure.scorers)
            gains = [self.corrected_gain(measure, label, each) for each in shared]
            by_labels = all(map(confirms_gain, gains))
            unproven = not by_labels and not self._checks_show(
                measure, lambda checks: self.reflection(checks, label).findings
            )
        rounds = rounds.assign(value=rounds[measure.column])
        # A run that failed before it had a draft says nothing about reflection.
        errors = runs.assign(due=runs["round"].notna()).loc[runs["error"], ["case", "seen", "due"]]
        doubt = UNPROVEN if unproven else ""
        found = analyse_reflection(
            label, rounds, spending, issues, errors, measure.metric, doubt, self.unsound
        )
        corrected = gains[0].sentence if gains and by_labels and len(measure.scorers) == 1 else ""
        findings = _warned(found.findings, {DELIVERED: early})
        return replace(found, findings=findings, corrected=corrected)

    def corrected_gain(self, measure: Measure, label: str, judge: EvalScorer) -> Correction:
        """From first draft to delivered answer, as people would have scored it."""
        pinned = load_judge_version(self.project, judge.name, judge.version)
        among = None
        if self.sides[label].wanted:
            runs = self.results(measure, label).dropna(subset="value")
            among = dict(zip(runs["run_id"], runs["seen"], strict=True))
        return correct_gain(self.project, pinned, self._arm(label), measure.scale, among)

    def columns(self, label: str) -> dict[str, Column]:
        """The suite's columns that results can be split by."""
        own = stored.case_columns(self.project, self.sides[label])
        fields = {"Expected answer": "expected", "Instructions": "instructions"}
        fields |= {"Context": "context", "Question": "input"}
        return {name: Column(["vars", name], groups) for name, groups in own.items()} | {
            name: Column([field], False) for name, field in fields.items() if name not in own
        }

    def _arm(self, label: str) -> Arm:
        return Arm(self.sides[label].eval_id, self.sides[label].variant)

    def _barred(self, measure: Measure, baseline: str, label: str) -> tuple[Verdict, str] | None:
        """The verdict that would be a win for the only one of the two whose critic is a judge."""
        shared = {
            each: shared_judges(self.sides[each], measure.scorers) for each in (baseline, label)
        }
        if bool(shared[baseline]) == bool(shared[label]):
            return None
        rival, favoured = (baseline, label) if shared[label] else (label, baseline)
        arms = self._arm(rival), self._arm(favoured)
        pinned = (
            load_judge_version(self.project, each.name, each.version) for each in shared[favoured]
        )
        if all(
            confirms_gain(correct_difference(self.project, each, *arms, measure.scale))
            for each in pinned
        ):
            return None
        if self._checks_show(measure, lambda checks: self.compare(checks, rival, [favoured])):
            return None
        return "better" if favoured == label else "worse", UNPROVEN

    def _checks_show(self, measure: Measure, compare: Callable[[Measure], Findings]) -> bool:
        """Whether the measure's checks, without its judges, find a gain by themselves."""
        checks = tuple(each for each in measure.scorers if each.kind != "judge")
        found = checks and compare(replace(measure, scorers=checks))
        return bool(found and found.contrasts[0].comparison.verdict == "better")

    def _early_stops(self, label: str) -> list[str]:
        side = self.sides[label]
        if side.wanted:
            return []
        return early_stop_warnings(self.project, side.eval_id, side.variant, label)

    def _notes(self, results: pd.DataFrame) -> list[str]:
        notes = [
            f"The eval {quoted(each.name)} has not finished. Stopping at the first clear result "
            "makes false winners more likely, so let it finish before you decide."
            for each in self.evals
            if each.status != "finished"
        ]
        distinct = results.groupby("variant")[["case_id", "case"]].nunique()
        if twins := int(max(distinct["case_id"] - distinct["case"], default=0)):
            notes.append(
                f"Cases with the same content count as one, which merges {count(twins, 'case')}."
            )
        sides = [self.sides[label] for label in distinct.index]
        wordings = {(each.strategy, each.wording) for each in sides if each.wording}
        if len(wordings) > len({strategy for strategy, _ in wordings}):
            notes.append(
                "Redraft's built-in prompts differ between these variants, as they do for small "
                "models and between releases. That may explain part of any gap."
            )
        return notes + list(self.unshared.values())


def open_study(project: Project, eval_ids: Sequence[str]) -> Study:
    if not eval_ids:
        raise RedraftError("Give the id of at least one eval.")
    with store.read(project):
        evals = list(
            {each.eval_id: each for each in map(partial(load_eval, project), eval_ids)}.values()
        )
        sides = [side for each in evals for side in stored.load_sides(project, each.eval_id)]
        scorers = [stored.load_eval_scorers(project, each.eval_id) for each in evals]
    shared = [scorer for scorer in scorers[0] if all(scorer in other for other in scorers)]
    unshared = {
        scorer.name: _why_unshared(scorer.name, scorers)
        for own in scorers
        for scorer in own
        if scorer not in shared
    }
    measures = measures_of(shared, with_rules=any(side.broke_rule for side in sides))
    return Study(project, evals, _labelled(sides, evals), measures, unshared)


def compare_eval(
    project: Project,
    eval_id: str | Sequence[str],
    baseline: str | None = None,
    variants: Sequence[str] | None = None,
    *,
    scorer: str | None = None,
    pass_rate: bool = False,
) -> Findings:
    """Compare the variants of an eval, or of several evals on the same cases, with a baseline.

    The baseline defaults to the first variant, and the metric to the share of runs that pass every
    scorer. `scorer` picks one scorer's values (with `pass_rate`, its passes), `cost` or `latency`.
    """
    eval_ids = [eval_id] if isinstance(eval_id, str) else eval_id
    study = open_study(project, eval_ids)
    measure = study.measure(scorer, pass_rate=pass_rate)
    return study.compare(measure, baseline or next(iter(study.sides)), variants)


def _warned(findings: Findings, about: dict[str, list[str]]) -> Findings:
    """Each contrast, led by what there is to say about either of its sides."""
    shared = about.get(findings.baseline, [])
    contrasts = [
        replace(each, warnings=[*about.get(each.variant, []), *shared, *each.warnings])
        for each in findings.contrasts
    ]
    return replace(findings, contrasts=contrasts)


def _unknown_amounts(measure: Measure, findings: Findings) -> dict[str, list[str]]:
    if measure.column != "cost":
        return {}
    advice = "A model needs a price in Settings, and an endpoint that counts tokens."
    return {
        name: [f"The cost of {name} is unknown on {count(each.unscored, 'case')}. {advice}"]
        for name, each in findings.summaries.items()
        if each.unscored
    }


def measures_of(scorers: list[EvalScorer], *, with_rules: bool = False) -> list[Measure]:
    """The default comes first. A judge has its pass rate, and then its mean."""
    measures = []
    deciding = tuple(scorer for scorer in scorers if scorer.decides)
    if deciding and with_rules:
        overall = replace(EVERY_SCORER, name="Passes every scorer and rule")
        measures.append(Measure(overall, "passed", deciding, with_rules=True))
    if len(deciding) > 1:
        measures.append(Measure(EVERY_SCORER, "passed", deciding))
    for scorer in sorted(scorers, key=lambda scorer: not scorer.decides):
        lower = scorer.version == IMPORTED_LOWER_IS_BETTER
        name = scorer.name
        if scorer.decides and scorer.kind in ("judge", "number"):
            passes = Metric(f"{name}, pass rate", "rate", scale=(0, 1))
            measures.append(Measure(passes, "passed", (scorer,)))
            metric = Metric(f"{name}, mean score", scale=(1, 5) if scorer.kind == "judge" else None)
        elif scorer.decides:
            metric = Metric(name, "rate", lower, (0, 1))
        else:
            metric = Metric(name, "score", lower)
        measures.append(Measure(metric, "value", (scorer,)))
    return [*measures, COST, LATENCY]


def _why_unshared(name: str, scorers: list[list[EvalScorer]]) -> str:
    everywhere = all(any(each.name == name for each in own) for own in scorers)
    fault = "differs in version between" if everywhere else "is not in all of"
    return (
        f"The scorer {quoted(name)} {fault} these evals, so its scores can't be compared. "
        "Score their answers again with one version of it."
    )


def _labelled(sides: list[Side], evals: list[Eval]) -> dict[str, Side]:
    """A name that several evals have gets its version, or failing that, which eval it is from."""
    places = {each.eval_id: number for number, each in enumerate(evals, 1)}
    names = Counter(side.variant for side in sides)
    versions = Counter((side.variant, side.version) for side in sides)
    labelled: dict[str, Side] = {}
    for side in sides:
        label = side.variant
        if names[label] > 1 and side.version and versions[label, side.version] == 1:
            label = f"{label}@{side.version}"
        while label in labelled or (names[label] > 1) or (label != side.variant and label in names):
            label = f"{label} (eval {places[side.eval_id]})"
        labelled[label] = side
    return labelled
