"""For live traffic: how often each rule was checked, mended and still broken."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from redraft import store
from redraft.core.address import screen_url
from redraft.core.project import Project
from redraft.core.records import now
from redraft.core.wording import count
from redraft.insights.queries.principles import RuleCounts, lapses, rule_counts
from redraft.runs.queries.log import find_runs
from redraft.runs.selection import RuleStatus, Selection
from redraft.tables.write import require_xlsx_fits, write_xlsx

STATUSES: dict[RuleStatus, str] = {
    "passed": "Met at once",
    "fixed": "Mended",
    "still violated": "Still broken",
    "unchecked": "Not checked",
}
BASIS = (
    "Code checks a requirement. A model checks a principle, and can be wrong. One that it could "
    "not check counts as broken."
)


@dataclass(frozen=True)
class Audit:
    project: Project
    wanted: Selection
    runs: int
    broken: int
    rules: list[RuleCounts]

    @property
    def sentence(self) -> str:
        if not self.rules:
            return f"No rule applied to any of {count(self.runs, 'live run')}."
        if not self.broken:
            return f"No answer broke a rule, in {count(self.runs, 'live run')}."
        reached = any(each.delivered for each in self.rules)
        fate = "Some were delivered all the same." if reached else "None of them was delivered."
        return (
            f"In {self.broken:,} of {count(self.runs, 'live run')}, no answer met the rules. {fate}"
        )

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "rule": each.rule,
                "kind": each.kind,
                "checked": each.runs - each.unchecked,
                "mended": each.fixed,
                "still_broken": each.violated,
                "not_checked": each.unchecked,
                "delivered_broken": each.delivered,
            }
            for each in self.rules
        ]

    def write(self, path: Path) -> None:
        """A workbook that can be handed on: it has no question, answer or user's id."""
        require_xlsx_fits(sum(each.fixed + each.violated + each.unchecked for each in self.rules))
        wanted, rows = self.wanted, self.rows()
        about = {
            "Finding": self.sentence,
            "From (UTC)": str(wanted.since or "The first run"),
            "To (UTC)": str(wanted.until or now().date()),
            "Variants": ", ".join(wanted.variants) or "All",
            "Model": wanted.model or "Any",
            "Project": self.project.name,
            "Method": BASIS,
        }
        log = screen_url(self.project, "log", run="{}").replace("%7B%7D", "{}")
        runs = (
            [
                f"{each.started_at:%Y-%m-%d %H:%M:%S}",
                *(each.variant, each.variant_version, each.rule, STATUSES[each.status]),
                *(each.withheld, each.run_id, log.replace("{}", each.run_id)),
            ]
            for each in lapses(self.project, wanted)
        )
        columns = ["time_utc", "variant", "version", "rule", "status", "withheld", "run_id", "link"]
        write_xlsx(
            path,
            {
                "Rules": (list(rows[0]) if rows else ["rule"], rows),
                "Runs": (columns, runs),
                "About": (["audit", "live traffic"], map(list, about.items())),
            },
        )


def load_audit(project: Project, wanted: Selection) -> Audit:
    live = replace(wanted, source="live")
    with store.read(project):
        runs, broken = (
            find_runs(project, each, limit=1).total
            for each in (live, replace(live, broke_rule=True))
        )
        return Audit(project, live, runs, broken, rule_counts(project, live))
