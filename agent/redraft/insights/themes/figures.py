"""Themes in words and figures. Every count is of stored runs."""

from dataclasses import dataclass, replace

from redraft.comparisons.gaps import weigh
from redraft.comparisons.reflection.analysis import DELIVERED, DRAFT, Reflection
from redraft.core.project import Project
from redraft.core.wording import count, joined
from redraft.insights.themes import queries as stored
from redraft.insights.themes.queries import Fault, Rest
from redraft.render.notebook import TextTable
from redraft.runs.selection import Selection
from redraft.stats.intervals import Interval
from redraft.stats.paired import FEWEST_CASES, Comparison
from redraft.stats.wording import Unit, format_diff, format_interval, format_value


@dataclass(frozen=True)
class Topic:
    """`reflection` allows for the number of topics."""

    theme_id: str
    name: str
    run_ids: list[str]
    up: int
    down: int
    mean: float | None = None
    interval: Interval | None = None
    reflection: Comparison | None = None


def fault_sentence(fault: Fault) -> str:
    introduced = f", {fault.introduced:,} of them introduced by a revision" * bool(fault.introduced)
    return f"{fault.delivered:,} delivered{introduced}" + f"; {fault.mended:,} mended" * bool(
        fault.mended
    )


def evidence_sentence(fault: Fault) -> str:
    sources = {
        "scorers' reasons": fault.by_scorers,
        "people's comments": fault.by_comments,
        "the critic's issues": fault.by_critics,
    }
    if not (used := [f"{name} ({count(runs, 'run')})" for name, runs in sources.items() if runs]):
        return "It was found only in first drafts."
    alone = fault.by_critics and not fault.by_scorers + fault.by_comments
    return (
        f"It rests on {joined(used)}."
        + " Nothing confirms the critic, which may be wrong." * bool(alone)
    )


def rest_sentence(rest: Rest, what: str) -> str:
    """`what` is said of the runs that fit no theme."""
    parts = [
        rest.fit_none and f"{count(rest.fit_none, 'run')} {what}",
        rest.unexplained and f"{count(rest.unexplained, 'run')} failed with no reason given",
        rest.unsorted and f"{count(rest.unsorted, 'run')} not sorted yet",
    ]
    said = [each for each in parts if each]
    return f"Besides these: {'; '.join(said)}." if said else ""


def find_topics(
    project: Project, wanted: Selection, reflection: Reflection | None
) -> tuple[list[Topic], Rest]:
    """The largest first."""
    names = {each.theme_id: each.name for each in stored.load_themes(project, "topic")}
    runs = stored.topics_by_run(project, wanted)
    topics = [
        Topic(
            str(key),
            names[str(key)],
            list(own["run_id"]),
            int((own["thumb"] == "up").sum()),
            int((own["thumb"] == "down").sum()),
        )
        for key, own in runs.groupby("theme_id")
    ]
    topics.sort(key=lambda each: (-len(each.run_ids), each.name))
    unsorted = int((~runs["is_sorted"]).sum())
    rest = Rest(unsorted, int(runs["theme_id"].isna().sum()) - unsorted, 0)
    return _with_scores(topics, reflection) if reflection else topics, rest


def topic_table(topics: list[Topic], unit: Unit) -> TextTable:
    def row(topic: Topic) -> list[str]:
        ends = " to ".join(format_value(end, unit) for end in topic.interval or ())
        thumbs = f"{topic.up:,} up, {topic.down:,} down" if topic.up + topic.down else "–"
        level = format_value(topic.mean, unit) + f" ({ends})" * bool(ends)
        return [topic.name, f"{len(topic.run_ids):,}", level, thumbs, _pays(topic.reflection, unit)]

    level = "Pass rate" if unit == "rate" else "Mean score"
    return ["Topic", "Runs", level, "Thumbs", "Does reflection pay?"], list(map(row, topics))


def _pays(result: Comparison | None, unit: Unit) -> str:
    if result is None or not result.n:
        return "–"
    word = {"better": "Yes", "worse": "No, it harms", "inconclusive": "Not clear"}[result.verdict]
    if result.withheld or result.n < FEWEST_CASES:
        return "No verdict" if result.withheld else "Too few runs"
    ends = format_interval(result.ci_low, result.ci_high, unit)
    return f"{word}: {format_diff(result.diff, unit)} ({ends})"


def _with_scores(topics: list[Topic], reflection: Reflection) -> list[Topic]:
    metric, summaries = reflection.findings.metric, reflection.findings.summaries
    before, after = (summaries[side].by_case for side in (DRAFT, DELIVERED))
    pairs = [tuple(side[side.index.isin(t.run_ids)] for side in (before, after)) for t in topics]
    tested = weigh(pairs, metric, later_look=False)
    scored = []
    for topic, (_, own), (result, _) in zip(topics, pairs, tested, strict=True):
        values = own["value"].dropna()
        if why := reflection.unsound or (reflection.doubt if result.verdict == "better" else ""):
            result = result.withhold(why)
        scored.append(
            replace(
                topic,
                mean=float(values.mean()) if len(values) else None,
                interval=metric.interval(values) if len(values) else None,
                reflection=result if reflection.revised else None,
            )
        )
    return scored
