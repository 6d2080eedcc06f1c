kernel_gate_library(store
  SOURCES documents.cpp migrations.cpp sqlite.cpp sqlite_history.cpp sqlite_jobs.cpp sqlite_runs.cpp sqlite_store.cpp sqlite_tokens.cpp
  USES system NEEDS with_sqlite with_zlib)
kernel_gate_string_literal(store migrations/001.sql)
kernel_gate_string_literal(store migrations/002.sql)
