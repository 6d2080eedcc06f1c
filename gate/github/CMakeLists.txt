kernel_gate_library(github
  SOURCES api.cpp base_commit.cpp comment.cpp event.cpp fetch.cpp job.cpp job_files.cpp new_pull_request.cpp pull_requests.cpp
  USES pipeline reporters NEEDS with_sodium)
