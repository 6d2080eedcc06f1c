kernel_gate_library(mcp
  SOURCES install.cpp json_edit.cpp read_tools.cpp server.cpp tasks.cpp tool.cpp views.cpp write_tools.cpp
  USES optimize upload NEEDS nlohmann_json::nlohmann_json)
kernel_gate_string_literal(mcp SKILL.md)
