-- Public views name their columns, so that a new one in a table is never published by accident.
CREATE OR REPLACE VIEW runs AS
SELECT
    f.run_id, f.started_at, f.finished_at, f.source, f.eval_id, f.case_id, f.case_hash, f.repeat,
    f.variant, f.variant_version, f.variant_hash, f.strategy, f.model, f.critic_model,
    f.experiment, f.user_id, f.follows, f.question, f.stop_reason, f.stop_detail,
    f.delivered_round, f.revisions, f.answer_words, f.input_tokens, f.output_tokens, f.cost,
    f.seconds, r.answer, f.cut_short
FROM store.run_facts f
LEFT JOIN store.rounds r ON r.run_id = f.run_id AND r.round = f.delivered_round;

CREATE OR REPLACE VIEW issues AS
SELECT i.run_id, i.round, i.position, i.category, i.severity, i.quote, i.problem, i.fix
FROM store.issues i ANTI JOIN store.superseded x ON x.run_id = i.run_id;

CREATE OR REPLACE VIEW scores AS
SELECT
    s.run_id, s.round, s.scorer, s.scorer_version, s.scored_at, s.value, s.passed, s.reason,
    s.raw_reply
FROM store.scores s ANTI JOIN store.superseded x ON x.run_id = s.run_id;

CREATE OR REPLACE VIEW calls AS
SELECT
    call_id, run_id, round, role, model, endpoint, scorer, started_at, seconds, input_tokens,
    output_tokens, cost, cached, finish_reason, error, parameters, messages, reply, tool_requests,
    sources
FROM store.calls;

CREATE OR REPLACE VIEW feedback AS
SELECT run_id, given_at, thumb, comment FROM store.feedback
WHERE thumb IS NOT NULL OR comment <> '';

CREATE OR REPLACE VIEW preferences AS
SELECT
    preference_id, given_at, first_run_id, first_round, second_run_id, second_round, choice,
    chooser, chooser_version, by_person, reason
FROM store.preferences;

CREATE OR REPLACE VIEW label_history AS
SELECT
    e.label_id, e.given_at, e.run_id, e.round, e.judge, e.rubric_edit, e.labeller, e.queue,
    e.value, e.passed, e.comment, u.undone_at
FROM store.label_events e
LEFT JOIN (
    SELECT undoes, min(given_at) AS undone_at FROM store.label_events GROUP BY undoes
) u ON u.undoes = e.label_id
WHERE e.undoes IS NULL;

CREATE OR REPLACE VIEW labels AS
SELECT run_id, round, judge, labeller, value, passed, comment, queue, rubric_edit, given_at
FROM store.label_states WHERE value IS NOT NULL;

CREATE OR REPLACE VIEW experiments AS
SELECT name, created_at, status, definition FROM store.experiments;

CREATE OR REPLACE VIEW experiment_events AS
SELECT happened_at, experiment, action, who, live_name, arm, note FROM store.experiment_events;

CREATE OR REPLACE VIEW assignments AS
SELECT experiment, user_id, arm, assigned_at FROM store.assignments;

CREATE OR REPLACE VIEW outcomes AS
SELECT given_at, run_id, experiment, user_id, metric, value FROM store.outcomes;

-- Stored documents gain the keys that later versions write. A patch that holds a null would
-- remove its key, and a pinned null means "none", so each patch holds only what is missing.

-- An empty host was never recorded, and so refuses no endpoint.
CREATE TEMP MACRO missing_hosts(models) AS to_json(map_from_entries(list_transform(
    json_keys(models),
    lambda role: (role, {'host': coalesce(models -> role ->> 'host', '')})
)));

-- An imported variant has no pins at all.
UPDATE store.eval_variants SET pins = json_merge_patch(pins, json_object(
    'tools', coalesce(pins -> 'tools', '[]'),
    'fell_back', coalesce(pins -> 'fell_back', 'false'),
    'plan', json_object('models', missing_hosts(pins -> '$.plan.models'))
))
WHERE json_exists(pins, '$.plan');

-- A draft has yet to be pinned.
UPDATE store.experiments SET definition = json_merge_patch(definition, json_object('arms', list_transform(
    json_extract(definition, '$.arms[*]'),
    lambda arm: json_merge_patch(arm, json_object(
        'pins', json_object('models', missing_hosts(arm -> '$.pins.models'))
    ))
)))
WHERE json_exists(definition, '$.arms[0].pins.models');

DROP MACRO missing_hosts;

UPDATE store.eval_scorers SET definition = '{}' WHERE definition IS NULL AND kind <> 'imported';

UPDATE store.training_sets SET definition = json_merge_patch(definition, '{"asked": []}')
WHERE NOT json_exists(definition, '$.asked');

UPDATE store.tuning_jobs SET state = json_merge_patch(state, '{"training": {"uploads": {}}}')
WHERE json_exists(state, '$.training.set_id') AND NOT json_exists(state, '$.training.uploads');

-- A failed call now costs 0 if it was refused, and is unknown only if it may have been billed.
UPDATE store.calls SET cost = 0
WHERE role <> 'tool' AND cost IS NULL AND error IS NOT NULL
    AND NOT regexp_matches(error, 'It was stopped|timed out after|broke off|it was dropped');
