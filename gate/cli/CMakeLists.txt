add_executable(kernel-gate
  audit_flags.cpp backup.cpp bench.cpp bisect.cpp calibrate.cpp command_line.cpp comment.cpp console.cpp data_folder.cpp delivery.cpp
  doctor.cpp flags.cpp init.cpp job_output.cpp jobs.cpp main.cpp mcp.cpp merge.cpp optimize.cpp optimize_flags.cpp
  output_files.cpp profile.cpp report.cpp run.cpp saved_results.cpp
  scan.cpp serve.cpp token.cpp upload.cpp verify.cpp)
target_link_libraries(kernel-gate PRIVATE dashboard mcp github upload with_fmt with_cli11)
target_link_options(kernel-gate PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(kernel-gate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
