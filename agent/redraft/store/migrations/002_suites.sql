-- A list of cases never changes, and its id is the hash of its content. A version of a suite and
-- an eval of a file both point at one. Its row here is written last, so it marks a whole list.
CREATE TABLE store.case_lists (
    suite_id VARCHAR NOT NULL,
    summary JSON NOT NULL
);
COMMENT ON TABLE store.case_lists IS 'keep first: suite_id';

CREATE TABLE store.suite_cases (
    suite_id VARCHAR NOT NULL,
    position INTEGER NOT NULL,
    case_id VARCHAR NOT NULL,
    case_hash VARCHAR NOT NULL,
    definition JSON NOT NULL USING COMPRESSION zstd
);

-- A deleted suite keeps its rows, so that a name and version never come to mean something else.
CREATE TABLE store.suites (
    name VARCHAR NOT NULL,
    version INTEGER NOT NULL,
    created_at TIMESTAMP NOT NULL,
    description VARCHAR NOT NULL,
    suite_id VARCHAR NOT NULL,
    deleted BOOLEAN NOT NULL
);

-- What was done about a run in the regression inbox: `dismissed` or `saved`.
CREATE TABLE store.inbox_decisions (
    run_id VARCHAR NOT NULL,
    case_hash VARCHAR NOT NULL,
    decided_at TIMESTAMP NOT NULL,
    decision VARCHAR NOT NULL,
    suite VARCHAR
);
COMMENT ON TABLE store.inbox_decisions IS 'keep last: run_id';

CREATE VIEW suites AS
SELECT
    s.name, s.version, s.created_at, s.description, s.suite_id,
    (l.summary ->> 'size')::INTEGER AS cases
FROM store.suites s
JOIN store.case_lists l USING (suite_id)
WHERE NOT s.deleted;

CREATE VIEW cases AS
SELECT
    s.name AS suite, s.version, c.position, c.case_id, c.case_hash,
    coalesce(c.definition ->> 'input', '') AS input,
    c.definition ->> 'expected' AS expected,
    c.definition ->> 'context' AS context,
    c.definition -> 'vars' AS vars,
    c.definition
FROM store.suites s
JOIN store.suite_cases c USING (suite_id)
WHERE NOT s.deleted;
