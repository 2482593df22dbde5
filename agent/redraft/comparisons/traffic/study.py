"""A selection of runs as a study of one side."""

from dataclasses import replace

from redraft import store
from redraft.comparisons.queries import EvalScorer, Side
from redraft.comparisons.study import Study, measures_of
from redraft.comparisons.traffic import queries as stored
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.importers.results import IMPORTED_EITHER_WAY
from redraft.models.choice import undated
from redraft.runs.selection import Selection
from redraft.tables.errors import listed, quoted

THESE_RUNS = "These runs"
PICKED = (
    "The scored runs were picked by how they turned out. Score all of the runs, or a random "
    "sample of them, and don't filter by thumbs, outcomes or scores."
)
_UNLIKELY = 0.001


def usable_scorers(project: Project, wanted: Selection) -> dict[str, EvalScorer]:
    """By a label, the best to go by first. A lesser version of a scorer has that in its label."""
    found: dict[str, EvalScorer] = {}
    for each in stored.scorers_of(project, wanted):
        if each.version != IMPORTED_EITHER_WAY:
            found[f"{each.name} ({each.version})" if each.name in found else each.name] = each
    return found


def traffic_study(project: Project, wanted: Selection, scorer: str | None = None) -> Study | None:
    """None if nothing has scored them. Its first measure is the pass rate, where there is one."""
    with store.read(project):
        scorers = usable_scorers(project, wanted)
        if scorer is not None and scorer not in scorers:
            known = (
                f"They have scores from {listed(list(scorers))}."
                if scorers
                else "They have no scores."
            )
            raise RedraftError(f"These runs have no usable scores from {quoted(scorer)}. {known}")
        if not scorers:
            return None
        by = scorers[scorer or next(iter(scorers))]
        makers, unsound = stored.makers_of(project, wanted), _why_unsound(project, wanted, by)
    shared = [each for each in makers.critic_models if undated(each) == undated(by.model or "")]
    side = Side(
        "",
        makers.variant or THESE_RUNS,
        makers.version,
        makers.revises,
        has_answers=True,
        critic_model=next(iter(shared), None),
        wanted=wanted,
        scorer=by,
    )
    measures = [
        replace(m, metric=replace(m.metric, pooled=True)) for m in measures_of([by]) if m.scorers
    ]
    return Study(project, [], {THESE_RUNS: side}, measures, {}, unsound)


def _why_unsound(project: Project, wanted: Selection, by: EvalScorer) -> str:
    """Among runs that went badly, reflection would look worse than it is."""
    if wanted.thumbs or wanted.outcome or wanted.passed is not None:
        return PICKED
    if len(groups := stored.coverage(project, wanted, by)) < 2:
        return ""
    from scipy.stats import fisher_exact

    table = [[each.unhappy, each.runs - each.unhappy] for each in groups]
    return PICKED if fisher_exact(table).pvalue < _UNLIKELY else ""
