# Each folder uses only those before it.
foreach(job result system config revision worker measure check audit profile judge pipeline github upload store optimize dashboard mcp cli)
  add_subdirectory(${job})
endforeach()
