"""`redraft experiment`: run live experiments, and report on one or on an exported file."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from redraft.cli.common import JsonFlag, print_json, print_table, say, show
from redraft.cli.sheet_options import AUTOMATIC, SheetChoices, sheet_options
from redraft.core.errors import RedraftError
from redraft.core.project import Project

if TYPE_CHECKING:
    from redraft.experiments.analysis import MetricResult, Report
    from redraft.experiments.definition import Experiment
    from redraft.experiments.releases import Release
    from redraft.experiments.switches import Switch

app = typer.Typer(help="Run and read live A/B experiments.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The experiment.")]
Who = Annotated[str | None, typer.Option(help="The name to record. Default: your login.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say which names would switch.")]
Yes = Annotated[bool, typer.Option("--yes", help="Don't ask before a second name switches.")]
CountAs = Annotated[
    Literal["average", "event", "total", "ratio"] | None,
    typer.Option(help="How a user's values add up, for a number of your own."),
]


@app.command()
@sheet_options(user="users", variant="variants", value="values", failed_runs="failed runs")
def report(
    name: Annotated[str | None, typer.Argument(help="The experiment.")] = None,
    file: Annotated[
        Path | None, typer.Option(help="A sheet with the columns user, variant and value.")
    ] = None,
    baseline: Annotated[str | None, typer.Option(help="The arm to compare with.")] = None,
    weights: Annotated[
        str | None, typer.Option(help="A file's planned split, as a=90,b=10. Default: even.")
    ] = None,
    lower_is_better: Annotated[
        bool, typer.Option("--lower-is-better", help="A file's values are better when lower.")
    ] = False,
    metric: Annotated[
        str | None, typer.Option(help="Read a file's values as this, such as escalated or cost.")
    ] = None,
    count_as: CountAs = None,
    as_json: JsonFlag = False,
    reading: SheetChoices = AUTOMATIC,
) -> None:
    """Say whether there is a winner. It is safe to ask as often as you like."""
    from redraft.experiments import summary

    if (name is None) == (file is None):
        raise RedraftError("Give either an experiment's name or --file.")
    project = Project.chosen()
    if file is None:
        from redraft.experiments.definition import load_experiment
        from redraft.experiments.live_report import report_on

        design = {"--weights": weights, "--lower-is-better": lower_is_better}
        design |= {"--metric": metric, "--count-as": count_as}
        if given := [flag for flag, value in design.items() if value] + list(reading.flags):
            raise RedraftError(f"{given[0]} is for files. An experiment has its own design.")
        found = report_on(project, load_experiment(project, str(name)), baseline)
    else:
        from redraft.experiments.files import COLUMNS, parse_weights, report_on_table, users_only

        if baseline is None:
            raise RedraftError("Give --baseline, the variant that the others are compared with.")
        split = parse_weights(weights) if weights else None
        table = users_only(reading.read(file, hints=COLUMNS))
        found = report_on_table(
            table,
            baseline,
            weights=split,
            lower_is_better=lower_is_better,
            metric=metric,
            count_as=count_as,
        )
        for note in table.notes:
            say(note)

    headline, cautions = summary.headline(found), summary.cautions(found)
    if file and not weights and not found.sample_ratio_ok:
        cautions.insert(0, "An even split was assumed. If you planned another, give --weights.")
    if as_json:
        print_json({"summary": headline, "cautions": cautions, **found.to_json()})
        return
    show("\n".join([headline, *cautions]))
    _print_metric(found, found.primary, "primary")
    for other in found.others:
        if other.has_values:
            _print_metric(
                found, other, "guardrail" if other.metric.name in found.guarded else "exploratory"
            )


def _print_metric(found: "Report", result: "MetricResult", role: str) -> None:
    from redraft.experiments import summary

    rows = summary.table(found, result)
    show(f"\n{result.metric.title} ({role})")
    print_table(list(rows[0]), [list(row.values()) for row in rows])


@app.command()
def create(
    name: Name,
    variant: Annotated[
        list[str],
        typer.Option(
            help="NAME, NAME@VERSION or a YAML file. The baseline comes first.", metavar="V"
        ),
    ],
    metric: Annotated[
        str, typer.Option(help="judge, csat, thumbs, escalated, resolved, or a number of your own.")
    ],
    smallest_lift: Annotated[
        float, typer.Option(help="The smallest gain worth having. For a rate, 5 points is 0.05.")
    ],
    weight: Annotated[
        list[int] | None,
        typer.Option(help="One for each variant, in order. Default: even.", metavar="N"),
    ] = None,
    lower_is_better: Annotated[
        bool | None, typer.Option("--lower-is-better/--higher-is-better", show_default=False)
    ] = None,
    count_as: CountAs = None,
    sd: Annotated[float | None, typer.Option(help="The spread expected between users.")] = None,
    answering: Annotated[float, typer.Option(help="The share of users who will have a value.")] = 1,
    guardrail: Annotated[
        list[str] | None,
        typer.Option(
            help="A metric that a winner may not worsen, or none. May be repeated. "
            "Default: escalated, unanswered and violations.",
            metavar="NAME",
        ),
    ] = None,
    judge: Annotated[str | None, typer.Option(help="Judge live runs with this judge.")] = None,
    judge_share: Annotated[float, typer.Option(help="The share of runs to judge.")] = 0.1,
    judge_cap: Annotated[float, typer.Option(help="The most to spend on it, in dollars.")] = 5,
    who: Who = None,
    as_json: JsonFlag = False,
) -> None:
    """Save a draft, and say how many users it needs."""
    from redraft.experiments import lifecycle
    from redraft.experiments.metrics import GUARDRAILS

    project = Project.chosen(make=True)
    draft = lifecycle.design_experiment(
        project,
        name,
        variant,
        metric=metric,
        smallest_lift=smallest_lift,
        weights=weight or None,
        lower_is_better=lower_is_better,
        count_as=count_as,
        sd=sd,
        answering=answering,
        guardrails=[each for each in guardrail or GUARDRAILS if each != "none"],
        judge=judge,
        judge_share=judge_share,
        judge_cap=judge_cap,
    )
    saved = lifecycle.save_draft(project, draft, who)
    _print_experiment(saved, as_json)
    for given, arm in zip(draft.arms, saved.arms, strict=True):
        if given.variant.version is None:
            say(f"The file's variant is kept as {arm.variant.name}@{arm.variant.version}.")
    if saved.users_needed:
        say(f"It needs about {saved.users_needed:,} users.")


@app.command("list")
def list_all(as_json: JsonFlag = False) -> None:
    """List the experiments and the live names."""
    from redraft.experiments.definition import list_experiments
    from redraft.experiments.releases import live_names

    project = Project.chosen()
    experiments = list_experiments(project)
    live = [_release_json(name, releases[-1]) for name, releases in live_names(project).items()]
    if as_json:
        print_json({"experiments": [_experiment_json(each) for each in experiments], "live": live})
        return
    print_table(
        ["Experiment", "Status", "Metric", "Arms"],
        [[e.name, e.status, e.metric, ", ".join(a.name for a in e.arms)] for e in experiments],
    )
    if live:
        show("")
        print_table(["Live name", "Variant", "Version", "From"], [list(r.values()) for r in live])


@app.command()
def start(name: Name, who: Who = None, as_json: JsonFlag = False) -> None:
    """Start splitting users, or resume after a pause. The arms can't change from here on."""
    from redraft.experiments import lifecycle

    project = Project.chosen()
    started = lifecycle.start(project, name, who)
    say(lifecycle.sent_to(project, started))
    _print_experiment(started, as_json)


