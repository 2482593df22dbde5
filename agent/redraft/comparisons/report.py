"""A comparison as a report for someone who wasn't there: verdicts first, then the evidence."""

from collections.abc import Sequence

from redraft import store
from redraft.comparisons import charts, tables
from redraft.comparisons.breakdown import break_down
from redraft.comparisons.critics import compare_critics
from redraft.comparisons.examples import definition_changes, reasons, side_by_side
from redraft.comparisons.measure import Measure
from redraft.comparisons.pairwise import head_to_heads
from redraft.comparisons.queries import case_cells
from redraft.comparisons.reflection import charts as reflection_charts
from redraft.comparisons.reflection.analysis import (
    Reflection,
    cost_sentence,
    critic_sentences,
    flow_labels,
)
from redraft.comparisons.reflection.noise import noise_floor
from redraft.comparisons.study import Study
from redraft.comparisons.trust import pairwise_trust, reflection_trust, trust_by_variant
from redraft.comparisons.verdicts import Findings, disagreements
from redraft.core.project import Project
from redraft.core.wording import count, shorten
from redraft.library.queries.judges import load_judge_version
from redraft.render.report import Report, Tone
from redraft.review.calibration import JudgeNote
from redraft.runs.colours import variant_colours
from redraft.runs.queries.records import load_runs
from redraft.scorers.judges.rubric import Judge
from redraft.stats.paired import Verdict

TONES: dict[Verdict, Tone] = {"better": "good", "worse": "bad", "inconclusive": "neutral"}
EXAMPLES_EACH_WAY = 2


def comparison_report(
    project: Project,
    findings: Findings,
    study: Study | None = None,
    measure: Measure | None = None,
    *,
    split_by: str | None = None,
) -> str:
    """One HTML page. Without a `study` and its `measure`, as for a file, it has only scores."""
    colours = variant_colours(project, study.sides if study else findings.summaries)
    title = " and ".join(each.name for each in study.evals) if study else "Which is better?"
    report = Report(title, _subtitle(findings, study))
    if study and measure:
        with store.read(project):
            _add_study(report, findings, study, measure, colours, split_by)
    else:
        _add_verdicts(report, findings, {})
        _add_evidence(report, findings, colours)
    report.heading("Method")
    report.paragraph(tables.method_paragraph(findings))
    if measure and measure.scorers:
        named = (
            f"{s.name} ({s.version if s.kind == 'judge' else s.kind})" for s in measure.scorers
        )
        report.paragraph(f"Scored by: {', '.join(named)}.", muted=True)
        for judge in measure.judges:
            _add_rubric(report, load_judge_version(project, judge.name, judge.version))
    for note in findings.notes:
        report.paragraph(note, muted=True)
    return report.html()


def _add_rubric(report: Report, judge: Judge) -> None:
    report.heading(f"The rubric of {judge.name}", level=3)
    report.paragraph(judge.rubric)
    rows = [
        [str(score), anchor, "Passes" if score >= judge.pass_mark else "Fails"]
        for score, anchor in enumerate(judge.anchors, 1)
    ]
    report.table(["Score", "Meaning", "Result"], rows[::-1])


def _subtitle(findings: Findings, study: Study | None) -> str:
    direction = " (lower is better)" if findings.metric.lower_is_better else ""
    cases = count(findings.results["case"].nunique(), "case")
    parts = [
        cases,
        f"Baseline: {findings.baseline}",
        f"Compared on: {findings.metric.name}{direction}",
    ]
    if study and any(each.status != "finished" for each in study.evals):
        parts.append("Not finished: these are partial results")
    return " · ".join(parts)


def _add_study(
    report: Report,
    findings: Findings,
    study: Study,
    measure: Measure,
    colours: charts.Colours,
    split_by: str | None,
) -> None:
    revising = [name for name in findings.summaries if study.sides[name].revises]
    reflections = [study.reflection(measure, name) for name in revising if measure.scorers]
    if findings.contrasts:
        report.heading("Which variant is better?")
    own, shared = trust_by_variant(study, measure, findings)
    _add_verdicts(report, findings, own)
    for line in _trust_lines(shared):
        report.paragraph(f"These verdicts rest on a judge. {line}", muted=True)
    for result in head_to_heads(study, findings).values():
        report.heading(f"Head to head: {result.baseline} and {result.variant}", level=3)
        details = [result.basis, *result.warnings, pairwise_trust(study.project, result.version)]
        details.append(f"It was asked: {shorten(result.criterion, 400)}")
        report.callout(result.sentence, TONES[result.comparison.verdict], details)
    if reflections:
        report.heading("Did reflection help?")
    for reflection in reflections:
        trust = _trust_lines(reflection_trust(study, measure, reflection.variant))
        report.heading(reflection.variant, level=3)
        report.callout(
            reflection.sentence,
            TONES[reflection.comparison.verdict],
            [f"{reflection.tally} {reflection.basis}", *reflection.warnings, *trust],
        )
    if duels := compare_critics(study, measure, list(findings.summaries)):
        report.heading("Which critic is better?")
    for duel in duels:
        report.callout(duel.sentence, "neutral", duel.warnings)
        report.table(*tables.duel_table(duel))

    _add_evidence(report, findings, colours)
    _add_breakdown(report, findings, study, colours, split_by)
    report.heading("Cost")
    report.table(*tables.cost_table(study, findings))
    report.paragraph(tables.COST_NOTE, muted=True)
    for reflection in reflections:
        if reflection.runs:
            _add_reflection(report, reflection, findings, study, measure, colours)
    for each in findings.contrasts:
        _add_examples(report, findings, study, measure, each.variant)


