"""Can I trust the judge? One version of it, held against people's labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from redraft import store
from redraft.core.project import Project
from redraft.core.wording import count, shorten
from redraft.library.queries.judges import (
    is_outdated,
    judge_versions,
    load_judge,
    load_judge_version,
)
from redraft.review.corrected import (
    MOST_SKIPPED,
    Arm,
    Correction,
    Scale,
    correct_difference,
    too_many_skipped,
)
from redraft.review.queries.calibration import (
    JudgeRecord,
    LabelledAnswer,
    ScoredAnswer,
    judge_record,
    labelled_answers,
    skipped_answers,
)
from redraft.review.queries.labels import SCALE
from redraft.scorers.judges.rubric import Judge
from redraft.stats.agreement import Agreement, Estimate, confusion, length_bias, measure_agreement
from redraft.stats.paired import Comparison
from redraft.stats.ppi import Corrected
from redraft.stats.trust import FEWEST_LABELS, Trust, TrustVerdict, assess_judge
from redraft.stats.wording import format_diff, format_interval

__all__ = ["Arm", "Calibration", "JudgeNote", "calibrate_judge", "find_version", "judge_note"]


@dataclass(frozen=True)
class Calibration:
    """`answers` holds every labelled answer, and `counted` those behind the figures.

    Their `source` is `random` or, where no random label has a score, `import`.
    """

    judge: Judge
    trust: Trust
    answers: list[LabelledAnswer]
    counted: list[LabelledAnswer]
    source: str

    @property
    def confusion(self) -> list[list[int]]:
        """A row for each of people's scores from 1 to 5, and a column for each of the judge's."""
        return confusion(_labels(self.counted), _scores(self.counted), SCALE)

    @property
    def between_people(self) -> Agreement:
        """The first two labels of each answer that has more than one."""
        shared = [row["labels"] for row in self.answers if len(row["labels"]) > 1]
        return measure_agreement(*([each[at]["value"] for each in shared] for at in (0, 1)))

    @property
    def length_bias(self) -> Estimate | None:
        gaps = [_gap(row) for row in self.counted]
        return length_bias(gaps, [row["words"] for row in self.counted], _cases(self.counted))

    @property
    def disagreements(self) -> list[LabelledAnswer]:
        """From every queue: the widest gaps first, and among equals the wrong passes and fails."""
        mark = self.judge.pass_mark

        def severity(row: LabelledAnswer) -> tuple[float, bool]:
            return abs(_gap(row)), (score_of(row) >= mark) != (label_of(row) >= mark)

        differing = [row for row in self.answers if row["score"] is not None and _gap(row)]
        return sorted(differing, key=severity, reverse=True)

    @property
    def notes(self) -> list[str]:
        """Which labels the figures leave out, and why."""
        usable = [row for row in self.answers if row["source"] == self.source]
        reasons = {
            "found only by a queue of likely mistakes, which would make any judge look worse": sum(
                row["source"] == "mistakes" for row in self.answers
            ),
            "drawn to measure reflection": sum(row["source"] == "drafts" for row in self.answers),
            "from a sheet, where nothing shows how they were chosen": sum(
                row["source"] == "import" != self.source for row in self.answers
            ),
            "that this version has not scored": sum(not row["tried"] for row in usable),
            "that this version left unscored": sum(
                row["tried"] and row["score"] is None and not row["failed"] for row in usable
            ),
        }
        notes = [
            f"Left out: {count(n, 'labelled answer')} {why}." for why, n in reasons.items() if n
        ]
        failed = [row for row in usable if row["failed"]]
        if failed and self.trust.verdict != "too_few_scores":
            notes.append(f"Left out: {count(len(failed), 'labelled answer')}. {_cause(failed)}")
        return notes


@dataclass(frozen=True)
class JudgeNote:
    """What to say beside a verdict that rests on a judge. The sentences are plain text."""

    judge: str
    version: str
    eval_id: str
    verdict: TrustVerdict
    plain: str
    """`trust` without its figures."""
    trust: str
    corrected: str
    difference: Corrected | None
    labelled: int
    queue: str = "random"


def find_version(project: Project, name: str, version: str | None = None) -> Judge | None:
    """A judge by name: that version, or else the newest with today's rubric, or else the newest.

    None if no version has given scores.
    """
    if version:
        return load_judge_version(project, name, version)
    if used := judge_versions(project, name):
        return next((each for each in used if not is_outdated(project, each)), used[0])
    load_judge(project, name)  # A name that is not a judge's at all is an error.
    return None


def calibrate_judge(project: Project, judge: Judge) -> Calibration:
    """An answer counts once, with its first person's label, however many people labelled it."""
    answers = labelled_answers(project, judge.name, judge.version)
    scored = [row for row in answers if row["score"] is not None]
    sources = {row["source"] for row in scored}
    source = "import" if "import" in sources and "random" not in sources else "random"
    counted = [row for row in scored if row["source"] == source]
    trust = _assess(judge, counted, _labels(counted))
    if source == "import":
        trust = trust.withhold(
            "these labels came from a sheet, and nothing shows that its rows were drawn at random. "
            "Label some from the queue “Random sample”."
        )
    elif counted and (skipped := skipped_answers(project, judge.name, judge.version)):
        trust = _allow_for_skips(trust, judge, counted, skipped)
    due = [row for row in answers if row["source"] in (source, source if counted else "import")]
    lack = _lack_of_scores(trust, due)
    if not lack and not counted:
        lack = _failure_to_score(judge_record(project, judge.name, judge.version))
    if lack:
        trust = replace(trust, verdict="too_few_scores", reason=lack)
    return Calibration(judge, trust, answers, counted, source)


