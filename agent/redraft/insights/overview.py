"""For any runs: is quality moving, does reflection pay, and what goes wrong most?"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd

from redraft import store
from redraft.comparisons.reflection.analysis import Reflection
from redraft.comparisons.study import Study
from redraft.comparisons.traffic.study import THESE_RUNS, traffic_study
from redraft.comparisons.trust import reflection_trust
from redraft.core.project import Project
from redraft.core.wording import count, joined
from redraft.insights.drift import drift_summary, find_drift
from redraft.insights.themes.figures import Topic, fault_sentence, find_topics
from redraft.insights.themes.queries import Fault, Rest, fault_counts
from redraft.render.notebook import TextTable
from redraft.runs.queries.log import all_matches, find_runs
from redraft.runs.selection import FaultState, Selection
from redraft.stats.metric import Metric
from redraft.stats.paired import Verdict
from redraft.stats.shift import FEWEST_CLUSTERS, find_shift
from redraft.stats.wording import Unit, format_interval, format_value

LEADING_FAULTS = 3
NO_WINNER = (
    "Nothing says that these were assigned at random, so they may have had different users and "
    "questions. This describes them and names no winner: an eval or an experiment can."
)
_MOST_VARIANTS = 12


class Answer(NamedTuple):
    question: str
    sentence: str
    basis: str = ""
    verdict: Verdict = "inconclusive"


@dataclass(frozen=True)
class Overview:
    """`study` and `reflection` are None if none of the runs has a score."""

    project: Project
    wanted: Selection
    runs: int
    study: Study | None
    reflection: Reflection | None
    trust: list[str]
    quality: Answer
    variants: TextTable
    faults: list[Fault]
    other_faults: Rest
    topics: list[Topic]
    other_topics: Rest

    @property
    def unit(self) -> Unit:
        return self.study.measures[0].metric.unit if self.study else "rate"

    @property
    def leading_faults(self) -> list[Fault]:
        return [each for each in self.faults if each.delivered][:LEADING_FAULTS]

    @property
    def answers(self) -> list[Answer]:
        return [self.quality, self._pays(), self._wrong()]

    def fault_runs(self, faults: list[Fault], state: FaultState = "delivered") -> Selection:
        return replace(self.wanted, themes=[each.theme_id for each in faults], fault=state)

    def as_dict(self, *, themes: bool) -> dict[str, Any]:
        """What `redraft insights --json` prints."""
        document: dict[str, Any] = {"runs": self.runs, "scorer": None, "reflection": None}
        if self.study and (found := self.reflection):
            tested = {
                key: getattr(found.comparison, key)
                for key in ("diff", "ci_low", "ci_high", "verdict")
            }
            flows = {
                "n": found.runs,
                "fixed": len(found.flows["fixed"]),
                "broken": len(found.flows["broken"]),
            }
            document["scorer"] = self.study.measures[0].scorer_names[0]
            document["reflection"] = (
                flows | tested | {"groups": found.comparison.n, "sentence": found.sentence}
            )
        document["quality"] = {"verdict": self.quality.verdict, "sentence": self.quality.sentence}
        if themes:
            document["topics"] = [
                {"name": each.name, "run_ids": each.run_ids} for each in self.topics
            ]
            document["faults"] = list(map(self._fault_as_dict, self.faults))
            document["fit_none"] = {
                "topics": self.other_topics.fit_none,
                "faults": self.other_faults.fit_none,
            }
        return document

    def _fault_as_dict(self, fault: Fault) -> dict[str, Any]:
        def ids(state: FaultState) -> list[str]:
            return [
                each
                for page in all_matches(self.project, self.fault_runs([fault], state))
                for each in page
            ]

        counts = {key: getattr(fault, key) for key in ("name", "delivered", "mended", "introduced")}
        return counts | {"run_ids": ids("delivered"), "mended_run_ids": ids("mended")}

    def _pays(self) -> Answer:
        question, found = "Does reflection pay?", self.reflection
        if found is None:
            return Answer(question, "Unknown until these runs are scored.")
        if not found.runs:
            return Answer(question, "Unknown until their first drafts are scored too.")
        basis = " ".join(filter(None, [found.tally, found.basis, *found.warnings, *self.trust]))
        return Answer(question, found.sentence, basis, found.comparison.verdict)

    def _wrong(self) -> Answer:
        question, rest = "What goes wrong most?", self.other_faults
        if leading := self.leading_faults:
            named = [f"{each.name} ({fault_sentence(each._replace(mended=0))})" for each in leading]
            waiting = f"Left out: {count(rest.unsorted, 'run')} not sorted yet." * bool(
                rest.unsorted
            )
            return Answer(question, f"{joined(named)}.", waiting, "worse")
        if rest.unsorted:
            runs = count(rest.unsorted, "run")
            return Answer(question, f"Unknown until the complaints about {runs} are sorted.")
        if rest.fit_none or rest.unexplained:
            return Answer(
                question,
                "No delivered fault is known to recur.",
                "A judge's reasons would say more." * bool(rest.unexplained),
            )
        return Answer(question, "No judge, critic or person has faulted a delivered answer.")


def real_use(project: Project, wanted: Selection) -> Selection:
    """Without evals' runs, unless they were asked for or are all that there is."""
    outside = replace(wanted, in_evals=False)
    return outside if not wanted.source and find_runs(project, outside, limit=1).total else wanted