def _add_verdicts(report: Report, findings: Findings, trust: dict[str, list[JudgeNote]]) -> None:
    if len(findings.contrasts) > 1:
        report.paragraph(findings.headline)
    for each in findings.ranked:
        details = [each.basis, *each.warnings, *_trust_lines(trust.get(each.variant, []))]
        report.callout(each.sentence, TONES[findings.metric.tone(each.comparison)], details)


def _trust_lines(notes: Sequence[JudgeNote]) -> list[str]:
    return [f"{note.trust} {note.corrected}" for note in notes]


def _add_evidence(report: Report, findings: Findings, colours: charts.Colours) -> None:
    report.heading("The figures")
    report.table(*tables.variant_table(findings))
    if any(each.comparison.n for each in findings.contrasts):
        caption = "A line is the 95% interval. One that reaches zero means no clear difference."
        report.chart(charts.differences_chart(findings, colours), "Differences", caption)
        report.table(*tables.comparison_table(findings))
        report.chart(charts.wins_chart(findings, colours), "Wins, ties and losses")
    if any(each.mean is not None for each in findings.summaries.values()):
        report.chart(charts.distribution_chart(findings, colours), "Scores")
    if figure := charts.quality_cost_chart(findings, colours):
        report.chart(figure, "Quality against cost", charts.cost_caption(findings))


def _add_breakdown(
    report: Report, findings: Findings, study: Study, colours: charts.Colours, split_by: str | None
) -> None:
    """By the column asked for, or else by the suite's first that makes a few groups."""
    columns = study.columns(findings.baseline)
    usual = next((name for name, column in columns.items() if column.makes_groups), None)
    name = split_by if split_by in columns else usual
    if name is None:
        return
    if slices := break_down(
        findings, case_cells(study.project, study.sides[findings.baseline], columns[name].path)
    ):
        caption = "Groups are small, so take a gap in one as a lead to check, not as a finding."
        report.chart(
            charts.breakdown_chart(slices, findings.metric, colours), f"By {name}", caption
        )


def _add_reflection(
    report: Report,
    reflection: Reflection,
    findings: Findings,
    study: Study,
    measure: Measure,
    colours: charts.Colours,
) -> None:
    name = reflection.variant
    report.heading(f"What reflection did in “{name}”")
    report.chart(reflection_charts.flow_chart(reflection), "From first draft to delivered answer")
    for judge in measure.judges if reflection.revised else ():
        floor = noise_floor(study.project, study.sides[name], measure, judge, reflection)
        unknown = f"The noise of {judge.name} was not measured, and may explain some of these."
        report.paragraph(floor.sentence if floor else unknown)
    report.paragraph(" ".join([cost_sentence(reflection), *critic_sentences(reflection)]))
    if reflection.causes:
        report.table(*tables.causes_table(reflection))
        report.paragraph(tables.CAUSES_NOTE, muted=True)
    found = reflection.what_if
    report.heading("What if it stopped sooner?", level=3)
    report.paragraph(f"{found.headline} {found.reasons} {found.limits}")
    rivals = [each for each in findings.summaries.values() if each.name != name]
    if figure := reflection_charts.what_if_chart(reflection, rivals, colours):
        report.chart(figure, "Quality against cost, for each setting")
    if found.points:
        report.table(*tables.what_if_table(reflection))

    labels = flow_labels(reflection.has_pass_mark)
    for flow in ("fixed", "broken") if study.sides[name].has_answers else ():
        for run in load_runs(study.project, reflection.flows[flow][:1], with_calls=False):
            draft = run.answers[0]
            panels = [("First draft", draft.answer, "\n".join(reasons(run, draft.round, measure)))]
            if draft.critique:
                problems = "\n".join(f"• {issue.problem}" for issue in draft.critique.issues)
                panels.append(("Critique", f"{draft.critique.summary}\n{problems}".strip(), ""))
            grades = "\n".join(reasons(run, run.delivered_round, measure))
            panels.append(("Delivered", run.answer or "", grades))
            report.example(f"{labels[flow]}: {run.question}", panels)


def _add_examples(
    report: Report, findings: Findings, study: Study, measure: Measure, variant: str
) -> None:
    """As many of the variant's widest wins as of its widest losses, so neither is flattered."""
    baseline = findings.baseline
    if not (study.sides[baseline].has_answers and study.sides[variant].has_answers):
        return
    differing = disagreements(findings, variant)
    chosen = differing.groupby(differing["gain"] > 0).head(EXAMPLES_EACH_WAY)
    prompts, settings = definition_changes(study, baseline, variant) or ([], [])
    if not (prompts or settings or len(chosen)):
        return
    report.heading(f"{baseline} and {variant}, side by side")
    for change in prompts:
        report.diff(f"{change.name}, from {baseline} to {variant}", change.before, change.after)
    if settings:
        report.table(["Setting", baseline, variant], settings)
    if len(chosen):
        shown = (
            f"They differ on {count(len(differing), 'case')}. These are the widest gaps each way."
        )
        report.paragraph(shown, muted=True)
    for pair in side_by_side(study.project, findings, measure, variant, chosen):
        panels = [
            (f"{a.variant}: {a.grade}", a.run.answer or "", "\n".join(a.reasons)) for a in pair
        ]
        report.example(pair[0].run.question, panels)
