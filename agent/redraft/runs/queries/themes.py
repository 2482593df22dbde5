"""What is said to be wrong with runs, and which themes they are in, as SQL to build on."""

import json
from collections.abc import Sequence
from typing import Any

from redraft.core.records import UNFINISHED

QUESTION = "question"
"""The item by which a run has its topic."""


def fault_notes(runs: str) -> str:
    """Common tables for the `runs`, of which `notes` has each complaint about an answer.

    `ends` has whether each run's first draft and delivered answer were `scored` and `critiqued`.
    A critic's complaint about an answer that the scorers passed is taken for a false alarm.
    """
    return f"""
    answered AS (
        SELECT r.run_id, delivered_round,
            coalesce(TRY_CAST(d.details ->> 'same_as' AS INTEGER), delivered_round) AS origin
        FROM {runs} r JOIN store.rounds d ON d.run_id = r.run_id AND d.round = delivered_round
        WHERE steered_from IS NULL AND stop_reason NOT IN {UNFINISHED}
    ), marked AS (
        SELECT run_id, round, arg_max(passed, scored_at) AS passed,
            arg_max(reason, scored_at) FILTER (NOT passed) AS reason
        FROM store.scores JOIN answered USING (run_id)
        WHERE passed IS NOT NULL AND round IN (0, origin, delivered_round)
        GROUP BY run_id, round, scorer
    ), sound AS (
        SELECT run_id, round, bool_and(passed) AS passed FROM marked GROUP BY ALL
    ), said AS (
        SELECT run_id, round, 'scorer' AS source, reason AS text FROM marked WHERE NOT passed
        UNION ALL
        SELECT run_id, round, 'critic', problem
        FROM store.issues JOIN answered USING (run_id) LEFT JOIN sound USING (run_id, round)
        WHERE round IN (0, origin, delivered_round) AND passed IS NOT TRUE
        UNION ALL
        SELECT run_id, round, 'critic', summary
        FROM store.critiques JOIN answered USING (run_id) LEFT JOIN sound USING (run_id, round)
        ANTI JOIN store.issues USING (run_id, round)
        ANTI JOIN (FROM marked WHERE trim(reason) <> '') USING (run_id, round)
        WHERE round IN (0, origin, delivered_round) AND coalesce(NOT passed, verdict = 'revise')
            AND verdict IS DISTINCT FROM 'accept'
        UNION ALL
        SELECT run_id, delivered_round, 'comment', comment
        FROM store.comments JOIN answered USING (run_id)
        ANTI JOIN (FROM store.thumbs WHERE thumb = 'up') USING (run_id, role, who)
    ), notes AS (
        SELECT run_id, source, left(text, 1000) AS text, md5(left(text, 1000))[:16] AS item,
            round = 0 OR origin = 0 AS on_draft, round IN (origin, delivered_round) AS on_delivered
        FROM said JOIN answered USING (run_id) WHERE trim(text) <> ''
    ), ends AS (
        SELECT run_id,
            bool_or(round = 0 AND by_scorer) AS draft_scored,
            bool_or(round = 0 AND NOT by_scorer) AS draft_critiqued,
            bool_or(is_last AND by_scorer) AS delivered_scored,
            bool_or(is_last AND NOT by_scorer) AS delivered_critiqued
        FROM (
            SELECT *, round > 0 AND round IN (origin, delivered_round) AS is_last FROM (
                SELECT run_id, round, true AS by_scorer FROM sound
                UNION ALL SELECT run_id, round, false FROM store.critiques WHERE verdict IS NOT NULL
            ) JOIN answered USING (run_id)
        ) GROUP BY run_id
    ), sorted AS (
        SELECT n.* EXCLUDE (text), i.theme_id, i.item IS NOT NULL AS is_sorted
        FROM notes n LEFT JOIN store.theme_items i USING (run_id, item)
    ), faults AS (
        -- An answer is clear of a fault only if something that could have found it has looked.
        -- Where wording made the theme, any other complaint might be the same in other words.
        SELECT theme_id, run_id, delivered, sources,
            delivered AND NOT in_draft AND NOT if(by_wording, draft_faulted, draft_waits)
                AND (draft_scored OR (draft_critiqued AND 'critic' IN sources)) IS TRUE
                AS introduced,
            NOT delivered AND NOT if(by_wording, delivered_faulted, delivered_waits)
                AND (delivered_scored OR (delivered_critiqued AND 'critic' IN sources)) IS TRUE
                AS mended
        FROM (
            SELECT theme_id, run_id, bool_or(on_delivered) AS delivered,
                bool_or(on_draft) AS in_draft, list(DISTINCT source) AS sources
            FROM sorted WHERE theme_id IS NOT NULL GROUP BY ALL
        )
        JOIN (
            SELECT run_id, bool_or(on_draft AND NOT is_sorted) AS draft_waits,
                bool_or(on_delivered AND NOT is_sorted) AS delivered_waits,
                bool_or(on_draft) AS draft_faulted, bool_or(on_delivered) AS delivered_faulted
            FROM sorted GROUP BY run_id
        ) USING (run_id)
        JOIN (SELECT theme_id, by_wording FROM store.themes) USING (theme_id)
        LEFT JOIN ends USING (run_id)
    )"""


def in_themes(theme_ids: Sequence[str], state: str) -> tuple[str, dict[str, Any]]:
    """A condition on runs, and its named parameters."""
    assert state in ("delivered", "introduced", "mended")
    chosen = """theme_id IN (SELECT unnest(from_json($themes, '["VARCHAR"]')))"""
    members = f"SELECT run_id FROM store.theme_items WHERE {chosen}"
    runs = f"(FROM store.run_facts WHERE run_id IN ({members} AND item <> '{QUESTION}'))"
    faulty = f"WITH {fault_notes(runs)} SELECT run_id FROM faults WHERE {chosen} AND {state}"
    condition = f"run_id IN (({faulty}) UNION ALL {members} AND item = '{QUESTION}')"
    return condition, {"themes": json.dumps(list(theme_ids))}
