"""Which answer a person sees next. Every order is a hash: random, yet the same after an undo."""

from datetime import datetime
from typing import Literal, NamedTuple, TypedDict

from redraft.core.project import Project
from redraft.review.queries.labels import Answer, Queue, answer_texts
from redraft.runs.queries.endings import ANSWERED
from redraft.scorers.judges.rubric import EXPECTED_BEHAVIOUR
from redraft.store.connection import read

Pairing = Literal["variants", "revisions"]

# Imported scores with no text leave nothing to read.
ANSWERS = f"""
    SELECT
        run_id, delivered_round AS round, eval_id, case_id, case_hash, seen, variant, repeat,
        revisions
    FROM store.run_facts
    WHERE {ANSWERED}
        AND NOT (source = 'import' AND answer_words = 0) AND steered_from IS NULL
"""

# Unlike IS NOT DISTINCT FROM, this lets DuckDB skip the row groups of other evals.
_IN_POOL = "(eval_id = $eval OR ($eval IS NULL AND eval_id IS NULL))"

_JUDGE_APPLIES = f"""(
    $judge <> '{EXPECTED_BEHAVIOUR}' OR case_id IN (
        SELECT case_id FROM store.eval_cases
        WHERE eval_id = $eval AND list_contains(scopes, 'behaviour')
    )
)"""

# A person's own shuffle of an eval, or of all that is outside evals. It takes whole cases, with
# one repeat of each variant, so that labels pair up; further repeats come after every case.
SHUFFLED = f"""
    SELECT *, row_number() OVER (
        ORDER BY lap, md5(concat($who, $judge, eval_id, case_id)), md5($who || run_id)
    ) AS place
    FROM (
        SELECT *, row_number() OVER (
            PARTITION BY case_id, variant ORDER BY md5(run_id || $who)
        ) AS lap
        FROM ({ANSWERS})
        WHERE {_IN_POOL} AND {_JUDGE_APPLIES}
    )
"""

# An eval's revised runs, or those outside evals that the judge has scored, in one
# shuffle for everybody. A run's two answers share its `turn`, and
# come in either order, so that the labeller can't tell which is the draft.
BEFORE_AND_AFTER = f"""
    SELECT run_id, unnest([0, round]) AS round, variant, seen, md5($judge || run_id) AS turn
    FROM ({ANSWERS}) WHERE {_IN_POOL} AND revisions > 0 AND round > 0 AND {_JUDGE_APPLIES}
        AND (eval_id IS NOT NULL
            OR run_id IN (SELECT run_id FROM store.scores WHERE scorer = $judge))
"""

DRAWN = "SELECT * FROM store.label_states WHERE judge = $judge AND queue = 'random'"

_JUDGED = f"""
    SELECT run_id, round, arg_max(passed, scored_at) AS passed
    FROM store.scores JOIN ({ANSWERS}) USING (run_id, round)
    WHERE scorer = $judge
    GROUP BY run_id, round
"""

_CANDIDATES: dict[Queue, str] = {
    # Limits on cost and time say nothing about whether an answer is good.
    "judge_vs_check": f"""
        SELECT run_id, round FROM ({_JUDGED}) j
        JOIN (
            SELECT run_id, round, bool_and(passed) AS passed FROM store.scores
            WHERE scorer IN (SELECT scorer FROM store.eval_scorers WHERE kind = 'check')
                AND NOT regexp_matches(scorer, '^(not_)?max_(cost|seconds)')
            GROUP BY run_id, round
        ) c USING (run_id, round)
        WHERE j.passed <> c.passed
    """,
    "judge_vs_thumbs": f"""
        SELECT run_id, round FROM ({_JUDGED}) JOIN feedback USING (run_id)
        WHERE passed <> (thumb = 'up')
            AND run_id NOT IN (SELECT run_id FROM store.run_ends WHERE fallback IS NOT NULL)
    """,
    # Both answers are queued, so that being here doesn't tell the labeller which one failed.
    "broken": f"""
        SELECT DISTINCT a.run_id, unnest([0, a.round]) AS round
        FROM ({ANSWERS}) a
        JOIN store.scores last ON last.run_id = a.run_id AND last.round = a.round
        JOIN store.scores draft ON draft.run_id = a.run_id AND draft.round = 0
            AND draft.scorer = last.scorer AND draft.scorer_version = last.scorer_version
        WHERE a.revisions > 0 AND draft.passed AND NOT last.passed
    """,
    "second_opinion": """
        SELECT run_id, round FROM labels WHERE judge = $judge AND labeller <> $who
        GROUP BY run_id, round HAVING count(*) = 1
    """,
}

