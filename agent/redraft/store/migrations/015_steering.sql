-- `wording` names the built-in prompts. A steered run began at a round of another.
ALTER TABLE store.run_starts ADD COLUMN wording VARCHAR;
ALTER TABLE store.run_starts ADD COLUMN steered_from VARCHAR;
ALTER TABLE store.run_starts ADD COLUMN steered_round INTEGER;

-- `ruling` is what the person `who` did with it, or 'repeated' for a dismissed one raised again.
ALTER TABLE store.issues ADD COLUMN criterion VARCHAR;
ALTER TABLE store.issues ADD COLUMN ruling VARCHAR;
ALTER TABLE store.issues ADD COLUMN who VARCHAR;

UPDATE store.issues SET criterion = substr(problem, length('It violates the principle: ') + 1)
WHERE starts_with(problem, 'It violates the principle: ')
    AND run_id IN (SELECT run_id FROM store.run_starts WHERE strategy = 'constitution');

-- An eval whose critics review the first drafts of stored runs. The row outlasts such a run, so
-- that no other draft can pass for it.
CREATE TABLE store.eval_drafts (
    eval_id VARCHAR NOT NULL,
    case_id VARCHAR NOT NULL,
    repeat INTEGER NOT NULL,
    drafted_in VARCHAR NOT NULL
);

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
    ELSE false END AS outage,
    s.wording, s.steered_from, s.steered_round
FROM store.run_starts s
LEFT JOIN store.run_ends e ON e.run_id = s.run_id
ANTI JOIN store.superseded x ON x.run_id = s.run_id;

CREATE OR REPLACE VIEW runs AS
SELECT
    f.run_id, f.started_at, f.finished_at, f.source, f.eval_id, f.case_id, f.case_hash, f.repeat,
    f.variant, f.variant_version, f.variant_hash, f.strategy, f.model, f.critic_model,
    f.experiment, f.user_id, f.follows, f.question, f.stop_reason, f.stop_detail,
    f.delivered_round, f.revisions, f.answer_words, f.input_tokens, f.output_tokens, f.cost,
    f.seconds, r.answer, f.cut_short, f.wording, f.steered_from, f.steered_round
FROM store.run_facts f
LEFT JOIN store.rounds r ON r.run_id = f.run_id AND r.round = f.delivered_round;

CREATE OR REPLACE VIEW issues AS
SELECT
    i.run_id, i.round, i.position, i.category, i.severity, i.quote, i.problem, i.fix,
    nullif(i.criterion, '') AS criterion, i.ruling, nullif(i.who, '') AS who
FROM store.issues i ANTI JOIN store.superseded x ON x.run_id = i.run_id;

-- What critics found, each issue once. A steered run's first critique is a copy, or a person's.
CREATE VIEW store.critics_issues AS
SELECT * FROM store.issues
WHERE run_id NOT IN (SELECT run_id FROM store.run_starts WHERE steered_from IS NOT NULL);

-- Each person's last word on each issue, which is named by where the critic raised it.
CREATE VIEW issue_labels AS
SELECT
    s.steered_from AS run_id, s.steered_round AS round, i.position, i.category,
    nullif(i.criterion, '') AS criterion, i.who, i.ruling, s.started_at AS given_at,
    s.run_id AS steered_run_id
FROM store.issues i JOIN store.run_starts s USING (run_id)
WHERE s.steered_from IS NOT NULL AND i.round = 0 AND i.ruling IN ('kept', 'reworded', 'dismissed')
QUALIFY row_number() OVER (
    PARTITION BY s.steered_from, s.steered_round, i.position, i.who ORDER BY s.started_at DESC
) = 1;
