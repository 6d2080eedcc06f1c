-- Teams, and the workloads and jobs that the server runs for them. All that exists goes to the first team.

-- The store keeps these counts itself now, in the same way on both databases.
DROP TRIGGER count_host;
DROP TRIGGER uncount_host;
DROP TRIGGER count_run;
DROP TRIGGER remove_run;

CREATE UNIQUE INDEX runs_by_uuid ON runs (lower(uuid));
CREATE UNIQUE INDEX jobs_by_uuid ON jobs (lower(uuid));
CREATE INDEX jobs_by_age ON jobs (time);

-- bytes is what its uploads and results take before compression. A quota of NULL is no limit.
CREATE TABLE teams (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT NOT NULL,
  bytes INTEGER NOT NULL DEFAULT 0,
  most_bytes INTEGER,
  most_minutes INTEGER,
  most_jobs INTEGER
);
INSERT INTO teams (name, bytes)
  SELECT 'default', (SELECT coalesce(sum(size), 0) FROM documents) + (SELECT coalesce(sum(size), 0) FROM jobs);

-- day counts from 1970.
CREATE TABLE job_time (
  team INTEGER NOT NULL,
  day INTEGER NOT NULL,
  seconds INTEGER NOT NULL,
  PRIMARY KEY (team, day)
) WITHOUT ROWID;

CREATE TABLE team_repositories (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT NOT NULL,
  url TEXT NOT NULL DEFAULT '',
  default_branch TEXT NOT NULL DEFAULT '',
  is_public INTEGER NOT NULL DEFAULT 0,
  runs INTEGER NOT NULL DEFAULT 0,
  team INTEGER NOT NULL
);
INSERT INTO team_repositories SELECT id, name, url, default_branch, is_public, runs, 1 FROM repositories;
DROP TABLE repositories;
ALTER TABLE team_repositories RENAME TO repositories;
CREATE UNIQUE INDEX repositories_by_name ON repositories (team, lower(name));
CREATE INDEX public_repositories ON repositories (is_public) WHERE is_public = 1;

-- A row with a person is that person's place in the team, and nobody knows its secret.
ALTER TABLE tokens ADD COLUMN team INTEGER NOT NULL DEFAULT 1;
ALTER TABLE tokens ADD COLUMN person TEXT;
CREATE INDEX tokens_by_team ON tokens (team);
CREATE INDEX tokens_by_person ON tokens (person) WHERE person IS NOT NULL;

CREATE TABLE invitations (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  team INTEGER NOT NULL,
  role TEXT NOT NULL,
  name TEXT NOT NULL,
  expiry INTEGER NOT NULL,
  digest TEXT NOT NULL UNIQUE
);

CREATE TABLE server (id INTEGER PRIMARY KEY, is_sign_up_open INTEGER NOT NULL);
INSERT INTO server VALUES (1, 0);

-- sealed is a token of GitHub's, encrypted with a key that is not stored.
CREATE TABLE credentials (token INTEGER PRIMARY KEY, login TEXT NOT NULL, sealed BLOB NOT NULL);

-- repository is NULL for an upload. findings is JSON.
CREATE TABLE workloads (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  time INTEGER NOT NULL,
  uuid TEXT NOT NULL UNIQUE,
  team INTEGER NOT NULL,
  path TEXT NOT NULL,
  size INTEGER NOT NULL,
  findings TEXT NOT NULL,
  repository TEXT,
  branch TEXT NOT NULL,
  revision TEXT NOT NULL,
  linker INTEGER NOT NULL,
  webhook INTEGER NOT NULL,
  problem TEXT NOT NULL,
  gate_url TEXT NOT NULL
);
CREATE INDEX workloads_by_time ON workloads (team, time, id);

CREATE TABLE workload_files (workload INTEGER PRIMARY KEY, content BLOB NOT NULL);

-- choices is JSON. A running job belongs to holder until the time lease, by the database's clock.
CREATE TABLE hosted_jobs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  time INTEGER NOT NULL,
  uuid TEXT NOT NULL UNIQUE,
  team INTEGER NOT NULL,
  workload INTEGER NOT NULL,
  kind TEXT NOT NULL,
  runner TEXT NOT NULL,
  choices TEXT NOT NULL,
  revision TEXT NOT NULL,
  state TEXT NOT NULL DEFAULT 'queued',
  is_cancelled INTEGER NOT NULL DEFAULT 0,
  attempts INTEGER NOT NULL DEFAULT 0,
  holder TEXT NOT NULL DEFAULT '',
  lease INTEGER NOT NULL DEFAULT 0,
  seconds INTEGER NOT NULL DEFAULT 0,
  progress TEXT NOT NULL DEFAULT '',
  summary TEXT NOT NULL DEFAULT '',
  error TEXT NOT NULL DEFAULT '',
  pull_request_url TEXT NOT NULL DEFAULT ''
);
CREATE INDEX hosted_jobs_by_workload ON hosted_jobs (workload, time, id);
CREATE INDEX hosted_jobs_by_state ON hosted_jobs (state, time, id);

-- content is a profile's or an optimisation's JSON, in zlib's format. winner is the rewritten file.
CREATE TABLE hosted_results (job INTEGER PRIMARY KEY, size INTEGER NOT NULL, content BLOB NOT NULL, winner BLOB NOT NULL);