_PAIRS: dict[Pairing, str] = {
    "variants": f"""
        WITH one_each AS (
            SELECT * FROM ({ANSWERS}) WHERE eval_id = $eval
            QUALIFY row_number() OVER (PARTITION BY case_id, variant ORDER BY md5(run_id)) = 1
        )
        SELECT a.run_id AS run_a, a.round AS round_a, b.run_id AS run_b, b.round AS round_b
        FROM one_each a JOIN one_each b ON a.case_id = b.case_id AND a.run_id < b.run_id
    """,
    "revisions": f"""
        SELECT run_id AS run_a, 0 AS round_a, run_id AS run_b, round AS round_b FROM ({ANSWERS})
        WHERE {_IN_POOL} AND revisions > 0 AND round > 0
    """,
}
_PAIRS_TRIED_FIRST = 5


class Place(NamedTuple):
    """A person's place in a queue: the answer to show, and how many are `done` and `left`.

    `drawn_with` holds the other variants' answers to the same case, which come straight after.
    """

    answer: Answer | None
    done: int
    left: int
    drawn_with: list[Answer]


class Pool(TypedDict):
    """An eval's answers or, with no id, those from outside evals."""

    eval_id: str | None
    name: str | None
    created_at: datetime | None
    answers: int
    judges: list[str]


class Prompts(TypedDict):
    system: str
    prompt: str


class _Standing(TypedDict):
    next: list[tuple[str, int, str | None]] | None
    done: int
    waiting: int


class _Pair(TypedDict):
    run_a: str
    round_a: int
    run_b: str
    round_b: int
    place: str
    chosen: bool


class _CountedPair(_Pair):
    done: int


def next_answer(
    project: Project, queue: Queue, judge: str, labeller: str, eval_id: str | None = None
) -> Place:
    """Only the two random queues keep to `eval_id`, where None means answers from outside evals."""
    where: dict[str, str | None] = {"judge": judge, "who": labeller}
    mine = "SELECT * FROM store.label_states WHERE judge = $judge AND labeller = $who"
    if queue == "random":
        # An answer labelled from another queue is still drawn, or the sample would lack exactly
        # the likely mistakes.
        where["eval"] = eval_id
        rows = f"""
            SELECT run_id, round, place, d.run_id IS NULL AS waiting, d.labelled AS done,
                concat(eval_id, ' ', lap, ' ', case_id) AS draw
            FROM ({SHUFFLED}) LEFT JOIN (
                SELECT run_id, round, count(value) > 0 AS labelled FROM ({DRAWN}) GROUP BY ALL
            ) d USING (run_id, round)
        """
    elif queue == "drafts":
        where["eval"] = eval_id
        rows = f"""
            SELECT run_id, round, turn || md5(concat($who, run_id, round)) AS place,
                d.run_id IS NULL AS waiting, d.labelled AS done, NULL AS draw
            FROM ({BEFORE_AND_AFTER}) LEFT JOIN (
                SELECT run_id, round, count(value) > 0 AS labelled FROM store.label_states
                WHERE judge = $judge GROUP BY ALL
            ) d USING (run_id, round)
        """
    elif queue == "skipped":
        rows = f"""
            SELECT run_id, round, given_at AS place, value IS NULL AS waiting, false AS done,
                NULL AS draw
            FROM ({mine})
        """
    else:
        rows = f"""
            SELECT run_id, round, md5(concat($who, run_id, round)) AS place,
                m.run_id IS NULL AS waiting, m.value IS NOT NULL AS done, NULL AS draw
            FROM ({_CANDIDATES[queue]}) LEFT JOIN ({mine}) m USING (run_id, round)
        """
    with read(project) as db:
        found = db.only(
            _Standing,
            "SELECT arg_min((run_id, round, draw), place, 20) FILTER (waiting) AS next, "
            f"count(*) FILTER (done) AS done, count(*) FILTER (waiting) AS waiting FROM ({rows})",
            where,
        )
    if not found["next"]:
        return Place(None, found["done"], 0, [])
    (run_id, number, draw), *later = found["next"]
    drawn_with = [Answer(*each[:2]) for each in later if eval_id and draw and each[2] == draw]
    return Place(Answer(run_id, number), found["done"], found["waiting"], drawn_with)


