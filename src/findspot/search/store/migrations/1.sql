-- Format version 1. docs/index-format.md explains it. Paths are UTF-8 bytes, since file names need not be text.

CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);

-- What is costly, keyed by content.
CREATE TABLE contents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    sha256 BLOB NOT NULL UNIQUE,
    size INTEGER NOT NULL,
    stage INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE items (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    content_id INTEGER NOT NULL REFERENCES contents ON DELETE CASCADE,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    time_s REAL,
    start_s REAL,
    end_s REAL
);
CREATE INDEX items_by_content ON items (content_id, time_s);
CREATE TABLE summaries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    item_id INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    x1 INTEGER NOT NULL, y1 INTEGER NOT NULL, x2 INTEGER NOT NULL, y2 INTEGER NOT NULL,
    summary BLOB NOT NULL,
    UNIQUE (item_id, x1, y1, x2, y2)
);

-- Where the contents lie.
CREATE TABLE roots (
    id INTEGER PRIMARY KEY,
    path BLOB NOT NULL UNIQUE,
    tiled INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE files (
    root_id INTEGER NOT NULL REFERENCES roots ON DELETE CASCADE,
    path BLOB NOT NULL,
    content_id INTEGER NOT NULL REFERENCES contents,
    stamp TEXT NOT NULL,
    gone INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (root_id, path)
) WITHOUT ROWID;
CREATE INDEX files_by_content ON files (content_id, gone);

-- What searches see: the summaries of the last finished run.
CREATE TABLE published (
    row INTEGER PRIMARY KEY,
    summary_id INTEGER NOT NULL UNIQUE REFERENCES summaries
);

-- What people did, and the objects that their names hang on.
CREATE TABLE objects (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT,
    score REAL
);
CREATE TABLE members (
    object_id INTEGER NOT NULL REFERENCES objects ON DELETE CASCADE,
    item_id INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    x1 REAL NOT NULL, y1 REAL NOT NULL, x2 REAL NOT NULL, y2 REAL NOT NULL,
    score REAL NOT NULL
);
CREATE INDEX members_by_object ON members (object_id);
CREATE INDEX members_by_item ON members (item_id);
CREATE TABLE verdicts (
    query TEXT NOT NULL,
    item_id INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    x1 REAL NOT NULL, y1 REAL NOT NULL, x2 REAL NOT NULL, y2 REAL NOT NULL,
    accepted INTEGER NOT NULL,
    start_s REAL,
    end_s REAL,
    PRIMARY KEY (query, item_id)
);
CREATE INDEX verdicts_by_item ON verdicts (item_id);
