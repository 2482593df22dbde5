"""The numbers behind a comparison. No query here reads an answer's text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from redraft.core.project import Project
from redraft.core.records import Score, Variant, now
from redraft.runs.queries.selection import where_clause
from redraft.runs.selection import Selection
from redraft.scorers.scoring import NOT_FOR_SCORING
from redraft.store.connection import read
from redraft.store.spool import Rows

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class EvalScorer:
    """`decides` is false for an imported score, which has no pass mark unless it is 0 or 1."""

    name: str
    version: str
    kind: str
    scope: str
    decides: bool

    @property
    def model(self) -> str | None:
        return self.version.rpartition("/")[0] if self.kind == "judge" else None


@dataclass(frozen=True)
class Side:
    """One variant in one eval. Two versions of a variant are always two sides.

    Or else, in no eval, those of the `wanted` runs that one `scorer` has seen.
    """

    eval_id: str
    variant: str
    version: int | None = None
    revises: bool = False
    has_answers: bool = False
    critic_model: str | None = None
    strategy: str | None = None
    wording: str | None = None
    broke_rule: bool = False

    wanted: Selection | None = None
    scorer: EvalScorer | None = None

    @property
    def runs(self) -> str:
        """The common tables `runs`, `own_scorers` and `replayed`, which take `where`."""
        if self.wanted is None:
            return _OF_AN_EVAL
        return _OF_A_SELECTION.replace("{selected}", where_clause(self.wanted)[0])

    @property
    def where(self) -> dict[str, Any]:
        if self.wanted is None or self.scorer is None:
            return {"eval": self.eval_id, "variant": self.variant}
        by = {"by": self.scorer.name, "by_version": self.scorer.version}
        return where_clause(self.wanted)[1] | by


class SideCosts(TypedDict):
    """`answers` and `judges` at their original prices, and what was `spent`. None if unknown."""

    answers: float | None
    judges: float | None
    spent: float | None


class Rejudgement(TypedDict):
    run_id: str
    passed: bool | None
    first_passed: bool | None
    failed_anyway: bool


class PairwiseChoice(TypedDict):
    case: str
    version: str
    model: str
    criterion: str
    reason: str
    baseline_first: bool
    baseline_run_id: str
    variant_run_id: str
    pick: Literal["baseline", "variant", "tie"] | None


class _AsRun(TypedDict):
    variant_definition: dict[str, Any]
    model: str | None
    critic_model: str | None


# A run that was cut short is made again when its eval resumes, so it is not yet a result.
_OF_AN_EVAL = """
runs AS (
    SELECT f.*, c.scopes, f.stop_reason = 'error' OR f.delivered_round IS NULL AS errored
    FROM store.run_facts f
    JOIN store.eval_cases c ON c.eval_id = $eval AND c.case_id = f.case_id
    WHERE f.eval_id = $eval AND f.variant = $variant
        AND f.stop_reason NOT IN ('cancelled', 'interrupted')
),
own_scorers AS (FROM store.eval_scorers WHERE eval_id = $eval),
replayed AS (SELECT run_id FROM store.replays WHERE eval_id = $eval)"""

# Each run is its own case. Those of one user, else one conversation, else one question, are alike.
_OF_A_SELECTION = """
runs AS (
    SELECT
        * REPLACE (
            run_id AS case_hash,
            coalesce('user ' || user_id, 'talk ' || coalesce(conversation, if(
                run_id IN (SELECT conversation FROM store.run_starts WHERE follows IS NOT NULL),
                run_id, NULL
            )), seen) AS seen
        ),
        ['all'] AS scopes, false AS errored
    FROM store.run_facts
    WHERE {selected} AND steered_from IS NULL AND delivered_round IS NOT NULL
        AND stop_reason NOT IN ('cancelled', 'interrupted', 'error') AND run_id IN (
            SELECT run_id FROM store.scores WHERE scorer = $by AND scorer_version = $by_version
        )
),
own_scorers AS (SELECT $by AS scorer, $by_version AS scorer_version, 'all' AS scope),
replayed AS (SELECT '' AS run_id)"""

_NOT_DUE = f"(^|: )({'|'.join(NOT_FOR_SCORING)})"

# An answer that lacks a due score has no result. Keeping it when another scorer fails it, but not
# when they pass it, would turn a judge's outage into a fall.
GRADES = f"""
due AS (
    FROM own_scorers WHERE list_contains(CAST($scorers AS VARCHAR[]), scorer)
), grades AS (
    SELECT
        a.run_id, a.round, max(s.value) AS value,
        CASE WHEN count(s.passed) = count(*) THEN min(CAST(s.passed AS INTEGER)) END AS passed,
        NOT coalesce(bool_or(s.value IS NULL AND regexp_matches(s.reason, '{_NOT_DUE}')), false)
            AS due
    FROM answers a
    JOIN due d ON list_contains(a.scopes, d.scope)
    LEFT JOIN store.scores s
        ON s.run_id = a.run_id AND s.round = a.round
        AND s.scorer = d.scorer AND s.scorer_version = d.scorer_version
    GROUP BY a.run_id, a.round
)"""

_APPLIES = "(len($scorers) = 0 OR list_has_any(r.scopes, (SELECT list(scope) FROM due)))"


def load_sides(project: Project, eval_id: str) -> list[Side]:
    """The eval's variants, in its order."""
    with read(project) as db:
        return db.select(
            Side,
            """
            SELECT
                v.eval_id, v.variant, max(f.variant_version) AS version,
                coalesce(bool_or(f.revisions > 0 OR f.stop_reason IN
                    ('accepted', 'max_revisions', 'critic_failed')), false) AS revises,
                coalesce(bool_or(f.answer_words > 0), false) AS has_answers,
                max(f.critic_model) AS critic_model, max(f.strategy) AS strategy,
                max(f.wording) AS wording, coalesce(bool_or(f.broke_rule), false) AS broke_rule,
                NULL AS wanted, NULL AS scorer
            FROM store.eval_variants v
            LEFT JOIN store.run_facts f ON f.eval_id = $eval AND f.variant = v.variant
            WHERE v.eval_id = $eval
            GROUP BY v.eval_id, v.variant, v.position ORDER BY v.position
            """,
            {"eval": eval_id},
        )


