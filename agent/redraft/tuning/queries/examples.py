"""What history can teach: good answers and better revisions."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.runs.queries.selection import where_clause
from redraft.runs.selection import Selection
from redraft.store.connection import read

_READ_AT_ONCE = 1000
SEARCH_SUFFIX = " (search)"
"""Ends the name of the variant under which a prompt search's trials are stored."""
_TRIAL = f"(source = 'eval' AND eval_id IS NULL AND ends_with(variant, '{SEARCH_SUFFIX}'))"


@dataclass(frozen=True)
class ExampleFilter:
    """Which delivered answers to learn from, among the selected `runs`.

    With no filter on quality, an answer needs a person's approval or a pass from all its scorers,
    unless `unchecked` also admits those that nobody has graded. Whatever the filters, one with a
    bad sign is never taken.
    """

    runs: Selection = field(default_factory=Selection)
    scorer: str | None = None
    min_score: float | None = None
    min_label: float | None = None
    thumbs_up: bool = False
    unchecked: bool = False

    def __post_init__(self) -> None:
        if self.min_score is not None and not self.scorer:
            raise RedraftError("A lowest score needs a scorer, as scorers have different scales.")
        if self.min_label is not None and not 1 <= self.min_label <= 5:
            raise RedraftError("People's labels go from 1 to 5.")
        if self.runs.since and self.runs.until and self.runs.since > self.runs.until:
            raise RedraftError("The first day comes after the last one.")


class SearchedCase(TypedDict):
    asked: dict[str, Any]
    put_to: dict[str, Any]


class RunText(TypedDict):
    """`draft` is empty unless pairs were asked for."""

    run_id: str
    case_definition: dict[str, Any]
    variant_definition: dict[str, Any]
    answer: str
    draft: str
    used_tools: bool
    cut_off: bool
    digest: str


# A CSAT of 3 is no complaint, but nor is it an answer to learn from.
_BAD_OUTCOMES = """
bad_outcomes AS (
    SELECT run_id, experiment, user_id, metric FROM store.outcomes
    WHERE CASE metric
        WHEN 'escalated' THEN value = 1 WHEN 'csat' THEN value < 4
        ELSE metric IN ('resolved', 'thumbs') AND value = 0
    END
)
"""

# The same words to the same question are the same answer, in whichever run they were turned down.
_ASKED = "coalesce(nullif(question, ''), case_hash)"
_TURNED_DOWN = f"""
WITH {_BAD_OUTCOMES}, faulted AS (
    SELECT run_id, round FROM labels WHERE NOT passed
    UNION SELECT run_id, delivered_round FROM store.run_ends WHERE run_id IN (
        SELECT run_id FROM store.thumbs WHERE thumb = 'down'
        UNION SELECT run_id FROM bad_outcomes
    )
)
SELECT DISTINCT md5(to_json([{_ASKED}, answer]))
FROM store.rounds SEMI JOIN faulted USING (run_id, round) JOIN store.run_starts USING (run_id)
"""

