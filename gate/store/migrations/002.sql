-- Jobs of `optimize`. content is the latest revision's JSON, in zlib's format; the other columns follow from it.
CREATE TABLE jobs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  time INTEGER NOT NULL,
  uuid TEXT NOT NULL UNIQUE COLLATE NOCASE,
  repository INTEGER NOT NULL,
  revision INTEGER NOT NULL,
  state TEXT NOT NULL,
  file TEXT NOT NULL,
  proposer TEXT NOT NULL,
  candidates INTEGER NOT NULL,
  speedup REAL,
  size INTEGER NOT NULL,
  content BLOB NOT NULL
);
CREATE INDEX jobs_by_time ON jobs (repository, time);
