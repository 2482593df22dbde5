"""Saying so when a variant was not given its full chance.

Such runs are scored on their best answer so far. Unannounced, a critic that can't be read would
pass for proof that reflection makes no difference.
"""

from redraft.core.project import Project
from redraft.core.records import CUT_SHORT
from redraft.core.wording import count, shorten
from redraft.runs.queries.endings import early_stops, tool_use


def early_stop_warnings(
    project: Project, eval_id: str, variant: str, label: str | None = None
) -> list[str]:
    name, warnings = label or variant, []
    if (tools := tool_use(project, eval_id).get(variant)) and tools["cause"]:
        warnings.append(
            f"{tools['failed']:,} of {count(tools['calls'], 'tool call')} of {name} failed, and it "
            f"answered without them. Most often: {shorten(tools['cause'], 200)}"
        )
    found = early_stops(project, eval_id).get(variant)
    if found is None:
        return warnings
    runs = count(found["runs"], "run")
    if found["broke_rule"]:
        warnings.append(
            f"In {found['broke_rule']:,} of {runs} of {name}, no answer met its rules, so the run "
            f"fails whatever its scores. Most often: {shorten(found['rule'], 200)}"
        )
    if found["critic_failed"]:
        warnings.append(
            f"In {found['critic_failed']:,} of {runs} of {name}, the critic's reply could not be "
            "read, so revising stopped there. Try another critic model before you judge reflection."
        )
    if found["at_limit"]:
        warnings.append(
            f"In {found['at_limit']:,} of {runs}, {name} reached one of its limits and delivered "
            "its best answer so far. It might score differently with higher limits."
        )
    cut = {"length": found["length"], "content_filter": found["content_filter"]}
    return warnings + [
        f"In {cut[ending]:,} of {runs} of {name}, the answer was {words}, and scored as it stood."
        for ending, words in CUT_SHORT.items()
        if cut[ending]
    ]