def load_eval_scorers(project: Project, eval_id: str) -> list[EvalScorer]:
    with read(project) as db:
        return db.select(
            EvalScorer,
            "SELECT scorer AS name, scorer_version AS version, kind, scope, decides "
            "FROM store.eval_scorers WHERE eval_id = ? ORDER BY position",
            [eval_id],
        )


def load_definition(project: Project, side: Side) -> Variant | None:
    """The variant as it ran, with the models that it was given."""
    with read(project) as db:
        row = db.first(
            _AsRun,
            "SELECT variant_definition, model, critic_model FROM store.run_starts "
            "WHERE eval_id = $eval AND variant = $variant LIMIT 1",
            side.where,
        )
    if row is None:
        return None
    models = {"model": row["model"], "critic_model": row["critic_model"]}
    return Variant.model_validate(row["variant_definition"] | models)


def evals_sharing_cases(project: Project, eval_id: str) -> dict[str, int]:
    """The other evals that ran any of this one's cases, each with how many."""
    with read(project) as db:
        return db.mapping(
            """
            SELECT eval_id, count(DISTINCT case_hash) AS shared FROM store.run_starts
            WHERE eval_id <> $eval
                AND case_hash IN (SELECT case_hash FROM store.run_starts WHERE eval_id = $eval)
            GROUP BY eval_id
            """,
            {"eval": eval_id},
        )


