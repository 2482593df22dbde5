-- The examples are files in the folder tuning/sets.
CREATE TABLE store.training_sets (
    set_id VARCHAR NOT NULL,
    created_at TIMESTAMP NOT NULL,
    definition JSON NOT NULL
);
COMMENT ON TABLE store.training_sets IS 'keep first: set_id';

-- A job's eval and suite are named inside `state`, so that it outlives their deletion.
CREATE TABLE store.tuning_jobs (
    job_id VARCHAR NOT NULL,
    created_at TIMESTAMP NOT NULL,
    state JSON NOT NULL
);
COMMENT ON TABLE store.tuning_jobs IS 'keep last: job_id';

-- "unfinished" covers both running and killed: only the job's lock tells them apart.
CREATE VIEW tuning_jobs AS
SELECT
    job_id, state ->> 'kind' AS kind, created_at, state ->> 'status' AS status,
    state ->> 'detail' AS detail, state ->> '$.variant.name' AS variant,
    state ->> '$.result.name' AS result, state ->> 'eval_id' AS eval_id
FROM store.tuning_jobs;
