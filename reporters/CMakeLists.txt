kernel_gate_library(reporters
  SOURCES annotations.cpp calibration.cpp junit.cpp markdown.cpp markdown_text.cpp plain_text.cpp runtime_bench.cpp
          summary.cpp terminal.cpp
  USES result)
