"""`redraft.compare`: Compare's verdicts, from Python."""

from collections.abc import Sequence
from typing import Any

from redraft.comparisons.study import compare_eval
from redraft.comparisons.tables import comparison_table, variant_table
from redraft.core.address import screen_url
from redraft.core.project import Project
from redraft.core.public import listed, public
from redraft.evals.queries.definition import load_eval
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
    findings = compare_eval(project, eval_id, baseline, scorer=scorer, pass_rate=pass_rate)
    first = load_eval(project, listed(eval_id)[0]).eval_id
    compared = Compared(findings.as_dict())
    compared.display = Display(
        [line for each in findings.contrasts for line in (each.sentence, *each.warnings)]
        + list(findings.notes),
        [comparison_table(findings), variant_table(findings)],
        screen_url(project, "compare", eval=first, baseline=findings.baseline),
    )
    return compared
