-- Format version 2. It only adds tables, so a read-only index of version 1 opens with temporary ones.

-- A summary's picture in the space that it shares with words.
CREATE TABLE embeddings (
    id INTEGER PRIMARY KEY REFERENCES summaries ON DELETE CASCADE,
    embedding BLOB NOT NULL
);
CREATE INDEX embeddings_by_id ON embeddings (id);

-- When and where an item was taken. It has a row once its file has been asked.
CREATE TABLE captures (
    item_id INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE,
    captured TEXT,
    longitude REAL,
    latitude REAL
);

-- What is left out of a root: by the user's patterns, and by its last run.
CREATE TABLE exclusions (
    root_id INTEGER NOT NULL REFERENCES roots ON DELETE CASCADE,
    pattern BLOB NOT NULL,
    PRIMARY KEY (root_id, pattern)
);
CREATE TABLE omissions (
    root_id INTEGER NOT NULL REFERENCES roots ON DELETE CASCADE,
    path BLOB NOT NULL,
    failed_stamp TEXT,
    reason BLOB NOT NULL,
    PRIMARY KEY (root_id, path)
) WITHOUT ROWID;

-- What people did to objects, beyond naming them.
CREATE TABLE edits (
    object_id INTEGER PRIMARY KEY REFERENCES objects ON DELETE CASCADE,
    saved INTEGER NOT NULL DEFAULT 0,
    text TEXT,
    merged_into INTEGER REFERENCES objects,
    deleted INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE examples (
    id INTEGER PRIMARY KEY,
    object_id INTEGER NOT NULL REFERENCES objects ON DELETE CASCADE,
    item_id INTEGER REFERENCES items ON DELETE SET NULL,
    picture BLOB,
    x1 REAL NOT NULL, y1 REAL NOT NULL, x2 REAL NOT NULL, y2 REAL NOT NULL,
    boxed INTEGER NOT NULL,
    crop BLOB
);
CREATE INDEX examples_by_item ON examples (item_id);
CREATE TABLE aliases (
    query TEXT PRIMARY KEY,
    object_id INTEGER NOT NULL REFERENCES objects ON DELETE CASCADE
);

-- The contents of version 1, until a run has checked that their files are still read in the same way.
CREATE TABLE unchecked (content_id INTEGER PRIMARY KEY);
INSERT INTO unchecked SELECT id FROM contents;
