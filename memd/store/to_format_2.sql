-- From format 1, in which a staged write's reply and sent text went straight to their own tables.

ALTER TABLE pending ADD COLUMN sent BLOB;
ALTER TABLE pending ADD COLUMN op TEXT;
ALTER TABLE pending ADD COLUMN method TEXT;
ALTER TABLE pending ADD COLUMN result BLOB;

-- A revision that never comes marked a text as unpublished.
UPDATE pending SET sent = (
    SELECT coalesce(record, CAST('null' AS BLOB)) FROM seen WHERE rev = 9007199254740992
    AND (seen.session, seen.memory, seen.kind, seen.key)
        = (pending.session, pending.memory, pending.kind, pending.key)
);
UPDATE seen SET rev = (SELECT coalesce(max(rev), 0) FROM revisions) WHERE rev = 9007199254740992;

-- Changes were counted within each session. The count stays in `sessions`, unused, because
-- dropping a column needs a newer SQLite than some systems have.
CREATE TABLE starts (session TEXT, change INTEGER, seq INTEGER, PRIMARY KEY (session, change));
INSERT INTO starts SELECT session, change, min(seq) FROM pending GROUP BY session, change;
UPDATE pending SET change = (
    SELECT seq FROM starts WHERE starts.session = pending.session AND starts.change = pending.change
);
DROP TABLE starts;
DROP INDEX pending_by_key;
CREATE INDEX pending_by_key ON pending (session, memory, key, change);