def _assess(
    judge: Judge, rows: Sequence[LabelledAnswer | ScoredAnswer], labels: Sequence[float]
) -> Trust:
    return assess_judge(_scores(rows), labels, pass_mark=judge.pass_mark, cases=_cases(rows))


def _lack_of_scores(trust: Trust, due: list[LabelledAnswer]) -> str | None:
    """Why it is scores that are wanting, and not labels.

    A judge is not trusted on the answers that are left when it fails on many. Those that it was
    never given say nothing against it.
    """
    missing = [row for row in due if row["failed"]]
    if trust.verdict == "too_few_labels":
        missing += [row for row in due if not row["tried"]]
    elif trust.verdict != "trustworthy":
        return None
    scored = sum(row["score"] is not None for row in due)
    would_be_enough = scored < FEWEST_LABELS <= scored + len(missing)
    if len(missing) <= MOST_SKIPPED * len(due) and not would_be_enough:
        return None
    answers = count(len(due), "labelled answer")
    return f"this version has no score for {len(missing):,} of {answers}. {_cause(missing)}".strip()


def _failure_to_score(record: JudgeRecord) -> str | None:
    """With no labels yet, more would be of no use to a judge that mostly fails."""
    if record["failed"] <= record["scored"]:
        return None
    answers = count(record["failed"] + record["scored"], "answer")
    return f"it failed on {record['failed']:,} of {answers}. {shorten(record['cause'], 500)}"


def _cause(rows: Sequence[LabelledAnswer]) -> str:
    """The commonest, if the judge failed on any."""
    causes = Counter(row["reason"] for row in rows if row["failed"])
    return shorten(causes.most_common(1)[0][0], 500) if causes else ""


def _allow_for_skips(
    trust: Trust, judge: Judge, counted: list[LabelledAnswer], skipped: list[ScoredAnswer]
) -> Trust:
    """People skip the hard answers, so a verdict must hold whatever they would have said."""
    if trust.verdict == "too_few_labels":
        return trust
    drawn: list[LabelledAnswer | ScoredAnswer] = [*counted, *skipped]
    against_it = _scores(skipped)
    if trust.verdict == "trustworthy":
        against_it = [1 if score >= judge.pass_mark else 5 for score in against_it]
    holds = _assess(judge, drawn, [*_labels(counted), *against_it]).verdict == trust.verdict
    if holds and len(skipped) <= MOST_SKIPPED * len(drawn):
        return trust
    return trust.withhold(too_many_skipped(len(skipped), len(drawn)))


