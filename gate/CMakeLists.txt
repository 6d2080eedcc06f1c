# Each folder uses only those before it.
foreach(job result system config revision worker measure check audit profile judge pipeline github upload store optimize dashboard mcp cli)
  add_subdirectory(${job})
endforeach()

# Nothing in these is worth the quarter more that -O2 takes to compile.
foreach(target config pipeline github upload optimize mcp kernel-gate)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
