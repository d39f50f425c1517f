-- What format 2 adds to format 1. No row changes, so each new column is NULL in what format 1 stored.

ALTER TABLE runs ADD COLUMN traceback TEXT;  -- of the exception that failed the run

-- JSON: the digests of the run's helper modules and optional inputs by name, and its objective's directions.
ALTER TABLE runs ADD COLUMN helpers TEXT;

-- Why the run was taken back and made again. Its hash then has ~ and a random suffix, and no study names it.
ALTER TABLE runs ADD COLUMN replaced TEXT;

ALTER TABLE steps ADD COLUMN cpu_seconds TEXT;  -- JSON, by phase; NULL if not measured

ALTER TABLE evaluations ADD COLUMN cpu_seconds REAL;  -- NULL if not measured
ALTER TABLE evaluations ADD COLUMN traceback TEXT;    -- of the exception that failed it

-- JSON: what concerns the whole study. "source" is the file that it was read from, and "rules" and
-- "display" are as in plan/rules.py. If the rules add seeds in rounds, a cell may have only the first seeds.
ALTER TABLE study ADD COLUMN details TEXT;

-- What happened beside the results. records.py lists the kinds.
CREATE TABLE events (
    time REAL NOT NULL,     -- seconds since 1970, UTC
    host TEXT NOT NULL,     -- the writer's
    kind TEXT NOT NULL,
    hash TEXT NOT NULL,     -- of the run that it concerns, or empty
    details TEXT NOT NULL,  -- JSON: an object
    UNIQUE (hash, kind, time, host, details)
);

-- Each interim analysis of a study that adds seeds in rounds. A study with fixed seeds has none.
CREATE TABLE looks (
    design TEXT NOT NULL,     -- JSON: the margin and the focus
    look INTEGER NOT NULL,    -- from 1
    seeds INTEGER NOT NULL,   -- how many it saw
    decisions TEXT NOT NULL,  -- JSON: the state of each comparison
    PRIMARY KEY (design, look)
) WITHOUT ROWID;
