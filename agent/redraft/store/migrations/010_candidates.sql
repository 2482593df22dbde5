-- A name means its newest version that is no candidate, so every stored name keeps its meaning.
ALTER TABLE store.variants ADD COLUMN candidate BOOLEAN DEFAULT false;

CREATE OR REPLACE VIEW variants AS
SELECT name, version, created_at, content_hash AS variant_hash, definition, candidate
FROM store.variants;

-- Fine-tunes that were called failed without their provider's word can be followed again.
UPDATE store.tuning_jobs
SET state = json_merge_patch(state, '{"training": {"remote_status": null}}')
WHERE regexp_matches(state ->> 'detail', '(no longer knows the job|and does not list it)\.$');

UPDATE store.tuning_jobs SET state = json_merge_patch(state, '{"status": "unreachable"}')
WHERE (state ->> 'status') = 'failed' AND (state ->> '$.training.remote_file') IS NOT NULL
    AND coalesce(state ->> '$.training.remote_status', '') NOT IN ('succeeded', 'failed', 'cancelled');
