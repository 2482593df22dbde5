"""`redraft compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from redraft.cli.common import JsonFlag, print_json, print_table, printable, say, show
from redraft.cli.sheet_options import AUTOMATIC, SheetChoices, sheet_options
from redraft.core.errors import RedraftError
from redraft.core.files import replacing
from redraft.core.project import Project

if TYPE_CHECKING:
    from redraft.comparisons.critics import Duel
    from redraft.comparisons.measure import Measure
    from redraft.comparisons.study import Study
    from redraft.comparisons.verdicts import Findings

app = typer.Typer()


@app.command()
@sheet_options(
    case="case ids",
    variant="variants",
    score="scores",
    scorer="scorers' names",
    input="questions",
    expected="expected answers",
    context="contexts",
    answer="answers",
    repeat="repeats' numbers",
    round="rounds' numbers",
    error="errors",
    cost="costs",
    seconds="latencies",
)
def compare(
    eval_ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="[EVAL_ID]...", help="An eval or `last`, or several to pair up."),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            help="The variant that the others are held against. Default: an eval's first."
        ),
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option(help="A sheet with the columns case, variant and score, or one a variant."),
    ] = None,
    variant: Annotated[
        list[str] | None,
        typer.Option(help="Compare only this variant. May be repeated.", metavar="NAME"),
    ] = None,
    scorer: Annotated[
        str | None,
        typer.Option(help="A scorer as typed, cost or latency. Default: passing every scorer."),
    ] = None,
    pass_rate: Annotated[
        bool, typer.Option("--pass-rate", help="Compare a judge's passes, not its mean score.")
    ] = False,
    lower_is_better: Annotated[
        bool | None,
        typer.Option(
            "--lower-is-better/--higher-is-better",
            help="The direction of a file's scores. Default: as their name says.",
            show_default=False,
        ),
    ] = None,
    fail_if_worse: Annotated[
        bool,
        typer.Option(
            "--fail-if-worse",
            help="Exit with 1 if a variant is significantly worse, or can't be compared at all.",
        ),
    ] = False,
    min_lift: Annotated[
        float | None,
        typer.Option(
            help="Exit with 1 unless each variant's whole interval reaches this gain. For a rate, "
            "5 points is 0.05. Below zero, it is the most that may be lost.",
            metavar="X",
        ),
    ] = None,
    markdown: Annotated[
        Path | None, typer.Option(help="Also write a summary for a pull request here.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Also write an HTML report here.")] = None,
    as_json: JsonFlag = False,
    reading: SheetChoices = AUTOMATIC,
) -> None:
    """Say whether variants differ from a baseline, case by case."""
    if bool(eval_ids) == bool(file):
        raise RedraftError("Give either an eval's id or --file.")
    if file and baseline is None:
        raise RedraftError("Give --baseline, the variant that the others are compared with.")
    if file and pass_rate:
        raise RedraftError("--pass-rate is for an eval's judge. A file's scores have no pass mark.")
    if eval_ids and (lower_is_better is not None or reading.flags):
        flags = ", ".join(reading.flags) or "--lower-is-better and --higher-is-better"
        raise RedraftError(f"An eval needs no such flags ({flags}). They go with --file.")

    study = measure = None
    duels: list[Duel] = []
    project = Project.chosen()
    if file:
        from redraft.comparisons.score_file import compare_file

        findings = compare_file(
            file,
            baseline or "",
            variant,
            scorer=scorer,
            lower_is_better=lower_is_better,
            reading=reading,
        )
    else:
        from redraft.comparisons.critics import compare_critics
        from redraft.comparisons.study import open_study

        study = open_study(project, eval_ids or [])
        measure = study.measure(scorer, pass_rate=pass_rate)
        findings = study.compare(measure, *_sides(study, baseline, variant))
        duels = compare_critics(study, measure, list(findings.summaries))
    if not findings.contrasts:
        raise RedraftError(f"There is no other variant to compare with {findings.baseline}.")

    failures, gated = [], fail_if_worse or min_lift is not None
    if gated:
        from redraft.comparisons.gate import gate_failures

        failures = gate_failures(findings, study, if_worse=fail_if_worse, min_lift=min_lift)
    if markdown:
        from redraft.comparisons.pull_request import summary

        _write(markdown, summary(findings, study, measure, failures))
    if report:
        from redraft.comparisons.report import comparison_report

        _write(report, comparison_report(project, findings, study, measure))
    if as_json:
        gate = {"passed": not failures, "problems": failures} if gated else None
        print_json(findings.as_dict() | {"critics": [d.as_dict() for d in duels], "gate": gate})
    else:
        _print_findings(findings)
        _print_duels(duels)
        if study and measure and measure.judges:
            _print_trust(findings, study, measure)
    if failures:
        for each in failures:
            say(f"Failed: {each}")
        raise typer.Exit(1)


def _sides(
    study: "Study", baseline: str | None, variants: list[str] | None
) -> tuple[str, list[str] | None]:
    """With several files in an eval from --baseline-ref, each has a baseline of its own."""
    earlier = [name for each in study.evals for name in each.baselines]
    if len(earlier) < 2 or (baseline and (variants or baseline not in earlier)):
        return baseline or next(iter(study.sides)), variants
    own = {name: [v for v in study.sides if name.startswith(f"{v}@")] for name in earlier}
    baseline = baseline or next((name for name in own if own[name] == variants), None)
    if baseline is None:
        raise RedraftError(
            f"This eval has several baselines: {', '.join(earlier)}. Choose one with --baseline, "
            "or its variant with --variant."
        )
    return baseline, own[baseline]


def _print_findings(findings: "Findings") -> None:
    from redraft.comparisons.tables import comparison_table

    for each in findings.ranked:
        show(each.sentence)
        for line in (each.basis, *(f"Warning: {warning}" for warning in each.warnings)):
            show(f"  {line}")
        show("")
    direction = "lower" if findings.metric.lower_is_better else "higher"
    show(f"Compared on: {findings.metric.name} ({direction} is better)")
    print_table(*comparison_table(findings))
    for note in findings.notes:
        say(note)


def _print_duels(duels: "list[Duel]") -> None:
    from redraft.comparisons.tables import duel_table

    for duel in duels:
        show("\n" + " ".join([duel.sentence, *duel.warnings]))
        print_table(*duel_table(duel))


def _print_trust(findings: "Findings", study: "Study", measure: "Measure") -> None:
    from redraft.comparisons.trust import trust_by_variant

    own, shared = trust_by_variant(study, measure, findings)
    notes = [*shared, *(note for each in own.values() for note in each)]
    show("")
    for line in dict.fromkeys(line for note in notes for line in (note.trust, note.corrected)):
        show(line)


def _write(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(printable(text).encode())
    say(f"Wrote {path}.")
