-- From format 2, which had no pins, no making of room and no recall. schema.sql explains each part.

ALTER TABLE pending ADD COLUMN make_room BLOB;
ALTER TABLE pending ADD COLUMN evicts INTEGER;
ALTER TABLE pending ADD COLUMN pins INTEGER;
CREATE INDEX pending_pins ON pending (memory) WHERE pins;

CREATE TABLE given (
    session TEXT, context TEXT, trigger TEXT, memory TEXT, kind TEXT, key TEXT,
    PRIMARY KEY (session, context, trigger, memory, kind, key)
) WITHOUT ROWID;

CREATE TABLE archive_counts (
    memory TEXT, kind TEXT, count INTEGER NOT NULL, PRIMARY KEY (memory, kind)
) WITHOUT ROWID;
INSERT INTO archive_counts SELECT memory, kind, count(*) FROM versions
    WHERE archived AND died = 9007199254740992 GROUP BY memory, kind;