@app.command()
def pause(name: Name, who: Who = None, as_json: JsonFlag = False) -> None:
    """Give everyone the baseline for now."""
    from redraft.experiments import lifecycle

    project = Project.chosen()
    _print_experiment(lifecycle.pause(project, name, who), as_json)


@app.command()
def stop(name: Name, who: Who = None, as_json: JsonFlag = False) -> None:
    """End it for good, and give everyone the baseline."""
    from redraft.experiments import lifecycle

    project = Project.chosen()
    _print_experiment(lifecycle.stop(project, name, who), as_json)


@app.command()
def promote(
    name: Name,
    live_name: Annotated[str, typer.Option("--as", help="The stable name that clients use.")],
    arm: Annotated[str | None, typer.Option(help="Default: the winner.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Allow an arm that has not won.")] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    who: Who = None,
    as_json: JsonFlag = False,
) -> None:
    """Stop the experiment, and serve its winner under a live name."""
    from redraft.experiments import lifecycle
    from redraft.experiments.switches import switches_of

    project = Project.chosen()
    event = lifecycle.promotion(project, name, live_name, arm, who, force=force)
    _announce(switches := switches_of(project, event), dry_run, yes, as_json)
    release = lifecycle.promote(project, name, live_name, event.arm, who, force=force)
    _print_release(live_name, release, switches, as_json)


