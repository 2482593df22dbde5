-- Long text is append-only and compressed, and never shares a table with anything that changes.

CREATE TABLE store.variants (
    name VARCHAR NOT NULL,
    version INTEGER NOT NULL,
    created_at TIMESTAMP NOT NULL,
    content_hash VARCHAR NOT NULL,
    definition JSON NOT NULL
);

CREATE TABLE store.run_starts (
    run_id VARCHAR NOT NULL,
    started_at TIMESTAMP NOT NULL,
    source VARCHAR NOT NULL,
    lease VARCHAR,
    eval_id VARCHAR,
    case_id VARCHAR NOT NULL,
    case_hash VARCHAR NOT NULL,
    repeat INTEGER NOT NULL,
    variant VARCHAR NOT NULL,
    variant_version INTEGER,
    variant_hash VARCHAR NOT NULL,
    strategy VARCHAR NOT NULL,
    model VARCHAR,
    critic_model VARCHAR,
    experiment VARCHAR,
    user_id VARCHAR,
    follows VARCHAR,
    question VARCHAR USING COMPRESSION zstd,
    case_definition JSON USING COMPRESSION zstd,
    variant_definition JSON
);
COMMENT ON TABLE store.run_starts IS 'keep first: run_id';

CREATE TABLE store.run_ends (
    run_id VARCHAR NOT NULL,
    finished_at TIMESTAMP NOT NULL,
    stop_reason VARCHAR NOT NULL,
    stop_detail VARCHAR,
    delivered_round INTEGER,
    revisions INTEGER,
    answer_words INTEGER,
    input_tokens BIGINT,
    output_tokens BIGINT,
    cost DOUBLE,
    seconds DOUBLE,
    details JSON
);
COMMENT ON TABLE store.run_ends IS 'keep first: run_id';

-- Runs that an eval made again. Their calls stay visible, because the money was spent.
CREATE TABLE store.superseded (run_id VARCHAR NOT NULL);
COMMENT ON TABLE store.superseded IS 'keep first: run_id';

CREATE TABLE store.rounds (
    run_id VARCHAR NOT NULL,
    round INTEGER NOT NULL,
    kind VARCHAR NOT NULL,
    parent INTEGER,
    words INTEGER,
    answer VARCHAR NOT NULL USING COMPRESSION zstd,
    note VARCHAR USING COMPRESSION zstd,
    details JSON USING COMPRESSION zstd
);

-- `details` is what was learnt of the round after it was stored; it extends the round's own.
CREATE TABLE store.critiques (
    run_id VARCHAR NOT NULL,
    round INTEGER NOT NULL,
    score INTEGER,
    verdict VARCHAR,
    summary VARCHAR USING COMPRESSION zstd,
    strengths VARCHAR[],
    resolved VARCHAR[],
    details JSON USING COMPRESSION zstd
);

CREATE TABLE store.issues (
    run_id VARCHAR NOT NULL,
    round INTEGER NOT NULL,
    position INTEGER NOT NULL,
    category VARCHAR NOT NULL,
    severity VARCHAR NOT NULL,
    quote VARCHAR USING COMPRESSION zstd,
    problem VARCHAR USING COMPRESSION zstd,
    fix VARCHAR USING COMPRESSION zstd
);

CREATE TABLE store.calls (
    call_id VARCHAR NOT NULL,
    run_id VARCHAR,
    round INTEGER,
    role VARCHAR NOT NULL,
    model VARCHAR NOT NULL,
    endpoint VARCHAR,
    scorer VARCHAR,
    started_at TIMESTAMP NOT NULL,
    seconds DOUBLE,
    input_tokens BIGINT,
    output_tokens BIGINT,
    cost DOUBLE,
    cached BOOLEAN NOT NULL,
    cache_key VARCHAR,
    finish_reason VARCHAR,
    error VARCHAR,
    parameters JSON,
    messages JSON USING COMPRESSION zstd,
    reply VARCHAR USING COMPRESSION zstd,
    tool_requests JSON,
    sources JSON
);

CREATE TABLE store.scores (
    run_id VARCHAR NOT NULL,
    round INTEGER NOT NULL,
    scorer VARCHAR NOT NULL,
    scorer_version VARCHAR NOT NULL,
    scored_at TIMESTAMP NOT NULL,
    value DOUBLE,
    passed BOOLEAN,
    reason VARCHAR USING COMPRESSION zstd,
    raw_reply VARCHAR
);
COMMENT ON TABLE store.scores IS 'keep last: run_id, round, scorer, scorer_version';

CREATE TABLE store.feedback (
    run_id VARCHAR NOT NULL,
    given_at TIMESTAMP NOT NULL,
    thumb VARCHAR,
    comment VARCHAR
);
COMMENT ON TABLE store.feedback IS 'keep last: run_id';

CREATE TABLE store.preferences (
    preference_id VARCHAR NOT NULL,
    given_at TIMESTAMP NOT NULL,
    first_run_id VARCHAR NOT NULL,
    first_round INTEGER NOT NULL,
    second_run_id VARCHAR NOT NULL,
    second_round INTEGER NOT NULL,
    choice VARCHAR,
    chooser VARCHAR NOT NULL,
    chooser_version VARCHAR,
    by_person BOOLEAN NOT NULL,
    reason VARCHAR
);
COMMENT ON TABLE store.preferences IS 'keep last: preference_id';

-- `runs` without the answer, for queries that need no join to the rounds.
CREATE VIEW store.run_facts AS
SELECT
    s.run_id, s.started_at, e.finished_at, s.source, s.eval_id, s.case_id, s.case_hash, s.repeat,
    s.variant, s.variant_version, s.variant_hash, s.strategy, s.model, s.critic_model,
    s.experiment, s.user_id, s.follows, s.question, e.stop_reason, e.stop_detail,
    e.delivered_round, e.revisions, e.answer_words, e.input_tokens, e.output_tokens, e.cost,
    e.seconds
FROM store.run_starts s
LEFT JOIN store.run_ends e ON e.run_id = s.run_id
ANTI JOIN store.superseded x ON x.run_id = s.run_id;

CREATE VIEW runs AS
SELECT f.*, r.answer
FROM store.run_facts f
LEFT JOIN store.rounds r ON r.run_id = f.run_id AND r.round = f.delivered_round;

CREATE VIEW rounds AS
SELECT
    r.run_id, r.round, r.kind, r.parent, r.answer, r.words, r.note,
    c.score AS critic_score, c.verdict, c.summary AS critique
FROM store.rounds r
LEFT JOIN store.critiques c ON c.run_id = r.run_id AND c.round = r.round
ANTI JOIN store.superseded x ON x.run_id = r.run_id;

CREATE VIEW issues AS
SELECT i.* FROM store.issues i ANTI JOIN store.superseded x ON x.run_id = i.run_id;

CREATE VIEW scores AS
SELECT s.* FROM store.scores s ANTI JOIN store.superseded x ON x.run_id = s.run_id;

CREATE VIEW calls AS SELECT * EXCLUDE (cache_key) FROM store.calls;

CREATE VIEW feedback AS SELECT * FROM store.feedback WHERE thumb IS NOT NULL OR comment <> '';

CREATE VIEW preferences AS SELECT * FROM store.preferences;

CREATE VIEW variants AS
SELECT name, version, created_at, content_hash AS variant_hash, definition FROM store.variants;
