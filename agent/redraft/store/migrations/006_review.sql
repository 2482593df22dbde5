-- All that people have done in Review, never changed. A row is a label, a skip (no value) or the
-- undoing of an earlier row. Labels belong to a judge's name, so they outlive edits to its rubric.
CREATE TABLE store.label_events (
    label_id VARCHAR NOT NULL,
    given_at TIMESTAMP NOT NULL,
    run_id VARCHAR NOT NULL,
    round INTEGER NOT NULL,
    judge VARCHAR NOT NULL,
    rubric_edit INTEGER,
    labeller VARCHAR NOT NULL,
    queue VARCHAR NOT NULL,
    value INTEGER,
    passed BOOLEAN,
    comment VARCHAR,
    undoes VARCHAR
);
COMMENT ON TABLE store.label_events IS 'keep first: label_id';

CREATE VIEW label_history AS
SELECT e.* EXCLUDE (undoes), u.undone_at
FROM store.label_events e
LEFT JOIN (
    SELECT undoes, min(given_at) AS undone_at FROM store.label_events GROUP BY undoes
) u ON u.undoes = e.label_id
WHERE e.undoes IS NULL;

-- Each person's standing word on an answer; NULL if they have only skipped it. An edit keeps the
-- queue that found the answer, except that being drawn at random counts whenever it happened.
CREATE VIEW store.label_states AS
SELECT
    run_id, round, judge, labeller,
    arg_max(value, given_at) AS value,
    arg_max(passed, given_at) AS passed,
    arg_max(comment, given_at) FILTER (value IS NOT NULL) AS comment,
    CASE
        WHEN bool_or(queue = 'random') THEN 'random'
        ELSE arg_min(queue, (value IS NULL, given_at))
    END AS queue,
    arg_max(rubric_edit, given_at) FILTER (value IS NOT NULL) AS rubric_edit,
    max(given_at) AS given_at,
    min(given_at) AS first_at
FROM label_history
WHERE undone_at IS NULL
GROUP BY run_id, round, judge, labeller;

CREATE VIEW labels AS SELECT * EXCLUDE (first_at) FROM store.label_states WHERE value IS NOT NULL;