def judge_note(
    project: Project,
    judge: str,
    version: str,
    baseline: Arm,
    variant: Arm,
    *,
    metric: Scale | None = "value",
    uncorrected: Comparison | None = None,
) -> JudgeNote:
    """The judge's trust and the corrected difference, variant minus baseline.

    Given the `uncorrected` comparison, it also says when people's labels don't bear that out.
    A `metric` of None is for a verdict that other scorers share, which can't be corrected.
    """
    with store.read(project):
        pinned = load_judge_version(project, judge, version)
        found = calibrate_judge(project, pinned)
        correction = Correction(None, "Choose this judge alone to see a corrected difference.")
        if metric:
            correction = correct_difference(project, pinned, baseline, variant, metric)
    undecided = {
        "too_few_labels": "has too few labels",
        "too_few_scores": "has too few scores",
        "not_random": "has no verdict",
    }
    standing = undecided.get(found.trust.verdict, f"is {found.trust.verdict}")
    subject = f"The judge {judge}"
    if is_outdated(project, pinned):
        subject = f"The earlier rubric of {judge}, which gave these scores,"
    plain = trust = f"{subject} {standing}: {found.trust.reason}"
    if found.trust.verdict != "too_few_scores":
        plain = f"{subject} {standing}, going by {count(len(found.counted), 'labelled answer')}."
    if not found.counted and found.trust.verdict != "too_few_scores":
        plain = trust = f"{subject} has not been checked against people yet."
    evals = {row["eval_id"] for row in found.counted}
    if evals and not evals & {baseline.eval_id, variant.eval_id}:
        elsewhere = " Those labels are of other answers, and it may do differently on these."
        plain, trust = plain + elsewhere, trust + elsewhere
    corrected = correction.sentence + _caution(correction.figure, uncorrected)
    verdict, labelled = found.trust.verdict, len(found.counted)
    return JudgeNote(
        judge,
        version,
        variant.eval_id,
        verdict,
        plain,
        trust,
        corrected,
        correction.figure,
        labelled,
    )


def length_sentence(bias: Estimate | None) -> str:
    if bias is None:
        return "Too few labelled answers of different lengths to tell whether length sways it."
    value, low, high = (round(each, 3) for each in (bias.estimate, bias.ci_low, bias.ci_high))
    if value == low == high == 0:
        return "No bias toward long answers seen: length made no difference to its errors."
    figure = (
        f"each time an answer doubles in length, its score moves {format_diff(value)} against "
        f"people's (95% interval {format_interval(low, high)})."
    )
    if low <= 0 <= high:
        return f"No clear bias toward long answers: {figure}"
    return f"It favours {'long' if value > 0 else 'short'} answers more than people do: {figure}"


def label_of(row: LabelledAnswer) -> int:
    return row["labels"][0]["value"]


def _caution(figure: Corrected | None, uncorrected: Comparison | None) -> str:
    if figure is None or figure.ci_low is None or figure.ci_high is None or uncorrected is None:
        return ""
    if uncorrected.verdict == "inconclusive" or uncorrected.diff is None:
        return ""
    if figure.ci_low <= 0 <= figure.ci_high:
        return " People's labels don't yet confirm the judge's verdict."
    if (figure.ci_low > 0) != (uncorrected.diff > 0):
        return " People's labels reverse the judge's verdict."
    return ""


def _gap(row: LabelledAnswer) -> float:
    return score_of(row) - label_of(row)


def _labels(rows: Sequence[LabelledAnswer]) -> list[int]:
    return [label_of(row) for row in rows]


def score_of(row: LabelledAnswer | ScoredAnswer) -> float:
    assert row["score"] is not None, "an unscored answer is never counted"
    return row["score"]


def _scores(rows: Sequence[LabelledAnswer | ScoredAnswer]) -> list[float]:
    return [score_of(row) for row in rows]


def _cases(rows: Sequence[LabelledAnswer | ScoredAnswer]) -> list[str]:
    return [row["seen"] for row in rows]
