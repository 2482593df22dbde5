-- The files themselves are in the folder `files`, each under its id.
CREATE TABLE store.attachments (
    run_id VARCHAR NOT NULL,
    attachment_id VARCHAR NOT NULL,
    name VARCHAR NOT NULL
);
COMMENT ON TABLE store.attachments IS 'keep first: run_id, attachment_id, name';

CREATE VIEW attachments AS SELECT run_id, attachment_id, name FROM store.attachments;

-- A long text that many rows repeat, as it is written inside a JSON string. A row with a
-- `text_id` has that id in its JSON, between braces, wherever the text stood.
CREATE TABLE store.texts (
    text_id VARCHAR NOT NULL,
    escaped VARCHAR NOT NULL USING COMPRESSION zstd
);
COMMENT ON TABLE store.texts IS 'keep first: text_id';

ALTER TABLE store.run_starts ADD COLUMN text_id VARCHAR;
ALTER TABLE store.calls ADD COLUMN text_id VARCHAR;
ALTER TABLE store.calls ADD COLUMN result JSON;

CREATE MACRO store.whole(document, id) AS CASE WHEN id IS NULL THEN document ELSE replace(
    document, '{' || id || '}', (SELECT t.escaped FROM store.texts t WHERE t.text_id = id)
)::JSON END;

CREATE OR REPLACE VIEW calls AS
SELECT
    call_id, run_id, round, role, model, endpoint, scorer, started_at, seconds, input_tokens,
    output_tokens, cost, cached, finish_reason, error, parameters,
    store.whole(c.messages, c.text_id) AS messages, reply, tool_requests, sources, result
FROM store.calls c;

-- An eval that is made and changed on Ask, with what was typed for its columns.
CREATE TABLE store.grids (
    eval_id VARCHAR NOT NULL,
    definition JSON NOT NULL
);
COMMENT ON TABLE store.grids IS 'keep last: eval_id';
