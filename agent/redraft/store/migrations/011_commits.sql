-- The number of the last commit, by which the journal tells what the database lacks.
CREATE TABLE store.commits (number BIGINT NOT NULL);
INSERT INTO store.commits VALUES (0);

-- The md5 of each deleted run's id. A judge that was at work on one must not bring its text back.
CREATE TABLE store.deleted_runs (digest VARCHAR NOT NULL);