def compared_before(project: Project, sides: Sequence[Side], fewest: int) -> bool:
    """Whether an earlier eval ran the first side and another on just a part of these runs."""
    with read(project) as db:
        return db.value(
            """
            WITH now AS (
                SELECT variant_hash, case_hash, repeat, model, started_at,
                    eval_id || variant = $sides[1] AS is_baseline
                FROM store.run_starts
                WHERE list_contains($sides, eval_id || variant) AND source <> 'import'
            ), earlier AS (
                SELECT eval_id, count(DISTINCT case_hash) AS cases,
                    count(DISTINCT (case_hash, repeat)) AS runs
                FROM store.run_starts JOIN now USING (variant_hash, case_hash, repeat, model)
                WHERE NOT list_contains($evals, eval_id)
                    AND run_starts.started_at < (SELECT min(started_at) FROM now)
                GROUP BY eval_id HAVING bool_or(is_baseline) AND bool_or(NOT is_baseline)
            )
            SELECT count(*) > 0 FROM earlier
            WHERE cases >= $fewest AND runs < (SELECT count(DISTINCT (case_hash, repeat)) FROM now)
            """,
            {
                "sides": [side.eval_id + side.variant for side in sides],
                "evals": [side.eval_id for side in sides],
                "fewest": fewest,
            },
        )


def delivered_results(project: Project, side: Side, scorers: Sequence[str]) -> "pd.DataFrame":
    """A row for each run that any of `scorers` is for, with the grade of its delivered answer."""
    with read(project) as db:
        return db.frame(
            f"""
            WITH {side.runs},
            answers AS (
                SELECT run_id, delivered_round AS round, scopes FROM runs WHERE NOT errored
            ), {GRADES}
            SELECT
                r.run_id, r.case_hash AS "case", r.case_id, r.delivered_round AS round,
                r.repeat, r.seen, r.outage, r.broke_rule, coalesce(g.due, true) AS due,
                r.run_id IN (FROM replayed) AS replayed, r.started_at, r.variant AS made_by,
                r.errored AS error, g.value, CAST(g.passed AS DOUBLE) AS passed, r.cost, r.seconds,
                CAST(r.input_tokens + r.output_tokens AS DOUBLE) AS tokens,
                CAST(nullif(r.answer_words, 0) AS DOUBLE) AS words
            FROM runs r LEFT JOIN grades g USING (run_id)
            WHERE {_APPLIES}
            ORDER BY r.repeat, r.case_hash, r.run_id
            """,
            side.where | {"scorers": list(scorers)},
        )


def side_costs(project: Project, side: Side) -> SideCosts:
    def total(calls: str) -> str:
        known = f"count(*) FILTER ({calls} AND cost IS NULL) = 0"
        return f"CASE WHEN {known} THEN coalesce(sum(cost) FILTER ({calls}), 0) END"

    with read(project) as db:
        return db.only(
            SideCosts,
            f"""
            SELECT
                CASE WHEN count(*) FILTER (scorer IS NULL) > 0 THEN {total("scorer IS NULL")}
                END AS answers,
                {total("scorer IS NOT NULL")} AS judges, {total("NOT cached")} AS spent
            FROM store.calls
            WHERE role <> 'tool' AND run_id IN
                (SELECT run_id FROM store.run_starts WHERE eval_id = $eval AND variant = $variant)
            """,
            side.where,
        )


def case_columns(project: Project, side: Side) -> dict[str, bool]:
    """The suite's further columns that vary, fewest values first, and whether each makes groups."""
    with read(project) as db:
        return db.mapping(
            """
            WITH cases AS (
                SELECT CAST(case_definition -> 'vars' AS MAP(VARCHAR, VARCHAR)) AS vars
                FROM store.run_starts WHERE eval_id = $eval AND variant = $variant AND repeat = 0
            ), columns AS (
                SELECT cell.key AS name, count(DISTINCT hash(cell.value)) AS kinds, count(*) AS n
                FROM (SELECT unnest(map_entries(vars)) AS cell FROM cases) GROUP BY name
            )
            SELECT name, kinds <= least(n / 2, 50) AS groups FROM columns
            WHERE kinds > 1 OR n < (SELECT count(*) FROM cases) ORDER BY kinds, name
            """,
            side.where,
        )


