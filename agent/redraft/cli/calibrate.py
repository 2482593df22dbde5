"""`redraft calibrate`: a judge against people's labels."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from redraft.cli.common import JsonFlag, print_json, print_table, say, show
from redraft.cli.sheet_options import AUTOMATIC, SheetChoices, sheet_options
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.tables.yaml_files import names_yaml

if TYPE_CHECKING:
    from redraft.stats.ppi import Corrected

app = typer.Typer()

_FIGURES = {
    "agreement": "Exact agreement",
    "kappa": "Cohen's kappa",
    "weighted_kappa": "Weighted kappa",
    "spearman": "Spearman",
    "kendall": "Kendall tau-b",
}


def _text(*names: str, help: str) -> Any:
    return typer.Option(*names, help=help, show_default=False)


@app.command()
@sheet_options(judge="the judge's scores", human="people's labels", case="case ids")
def calibrate(
    judge: Annotated[
        str | None, _text(help="A judge whose answers were labelled in Review.")
    ] = None,
    file: Annotated[
        Path | None, _text(help="A sheet with columns judge and human, blank where not labelled.")
    ] = None,
    version: Annotated[
        str | None, _text("--judge-version", help="The judge's version. Default: the newest.")
    ] = None,
    eval_id: Annotated[
        str | None,
        _text("--eval", help="The eval to correct. Default: the newest with random labels."),
    ] = None,
    rescore: Annotated[
        bool,
        typer.Option("--rescore", help="First score the labelled answers with today's rubric."),
    ] = False,
    judge_model: Annotated[str | None, _text(help="The model for --rescore.")] = None,
    concurrency: Annotated[int | None, _text(help="Calls in flight, for --rescore (8).")] = None,
    requests_per_minute: Annotated[float | None, _text(help="A rate limit for --rescore.")] = None,
    max_spend: Annotated[float | None, _text(help="A cap in dollars for --rescore.")] = None,
    pass_mark: Annotated[
        float | None, _text(help="A file's lowest passing value. Default: 4 on 1-5, 1 on 0/1.")
    ] = None,
    random_sample: Annotated[
        bool,
        typer.Option("--random-sample", help="The file's labelled rows were drawn at random."),
    ] = False,
    as_json: JsonFlag = False,
    reading: SheetChoices = AUTOMATIC,
) -> None:
    """Measure a judge against people's labels, and correct its mean score."""
    given = {
        "concurrency": concurrency,
        "requests_per_minute": requests_per_minute,
        "max_spend": max_spend,
    }
    limits = {name: value for name, value in given.items() if value is not None}
    for_rescore: dict[str, Any] = {"--judge-model": judge_model}
    for_rescore |= {f"--{name.replace('_', '-')}": value for name, value in limits.items()}
    for_judge = {"--judge-version": version, "--eval": eval_id, "--rescore": rescore or None}
    problems: list[str] = []
    for_file = {"--pass-mark": pass_mark, "--random-sample": random_sample or None}
    for_file |= dict.fromkeys(reading.flags, True)
    project = Project.chosen()
    if judge is not None and file is None:
        _refuse(for_file, "works only with --file")
        _refuse({"--judge-version": (rescore and version) or None}, "can't be used with --rescore")
        _refuse({} if rescore else for_rescore, "works only with --rescore")
        if rescore:
            version, problems = _rescore(project, judge, judge_model, limits)
        result = _from_history(project, _name_of(project, judge), version, eval_id)
        result |= {"problems": problems} if rescore else {}
    elif file is not None and judge is None:
        _refuse(for_judge | for_rescore, "works only with --judge")
        result = _from_file(file, reading, pass_mark, random_sample)
    else:
        raise RedraftError("Give either --judge NAME or --file FILE.")
    for note in result["notes"]:
        say(note)
    if as_json:
        print_json(result)
    else:
        _print(result)
    for problem in problems:
        say(f"Failed: {problem}")
    if problems:
        say("Run the same command again to score the rest.")
        raise typer.Exit(1)


def _refuse(options: dict[str, Any], why: str) -> None:
    for name, value in options.items():
        if value is not None:
            raise RedraftError(f"{name} {why}.")


def _from_file(
    file: Path, reading: SheetChoices, pass_mark: float | None, random_sample: bool
) -> dict[str, Any]:
    from redraft.review.score_file import HINTS, calibrate_sheet

    found = calibrate_sheet(
        reading.read(file, HINTS), pass_mark=pass_mark, random_sample=random_sample
    )
    return found.trust.as_dict() | {
        "judge_mean": found.corrected.judge_estimate,
        "corrected_mean": _interval(found.corrected),
        "notes": found.notes,
    }