def load_overview(project: Project, wanted: Selection, scorer: str | None = None) -> Overview:
    with store.read(project):
        runs, study = (
            find_runs(project, wanted, limit=1).total,
            traffic_study(project, wanted, scorer),
        )
        reflection, trust = None, []
        variants: TextTable = [], []
        quality = Answer("Is quality moving?", "Unknown until these runs are scored.")
        if study:
            measure = study.measures[0]
            reflection = study.reflection(measure, THESE_RUNS)
            for note in reflection_trust(study, measure, THESE_RUNS):
                corrected = note.difference and note.corrected not in reflection.sentence
                trust += [note.plain, note.corrected] if corrected else [note.plain]
            graded = study.results(measure, THESE_RUNS).dropna(subset="value")
            metric = reflection.findings.metric
            quality = _movement(graded, metric, runs, study.unsound)
            variants = _described(graded, metric)
        quality = _with_suites(project, wanted, quality)
        faults = fault_counts(project, wanted)
        topics = find_topics(project, wanted, reflection)
    return Overview(
        project, wanted, runs, study, reflection, trust, quality, variants, *faults, *topics
    )


def _with_suites(project: Project, wanted: Selection, quality: Answer) -> Answer:
    """Evals of different suites can't be pooled over time, so each suite is set against itself."""
    if wanted.import_id or wanted.source not in (None, "eval"):
        return quality
    drift = find_drift(project, replace(wanted, in_evals=None))
    falls = " ".join([each.sentence for each in drift if each.fell][:LEADING_FAULTS])
    if find_runs(project, replace(wanted, in_evals=False), limit=1).total:
        return quality._replace(basis=f"{quality.basis} {falls}".strip())
    if falls:
        return Answer(quality.question, falls, "Trends has the cases that began to fail.", "worse")
    return Answer(quality.question, drift_summary(drift))


def _movement(graded: pd.DataFrame, metric: Metric, runs: int, unsound: str) -> Answer:
    """The later half of the days that have scored runs, against the earlier half."""
    question, unit = "Is quality moving?", metric.unit
    if graded.empty:
        return Answer(question, "Unknown until their delivered answers are scored.")
    level = f"{metric.name}: {format_value(graded['value'].mean(), unit)}"
    level += f" on {len(graded):,} of {count(runs, 'run')}."
    if unsound:
        return Answer(question, "No verdict.", f"{unsound} {level}")
    days = graded["started_at"].dt.normalize()
    middle = days.min() + pd.Timedelta(days=((days.max() - days.min()).days + 1) // 2)
    shift = find_shift(graded["value"], days >= middle, graded["seen"])
    if shift is None:
        needs = f"That takes {FEWEST_CLUSTERS} users or questions in each half of the days."
        return Answer(question, "Too little to tell.", f"{needs} {level}")
    rose = shift.after > shift.before
    lead = (
        ("It is rising" if rose != metric.lower_is_better else "It is falling")
        if shift.is_clear
        else "No clear change"
    )
    before, after = (format_value(each, unit) for each in shift[:2])
    return Answer(
        question,
        f"{lead}: {before} before {middle.day} {middle:%b %Y}, and {after} from then on "
        f"(95% interval of the change {format_interval(*shift.interval, unit)}).",
        f"{level} A change in what people ask can move this as much as one in the answers.",
        ("better" if rose != metric.lower_is_better else "worse")
        if shift.is_clear
        else "inconclusive",
    )


def _described(graded: pd.DataFrame, metric: Metric) -> TextTable:
    rows = []
    for name in graded["made_by"].value_counts().index[:_MOST_VARIANTS]:
        values = graded[graded["made_by"] == name].set_index("case")["value"]
        ends = " to ".join(format_value(end, metric.unit) for end in metric.interval(values) or ())
        rows.append(
            [name, f"{len(values):,}", format_value(values.mean(), metric.unit), ends or "–"]
        )
    return ["Variant", "Scored runs", metric.name, "95% interval"], rows
