"""People's labels and choices beside a judge's scores."""

from datetime import datetime
from typing import Literal, NamedTuple, TypedDict

from redraft.core.project import Project
from redraft.review.queries.labels import Answer
from redraft.review.queries.queues import ANSWERS, BEFORE_AND_AFTER, DRAWN, SHUFFLED
from redraft.scorers.scoring import JUDGE_FAILED
from redraft.store.connection import read

# Every answer of these evals has a label, so nobody picked which.
_WHOLLY_LABELLED = f"""
    SELECT eval_id FROM ({ANSWERS})
    LEFT JOIN (SELECT DISTINCT run_id, round, true AS has FROM labels WHERE judge = $judge)
        USING (run_id, round)
    WHERE eval_id IS NOT NULL GROUP BY eval_id HAVING count(has) = count(*)
"""

# A score that is missing through the judge's own fault: a failed call, or an unreadable reply.
_FAILED = "s.value IS NULL AND (s.raw_reply IS NOT NULL OR starts_with(s.reason, $failed))"

NOT_BLIND = "not blind"
"""The `chooser_version` of a person who could see which variant wrote which answer."""
_CHOICE = "first_run_id, first_round, second_run_id, second_round, choice, chooser, chooser_version"


class Sample(NamedTuple):
    """An eval's random labels: each drawn answer's values (none if skipped).

    `waiting` counts labels that are not part of the sample until a gap before them is filled.
    """

    labels: dict[Answer, list[int]]
    waiting: int


class PersonsLabel(TypedDict):
    labeller: str
    value: int
    comment: str


class LabelledAnswer(TypedDict):
    """`labels` has the one that counts first. `source` is `random` if nobody picked the answer."""

    run_id: str
    round: int
    eval_id: str | None
    seen: str
    words: int
    labels: list[PersonsLabel]
    source: Literal["random", "import", "drafts", "mistakes"]
    tried: bool
    failed: bool
    score: float | None
    reason: str | None


class JudgeRecord(TypedDict):
    """How a version has fared on all that it was given. `cause` is that of its latest failure."""

    scored: int
    failed: int
    cause: str | None


class ScoredAnswer(TypedDict):
    run_id: str
    round: int
    seen: str
    score: float


class JudgedAnswer(ScoredAnswer):
    variant: str
    case: str


class DrawnAnswer(ScoredAnswer):
    """`labels` is None if it was not drawn, and empty if it was skipped."""

    labels: list[int] | None


class _Drawn(TypedDict):
    run_id: str
    round: int
    labeller: str
    value: int | None


class JudgedEval(TypedDict):
    eval_id: str
    name: str
    created_at: datetime


class PairChoice(TypedDict):
    first_run_id: str
    first_round: int
    second_run_id: str
    second_round: int
    choice: Literal["first", "second", "tie"] | None
    chooser: str
    chooser_version: str


class PersonsChoice(PairChoice):
    eval_id: str | None
    eval_name: str | None
    seen: str
    first_variant: str
    second_variant: str
    first_score: float | None
    second_score: float | None


def labelled_answers(project: Project, judge: str, version: str) -> list[LabelledAnswer]:
    """Each labelled answer, with this version's `score` if it has one."""
    with read(project) as db:
        return db.select(
            LabelledAnswer,
            f"""
            SELECT l.* EXCLUDE (queues), f.eval_id, f.seen, r.words, s.value AS score, s.reason,
                s.run_id IS NOT NULL AS tried, coalesce({_FAILED}, false) AS failed, CASE
                    WHEN 'random' IN queues OR (
                        round = f.delivered_round AND f.eval_id IN ({_WHOLLY_LABELLED})
                    ) THEN 'random'
                    WHEN 'import' IN queues THEN 'import'
                    WHEN 'drafts' IN queues THEN 'drafts'
                    ELSE 'mistakes'
                END AS source
            FROM (
                SELECT run_id, round, list(queue) AS queues, list(
                    {{'labeller': labeller, 'value': value, 'comment': comment}}
                    ORDER BY queue <> 'random', queue <> 'import', first_at
                ) AS labels
                FROM store.label_states WHERE judge = $judge AND value IS NOT NULL
                GROUP BY run_id, round
            ) l
            JOIN store.run_facts f USING (run_id)
            JOIN store.rounds r USING (run_id, round)
            LEFT JOIN (
                SELECT * FROM store.scores WHERE scorer = $judge AND scorer_version = $version
                    AND run_id IN (SELECT run_id FROM store.label_events)
            ) s USING (run_id, round)
            ORDER BY run_id, round
            """,
            {"judge": judge, "version": version, "failed": JUDGE_FAILED},
        )


