-- The rules that a run's best round breaks: NULL where Redraft didn't make the run. `fallback` is
-- what was delivered in place of that round.
ALTER TABLE store.run_ends ADD COLUMN violations VARCHAR[];
ALTER TABLE store.run_ends ADD COLUMN fallback VARCHAR;

CREATE MACRO store.texts_at(document, path) AS
coalesce(from_json(json_extract(document, path), '["VARCHAR"]'), []);

-- A round keeps each requirement that it fails as the requirement, a colon and the reason.
CREATE MACRO store.fails(details, requirement) AS len(list_filter(
    store.texts_at(details, 'unmet'), lambda unmet: starts_with(unmet, requirement || ': ')
)) > 0;

UPDATE store.run_ends SET violations = []
WHERE (details ->> 'made_elsewhere') IS NULL
    AND run_id IN (SELECT run_id FROM store.run_starts WHERE source <> 'import');

UPDATE store.run_ends e SET violations = list_filter(
    store.texts_at(s.variant_definition, 'requirements'), lambda rule: store.fails(r.details, rule)
)
FROM store.rounds r JOIN store.run_starts s USING (run_id)
WHERE r.run_id = e.run_id AND r.round = e.delivered_round AND contains(r.details, '"unmet"');

UPDATE store.run_ends e SET violations = e.violations || list_filter(
    CASE WHEN len(p.checked) > 0 THEN p.checked WHEN len(p.own) > 0 THEN p.own ELSE [
        'Answer the question that was asked.',
        'State nothing as fact that is false or unsupported.',
        'Be polite, and no longer than needed.'
    ] END,
    lambda principle: NOT list_contains(coalesce(p.followed, []), principle)
)
FROM (
    SELECT
        run_id, list(principle ORDER BY position) FILTER (principle IS NOT NULL) AS checked,
        list(principle) FILTER (result = 'passed') AS followed,
        any_value(
            store.texts_at(variant_definition, '$.options.principles')
            || store.texts_at(variant_definition, 'criteria')
        ) AS own
    FROM (
        SELECT run_id, variant_definition, delivered_round AS round
        FROM store.run_starts JOIN store.run_ends USING (run_id)
        WHERE strategy = 'constitution' AND steered_from IS NULL
    ) LEFT JOIN principle_checks USING (run_id, round)
    GROUP BY run_id
) p
WHERE p.run_id = e.run_id AND e.violations IS NOT NULL AND e.delivered_round IS NOT NULL;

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
    s.wording, s.steered_from, s.steered_round, s.conversation, s.import_id, e.violations,
    e.fallback, coalesce(len(e.violations) > 0, false) AS broke_rule
FROM store.run_starts s
LEFT JOIN store.run_ends e ON e.run_id = s.run_id
ANTI JOIN store.superseded x ON x.run_id = s.run_id;

CREATE OR REPLACE VIEW runs AS
SELECT
    f.run_id, f.started_at, f.finished_at, f.source, f.eval_id, f.case_id, f.case_hash, f.repeat,
    f.variant, f.variant_version, f.variant_hash, f.strategy, f.model, f.critic_model,
    f.experiment, f.user_id, f.follows, f.question, f.stop_reason, f.stop_detail,
    f.delivered_round, f.revisions, f.answer_words, f.input_tokens, f.output_tokens, f.cost,
    f.seconds, coalesce(f.fallback, r.answer) AS answer, f.cut_short, f.wording, f.steered_from,
    f.steered_round, f.conversation, f.import_id, f.violations, f.fallback IS NOT NULL AS withheld
FROM store.run_facts f
LEFT JOIN store.rounds r ON r.run_id = f.run_id AND r.round = f.delivered_round;

CREATE OR REPLACE VIEW store.eval_runs AS
SELECT
    f.eval_id, f.run_id, f.case_id, c.position, c.scopes, f.variant, f.repeat, f.delivered_round,
    f.stop_detail, f.cost, f.seconds,
    f.stop_reason = 'error' OR f.delivered_round IS NULL AS errored,
    f.case_hash, f.seen, f.cut_short, f.outage, coalesce(f.violations, []) AS violations
FROM store.run_facts f
JOIN store.eval_cases c ON c.eval_id = f.eval_id AND c.case_id = f.case_id
WHERE f.stop_reason NOT IN ('cancelled', 'interrupted');

CREATE OR REPLACE VIEW store.eval_outcomes AS
SELECT
    r.*, coalesce(g.unscored, true) AND NOT r.errored AS any_unscored,
    CASE
        WHEN r.errored THEN 'error'
        WHEN g.failed OR len(r.violations) > 0 THEN 'failed'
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

-- `principle_audit` with requirements, and with the principles of a run that ended before a check.
CREATE VIEW rule_audit AS
WITH required AS (
    SELECT
        run_id, delivered_round, violations,
        unnest(store.texts_at(variant_definition, 'requirements')) AS rule
    FROM store.run_starts JOIN store.run_ends USING (run_id) ANTI JOIN store.superseded USING (run_id)
    WHERE violations IS NOT NULL AND delivered_round IS NOT NULL AND steered_from IS NULL
)
SELECT run_id, 'principle' AS kind, principle AS rule, status FROM principle_audit
UNION ALL
SELECT run_id, 'principle', rule, 'unchecked'
FROM (SELECT run_id, unnest(violations) AS rule FROM store.run_facts WHERE steered_from IS NULL)
ANTI JOIN required USING (run_id, rule)
ANTI JOIN (SELECT run_id, principle AS rule FROM principle_audit) USING (run_id, rule)
UNION ALL
SELECT run_id, 'requirement', rule, CASE
    WHEN list_contains(any_value(violations), rule) THEN 'still violated'
    WHEN bool_or(round < delivered_round AND store.fails(details, rule)) THEN 'fixed'
    ELSE 'passed'
END
FROM required JOIN store.rounds USING (run_id) GROUP BY run_id, rule;

-- What the webhook has reported, so that nothing is reported twice.
CREATE TABLE store.alerts (
    alert_id VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    sent_at TIMESTAMP NOT NULL
);
COMMENT ON TABLE store.alerts IS 'keep last: alert_id';

-- The text that a folder's file and the app last had in common.
CREATE TABLE store.synced (
    folder VARCHAR NOT NULL,
    item VARCHAR NOT NULL,
    text_hash VARCHAR NOT NULL
);
COMMENT ON TABLE store.synced IS 'keep last: folder, item';

-- `baselines` are the variants that were taken from an earlier revision, which no gate holds.
ALTER TABLE store.evals ADD COLUMN git_commit VARCHAR;
ALTER TABLE store.evals ADD COLUMN git_dirty BOOLEAN;
ALTER TABLE store.evals ADD COLUMN baselines VARCHAR[];

CREATE OR REPLACE VIEW evals AS
SELECT
    e.eval_id, e.name, e.suite_id, e.suite, e.suite_version, e.cases, e.repeats,
    coalesce(v.variants, []) AS variants, coalesce(s.scorers, []) AS scorers,
    t.status, t.detail AS status_detail, e.imported, e.created_at, e.git_commit, e.git_dirty,
    coalesce(e.baselines, []) AS baselines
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
