"""A comparison as short Markdown, for a pull request."""

import re
from collections.abc import Iterator, Sequence

from redraft.comparisons.examples import side_by_side
from redraft.comparisons.measure import Measure
from redraft.comparisons.study import Study
from redraft.comparisons.tables import cost_table, ranking_table
from redraft.comparisons.verdicts import Findings, disagreements
from redraft.core.settings import redact
from redraft.core.wording import count, shorten
from redraft.render.notebook import TextTable

_MOST_CASES, _MOST_SHOWN, _LONGEST_TEXT = 3, 9, 500


def summary(
    findings: Findings, study: Study | None, measure: Measure | None, failures: Sequence[str]
) -> str:
    blocks = [f"**Failed:** {_inline(each)}" for each in failures]
    cases = max(min(_MOST_CASES, _MOST_SHOWN // len(findings.contrasts)), 1)
    blocks += _blocks(findings, study, measure, cases)
    for record in study.evals if study else ():
        facts = [
            f"Redraft eval `{record.eval_id}`",
            count(record.cases, "case"),
            record.commit_label,
        ]
        blocks.append(f"<sub>{' · '.join(filter(None, facts))}</sub>")
    return "\n\n".join(blocks) + "\n"


def _blocks(
    findings: Findings, study: Study | None, measure: Measure | None, cases: int
) -> Iterator[str]:
    yield f"### {_inline(findings.headline)}"
    yield f"Compared on: {_inline(findings.metric.name)}."
    yield _table(ranking_table(findings))
    doubts = dict.fromkeys([*(w for c in findings.contrasts for w in c.warnings), *findings.notes])
    if doubts:
        yield "\n".join(f"- {_inline(each)}" for each in doubts)
    if not (study and measure):
        return
    yield _table(cost_table(study, findings))
    for contrast in findings.ranked:
        differing = disagreements(findings, contrast.variant)
        # Among gaps of one size, what got worse comes first.
        widest = differing.sort_values("gain").sort_values(
            "gain", key=abs, ascending=False, kind="stable"
        )
        shown = side_by_side(study.project, findings, measure, contrast.variant, widest[:cases])
        if shown:
            share = f"{len(shown)} of {len(differing):,}"
            yield f"**Changed most with {_inline(contrast.variant)}** ({share})"
        for pair in shown:
            lines = [f"Question: {_short(pair[0].run.question)}"]
            for each in pair:
                lines += ["", f"{_short(each.variant)} ({each.grade}): {_short(each.run.answer)}"]
                lines += [f"  {_short(reason, 200)}" for reason in each.reasons[:3] if not each.won]
            yield _fenced("\n".join(lines))


def _short(text: str | None, length: int = _LONGEST_TEXT) -> str:
    return shorten(redact(text or ""), length)


def _table(table: TextTable) -> str:
    columns, rows = table
    lines = [" | ".join(map(_inline, row)) for row in [columns, *rows]]
    return "\n".join(
        f"| {line} |" for line in [lines[0], " | ".join(["---"] * len(columns)), *lines[1:]]
    )


def _inline(text: str) -> str:
    """A joiner after @ or # keeps GitHub from notifying a person or linking an issue."""
    escaped = re.sub(r"[\\`*_\[\]<>|$~&]", r"\\\g<0>", " ".join(redact(text).split()))
    return re.sub(r"(?<!\w)[@#]", "\\g<0>\u2060", escaped)


def _fenced(text: str) -> str:
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}text\n{text}\n{fence}"