def judge_record(project: Project, judge: str, version: str) -> JudgeRecord:
    with read(project) as db:
        return db.only(
            JudgeRecord,
            f"""
            SELECT count(s.value) AS scored, count(*) FILTER ({_FAILED}) AS failed,
                arg_max(s.reason, s.scored_at) FILTER ({_FAILED}) AS cause
            FROM store.scores s WHERE scorer = $judge AND scorer_version = $version
            """,
            {"judge": judge, "version": version, "failed": JUDGE_FAILED},
        )


def skipped_answers(project: Project, judge: str, version: str) -> list[ScoredAnswer]:
    """Answers drawn at random that nobody has labelled, with this version's `score`."""
    with read(project) as db:
        return db.select(
            ScoredAnswer,
            f"""
            SELECT DISTINCT run_id, round, seen, s.value AS score
            FROM ({DRAWN}) ANTI JOIN (FROM labels WHERE judge = $judge) USING (run_id, round)
            JOIN store.run_facts USING (run_id) JOIN store.scores s USING (run_id, round)
            WHERE scorer = $judge AND scorer_version = $version AND s.value IS NOT NULL
            """,
            {"judge": judge, "version": version},
        )


def revised_answers(
    project: Project,
    judge: str,
    version: str,
    eval_id: str | None = None,
    variant: str | None = None,
) -> list[DrawnAnswer]:
    """The draft and the delivered answer of each revised run, with this version's `score`.

    `labels` is None past the first run of the shuffle that people have yet to finish, and empty
    for a skip. So the labelled runs are a random sample, whichever queue gave the labels.
    """
    with read(project) as db:
        return db.select(
            DrawnAnswer,
            f"""
            SELECT run_id, round, seen, s.value AS score,
                if(reached, coalesce(labels, []), NULL) AS labels
            FROM (
                SELECT *, bool_and(shown IS NOT NULL) OVER (ORDER BY turn) AS reached
                FROM ({BEFORE_AND_AFTER}) LEFT JOIN (
                    SELECT run_id, round, true AS shown, list(value) FILTER (value > 0) AS labels
                    FROM store.label_states WHERE judge = $judge GROUP BY ALL
                ) USING (run_id, round)
            )
            JOIN store.scores s USING (run_id, round)
            WHERE variant = coalesce($variant, variant)
                AND scorer = $judge AND scorer_version = $version
            QUALIFY count(s.value) OVER (PARTITION BY run_id) = 2
            ORDER BY run_id, round
            """,
            {"judge": judge, "version": version, "eval": eval_id, "variant": variant},
        )