_ANSWERS = f"""
{_BAD_OUTCOMES}, answered AS (
    SELECT
        run_id, delivered_round AS round, experiment, user_id, {_TRIAL} AND $any_variant AS trial
    FROM selected
    WHERE stop_reason NOT IN ('error', 'cancelled', 'interrupted') AND answer_words > 0
        AND NOT broke_rule
), latest AS (
    SELECT run_id, round, scorer, scorer_version, value, passed
    FROM store.scores SEMI JOIN answered USING (run_id)
    QUALIFY row_number() OVER (PARTITION BY run_id, round, scorer ORDER BY scored_at DESC) = 1
), graded AS (
    SELECT
        run_id, round, bool_and(coalesce(passed, false)) AS all_passed,
        max(value) FILTER (scorer = $scorer) AS score,
        bool_or(passed) FILTER (scorer = $scorer) AS scorer_passed
    FROM latest GROUP BY ALL
), failed AS (
    -- A person's label stands in for that judge's score, and --min-score for its pass mark.
    SELECT run_id, round FROM latest s
    ANTI JOIN labels l ON l.run_id = s.run_id AND l.round = s.round AND l.judge = s.scorer
    WHERE NOT s.passed AND s.scorer IS DISTINCT FROM $scorer
), let_down AS (
    -- What names no run is about all that the user was told. So is an escalation.
    SELECT a.run_id FROM answered a JOIN bad_outcomes o USING (user_id)
    WHERE coalesce(o.experiment = a.experiment, o.run_id IS NULL)
        AND (o.run_id IS NULL OR o.metric = 'escalated')
), labelled AS (
    SELECT run_id, round, avg(value) AS label, bool_and(passed) AS approved FROM labels GROUP BY ALL
), chosen AS (
    SELECT
        a.run_id, a.round,
        ($filtered OR l.approved OR f.thumb = 'up' OR g.all_passed) IS TRUE AS vouched,
        CASE
            WHEN a.trial THEN 'search_trials'
            WHEN a.run_id IN (SELECT run_id FROM let_down)
                OR (NOT $pairs AND (a.run_id, a.round) IN (SELECT (run_id, round) FROM failed))
                OR (NOT vouched AND c.verdict = 'revise')
            THEN 'bad_signs'
        END AS fault
    FROM answered a
    LEFT JOIN graded g USING (run_id, round)
    LEFT JOIN labelled l USING (run_id, round)
    LEFT JOIN store.critiques c USING (run_id, round)
    LEFT JOIN feedback f USING (run_id)
    WHERE (vouched OR $unchecked)
        AND ($scorer::VARCHAR IS NULL OR CASE
            WHEN $min_score::DOUBLE IS NULL THEN g.scorer_passed ELSE g.score >= $min_score END)
        AND ($min_label::DOUBLE IS NULL OR l.label >= $min_label)
        AND (NOT $thumbs_up OR f.thumb = 'up')
)
"""

# Each vote is above zero where the revision beat the first draft. A critic has no vote.
_BETTER_THAN_DRAFT = """
, revised AS (
    SELECT c.* FROM chosen c JOIN store.rounds r USING (run_id, round) WHERE r.kind = 'revision'
), marks AS (
    SELECT run_id, round, judge, avg(value) AS value FROM labels GROUP BY ALL
), votes AS (
    SELECT run_id, false AS by_person, later.value - draft.value AS vote
    FROM revised JOIN latest later USING (run_id, round)
    JOIN latest draft USING (run_id, scorer, scorer_version)
    WHERE draft.round = 0 AND coalesce(scorer = $scorer, true)
    UNION ALL
    SELECT run_id, true, later.value - draft.value
    FROM revised JOIN marks later USING (run_id, round) JOIN marks draft USING (run_id, judge)
    WHERE draft.round = 0
    UNION ALL
    SELECT r.run_id, true, CASE
        WHEN choice = 'tie' THEN 0 WHEN (choice = 'first') = (first_round = r.round) THEN 1 ELSE -1
    END
    FROM revised r JOIN preferences ON first_run_id = r.run_id AND second_run_id = r.run_id
    WHERE by_person AND choice IS NOT NULL
        AND least(first_round, second_round) = 0 AND greatest(first_round, second_round) = r.round
), improved AS (
    SELECT run_id FROM votes GROUP BY run_id
    HAVING coalesce(
        max(vote) FILTER (by_person) > 0 AND min(vote) FILTER (by_person) >= 0,
        max(vote) > 0 AND min(vote) >= 0
    )
)
"""

