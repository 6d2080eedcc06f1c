kernel_gate_library(result
  SOURCES op_profile.cpp optimization.cpp profile.cpp profile_writer.cpp report.cpp report_reader.cpp report_writer.cpp units.cpp
  USES statistics NEEDS nlohmann_json::nlohmann_json)