def case_cells(project: Project, side: Side, path: Sequence[str]) -> "pd.Series":
    """Each case's value at a path such as `["vars", "topic"]`, indexed by what results pair on."""
    pointer = "".join("/" + part.replace("~", "~0").replace("/", "~1") for part in path)
    with read(project) as db:
        frame = db.frame(
            """
            SELECT case_hash, min(left(
                json_extract_string(store.whole(s.case_definition, s.text_id), $at), 200
            )) AS cell
            FROM store.run_starts s WHERE eval_id = $eval AND variant = $variant
            GROUP BY case_hash ORDER BY case_hash
            """,
            side.where | {"at": pointer},
        )
    return frame.set_index("case_hash")["cell"]


def rejudgement_rows(run_id: str, scores: Sequence[Score]) -> Rows:
    kept = {"round", "scorer", "scorer_version", "value", "passed"}
    where = {"run_id": run_id, "judged_at": now()}
    return {"rejudgements": [score.model_dump(include=kept) | where for score in scores]}


def load_rejudgements(
    project: Project, side: Side, judge: EvalScorer, others: Sequence[str] = ()
) -> list[Rejudgement]:
    """Each second look beside the first. `failed_anyway` says that one of `others` failed it."""
    with read(project) as db:
        return db.select(
            Rejudgement,
            f"""
            WITH {side.runs}, answers AS (
                SELECT j.*, r.scopes FROM store.rejudgements j JOIN runs r USING (run_id)
                WHERE j.scorer = $judge AND j.scorer_version = $version
            ), {GRADES}
            SELECT
                a.run_id, a.passed, s.passed AS first_passed,
                coalesce(g.passed = 0, false) AS failed_anyway
            FROM answers a JOIN store.scores s USING (run_id, round, scorer, scorer_version)
            LEFT JOIN grades g USING (run_id, round)
            """,
            side.where | {"judge": judge.name, "version": judge.version, "scorers": list(others)},
        )


def pairwise_judge_rows(version: str, model: str, criterion: str) -> Rows:
    row = {"version": version, "model": model, "criterion": criterion, "asked_at": now()}
    return {"pairwise_judges": [row]}


def load_pairwise(
    project: Project, baseline: Side, variant: Side, version: str | None = None
) -> list[PairwiseChoice]:
    """The pairwise judge's choices between two sides, from one version: by default, the latest."""
    with read(project) as db:
        return db.select(
            PairwiseChoice,
            """
            WITH sides AS (
                SELECT
                    run_id, case_hash, CASE
                        WHEN eval_id = $eval AND variant = $variant THEN 'variant'
                        WHEN eval_id = $base_eval AND variant = $base THEN 'baseline'
                    END AS side
                FROM store.run_facts WHERE eval_id IN ($eval, $base_eval)
            )
            SELECT
                a.case_hash AS "case", j.version, j.model, j.criterion, p.reason,
                a.side = 'baseline' AS baseline_first,
                if(baseline_first, a.run_id, b.run_id) AS baseline_run_id,
                if(baseline_first, b.run_id, a.run_id) AS variant_run_id,
                CASE p.choice WHEN 'first' THEN a.side WHEN 'second' THEN b.side ELSE p.choice
                END AS pick
            FROM store.preferences p
            JOIN store.pairwise_judges j ON j.version = p.chooser_version AND NOT p.by_person
            JOIN sides a ON a.run_id = p.first_run_id
            JOIN sides b ON b.run_id = p.second_run_id AND b.side <> a.side
            QUALIFY j.version = coalesce($version, arg_max(j.version, j.asked_at) OVER ())
            ORDER BY p.given_at
            """,
            variant.where
            | {"base_eval": baseline.eval_id, "base": baseline.variant, "version": version},
        )