# The bounds let DuckDB skip the row groups of other runs, since ids sort by time.
_TEXTS = f"""
WITH wanted AS (SELECT unnest(from_json($ids, '["VARCHAR"]')) AS run_id),
answers AS (
    SELECT run_id, round, answer FROM store.rounds SEMI JOIN wanted USING (run_id)
    WHERE run_id BETWEEN $first AND $last
), calls AS (
    SELECT
        run_id, bool_or(role = 'tool') AS used_tools,
        list(round) FILTER (
            role = 'author' AND finish_reason IN ('length', 'refusal', 'content_filter')
        ) AS cut_off
    FROM store.calls SEMI JOIN wanted USING (run_id)
    WHERE run_id BETWEEN $first AND $last GROUP BY run_id
)
SELECT
    run_id, store.whole(s.case_definition, s.text_id) AS case_definition,
    s.variant_definition, a.answer,
    if($pairs, draft.answer, '') AS draft, coalesce(c.used_tools, false) AS used_tools,
    (list_contains(c.cut_off, e.delivered_round) OR (e.details ->> 'cut_short') <> '') IS TRUE
        AS cut_off,
    md5(to_json([{_ASKED}, a.answer])) AS digest
FROM store.run_starts s JOIN store.run_ends e USING (run_id)
JOIN answers a USING (run_id) JOIN answers draft USING (run_id) LEFT JOIN calls c USING (run_id)
WHERE a.round = e.delivered_round AND draft.round = 0 AND run_id BETWEEN $first AND $last
ORDER BY run_id DESC
"""


def matching_runs(project: Project, wanted: ExampleFilter, *, pairs: bool) -> dict[str, str | None]:
    """Ids, newest first, each with any reason to leave it out that needs no reading of its text.

    With `pairs`, only runs whose revision is known to beat their draft.
    """
    where, parameters = where_clause(wanted.runs)
    selected = f"WITH selected AS (FROM store.run_facts WHERE {where}),"
    parameters |= {name: value for name, value in vars(wanted).items() if name != "runs"} | {
        "any_variant": wanted.runs.variant is None,
        "filtered": bool(wanted.scorer or wanted.min_label or wanted.thumbs_up or pairs),
        "pairs": pairs,
    }
    source = "SELECT run_id, fault FROM chosen"
    if pairs:
        source = f"{_BETTER_THAN_DRAFT} {source} SEMI JOIN improved USING (run_id)"
    with read(project) as db:
        return db.mapping(f"{selected} {_ANSWERS} {source} ORDER BY run_id DESC", parameters)


def turned_down(project: Project) -> set[str]:
    """The `digest`, as `run_texts` gives it, of each answer that a person was unhappy with."""
    with read(project) as db:
        return set(db.column(_TURNED_DOWN))


def searched_cases(project: Project) -> list[SearchedCase]:
    """Each case that a prompt search has had answered, with one variant that it was put to."""
    with read(project) as db:
        return db.select(
            SearchedCase,
            f"""SELECT any_value(store.whole(s.case_definition, s.text_id)) AS asked,
                any_value(variant_definition) AS put_to
            FROM store.run_starts s JOIN store.run_ends USING (run_id)
            WHERE {_TRIAL} AND delivered_round IS NOT NULL GROUP BY case_hash, variant""",
        )


def run_texts(project: Project, run_ids: Sequence[str], *, pairs: bool) -> Iterator[RunText]:
    """Each run's case, variant and answers, read a batch at a time."""
    for start in range(0, len(run_ids), _READ_AT_ONCE):
        ids = run_ids[start : start + _READ_AT_ONCE]
        parameters = {"ids": json.dumps(ids), "first": min(ids), "last": max(ids), "pairs": pairs}
        with read(project) as db:
            rows = db.select(RunText, _TEXTS, parameters)
        yield from rows


def filter_choices(project: Project) -> tuple[list[str], list[str]]:
    """The variants and the scorers that history has."""
    with read(project) as db:
        return (
            db.column("SELECT DISTINCT variant FROM store.run_starts ORDER BY 1"),
            db.column("SELECT DISTINCT scorer FROM store.scores ORDER BY 1"),
        )
