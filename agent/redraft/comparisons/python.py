"""`redraft.compare`: Compare's verdicts, from Python."""

from collections.abc import Sequence
from typing import Any

from redraft.comparisons.study import compare_eval
from redraft.core.project import Project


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
    project = Project.default()
    return compare_eval(project, eval_id, baseline, scorer=scorer, pass_rate=pass_rate).as_dict()