def random_sample(project: Project, judge: str, eval_id: str) -> Sample:
    """The labels that are a random sample of the eval as it stands now.

    That is each person's shuffle up to its first answer that nobody has been shown. So labels
    given before an eval was resumed can't pass for a sample of the answers that came later.
    """
    where = {"judge": judge, "eval": eval_id}
    with read(project) as db:
        drawn = db.select(
            _Drawn,
            f"SELECT run_id, round, labeller, value FROM ({DRAWN}) "
            f"JOIN ({ANSWERS}) USING (run_id, round) WHERE eval_id = $eval",
            where,
        )
        labels: dict[Answer, list[int]] = {}
        for row in drawn:
            values = labels.setdefault(Answer(row["run_id"], row["round"]), [])
            values += [] if row["value"] is None else [row["value"]]
        sample: dict[Answer, list[int]] = {}
        for labeller in sorted({row["labeller"] for row in drawn}):
            query = f"SELECT run_id, round FROM ({SHUFFLED}) ORDER BY place LIMIT $most"
            for answer in db.select(Answer, query, where | {"who": labeller, "most": len(labels)}):
                if answer not in labels:
                    break
                sample[answer] = labels[answer]
    return Sample(sample, sum(bool(labels[each]) for each in labels.keys() - sample.keys()))


def judged_answers(
    project: Project, judge: str, version: str, eval_id: str, variant: str | None = None
) -> list[JudgedAnswer]:
    """The delivered answers that this version scored, if it is the version that the eval uses."""
    with read(project) as db:
        return db.select(
            JudgedAnswer,
            f"""
            SELECT run_id, round, variant, case_hash AS "case", seen, value AS score
            FROM ({ANSWERS})
            JOIN store.eval_scorers USING (eval_id)
            JOIN store.scores USING (run_id, round, scorer, scorer_version)
            WHERE eval_id = $eval AND scorer = $judge AND scorer_version = $version
                AND variant = coalesce($variant, variant) AND value IS NOT NULL
            ORDER BY run_id
            """,
            {"judge": judge, "version": version, "eval": eval_id, "variant": variant},
        )


def evals_judged_by(project: Project, judge: str, version: str) -> list[JudgedEval]:
    """Those with random labels come first, and then the newest."""
    with read(project) as db:
        return db.select(
            JudgedEval,
            f"""
            SELECT eval_id, name, created_at
            FROM store.evals JOIN store.eval_scorers USING (eval_id)
            WHERE scorer = $judge AND scorer_version = $version
            ORDER BY eval_id IN (
                SELECT eval_id FROM ({DRAWN}) JOIN store.run_starts USING (run_id)
                WHERE eval_id IS NOT NULL
            ) DESC, created_at DESC
            """,
            {"judge": judge, "version": version},
        )


def choices_by_people(project: Project, judge: str = "", version: str = "") -> list[PersonsChoice]:
    """Each blind choice, with where its two answers came from and any scores by this version."""
    with read(project) as db:
        return db.select(
            PersonsChoice,
            f"""
            WITH scored AS (
                SELECT * FROM store.scores WHERE scorer = $judge AND scorer_version = $version
            )
            SELECT {_CHOICE},
                a.eval_id, e.name AS eval_name, a.seen,
                a.variant AS first_variant, b.variant AS second_variant,
                x.value AS first_score, y.value AS second_score
            FROM store.preferences p
            JOIN store.run_facts a ON a.run_id = p.first_run_id
            JOIN store.run_facts b ON b.run_id = p.second_run_id
            LEFT JOIN store.evals e ON e.eval_id = a.eval_id
            LEFT JOIN scored x ON x.run_id = p.first_run_id AND x.round = p.first_round
            LEFT JOIN scored y ON y.run_id = p.second_run_id AND y.round = p.second_round
            WHERE p.by_person AND p.chooser_version IS DISTINCT FROM '{NOT_BLIND}'
            ORDER BY p.given_at
            """,
            {"judge": judge, "version": version},
        )


def choices_by_judges(project: Project) -> list[PairChoice]:
    """Pairwise judges' choices among the runs that people have chosen between, oldest first."""
    with read(project) as db:
        return db.select(
            PairChoice,
            f"""
            SELECT {_CHOICE} FROM store.preferences WHERE NOT by_person AND first_run_id IN (
                SELECT unnest([first_run_id, second_run_id]) FROM store.preferences WHERE by_person
            ) ORDER BY given_at
        """,
        )
