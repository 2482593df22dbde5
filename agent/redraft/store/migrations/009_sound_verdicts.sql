-- A hash of what the author was sent. Cases that share one are a single piece of evidence.
ALTER TABLE store.run_starts ADD COLUMN seen VARCHAR;
ALTER TABLE store.run_ends ADD COLUMN cut_short VARCHAR;

-- A Python function may have been given more than its messages.
UPDATE store.run_starts s SET seen = c.seen
FROM (
    SELECT run_id, arg_min(left(md5(messages), 16), (started_at, call_id)) AS seen FROM store.calls
    WHERE role = 'author' AND NOT starts_with(model, 'function:') GROUP BY run_id
) c
WHERE c.run_id = s.run_id AND s.source <> 'import';

UPDATE store.run_ends e SET cut_short = c.ending
FROM (
    SELECT run_id, round, arg_min(finish_reason, started_at) AS ending FROM store.calls
    WHERE role = 'author' AND finish_reason <> 'tool_calls' GROUP BY run_id, round
) c
WHERE c.run_id = e.run_id AND c.round = coalesce(e.delivered_round, 0)
    AND c.ending IN ('length', 'content_filter');

-- A tolerance is now written with +- wherever it could be taken for the answer.
UPDATE store.eval_scorers
SET definition = json_object('spec', regexp_replace(definition ->> 'spec', ':\s*', ':+-'))
WHERE kind = 'check'
    AND regexp_matches(definition ->> 'spec', '^\s*(not[_-])?number\s*:\s*[\d.]', 'i');

-- `outage` marks a failure that was a provider's, the network's or a sheet's, not the variant's.
CREATE OR REPLACE VIEW store.run_facts AS
SELECT
    s.run_id, s.started_at, e.finished_at, s.source, s.eval_id, s.case_id, s.case_hash, s.repeat,
    s.variant, s.variant_version, s.variant_hash, s.strategy, s.model, s.critic_model,
    s.experiment, s.user_id, s.follows, s.question, e.stop_reason, e.stop_detail,
    e.delivered_round, e.revisions, e.answer_words, e.input_tokens, e.output_tokens, e.cost,
    e.seconds, e.cut_short, coalesce(s.seen, s.case_hash) AS seen,
    CASE WHEN e.stop_reason = 'error' THEN
        coalesce((e.details ->> 'error_kind') NOT IN ('too_long', 'refused', 'bad_request'), false)
        AND NOT coalesce(CAST(e.details ->> 'own_agent' AS BOOLEAN), false)
        OR (s.source = 'import' AND e.stop_detail = 'The sheet has no answer here.')
    ELSE false END AS outage
FROM store.run_starts s
LEFT JOIN store.run_ends e ON e.run_id = s.run_id
ANTI JOIN store.superseded x ON x.run_id = s.run_id;

CREATE OR REPLACE VIEW runs AS
SELECT f.* EXCLUDE (cut_short, seen, outage), r.answer, f.cut_short
FROM store.run_facts f
LEFT JOIN store.rounds r ON r.run_id = f.run_id AND r.round = f.delivered_round;

-- Runs that reused a reply from before their eval, and so measure nothing new. Variants that share
-- a draft within one eval are not replays.
CREATE VIEW store.replays AS
WITH own AS (
    SELECT s.eval_id, c.run_id, c.cache_key, c.cached
    FROM store.calls c JOIN store.run_starts s USING (run_id)
    WHERE c.scorer IS NULL AND c.cache_key IS NOT NULL
)
SELECT DISTINCT eval_id, run_id FROM (FROM own WHERE cached)
ANTI JOIN (FROM own WHERE NOT cached) USING (eval_id, cache_key);

CREATE OR REPLACE VIEW store.eval_runs AS
SELECT
    f.eval_id, f.run_id, f.case_id, c.position, c.scopes, f.variant, f.repeat, f.delivered_round,
    f.stop_detail, f.cost, f.seconds,
    f.stop_reason = 'error' OR f.delivered_round IS NULL AS errored,
    f.case_hash, f.seen, f.cut_short, f.outage
FROM store.run_facts f
JOIN store.eval_cases c ON c.eval_id = f.eval_id AND c.case_id = f.case_id
WHERE f.stop_reason NOT IN ('cancelled', 'interrupted');

CREATE OR REPLACE VIEW store.eval_outcomes AS
SELECT
    r.*, coalesce(g.unscored, true) AND NOT r.errored AS any_unscored,
    CASE
        WHEN r.errored THEN 'error'
        WHEN g.failed THEN 'failed'
        WHEN g.passed THEN 'passed'
        ELSE 'unscored'
    END AS outcome
FROM store.eval_runs r
LEFT JOIN (
    SELECT
        eval_id, position, run_id,
        bool_or(NOT passed) AS failed, bool_or(value IS NULL) AS unscored,
        bool_and(coalesce(passed, false)) FILTER (decides) AS passed
    FROM store.eval_grades
    GROUP BY eval_id, position, run_id
) g ON g.eval_id = r.eval_id AND g.position = r.position AND g.run_id = r.run_id;
