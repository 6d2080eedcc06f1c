kernel_gate_library(result SOURCES report.cpp report_reader.cpp report_writer.cpp units.cpp USES statistics
                    NEEDS nlohmann_json::nlohmann_json)