@app.command("roll-back")
def roll_back(
    live_name: Annotated[str, typer.Argument(help="The live name.")],
    dry_run: DryRun = False,
    yes: Yes = False,
    who: Who = None,
    as_json: JsonFlag = False,
) -> None:
    """Serve what a live name served before its last promotion."""
    from redraft import store
    from redraft.experiments import lifecycle
    from redraft.experiments.releases import live_names
    from redraft.experiments.switches import switches_of

    project = Project.chosen()
    with store.transaction(project):
        switches = switches_of(project, lifecycle.rolling_back(project, live_name))
        shown = live_names(project)[live_name][-1]
    _announce(switches, dry_run, yes, as_json)
    _print_release(
        live_name, lifecycle.roll_back(project, live_name, who, undoing=shown), switches, as_json
    )


@app.command()
def export(
    name: Name,
    metric: Annotated[str | None, typer.Option(help="Default: the primary metric.")] = None,
) -> None:
    """Print each user's arm and value as CSV, which `report --file` reads."""
    from redraft.experiments.definition import load_experiment
    from redraft.experiments.live_report import export_csv, metric_of
    from redraft.experiments.metrics import BUILT_IN

    project = Project.chosen()
    experiment = load_experiment(project, name)
    sys.stdout.buffer.write(export_csv(project, experiment, metric))
    measured = metric_of(experiment, metric)
    weights = ",".join(f"{arm.name}={arm.weight}" for arm in experiment.arms)
    flags = ["--baseline", experiment.baseline.name, "--weights", weights]
    flags += ["--lower-is-better"] if measured.lower_is_better else []
    if measured.name in BUILT_IN:
        flags += ["--metric", measured.name]
    elif measured.counting:
        flags += ["--count-as", measured.counting]
    say(f"A file doesn't hold the design, so report on it with: {shlex.join(flags)}")


def _experiment_json(experiment: "Experiment") -> dict[str, object]:
    arms = [
        {"arm": a.name, "variant": a.variant.name, "version": a.variant.version, "weight": a.weight}
        for a in experiment.arms
    ]
    shown = experiment.model_dump(include={"name", "status", "metric", "smallest_lift"})
    return shown | {"arms": arms, "users_needed": experiment.users_needed}


def _print_experiment(experiment: "Experiment", as_json: bool) -> None:
    if as_json:
        print_json(_experiment_json(experiment))
    else:
        show(f"{experiment.name}: {experiment.status}.")


def _release_json(live_name: str, release: "Release") -> dict[str, object]:
    variant = release.arm.variant
    return {
        "name": live_name,
        "variant": variant.name,
        "version": variant.version,
        "experiment": release.experiment,
    }


def _announce(switches: "list[Switch]", dry_run: bool, yes: bool, as_json: bool) -> None:
    """Say what is about to switch, and end the command here if it is not to."""
    say("\n".join(each.sentence for each in switches) or "No name will serve anything different.")
    if dry_run:
        if as_json:
            print_json({"switches": switches})
        raise typer.Exit
    if len(switches) > 1 and not yes and sys.stdin.isatty():
        typer.confirm("Go ahead?", abort=True, err=True)


def _print_release(
    live_name: str, release: "Release", switches: "list[Switch]", as_json: bool
) -> None:
    if as_json:
        print_json(_release_json(live_name, release) | {"switches": switches})
    else:
        variant = release.arm.variant
        show(f"{live_name} now serves {variant.name}, version {variant.version}.")
