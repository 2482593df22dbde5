-- A run that was made elsewhere is known by its `source_key` when it comes again.
ALTER TABLE store.run_starts ADD COLUMN conversation VARCHAR;
ALTER TABLE store.run_starts ADD COLUMN import_id VARCHAR;
ALTER TABLE store.run_starts ADD COLUMN source_key VARCHAR;

-- A conversation on Ask has the id of its first run.
UPDATE store.run_starts s SET conversation = t.first_id
FROM (
    WITH RECURSIVE turns AS (
        SELECT run_id, follows AS first_id FROM store.run_starts
        WHERE follows NOT IN (SELECT run_id FROM store.run_starts WHERE follows IS NOT NULL)
            AND follows IS NOT NULL
        UNION ALL
        SELECT later.run_id, first_id
        FROM store.run_starts later JOIN turns ON later.follows = turns.run_id
    )
    FROM turns
) t
WHERE s.run_id = t.run_id AND s.steered_from IS NULL;

CREATE TABLE store.imports (
    import_id VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    imported_at TIMESTAMP NOT NULL
);
COMMENT ON TABLE store.imports IS 'keep first: import_id';

-- Spans wait here, and stay for a day in case their trace gets another.
CREATE TABLE store.spans (
    source_key VARCHAR NOT NULL,
    span_id VARCHAR NOT NULL,
    is_root BOOLEAN NOT NULL,
    received_at TIMESTAMP NOT NULL,
    span JSON NOT NULL
);
COMMENT ON TABLE store.spans IS 'keep first: source_key, span_id';

-- How many of a trace's spans have been looked at, and the run that they made, if any.
CREATE TABLE store.traces (
    source_key VARCHAR NOT NULL,
    run_id VARCHAR,
    spans INTEGER NOT NULL
);
COMMENT ON TABLE store.traces IS 'keep last: source_key';

CREATE TABLE store.rules (
    name VARCHAR NOT NULL,
    definition JSON NOT NULL
);
COMMENT ON TABLE store.rules IS 'keep last: name';

-- An experiment's judge is a rule too. `day` is set where the cap is daily.
ALTER TABLE store.judge_charges RENAME COLUMN experiment TO rule;
ALTER TABLE store.judge_charges ADD COLUMN day DATE;
ALTER TABLE store.judge_notices RENAME COLUMN experiment TO rule;
COMMENT ON TABLE store.judge_notices IS 'keep last: rule';

-- A text joins a theme if its likeness to the `centre` is at least `reach`. A theme that was
-- found `by_wording` may be only a part of its fault.
CREATE TABLE store.themes (
    theme_id VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    description VARCHAR NOT NULL,
    centre VARCHAR NOT NULL,
    reach DOUBLE NOT NULL,
    merged_into VARCHAR,
    by_wording BOOLEAN NOT NULL
);
COMMENT ON TABLE store.themes IS 'keep last: theme_id';

-- Each text that has been sorted. It has no theme if it fits none.
CREATE TABLE store.theme_items (
    run_id VARCHAR NOT NULL,
    item VARCHAR NOT NULL,
    theme_id VARCHAR,
    by_person BOOLEAN NOT NULL
);
COMMENT ON TABLE store.theme_items IS 'keep last: run_id, item';

CREATE TABLE store.vectors (
    run_id VARCHAR NOT NULL,
    item VARCHAR NOT NULL,
    vector VARCHAR NOT NULL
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
    s.wording, s.steered_from, s.steered_round, s.conversation, s.import_id
FROM store.run_starts s
LEFT JOIN store.run_ends e ON e.run_id = s.run_id
ANTI JOIN store.superseded x ON x.run_id = s.run_id;

CREATE OR REPLACE VIEW runs AS
SELECT
    f.run_id, f.started_at, f.finished_at, f.source, f.eval_id, f.case_id, f.case_hash, f.repeat,
    f.variant, f.variant_version, f.variant_hash, f.strategy, f.model, f.critic_model,
    f.experiment, f.user_id, f.follows, f.question, f.stop_reason, f.stop_detail,
    f.delivered_round, f.revisions, f.answer_words, f.input_tokens, f.output_tokens, f.cost,
    f.seconds, r.answer, f.cut_short, f.wording, f.steered_from, f.steered_round, f.conversation,
    f.import_id
FROM store.run_facts f
LEFT JOIN store.rounds r ON r.run_id = f.run_id AND r.round = f.delivered_round;

CREATE VIEW imports AS
SELECT import_id, name, imported_at, count(*) AS runs
FROM store.imports JOIN store.run_starts USING (import_id) GROUP BY ALL;

CREATE VIEW themes AS
SELECT theme_id, kind, name, description FROM store.themes WHERE merged_into IS NULL;

CREATE VIEW theme_runs AS
SELECT DISTINCT theme_id, run_id FROM store.theme_items WHERE theme_id IS NOT NULL;
