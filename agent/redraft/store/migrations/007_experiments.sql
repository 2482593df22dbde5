CREATE TABLE store.experiments (
    name VARCHAR NOT NULL,
    created_at TIMESTAMP NOT NULL,
    status VARCHAR NOT NULL,
    definition JSON NOT NULL
);
COMMENT ON TABLE store.experiments IS 'keep last: name';

-- Who did what. A live name's version is found by replaying its promotions and roll-backs.
CREATE TABLE store.experiment_events (
    position INTEGER NOT NULL,
    happened_at TIMESTAMP NOT NULL,
    experiment VARCHAR NOT NULL,
    action VARCHAR NOT NULL,
    who VARCHAR NOT NULL,
    live_name VARCHAR,
    arm VARCHAR,
    note VARCHAR
);

CREATE TABLE store.assignments (
    experiment VARCHAR NOT NULL,
    user_id VARCHAR NOT NULL,
    arm VARCHAR NOT NULL,
    assigned_at TIMESTAMP NOT NULL
);
COMMENT ON TABLE store.assignments IS 'keep first: experiment, user_id';

-- The id is made from what the outcome is about, so the same one sent twice is one row.
CREATE TABLE store.outcomes (
    outcome_id VARCHAR NOT NULL,
    given_at TIMESTAMP NOT NULL,
    run_id VARCHAR,
    experiment VARCHAR,
    user_id VARCHAR,
    metric VARCHAR NOT NULL,
    value DOUBLE NOT NULL
);
COMMENT ON TABLE store.outcomes IS 'keep last: outcome_id';

-- Apart from the calls, so that deleting runs doesn't reopen a spent cap. A row is written with an
-- estimate before the judge is called, and replaced with the real cost after.
CREATE TABLE store.judge_charges (
    charge_id VARCHAR NOT NULL,
    experiment VARCHAR NOT NULL,
    dollars DOUBLE
);
COMMENT ON TABLE store.judge_charges IS 'keep last: charge_id';

CREATE TABLE store.judge_notices (experiment VARCHAR NOT NULL, notice VARCHAR NOT NULL);
COMMENT ON TABLE store.judge_notices IS 'keep last: experiment';

-- What became of each request that had an idempotency key. It holds hashes and ids, and no text.
CREATE TABLE store.api_receipts (
    key_hash VARCHAR NOT NULL,
    body_hash VARCHAR NOT NULL,
    received_at TIMESTAMP NOT NULL,
    result JSON NOT NULL
);
COMMENT ON TABLE store.api_receipts IS 'keep last: key_hash';

CREATE VIEW experiments AS SELECT * FROM store.experiments;

CREATE VIEW experiment_events AS SELECT * EXCLUDE (position) FROM store.experiment_events;

CREATE VIEW assignments AS SELECT * FROM store.assignments;

CREATE VIEW outcomes AS SELECT * EXCLUDE (outcome_id) FROM store.outcomes;
