-- `role` is 'customer' for what came through the API, and 'reviewer' for what was said in the app.
-- `who` is a reviewer's name, and otherwise empty. A thumb of NULL has been taken back.
CREATE TABLE store.thumbs (
    run_id VARCHAR NOT NULL,
    role VARCHAR NOT NULL,
    who VARCHAR NOT NULL,
    given_at TIMESTAMP NOT NULL,
    thumb VARCHAR
);
COMMENT ON TABLE store.thumbs IS 'keep last: run_id, role, who';

-- The id is made from the rest, so a comment that is sent twice is one row.
CREATE TABLE store.comments (
    comment_id VARCHAR NOT NULL,
    run_id VARCHAR NOT NULL,
    role VARCHAR NOT NULL,
    who VARCHAR NOT NULL,
    given_at TIMESTAMP NOT NULL,
    comment VARCHAR NOT NULL
);
COMMENT ON TABLE store.comments IS 'keep first: comment_id';

-- A run had one thumb and one comment, from whoever spoke last. A customer's thumb is also an
-- outcome, stored at the same moment, which tells whose the row is and brings back a lost thumb.
CREATE TABLE store.sent_thumbs AS
SELECT run_id, given_at, if(value = 1, 'up', 'down') AS thumb FROM store.outcomes
WHERE metric = 'thumbs' AND run_id IS NOT NULL
QUALIFY row_number() OVER (PARTITION BY run_id ORDER BY given_at DESC) = 1;

CREATE TABLE store.said AS
SELECT f.*, if(
    f.thumb = s.thumb AND abs(epoch_ms(f.given_at) - epoch_ms(s.given_at)) < 1000,
    'customer', 'reviewer'
) AS role, s.thumb AS sent
FROM store.feedback f LEFT JOIN store.sent_thumbs s USING (run_id);

INSERT INTO store.thumbs
SELECT run_id, role, '', given_at, thumb FROM store.said
WHERE role = 'customer' OR thumb IS DISTINCT FROM sent
UNION ALL
SELECT run_id, 'customer', '', given_at, thumb FROM store.sent_thumbs
ANTI JOIN (FROM store.said WHERE role = 'customer') USING (run_id);

INSERT INTO store.comments
SELECT md5(concat_ws(' ', run_id, role, '', comment)), run_id, role, '', given_at, comment
FROM store.said WHERE comment <> '';

DROP TABLE store.said;
DROP TABLE store.sent_thumbs;
DROP TABLE store.feedback;

CREATE VIEW thumbs AS
SELECT run_id, given_at, role, nullif(who, '') AS who, thumb FROM store.thumbs
WHERE thumb IS NOT NULL;

CREATE VIEW comments AS
SELECT run_id, given_at, role, nullif(who, '') AS who, comment FROM store.comments;

-- One row a run. The reviewers' thumb is down if that of any of them is.
CREATE OR REPLACE VIEW feedback AS
SELECT
    run_id, max(given_at) AS given_at,
    coalesce(min(thumb) FILTER (role = 'customer'), min(thumb)) AS thumb,
    coalesce(string_agg(comment, chr(10) ORDER BY given_at), '') AS comment,
    min(thumb) FILTER (role = 'customer') AS customer_thumb,
    min(thumb) FILTER (role = 'reviewer') AS reviewer_thumb
FROM (
    SELECT run_id, given_at, role, thumb, NULL AS comment FROM main.thumbs
    UNION ALL SELECT run_id, given_at, role, NULL, comment FROM main.comments
)
GROUP BY run_id;

CREATE TABLE store.archived_variants (name VARCHAR NOT NULL);
COMMENT ON TABLE store.archived_variants IS 'keep first: name';
