-- A lesson's id is the hash of its variant and first wording, so learning it twice keeps one.
CREATE TABLE store.lessons (
    lesson_id VARCHAR NOT NULL,
    variant VARCHAR NOT NULL,
    lesson VARCHAR NOT NULL,
    learnt_at TIMESTAMP NOT NULL,
    edited_at TIMESTAMP,
    run_id VARCHAR,
    round INTEGER
);
COMMENT ON TABLE store.lessons IS 'keep first: lesson_id';

CREATE VIEW lessons AS SELECT * FROM store.lessons;

CREATE VIEW principle_checks AS
SELECT
    run_id, round, position, finding.principle AS principle, finding.result AS result,
    finding.reason AS reason
FROM (
    SELECT run_id, round, unnest(findings) AS finding, generate_subscripts(findings, 1) AS position
    FROM (
        SELECT run_id, round, from_json(
            details -> 'principles',
            '[{"principle": "VARCHAR", "result": "VARCHAR", "reason": "VARCHAR"}]'
        ) AS findings
        FROM store.critiques
        SEMI JOIN (SELECT run_id FROM store.run_facts WHERE strategy = 'constitution') USING (run_id)
    )
);

-- A status is about the delivered answer. Later rounds were thrown away, so they don't count.
CREATE VIEW principle_audit AS
SELECT
    f.run_id, f.started_at, f.eval_id, f.variant, f.variant_version, f.stop_reason,
    c.position, c.principle,
    CASE any_value(c.result) FILTER (c.round = f.delivered_round)
        WHEN 'violated' THEN 'still violated'
        WHEN 'passed' THEN if(bool_or(c.result = 'violated'), 'fixed', 'passed')
        ELSE 'unchecked'
    END AS status,
    coalesce(
        min(c.round) FILTER (c.result = 'passed') < max(c.round) FILTER (c.result = 'violated'),
        false
    ) AS broken_by_revision,
    any_value(c.reason) FILTER (c.round = f.delivered_round) AS reason
FROM principle_checks c
JOIN store.run_facts f ON f.run_id = c.run_id AND c.round <= f.delivered_round
GROUP BY f.run_id, f.started_at, f.eval_id, f.variant, f.variant_version, f.stop_reason,
    c.position, c.principle;
