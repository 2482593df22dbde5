-- Rubrics written in the app. Each save is a new edit.
CREATE TABLE store.judges (
    name VARCHAR NOT NULL,
    edit INTEGER NOT NULL,
    created_at TIMESTAMP NOT NULL,
    definition JSON NOT NULL
);

-- Every rubric and model that has given scores, so that an old score can still be explained.
CREATE TABLE store.judge_versions (
    name VARCHAR NOT NULL,
    version VARCHAR NOT NULL,
    first_used_at TIMESTAMP NOT NULL,
    definition JSON NOT NULL
);
COMMENT ON TABLE store.judge_versions IS 'keep first: name, version';

CREATE TABLE store.evals (
    eval_id VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    suite_id VARCHAR,
    suite VARCHAR,
    suite_version INTEGER,
    cases INTEGER NOT NULL,
    repeats INTEGER NOT NULL,
    imported BOOLEAN NOT NULL,
    created_at TIMESTAMP NOT NULL
);
COMMENT ON TABLE store.evals IS 'keep first: eval_id';

-- "unfinished" covers both running and killed: only the job's lock tells them apart.
CREATE TABLE store.eval_states (
    eval_id VARCHAR NOT NULL,
    status VARCHAR NOT NULL,
    detail VARCHAR,
    options JSON,
    changed_at TIMESTAMP NOT NULL
);
COMMENT ON TABLE store.eval_states IS 'keep last: eval_id';

-- The order of the cases, and which scorers each is due. Their text is in the suite.
CREATE TABLE store.eval_cases (
    eval_id VARCHAR NOT NULL,
    position INTEGER NOT NULL,
    case_id VARCHAR NOT NULL,
    scopes VARCHAR[] NOT NULL
);

CREATE TABLE store.eval_variants (
    eval_id VARCHAR NOT NULL,
    position INTEGER NOT NULL,
    variant VARCHAR NOT NULL,
    pins JSON
);

-- An eval has one version of each scorer. `scope` names the cases that it is for, and `decides`
-- is false for an imported score with no pass mark.
CREATE TABLE store.eval_scorers (
    eval_id VARCHAR NOT NULL,
    position INTEGER NOT NULL,
    scorer VARCHAR NOT NULL,
    scorer_version VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    scope VARCHAR NOT NULL,
    decides BOOLEAN NOT NULL,
    definition JSON
);
COMMENT ON TABLE store.eval_scorers IS 'keep last: eval_id, scorer';

-- Runs of evals that came to an end by themselves. One with no answer counts as an error.
CREATE VIEW store.eval_runs AS
SELECT
    f.eval_id, f.run_id, f.case_id, c.position, c.scopes, f.variant, f.repeat, f.delivered_round,
    f.stop_detail, f.cost, f.seconds,
    f.stop_reason = 'error' OR f.delivered_round IS NULL AS errored
FROM store.run_facts f
JOIN store.eval_cases c ON c.eval_id = f.eval_id AND c.case_id = f.case_id
WHERE f.stop_reason NOT IN ('cancelled', 'interrupted');

-- Each score that a delivered answer is due. One that was never made has a NULL value.
CREATE VIEW store.eval_grades AS
SELECT
    r.eval_id, r.run_id, r.case_id, r.position, r.variant,
    e.scorer, e.position AS scorer_position, e.decides, s.value, s.passed, s.reason
FROM store.eval_runs r
JOIN store.eval_scorers e ON e.eval_id = r.eval_id AND list_contains(r.scopes, e.scope)
LEFT JOIN store.scores s
    ON s.run_id = r.run_id AND s.round = r.delivered_round
    AND s.scorer = e.scorer AND s.scorer_version = e.scorer_version
WHERE NOT r.errored;

-- Joining on position as well lets a query for a page of cases skip the others' scores.
CREATE VIEW store.eval_outcomes AS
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

CREATE VIEW evals AS
SELECT
    e.eval_id, e.name, e.suite_id, e.suite, e.suite_version, e.cases, e.repeats,
    coalesce(v.variants, []) AS variants, coalesce(s.scorers, []) AS scorers,
    t.status, t.detail AS status_detail, e.imported, e.created_at
FROM store.evals e
JOIN store.eval_states t USING (eval_id)
LEFT JOIN (
    SELECT eval_id, list(variant ORDER BY position) AS variants
    FROM store.eval_variants GROUP BY eval_id
) v USING (eval_id)
LEFT JOIN (
    SELECT eval_id, list(scorer ORDER BY position) AS scorers
    FROM store.eval_scorers GROUP BY eval_id
) s USING (eval_id);

CREATE VIEW eval_scorers AS
SELECT eval_id, scorer, scorer_version, kind FROM store.eval_scorers;

CREATE VIEW eval_results AS
SELECT eval_id, run_id, case_id, variant, repeat, outcome FROM store.eval_outcomes;

CREATE VIEW judges AS
SELECT
    name AS scorer, version AS scorer_version, definition ->> 'model' AS model,
    definition ->> 'rubric' AS rubric, CAST(definition ->> 'pass_mark' AS INTEGER) AS pass_mark,
    first_used_at
FROM store.judge_versions;
