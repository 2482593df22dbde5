-- A lesson leaves its run only once a person has approved it, which writing or editing it does.
ALTER TABLE store.lessons ADD COLUMN approved_at TIMESTAMP;
UPDATE store.lessons SET approved_at = coalesce(edited_at, learnt_at)
WHERE run_id IS NULL OR edited_at IS NOT NULL;

CREATE OR REPLACE VIEW lessons AS
SELECT lesson_id, variant, lesson, learnt_at, edited_at, run_id, round, approved_at
FROM store.lessons;

-- An experiment would otherwise go on putting lessons that nobody approved into users' prompts.
UPDATE store.experiments SET definition = json_merge_patch(definition, json_object('arms', list_transform(
    json_extract(definition, '$.arms[*]'),
    lambda arm: json_merge_patch(arm, json_object('pins', json_object('lessons', list_filter(
        json_extract_string(arm, '$.pins.lessons[*]'), lambda text: list_contains(approved, text)
    ))))
)))
FROM (SELECT list(lesson) AS approved FROM store.lessons WHERE approved_at IS NOT NULL)
WHERE len(json_extract(definition, '$.arms[*].pins.lessons[*]')) > 0;

-- Written before a call under an eval's cap, so that one lost in a crash still counts.
CREATE TABLE store.eval_charges (
    charge_id VARCHAR NOT NULL,
    eval_id VARCHAR NOT NULL,
    dollars DOUBLE NOT NULL
);
COMMENT ON TABLE store.eval_charges IS 'keep last: charge_id';
