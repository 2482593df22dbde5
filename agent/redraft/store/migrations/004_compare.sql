-- A judge's second look at an answer. Kept apart from `scores`, so it never changes a result.
CREATE TABLE store.rejudgements (
    run_id VARCHAR NOT NULL,
    round INTEGER NOT NULL,
    scorer VARCHAR NOT NULL,
    scorer_version VARCHAR NOT NULL,
    judged_at TIMESTAMP NOT NULL,
    value DOUBLE,
    passed BOOLEAN
);
COMMENT ON TABLE store.rejudgements IS 'keep last: run_id, round, scorer, scorer_version';

-- What each version of the pairwise judge was asked. Its choices are in `preferences`.
CREATE TABLE store.pairwise_judges (
    version VARCHAR NOT NULL,
    model VARCHAR NOT NULL,
    criterion VARCHAR NOT NULL,
    asked_at TIMESTAMP NOT NULL
);
COMMENT ON TABLE store.pairwise_judges IS 'keep last: version';