def _name_of(project: Project, judge: str) -> str:
    from redraft.library.queries.judges import resolve_judge

    return resolve_judge(project, judge).name if names_yaml(judge) else judge


def _rescore(
    project: Project, name: str, model: str | None, limits: dict[str, Any]
) -> tuple[str, list[str]]:
    """Returns the judge's version, and why it has not scored every labelled answer."""
    from redraft import store
    from redraft.cli.progress import run_job
    from redraft.library.queries.judges import judge_version_rows
    from redraft.models.destinations import sent_to
    from redraft.review.rescoring import current_judge, rescoring_job

    judge = current_judge(project, name, model)
    job = rescoring_job(project, judge, limits)
    say(sent_to([("judge", judge.choice)]))
    store.append(project, judge_version_rows([judge]))
    problems = run_job(job)
    say(f"Scored again: {job.progress.tally}")
    return judge.version, problems


def _from_history(
    project: Project, name: str, version: str | None, eval_id: str | None
) -> dict[str, Any]:
    from redraft import store
    from redraft.evals.queries.definition import load_eval
    from redraft.review.calibration import calibrate_judge, find_version
    from redraft.review.corrected import correct_eval, correct_variants
    from redraft.review.queries.calibration import evals_judged_by
    from redraft.review.rescoring import compare_versions, previous_version

    with store.read(project):
        judge = find_version(project, name, version)
        if judge is None:
            return _never_used(name)
        found = calibrate_judge(project, judge)
        usable = [row["eval_id"] for row in evals_judged_by(project, name, judge.version)]
        eval_id = load_eval(project, eval_id).eval_id if eval_id else next(iter(usable), None)
        if eval_id and eval_id not in usable:
            raise RedraftError(f"The eval {eval_id} was not scored by {name} {judge.version}.")
        overall = correct_eval(project, judge, eval_id) if eval_id else None
        variants = correct_variants(project, judge, eval_id) if eval_id else {}
        earlier = previous_version(project, judge)
        change = compare_versions(calibrate_judge(project, earlier), found) if earlier else None

    means, notes = {key: each["value"] for key, each in variants.items()}, found.notes
    if overall is None:
        notes.append("No corrected score: no eval uses this version of the judge.")
    elif overall.figure is None:
        notes.append(overall.sentence)
    people = found.between_people
    return found.trust.as_dict() | {
        "judge": name,
        "judge_version": judge.version,
        "eval_id": eval_id,
        "judge_mean": overall and overall.uncorrected,
        "corrected_mean": _interval(overall.figure if overall else None),
        "variants": [
            {"name": key, "judge_mean": each.uncorrected, "corrected_mean": _interval(each.figure)}
            for key, each in means.items()
        ],
        "confusion": found.confusion,
        "between_people": {"n": people.n, "agreement": people.exact, "kappa": people.kappa},
        "length_bias": found.length_bias,
        "change": earlier
        and change
        and {
            "judge_version": earlier.version,
            "verdict": change.comparison.verdict,
            "sentence": change.sentence,
        },
        "notes": notes,
    }


def _never_used(name: str) -> dict[str, Any]:
    from redraft.stats.trust import assess_judge

    return assess_judge([], [], pass_mark=None).as_dict() | {
        "judge": name,
        "judge_mean": None,
        "corrected_mean": _interval(None),
        "notes": [f"The judge {name} has scored nothing yet. Run an eval with it, or --rescore."],
    }


def _interval(figure: "Corrected | None") -> dict[str, float | None]:
    return {key: getattr(figure, key, None) for key in ("estimate", "ci_low", "ci_high")}


def _print(result: dict[str, Any]) -> None:
    def number(value: float | None) -> str:
        return "undefined" if value is None else f"{value:.3f}"

    def with_interval(value: float | None, low: float | None, high: float | None) -> str:
        return number(value) + ("" if low is None else f" ({number(low)} to {number(high)})")

    show(result["sentence"] + "\n")
    rows = [("Labelled", f"{result['n']:,}")]
    rows += [(label, number(result[key])) for key, label in _FIGURES.items()]
    for key in ("false_passes", "false_fails"):
        if rate := result[key]:
            figure = with_interval(rate.rate, rate.ci_low, rate.ci_high)
            rows.append((key.replace("_", " ").capitalize(), figure))
    for each in [result, *result.get("variants", [])]:
        of = f", {each['name']}" if "name" in each else ""
        rows.append((f"Judge's mean{of}", number(each["judge_mean"])))
        rows.append((f"Corrected mean{of}", with_interval(*each["corrected_mean"].values())))
    print_table(["Figure", "Value (95% interval)"], rows)
    if change := result.get("change"):
        show(f"\nAgainst {change['judge_version']}. {change['sentence']}")
