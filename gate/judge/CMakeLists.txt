kernel_gate_library(judge SOURCES explanation.cpp judge.cpp USES result statistics)