def next_pair(
    project: Project, pairing: Pairing, labeller: str, eval_id: str | None
) -> tuple[tuple[Answer, Answer] | None, int]:
    """Two different answers to one case, in random order, and how many choices are made."""
    pairs = f"""
        SELECT p.*, md5(concat($who, run_a, run_b)) AS place, c.run_a IS NOT NULL AS chosen
        FROM ({_PAIRS[pairing]}) p
        LEFT JOIN (
            SELECT DISTINCT least(first_run_id, second_run_id) AS run_a,
                greatest(first_run_id, second_run_id) AS run_b
            FROM store.preferences WHERE by_person AND chooser = $who
        ) c USING (run_a, run_b)
    """
    first_different = f"""
        SELECT p.* FROM ({pairs}) p
        JOIN store.rounds a ON a.run_id = p.run_a AND a.round = p.round_a
        JOIN store.rounds b ON b.run_id = p.run_b AND b.round = p.round_b
        WHERE NOT chosen AND a.answer <> b.answer ORDER BY place LIMIT 1
    """
    where = {"who": labeller, "eval": eval_id}
    with read(project) as db:
        rows = db.select(
            _CountedPair,
            f"SELECT *, count(*) FILTER (chosen) OVER () AS done FROM ({pairs}) "
            f"ORDER BY chosen, place LIMIT {_PAIRS_TRIED_FIRST}",
            where,
        )
        done = rows[0]["done"] if rows else 0
        # Reading texts is the slow part, so the whole eval is read only if the first few match.
        for row in (row for row in rows if not row["chosen"]):
            pair = _in_random_order(row)
            texts = answer_texts(project, [each.run_id for each in pair])
            if texts[pair[0]]["answer"] != texts[pair[1]]["answer"]:
                return pair, done
        found = db.first(_Pair, first_different, where) if len(rows) == _PAIRS_TRIED_FIRST else None
    return _in_random_order(found) if found else None, done


def _in_random_order(row: _Pair) -> tuple[Answer, Answer]:
    a, b = Answer(row["run_a"], row["round_a"]), Answer(row["run_b"], row["round_b"])
    return (a, b) if int(row["place"], 16) % 2 else (b, a)


def review_pools(project: Project) -> list[Pool]:
    """Each eval that has answers to read, newest first, then what is outside evals (no id)."""
    with read(project) as db:
        return db.select(
            Pool,
            f"""
            SELECT eval_id, name, created_at, answers, coalesce(judges, []) AS judges
            FROM (SELECT eval_id, count(*) AS answers FROM ({ANSWERS}) GROUP BY eval_id)
            LEFT JOIN store.evals USING (eval_id)
            LEFT JOIN (
                SELECT eval_id, list(scorer ORDER BY position) AS judges FROM store.eval_scorers
                WHERE kind = 'judge' GROUP BY eval_id
            ) USING (eval_id)
            WHERE eval_id IS NULL OR name IS NOT NULL
            ORDER BY created_at DESC NULLS LAST
        """,
        )


def variant_prompts(project: Project, eval_id: str) -> list[Prompts]:
    """The system prompts and templates of all of an eval's variants, with no names."""
    with read(project) as db:
        return db.select(
            Prompts,
            """
            SELECT variant_definition ->> 'system' AS system,
                variant_definition ->> 'prompt' AS prompt
            FROM store.run_starts WHERE run_id IN (
                SELECT min(run_id) FROM store.run_starts WHERE eval_id = ? GROUP BY variant_hash
            )
            """,
            [eval_id],
        )
