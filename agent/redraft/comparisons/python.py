"""`redraft.compare`: Compare's verdicts, from Python."""

from collections.abc import Sequence
from typing import Any

from redraft.comparisons.critics import compare_critics
from redraft.comparisons.study import open_study
from redraft.comparisons.tables import comparison_table, duel_table, variant_table
from redraft.core.address import screen_url
from redraft.core.project import Project
from redraft.core.public import listed, public
from redraft.render.notebook import Display


class Compared(dict[str, Any]):
    """Plain data, which a notebook shows as sentences and tables."""

    display: Display

    def _repr_html_(self) -> str:
        return self.display.html()


@public
def compare(
    eval_id: str | Sequence[str],
    baseline: str | None = None,
    *,
    scorer: str | None = None,
    pass_rate: bool = False,
) -> dict[str, Any]:
    """The document that `redraft compare --json` prints, for one eval or several on the same cases.

    The baseline defaults to the first variant, and the metric to the share of runs that pass every
    scorer. `scorer` picks one scorer's values (with `pass_rate`, its passes), `cost` or `latency`.
    """
    project = Project.chosen()
    study = open_study(project, listed(eval_id))
    measure = study.measure(scorer, pass_rate=pass_rate)
    findings = study.compare(measure, baseline or next(iter(study.sides)))
    duels = compare_critics(study, measure, list(findings.summaries))
    first = study.evals[0].eval_id
    compared = Compared(findings.as_dict(), critics=[each.as_dict() for each in duels])
    compared.display = Display(
        [line for each in findings.contrasts for line in (each.sentence, *each.warnings)]
        + [each.sentence for each in duels]
        + list(findings.notes),
        [comparison_table(findings), variant_table(findings), *map(duel_table, duels)],
        screen_url(project, "compare", eval=first, baseline=findings.baseline),
    )
    return compared
