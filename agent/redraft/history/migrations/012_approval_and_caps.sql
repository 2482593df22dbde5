-- A lesson leaves its run only once a person has approved it, which writing or editing it does.
ALTER TABLE store.lessons ADD COLUMN approved_at TIMESTAMP;
UPDATE store.lessons SET approved_at = coalesce(edited_at, learnt_at)
WHERE run_id IS NULL OR edited_at IS NOT NULL;

CREATE OR REPLACE VIEW lessons AS
SELECT lesson_id, variant, lesson, learnt_at, edited_at, run_id, round, approved_at
FROM store.lessons;

-- Written before a call under an eval's cap, so that one lost in a crash still counts.
CREATE TABLE store.eval_charges (
    charge_id VARCHAR NOT NULL,
    eval_id VARCHAR NOT NULL,
    dollars DOUBLE NOT NULL
);
COMMENT ON TABLE store.eval_charges IS 'keep last: charge_id';
