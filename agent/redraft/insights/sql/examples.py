"""Queries that show analysts their way around the views."""

EXAMPLE_QUERIES = {
    "Latest runs": """\
SELECT started_at, variant, question, answer, stop_reason
FROM runs
ORDER BY started_at DESC
LIMIT 20""",
    "Spend by day": """\
-- A call with an unknown price has no cost, so it is counted apart.
SELECT
    started_at::DATE AS day,
    sum(cost) AS dollars,
    count(*) FILTER (cost IS NULL) AS calls_of_unknown_price
FROM calls
WHERE NOT cached AND role <> 'tool'
GROUP BY day
ORDER BY day""",
    "What critics find": """\
SELECT category, count(*) AS issues, count(*) FILTER (severity = 'major') AS major
FROM issues SEMI JOIN (FROM runs WHERE steered_from IS NULL) USING (run_id)
GROUP BY category
ORDER BY issues DESC""",
    "Scores by variant": """\
-- Delivered answers only, and each version of a variant or a scorer by itself.
SELECT
    variant, avg(value) AS mean, count(value) AS scored, count(*) - count(value) AS unscored,
    variant_hash, scorer, scorer_version
FROM runs
JOIN scores ON scores.run_id = runs.run_id AND scores.round = runs.delivered_round
GROUP BY ALL
ORDER BY scorer, variant""",
    "Broken by revision": """\
SELECT runs.run_id, question, draft.scorer, delivered.reason
FROM runs
JOIN scores draft ON draft.run_id = runs.run_id AND draft.round = 0
JOIN scores delivered
    ON delivered.run_id = runs.run_id AND delivered.round = runs.delivered_round
    AND delivered.scorer = draft.scorer AND delivered.scorer_version = draft.scorer_version
WHERE runs.revisions > 0 AND draft.passed AND NOT delivered.passed
LIMIT 100""",
}
