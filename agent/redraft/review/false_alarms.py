"""How often people dismiss a critic's issues."""

from redraft.core.project import Project
from redraft.core.wording import cause_label
from redraft.render.notebook import TextTable
from redraft.review.queries.rulings import rulings_by_kind
from redraft.runs.selection import Selection
from redraft.stats.agreement import clustered_rate

NOT_A_SAMPLE = (
    "This is the opinion of those who chose to look, not a random sample. People mostly step in "
    "where a critique seems wrong, so the rate over all critiques is probably lower."
)


def false_alarm_table(project: Project, wanted: Selection) -> TextTable:
    rows = []
    for each in rulings_by_kind(project, wanted):
        found = clustered_rate(each.dismissed, each.run_ids)
        rows.append([
            each.variant + f" v{each.version}" * bool(each.version),
            cause_label(each.criterion, each.category),
            f"{found.count:,} of {found.total:,}",
            f"{found.rate:.0%} ({found.ci_low:.0%} to {found.ci_high:.0%})",
        ])  # fmt: skip
    return ["Critic of", "Kind of issue", "Dismissed", "False alarms (95% interval)"], rows
